/* How the catalogue's labels differ from those that a model was trained on. */
#ifndef STIPPLE_CLASSIFY_CHANGES_H
#define STIPPLE_CLASSIFY_CHANGES_H

#include "classify/svm/model.h"
#include "classify/training_set.h"

struct changes {
    struct labelling supplement; /* see struct knowledge; only its items are used, each class's together */
    size_t added_count;
    uint32_t *withdrawn; /* examples of the model */
    size_t withdrawn_count;
    size_t withdrawn_capacity;
    size_t renamed_count; /* classes */
};

/*
 * `labels` comes with the name of each of the model's classes. Renamed ones get their new names, and new
 * classes are appended. Release the changes even on failure.
 */
stipple_status changes_find(const struct model *model, const struct labelling *now, struct text_list *labels,
                            struct changes *changes, stipple_error *error);
void changes_release(struct changes *changes);

#endif
