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
