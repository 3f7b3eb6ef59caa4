#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void stipple_error_write(stipple_error *error, stipple_status status, const char *format, ...)
{
    if (!error)
        return;
    stipple_error written = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.message, sizeof written.message, format, arguments);
    va_end(arguments);
    *error = written;
}

void error_name(stipple_error *error, const char *subject)
{
    /* The subject is capped, so that a very long path cannot push the cause out. */
    if (error)
        stipple_error_write(error, error->status, "%.640s: %s", subject, error->message);
}
