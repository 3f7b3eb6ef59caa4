/* --html FILE: a self-contained page, to which a command writes its results as it gets them. */
#ifndef STIPPLE_CLI_REPORT_H
#define STIPPLE_CLI_REPORT_H

#include "cli/command.h"

#include <stipple/describe.h>

#define HTML_OPTION                                                                                          \
    {"html", 0, "FILE", "write the results as one web page, with thumbnails"},                               \
    {                                                                                                        \
        "force", 0, NULL, "let --html replace a file that is not an earlier report"                          \
    }

/* Runs the command with `call->report` set. If it fails without writing to that, no page is made. */
enum exit_status report_run(struct invocation *call);

/*
 * Writes markup, in which each "{}" stands for the next of the texts that follow. They are escaped, for an
 * element or a quoted attribute, and NULL writes nothing.
 */
void report_write(struct report *report, const char *markup, ...);

/* For numbers. It escapes nothing, so never give it a path or a label. */
__attribute__((format(printf, 2, 3))) void report_printf(struct report *report, const char *format, ...);

/* These write an <img class="picture">, or a blank in its place. */
void report_image(struct report *report, int64_t image_id);
void report_file(struct report *report, const char *path); /* read afresh, or else catalogued */
void report_large_file(struct report *report,
                       const char *path); /* likewise, with more than a thumbnail shows */

/* Writes an outline, inside an <svg> within an element of the class "scene". */
void report_outline(struct report *report, const stipple_point corners[4]);

/* The last part of a path. */
const char *report_name(const char *path);

#endif
