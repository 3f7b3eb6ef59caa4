/* The inside of an output. */
#ifndef STIPPLE_EXCHANGE_OUTPUT_H
#define STIPPLE_EXCHANGE_OUTPUT_H

#include "base/atomic_output.h"
#include "base/buffer.h"

#include <stipple/export.h>

#include <sys/stat.h>

struct stipple_output {
    stipple_catalogue *catalogue;
    stipple_output_batch *batch; /* may be NULL */
    stipple_replace replace;
    bool replaces;                  /* a file was there when it was opened */
    char *name;                     /* as it was given */
    char *target;                   /* with links resolved; NULL where the stream is the target itself */
    struct atomic_output temporary; /* beside the target */
    FILE *stream;
    uint64_t rows;
};

/* Discards whatever was not put in place. */
void output_free(stipple_output *output);

bool output_is_standard(const char *path);

/* Up to `size` bytes, with a NUL after them. */
stipple_status output_read_head(const char *path, size_t size, struct buffer *head, stipple_error *error);
bool output_is_database(const struct buffer *head);

/* Gives a new file the owner and permissions of the one that it stands for, as far as it may. */
void output_inherit(int file, const struct stat *old);

/* Failures that name the file. The first takes its cause from errno. */
stipple_status output_fail(const char *name, stipple_error *error);
stipple_status output_refuse_existing(const char *name, stipple_error *error);

#endif
