#include "cli/groups.h"

#include "cli/output.h"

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
