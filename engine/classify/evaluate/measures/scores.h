/* From the answers of an evaluation to its figures. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_MEASURES_SCORES_H
#define STIPPLE_CLASSIFY_EVALUATE_MEASURES_SCORES_H

#include "common/error.h"

#include <stipple/evaluate.h>

bool image_has_class(const stipple_evaluated_image *image, uint32_t class_index);
bool images_share_a_class(const stipple_evaluated_image *a, const stipple_evaluated_image *b);

/* Sets the outcomes of the images in folds 1 to `rounds`, the results by class, and the totals. */
stipple_status scores_count(stipple_evaluation *evaluation, uint32_t rounds, stipple_error *error);

#endif
