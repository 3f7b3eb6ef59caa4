/* Gathering a catalogue's labelled vectors into plain memory, for classify/svm/train.h. */
#ifndef STIPPLE_CLASSIFY_TRAINING_SET_H
#define STIPPLE_CLASSIFY_TRAINING_SET_H

#include "base/text.h"
#include "base/work.h"
#include "classify/examples/examples.h"
#include "classify/models.h"
#include "descriptors/kinds.h"

#include <stipple/classify.h>

/* The augmented copies that a full training makes. */
#define TRAINING_AUGMENTATIONS 16000

/* Which images have which labels. A zeroed struct is empty. */
struct labelling {
    struct text_list labels; /* of each class, in the order of strcmp */
    struct example *items;   /* in order of class, and then of image */
    size_t count;
    size_t capacity;
};

/* Reads what the options' `where`, `labels` and `source` pick. Release the labelling even on failure. */
stipple_status labelling_read(stipple_catalogue *catalogue, const stipple_train_options *options,
                              const struct kind *kind, struct labelling *labelling, stipple_error *error);

/* The same for a stored model, whose condition stored_model_select runs. */
stipple_status labelling_read_stored(stipple_catalogue *catalogue, const struct stored_model *model,
                                     const struct kind *kind, struct labelling *labelling,
                                     stipple_error *error);
stipple_status labelling_add(struct labelling *labelling, struct example example, stipple_error *error);

/* Starts a new class unless the label is that of the last example, which is not added twice. */
stipple_status labelling_add_named(struct labelling *labelling, const char *label, int64_t image_id,
                                   int64_t group, stipple_error *error);
void labelling_release(struct labelling *labelling);

struct training_set {
    struct kind kind;
    double vector_scale; /* for vectors_to_bytes */
    int64_t label_clock;
    int64_t last_image_id;
    struct text_list labels; /* of each class */
    struct examples examples;
    struct examples augmented; /* empty until training_set_augment */
};

/*
 * `former` is NULL, or the stored model that the options are from. Fails with STIPPLE_NOT_FOUND if they pick
 * no example. Release the set even on failure.
 */
stipple_status training_set_gather(stipple_catalogue *catalogue, const stipple_train_options *options,
                                   const struct stored_model *former, struct training_set *set,
                                   stipple_error *error);

/* Vectors that have been read already. */
struct vector_table {
    struct id_list images; /* in rising order */
    uint8_t *vectors;      /* of each image, packed, in their stored form */
};

/*
 * Makes a set without reading the catalogue. The table holds every image of the labelling, which is not empty
 * and gives up its labels. Release the set even on failure.
 */
stipple_status training_set_from_table(const struct kind *kind, struct labelling *labelling,
                                       const struct vector_table *table, struct training_set *set,
                                       stipple_error *error);

/* Adds examples, with their stored vectors, to a set whose kind and scale are known. */
stipple_status training_set_load(stipple_catalogue *catalogue, const struct labelling *labelling,
                                 struct training_set *set, stipple_error *error);

/* Describes about `most` augmented copies of the examples' thumbnails, or none for imported vectors. */
stipple_status training_set_augment(stipple_catalogue *catalogue, size_t most, uint32_t seed,
                                    struct training_set *set, stipple_error *error);
void training_set_release(struct training_set *set);

/* The options, with the model, the descriptor and the kernel named. */
stipple_train_options train_options_complete(stipple_catalogue *catalogue,
                                             const stipple_train_options *options);

/* Changes whenever a kind's vectors stop being comparable with earlier ones. */
int64_t kind_stamp(const struct kind *kind);

struct unrelated kind_unrelated(const struct kind *kind);

/* Turns packed vectors of any kind into the signed bytes that models take. */
void vectors_to_bytes(const stipple_kind *kind, double scale, const void *vectors, size_t count,
                      int8_t *bytes);

#endif
