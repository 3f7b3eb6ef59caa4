/* Rows that are only a name and a vector, written in bulk. */
#ifndef STIPPLE_STORE_IMPORTS_H
#define STIPPLE_STORE_IMPORTS_H

#include "store/kinds.h"

typedef stipple_status file_path_visitor(void *context, const char *path, int64_t file_id, int64_t image_id,
                                         stipple_error *error);

/* Visits the files with absolute paths. Where `is_missing`, only those, and otherwise only the others. */
stipple_status store_visit_paths(struct store *store, bool is_missing, file_path_visitor *visit,
                                 void *context, stipple_error *error);

/* Finds or adds a kind of vectors made elsewhere. Fails if one of that name has another shape. */
stipple_status store_adopt_kind(struct store *store, const stipple_kind *shape, struct stored_kind *kind,
                                stipple_error *error);

/* Adds an offline file, and the image with that hash unless it is there. */
stipple_status store_add_named_row(struct store *store, const char *name, const uint8_t hash[CODEC_HASH_SIZE],
                                   int64_t folder_id, int64_t *file_id, int64_t *image_id,
                                   stipple_error *error);

/* Appends, in rising order, the files whose image has a vector of the kind. */
stipple_status store_list_files_with(struct store *store, int64_t kind_id, struct id_list *files,
                                     stipple_error *error);

#endif
