/* How every stipple function reports failure. */
#ifndef STIPPLE_ERROR_H
#define STIPPLE_ERROR_H

#ifdef __cplusplus
#define STIPPLE_API extern "C" __attribute__((visibility("default")))
#else
#define STIPPLE_API __attribute__((visibility("default")))
#endif

typedef enum stipple_status {
    STIPPLE_OK = 0,
    STIPPLE_INVALID,     /* an argument makes no sense */
    STIPPLE_NO_MEMORY,   /* an allocation failed */
    STIPPLE_IO,          /* a file could not be read or written */
    STIPPLE_NOT_IMAGE,   /* the bytes are no kind of image */
    STIPPLE_UNSUPPORTED, /* a format or version that this build cannot read */
    STIPPLE_DAMAGED,     /* an image, catalogue or stored model is corrupt or cut short */
    STIPPLE_TOO_LARGE,   /* past a stated limit */
    STIPPLE_NOT_FOUND,   /* no such catalogue, model, descriptor or row */
    STIPPLE_BUSY,        /* another program holds the catalogue */
    STIPPLE_CANCELLED    /* the caller's callback asked to stop */
} stipple_status;

/* Filled in by a function that fails. The message names the cause, for a person to read. May be NULL. */
typedef struct stipple_error {
    stipple_status status;
    char message[1024];
} stipple_error;

/* Fills in `error`, as a visitor that fails should. The arguments may include the message that is replaced.
 */
STIPPLE_API __attribute__((format(printf, 3, 4))) void
stipple_error_write(stipple_error *error, stipple_status status, const char *format, ...);

#endif
