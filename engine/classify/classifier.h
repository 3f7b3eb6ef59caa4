/* The inside of a classifier handle. */
#ifndef STIPPLE_CLASSIFY_CLASSIFIER_H
#define STIPPLE_CLASSIFY_CLASSIFIER_H

#include "classify/models.h"
#include "classify/svm/model.h"
#include "classify/training_set.h"

/* How the catalogue's labels differ from those that a model was trained on. */

struct changes {
    struct labelling delta; /* the delta model's examples, class by class; it has no labels */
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

struct stipple_classifier {
    struct stored_model stored; /* its id is 0 where the nearest examples stand in for a model */
    int64_t label_clock;        /* when it was opened */
    int64_t schema_version;     /* likewise */
    struct kind kind;
    struct text_list labels;
    struct model model;
    struct changes changes;
    struct model delta;      /* of the added examples; its header is NULL if there are none */
    double least_confidence; /* for a name */
};

/* The steps of opening one whose `stored` and `label_clock` have been read, within one transaction. */
stipple_status classifier_resolve_kind(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                       stipple_error *error);
stipple_status classifier_read_model(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                     stipple_error *error);

/* The step after those, which reads in slices and needs no transaction. */
stipple_status classifier_find_changes(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                       stipple_error *error);

/*
 * Fills in a classifier by training in memory, and stores nothing. `options` are complete, and are borrowed.
 * `most_augmented` is TRAINING_AUGMENTATIONS for what stipple_train would make. `former` is as for
 * training_set_gather.
 */
stipple_status classifier_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                                const struct stored_model *former, size_t most_augmented,
                                stipple_classifier *classifier, stipple_error *error);

/* The same, from a set that the caller has made. It takes the set's labels, and reads only thumbnails. */
stipple_status classifier_fit(stipple_catalogue *catalogue, const stipple_train_options *options,
                              struct training_set *set, size_t most_augmented, stipple_classifier *classifier,
                              stipple_error *error);

/* Frees what it holds, but not the struct. */
void classifier_release(stipple_classifier *classifier);

#endif
