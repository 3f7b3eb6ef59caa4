/* Raising and passing on errors, for the library, the importers and the program. It is not installed. */
#ifndef STIPPLE_COMMON_ERROR_H
#define STIPPLE_COMMON_ERROR_H

#include <stipple/error.h>

#include <stdio.h>

/* Fills in `error` and gives `status`. A macro, so that static analysis sees the value. */
#define FAIL(error, status, ...) (stipple_error_write(error, status, __VA_ARGS__), (stipple_status)(status))
#define FAIL_NO_MEMORY(error) FAIL(error, STIPPLE_NO_MEMORY, "out of memory; free some, or use fewer threads")

/* The same, for a failure whose remedy a program may want to put in its own terms. */
#define FAIL_WITH(error, status, remedy, ...)                                                                \
    (stipple_error_write(error, status, __VA_ARGS__), error_set_remedy(error, remedy),                       \
     (stipple_status)(status))

/* Returns a failure to the caller. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        const stipple_status tried = (call);                                                                 \
        if (tried != STIPPLE_OK)                                                                             \
            return tried;                                                                                    \
    } while (0)

static inline void error_set_remedy(stipple_error *error, stipple_remedy remedy)
{
    if (error)
        error->remedy = remedy;
}

/* Says that indexing with this descriptor would put the failure right. */
static inline void error_ask_for_descriptor(stipple_error *error, const char *name)
{
    error_set_remedy(error, STIPPLE_REMEDY_DESCRIBE);
    if (error)
        snprintf(error->descriptor, sizeof error->descriptor, "%s", name);
}

/* Passes on a failure that was kept elsewhere, such as on another thread, with its remedy. */
static inline stipple_status error_pass_on(stipple_error *error, stipple_status status,
                                           const stipple_error *cause)
{
    if (error) {
        *error = *cause;
        error->status = status;
    }
    return status;
}

/* Puts "subject: " before the message, such as the name of the file that it is about. Keeps the remedy. */
static inline void error_name(stipple_error *error, const char *subject)
{
    if (!error)
        return;
    stipple_error named;
    /* The subject is capped, so that a very long path cannot push the cause out. */
    stipple_error_write(&named, error->status, "%.640s: %s", subject, error->message);
    snprintf(error->message, sizeof error->message, "%s", named.message);
}

#endif
