/* The models that a connection keeps open between rows and statements. */
#include "sql/sql.h"

#include <string.h>

void sql_release_model(struct cached_model *model)
{
    free(model->name);
    stipple_classifier_close(model->classifier);
    stipple_recogniser_close(model->recogniser);
    *model = (struct cached_model){0};
}

stipple_status sql_find_model(struct sql_state *state, const char *name, struct cached_model **model,
                              stipple_error *error)
{
    *model = state->models;
    /* A model that is being opened must keep its place, so a call from within its condition is refused. */
    if (state->is_reading)
        return sql_begin_read(state, error);
    name = name ? name : STIPPLE_DEFAULT_MODEL;
    for (; *model < state->models + SQL_CACHED_MODELS; ++*model)
        if ((*model)->name && strcmp((*model)->name, name) == 0)
            return STIPPLE_OK;
    *model = &state->models[state->next_model++ % SQL_CACHED_MODELS];
    sql_release_model(*model);
    (*model)->name = strdup(name);
    return (*model)->name ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

static stipple_status open_classifier(stipple_catalogue *catalogue, struct cached_model *model,
                                      stipple_error *error)
{
    bool is_current = false;
    if (model->classifier)
        TRY(stipple_classifier_is_current(model->classifier, catalogue, &is_current, error));
    if (is_current)
        return STIPPLE_OK;
    stipple_classifier_close(model->classifier);
    model->classifier = NULL;
    return stipple_classifier_open(catalogue, model->name, &model->classifier, error);
}

static stipple_status open_recogniser(stipple_catalogue *catalogue, struct cached_model *model,
                                      stipple_error *error)
{
    bool is_current = false;
    if (model->recogniser)
        TRY(stipple_recogniser_is_current(model->recogniser, &is_current, error));
    if (is_current)
        return STIPPLE_OK;
    stipple_recogniser_close(model->recogniser);
    return stipple_recogniser_open(catalogue, model->name, NULL, &model->recogniser, error);
}

stipple_status sql_refresh_classifier(struct sql_state *state, struct cached_model *model,
                                      stipple_error *error)
{
    TRY(sql_begin_read(state, error));
    return sql_end_read(state, open_classifier(state->catalogue, model, error), error);
}

stipple_status sql_refresh_recogniser(struct sql_state *state, struct cached_model *model,
                                      stipple_error *error)
{
    TRY(sql_begin_read(state, error));
    return sql_end_read(state, open_recogniser(state->catalogue, model, error), error);
}
