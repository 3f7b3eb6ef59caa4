/* Importing and exporting vectors as NPY, with a text file that names the rows. */
#include "importers/vectors.h"

#include "importers/scratch.h"

#include <stdlib.h>
#include <string.h>

/* A line break in a name is kept as U+EF00 plus its value, like any other byte that cannot be written. */
#define ESCAPE_START "\xee\xbc"

static void write_name(FILE *stream, const char *name)
{
    for (;; name++) {
        const size_t plain = strcspn(name, "\r\n");
        fwrite(name, 1, plain, stream);
        name += plain;
        if (*name == '\0')
            break;
        fprintf(stream, ESCAPE_START "%c", 0x80 | *name);
    }
    fputc('\n', stream);
}

static void restore_name(char *name)
{
    for (char *at = name; (at = strstr(at, ESCAPE_START)); at++)
        if (at[2] == (char)(0x80 | '\n') || at[2] == (char)(0x80 | '\r')) {
            at[0] = (char)(at[2] & 0x7f);
            memmove(at + 1, at + 3, strlen(at + 3) + 1);
        }
}

static stipple_status blame(const char *path, stipple_status status, stipple_error *error)
{
    if (status != STIPPLE_OK && status != STIPPLE_CANCELLED)
        error_name(error, path);
    return status;
}

/* Passes over blank lines; the counts must still agree. */
static stipple_status next_name(struct vector_source *source, stipple_error *error)
{
    struct lines *names = &source->names;
    do
        TRY(blame(source->names_path, lines_next(names, error), error));
    while (names->text && names->text[strspn(names->text, " \t")] == '\0');
    if (names->text)
        restore_name(names->text);
    return STIPPLE_OK;
}

static stipple_status refuse_count(const struct vector_source *source, uint64_t names, stipple_error *error)
{
    return FAIL(
        error, STIPPLE_INVALID, "%s has %llu names, but %s has %llu rows; give a name a line, with no header",
        source->names_path, (unsigned long long)names, source->path, (unsigned long long)source->npy.rows);
}

static size_t vector_size(const stipple_kind *kind)
{
    return kind->length * (kind->type == STIPPLE_FLOAT32 ? sizeof(float) : 1);
}

/* Shards are often all called alike, and their rows would take each other's place. */
static stipple_status check_first_row(const struct vector_source *source, const stipple_kind *kind,
                                      const char *name, const void *vector, stipple_error *error)
{
    const size_t size = vector_size(kind);
    void *stored = malloc(size);
    if (!stored)
        return FAIL_NO_MEMORY(error);
    int64_t image_id;
    stipple_status status = stipple_photos_find(source->catalogue, name, &image_id, error);
    if (status == STIPPLE_OK)
        status = stipple_image_vector(source->catalogue, image_id, kind->name, stored, error);
    if (status == STIPPLE_OK && memcmp(stored, vector, size) != 0)
        status = FAIL(error, STIPPLE_INVALID,
                      "another array of this name was imported; rename this one, or give --names");
    free(stored);
    return status == STIPPLE_NOT_FOUND ? STIPPLE_OK : status;
}

static stipple_status store_row(stipple_import *import, struct vector_source *source,
                                const stipple_kind *kind, uint64_t row, const void *vector,
                                stipple_error *error)
{
    if (!source->names_path) {
        const char *slash = strrchr(source->path, '/');
        char name[FILENAME_MAX];
        snprintf(name, sizeof name, "%s:%llu", slash ? slash + 1 : source->path, (unsigned long long)row);
        if (row == 0)
            TRY(blame(source->path, check_first_row(source, kind, name, vector, error), error));
        return blame(source->path, stipple_import_vector(import, name, vector, error), error);
    }
    TRY(next_name(source, error));
    if (!source->names.text)
        return refuse_count(source, row, error);
    const stipple_status status = stipple_import_vector(import, source->names.text, vector, error);
    if (status == STIPPLE_INVALID || status == STIPPLE_NOT_FOUND) {
        lines_name_error(error, source->names.number);
        error_name(error, source->names_path);
    }
    return status;
}

/*
 * Storing vectors shuts other programs out, so the whole array is checked first. Unless its own file can be
 * read again as it is, `converted` gets the vectors.
 */
