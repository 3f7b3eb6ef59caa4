/* The page of `dupes`: each group, with the copy to keep first. */
#include "cli/output.h"
#include "cli/report/report.h"

#include <string.h>

static void write_copy(const struct report *report, const json_t *copy, const char *why)
{
    char size[32];
    const char *role = member_text(copy, "role");
    report_write(report, "<figure>");
    report_image(report, (int64_t)member_count(copy, "image_id"));
    report_write(report, "<figcaption><b class=\"{}\">{}</b>", strcmp(role, "keep") == 0 ? "good" : "", role);
    fprintf(report->stream, "<span>%u &times; %u &middot; %s</span>", (unsigned)member_count(copy, "width"),
            (unsigned)member_count(copy, "height"), format_bytes(member_count(copy, "bytes"), size));
    const json_t *differences = json_object_get(copy, "differences");
    report_write(report, "<span>{}", why);
    for (size_t i = 0; i < json_array_size(differences); i++)
        report_write(report, i ? ", {}" : "{}", json_string_value(json_array_get(differences, i)));
    report_write(report, "</span><span class=\"faint\">{}</span></figcaption></figure>\n",
                 member_text(copy, "path"));
}

void report_dupes(const struct report *report)
{
    char size[32];
    const size_t count = json_array_size(report->lines);
    uint64_t spare = 0;
    for (size_t i = 0; i < count; i++)
        spare += member_count(json_array_get(report->lines, i), "spare_bytes");
    fprintf(report->stream, "<p>%zu group%s of copies, with %s to be won.</p>\n", count, plural(count),
            format_bytes(spare, size));

    for (size_t i = 0; i < count; i++) {
        const json_t *group = json_array_get(report->lines, i), *files = json_object_get(group, "files");
        fprintf(report->stream, "<section class=\"card\"><h2>%zu", json_array_size(files));
        report_write(report,
                     " {} copies <span class=\"faint\">{} to be won</span></h2><div class=\"gallery\">\n",
                     member_text(group, "kind"), format_bytes(member_count(group, "spare_bytes"), size));
        for (size_t k = 0; k < json_array_size(files); k++)
            write_copy(report, json_array_get(files, k), k == 0 ? member_text(group, "why") : NULL);
        report_write(report, "</div></section>\n");
    }
}
