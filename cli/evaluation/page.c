/* The page of `eval`: the figures, a confusion matrix, accuracy by label, and the mistakes as pictures. */
#include "cli/report/report.h"

#include "cli/evaluation/evaluation.h"
#include "cli/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_IN_MATRIX = 100,
    MOST_BARS = 240,
    MOST_SUSPECTS = 24,
    MOST_MISTAKES = 60
};

static void write_figures(const struct report *report, const json_t *line)
{
    char *summary = evaluation_summary(line), percent[16];
    report_write(report, "<section class=\"card\"><p>{}</p>\n<div class=\"figures\">", summary);
    free(summary);
    for (const struct headline *figure = evaluation_headlines; figure->key; figure++)
        if (json_is_number(json_object_get(line, figure->key)))
            report_write(report, "<p><b>{}</b> <span>{}</span> <span class=\"faint\">{}</span></p>\n",
                         member_percent(line, figure->key, percent), figure->name, figure->meaning);
    report_write(report, "</div>");
    const json_t *notes = json_object_get(line, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        report_write(report, "<p class=\"note\">{}</p>\n", json_string_value(json_array_get(notes, i)));
    report_write(report, "</section>\n");
}

/* Opens a card that shows at most `most` of `count` things, and gives how many. */
static size_t open_card(const struct report *report, const char *title, const char *explanation, size_t count,
                        size_t most)
{
    report_write(report, "<section class=\"card\"><div><h2>{}</h2><p class=\"faint\">{}", title, explanation);
    if (count > most)
        fprintf(report->stream, " These are %zu of %zu; <code>--json</code> gives them all.", most, count);
    report_write(report, "</p></div>\n");
    return count < most ? count : most;
}

struct matrix {
    size_t size;
    const json_t *classes[MOST_IN_MATRIX];
    size_t counts[MOST_IN_MATRIX][MOST_IN_MATRIX];
};

/* The matrix's size if the label is not in it. */
static size_t place_in(const struct matrix *matrix, const char *label)
{
    size_t place = 0;
    while (place < matrix->size && strcmp(member_text(matrix->classes[place], "label"), label) != 0)
        place++;
    return place;
}

static void admit(struct matrix *matrix, const json_t *classes, const char *label)
{
    if (matrix->size == MOST_IN_MATRIX || place_in(matrix, label) < matrix->size)
        return;
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (strcmp(member_text(json_array_get(classes, i), "label"), label) == 0)
            matrix->classes[matrix->size++] = json_array_get(classes, i);
}

/* In the order that people count in, so that "item 9" comes before "item 10". */
static int compare_labels(const void *a, const void *b)
{
    return strverscmp(member_text(*(const json_t *const *)a, "label"),
                      member_text(*(const json_t *const *)b, "label"));
}

static void fill_matrix(struct matrix *matrix, const json_t *classes, const json_t *pairs)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        admit(matrix, classes, member_text(json_array_get(pairs, i), "label"));
        admit(matrix, classes, member_text(json_array_get(pairs, i), "taken_for"));
    }
    for (size_t i = 0; i < json_array_size(classes); i++)
        admit(matrix, classes, member_text(json_array_get(classes, i), "label"));
    qsort(matrix->classes, matrix->size, sizeof(const json_t *), compare_labels);
    for (size_t i = 0; i < matrix->size; i++)
        matrix->counts[i][i] = member_count(matrix->classes[i], "right");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const size_t row = place_in(matrix, member_text(pair, "label"));
        const size_t column = place_in(matrix, member_text(pair, "taken_for"));
        if (row < matrix->size && column < matrix->size)
            matrix->counts[row][column] = member_count(pair, "count");
    }
}

/* The square root keeps a lone mistake visible. */
static void write_cell(const struct report *report, const struct matrix *matrix, size_t row, size_t column)
{
    const size_t count = matrix->counts[row][column], tested = member_count(matrix->classes[row], "tested");
    if (!count) {
        report_write(report, "<td>");
        return;
    }
    const double share = (double)count / (double)tested;
    report_write(report, "<td class=\"{}\" title=\"{}", row == column ? "hit" : "miss",
                 member_text(matrix->classes[row], "label"));
    report_write(report, row == column ? ", right" : " taken for {}",
                 member_text(matrix->classes[column], "label"));
    fprintf(report->stream, ": %zu of %zu\" style=\"--share:%.2f\">", count, tested,
            row == column ? share : sqrt(share));
    if (count < 100 || matrix->size <= 30)
        fprintf(report->stream, "%zu", count);
}

