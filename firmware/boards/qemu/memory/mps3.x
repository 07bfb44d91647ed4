/* Arm's MPS3 with the AN547 image. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 512K
  RAM : ORIGIN = 0x21000000, LENGTH = 4M
  QSPI : ORIGIN = 0x28000000, LENGTH = 8M
}

/* A model may be far larger than the code's memory. */
SECTIONS
{
  .model : { *(.rodata.*MODEL_WORDS*) } > QSPI
}
