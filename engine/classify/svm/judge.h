/* Choosing a query's class, and its margin over every other. Each thread has its own judge. */
#ifndef STIPPLE_CLASSIFY_SVM_JUDGE_H
#define STIPPLE_CLASSIFY_SVM_JUDGE_H

#include "classify/svm/scan.h"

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

#endif
