/* Rows and models in LIBSVM's text formats. Classes are numbered from 1, and 0 is a row with none. */
#ifndef STIPPLE_IMPORTERS_LIBSVM_H
#define STIPPLE_IMPORTERS_LIBSVM_H

#include "importers/vectors.h"

/*
 * Writes the rows as the model's SVM sees them. Where `export` names a kind, or `model` is NULL and the
 * default one has no SVM, they are the stored values instead. `classes` gets the label of class n on line n,
 * and may be NULL.
 */
stipple_status libsvm_export_rows(struct vector_export *export, const char *model, stipple_output *classes,
                                  stipple_error *error);

/* Refuses a stale model, whose answers are no longer those of its SVM. Counts its support vectors as rows. */
stipple_status libsvm_export_model(struct vector_export *export, const char *model, stipple_output *classes,
                                   stipple_error *error);

#endif
