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

static void write_figures(struct report *report, const struct summary *summary)
{
    char percent[16];
    report_write(report, "<section class=\"card\"><p>{}</p>\n<div class=\"figures\">", summary->headline);
    for (const struct figure *figure = summary->figures; figure < summary->figures + FIGURE_COUNT; figure++)
        if (!isnan(figure->share))
            report_write(report, "<p><b>{}</b> <span>{}</span> <span class=\"faint\">{}</span></p>\n",
                         format_share(figure->share, percent), figure->name, figure->meaning);
    report_write(report, "</div>");
    for (size_t i = 0; i < summary->note_count; i++)
        report_write(report, "<p class=\"note\">{}</p>\n", summary->notes[i]);
    report_write(report, "</section>\n");
}

/* Opens a card that shows at most `most` of `count` things, and gives how many. */
static size_t open_card(struct report *report, const char *title, const char *explanation, size_t count,
                        size_t most)
{
    report_write(report, "<section class=\"card\"><div><h2>{}</h2><p class=\"faint\">{}", title, explanation);
    if (count > most)
        report_printf(report, " These are %zu of %zu; <code>--json</code> gives them all.", most, count);
    report_write(report, "</p></div>\n");
    return count < most ? count : most;
}

struct matrix {
    size_t size;
    stipple_evaluated_class classes[MOST_IN_MATRIX];
    size_t counts[MOST_IN_MATRIX][MOST_IN_MATRIX];
};

/* The matrix's size if the label is not in it. */
static size_t place_in(const struct matrix *matrix, const char *label)
{
    size_t place = 0;
    while (place < matrix->size && strcmp(matrix->classes[place].label, label) != 0)
        place++;
    return place;
}

static void admit(struct matrix *matrix, const stipple_evaluated_class *one)
{
    if (matrix->size < MOST_IN_MATRIX && place_in(matrix, one->label) == matrix->size)
        matrix->classes[matrix->size++] = *one;
}

/* In the order that people count in, so that "item 9" comes before "item 10". */
static int compare_labels(const void *a, const void *b)
{
    const stipple_evaluated_class *first = a, *second = b;
    return strverscmp(first->label, second->label);
}

/* If not all of the labels fit, the most confused come first, and then the weakest. */
static void fill_matrix(struct matrix *matrix, const struct summary *summary)
{
    const stipple_evaluation *evaluation = summary->evaluation;
    for (size_t i = 0; i < evaluation->confusion_count; i++) {
        admit(matrix, &evaluation->classes[evaluation->confusions[i].actual]);
        admit(matrix, &evaluation->classes[evaluation->confusions[i].predicted]);
    }
    for (size_t i = 0; i < evaluation->class_count; i++)
        admit(matrix, &summary->classes[i]);
    qsort(matrix->classes, matrix->size, sizeof *matrix->classes, compare_labels);
    for (size_t i = 0; i < matrix->size; i++)
        matrix->counts[i][i] = matrix->classes[i].right_count;
    for (size_t i = 0; i < evaluation->confusion_count; i++) {
        const stipple_confusion *pair = &evaluation->confusions[i];
        const size_t row = place_in(matrix, evaluation->classes[pair->actual].label);
        const size_t column = place_in(matrix, evaluation->classes[pair->predicted].label);
        if (row < matrix->size && column < matrix->size)
            matrix->counts[row][column] = pair->count;
    }
}

/* The square root keeps a lone mistake visible. */
static void write_cell(struct report *report, const struct matrix *matrix, size_t row, size_t column)
{
    const size_t count = matrix->counts[row][column], tested = matrix->classes[row].tested_count;
    if (!count) {
        report_write(report, "<td>");
        return;
    }
    const double share = (double)count / (double)tested;
    report_write(report, "<td class=\"{}\" title=\"{}", row == column ? "hit" : "miss",
                 matrix->classes[row].label);
    report_write(report, row == column ? ", right" : " taken for {}", matrix->classes[column].label);
    report_printf(report, ": %zu of %zu\" style=\"--share:%.2f\">", count, tested,
                  row == column ? share : sqrt(share));
    if (count < 100 || matrix->size <= 30)
        report_printf(report, "%zu", count);
}

