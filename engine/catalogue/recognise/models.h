/* Keeping stored models in step with the descriptors. */
#ifndef STIPPLE_CATALOGUE_MODELS_H
#define STIPPLE_CATALOGUE_MODELS_H

#include <stipple/catalogue.h>

/*
 * Trains again, from its stored options, each model whose descriptors have changed version. One that has no
 * examples left stays as it is, unusable.
 */
stipple_status models_retrain_outdated(stipple_catalogue *catalogue, stipple_error *error);

#endif
