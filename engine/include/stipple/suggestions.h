/* Stored predictions that a person has yet to accept or reject. */
#ifndef STIPPLE_SUGGESTIONS_H
#define STIPPLE_SUGGESTIONS_H

#include <stipple/catalogue.h>

typedef stipple_status stipple_suggestion_visitor(void *context, int64_t image_id, const char *label,
                                                  double confidence, stipple_error *error);

/*
 * Visits a model's predictions (NULL for the default model's), least certain first. It leaves out unknowns,
 * images that have a label other than a keyword, and labels that a person removed from the image.
 */
STIPPLE_API stipple_status stipple_suggestions_each(stipple_catalogue *catalogue, const char *model,
                                                    stipple_suggestion_visitor *visit, void *context,
                                                    stipple_error *error);

#endif
