/* Training models from a catalogue's labels, and recognising vectors with them. */
#ifndef STIPPLE_CLASSIFY_H
#define STIPPLE_CLASSIFY_H

#include <stipple/describe.h>
#include <stipple/photos.h>

/* Wherever a model is named, NULL means this one. */
#define STIPPLE_DEFAULT_MODEL "default"

/* x and y are vectors divided by their typical length. */
typedef enum stipple_kernel {
    STIPPLE_KERNEL_USUAL,      /* Gaussian for pca-bow, and otherwise polynomial */
    STIPPLE_KERNEL_POLYNOMIAL, /* (gamma x.y + 1)^degree */
    STIPPLE_KERNEL_GAUSSIAN,   /* exp(-gamma |x - y|^2) */
    STIPPLE_KERNEL_LINEAR,     /* x.y */
    STIPPLE_KERNEL_NEAREST     /* no SVM: the nearest example decides */
} stipple_kernel;

/* "polynomial", "gaussian", "linear" or "nearest"; NULL for any other value. */
STIPPLE_API const char *stipple_kernel_name(stipple_kernel kernel);

typedef enum stipple_class_weights {
    STIPPLE_WEIGHTS_CHOSEN,
    STIPPLE_WEIGHTS_EQUAL,   /* every example counts alike */
    STIPPLE_WEIGHTS_BALANCED /* every class counts alike */
} stipple_class_weights;

#define STIPPLE_NO_WHITENING (-1.0)

/* Whatever is left 0 is chosen by cross-validation, except a polynomial's gamma, which is then 1. */
typedef struct stipple_parameters {
    stipple_kernel kernel;
    unsigned degree; /* up to 10 */
    double gamma;
    double cost; /* the C of C-SVM */
    stipple_class_weights class_weights;
    double whitening; /* a strength below 1, or STIPPLE_NO_WHITENING */
} stipple_parameters;

/* A zeroed struct trains the default model on every label but embedded keywords. */
typedef struct stipple_train_options {
    const char *model;
    const char *descriptor;
    const char *where;  /* picks photos, as in stipple_filter */
    const char *labels; /* a glob that picks labels */
    const char
        *source; /* picks labels by their sources, with commas between; "keywords" and "all" work too */
    stipple_parameters parameters;
    bool always_name; /* the least confidence for a name is 0, and strangers are not allowed for */
    uint32_t seed;
} stipple_train_options;

/* What training chose, and how well that did. Shares run from 0 to 1, and are NAN if not measured. */
typedef struct stipple_training {
    stipple_parameters parameters;
    size_t class_count;
    size_t example_count;
    size_t support_vector_count;
    size_t bytes;
    size_t validated_count; /* examples that cross-validation held out */
    double accuracy;        /* on those */

    /* These two test only the classes' profiles, on the examples. They do not predict how new photos fare. */
    double known_accepted;    /* held-out examples and augmented copies that fit their class */
    double strangers_refused; /* examples that fit no other class when their own was hidden */
} stipple_training;

/* Trains a model and stores it, in place of any of that name and its predictions. `training` may be NULL. */
STIPPLE_API stipple_status stipple_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                                         stipple_training *training, stipple_error *error);

/*
 * Trains a stored model again with its own options, or the default one for the first time. A condition that
 * no longer runs stands for the model's examples and every image added since.
 */
STIPPLE_API stipple_status stipple_model_retrain(stipple_catalogue *catalogue, const char *model,
                                                 stipple_training *training, stipple_error *error);

/* Borrowed: valid only during the call that is given it. */
typedef struct stipple_model {
    stipple_train_options options; /* as they were given, so that it can be trained again */
    stipple_training training;
    const char *trained_at; /* ISO 8601, in UTC */
    size_t added_count;     /* examples labelled since then; the model is stale if there are any */
    size_t withdrawn_count; /* examples that have lost their label; likewise */
    bool is_unusable;       /* its descriptor has changed, or it is damaged */
    bool is_stale;
} stipple_model;

typedef stipple_status stipple_model_visitor(void *context, const stipple_model *model, stipple_error *error);

/* Visits the stored models in order of name. The visitor may train or remove them. */
STIPPLE_API stipple_status stipple_models_each(stipple_catalogue *catalogue, stipple_model_visitor *visit,
                                               void *context, stipple_error *error);

/* Removes a model and its predictions. */
STIPPLE_API stipple_status stipple_model_remove(stipple_catalogue *catalogue, const char *model,
                                                stipple_error *error);

/* A model with the catalogue's labels as they were when it was opened. It keeps no hold on the catalogue. */
typedef struct stipple_classifier stipple_classifier;

/*
 * Labels given since training count through their nearest examples, removed ones do not count, and renamed
 * ones have their new names. If the default model was never trained, the nearest examples answer.
 */
STIPPLE_API stipple_status stipple_classifier_open(stipple_catalogue *catalogue, const char *model,
                                                   stipple_classifier **classifier, stipple_error *error);
STIPPLE_API void stipple_classifier_close(stipple_classifier *classifier);

/* An image is named only if its first candidate has at least this confidence, unless another is set. */
#define STIPPLE_DEFAULT_CONFIDENCE 0.5

/* Sets the least confidence for a name, from 0 to 1. No other thread may be using the classifier. */
STIPPLE_API stipple_status stipple_classifier_set_confidence(stipple_classifier *classifier, double least,
                                                             stipple_error *error);

