/* Training, listing and removing a catalogue's models. */
#include "catalogue/recognise/models.h"

#include "catalogue/recognise/classifier.h"
#include "classifier/parameters.h"
#include "store/conditions.h"

#include "store/predictions.h"

#include <stipple/limits.h>

#include <string.h>

static stipple_status check_options(const stipple_train_options *options, stipple_error *error)
{
    if (!options->model[0] || strlen(options->model) > STIPPLE_MAX_LABEL_BYTES ||
        !text_is_utf8(options->model))
        return FAIL(error, STIPPLE_INVALID, "a model's name must be 1 to %d bytes of UTF-8",
                    STIPPLE_MAX_LABEL_BYTES);
    return parameters_check(&options->parameters, error);
}

static stipple_status store_trained(struct store *store, const stipple_classifier *trained,
                                    stipple_error *error)
{
    TRY(store_begin(store, error));
    const struct model *model = &trained->model;
    return store_end(
        store, store_put_model(store, &trained->stored, &trained->labels, model->header, model->size, error),
        error);
}

static stipple_status train(stipple_catalogue *catalogue, const stipple_train_options *options,
                            stipple_training *training, stipple_error *error)
{
    stipple_classifier trained = {0};
    stipple_status status = classifier_train(catalogue, options, TRAINING_EDITS, &trained, error);
    if (status == STIPPLE_OK)
        status = store_trained(&catalogue->store, &trained, error);
    if (training)
        *training = trained.stored.training;
    classifier_release(&trained);
    return status;
}

stipple_status stipple_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                             stipple_training *training, stipple_error *error)
{
    const stipple_train_options complete = train_options_complete(options);
    TRY(check_options(&complete, error));
    TRY(kinds_complete(catalogue, complete.descriptor, error));
    return train(catalogue, &complete, training, error);
}

static stipple_status retrain_if_outdated(stipple_catalogue *catalogue, const char *name,
                                          stipple_error *error)
{
    struct stored_model stored;
    struct kind kind;
    stipple_status status = store_get_model(&catalogue->store, name, &stored, error);
    if (status == STIPPLE_OK)
        status = kind_resolve(catalogue, stored.options.descriptor, &kind, error);
    bool is_plain = true;
    if (status == STIPPLE_OK && stored.options.where)
        status = store_condition_is_plain(&catalogue->store, stored.options.where, &is_plain, error);
    if (status == STIPPLE_OK && stored.id && is_plain && kind_stamp(&kind) != stored.descriptor_stamp)
        status = train(catalogue, &stored.options, NULL, error);
    stored_model_release(&stored);
    /* One whose examples are gone, or whose condition no longer runs, waits for a person to train it. */
    return status == STIPPLE_NOT_FOUND || status == STIPPLE_INVALID ? STIPPLE_OK : status;
}

stipple_status models_retrain_outdated(stipple_catalogue *catalogue, stipple_error *error)
{
    struct text_list names = {0};
    stipple_status status = store_list_models(&catalogue->store, &names, error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++)
        status = retrain_if_outdated(catalogue, names.items[i], error);
    text_list_release(&names);
    return status;
}

/* The model's data is read only if some label has changed. */
static stipple_status examine(stipple_catalogue *catalogue, const char *name, stipple_classifier *classifier,
                              stipple_model *summary, stipple_error *error)
{
    const struct stored_model *stored = &classifier->stored;
    TRY(store_label_clock(&catalogue->store, &classifier->label_clock, error));
    TRY(store_get_model(&catalogue->store, name, &classifier->stored, error));
    if (!stored->id)
        return STIPPLE_OK;
    stipple_status status = classifier_resolve_kind(catalogue, classifier, error);
    if (status == STIPPLE_OK && stored->label_clock != classifier->label_clock)
        status = classifier_read_model(catalogue, classifier, error);

    const struct changes *changes = &classifier->changes;
    *summary = (stipple_model){
        .options = stored->options,
        .training = stored->training,
        .trained_at = stored->trained_at,
        .added_count = changes->added_count,
        .withdrawn_count = changes->withdrawn_count,
        .is_unusable = status != STIPPLE_OK,
        .is_stale = status != STIPPLE_OK || changes->added_count || changes->withdrawn_count ||
                    changes->renamed_count,
    };
    return status == STIPPLE_NO_MEMORY || status == STIPPLE_IO ? status : STIPPLE_OK;
}

stipple_status stipple_models_each(stipple_catalogue *catalogue, stipple_model_visitor *visit, void *context,
                                   stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct text_list names = {0};
    stipple_status status = store_list_models(store, &names, error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++) {
        stipple_classifier classifier = {0};
        stipple_model summary;
        status = store_begin_read(store, error);
        if (status == STIPPLE_OK)
            status =
                store_end(store, examine(catalogue, names.items[i], &classifier, &summary, error), error);
        if (status == STIPPLE_OK && classifier.stored.id)
            status = visit(context, &summary, error);
        classifier_release(&classifier);
    }
    text_list_release(&names);
    return status;
}

static stipple_status remove_model(struct store *store, const char *name, stipple_error *error)
{
    int64_t id = 0;
    TRY(store_find_model(store, name, &id, error));
    if (!id)
        return FAIL(error, STIPPLE_NOT_FOUND, "%s: there is no model called '%s'", store_path(store), name);
    TRY(store_delete_model(store, name, error));
    return store_delete_predictions(store, name, error);
}

stipple_status stipple_model_remove(stipple_catalogue *catalogue, const char *model, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin(store, error));
    return store_end(store, remove_model(store, model ? model : STIPPLE_DEFAULT_MODEL, error), error);
}