static void write_matrix(const struct report *report, const json_t *line)
{
    const json_t *classes = json_object_get(line, "classes");
    struct matrix *matrix = or_exit(calloc(1, sizeof *matrix));
    fill_matrix(matrix, classes, json_object_get(line, "confusions"));
    open_card(report, "Confusion matrix",
              json_array_size(classes) > matrix->size
                  ? "Rows are the most confused labels, and columns are first candidates."
                  : "Rows are labels, and columns are first candidates. Point at a cell for its names.",
              json_array_size(classes), matrix->size);
    fprintf(report->stream, "<div class=\"matrix\" style=\"--size:%zu\"><table>\n<thead><tr><td>",
            matrix->size);
    for (size_t column = 0; column < matrix->size; column++)
        report_write(report, "<th scope=\"col\"><span>{}</span>",
                     member_text(matrix->classes[column], "label"));
    report_write(report, "<tbody>");
    for (size_t row = 0; row < matrix->size; row++) {
        report_write(report, "\n<tr><th scope=\"row\"><span>{}</span>",
                     member_text(matrix->classes[row], "label"));
        for (size_t column = 0; column < matrix->size; column++)
            write_cell(report, matrix, row, column);
    }
    report_write(report, "\n</table></div></section>\n");
    free(matrix);
}

static void write_bars(const struct report *report, const json_t *classes)
{
    const size_t shown =
        open_card(report, "Accuracy by label", "The weakest first, with how many were tested.",
                  json_array_size(classes), MOST_BARS);
    report_write(report, "<div class=\"bars\">\n");
    for (size_t i = 0; i < shown; i++) {
        const json_t *result = json_array_get(classes, i);
        const char *label = member_text(result, "label");
        char percent[16];
        const char *accuracy = member_percent(result, "accuracy", percent);
        report_write(report, "<p><span title=\"{}\">{}</span><i style=\"--share:{}\"></i><b>{}</b>", label,
                     label, accuracy, accuracy);
        fprintf(report->stream, "<span class=\"faint\">%zu</span></p>\n", member_count(result, "tested"));
    }
    report_write(report, "</div></section>\n");
}

static void write_pair(const struct report *report, const json_t *image)
{
    char *labels = joined_labels(json_object_get(image, "labels")), percent[16];
    const char *path = member_text(image, "path");
    report_write(report, "<div><figure title=\"{}\">", path);
    report_image(report, json_integer_value(json_object_get(image, "image_id")));
    report_write(report, "<figcaption><b>{}</b><span class=\"faint\">{}</span></figcaption></figure><figure>",
                 labels, report_name(path));
    report_image(report, json_integer_value(json_object_get(image, "example_image_id")));
    report_write(report, "<figcaption><b class=\"bad\">{}</b><span class=\"faint\">{}{}</span></figcaption>",
                 member_text(image, "candidate"), member_percent(image, "confidence", percent),
                 json_is_true(json_object_get(image, "unknown")) ? ", unknown" : " sure");
    report_write(report, "</figure></div>\n");
    free(labels);
}

static void write_pairs(const struct report *report, const json_t *images, const char *title,
                        const char *explanation, size_t most)
{
    if (!json_array_size(images))
        return;
    const size_t shown = open_card(report, title, explanation, json_array_size(images), most);
    report_write(report, "<div class=\"gallery pairs\">\n");
    for (size_t i = 0; i < shown; i++)
        write_pair(report, json_array_get(images, i));
    report_write(report, "</div></section>\n");
}

void report_eval(const struct report *report)
{
    const json_t *line = json_array_get(report->lines, 0);
    write_figures(report, line);
    if (member_count(line, "tested")) {
        write_matrix(report, line);
        write_bars(report, json_object_get(line, "classes"));
    }
    write_pairs(report, json_object_get(line, "mistakes"), "Mistakes",
                "Each image, then an example of what it was taken for. The most confident come first.",
                MOST_MISTAKES);
    write_pairs(report, json_object_get(line, "suspects"), "Likely wrong labels",
                "Each image, then an example of what it looks like. Its nearest images agree.",
                MOST_SUSPECTS);
}
