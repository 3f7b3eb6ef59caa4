/* The stages of stipple_evaluate. */
#ifndef STIPPLE_CLASSIFY_EVALUATE_EVALUATION_H
#define STIPPLE_CLASSIFY_EVALUATE_EVALUATION_H

#include "classify/training_set.h"

#include <stipple/evaluate.h>

struct evaluating {
    stipple_catalogue *catalogue;
    stipple_evaluate_options options; /* with the training options complete */
    stipple_evaluation *evaluation;
    struct kind kind;
    uint8_t *vectors; /* of each image, packed, in their stored form */
};

/* Reads the kind, and the images that training would take, with their groups. Those to test get fold 1. */
stipple_status evaluation_gather(struct evaluating *run, stipple_error *error);

/* Answers one fold with a model of the others. Fold 0 is answered only to find wrong labels. */
stipple_status evaluation_run_round(struct evaluating *run, uint32_t round, stipple_error *error);

#endif
