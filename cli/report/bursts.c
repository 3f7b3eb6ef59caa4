/* The page of `dupes --bursts`: each burst, with its sharpest shot first. */
#include "cli/output.h"
#include "cli/report/report.h"

static void write_shot(const struct report *report, const json_t *shot, bool is_first)
{
    report_write(report, "<figure>");
    report_image(report, (int64_t)member_count(shot, "image_id"));
    report_write(report, is_first ? "<figcaption><b class=\"good\">sharpest</b>" : "<figcaption>");
    fprintf(report->stream, "<span>sharpness %zu</span>", member_count(shot, "sharpness"));
    report_write(report, "<span class=\"faint\">{}</span></figcaption></figure>\n",
                 member_text(shot, "path"));
}

void report_bursts(const struct report *report)
{
    const size_t count = json_array_size(report->lines);
    fprintf(report->stream, "<p>%zu burst%s.</p>\n", count, plural(count));
    for (size_t i = 0; i < count; i++) {
        const json_t *shots = json_object_get(json_array_get(report->lines, i), "files");
        fprintf(report->stream, "<section class=\"card\"><h2>%zu photos", json_array_size(shots));
        report_write(report, " <span class=\"faint\">{}</span></h2><div class=\"gallery\">\n",
                     member_text(json_array_get(shots, 0), "taken_at"));
        for (size_t k = 0; k < json_array_size(shots); k++)
            write_shot(report, json_array_get(shots, k), k == 0);
        report_write(report, "</div></section>\n");
    }
}
