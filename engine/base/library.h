/* Loading a format's library on first use, so that commands that never meet the format start no slower. */
#ifndef STIPPLE_BASE_LIBRARY_H
#define STIPPLE_BASE_LIBRARY_H

#include "common/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct library_function {
    const char *name;
    void *pointer; /* to the function pointer that is to be filled in */
};

struct library {
    const char *file;
    const struct library_function *functions;
    size_t function_count;
    void (*prepare)(void); /* if not NULL, runs once after loading, before any thread goes on */
    size_t room_mib;       /* the address space that loading takes, with all that the library loads in turn */
    pthread_mutex_t lock;
    bool is_tried;
    stipple_status status;
    stipple_error error;
};

/*
 * Given a list macro, defines `lib`, with a pointer named after each function in the list, and `library`,
 * which library_load fills it from.
 */
#define LIBRARY_POINTER(name) __typeof__(name) *(name);
#define LIBRARY_FUNCTION(name) {#name, &lib.name},
#define DEFINE_LIBRARY(file_name, FUNCTIONS, prepare_function, room)                                         \
    static struct {                                                                                          \
        FUNCTIONS(LIBRARY_POINTER)                                                                           \
    } lib;                                                                                                   \
    static const struct library_function functions[] = {FUNCTIONS(LIBRARY_FUNCTION)};                        \
    static struct library library = {.file = (file_name),                                                    \
                                     .functions = functions,                                                 \
                                     .function_count = COUNT_OF(functions),                                  \
                                     .prepare = (prepare_function),                                          \
                                     .room_mib = (room),                                                     \
                                     .lock = PTHREAD_MUTEX_INITIALIZER}

/* Whether the system would grant this much now. It is for libraries that crash when an allocation fails. */
bool library_has_room(uint64_t bytes);

/* A library that is not installed is STIPPLE_UNSUPPORTED. Clears errno. */
stipple_status library_load(struct library *library, stipple_error *error);

/*
 * These libraries often report a failed allocation as damage in the file. Given the status of work that began
 * with library_load, this corrects it to STIPPLE_NO_MEMORY where errno shows that.
 */
stipple_status library_outcome(stipple_status status, stipple_error *error);

#endif
