/* Tables of labels, in and out: what their formats share. */
#ifndef STIPPLE_IMPORTERS_LABELS_H
#define STIPPLE_IMPORTERS_LABELS_H

#include "importers/lines.h"

#include <stipple/export.h>

/* Not plain "hash", which in other people's tables is some other one. */
#define HASH_HEADING "stipple_hash"

struct label_row {
    uint64_t line;
    const char *name; /* of the photo */
    const char *hash; /* of its image; may be NULL */
    const char **labels;
    size_t count;
    size_t capacity;
};

/* Where a reader takes its rows from, and sends them. */
struct label_reader {
    struct lines lines;
    const char *path_column; /* NULL for any of the usual names */
    const char *label_column;
    stipple_status (*take)(void *context, const struct label_row *row, stipple_error *error);
    void *context;
    struct label_row row; /* being gathered */
};

stipple_status csv_read_labels(struct label_reader *reader, stipple_error *error);
stipple_status jsonl_read_labels(struct label_reader *reader, stipple_error *error);
void label_reader_release(struct label_reader *reader);

/* How well a heading fits the column of paths, or of labels: more is better, and 0 is not at all. */
int heading_fits_paths(const struct label_reader *reader, const char *heading);
int heading_fits_labels(const struct label_reader *reader, const char *heading);

bool heading_is_hash(const char *heading);

/* Whether it is a plural such as "tags", whose cells hold lists. */
bool heading_is_plural(const char *heading);

/* Adds borrowed text to the row, unless it is blank. A list is split in place at commas and semicolons. */
stipple_status label_row_add(struct label_row *row, const char *label, stipple_error *error);
stipple_status label_row_add_list(struct label_row *row, char *list, stipple_error *error);

/* Passes on the gathered row, unless it is empty, and starts another. A failure names the line. */
stipple_status label_reader_send(struct label_reader *reader, stipple_error *error);

/* These write one photo. */
stipple_status csv_write_labels(FILE *stream, char separator, const stipple_photo *photo,
                                stipple_error *error);
stipple_status jsonl_write_labels(FILE *stream, const stipple_photo *photo, stipple_error *error);

#endif
