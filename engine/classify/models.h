/* Stored models, and the labels that they are trained on. */
#ifndef STIPPLE_CLASSIFY_MODELS_H
#define STIPPLE_CLASSIFY_MODELS_H

#include "base/text.h"
#include "db/catalogue.h"
#include "db/selection.h"
#include "descriptors/kinds.h"

#include <stipple/classify.h>

#define MODEL_COLUMNS                                                                                        \
    "name, trained_at, descriptor, descriptor_stamp, vector_scale, label_clock, options, report"

struct stored_model {
    int64_t id; /* 0 if there is no such model */
    int64_t descriptor_stamp;
    double vector_scale;
    int64_t label_clock;
    int64_t last_image_id; /* the catalogue's newest when it was trained; 0 if that is not known */
    const char *trained_at;
    stipple_train_options options; /* with the model and the descriptor named */
    stipple_training training;
    struct text_list texts; /* owns the strings of a model that was read */
};

/* The id is 0 if there is no such model. */
stipple_status stored_model_find(struct store *store, const char *name, int64_t *id, stipple_error *error);

/* Whether this model is still the stored one, or none is if its id is 0. Ids can recur after a restore. */
stipple_status stored_model_is_current(struct store *store, const struct stored_model *model, bool *has_it,
                                       stipple_error *error);

/* Release the model even on failure. */
stipple_status stored_model_read(struct store *store, const char *name, struct stored_model *model,
                                 stipple_error *error);
void stored_model_release(struct stored_model *model);

/* Gives the labels in order of class, and the model's bytes, which the caller frees. */
stipple_status stored_model_read_data(struct store *store, int64_t id, struct text_list *labels, void **data,
                                      size_t *size, stipple_error *error);

/* Replaces any model of that name, and drops its predictions. Needs a transaction. */
stipple_status stored_model_write(struct store *store, const struct stored_model *model,
                                  const struct text_list *labels, const void *data, size_t size,
                                  stipple_error *error);

stipple_status stored_model_delete(struct store *store, const char *name, stipple_error *error);
stipple_status stored_models_list(struct store *store, struct text_list *names, stipple_error *error);

/* Moves on whenever any label may have changed. */
stipple_status label_clock_read(struct store *store, int64_t *ticks, stipple_error *error);

stipple_status last_image_id_read(struct store *store, int64_t *id, stipple_error *error);

/* Those that were trained on a provisional vector which has since been made from its original. */
stipple_status stored_models_list_mended(struct store *store, struct text_list *names, stipple_error *error);

struct labelled_file {
    const char *label;
    int64_t image_id;
    int64_t file_id;
    int64_t capture_id; /* 0 for none */
};

typedef stipple_status labelled_file_visitor(void *context, const struct labelled_file *file,
                                             stipple_error *error);

/*
 * Visits the labels that the options' glob and sources pick, on images with a vector of that kind. Each
 * label's images come in rising order. It reads in slices, between which writers get their turn.
 */
stipple_status store_visit_labelled(struct store *store, const stipple_train_options *options,
                                    const struct stored_kind *kind, labelled_file_visitor *visit,
                                    void *context, stipple_error *error);

/* What one condition picks in a catalogue, and in another into which that was merged. */
struct selection_comparison {
    struct selection there;
    struct selection here;
    struct id_list images; /* the labelled ones that it picks there, by their ids here */
    bool differs;          /* some labelled photo of both is picked in only one */
};

/* Fills in the last two. */
stipple_status selections_compare(struct store *from, struct store *to,
                                  struct selection_comparison *comparison, stipple_error *error);

/*
 * Runs a condition that came from a catalogue, if it is safe and still works; otherwise the selection is
 * empty. Release that even on failure.
 */
stipple_status condition_try(stipple_catalogue *catalogue, const char *where, struct selection *selection,
                             bool *has_run, stipple_error *error);

/*
 * The photos that a stored model's condition picks. One that cannot be run stands for the model's own
 * examples and every image added since, so the model goes on learning. Release the selection even on failure.
 */
stipple_status stored_model_select(stipple_catalogue *catalogue, const struct stored_model *model,
                                   struct selection *selection, stipple_error *error);

/* Training and storing models, for the rest of the engine. */

/* Trains and stores a model whose options, which are complete, have been vetted here. */
stipple_status models_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                            stipple_error *error);

/* Stores a classifier that has just been trained. Needs a transaction. */
stipple_status models_put_trained(struct store *store, const stipple_classifier *trained,
                                  stipple_error *error);

/*
 * For kinds_prepare and kinds_complete. Trains again, from its stored options, each model whose vectors
 * change. One that has no examples left stays as it is, unusable.
 */
extern const struct retrainer model_retrainer;

#endif
