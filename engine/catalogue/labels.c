#include <stipple/labels.h>

#include "base/text.h"
#include "catalogue/catalogue.h"
#include "store/labels.h"

#include <stipple/limits.h>

#include <stdlib.h>
#include <string.h>

stipple_status stipple_label_check(const char *label, stipple_error *error)
{
    if (text_is_blank(label))
        return FAIL(error, STIPPLE_INVALID, "a label cannot be blank");
    if (strlen(label) > STIPPLE_MAX_LABEL_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "a label can have at most %d bytes", STIPPLE_MAX_LABEL_BYTES);
    if (!text_is_utf8(label))
        return FAIL(error, STIPPLE_INVALID, "a label must be UTF-8 text");
    for (const char *at = label; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return FAIL(error, STIPPLE_INVALID,
                        "a label cannot hold a tab, a line break or another control character");
    return STIPPLE_OK;
}

/* Takes one label from an image and gives it another, where it had the first. Either may be NULL. */
static stipple_status edit_image(struct store *store, int64_t image_id, const char *taken, const char *given,
                                 uint64_t *changed, stipple_error *error)
{
    bool had_it = false, is_new = false;
    if (taken)
        TRY(store_take_label(store, image_id, taken, &had_it, error));
    if (given && (had_it || !taken))
        TRY(store_give_label(store, image_id, given, &is_new, error));
    *changed += had_it || is_new;
    return STIPPLE_OK;
}

static stipple_status edit(stipple_catalogue *catalogue, const char *taken, const char *given,
                           const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    struct store *store = &catalogue->store;
    if (given)
        TRY(stipple_label_check(given, error));
    TRY(store_begin(store, error));
    uint64_t changed = 0;
    struct selection selection;
    char *stored = NULL;
    stipple_status status = selection_make(store, filter, &selection, error);
    if (status == STIPPLE_OK && taken)
        status = store_resolve_label(store, taken, &stored, error);
    if (status == STIPPLE_OK && taken && given && selection.is_everything)
        status = store_rename_label(store, stored, given, &changed, error);
    else if (status == STIPPLE_OK)
        status = selection_list_everything(store, &selection, error);
    for (size_t i = 0; status == STIPPLE_OK && i < selection.images.count; i++)
        status = edit_image(store, selection.images.items[i], stored, given, &changed, error);
    free(stored);
    selection_release(&selection);
    if (images)
        *images = changed;
    return store_end(store, status, error);
}

stipple_status stipple_label_add(stipple_catalogue *catalogue, const char *label,
                                 const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    return edit(catalogue, NULL, label, filter, images, error);
}

stipple_status stipple_label_remove(stipple_catalogue *catalogue, const char *label,
                                    const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    return edit(catalogue, label, NULL, filter, images, error);
}

stipple_status stipple_label_rename(stipple_catalogue *catalogue, const char *old_label,
                                    const char *new_label, const stipple_filter *filter, uint64_t *images,
                                    stipple_error *error)
{
    char *tidy = text_tidied(new_label);
    const stipple_status status =
        tidy ? edit(catalogue, old_label, tidy, filter, images, error) : FAIL_NO_MEMORY(error);
    free(tidy);
    return status;
}

stipple_status stipple_labels_each(stipple_catalogue *catalogue, const stipple_filter *filter,
                                   stipple_label_visitor *visit, void *context, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    struct selection selection;
    stipple_status status = selection_make(&catalogue->store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = store_visit_labels(&catalogue->store, &selection, visit, context, error);
    selection_release(&selection);
    return store_end(&catalogue->store, status, error);
}
