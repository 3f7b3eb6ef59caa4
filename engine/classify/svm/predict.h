/* Classifying vectors with a model, and the steps of that which tuning and calibration also use. */
#ifndef STIPPLE_CLASSIFY_SVM_PREDICT_H
#define STIPPLE_CLASSIFY_SVM_PREDICT_H

#include "classify/svm/model.h"

/* Measuring queries against every example of a model. Each thread has its own pass. */

#define QUERY_BATCH 12

/* The distance of an example that does not count, and of a class that has none that does. */
#define NO_DISTANCE UINT32_MAX

struct distance_pass {
    const struct model *model;
    const struct kernels *cpu;
    const uint32_t *withdrawn; /* examples that are to be NO_DISTANCE; borrowed */
    size_t withdrawn_count;

    /* Of the batch. */
    const int8_t *vectors;
    int8_t *inputs;
    int32_t *batch_dots;

    /* Of the query that was measured last. Distances are squared, between inputs. */
    const int8_t *vector;
    const int32_t *dots;
    uint32_t *distances;
    uint32_t *class_distances;  /* to each class's nearest example */
    uint32_t nearest_withdrawn; /* an example, and its distance, which is NO_DISTANCE if there is none */
    uint32_t withdrawn_distance;
    double *values; /* of the kernel, if they were asked for */
};

/* For batches of up to `batch` queries. Release the pass even on failure. */
stipple_status distance_pass_create(struct distance_pass *pass, const struct model *model, size_t batch,
                                    stipple_error *error);
void distance_pass_release(struct distance_pass *pass);

/* Borrows the vectors until the next batch. Each is then measured by its place in the batch. */
void distance_pass_load(struct distance_pass *pass, const int8_t *vectors, size_t count);
void distance_pass_measure(struct distance_pass *pass, size_t query, bool with_values);

/* A query's one-against-one vote among some classes of a model that has an SVM. */
struct voting {
    const struct model *model;
    const struct kernels *cpu;
    const double *values;       /* of the kernel, between the query and each example */
    const uint32_t *contenders; /* the classes that take part; fastest with the likeliest first */
    size_t contender_count;
};

/*
 * The contender that wins the most pairs, and of several the lowest class, as svm_predict gives it. Sets
 * margins[c], for every contender c, to the decision value of the winner against it, which is 0 for itself.
 */
uint32_t vote(const struct voting *voting, double *margins);

/* Choosing a query's class, and its margin over every other. Each thread has its own predictor. */

#define NO_CLASS UINT32_MAX

/* A model, and what has changed since it was trained. Borrows everything. */
struct updated_model {
    const struct model *model;
    const uint32_t *withdrawn; /* its examples that have lost their label */
    size_t withdrawn_count;

    /*
     * Examples added since, and a sample of what is left of classes that lost some; or NULL. This delta model
     * has no SVM and the same whitening. Its classes are those of `model` and then any new ones.
     */
    const struct model *delta;
    struct unrelated unrelated; /* for the model's kind of vector */
};

struct predictor {
    struct distance_pass passes[2]; /* of the model, and of the delta model */
    size_t pass_count;
    struct unrelated unrelated;
    uint32_t class_count;
    uint32_t *distances; /* to each class's nearest example in either pass */
    uint32_t *contenders;
    double *margins; /* of the winner over each class: 0 or more, and INFINITY for one with no examples */
};

/* For batches of up to `batch` queries. Release the predictor even on failure. */
stipple_status predictor_create(struct predictor *predictor, const struct updated_model *updated,
                                size_t batch, stipple_error *error);
void predictor_release(struct predictor *predictor);

/* Borrows the vectors until the next batch. */
void predictor_load(struct predictor *predictor, const int8_t *vectors, size_t count);

/* The class of one query of the batch, or NO_CLASS if no example is left. Sets the margins and distances. */
uint32_t predictor_decide(struct predictor *predictor, size_t query);

/* Classifying vectors. Safe on several threads at once. */

#define PREDICTION_CANDIDATES 5
#define PREDICTION_NEAREST 3

struct prediction {
    double familiarity; /* the chance that the query is of any class; no confidence is more than this */
    size_t candidate_count;
    struct candidate {
        uint32_t class_index;
        double confidence;
    } candidates[PREDICTION_CANDIDATES]; /* the best first */
    size_t nearest_count;
    struct nearest_example {
        int64_t image;
        uint32_t class_index;
        double distance; /* between inputs, where a typical one is 1 long */
    } nearest[PREDICTION_NEAREST];
};

/* For a model alone: predict(&(struct updated_model){.model = &model}, ...). */
stipple_status predict(const struct updated_model *updated, const int8_t *vectors, size_t count,
                       unsigned threads, struct prediction *predictions, stipple_error *error);

#endif
