/* The photos that a model's options choose. */
#ifndef STIPPLE_CLASSIFY_CHOICE_H
#define STIPPLE_CLASSIFY_CHOICE_H

#include "classify/models_sql.h"
#include "db/catalogue.h"

/*
 * Runs a condition that came from a catalogue, if it is safe and still works; otherwise the selection is
 * empty. Release that even on failure.
 */
stipple_status condition_try(stipple_catalogue *catalogue, const char *where, struct selection *selection,
                             bool *has_run, stipple_error *error);

/*
 * The photos that a stored model's condition picks. One that cannot be run stands for the model's own
 * examples and every image added since, so the model goes on learning. Release the selection even on failure.
 */
stipple_status model_select(stipple_catalogue *catalogue, const struct stored_model *model,
                            struct selection *selection, stipple_error *error);

#endif
