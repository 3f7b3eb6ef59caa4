/* Raising and passing on errors. Here, unlike in the library, `error` is never NULL. */
#ifndef STIPPLE_IMPORTERS_FAILURE_H
#define STIPPLE_IMPORTERS_FAILURE_H

#include <stipple/error.h>

/* The arguments may include the message that is being replaced. */
__attribute__((format(printf, 3, 4))) void failure_write(stipple_error *error, stipple_status status,
                                                         const char *format, ...);

/* Fills in `error` and gives `status`. */
#define REFUSE(error, status, ...) (failure_write(error, status, __VA_ARGS__), (stipple_status)(status))
#define REFUSE_NO_MEMORY(error) REFUSE(error, STIPPLE_NO_MEMORY, "out of memory")

/* Returns a failure to the caller. */
#define REQUIRE(call)                                                                                        \
    do {                                                                                                     \
        const stipple_status required = (call);                                                              \
        if (required != STIPPLE_OK)                                                                          \
            return required;                                                                                 \
    } while (0)

#endif
