/* The one-against-one vote. */
#ifndef STIPPLE_CLASSIFY_SVM_VOTE_H
#define STIPPLE_CLASSIFY_SVM_VOTE_H

#include "classify/svm/model.h"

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

#endif
