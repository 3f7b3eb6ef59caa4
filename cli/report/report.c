#include "cli/report/report.h"

#include "cli/output.h"
#include "embedded.h"

#include <stipple/export.h>

#include <resolv.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file report_styles[];

static void write_escaped(FILE *stream, const char *text)
{
    for (; text && *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
    }
}

void report_write(const struct report *report, const char *markup, ...)
{
    va_list texts;
    va_start(texts, markup);
    for (const char *gap; (gap = strstr(markup, "{}")); markup = gap + 2) {
        fwrite(markup, 1, (size_t)(gap - markup), report->stream);
        write_escaped(report->stream, va_arg(texts, const char *));
    }
    fputs(markup, report->stream);
    va_end(texts);
}

/* Takes the JPEG, which is NULL if there is none. */
static void write_picture(const struct report *report, void *jpeg, size_t size)
{
    const size_t room = size / 3 * 4 + 8;
    char *encoded = or_exit(malloc(room));
    if (jpeg && b64_ntop(jpeg, size, encoded, room) > 0)
        fprintf(report->stream, "<img class=\"picture\" alt=\"\" src=\"data:image/jpeg;base64,%s\">",
                encoded);
    else
        fputs("<div class=\"picture\"></div>", report->stream);
    free(encoded);
    free(jpeg);
}

void report_image(const struct report *report, int64_t image_id)
{
    void *jpeg;
    size_t size;
    stipple_thumbnail(report->catalogue, image_id, &jpeg, &size, NULL);
    write_picture(report, jpeg, size);
}

void report_file(const struct report *report, const char *path)
{
    char *bytes = or_exit(stipple_path_bytes(path));
    stipple_picture *picture;
    int64_t image_id = 0;
    void *jpeg;
    size_t size;
    if (stipple_picture_read(bytes, &picture, NULL) == STIPPLE_OK) {
        stipple_picture_thumbnail(picture, &jpeg, &size, NULL);
        write_picture(report, jpeg, size);
    } else {
        stipple_photos_find(report->catalogue, bytes, &image_id, NULL);
        report_image(report, image_id);
    }
    stipple_picture_destroy(picture);
    free(bytes);
}

const char *report_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

/* Its first line and its title are how a later report knows that it may replace this one. */
static void write_page(const struct report *report, const struct invocation *call)
{
    const struct command *command = call->command;
    report_write(report,
                 "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                 "<meta http-equiv=\"Content-Security-Policy\""
                 " content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                 "<title>stipple {}</title>\n<style>\n",
                 command->name);
    for (const struct embedded_file *file = report_styles; file->name; file++)
        fputs((const char *)file->bytes, report->stream);
    report_write(report, "</style>\n<main>\n<h1>stipple <span>{}</span></h1>\n", command->name);
    (command->report == report_dupes && option_given(call, "bursts") ? report_bursts
                                                                     : command->report)(report);
    report_write(report, "</main>\n</html>\n");
}

enum exit_status report_run(const struct invocation *call)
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

    struct invocation for_lines = *call;
    for_lines.json = true;
    json_t *lines = json_array();
    output_collect(lines, call->json);
    result = call->command->run(&for_lines);
    output_collect(NULL, true);

    /* A bad image among good ones is a failure that still has results to show. */
    const bool has_page = result == EXIT_DONE || json_array_size(lines) > 0;
    if (has_page)
        write_page(&(struct report){stipple_output_stream(output), catalogue, lines}, call);
    const stipple_status status =
        stipple_output_close(&output, 1, has_page ? STIPPLE_OK : STIPPLE_CANCELLED, &error);
    if (has_page && conclude(status, &error) != EXIT_DONE)
        result = EXIT_FAILED;
    else if (has_page && strcmp(path, "-") != 0)
        say("wrote %s", path);
    json_decref(lines);
    close_catalogue(catalogue, true);
    return result;
}
