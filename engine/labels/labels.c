#include <stipple/labels.h>

#include "base/text.h"
#include "db/catalogue.h"
#include "index/overwrites_sql.h"
#include "labels/labels_sql.h"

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

/* A condition can take long, so the photos are chosen before other programs are shut out. */
static stipple_status choose_and_begin(struct store *store, const stipple_filter *filter,
                                       struct selection *selection, stipple_error *error)
{
    TRY(store_begin_read(store, error));
    TRY(store_end(store, selection_make(store, filter, selection, error), error));
    return store_begin(store, error);
}

static stipple_status edit_chosen(struct store *store, struct selection *selection, const char *taken,
                                  const char *given, uint64_t *changed, stipple_error *error)
{
    if (taken && given && selection->is_everything)
        return store_rename_label(store, taken, given, changed, error);
    TRY(selection_list_everything(store, selection, error));
    for (size_t i = 0; i < selection->images.count; i++)
        TRY(edit_image(store, selection->images.items[i], taken, given, changed, error));
    return STIPPLE_OK;
}

static stipple_status edit(stipple_catalogue *catalogue, const char *taken, const char *given,
                           const stipple_filter *filter, uint64_t *images, stipple_error *error)
{
    struct store *store = &catalogue->store;
    if (given)
        TRY(stipple_label_check(given, error));
    uint64_t changed = 0;
    struct selection selection = {0};
    char *stored = NULL;
    stipple_status status = taken ? store_resolve_label(store, taken, &stored, error) : STIPPLE_OK;
    if (status == STIPPLE_OK)
        status = choose_and_begin(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = store_end(store, edit_chosen(store, &selection, stored, given, &changed, error), error);
    free(stored);
    selection_release(&selection);
    if (images)
        *images = changed;
    return status;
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

stipple_status stipple_label_rules_each(stipple_catalogue *catalogue, stipple_rule_visitor *visit,
                                        void *context, stipple_error *error)
{
    return store_visit_rules(&catalogue->store, visit, context, error);
}

stipple_status stipple_label_rule_drop(stipple_catalogue *catalogue, const char *old_label,
                                       stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    return store_end(&catalogue->store, store_drop_rule(&catalogue->store, old_label, error), error);
}

stipple_status stipple_labels_unplaced_each(stipple_catalogue *catalogue, stipple_unplaced_visitor *visit,
                                            void *context, stipple_error *error)
{
    return store_visit_unplaced(&catalogue->store, visit, context, error);
}

static stipple_status attach(struct store *store, struct selection *selection, int64_t image_id,
                             uint64_t *images, stipple_error *error)
{
    TRY(selection_list_everything(store, selection, error));
    if (image_id != 0 && selection->images.count != 1)
        return FAIL(error, STIPPLE_INVALID, "choose one photo to take that picture's labels");
    for (size_t i = 0; i < selection->files.count; i++)
        TRY(store_attach_labels(store, selection->files.items[i], image_id, images, error));
    if (image_id != 0 && *images == 0)
        return FAIL(error, STIPPLE_NOT_FOUND, "image %lld has no unplaced labels", (long long)image_id);
    return STIPPLE_OK;
}

stipple_status stipple_labels_attach(stipple_catalogue *catalogue, const stipple_filter *filter,
                                     int64_t image_id, uint64_t *images, stipple_error *error)
{
    struct store *store = &catalogue->store;
    uint64_t changed = 0;
    struct selection selection = {0};
    stipple_status status = choose_and_begin(store, filter, &selection, error);
    if (status == STIPPLE_OK)
        status = store_end(store, attach(store, &selection, image_id, &changed, error), error);
    selection_release(&selection);
    if (images)
        *images = changed;
    return status;
}
