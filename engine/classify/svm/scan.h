/* Measuring queries against every example of a model. Each thread has its own scan. */
#ifndef STIPPLE_CLASSIFY_SVM_SCAN_H
#define STIPPLE_CLASSIFY_SVM_SCAN_H

#include "classify/svm/model.h"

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

#endif
