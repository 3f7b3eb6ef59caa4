/* What the files that import, export and merge rows share. */
#ifndef STIPPLE_EXCHANGE_EXCHANGE_H
#define STIPPLE_EXCHANGE_EXCHANGE_H

#include "base/text.h"
#include "db/selection.h"
#include "db/statement.h"
#include "db/store.h"
#include "descriptors/kinds.h"

#include <stipple/import.h>

/* Set the first two, zero the rest, and release it after use. It knows the paths as they were at its first
 * need. */
struct matcher {
    struct store *store;
    const char *folder; /* may be NULL */
    bool is_loaded;
    struct text_list paths;
    struct ending *endings;
    size_t count;
    size_t capacity;
};

struct match {
    int64_t file_id; /* 0 if no photo fits */
    int64_t image_id;
};

/* Fails with STIPPLE_NOT_FOUND only if several images fit, or the name means a namesake that is not indexed.
 */
stipple_status matcher_find(struct matcher *matcher, const char *name, bool allows_stems, struct match *match,
                            stipple_error *error);
void matcher_release(struct matcher *matcher);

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

/* The columns of each row that `select` gives become the values of `insert`. */
struct transfer {
    const char *select;
    const char *insert;
};

#define TRANSFER_MOST_COLUMNS 16

struct transfer_row {
    struct argument values[TRANSFER_MOST_COLUMNS];
    size_t count;
};

/* Borrows the present row. */
void transfer_read(const struct rows *rows, struct transfer_row *row);

static inline struct arguments transfer_arguments(const struct transfer_row *row)
{
    return (struct arguments){row->values, row->count};
}

/* Runs each transfer in turn, with the same values for each `select`. */
stipple_status transfer_all(struct store *from, struct store *to, const struct transfer *transfers,
                            size_t count, struct arguments arguments, stipple_error *error);

/* A connection in the present format that cannot write, to be borrowed. Close it even on failure. */
stipple_status store_open_source(const char *path, sqlite3 **connection, stipple_error *error);
void store_close_source(sqlite3 *connection);

/* What a source's ids are in the target. */
struct id_map {
    struct id_list from; /* in rising order */
    struct id_list to;
};

/* One source. Set the first five, zero the rest, and release it after use. */
struct merging {
    struct store *target;
    struct store *source;
    stipple_merge_counts *counts;
    stipple_status (*report)(void *context, uint64_t rows, stipple_error *error);
    void *context;
    uint64_t rows;
    struct id_map captures;
    struct id_map images;
    struct id_map files;
};

/* These two go round all the sources, inside one transaction. */
stipple_status store_merge_begin(struct store *target, stipple_error *error);
stipple_status store_merge_end(struct store *target, stipple_error *error);

/* Everything but vectors and models. */
stipple_status store_merge_rows(struct merging *merging, stipple_error *error);

/* After the rows. The two kinds have one shape. */
stipple_status store_merge_vectors(struct merging *merging, const struct stored_kind *from,
                                   const struct stored_kind *to, stipple_error *error);

void merging_release(struct merging *merging);

/* The standard kinds and those of the model's descriptor, and the model itself, if it is stored, as the
 * default. */
stipple_status store_board_begin(struct store *from, struct store *board, const char *descriptor,
                                 int64_t model_id, stipple_error *error);

/* Takes the image with one of its paths, but not its dates or places. An image can come with several labels.
 */
stipple_status store_board_add_example(struct store *from, struct store *board, int64_t image_id,
                                       const char *label, stipple_error *error);

/* Records that the model agrees with the labels, so that opening it need not compare them. */
stipple_status store_board_settle_model(struct store *board, stipple_error *error);

/* Outside a transaction. Drops every unused page, and with them a model that was replaced. */
stipple_status store_board_compact(struct store *board, stipple_error *error);

#endif
