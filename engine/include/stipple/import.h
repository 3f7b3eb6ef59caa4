/* Bringing in labels and vectors that know their photos only by name. */
#ifndef STIPPLE_IMPORT_H
#define STIPPLE_IMPORT_H

#include <stipple/describe.h>

/*
 * It applies whole or not at all. A name finds its photo as a catalogued path, as a path from the import's
 * folder, as one from the working folder, or else as the end of a path, such as a bare file name. For the
 * last, letter case counts only to break a tie, and a backslash stands for a slash. A name that means a file
 * which is not indexed finds no other. Other programs may be kept waiting between calls, so have the rows at
 * hand.
 */
typedef struct stipple_import stipple_import;

typedef struct stipple_import_counts {
    uint64_t labels;   /* that their photos did not have yet, from any source */
    uint64_t attached; /* vectors given to photos that were there */
    uint64_t added;    /* vectors that became rows of their own */
} stipple_import_counts;

/* `folder` may be NULL. */
STIPPLE_API stipple_status stipple_import_begin(stipple_catalogue *catalogue, const char *folder,
                                                stipple_import **import, stipple_error *error);

/* Commits if `status` is STIPPLE_OK, or else rolls back. Frees the import, and gives the first failure. */
STIPPLE_API stipple_status stipple_import_end(stipple_import *import, stipple_status status,
                                              stipple_import_counts *counts, stipple_error *error);

/*
 * Gives labels to a photo, whose extension the name may leave out. If the name fits no image, or several, it
 * gives STIPPLE_NOT_FOUND, and the import can go on.
 */
STIPPLE_API stipple_status stipple_import_labels(stipple_import *import, const char *name,
                                                 const char *const *labels, size_t count,
                                                 stipple_error *error);

/* What has changed since a row was exported. */
typedef struct stipple_row_changes {
    bool is_renamed;      /* its name has come to mean another image */
    const char *outdated; /* one of its labels that was left out, or NULL */
} stipple_row_changes;

/*
 * The same, for a row that may also have the `hash` of a stipple_photo. That finds the image wherever it now
 * is. A label is outdated if the row's path gave it, and the photo has since moved or had it renamed or
 * removed. Where no photo has the hash, the one that has the name gets no label. A `hash` that is NULL, or
 * not 32 hexadecimal digits, is passed over.
 */
STIPPLE_API stipple_status stipple_import_labels_by_hash(stipple_import *import, const char *name,
                                                         const char *hash, const char *const *labels,
                                                         size_t count, stipple_row_changes *changes,
                                                         stipple_error *error);

/*
 * Chooses the kind that vectors go into, by its name, type, metric and length, and adds it if it is new. One
 * that is there must be alike, and cannot be a kind that stipple computes.
 */
STIPPLE_API stipple_status stipple_import_kind(stipple_import *import, const stipple_kind *kind,
                                               stipple_error *error);

/*
 * Stores or replaces a photo's vector. A name that fits no photo becomes an offline row of its own. One that
 * could be mistaken for another photo's is STIPPLE_NOT_FOUND.
 */
STIPPLE_API stipple_status stipple_import_vector(stipple_import *import, const char *name, const void *vector,
                                                 stipple_error *error);

/* What a merge added. */
typedef struct stipple_merge_counts {
    uint64_t images;
    uint64_t photos;
    uint64_t labels;
    uint64_t renamed; /* photos whose path another picture has here, now named "merged:HASH:PATH" */
    uint64_t models;
    bool has_rows; /* the photos and labels are in, even if describing or training then failed */
} stipple_merge_counts;

/*
 * Adds other catalogues to this one by content, and only reads them. Their rows come in all or nothing; then
 * missing vectors and models are computed. Merging one again finishes that, and changes nothing
 * else. What a person decided in this catalogue stands; between sources, a label outweighs its
 * removal.
 */
STIPPLE_API stipple_status stipple_merge(stipple_catalogue *catalogue, const char *const *sources,
                                         size_t count, stipple_merge_counts *counts, stipple_error *error);

/* Whether a file is a catalogue that can be merged. */
STIPPLE_API stipple_status stipple_merge_check(const char *source, stipple_error *error);

#endif
