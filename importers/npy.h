/* NumPy's NPY format, versions 1 to 3, as a table of numbers. Axes after the first are flattened. */
#ifndef STIPPLE_IMPORTERS_NPY_H
#define STIPPLE_IMPORTERS_NPY_H

#include <stipple/describe.h>

#include <stdio.h>

#define NPY_MOST_AXES 8

struct npy {
    uint64_t rows;
    size_t length; /* of a row */
    char type;     /* 'f', 'i', 'u' or 'b' */
    size_t width;  /* of a value, in bytes */
    bool is_big_endian;
    bool is_by_column; /* Fortran's order, which needs a stream that can seek */
    uint64_t shape[NPY_MOST_AXES];
    size_t axes;

    FILE *stream;
    uint64_t data_start;
    uint64_t rows_read;
    uint8_t *block;
    size_t block_rows;
};

/* Reads the header. Close it even on failure, which leaves the stream open. */
stipple_status npy_open(struct npy *npy, FILE *stream, stipple_error *error);
void npy_close(struct npy *npy);

/* Whether the rows lie in the file just as vectors of that type do in memory. */
bool npy_is_stored_as(const struct npy *npy, stipple_value_type type);

/* Converts the next row. Fails if a value is not a number that the type can hold. */
stipple_status npy_read_row(struct npy *npy, stipple_value_type type, void *vector, stipple_error *error);

/* After the last row: fails if the file goes on. */
stipple_status npy_check_end(struct npy *npy, stipple_error *error);

/* The packed vectors follow it. */
void npy_write_header(FILE *stream, const stipple_kind *kind, size_t rows);

#endif
