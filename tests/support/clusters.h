/* Generated examples: classes that are clouds about random centres. */
#ifndef STIPPLE_TEST_CLUSTERS_H
#define STIPPLE_TEST_CLUSTERS_H

#include "classify/examples/examples.h"

struct clusters {
    size_t length;
    double noise;       /* the radius of a cloud, where its centre is 1 from the origin */
    uint64_t next_seed; /* of the next example, which is also its image and its group */
};

/* Appends examples of a class, whose centre depends on its index alone. Each is about 256 long. */
void clusters_add(struct clusters *clusters, struct examples *examples, uint32_t class_index, size_t count);

/* `each` examples of every class below `class_count`, class by class. */
struct examples clusters_make(struct clusters *clusters, uint32_t class_count, size_t each);

#endif
