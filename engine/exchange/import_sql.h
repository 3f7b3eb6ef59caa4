/* What imports and exports ask of the catalogue in bulk. */
#ifndef STIPPLE_EXCHANGE_IMPORT_SQL_H
#define STIPPLE_EXCHANGE_IMPORT_SQL_H

#include "db/selection.h"
#include "descriptors/kinds_sql.h"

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

/* Appends, in rising order, the chosen files whose image has a vector of the kind, and the image of each. */
stipple_status store_list_files_with(struct store *store, int64_t kind_id, const struct selection *selection,
                                     struct id_list *files, struct id_list *images, stipple_error *error);

/* The id is 0 unless some file holds the image with that hash, which is in hexadecimal. */
stipple_status store_find_held_image(struct store *store, const char *hash, int64_t *image_id,
                                     stipple_error *error);

/* From any source, as it is spelt or tidied. With a `file_id` of 0, any file of the image will do. */
stipple_status store_shows_label(struct store *store, int64_t image_id, int64_t file_id, const char *label,
                                 bool *shows, stipple_error *error);

/*
 * For a label that the photo does not show, and that an export listed beside `path`: whether it was read from
 * the file or that path, and has since been replaced or removed. `file_id` is 0 if the photo has left the
 * path.
 */
stipple_status store_label_is_outdated(struct store *store, int64_t image_id, int64_t file_id,
                                       const char *path, const char *label, bool *is_outdated,
                                       stipple_error *error);

#endif