static void write_matrix(struct report *report, const struct summary *summary)
{
    const size_t class_count = summary->evaluation->class_count;
    struct matrix *matrix = or_exit(calloc(1, sizeof *matrix));
    fill_matrix(matrix, summary);
    open_card(report, "Confusion matrix",
              class_count > matrix->size
                  ? "Rows are the most confused labels, and columns are first candidates."
                  : "Rows are labels, and columns are first candidates. Point at a cell for its names.",
              class_count, matrix->size);
    report_printf(report, "<div class=\"matrix\" style=\"--size:%zu\"><table>\n<thead><tr><td>",
                  matrix->size);
    for (size_t column = 0; column < matrix->size; column++)
        report_write(report, "<th scope=\"col\"><span>{}</span>", matrix->classes[column].label);
    report_write(report, "<tbody>");
    for (size_t row = 0; row < matrix->size; row++) {
        report_write(report, "\n<tr><th scope=\"row\"><span>{}</span>", matrix->classes[row].label);
        for (size_t column = 0; column < matrix->size; column++)
            write_cell(report, matrix, row, column);
    }
    report_write(report, "\n</table></div></section>\n");
    free(matrix);
}

static void write_bars(struct report *report, const struct summary *summary)
{
    const size_t shown =
        open_card(report, "Accuracy by label", "The weakest first, with how many were tested.",
                  summary->evaluation->class_count, MOST_BARS);
    report_write(report, "<div class=\"bars\">\n");
    for (const stipple_evaluated_class *one = summary->classes; one < summary->classes + shown; one++) {
        char percent[16];
        const char *accuracy = format_share(one->accuracy, percent);
        report_write(report, "<p><span title=\"{}\">{}</span><i style=\"--share:{}\"></i><b>{}</b>",
                     one->label, one->label, accuracy, accuracy);
        report_printf(report, "<span class=\"faint\">%zu</span></p>\n", one->tested_count);
    }
    report_write(report, "</div></section>\n");
}

static void write_pair(struct report *report, const stipple_evaluation *evaluation,
                       const stipple_evaluated_image *image)
{
    char *labels = joined_labels(evaluation, image), percent[16];
    report_write(report, "<div><figure title=\"{}\">", image->path);
    report_image(report, image->image_id);
    report_write(report, "<figcaption><b>{}</b><span class=\"faint\">{}</span></figcaption></figure><figure>",
                 labels, report_name(image->path));
    report_image(report, image->example_image_id);
    report_write(report, "<figcaption><b class=\"bad\">{}</b><span class=\"faint\">{}{}</span></figcaption>",
                 evaluation->classes[image->candidate].label, format_share(image->confidence, percent),
                 image->is_named ? " sure" : ", unknown");
    report_write(report, "</figure></div>\n");
    free(labels);
}

static void write_pairs(struct report *report, const stipple_evaluation *evaluation,
                        const struct image_list *images, const char *title, const char *explanation,
                        size_t most)
{
    if (!images->count)
        return;
    const size_t shown = open_card(report, title, explanation, images->count, most);
    report_write(report, "<div class=\"gallery pairs\">\n");
    for (size_t i = 0; i < shown; i++)
        write_pair(report, evaluation, &images->items[i]);
    report_write(report, "</div></section>\n");
}

void summary_report(struct report *report, const struct summary *summary)
{
    write_figures(report, summary);
    if (summary->evaluation->tested_count) {
        write_matrix(report, summary);
        write_bars(report, summary);
    }
    write_pairs(report, summary->evaluation, &summary->mistakes, "Mistakes",
                "Each image, then an example of what it was taken for. The most confident come first.",
                MOST_MISTAKES);
    write_pairs(report, summary->evaluation, &summary->suspects, "Likely wrong labels",
                "Each image, then an example of what it looks like. Its nearest images agree.",
                MOST_SUSPECTS);
}
