/* What `status` and the browser page say of a stored model. */
#ifndef STIPPLE_CLI_MODELS_H
#define STIPPLE_CLI_MODELS_H

#include <stipple/classify.h>

#include <jansson.h>

const char *model_descriptor(const stipple_model *model);
json_t *model_json(const stipple_model *model);

#endif
