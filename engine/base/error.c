/* Writing the message of an error. */
#include <stipple/error.h>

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
