/*
 * Preloaded into the program, fails its allocation number $STIPPLE_FAIL_AT. Without that, it writes the
 * number of allocations to the file $STIPPLE_COUNT_TO. With $STIPPLE_OWN_ONLY, those that its libraries
 * make are not numbered.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#define EXPORTED __attribute__((visibility("default")))

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static atomic_long allocations;
static long failing = -1;
static bool own_only;

/* Libraries that allocate while they load have no way to report a failure, and are not counted. */
__attribute__((constructor)) static void start_counting(void)
{
    const char *number = getenv("STIPPLE_FAIL_AT");
    failing = number ? strtol(number, NULL, 10) : -1;
    own_only = getenv("STIPPLE_OWN_ONLY") != NULL;
    allocations = 0;
}

__attribute__((destructor)) static void write_count(void)
{
    const char *path = getenv("STIPPLE_COUNT_TO");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", (long)allocations);
        fclose(file);
    }
}

static bool is_in_program(const void *code)
{
    Dl_info place;
    const unsigned long headers = getauxval(AT_PHDR), page = getauxval(AT_PAGESZ);
    return dladdr(code, &place) && (unsigned long)place.dli_fbase == headers - headers % page;
}

static bool fails(const void *caller)
{
    if ((own_only && !is_in_program(caller)) || allocations++ != failing)
        return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
EXPORTED void *malloc(size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_malloc(size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_calloc(count, size);
}

EXPORTED void *realloc(void *block, size_t size)
{
    return fails(__builtin_return_address(0)) ? NULL : real_realloc(block, size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = fails(__builtin_return_address(0)) ? NULL : real_memalign(alignment, size);
    return *block ? 0 : ENOMEM;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
