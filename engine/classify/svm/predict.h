/* Classifying vectors. Safe on several threads at once. */
#ifndef STIPPLE_CLASSIFY_SVM_PREDICT_H
#define STIPPLE_CLASSIFY_SVM_PREDICT_H

#include "classify/svm/judge.h"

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
