/* --html FILE: a self-contained page, drawn from the lines that the command prints with --json. */
#ifndef STIPPLE_CLI_REPORT_H
#define STIPPLE_CLI_REPORT_H

#include "cli/command.h"

#include <jansson.h>
#include <stdio.h>

#define HTML_OPTION                                                                                          \
    {"html", 0, "FILE", "write the results as one web page, with thumbnails"},                               \
    {                                                                                                        \
        "force", 0, NULL, "let --html replace a file that is not an earlier report"                          \
    }

struct report {
    FILE *stream;
    stipple_catalogue *catalogue;
    const json_t *lines; /* an array */
};

/* For the `report` of a command. Each writes what goes inside <main>. */
void report_similar(const struct report *report);
void report_classify(const struct report *report);
void report_dupes(const struct report *report);
void report_bursts(const struct report *report);
void report_eval(const struct report *report);

/* Runs the call's command, and writes its page. */
enum exit_status report_run(const struct invocation *call);

/*
 * Writes markup, in which each "{}" stands for the next of the texts that follow. They are escaped, for an
 * element or a quoted attribute, and NULL writes nothing.
 */
void report_write(const struct report *report, const char *markup, ...);

/* These write an <img class="picture">, or a blank in its place. */
void report_image(const struct report *report, int64_t image_id);
void report_file(const struct report *report, const char *path); /* read afresh, or else catalogued */

/* The last part of a path. */
const char *report_name(const char *path);

#endif
