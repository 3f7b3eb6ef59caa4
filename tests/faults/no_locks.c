/* Preloaded, it makes every file system one that has no locks. STIPPLE_LOCK_ERRNO is the error to give. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
__attribute__((visibility("default"))) int fcntl64(int file, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    const char *cause = getenv("STIPPLE_LOCK_ERRNO");
    if (cause && (command == F_SETLK || command == F_GETLK)) {
        errno = (int)strtol(cause, NULL, 10);
        return -1;
    }
    int (*real)(int, int, ...) = (int (*)(int, int, ...))dlsym(RTLD_NEXT, "fcntl64");
    return real(file, command, argument);
}

/* A library that was built for glibc before 2.28 calls it by the old name. */
__attribute__((visibility("default"), alias("fcntl64"))) int old_fcntl(int file, int command,
                                                                       ...) __asm__("fcntl");
