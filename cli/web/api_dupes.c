/* Groups of copies, and saying that some are not. */
#include "cli/dupes/dupes.h"
#include "cli/web/api.h"

#include <stdlib.h>

stipple_status api_dupes(struct api_call *call, stipple_error *error)
{
    stipple_dupes dupes = {0};
    const stipple_status status = stipple_dupes_find(call->catalogue, NULL, &dupes, error);
    json_t *groups = api_add_list(call, "groups");
    for (size_t i = 0; status == STIPPLE_OK && i < dupes.count; i++)
        json_array_append_new(groups, group_json(&dupes.groups[i]));
    stipple_dupes_release(&dupes);
    return status;
}

stipple_status api_not_copies(struct api_call *call, stipple_error *error)
{
    stipple_filter chosen = {0};
    stipple_status status = api_image_ids(json_object_get(call->body, "images"), &chosen, error);
    if (status == STIPPLE_OK)
        status = stipple_dupes_separate(call->catalogue, chosen.image_ids, chosen.image_count, error);
    free((void *)chosen.image_ids);
    return status;
}
