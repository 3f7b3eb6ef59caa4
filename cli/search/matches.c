/* The pages of `similar` and `classify`: each query beside what was found for it. */
#include "cli/output.h"
#include "cli/report/report.h"

static void write_neighbour(const struct report *report, const json_t *neighbour)
{
    report_write(report, "<figure title=\"{}\">", member_text(neighbour, "path"));
    report_image(report, json_integer_value(json_object_get(neighbour, "image_id")));
    fprintf(report->stream, "<figcaption><span><b>%.3f</b>",
            json_number_value(json_object_get(neighbour, "distance")));
    const json_t *labels = json_object_get(neighbour, "labels");
    for (size_t i = 0; i < json_array_size(labels); i++)
        report_write(report, i == 0 ? " {}" : ", {}", json_string_value(json_array_get(labels, i)));
    report_write(report, "</span><span class=\"faint\">{}</span></figcaption></figure>\n",
                 report_name(member_text(neighbour, "path")));
}

static void write_verdict(const struct report *report, const json_t *line)
{
    const char *label = member_text(line, "label");
    const bool is_empty = json_is_true(json_object_get(line, "empty"));
    report_write(report, "<h2 class=\"{}\">{}</h2><p class=\"candidates\">", label ? "good" : "",
                 label      ? label
                 : is_empty ? "Nothing there"
                            : "Unknown");
    const json_t *candidates = json_object_get(line, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        const double per_cent = 100 * json_number_value(json_object_get(candidate, "confidence"));
        if (i > 0 && per_cent < 0.5)
            break;
        report_write(report, "<span>{}", member_text(candidate, "label"));
        fprintf(report->stream, " <b>%.0f%%</b></span>", per_cent);
    }
    report_write(report, "</p>\n");
}

static void write_queries(const struct report *report, const char *path_key, const char *neighbours_key,
                          const char *heading)
{
    for (size_t i = 0; i < json_array_size(report->lines); i++) {
        const json_t *line = json_array_get(report->lines, i);
        const char *path = member_text(line, path_key);
        report_write(report, "<section class=\"card query\">\n<figure>");
        report_file(report, path);
        report_write(report, "<figcaption class=\"faint\" title=\"{}\">{}</figcaption></figure>\n<div>", path,
                     report_name(path));
        if (json_object_get(line, "candidates"))
            write_verdict(report, line);

        const json_t *neighbours = json_object_get(line, neighbours_key);
        if (member_text(line, "error"))
            report_write(report, "<p class=\"bad\">{}</p>", member_text(line, "error"));
        else
            report_write(report, "<h3>{}</h3>",
                         json_array_size(neighbours) > 0 ? heading : "Nothing to compare it with");
        report_write(report, "<div class=\"gallery\">\n");
        for (size_t k = 0; k < json_array_size(neighbours); k++)
            write_neighbour(report, json_array_get(neighbours, k));
        report_write(report, "</div></div></section>\n");
    }
}

void report_similar(const struct report *report)
{
    write_queries(report, "query", "matches", "Nearest first, with the distance");
}

void report_classify(const struct report *report)
{
    write_queries(report, "path", "nearest", "Nearest examples");
}
