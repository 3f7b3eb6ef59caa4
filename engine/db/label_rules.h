/* What a label may be, how it is spelt, and where it can come from. */
#ifndef STIPPLE_DB_LABEL_RULES_H
#define STIPPLE_DB_LABEL_RULES_H

#include "db/store.h"

#include <stipple/labels.h>

/* The catalogue's spelling of a label that a user gave: tidied, unless SQL stored it just so. Free it. */
stipple_status store_resolve_label(struct store *store, const char *label, char **stored,
                                   stipple_error *error);

#endif
