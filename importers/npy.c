/* The format is that of numpy.lib.format: magic bytes, a version, a length, a Python dict, and the values. */
#include "importers/npy.h"

#include "common/error.h"

#include <stipple/limits.h>

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define MOST_ROWS UINT32_MAX

enum {
    MAGIC_SIZE = 6,
    MOST_HEADER_BYTES = 16384,
    WRITTEN_HEADER_BYTES = 128,
    BLOCK_BYTES = 4194304
};

static stipple_status read_exactly(FILE *stream, void *bytes, size_t size, stipple_error *error)
{
    if (fread(bytes, 1, size, stream) == size)
        return STIPPLE_OK;
    return ferror(stream) ? FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno))
                          : FAIL(error, STIPPLE_DAMAGED, "the file is cut short");
}

static stipple_status refuse_header(stipple_error *error)
{
    return FAIL(error, STIPPLE_DAMAGED, "its NPY header is damaged");
}

/* Empty if the dict lacks the key. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static stipple_status parse_type(struct npy *npy, const char *text, stipple_error *error)
{
    if (text[0] == '\0')
        return refuse_header(error);
    const size_t size = strcspn(text, "'\"");
    if (size == 3 && strchr("<>|=", text[0])) {
        const char *widths = text[1] == 'f'          ? "248"
                             : text[1] == 'b'        ? "1"
                             : strchr("iu", text[1]) ? "1248"
                                                     : "";
        npy->is_big_endian = text[0] == '>';
        npy->type = text[1];
        npy->width = strchr(widths, text[2]) ? (size_t)(text[2] - '0') : 0;
    }
    if (npy->width == 0)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "its dtype is not a plain kind of number; save numpy.stack(vectors).astype('float32')");
    return STIPPLE_OK;
}

static stipple_status parse_shape(struct npy *npy, const char *text, stipple_error *error)
{
    if (*text++ != '(')
        return refuse_header(error);
    /* Python 2 put an L after each number. */
    for (char *end; *(text += strspn(text, "L, ")) != ')'; text = end) {
        if (!isdigit((unsigned char)*text) || npy->axes == NPY_MOST_AXES)
            return refuse_header(error);
        npy->shape[npy->axes++] = strtoull(text, &end, 10);
    }
    if (npy->axes == 0)
        return FAIL(error, STIPPLE_INVALID, "it holds one number, and not vectors");
    if (npy->axes == 1) {
        npy->shape[npy->axes++] = npy->shape[0];
        npy->shape[0] = 1;
    }
    npy->rows = npy->shape[0];
    npy->length = 1;
    for (size_t axis = 1; axis < npy->axes; axis++) {
        if (npy->shape[axis] < 1 || npy->shape[axis] > STIPPLE_MAX_VECTOR_LENGTH / npy->length)
            return FAIL(error, STIPPLE_TOO_LARGE, "a row can have 1 to %d values; is the array transposed?",
                        STIPPLE_MAX_VECTOR_LENGTH);
        npy->length *= (size_t)npy->shape[axis];
    }
    return npy->rows > MOST_ROWS ? refuse_header(error) : STIPPLE_OK;
}

static stipple_status read_header(struct npy *npy, char header[static MOST_HEADER_BYTES],
                                  stipple_error *error)
{
    uint8_t start[MAGIC_SIZE + 2] = {0}, size_bytes[4] = {0};
    if (read_exactly(npy->stream, start, sizeof start, error) == STIPPLE_IO)
        return STIPPLE_IO;
    if (memcmp(start, "PK", 2) == 0)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "this is an NPZ archive; unzip it, and import one of its NPY files");
    if (memcmp(start, MAGIC, MAGIC_SIZE) != 0)
        return FAIL(error, STIPPLE_UNSUPPORTED, "not an NPY file; write one with numpy.save");
    const unsigned version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL(error, STIPPLE_UNSUPPORTED, "NPY version %u is unknown", version);

    const size_t size_width = version == 1 ? 2 : 4;
    TRY(read_exactly(npy->stream, size_bytes, size_width, error));
    const size_t size = size_bytes[0] | (size_t)size_bytes[1] << 8;
    if (size >= MOST_HEADER_BYTES || size_bytes[2] || size_bytes[3])
        return refuse_header(error);
    npy->data_start = sizeof start + size_width + size;
    header[size] = '\0';
    return read_exactly(npy->stream, header, size, error);
}

stipple_status npy_open(struct npy *npy, FILE *stream, stipple_error *error)
{
    *npy = (struct npy){.stream = stream};
    char header[MOST_HEADER_BYTES];
    TRY(read_header(npy, header, error));
    TRY(parse_type(npy, value_of(header, "descr"), error));
    TRY(parse_shape(npy, value_of(header, "shape"), error));
    const char *order = value_of(header, "fortran_order");
    npy->is_by_column = strncmp(order, "True", 4) == 0;
    if (!npy->is_by_column && strncmp(order, "False", 5) != 0)
        return refuse_header(error);
    npy->block_rows = npy->is_by_column ? BLOCK_BYTES / (npy->length * npy->width) : 1;
    npy->block = malloc(npy->block_rows * npy->length * npy->width);
    return npy->block ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

void npy_close(struct npy *npy)
{
    free(npy->block);
}

/* Where Fortran's order puts a value of the flattened row: there, the first axis runs fastest. */
static uint64_t stored_column(const struct npy *npy, uint64_t index)
{
    uint64_t column = 0;
    for (size_t axis = npy->axes; axis-- > 1; index /= npy->shape[axis])
        column = column * npy->shape[axis] + index % npy->shape[axis];
    return column;
}

static stipple_status seek(const struct npy *npy, uint64_t value, stipple_error *error)
{
    if (fseeko(npy->stream, (off_t)(npy->data_start + value * npy->width), SEEK_SET) == 0)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_IO, "an array in Fortran's order must be a whole file, and not a pipe");
}

