/* Measuring recognition and retrieval on a catalogue's own labels. docs/evaluation.md defines the figures. */
#ifndef STIPPLE_EVALUATE_H
#define STIPPLE_EVALUATE_H

#include <stipple/classify.h>

#define STIPPLE_USUAL_TRAIN_SHARE 0.4
#define STIPPLE_MOST_FOLDS 100

/* Set at most one of the three splits. A zeroed struct trains on STIPPLE_USUAL_TRAIN_SHARE. */
typedef struct stipple_evaluate_options {
    stipple_train_options training; /* its seed also makes the split, and its model is not used */
    double train_share;             /* of each class; the rest is tested */
    unsigned folds;                 /* each is tested in turn, by a model of the others */
    const char *test;               /* picks the photos to test, as `where` does */
} stipple_evaluate_options;

typedef enum stipple_outcome {
    STIPPLE_UNTESTED,
    STIPPLE_RIGHT, /* the first candidate is one of its labels */
    STIPPLE_WRONG,
    STIPPLE_STRANGER /* none of its labels was taught, so the right answer is unknown */
} stipple_outcome;

typedef struct stipple_evaluated_image {
    int64_t image_id;
    char *path;              /* of one of its photos */
    const uint32_t *classes; /* its labels, as rising indexes of the evaluation's classes */
    uint32_t class_count;
    uint32_t group;   /* the index of the first image among its copies and the frames of its capture */
    uint32_t fold;    /* the round that tests it, from 1; 0 for none */
    bool is_left_out; /* of training, since a photo of its group was picked for the test */
    stipple_outcome outcome;

    /* The answer of a model that never saw its group. Untested images have one only if they are suspect. */
    bool is_suspect; /* its label is likely wrong */
    bool is_named;   /* the answer was the candidate, and not unknown */
    uint32_t candidate;
    double confidence;
    int64_t example_image_id; /* a taught image of the candidate, to show beside it */
} stipple_evaluated_image;

/* Here and below, shares run from 0 to 1, and are NAN where there was nothing to measure. */
typedef struct stipple_evaluated_class {
    const char *label;
    size_t image_count;
    size_t group_count;
    size_t tested_count;    /* in rounds that taught this class */
    size_t right_count;     /* of those */
    size_t unknown_count;   /* likewise */
    size_t predicted_count; /* tested images whose first candidate it was */
    size_t hit_count;       /* those that have this label */
    double accuracy;
    double precision;
} stipple_evaluated_class;

typedef struct stipple_confusion {
    uint32_t actual;
    uint32_t predicted;
    size_t count;
} stipple_confusion;

typedef struct stipple_evaluation {
    size_t tested_count; /* images that were right or wrong */
    size_t stranger_count;
    double accuracy;          /* of the first candidate */
    double named_accuracy;    /* of the answer, where unknown is wrong */
    double unknown_share;     /* of the tested images */
    double strangers_refused; /* the share called unknown */
    double average_precision; /* the mean of the classes' precisions */
    double retrieval_map;
    size_t query_count; /* behind retrieval_map */

    size_t image_count;
    size_t group_count;
    stipple_evaluated_image *images; /* by rising id */
    size_t class_count;
    stipple_evaluated_class *classes; /* by label */
    size_t confusion_count;
    stipple_confusion *confusions; /* the most frequent first */
    size_t round_count;
    stipple_training *rounds; /* what training chose in each round that had anything to test */

    /* The storage behind each image's `classes` and each class's `label`. */
    uint32_t *memberships;
    char **labels;
} stipple_evaluation;

/*
 * Trains and classifies as stipple_train and stipple_classify do, but stores no model. Needs write access
 * only for a learnt descriptor that the catalogue lacks. Release the evaluation even on failure.
 */
STIPPLE_API stipple_status stipple_evaluate(stipple_catalogue *catalogue,
                                            const stipple_evaluate_options *options,
                                            stipple_evaluation *evaluation, stipple_error *error);
STIPPLE_API void stipple_evaluation_release(stipple_evaluation *evaluation);

#endif
