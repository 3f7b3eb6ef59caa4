/* A second opinion on labels that a model of part of the images doubted. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_MEASURES_SUSPECTS_H
#define STIPPLE_CLASSIFY_EVALUATE_MEASURES_SUSPECTS_H

#include "search/exact/space.h"

#include <stipple/evaluate.h>

/* Clears each suspect whose nearest images, among all outside its group, bear its label out. */
stipple_status suspects_review(stipple_evaluation *evaluation, const struct space *space, const void *vectors,
                               unsigned threads, stipple_error *error);

#endif
