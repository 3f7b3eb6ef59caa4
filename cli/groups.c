#include "cli/groups.h"

#include "cli/output.h"

json_t *group_json(const stipple_group *group)
{
    json_t *paths = or_exit(json_array()), *files = or_exit(json_array());
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
        json_array_append_new(paths, json_text(copy->path));
        json_array_append_new(
            files, or_exit(json_pack("{so ss sI sI sI sI}", "path", json_text(copy->path), "role",
                                     stipple_role_name(copy->role), "image_id", (json_int_t)copy->image_id,
                                     "width", (json_int_t)copy->width, "height", (json_int_t)copy->height,
                                     "bytes", (json_int_t)copy->bytes)));
    }
    const char *keep = group->copies[0].role == STIPPLE_KEEP ? group->copies[0].path : NULL;
    return json_pack("{ss so so sI so}", "kind", group->is_exact ? "exact" : "edited", "keep",
                     json_text(keep), "paths", paths, "spare_bytes", (json_int_t)group->spare_bytes, "files",
                     files);
}
