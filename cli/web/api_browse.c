/* The routes that show what the catalogue holds: its status, photos, thumbnails and copies. */
#include "cli/classify/training.h"
#include "cli/dupes/dupes.h"
#include "cli/output.h"
#include "cli/web/api.h"

#include <stipple/upkeep.h>

#include <stdlib.h>
#include <string.h>

static stipple_status add_label(void *labels, const char *label, uint64_t photos, stipple_error *error)
{
    (void)error;
    json_array_append_new(labels,
                          json_pack("{so sI}", "label", json_text(label), "photos", (json_int_t)photos));
    return STIPPLE_OK;
}

static stipple_status add_folder(void *folders, const char *path, const char *detail, uint64_t photos,
                                 stipple_error *error)
{
    (void)detail, (void)error;
    json_array_append_new(folders,
                          json_pack("{so sI}", "path", json_text(path), "photos", (json_int_t)photos));
    return STIPPLE_OK;
}

static stipple_status add_model(void *models, const stipple_model *model, stipple_error *error)
{
    (void)error;
    json_array_append_new(models, model_json(model));
    return STIPPLE_OK;
}

stipple_status api_status(struct api_call *call, stipple_error *error)
{
    json_object_update_new(call->result, json_pack("{so sb ss}", "catalogue",
                                                   json_text(stipple_catalogue_path(call->catalogue)),
                                                   "read_only", call->site->is_read_only, "run", call->run));
    stipple_status status =
        stipple_labels_each(call->catalogue, NULL, add_label, api_add_list(call, "labels"), error);
    if (status == STIPPLE_OK)
        status =
            stipple_tally(call->catalogue, STIPPLE_FOLDERS, add_folder, api_add_list(call, "folders"), error);
    if (status == STIPPLE_OK)
        status = stipple_models_each(call->catalogue, add_model, api_add_list(call, "models"), error);
    return status;
}

stipple_status api_images(struct api_call *call, stipple_error *error)
{
    const char *folder = http_parameter(call->request, "folder");
    if (folder && folder[0] != '/')
        return FAIL(error, STIPPLE_INVALID, "'folder' must be an absolute path");
    char *path = folder ? or_exit(stipple_path_bytes(folder)) : NULL;
    const stipple_filter filter = {
        .label = http_parameter(call->request, "label"),
        .paths = path ? (const char *const *)&path : NULL,
        .path_count = path != NULL,
        .taken_from = http_parameter(call->request, "from"),
        .taken_to = http_parameter(call->request, "to"),
        .unlabelled = http_parameter(call->request, "unlabelled") != NULL,
    };
    int64_t *ids;
    size_t count;
    const stipple_status status = stipple_images_list(call->catalogue, &filter, &ids, &count, error);
    json_t *images = api_add_list(call, "images");
    for (size_t i = 0; i < count; i++)
        json_array_append_new(images, json_integer(ids[i]));
    free(ids);
    free(path);
    return status;
}

static stipple_status add_photo(void *photos, const stipple_photo *photo, stipple_error *error)
{
    (void)error;
    json_array_append_new(photos, json_photo(photo));
    return STIPPLE_OK;
}

stipple_status api_photos(struct api_call *call, stipple_error *error)
{
    const char *list = http_parameter(call->request, "images");
    json_t *text = json_sprintf("[%s]", list ? list : "");
    json_t *array = text ? json_loads(json_string_value(text), 0, NULL) : NULL;
    stipple_filter filter = {0};
    stipple_status status = api_image_ids(array, &filter, error);
    if (status == STIPPLE_OK)
        status =
            stipple_photos_each(call->catalogue, &filter, add_photo, api_add_list(call, "photos"), error);
    free((void *)filter.image_ids);
    json_decref(array);
    json_decref(text);
    return status;
}

stipple_status api_thumbnail(struct api_call *call, stipple_error *error)
{
    int64_t image_id = 0;
    stipple_status status = api_number(call, "image", INT64_MAX, &image_id, error);
    const char *run = http_parameter(call->request, "run");
    struct http_reply reply = {
        .status = 200, .type = "image/jpeg", .may_be_cached = run && strcmp(run, call->run) == 0};
    if (status == STIPPLE_OK)
        status = stipple_thumbnail(call->catalogue, image_id, &reply.body, &reply.size, error);
    if (status == STIPPLE_OK)
        *call->reply = reply;
    return status;
}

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
