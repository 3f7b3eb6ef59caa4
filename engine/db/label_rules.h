/*
 * What a label may be, how it is spelt, and where it can come from. Every label passes stipple_label_check,
 * and is stored as text_tidied gives it. The trigger photo_labels_insert in schema/ repeats both rules, for
 * programs that write without this library.
 */
#ifndef STIPPLE_DB_LABEL_RULES_H
#define STIPPLE_DB_LABEL_RULES_H

#include "db/store.h"

#include <stipple/labels.h>

/*
 * The catalogue's spelling of a label that a user asks for. That is the tidied one, unless plain SQL has
 * stored the label just as it is given. The caller frees it.
 */
stipple_status store_resolve_label(struct store *store, const char *label, char **stored,
                                   stipple_error *error);

/* Turns each control character into a space, so that a file's or folder's name can serve as a label. */
void label_replace_controls(char *text);

/* Fails unless each name in the list is one of stipple's sources, or that of some label. NULL passes. */
stipple_status store_check_sources(struct store *store, const char *sources, stipple_error *error);

/* Holds if the column `source` says that a label is a keyword from the file's metadata. */
#define SQL_IS_KEYWORD "source IN ('xmp', 'iptc', 'sidecar')"

/* Case and spaces do not count in the name of a source. A list has commas between its names. */
#define SQL_SOURCE_KEY(name) "(',' || replace(lower(" name "), ' ', '') || ',')"
#define SQL_LISTS_SOURCE(list, name) "instr(" SQL_SOURCE_KEY(list) ", " SQL_SOURCE_KEY(name) ")"

/* Holds if the list chooses the column `source`. NULL chooses everything except keywords. */
// clang-format off
#define SQL_CHOOSES_SOURCE(list) \
    "iif(" list " IS NULL, NOT " SQL_IS_KEYWORD ", " SQL_LISTS_SOURCE(list, "'all'") \
    " OR " SQL_LISTS_SOURCE(list, "source") " OR " SQL_LISTS_SOURCE(list, "'keywords'") " AND " SQL_IS_KEYWORD ")"
// clang-format on

#endif
