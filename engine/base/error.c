#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_write(stipple_error *error, stipple_status status, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_name(stipple_error *error, const char *subject)
{
    if (!error)
        return;
    const stipple_error cause = *error;
    /* The subject is capped, so that a very long path cannot push the cause out. */
    error_write(error, cause.status, "%.640s: %s", subject, cause.message);
}
