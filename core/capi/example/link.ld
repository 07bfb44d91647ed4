/* board.c says where each machine's memory starts. All have 4 MB of RAM. */
ENTRY(reset)

SECTIONS
{
  . = flash_start;
  .text : { KEEP(*(.start)) *(.text* .rodata* .srodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }

  . = ram_start;
  .data : { *(.data* .sdata*) }
  .bss : { *(.bss* .sbss* COMMON) }
  stack_top = ram_start + 4M;
  ASSERT(. + 64K <= stack_top, "the statics leave no room for the stack")
}
