#include <stipple/dupes.h>

#include "base/memory.h"
#include "catalogue/dupes/group.h"
#include "store/dupes.h"

#include <string.h>

const char *stipple_role_name(stipple_role role)
{
    static const char *const names[] = {"keep", "exact", "edited", "linked", "raw", "changed", "absent"};
    return (size_t)role < COUNT_OF(names) ? names[role] : "unknown";
}

/* Adds the eldest of each set of edits, and each other image that has several files. */
static stipple_status add_eldest(struct store *store, const struct selection *selection,
                                 struct kinship_list *list, stipple_error *error)
{
    struct id_list eldest = {0}, younger = {0};
    stipple_status status = store_list_shared_images(store, &eldest, error);
    for (size_t i = 0; i < list->count && status == STIPPLE_OK; i++) {
        status = id_list_add(&eldest, list->items[i].eldest, error);
        if (status == STIPPLE_OK)
            status = id_list_add(&younger, list->items[i].image_id, error);
    }
    id_list_sort(&eldest);
    id_list_sort(&younger);
    for (size_t i = 0; i < eldest.count && status == STIPPLE_OK; i++)
        if (selection_has_image(selection, eldest.items[i]) && !id_list_has(&younger, eldest.items[i]))
            status = kinship_add(list, eldest.items[i], eldest.items[i], error);
    id_list_release(&eldest);
    id_list_release(&younger);
    return status;
}

static int compare_eldest(const void *first, const void *second)
{
    const struct kinship *a = first, *b = second;
    return RISING(a->eldest, b->eldest);
}

static int compare_groups(const void *first, const void *second)
{
    const stipple_group *a = first, *b = second;
    return a->spare_bytes != b->spare_bytes ? RISING(b->spare_bytes, a->spare_bytes)
                                            : strcmp(a->copies[0].path, b->copies[0].path);
}

static stipple_status make_groups(stipple_catalogue *catalogue, const struct selection *selection,
                                  struct kinship_list *list, stipple_dupes *dupes, stipple_error *error)
{
    qsort(list->items, list->count, sizeof *list->items, compare_eldest);
    dupes->groups = array_new(list->count, sizeof *dupes->groups);
    if (!dupes->groups)
        return FAIL_NO_MEMORY(error);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && list->items[end].eldest == list->items[first].eldest)
            end++;
        TRY(catalogue_report(catalogue, "grouping", first, list->count, error));
        stipple_group *group = &dupes->groups[dupes->count];
        TRY(group_make(&catalogue->store, selection, list->items + first, end - first, group, error));
        dupes->count += group->count > 0;
    }
    qsort(dupes->groups, dupes->count, sizeof *dupes->groups, compare_groups);
    return STIPPLE_OK;
}

stipple_status stipple_dupes_find(stipple_catalogue *catalogue, const stipple_dupes_options *options,
                                  stipple_dupes *dupes, stipple_error *error)
{
    *dupes = (stipple_dupes){0};
    struct selection selection;
    struct kinship_list list = {0};
    stipple_status status =
        selection_make(&catalogue->store, options ? options->filter : NULL, &selection, error);
    if (status == STIPPLE_OK && !(options && options->exact_only))
        status = edits_find(catalogue, &selection, &list, error);
    if (status == STIPPLE_OK)
        status = add_eldest(&catalogue->store, &selection, &list, error);
    if (status == STIPPLE_OK && list.count > 0)
        status = make_groups(catalogue, &selection, &list, dupes, error);
    free(list.items);
    selection_release(&selection);
    return status;
}

void stipple_dupes_release(stipple_dupes *dupes)
{
    for (size_t i = 0; i < dupes->count; i++)
        group_release(&dupes->groups[i]);
    free(dupes->groups);
    *dupes = (stipple_dupes){0};
}

stipple_status stipple_dupes_separate(stipple_catalogue *catalogue, const int64_t *image_ids, size_t count,
                                      stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    struct id_list images = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = id_list_add(&images, image_ids[i], error);
    id_list_sort(&images);
    if (status == STIPPLE_OK && images.count < 2)
        status = FAIL(error, STIPPLE_INVALID, "name two different pictures; exact copies are one picture");
    if (status == STIPPLE_OK)
        status = store_add_decision(&catalogue->store, &images, error);
    id_list_release(&images);
    return store_end(&catalogue->store, status, error);
}

stipple_status stipple_dupes_reconsider(stipple_catalogue *catalogue, const int64_t *image_ids, size_t count,
                                        stipple_error *error)
{
    TRY(store_begin(&catalogue->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = store_drop_decisions(&catalogue->store, image_ids[i], error);
    return store_end(&catalogue->store, status, error);
}
