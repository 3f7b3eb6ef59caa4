/* The frame of an HTML report, escaping its text, and embedding its pictures. */
#include "cli/report/report.h"

#include "cli/output.h"
#include "embedded.h"

#include <stipple/export.h>

#include <resolv.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGE_SIDE = 480 /* pixels, on the short side */
};

extern const struct embedded_file report_styles[];

struct report {
    FILE *stream;
    stipple_catalogue *catalogue; /* its own handle, for thumbnails */
    const char *command;
    bool has_begun;
};

/* Gives the stream, with the head written. Its first line and title mark a page that may be replaced. */
static FILE *begin_page(struct report *report)
{
    if (report->has_begun)
        return report->stream;
    report->has_begun = true;
    fprintf(report->stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\""
            " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>stipple %s</title>\n<style>\n",
            report->command);
    for (const struct embedded_file *file = report_styles; file->name; file++)
        fputs((const char *)file->bytes, report->stream);
    fprintf(report->stream, "</style>\n<main>\n<h1>stipple <span>%s</span></h1>\n", report->command);
    return report->stream;
}

static void write_escaped(FILE *stream, const char *bytes)
{
    char *text = utf8_text(bytes ? bytes : "");
    for (const char *at = text; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(stream, "&#%d;", *at);
        else
            fputc(*at, stream);
    }
    free(text);
}

void report_write(struct report *report, const char *markup, ...)
{
    FILE *stream = begin_page(report);
    va_list texts;
    va_start(texts, markup);
    for (const char *gap; (gap = strstr(markup, "{}")); markup = gap + 2) {
        fwrite(markup, 1, (size_t)(gap - markup), stream);
        write_escaped(stream, va_arg(texts, const char *));
    }
    fputs(markup, stream);
    va_end(texts);
}

void report_printf(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(begin_page(report), format, arguments);
    va_end(arguments);
}

/* Takes the JPEG, which is NULL if there is none. */
static void write_picture(struct report *report, void *jpeg, size_t size)
{
    const size_t room = size / 3 * 4 + 8;
    char *encoded = or_exit(malloc(room));
    if (jpeg && b64_ntop(jpeg, size, encoded, room) > 0)
        report_printf(report, "<img class=\"picture\" alt=\"\" src=\"data:image/jpeg;base64,%s\">", encoded);
    else
        report_write(report, "<div class=\"picture\"></div>");
    free(encoded);
    free(jpeg);
}

void report_image(struct report *report, int64_t image_id)
{
    void *jpeg;
    size_t size;
    stipple_thumbnail(report->catalogue, image_id, &jpeg, &size, NULL);
    write_picture(report, jpeg, size);
}

void report_file(struct report *report, const char *path)
{
    stipple_picture *picture;
    int64_t image_id = 0;
    void *jpeg;
    size_t size;
    if (stipple_picture_read(path, &picture, NULL) == STIPPLE_OK) {
        stipple_picture_thumbnail(picture, &jpeg, &size, NULL);
        write_picture(report, jpeg, size);
    } else {
        stipple_photos_find(report->catalogue, path, &image_id, NULL);
        report_image(report, image_id);
    }
    stipple_picture_destroy(picture);
}

void report_large_file(struct report *report, const char *path)
{
    void *jpeg;
    size_t size;
    if (stipple_preview_read(path, LARGE_SIDE, &jpeg, &size, NULL) == STIPPLE_OK)
        write_picture(report, jpeg, size);
    else
        report_file(report, path);
}

void report_outline(struct report *report, const stipple_point corners[4])
{
    for (size_t layer = 0; layer < 2; layer++) {
        report_write(report, "<polygon class=\"{}\" points=\"", layer == 0 ? "edge" : "outline");
        for (size_t i = 0; i < 4; i++)
            report_printf(report, "%.1f,%.1f ", (double)corners[i].x, (double)corners[i].y);
        report_write(report, "\"/>");
    }
}

const char *report_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

enum exit_status report_run(struct invocation *call)
{
    const char *path = option_text(call, "html");
    if (call->json && strcmp(path, "-") == 0)
        return usage_error(call, "--json and --html cannot share standard output");
    stipple_catalogue *catalogue = open_catalogue(call, STIPPLE_READ);
    if (!catalogue)
        return EXIT_FAILED;
    const stipple_replace replace =
        option_given(call, "force") ? STIPPLE_REPLACE_FILE : STIPPLE_REPLACE_REPORT;
    stipple_output *output;
    stipple_error error = {0};
    enum exit_status result =
        conclude(stipple_output_open(catalogue, path, replace, &output, &error), &error);
    if (result != EXIT_DONE) {
        close_catalogue(catalogue, true);
        return result;
    }

    struct report report = {stipple_output_stream(output), catalogue, call->command->name, false};
    call->report = &report;
    result = call->command->run(call);
    call->report = NULL;

    /* A bad image among good ones is a failure that still has results to show. */
    const bool has_page = result == EXIT_DONE || report.has_begun;
    if (has_page)
        report_write(&report, "</main>\n</html>\n");
    const stipple_status status =
        stipple_output_close(&output, 1, has_page ? STIPPLE_OK : STIPPLE_CANCELLED, &error);
    if (has_page && conclude(status, &error) != EXIT_DONE)
        result = EXIT_FAILED;
    else if (has_page && strcmp(path, "-") != 0)
        say("wrote %s", path);
    close_catalogue(catalogue, true);
    return result;
}
