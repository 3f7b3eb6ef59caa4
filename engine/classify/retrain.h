/* Keeping stored models in step with the descriptors. */
#ifndef STIPPLE_CLASSIFY_RETRAIN_H
#define STIPPLE_CLASSIFY_RETRAIN_H

#include "descriptors/kinds.h"

/* Models that have been trained again, and are not yet stored. A zeroed struct is empty. */
struct retraining {
    struct retrained *items;
    size_t count;
};

/*
 * Trains again, from its stored options, each model whose descriptors have changed version or are staged. One
 * that has no examples left stays as it is, unusable. Release the retraining even on failure.
 */
stipple_status retraining_prepare(stipple_catalogue *catalogue, struct retraining *retraining,
                                  stipple_error *error);

/* Passes over any that another program has trained or removed meanwhile. Needs a transaction. */
stipple_status retraining_store(stipple_catalogue *catalogue, const struct retraining *retraining,
                                stipple_error *error);
void retraining_release(struct retraining *retraining);

/* Trains again those that hold a provisional vector which has since been replaced. */
stipple_status models_retrain_mended(stipple_catalogue *catalogue, stipple_error *error);

#endif
