/* Vectors in and out as NPY, beside a text file with a name for each row. */
#ifndef STIPPLE_IMPORTERS_VECTORS_H
#define STIPPLE_IMPORTERS_VECTORS_H

#include "importers/lines.h"
#include "importers/npy.h"

#include <stipple/export.h>
#include <stipple/import.h>

struct vector_source {
    stipple_catalogue *catalogue;
    struct npy npy;
    const char *path;
    struct lines names;
    const char *names_path; /* with none, row 7 of a.npy is called "a.npy:7" */
};

/* `kind` is complete but for its size. Messages name the file at fault. */
stipple_status vectors_import(stipple_import *import, struct vector_source *source, const stipple_kind *kind,
                              stipple_error *error);

/* The shape of a stored kind; `name` NULL is the default. */
stipple_status vectors_find_kind(stipple_catalogue *catalogue, const char *name, stipple_kind *kind,
                                 stipple_error *error);

struct vector_export {
    stipple_catalogue *catalogue;
    const char *kind;
    const stipple_filter *filter;
    stipple_output *rows;
    stipple_output *names; /* may be NULL */
    uint64_t count;        /* rows written */
};

stipple_status vectors_export_npy(struct vector_export *export, stipple_error *error);

/* Call after writing each row: counts it, and writes its name. */
stipple_status vectors_end_row(struct vector_export *export, const stipple_photo *photo,
                               stipple_error *error);

#endif
