#include "classify/models.h"

#include "base/memory.h"
#include "classify/svm/model.h"

#include <string.h>

stipple_status condition_try(stipple_catalogue *catalogue, const char *where, struct selection *selection,
                             bool *has_run, stipple_error *error)
{
    *selection = (struct selection){.is_everything = !where};
    *has_run = true;
    if (where)
        TRY(store_vet_condition(&catalogue->store, catalogue->add_functions, where, has_run, error));
    if (!where || !*has_run)
        return STIPPLE_OK;
    const stipple_status status =
        selection_make(&catalogue->store, &(stipple_filter){.where = where}, selection, error);
    if (status != STIPPLE_INVALID)
        return status;
    selection_release(selection);
    *selection = (struct selection){0};
    *has_run = false;
    return STIPPLE_OK;
}

static stipple_status list_examples(struct store *store, int64_t model_id, struct id_list *images,
                                    stipple_error *error)
{
    struct text_list labels = {0};
    struct model model = {0};
    void *data;
    size_t size;
    stipple_status status = stored_model_read_data(store, model_id, &labels, &data, &size, error);
    if (status == STIPPLE_OK)
        status = model_adopt(&model, data, size, error);
    for (size_t e = 0; status == STIPPLE_OK && e < model.starts[model.header->class_count]; e++)
        status = id_list_add(images, model.images[e], error);
    id_list_sort(images);
    model_release(&model);
    text_list_release(&labels);
    return status;
}

stipple_status stored_model_select(stipple_catalogue *catalogue, const struct stored_model *model,
                                   struct selection *selection, stipple_error *error)
{
    bool has_run;
    TRY(condition_try(catalogue, model->options.where, selection, &has_run, error));
    if (has_run)
        return STIPPLE_OK;
    struct id_list examples = {0};
    struct buffer condition = {0};
    stipple_status status = list_examples(&catalogue->store, model->id, &examples, error);
    const int64_t last_image_id =
        model->last_image_id || !examples.count ? model->last_image_id : examples.items[examples.count - 1];
    if (status == STIPPLE_OK)
        status = condition_for_images_and_later(&examples, last_image_id, &condition, error);
    if (status == STIPPLE_OK)
        status = selection_make(&catalogue->store, &(stipple_filter){.where = (const char *)condition.bytes},
                                selection, error);
    id_list_release(&examples);
    buffer_release(&condition);
    return status;
}
