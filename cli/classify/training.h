/* The options that say how to train, and the report of what training did. */
#ifndef STIPPLE_CLI_TRAINING_H
#define STIPPLE_CLI_TRAINING_H

#include "cli/command.h"

#include <stipple/classify.h>

#include <jansson.h>

/* For a command's list of options. */
// clang-format off
#define TRAINING_OPTIONS                                                                                     \
    {"descriptor", 0, "NAME", "the kind of descriptor (default: " STIPPLE_DEFAULT_KIND ")"},                 \
    WHERE_OPTION("only these photos"),                                                                       \
    {"labels", 0, "GLOB", "only labels that match"},                                                         \
    {"source", 0, "NAME,...", "only labels from user, folder, pattern, accepted, keywords, all..."},         \
    {"kernel", 0, "NAME", "polynomial (the default), gaussian, linear, or nearest for no SVM"},              \
    {"degree", 0, "N", "of the polynomial"},                                                                 \
    {"gamma", 0, "X", "of the polynomial or the Gaussian, for vectors of length 1"},                         \
    {"cost", 0, "C", "of a training error"},                                                                 \
    {"class-weights", 0, "HOW", "balanced (every class counts alike) or equal (every example)"},             \
    {"whitening", 0, "X", "the strength of within-class whitening, from 0 (none) to 0.999"},                 \
    {"always-name", 0, NULL, "never answer unknown"},                                                        \
    {"seed", 0, "N", "for the folds and the augmented copies (default: 0)"}
// clang-format on

/* Reads TRAINING_OPTIONS. False once it has reported a wrong one. */
bool training_options_read(const struct invocation *call, stipple_train_options *options);

json_t *training_json(const stipple_training *training);
void training_print(const stipple_training *training);

const char *model_descriptor(const stipple_model *model);
json_t *model_json(const stipple_model *model);

#endif
