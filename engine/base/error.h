/* Raising and passing on errors. */
#ifndef STIPPLE_BASE_ERROR_H
#define STIPPLE_BASE_ERROR_H

#include <stipple/error.h>

/* Puts "subject: " before the message, such as the name of the file that it is about. */
void error_name(stipple_error *error, const char *subject);

/* Fills in `error` and gives `status`. A macro, so that static analysis sees the value. */
#define FAIL(error, status, ...) (stipple_error_write(error, status, __VA_ARGS__), (stipple_status)(status))
#define FAIL_NO_MEMORY(error) FAIL(error, STIPPLE_NO_MEMORY, "out of memory; free some, or use fewer threads")

/* Returns a failure to the caller. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const stipple_status tried = (call);                                                                 \
        if (tried != STIPPLE_OK)                                                                             \
            return tried;                                                                                    \
    } while (0)

#endif
