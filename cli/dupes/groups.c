/* Groups of copies: as text, as JSON, as a page, and as a list of spare files. */
#include "cli/dupes/dupes.h"
#include "cli/output.h"
#include "cli/report/report.h"

#include <string.h>

static json_t *copy_json(const stipple_group *group, const stipple_copy *copy)
{
    json_t *differences = or_exit(json_array());
    for (unsigned one = 1; one <= STIPPLE_LAST_DIFFERENCE; one *= 2)
        if (copy->differences & one)
            json_array_append_new(differences, json_string(stipple_difference_name((stipple_difference)one)));
    const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
    return or_exit(json_pack("{so ss sI sI sI sI so so}", "path", json_text(copy->path), "role",
                             stipple_role_name(copy->role), "image_id", (json_int_t)copy->image_id, "width",
                             (json_int_t)copy->width, "height", (json_int_t)copy->height, "bytes",
                             (json_int_t)copy->bytes, "differences", differences, "held_by",
                             json_text(is_spare ? group->copies[copy->twin].path : NULL)));
}

json_t *group_json(const stipple_group *group)
{
    json_t *paths = or_exit(json_array()), *files = or_exit(json_array());
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
        json_array_append_new(paths, json_text(copy->path));
        json_array_append_new(files, copy_json(group, copy));
    }
    const char *keep = group->copies[0].role == STIPPLE_KEEP ? group->copies[0].path : NULL;
    return json_pack("{ss so so so sI so}", "kind", group->is_exact ? "exact" : "edited", "keep",
                     json_text(keep), "why", json_text(group->why), "paths", paths, "spare_bytes",
                     (json_int_t)group->spare_bytes, "files", files);
}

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
