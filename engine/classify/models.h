/* Training and storing models, for the rest of the engine. */
#ifndef STIPPLE_CLASSIFY_MODELS_H
#define STIPPLE_CLASSIFY_MODELS_H

#include "classify/models_sql.h"

/* Trains and stores a model whose options, which are complete, have been vetted here. */
stipple_status models_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                            stipple_error *error);

/* Stores a classifier that has just been trained. Needs a transaction. */
stipple_status models_put_trained(struct store *store, const stipple_classifier *trained,
                                  stipple_error *error);

#endif