static stipple_status check_array(struct npy *npy, const stipple_kind *kind, void *vector, FILE **converted,
                                  stipple_error *error)
{
    const off_t start = ftello(npy->stream);
    if (start < 0 || !npy_is_stored_as(npy, kind->type))
        TRY(scratch_open(converted, error));
    for (uint64_t row = 0; row < npy->rows; row++) {
        TRY(npy_read_row(npy, kind->type, vector, error));
        if (*converted)
            fwrite(vector, 1, vector_size(kind), *converted);
    }
    TRY(npy_check_end(npy, error));
    if (*converted)
        return scratch_rewind(*converted, error);
    return fseeko(npy->stream, start, SEEK_SET) == 0 ? STIPPLE_OK
                                                     : FAIL(error, STIPPLE_IO, "cannot be read twice");
}

static stipple_status import_rows(stipple_import *import, struct vector_source *source, FILE *vectors,
                                  const stipple_kind *kind, void *vector, stipple_error *error)
{
    TRY(blame(source->path, stipple_import_kind(import, kind, error), error));
    for (uint64_t row = 0; row < source->npy.rows; row++) {
        if (fread(vector, vector_size(kind), 1, vectors) != 1)
            return FAIL(error, STIPPLE_IO, "%s: it changed or failed while it was read", source->path);
        TRY(store_row(import, source, kind, row, vector, error));
    }
    uint64_t names = source->npy.rows;
    for (; source->names_path; names++) {
        TRY(next_name(source, error));
        if (!source->names.text)
            break;
    }
    return names == source->npy.rows ? STIPPLE_OK : refuse_count(source, names, error);
}

stipple_status vectors_import(stipple_import *import, struct vector_source *source, const stipple_kind *kind,
                              stipple_error *error)
{
    float *vector = calloc(kind->length, sizeof *vector);
    if (!vector)
        return FAIL_NO_MEMORY(error);
    FILE *converted = NULL;
    stipple_status status =
        blame(source->path, check_array(&source->npy, kind, vector, &converted, error), error);
    if (status == STIPPLE_OK)
        status = import_rows(import, source, converted ? converted : source->npy.stream, kind, vector, error);
    if (converted)
        fclose(converted);
    free(vector);
    return status;
}

stipple_status vectors_find_kind(stipple_catalogue *catalogue, const char *name, stipple_kind *kind,
                                 stipple_error *error)
{
    stipple_describer *describer;
    TRY(stipple_describer_create(catalogue, name, &describer, error));
    *kind = *stipple_describer_kind(describer);
    stipple_describer_destroy(describer);
    return STIPPLE_OK;
}

stipple_status vectors_end_row(struct vector_export *export, const stipple_photo *photo, stipple_error *error)
{
    export->count++;
    if (export->names)
        write_name(stipple_output_stream(export->names), photo->path);
    return stipple_output_step(export->rows, error);
}

struct npy_export {
    struct vector_export *export;
    stipple_kind kind;
    FILE *stream;
};

static stipple_status write_row(void *context, const stipple_vector_row *row, stipple_error *error)
{
    const struct npy_export *writing = context;
    fwrite(row->vector, 1, writing->kind.size, writing->stream);
    return vectors_end_row(writing->export, row->photo, error);
}

/* Photos can be removed meanwhile, so the header's count of rows is known only at the end. */
static stipple_status write_array(struct npy_export *writing, stipple_error *error)
{
    struct vector_export *export = writing->export;
    npy_write_header(writing->stream, &writing->kind, 0);
    TRY(stipple_vectors_each(export->catalogue, export->kind, export->filter, write_row, writing, error));
    /* A failure here is one of writing, which shows in the stream. */
    if (fseeko(writing->stream, 0, SEEK_SET) == 0)
        npy_write_header(writing->stream, &writing->kind, (size_t) export->count);
    return STIPPLE_OK;
}

stipple_status vectors_export_npy(struct vector_export *export, stipple_error *error)
{
    FILE *stream = stipple_output_stream(export->rows);
    struct npy_export writing = {.export = export, .stream = stream};
    TRY(vectors_find_kind(export->catalogue, export->kind, &writing.kind, error));
    if (stream != stdout && ftello(stream) == 0)
        return write_array(&writing, error);

    TRY(scratch_open(&writing.stream, error));
    stipple_status status = write_array(&writing, error);
    if (status == STIPPLE_OK)
        status = scratch_send(writing.stream, stream, error);
    fclose(writing.stream);
    return status;
}
