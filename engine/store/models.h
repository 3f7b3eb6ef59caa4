/* Stored models, and the labels that they are trained on. */
#ifndef STIPPLE_STORE_MODELS_H
#define STIPPLE_STORE_MODELS_H

#include "base/text.h"
#include "store/store.h"

#include <stipple/classify.h>

struct stored_model {
    int64_t id; /* 0 if there is no such model */
    int64_t descriptor_stamp;
    double vector_scale;
    int64_t label_clock;
    const char *trained_at;
    stipple_train_options options; /* with the model and the descriptor named */
    stipple_training training;
    struct text_list texts; /* owns the strings of a model that was read */
};

/* The id is 0 if there is no such model. */
stipple_status store_find_model(struct store *store, const char *name, int64_t *id, stipple_error *error);

/* Release the model even on failure. */
stipple_status store_get_model(struct store *store, const char *name, struct stored_model *model,
                               stipple_error *error);
void stored_model_release(struct stored_model *model);

/* Gives the labels in order of class, and the model's bytes, which the caller frees. */
stipple_status store_get_model_data(struct store *store, int64_t id, struct text_list *labels, void **data,
                                    size_t *size, stipple_error *error);

/* Replaces any model of that name. Needs a transaction. */
stipple_status store_put_model(struct store *store, const struct stored_model *model,
                               const struct text_list *labels, const void *data, size_t size,
                               stipple_error *error);

stipple_status store_delete_model(struct store *store, const char *name, stipple_error *error);
stipple_status store_list_models(struct store *store, struct text_list *names, stipple_error *error);

/* Moves on whenever any label may have changed. */
stipple_status store_label_clock(struct store *store, int64_t *ticks, stipple_error *error);

struct labelled_file {
    const char *label;
    int64_t image_id;
    int64_t file_id;
    int64_t capture_id; /* 0 for none */
};

typedef stipple_status labelled_file_visitor(void *context, const struct labelled_file *file,
                                             stipple_error *error);

/* Visits the labels that the options' glob and sources pick, on images with a vector of that kind, in order
 * of label and then of image. */
stipple_status store_visit_labelled(struct store *store, const stipple_train_options *options,
                                    int64_t kind_id, labelled_file_visitor *visit, void *context,
                                    stipple_error *error);

#endif
