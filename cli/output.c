/* Printing text and JSON safely, and the JSON of a photo. */
#include "cli/output.h"

#include "cli/command.h"
#include "cli/progress.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void say(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    progress_clear();
    fputs("stipple: ", stderr);
    print_text(stderr, message);
    fputc('\n', stderr);
}

void *or_exit(void *pointer)
{
    if (pointer)
        return pointer;
    say("out of memory; free some, or use fewer threads");
    exit(EXIT_FAILED);
}

void print_text(FILE *stream, const char *text)
{
    progress_clear();
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            fprintf(stream, "\\u%04x", *++at);
        else if (*at < ' ' || *at == 0x7f)
            fprintf(stream, "\\x%02x", *at);
        else
            fputc(*at, stream);
    }
}

void print_path(const char *text, char terminator)
{
    progress_clear();
    char *path = or_exit(stipple_path_bytes(text));
    fputs(path, stdout);
    putchar(terminator);
    free(path);
}

char *json_line(json_t *value, size_t *size)
{
    char *line = or_exit(json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(7)));
    json_decref(value);
    *size = strlen(line) + 1;
    line[*size - 1] = '\n';
    return line;
}

void print_json(json_t *value)
{
    progress_clear();
    size_t size;
    char *line = json_line(value, &size);
    fwrite(line, 1, size, stdout);
    free(line);
}

json_t *json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    json_t *string = json_string(bytes);
    if (string)
        return string;
    char *text = or_exit(stipple_path_text(bytes));
    string = or_exit(json_string(text));
    free(text);
    return string;
}

char *utf8_text(const char *bytes)
{
    json_t *string = json_text(bytes);
    char *text = or_exit(strdup(json_string_value(string)));
    json_decref(string);
    return text;
}

json_t *json_share(double share)
{
    return isfinite(share) ? json_real(share) : json_null();
}

json_t *json_corners(const stipple_point corners[4])
{
    json_t *list = json_array();
    for (size_t i = 0; i < 4; i++)
        json_array_append_new(
            list, json_pack("[ff]", round(10.0 * corners[i].x) / 10, round(10.0 * corners[i].y) / 10));
    return list;
}

json_t *json_labels(const stipple_photo *photo)
{
    json_t *labels = json_array();
    for (size_t i = 0; i < photo->label_count; i++)
        json_array_append_new(labels, json_text(photo->labels[i]));
    return labels;
}

json_t *json_photo(const stipple_photo *photo)
{
    return json_pack("{sI so ss sI sI sI so so so so}", "image_id", (json_int_t)photo->image_id, "path",
                     json_text(photo->path), "state", stipple_state_name(photo->state), "width",
                     (json_int_t)photo->width, "height", (json_int_t)photo->height, "bytes",
                     (json_int_t)photo->bytes, "format", json_text(photo->format), "taken_at",
                     json_text(photo->taken_at), "camera", json_text(photo->camera), "labels",
                     json_labels(photo));
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

const char *format_bytes(uint64_t bytes, char text[static 32])
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1000 && unit < 4; unit++)
        amount /= 1000;
    snprintf(text, 32, "%.*f %s", unit > 0, amount, units[unit]);
    return text;
}

bool output_flush(void)
{
    static bool has_failed;
    errno = 0;
    if (has_failed || (spool_flush() == 0 && !ferror(stdout)))
        return !has_failed;
    has_failed = true;
    if (errno == EPIPE)
        say("output cut short: the program reading it closed the pipe");
    else
        say("cannot write the output%s%s; check where it goes", errno ? ": " : "",
            errno ? strerror(errno) : "");
    return false;
}
