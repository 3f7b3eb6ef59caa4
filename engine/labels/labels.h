/* Labels, and the record of a person's changes that keeps rescans from undoing them. */
#ifndef STIPPLE_LABELS_LABELS_H
#define STIPPLE_LABELS_LABELS_H

#include "db/label_rules.h"

#include <stipple/labels.h>

/* Adds a label that a person gave, which overrides an earlier removal. `is_new` may be NULL. */
stipple_status label_give(struct store *store, int64_t image_id, const char *label, bool *is_new,
                          stipple_error *error);

/* A label that a root gives to all its images, unless a person removed it from this one. */
stipple_status label_offer(struct store *store, int64_t image_id, const char *label, stipple_error *error);

/*
 * Adds a label that was read from a file's path or keywords, subject to earlier renames and removals. Text
 * that is no valid label is passed over.
 */
stipple_status label_derive(struct store *store, int64_t file_id, const char *label, const char *source,
                            stipple_error *error);
stipple_status labels_clear_derived(struct store *store, int64_t file_id, const char *source,
                                    stipple_error *error);

/*
 * For an original that is put back over its edit: it still has the labels from before the edit, and loses
 * those that were removed since. One that another file holds too is left alone.
 */
stipple_status labels_repeat_removals(struct store *store, int64_t from_image, int64_t to_image,
                                      stipple_error *error);

/* Gives one image the labels that people gave to, and removed from, another. Those given to it stay. */
stipple_status labels_copy(struct store *store, int64_t from_image, int64_t to_image, stipple_error *error);

/* Counts the labels that people gave to pictures which no file holds any more. */
stipple_status labels_count_unplaced(struct store *store, uint64_t *labels, stipple_error *error);

#endif
