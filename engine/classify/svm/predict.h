/* Classifying vectors with a model, and the steps of that which tuning and calibration also use. */
#ifndef STIPPLE_CLASSIFY_SVM_PREDICT_H
#define STIPPLE_CLASSIFY_SVM_PREDICT_H

#include "classify/svm/model.h"

/* Measuring queries against every example of a model. Each thread has its own scan. */

#define SCAN_BATCH 12

/* The distance of an example that does not count, and of a class that has none that does. */
#define SCAN_ABSENT UINT32_MAX

struct scan {
    const struct model *model;
    const struct kernels *cpu;
    const uint32_t *withdrawn; /* examples that are to be SCAN_ABSENT; borrowed */
    size_t withdrawn_count;

    /* Of the batch. */
    const int8_t *vectors;
    int8_t *inputs;
    int32_t *batch_dots;

    /* Of the query in focus. Distances are squared, between inputs. */
    const int8_t *vector;
    const int32_t *dots;
    uint32_t *distances;
    uint32_t *class_distances;  /* to each class's nearest example */
    uint32_t nearest_withdrawn; /* an example, and its distance, which is SCAN_ABSENT if there is none */
    uint32_t withdrawn_distance;
    double *values; /* of the kernel, if they were asked for */
};

/* For batches of up to `batch` queries. Release the scan even on failure. */
stipple_status scan_create(struct scan *scan, const struct model *model, size_t batch, stipple_error *error);
void scan_release(struct scan *scan);

/* Borrows the vectors until the next batch. */
void scan_load(struct scan *scan, const int8_t *vectors, size_t count);
void scan_focus(struct scan *scan, size_t query, bool with_values);

/* A query's contest among some classes of a model that has an SVM. */
struct contest {
    const struct model *model;
    const struct kernels *cpu;
    const double *values;     /* of the kernel, between the query and each example */
    const uint32_t *entrants; /* the classes that take part; fastest with the likeliest first */
    size_t entrant_count;
};

/*
 * The entrant that wins the most pairs, and of several the lowest class, as svm_predict gives it. Sets
 * margins[c], for every entrant c, to the decision value of the winner against it, which is 0 for itself.
 */
uint32_t vote(const struct contest *contest, double *margins);

/* Choosing a query's class, and its margin over every other. Each thread has its own judge. */

#define NO_CLASS UINT32_MAX

/* A model, and what has changed since it was trained. Borrows everything. */
struct knowledge {
    const struct model *model;
    const uint32_t *withdrawn; /* its examples that have lost their label */
    size_t withdrawn_count;

    /*
     * Examples added since, and a sample of what is left of classes that lost some; or NULL. It is a model
     * with no SVM and the same whitening, whose classes are those of `model` and then any new ones.
     */
    const struct model *supplement;
};

struct judge {
    struct scan scans[2]; /* of the model, and of the supplement */
    size_t scan_count;
    uint32_t class_count;
    uint32_t *distances; /* to each class's nearest example in either scan */
    uint32_t *entrants;
    double *margins; /* of the winner over each class: 0 or more, and INFINITY for one with no examples */
};

/* For batches of up to `batch` queries. Release the judge even on failure. */
stipple_status judge_create(struct judge *judge, const struct knowledge *knowledge, size_t batch,
                            stipple_error *error);
void judge_release(struct judge *judge);

/* Borrows the vectors until the next batch. */
void judge_load(struct judge *judge, const int8_t *vectors, size_t count);

/* The winner for one query of the batch, or NO_CLASS if no example is left. Sets the margins and the scans.
 */
uint32_t judge_decide(struct judge *judge, size_t query);

/* Classifying vectors. Safe on several threads at once. */

#define VERDICT_CANDIDATES 5
#define VERDICT_NEAREST 3

struct verdict {
    bool is_known;      /* whether the first candidate is the answer, rather than "unknown" */
    double familiarity; /* the chance that the query is of any class; the confidences sum to at most this */
    size_t candidate_count;
    struct candidate {
        uint32_t class_index;
        double confidence;
    } candidates[VERDICT_CANDIDATES]; /* the best first */
    size_t nearest_count;
    struct nearest_example {
        int64_t image;
        uint32_t class_index;
        double distance; /* between inputs, where a typical one is 1 long */
    } nearest[VERDICT_NEAREST];
};

/* For a model alone: predict(&(struct knowledge){.model = &model}, ...). */
stipple_status predict(const struct knowledge *knowledge, const int8_t *vectors, size_t count,
                       unsigned threads, struct verdict *verdicts, stipple_error *error);

#endif
