/* Finding the examples that were added, withdrawn or renamed since a model was trained. */
#include "classify/classifier.h"

#include "base/memory.h"
#include "classify/unknown/novelty.h"

#include <string.h>

#define UNMATCHED UINT32_MAX

struct comparison {
    const struct model *model;
    const struct labelling *now;
    uint32_t *starts;     /* of each present label's items, and then their count */
    uint32_t *trained_as; /* each present label's class in the model, or UNMATCHED */
    bool *is_matched;     /* for each class of the model */
};

static void match_by_name(const struct comparison *comparison, const struct text_list *labels)
{
    const struct text_list *present = &comparison->now->labels;
    for (size_t label = 0; label < present->count; label++)
        comparison->trained_as[label] = UNMATCHED;
    for (uint32_t c = 0; c < labels->count && present->count; c++) {
        const size_t found = text_find(present->items, present->count, labels->items[c]);
        if (found < present->count && comparison->trained_as[found] == UNMATCHED) {
            comparison->trained_as[found] = c;
            comparison->is_matched[c] = true;
        }
    }
}

static size_t count_shared(const struct comparison *comparison, uint32_t class_index, size_t label)
{
    const struct model *model = comparison->model;
    size_t shared = 0, e = model->starts[class_index], item = comparison->starts[label];
    while (e < model->starts[class_index + 1] && item < comparison->starts[label + 1]) {
        const int64_t then = model->images[e], now = comparison->now->items[item].image;
        shared += then == now;
        e += then <= now;
        item += now <= then;
    }
    return shared;
}

/* A class whose name is gone was renamed, if a new name is on most of its images. */
static stipple_status match_by_images(const struct comparison *comparison, struct text_list *labels,
                                      struct changes *changes, stipple_error *error)
{
    const struct text_list *present = &comparison->now->labels;
    for (uint32_t c = 0; c < labels->count; c++)
        for (size_t label = 0; label < present->count && !comparison->is_matched[c]; label++) {
            if (comparison->trained_as[label] != UNMATCHED ||
                2 * count_shared(comparison, c, label) <= model_class_size(comparison->model, c))
                continue;
            char *name = strdup(present->items[label]);
            if (!name)
                return FAIL_NO_MEMORY(error);
            free(labels->items[c]);
            labels->items[c] = name;
            comparison->trained_as[label] = c;
            comparison->is_matched[c] = true;
            changes->renamed_count++;
        }
    return STIPPLE_OK;
}

static stipple_status withdraw(struct changes *changes, uint32_t example, stipple_error *error)
{
    if (!array_reserve(&changes->withdrawn, &changes->withdrawn_capacity, changes->withdrawn_count + 1,
                       sizeof example))
        return FAIL_NO_MEMORY(error);
    changes->withdrawn[changes->withdrawn_count++] = example;
    return STIPPLE_OK;
}

/* Walks a class's trained examples beside the items of its present label. It may have no examples. */
static stipple_status compare_class(const struct comparison *comparison, uint32_t class_index, size_t label,
                                    struct changes *changes, stipple_error *error)
{
    const struct model *model = comparison->model;
    const bool is_trained = class_index < model->header->class_count;
    uint32_t e = is_trained ? model->starts[class_index] : 0;
    const uint32_t end = is_trained ? model->starts[class_index + 1] : 0;
    const size_t shared = is_trained ? count_shared(comparison, class_index, label) : 0;
    const bool has_lost_some = shared < end - e;
    for (size_t item = comparison->starts[label], kept = 0; item < comparison->starts[label + 1]; item++) {
        struct example present = comparison->now->items[item];
        present.class_index = class_index;
        while (e < end && model->images[e] < present.image)
            TRY(withdraw(changes, e++, error));
        const bool is_added = e == end || model->images[e] != present.image;
        if (is_added || (has_lost_some && kept++ % (shared / PROFILE_SAMPLE + 1) == 0))
            TRY(labelling_add(&changes->delta, present, error));
        changes->added_count += is_added;
        e += !is_added;
    }
    while (e < end)
        TRY(withdraw(changes, e++, error));
    return STIPPLE_OK;
}

static stipple_status compare(const struct comparison *comparison, struct text_list *labels,
                              struct changes *changes, stipple_error *error)
{
    const struct labelling *now = comparison->now;
    for (size_t item = 0; item < now->count; item++)
        comparison->starts[now->items[item].class_index + 1] = (uint32_t)item + 1;
    match_by_name(comparison, labels);
    TRY(match_by_images(comparison, labels, changes, error));

    const struct model *model = comparison->model;
    for (uint32_t c = 0; c < model->header->class_count; c++)
        for (uint32_t e = model->starts[c]; e < model->starts[c + 1] && !comparison->is_matched[c]; e++)
            TRY(withdraw(changes, e, error));
    for (size_t label = 0; label < now->labels.count; label++) {
        uint32_t class_index = comparison->trained_as[label];
        if (class_index == UNMATCHED) {
            class_index = (uint32_t)labels->count;
            TRY(text_list_add(labels, now->labels.items[label], strlen(now->labels.items[label]), error));
        }
        TRY(compare_class(comparison, class_index, label, changes, error));
    }
    return STIPPLE_OK;
}

stipple_status changes_find(const struct model *model, const struct labelling *now, struct text_list *labels,
                            struct changes *changes, stipple_error *error)
{
    *changes = (struct changes){0};
    const struct comparison comparison = {model, now, array_zeroed(now->labels.count + 1, sizeof(uint32_t)),
                                          array_new(now->labels.count, sizeof(uint32_t)),
                                          array_zeroed(model->header->class_count, sizeof(bool))};
    stipple_status status = comparison.starts && comparison.trained_as && comparison.is_matched
                                ? STIPPLE_OK
                                : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = compare(&comparison, labels, changes, error);
    free(comparison.starts);
    free(comparison.trained_as);
    free(comparison.is_matched);
    return status;
}

void changes_release(struct changes *changes)
{
    labelling_release(&changes->delta);
    free(changes->withdrawn);
    *changes = (struct changes){0};
}
