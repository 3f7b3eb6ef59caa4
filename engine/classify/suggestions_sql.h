#ifndef STIPPLE_CLASSIFY_SUGGESTIONS_SQL_H
#define STIPPLE_CLASSIFY_SUGGESTIONS_SQL_H

#include "db/store.h"

#include <stipple/suggestions.h>

/* Visits the model's named predictions, least certain first, without those that a person turned down. */
stipple_status store_visit_suggestions(struct store *store, const char *model,
                                       stipple_suggestion_visitor *visit, void *context,
                                       stipple_error *error);

#endif
