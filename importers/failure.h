/* Raising and passing on errors. Here, unlike in the library, `error` is never NULL. */
#ifndef STIPPLE_IMPORTERS_FAILURE_H
#define STIPPLE_IMPORTERS_FAILURE_H

#include <stipple/error.h>

/* Fills in `error` and gives `status`. */
#define REFUSE(error, status, ...) (stipple_error_write(error, status, __VA_ARGS__), (stipple_status)(status))
#define REFUSE_NO_MEMORY(error) REFUSE(error, STIPPLE_NO_MEMORY, "out of memory")

/* Returns a failure to the caller. */
#define REQUIRE(call)                                                                                        \
    do {                                                                                                     \
        const stipple_status required = (call);                                                              \
        if (required != STIPPLE_OK)                                                                          \
            return required;                                                                                 \
    } while (0)

#endif
