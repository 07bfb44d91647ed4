/* Makes storage slow: with this library in LD_PRELOAD, each open under $SLOW_FOLDER takes 10 ms. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int waiting, most;

/* The most opens that waited at one time, since the last call. */
int most_opens_in_flight(void) { return atomic_exchange(&most, 0); }

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    const char *folder = getenv("SLOW_FOLDER");
    if (folder && strncmp(path, folder, strlen(folder)) == 0) {
        int now = ++waiting;
        if (now > most) most = now;
        usleep(10000);
        --waiting;
    }
    int (*real)(const char *, int, ...) = dlsym(RTLD_NEXT, "open64");
    return real(path, flags, mode);
}