/* Whether opening it again would give the same classifier. Cheap enough to ask before every use. */
STIPPLE_API stipple_status stipple_classifier_is_current(const stipple_classifier *classifier,
                                                         stipple_catalogue *catalogue, bool *is_current,
                                                         stipple_error *error);

/* The vectors that it takes. Give the name to stipple_describer_create. */
STIPPLE_API const stipple_kind *stipple_classifier_kind(const stipple_classifier *classifier);

#define STIPPLE_MOST_CANDIDATES 5
#define STIPPLE_MOST_NEAREST 3

/* Its labels belong to the classifier; equal labels from one classifier are equal pointers. */
typedef struct stipple_answer {
    const char *label;  /* that of the first candidate, or NULL for unknown */
    double familiarity; /* the chance that this is anything taught */
    size_t candidate_count;
    struct stipple_candidate {
        const char *label;
        double confidence;                 /* the chance that it is right */
    } candidates[STIPPLE_MOST_CANDIDATES]; /* the best first */
    size_t nearest_count;
    struct stipple_example {
        int64_t image_id;
        const char *label;
        double distance; /* as the model sees it, after any whitening */
    } nearest[STIPPLE_MOST_NEAREST];
    double least_confidence; /* what the first candidate needed, to be the label */
} stipple_answer;

/* Answers `count` packed vectors on `threads` threads (0: one a core). Safe on several threads at once. */
STIPPLE_API stipple_status stipple_classify(const stipple_classifier *classifier, const void *vectors,
                                            size_t count, unsigned threads, stipple_answer *answers,
                                            stipple_error *error);

typedef struct stipple_prediction_counts {
    size_t named;
    size_t unknown;
    size_t skipped; /* images with no vector of the model's kind */
} stipple_prediction_counts;

/* Classifies the filter's images into the table `predictions`, whose rows last as long as the model. */
STIPPLE_API stipple_status stipple_predictions_make(stipple_catalogue *catalogue, const char *model,
                                                    const stipple_filter *filter,
                                                    stipple_prediction_counts *counts, stipple_error *error);

/* The same, with a least confidence for a name in place of the default. */
STIPPLE_API stipple_status stipple_predictions_make_with_confidence(
    stipple_catalogue *catalogue, const char *model, const stipple_filter *filter, double least_confidence,
    stipple_prediction_counts *counts, stipple_error *error);

/* Which predictions to accept, or to take back. */
typedef struct stipple_acceptance {
    const char *model;
    const stipple_filter *filter; /* may be NULL */
    const char *label;            /* NULL for any */
    double least_confidence;
} stipple_acceptance;

/*
 * Turns predictions into labels, with the source "accepted". Leaves out labels that an image has, or that a
 * person removed from it. Thousands are saved at a time, and after a failure the count is of those that were.
 */
STIPPLE_API stipple_status stipple_accept(stipple_catalogue *catalogue, const stipple_acceptance *acceptance,
                                          size_t *accepted, stipple_error *error);

/*
 * Takes accepted labels back, as if they had never been accepted. The model and the confidence are those that
 * each was accepted with. Here a NULL model means any, so a zeroed struct takes all of them back.
 */
STIPPLE_API stipple_status stipple_accept_undo(stipple_catalogue *catalogue,
                                               const stipple_acceptance *acceptance, size_t *undone,
                                               stipple_error *error);

/* stipple_accept, for any label. */
STIPPLE_API stipple_status stipple_predictions_accept(stipple_catalogue *catalogue, const char *model,
                                                      const stipple_filter *filter, double least_confidence,
                                                      size_t *accepted, stipple_error *error);

/*
 * The trained SVM in LIBSVM's terms, for export. On the inputs that stipple_classifier_inputs gives, its vote
 * is the first candidate, as long as the model is not stale.
 */
typedef struct stipple_svm {
    stipple_kernel kernel; /* polynomial, Gaussian or linear */
    unsigned degree;
    double gamma; /* for inputs as whole numbers */
    double coef0;
    size_t length; /* of an input */
    size_t class_count;
    const char *const *labels;
    const uint32_t *starts; /* class c has the examples from starts[c] up to starts[c + 1] */
    const int8_t *inputs;   /* of the examples, packed; a support vector is one with a coefficient */
} stipple_svm;

/* Borrows from the classifier. STIPPLE_NOT_FOUND if it has no SVM. */
STIPPLE_API stipple_status stipple_classifier_svm(const stipple_classifier *classifier, stipple_svm *svm,
                                                  stipple_error *error);

/* Writes an example's class_count - 1 coefficients, as on its line of a LIBSVM model. False if all are 0. */
STIPPLE_API bool stipple_classifier_coefficients(const stipple_classifier *classifier, size_t class_index,
                                                 size_t example, double *coefficients);

/* LIBSVM's rho for two classes, the lower first. */
STIPPLE_API double stipple_classifier_rho(const stipple_classifier *classifier, size_t first, size_t second);

/* Writes what the SVM sees of `count` packed vectors: the kind's `length` bytes for each. */
STIPPLE_API stipple_status stipple_classifier_inputs(const stipple_classifier *classifier,
                                                     const void *vectors, size_t count, int8_t *inputs,
                                                     stipple_error *error);

#endif
