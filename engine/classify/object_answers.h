/* Taught things in a scene: loading a classifier's examples, and joining what they show with its answer. */
#ifndef STIPPLE_CLASSIFY_OBJECT_ANSWERS_H
#define STIPPLE_CLASSIFY_OBJECT_ANSWERS_H

#include "classify/objects/objects.h"

#include <stipple/recognise.h>

/* Release the gallery even on failure. It is empty for a model of imported vectors. */
stipple_status gallery_load(stipple_catalogue *catalogue, const stipple_classifier *classifier,
                            struct gallery *gallery, stipple_error *error);

/* Looks in catalogued images, by their stored keypoints and their thumbnails, on the catalogue's threads. */
stipple_status instances_find_stored(stipple_catalogue *catalogue, const struct gallery *gallery,
                                     const int64_t *image_ids, size_t count, struct instances *instances,
                                     stipple_error *error);

/* Sets the size and the objects, and changes the answer for the whole picture to one for both. */
stipple_status objects_answer(const stipple_classifier *classifier, const struct gallery *gallery,
                              const struct instances *instances, stipple_recognition *recognition,
                              stipple_error *error);

/* The same for catalogued images, of which only the answers are wanted. */
stipple_status objects_answer_stored(stipple_catalogue *catalogue, const stipple_classifier *classifier,
                                     const struct gallery *gallery, const int64_t *image_ids, size_t count,
                                     stipple_answer *answers, stipple_error *error);

#endif
