/* How far a query is from being of a class. Calibration decides how far is too far. */
#ifndef STIPPLE_CLASSIFY_UNKNOWN_NOVELTY_H
#define STIPPLE_CLASSIFY_UNKNOWN_NOVELTY_H

#include "classify/svm/scan.h"

struct evidence {
    uint32_t class_index;
    double residual; /* these two as in profile.h */
    double angle;
    double rival; /* the squared distance to the nearest other class, in units; 0 if there is none */
};

/*
 * About the query in a scan's focus, whose model must have profiles. The rival is sought in `distances`, one
 * for each of `class_count` classes.
 */
struct evidence evidence_gather(const struct scan *scan, uint32_t class_index, const uint32_t *distances,
                                uint32_t class_count);

double strangeness(const struct model *model, const struct evidence *evidence);

#endif