/* The block holds `block_rows` of each value in turn. */
static stipple_status read_block(struct npy *npy, stipple_error *error)
{
    if (!npy->is_by_column)
        return read_exactly(npy->stream, npy->block, npy->length * npy->width, error);
    const uint64_t left = npy->rows - npy->rows_read;
    const size_t rows = left < npy->block_rows ? (size_t)left : npy->block_rows;
    for (size_t i = 0; i < npy->length; i++) {
        TRY(seek(npy, stored_column(npy, i) * npy->rows + npy->rows_read, error));
        TRY(read_exactly(npy->stream, npy->block + i * npy->block_rows * npy->width, rows * npy->width,
                         error));
    }
    return STIPPLE_OK;
}

static double from_half(uint64_t bits)
{
    const unsigned exponent = (bits >> 10) & 31, fraction = bits & 1023;
    const double size = exponent == 31 ? INFINITY
                        : exponent     ? (double)(1024 + fraction) * (1U << (exponent - 1)) / 0x1p24
                                       : fraction / 0x1p24;
    return bits >> 15 ? -size : size;
}

static double value_at(const struct npy *npy, const uint8_t *bytes)
{
    union {
        uint64_t bits;
        double as_double;
        float as_float;
    } value = {0};
    for (size_t i = 0; i < npy->width; i++)
        value.bits = value.bits << 8 | bytes[npy->is_big_endian ? i : npy->width - 1 - i];
    if (npy->type == 'f')
        return npy->width == 8 ? value.as_double : npy->width == 4 ? value.as_float : from_half(value.bits);
    const uint64_t sign = npy->type == 'i' ? (uint64_t)1 << ((8 * npy->width - 1) & 63) : 0;
    return value.bits & sign ? -(double)(~value.bits & (sign - 1)) - 1 : (double)value.bits;
}

bool npy_is_stored_as(const struct npy *npy, stipple_value_type type)
{
    const bool is_alike = type == STIPPLE_INT8 ? npy->type == 'i' && npy->width == 1
                                               : npy->type == 'f' && npy->width == 4 && !npy->is_big_endian;
    return is_alike && !npy->is_by_column;
}

/* The usual files already hold what is stored, and need only a check. */
static bool copy_row(const struct npy *npy, stipple_value_type type, void *vector)
{
    if (!npy_is_stored_as(npy, type))
        return false;
    memcpy(vector, npy->block, npy->length * npy->width);
    int is_finite = 1;
    for (size_t i = 0; type == STIPPLE_FLOAT32 && i < npy->length; i++)
        is_finite &= fabsf(((const float *)vector)[i]) <= FLT_MAX;
    return is_finite;
}

stipple_status npy_read_row(struct npy *npy, stipple_value_type type, void *vector, stipple_error *error)
{
    const size_t in_block = (size_t)(npy->rows_read % npy->block_rows);
    if (in_block == 0)
        TRY(read_block(npy, error));
    const unsigned long long row = npy->rows_read++;
    if (copy_row(npy, type, vector))
        return STIPPLE_OK;
    for (size_t i = 0; i < npy->length; i++) {
        const double value = value_at(npy, npy->block + (i * npy->block_rows + in_block) * npy->width);
        if (!(fabs(value) <= FLT_MAX))
            return FAIL(error, STIPPLE_INVALID, "the value at [%llu, %zu] is not a finite float32", row, i);
        if (type == STIPPLE_FLOAT32)
            ((float *)vector)[i] = (float)value;
        else if (value >= INT8_MIN && value <= INT8_MAX && value == (int)value)
            ((int8_t *)vector)[i] = (int8_t)value;
        else
            return FAIL(error, STIPPLE_INVALID,
                        "the value at [%llu, %zu] is %g, but int8 holds whole numbers from -128 to 127", row,
                        i, value);
    }
    return STIPPLE_OK;
}

stipple_status npy_check_end(struct npy *npy, stipple_error *error)
{
    if (fgetc(npy->stream) == EOF)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_INVALID,
                "more follows its array; if several were saved into it, concatenate them first");
}

void npy_write_header(FILE *stream, const stipple_kind *kind, size_t rows)
{
    char dict[WRITTEN_HEADER_BYTES];
    snprintf(dict, sizeof dict, "{'descr': '%s', 'fortran_order': False, 'shape': (%zu, %zu), }",
             kind->type == STIPPLE_INT8 ? "|i1" : "<f4", rows, kind->length);
    const int size = WRITTEN_HEADER_BYTES - MAGIC_SIZE - 4;
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, size, 0, size - 1, dict);
}
