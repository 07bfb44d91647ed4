/* Start-up and semihosting for QEMU's machines, with no libc. The compiler's flags say which. */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define MEMORY(flash, ram) \
    __asm__(".global flash_start, ram_start\n .set flash_start, " #flash "\n .set ram_start, " #ram)

#if defined(__riscv) /* virt */
MEMORY(0x80000000, 0x80400000);
#define COUNTER REGISTER(0x0200bff8)
#define COUNTER_MEGAHERTZ 10
#elif __ARM_ARCH == 6 /* microbit, given more RAM. Its timer is read through a capture. */
MEMORY(0x00000000, 0x20000000);
#define COUNTER (REGISTER(0x40008040) = 1, REGISTER(0x40008540))
#define COUNTER_MEGAHERTZ 16
#elif __ARM_ARCH == 7 /* mps2-an386 and mps2-an500 */
MEMORY(0x00000000, 0x20000000);
#define COUNTER REGISTER(0x40028018)
#define COUNTER_MEGAHERTZ 25
#elif !defined(__ARM_FEATURE_MVE) /* mps2-an505 */
MEMORY(0x10000000, 0x38000000);
#define COUNTER REGISTER(0x40302018)
#define COUNTER_MEGAHERTZ 20
#else /* mps3-an547 */
MEMORY(0x00000000, 0x21000000);
#define COUNTER REGISTER(0x49302018)
#define COUNTER_MEGAHERTZ 20
#endif
#define NANOSECONDS_PER_INSTRUCTION 128

enum { SYS_OPEN = 0x01, SYS_WRITE = 0x05, SYS_READ = 0x06, SYS_EXIT_EXTENDED = 0x20 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static board_file console;
static uint32_t ticks;

/* GCC expects these two even without a libc. */
void *memcpy(void *to, const void *from, size_t count) {
    while (count--) {
        ((volatile char *)to)[count] = ((const char *)from)[count];
    }
    return to;
}

void *memset(void *to, int byte, size_t count) {
    while (count--) {
        ((volatile char *)to)[count] = (char)byte;
    }
    return to;
}

static size_t length(const char *text) {
    size_t count = 0;
    while (text[count]) {
        count++;
    }
    return count;
}

static intptr_t semihost(int operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    const uintptr_t arguments[] = {first, second, third};
#ifdef __riscv
    register intptr_t r0 __asm__("a0") = operation;
    register const uintptr_t *r1 __asm__("a1") = arguments;
    /* These three mean a call to the host only if they are uncompressed and on one page. */
    __asm__ volatile(".balign 16\n .option push\n .option norvc\n"
                     "slli x0, x0, 31\n ebreak\n srai x0, x0, 7\n .option pop"
                     : "+r"(r0)
                     : "r"(r1)
                     : "memory");
#else
    register intptr_t r0 __asm__("r0") = operation;
    register const uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
#endif
    return r0;
}

__attribute__((noreturn)) static void leave(int status) {
    for (;;) {
        semihost(SYS_EXIT_EXTENDED, APPLICATION_EXIT, (uintptr_t)status, 0);
    }
}

static void print(const char *text) {
    semihost(SYS_WRITE, (uintptr_t)console, (uintptr_t)text, length(text));
}

void board_fail(const char *reason) {
    print(reason);
    print("\n");
    leave(1);
}

void board_report(const char *name, uint32_t value) {
    char digits[] = "4294967295\n";
    char *first = digits + 10;
    do {
        *--first = (char)('0' + value % 10);
    } while (value /= 10);
    print(name);
    print(": ");
    print(first);
}

static board_file open_in_mode(const char *name, uintptr_t mode) {
    board_file file = semihost(SYS_OPEN, (uintptr_t)name, mode, length(name));
    if (file == -1) {
        board_fail("cannot open a file");
    }
    return file;
}

board_file board_open(const char *name) { return open_in_mode(name, MODE_READ); }
board_file board_create(const char *name) { return open_in_mode(name, MODE_WRITE); }

void board_read(board_file file, void *bytes, size_t count) {
    if (semihost(SYS_READ, (uintptr_t)file, (uintptr_t)bytes, count) != 0) {
        board_fail("a file ends early");
    }
}

void board_write(board_file file, const void *bytes, size_t count) {
    if (semihost(SYS_WRITE, (uintptr_t)file, (uintptr_t)bytes, count) != 0) {
        board_fail("cannot write a file");
    }
}

void board_resume_counting(void) { ticks -= COUNTER; }
void board_pause_counting(void) { ticks += COUNTER; }

uint32_t board_instructions(void) {
    return (uint32_t)((uint64_t)ticks * 1000 / (COUNTER_MEGAHERTZ * NANOSECONDS_PER_INSTRUCTION));
}

int main(void);

/* QEMU loads the statics and zeroes the rest of RAM. */
void reset(void) {
#if defined(__ARM_FP)
    REGISTER(0xe000ed88) |= 0xfu << 20; /* CPACR: start the FPU. */
    __asm__ volatile("dsb\n isb" ::: "memory");
#elif __ARM_ARCH == 6
    REGISTER(0x40008508) = 3; /* TIMER0: 32 bits, no prescaler, start. */
    REGISTER(0x40008510) = 0;
    REGISTER(0x40008000) = 1;
#endif
    console = board_create(":tt");
    leave(main());
}

__attribute__((aligned(4))) void fault(void) { board_fail("hard fault"); }

/* What the processor finds at the start of flash. */
__asm__(".pushsection .start, \"ax\"\n"
#ifdef __riscv
        ".option push\n .option arch, +zicsr\n"
        "la sp, stack_top\n la t0, fault\n csrw mtvec, t0\n tail reset\n"
        ".option pop\n"
#else
        ".word stack_top, reset, fault, fault\n"
#endif
        ".popsection");
