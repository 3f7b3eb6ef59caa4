/* Taking things out of a catalogue, into files that appear whole or not at all. */
#ifndef STIPPLE_EXPORT_H
#define STIPPLE_EXPORT_H

#include <stipple/describe.h>
#include <stipple/photos.h>

#include <stdio.h>

/* A file that is being written. It takes its name only once it is complete. */
typedef struct stipple_output stipple_output;

/* What an output may take the place of. It is never a picture, a video, or the catalogue itself. */
typedef enum stipple_replace {
    STIPPLE_REPLACE_NOTHING,  /* but an empty file */
    STIPPLE_REPLACE_FILE,     /* but no database */
    STIPPLE_REPLACE_DATABASE, /* or any other file; to write a catalogue, see backup.h */
    STIPPLE_REPLACE_REPORT    /* a page or a drawing that stipple made */
} stipple_replace;

/* "-" is standard output. That, a pipe and a device are written directly. `catalogue` may be NULL. */
STIPPLE_API stipple_status stipple_output_open(stipple_catalogue *catalogue, const char *path,
                                               stipple_replace replace, stipple_output **output,
                                               stipple_error *error);
STIPPLE_API FILE *stipple_output_stream(const stipple_output *output);

/* Call after each row: reports progress, and fails if a write did or the work should stop. */
STIPPLE_API stipple_status stipple_output_step(stipple_output *output, stipple_error *error);

/*
 * Puts the files in place, and on the disk, if `status` is STIPPLE_OK and all were written in full, and
 * otherwise discards them. Frees the outputs, any of which may be NULL, and gives the first failure.
 */
STIPPLE_API stipple_status stipple_output_close(stipple_output *const *outputs, size_t count,
                                                stipple_status status, stipple_error *error);

/* Many small outputs, which replace nothing, and which the disk is made to save together at the end. */
typedef struct stipple_output_batch stipple_output_batch;

STIPPLE_API stipple_status stipple_output_batch_begin(stipple_catalogue *catalogue,
                                                      stipple_output_batch **batch, stipple_error *error);
STIPPLE_API stipple_status stipple_output_batch_open(stipple_output_batch *batch, const char *path,
                                                     stipple_output **output, stipple_error *error);

/* Call once its outputs are closed. Frees it, and gives the first failure. */
STIPPLE_API stipple_status stipple_output_batch_end(stipple_output_batch *batch, stipple_status status,
                                                    stipple_error *error);

typedef struct stipple_vector_row {
    const stipple_photo *photo;
    const void *vector; /* aligned for its type */
    size_t index;
    size_t count; /* of all the rows that will be visited, unless photos are removed meanwhile */
} stipple_vector_row;

typedef stipple_status stipple_vector_visitor(void *context, const stipple_vector_row *row,
                                              stipple_error *error);

/*
 * Visits the chosen photos that have a vector of the kind, in the order in which they were indexed. Other
 * programs can write meanwhile.
 */
STIPPLE_API stipple_status stipple_vectors_each(stipple_catalogue *catalogue, const char *kind,
                                                const stipple_filter *filter, stipple_vector_visitor *visit,
                                                void *context, stipple_error *error);

/* A zeroed struct takes the default model, with all of its examples. */
typedef struct stipple_board_options {
    const char *model;
    const char *const *labels; /* names or globs; with none, all of the model's */
    size_t label_count;
    const char *where; /* narrows the examples, as in stipple_filter */
    bool may_replace;  /* another catalogue at that path */
} stipple_board_options;

typedef struct stipple_board_counts {
    uint64_t labels;
    uint64_t examples;
    bool was_trained; /* since the stored model did not have just these examples */
} stipple_board_counts;

/* Writes a small catalogue of a model, as its default one, with its examples and the learnt backgrounds. */
STIPPLE_API stipple_status stipple_export_board(stipple_catalogue *catalogue, const char *path,
                                                const stipple_board_options *options,
                                                stipple_board_counts *counts, stipple_error *error);

#endif
