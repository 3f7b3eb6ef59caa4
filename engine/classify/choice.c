#include "classify/choice.h"

#include "base/memory.h"
#include "classify/svm/model.h"

#include <ctype.h>
#include <string.h>

static const char *const own_sources[] = {"user", "folder",  "pattern",  "accepted", "xmp",
                                          "iptc", "sidecar", "keywords", "all"};

/* Case and spaces do not count, as in store_visit_labelled. */
static bool is_called(const char *source, const char *name, const char *end)
{
    for (;; source++, name++) {
        source += strspn(source, " ");
        name += strspn(name, " ");
        if (!*source || name == end)
            return !*source && name == end;
        if (tolower((unsigned char)*source) != tolower((unsigned char)*name))
            return false;
    }
}

static bool is_among(const char *const *sources, size_t count, const char *name, const char *end)
{
    for (size_t i = 0; i < count; i++)
        if (is_called(sources[i], name, end))
            return true;
    return false;
}

static stipple_status append_name(struct buffer *names, const char *name, stipple_error *error)
{
    TRY(buffer_append(names, ", ", names->size ? 2 : 0, error));
    return buffer_append(names, name, strlen(name), error);
}

static stipple_status refuse_source(const struct text_list *used, const char *name, const char *end,
                                    stipple_error *error)
{
    struct buffer known = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < COUNT_OF(own_sources) && status == STIPPLE_OK; i++)
        status = append_name(&known, own_sources[i], error);
    for (size_t i = 0; i < used->count && status == STIPPLE_OK; i++)
        if (!is_among(own_sources, COUNT_OF(own_sources), used->items[i], strchr(used->items[i], '\0')))
            status = append_name(&known, used->items[i], error);
    if (status == STIPPLE_OK)
        status = FAIL(error, STIPPLE_INVALID, "there is no source of labels called '%.*s'; there are %.*s",
                      (int)(end - name), name, (int)known.size, (const char *)known.bytes);
    buffer_release(&known);
    return status;
}

static stipple_status check_source(struct store *store, const char *name, const char *end,
                                   stipple_error *error)
{
    if (name == end || is_among(own_sources, COUNT_OF(own_sources), name, end))
        return STIPPLE_OK;
    struct text_list used = {0};
    stipple_status status = store_list_label_sources(store, &used, error);
    if (status == STIPPLE_OK && !is_among((const char *const *)used.items, used.count, name, end))
        status = refuse_source(&used, name, end, error);
    text_list_release(&used);
    return status;
}

stipple_status sources_check(stipple_catalogue *catalogue, const char *sources, stipple_error *error)
{
    for (const char *name = sources, *end; name && *name; name = end) {
        name += strspn(name, ", ");
        end = name + strcspn(name, ",");
        TRY(check_source(&catalogue->store, name, end, error));
    }
    return STIPPLE_OK;
}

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
    stipple_status status = store_get_model_data(store, model_id, &labels, &data, &size, error);
    if (status == STIPPLE_OK)
        status = model_adopt(&model, data, size, error);
    for (size_t e = 0; status == STIPPLE_OK && e < model.starts[model.header->class_count]; e++)
        status = id_list_add(images, model.images[e], error);
    id_list_sort(images);
    model_release(&model);
    text_list_release(&labels);
    return status;
}

stipple_status model_select(stipple_catalogue *catalogue, const struct stored_model *model,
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
