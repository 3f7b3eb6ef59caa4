/* Editing and listing labels. Each edit applies whole or not at all, and rescans respect it. */
#ifndef STIPPLE_LABELS_H
#define STIPPLE_LABELS_H

#include <stipple/photos.h>

/* A label is UTF-8 with no control characters, not blank, and at most STIPPLE_MAX_LABEL_BYTES long. */
STIPPLE_API stipple_status stipple_label_check(const char *label, stipple_error *error);

/* `images`, which may be NULL, counts the images that changed. An added label has the source "user". */
STIPPLE_API stipple_status stipple_label_add(stipple_catalogue *catalogue, const char *label,
                                             const stipple_filter *filter, uint64_t *images,
                                             stipple_error *error);

/* Removes the label whatever its source. */
STIPPLE_API stipple_status stipple_label_remove(stipple_catalogue *catalogue, const char *label,
                                                const stipple_filter *filter, uint64_t *images,
                                                stipple_error *error);

/* With no filter, the new name also holds for what later scans read from folders, patterns and keywords. */
STIPPLE_API stipple_status stipple_label_rename(stipple_catalogue *catalogue, const char *old_label,
                                                const char *new_label, const stipple_filter *filter,
                                                uint64_t *images, stipple_error *error);

typedef stipple_status stipple_rule_visitor(void *context, const char *old_label, const char *new_label,
                                            stipple_error *error);

/* Visits the renames that hold for later scans. */
STIPPLE_API stipple_status stipple_label_rules_each(stipple_catalogue *catalogue, stipple_rule_visitor *visit,
                                                    void *context, stipple_error *error);

/* From the next scan on, folders, patterns and keywords give `old_label` again. */
STIPPLE_API stipple_status stipple_label_rule_drop(stipple_catalogue *catalogue, const char *old_label,
                                                   stipple_error *error);

/* `path` is where the picture was, or NULL if that is not known. */
typedef stipple_status stipple_unplaced_visitor(void *context, int64_t image_id, const char *path,
                                                const char *label, stipple_error *error);

/* Visits the labels that a person gave to pictures which no file holds any more. */
STIPPLE_API stipple_status stipple_labels_unplaced_each(stipple_catalogue *catalogue,
                                                        stipple_unplaced_visitor *visit, void *context,
                                                        stipple_error *error);

/*
 * Gives each chosen photo the unplaced labels of the picture that its file held before. With an `image_id`
 * other than 0, gives that picture's to the one photo chosen.
 */
STIPPLE_API stipple_status stipple_labels_attach(stipple_catalogue *catalogue, const stipple_filter *filter,
                                                 int64_t image_id, uint64_t *images, stipple_error *error);

/* How one label stood on some images: its sources, and where it had been removed. For undoing an edit. */
typedef struct stipple_label_snapshot stipple_label_snapshot;

STIPPLE_API stipple_status stipple_label_snapshot_take(stipple_catalogue *catalogue, const char *label,
                                                       const stipple_filter *filter,
                                                       stipple_label_snapshot **snapshot,
                                                       stipple_error *error);
STIPPLE_API stipple_status stipple_label_snapshot_restore(stipple_catalogue *catalogue,
                                                          const stipple_label_snapshot *snapshot,
                                                          stipple_error *error);
STIPPLE_API void stipple_label_snapshot_destroy(stipple_label_snapshot *snapshot);

typedef stipple_status stipple_label_visitor(void *context, const char *label, uint64_t photos,
                                             stipple_error *error);

/* Visits, in order of name, each label of the chosen photos with the number of them that have it. */
STIPPLE_API stipple_status stipple_labels_each(stipple_catalogue *catalogue, const stipple_filter *filter,
                                               stipple_label_visitor *visit, void *context,
                                               stipple_error *error);

#endif
