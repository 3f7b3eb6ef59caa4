/*
 * Training, listing and removing a catalogue's models, and training them again when their descriptors change.
 */
#include "classify/models.h"

#include "base/memory.h"
#include "classify/classifier.h"
#include "classify/svm/train.h"
#include "db/label_rules.h"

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

/* A catalogue that was restored meanwhile can have other labels at the same value of the label clock. */
stipple_status models_put_trained(struct store *store, const stipple_classifier *trained,
                                  stipple_error *error)
{
    struct stored_model stored = trained->stored;
    int64_t schema_version;
    TRY(store_schema_version(store, &schema_version, error));
    if (schema_version != trained->schema_version)
        stored.label_clock = -1;
    return stored_model_write(store, &stored, &trained->labels, trained->model.header, trained->model.size,
                              error);
}

static stipple_status train(stipple_catalogue *catalogue, const stipple_train_options *options,
                            const struct stored_model *former, stipple_training *training,
                            stipple_error *error)
{
    struct store *store = &catalogue->store;
    stipple_classifier trained = {0};
    stipple_status status =
        classifier_train(catalogue, options, former, TRAINING_AUGMENTATIONS, &trained, error);
    if (status == STIPPLE_OK && (status = store_begin(store, error)) == STIPPLE_OK)
        status = store_end(store, models_put_trained(store, &trained, error), error);
    if (training)
        *training = trained.stored.training;
    classifier_release(&trained);
    return status;
}

static stipple_status prepare(stipple_catalogue *catalogue, const stipple_train_options *options,
                              stipple_error *error)
{
    TRY(check_options(options, error));
    return kinds_complete(catalogue, options->descriptor, &model_retrainer, error);
}

stipple_status stipple_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                             stipple_training *training, stipple_error *error)
{
    const stipple_train_options complete = train_options_complete(catalogue, options);
    TRY(store_check_sources(&catalogue->store, complete.source, error));
    TRY(prepare(catalogue, &complete, error));
    return train(catalogue, &complete, NULL, training, error);
}

stipple_status models_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                            stipple_error *error)
{
    TRY(prepare(catalogue, options, error));
    return train(catalogue, options, NULL, NULL, error);
}

static stipple_status refuse_absent(const struct store *store, const char *name, stipple_error *error)
{
    return FAIL(error, STIPPLE_NOT_FOUND, "%s: there is no model called '%s'", store_path(store), name);
}

stipple_status stipple_model_retrain(stipple_catalogue *catalogue, const char *model,
                                     stipple_training *training, stipple_error *error)
{
    const char *name = model ? model : STIPPLE_DEFAULT_MODEL;
    struct store *store = &catalogue->store;
    TRY(kinds_complete(catalogue, NULL, &model_retrainer, error));
    struct stored_model former;
    stipple_status status = stored_model_read(store, name, &former, error);
    if (status == STIPPLE_OK && !former.id)
        status = strcmp(name, STIPPLE_DEFAULT_MODEL) ? refuse_absent(store, name, error) : STIPPLE_OK;
    const stipple_train_options options = train_options_complete(catalogue, &former.options);
    if (status == STIPPLE_OK)
        status = prepare(catalogue, &options, error);
    if (status == STIPPLE_OK)
        status = train(catalogue, &options, &former, training, error);
    stored_model_release(&former);
    return status;
}

/* The model's data is read only if some label has changed. */
static stipple_status read_if_changed(stipple_catalogue *catalogue, const char *name,
                                      stipple_classifier *classifier, stipple_error *error)
{
    TRY(label_clock_read(&catalogue->store, &classifier->label_clock, error));
    TRY(stored_model_read(&catalogue->store, name, &classifier->stored, error));
    if (!classifier->stored.id)
        return STIPPLE_OK;
    TRY(classifier_resolve_kind(catalogue, classifier, error));
    return classifier->stored.label_clock == classifier->label_clock
               ? STIPPLE_OK
               : classifier_read_model(catalogue, classifier, error);
}

static stipple_status examine(stipple_catalogue *catalogue, const char *name, stipple_classifier *classifier,
                              stipple_model *summary, stipple_error *error)
{
    const struct stored_model *stored = &classifier->stored;
    TRY(store_begin_read(&catalogue->store, error));
    stipple_status status =
        store_end(&catalogue->store, read_if_changed(catalogue, name, classifier, error), error);
    if (!stored->id)
        return status;
    if (status == STIPPLE_OK)
        status = classifier_find_changes(catalogue, classifier, error);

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
    return status == STIPPLE_NO_MEMORY || status == STIPPLE_IO || status == STIPPLE_BUSY ||
                   status == STIPPLE_CANCELLED
               ? status
               : STIPPLE_OK;
}

stipple_status stipple_models_each(stipple_catalogue *catalogue, stipple_model_visitor *visit, void *context,
                                   stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct text_list names = {0};
    stipple_status status = stored_models_list(store, &names, error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++) {
        stipple_classifier classifier = {0};
        stipple_model summary;
        status = examine(catalogue, names.items[i], &classifier, &summary, error);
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
    TRY(stored_model_find(store, name, &id, error));
    return id ? stored_model_delete(store, name, error) : refuse_absent(store, name, error);
}

stipple_status stipple_model_remove(stipple_catalogue *catalogue, const char *model, stipple_error *error)
{
    struct store *store = &catalogue->store;
    TRY(store_begin(store, error));
    return store_end(store, remove_model(store, model ? model : STIPPLE_DEFAULT_MODEL, error), error);
}

struct retrained {
    struct stored_model former; /* owns the strings of the options */
    stipple_classifier trained; /* its model's header is NULL if it was left as it is */
};

/* Models that have been trained again, and are not yet stored. */
struct retraining {
    struct retrained *items;
    size_t count;
};

static bool is_outdated(const struct stored_model *model, const struct kind *kind)
{
    bool is_staged = false;
    for (size_t i = 0; i < kind->part_count; i++)
        is_staged |= kind->parts[i].stored.is_staged;
    return is_staged || kind_stamp(kind) != model->descriptor_stamp;
}

static stipple_status retrain(stipple_catalogue *catalogue, const char *name, bool is_due,
                              struct retrained *item, stipple_error *error)
{
    const struct stored_model *former = &item->former;
    TRY(stored_model_read(&catalogue->store, name, &item->former, error));
    struct kind kind;
    stipple_status status = kind_resolve(catalogue, former->options.descriptor, &kind, error);
    if (status == STIPPLE_OK && former->id && (is_due || is_outdated(former, &kind)))
        status = classifier_train(catalogue, &former->options, former, TRAINING_AUGMENTATIONS, &item->trained,
                                  error);
    /* One whose examples are gone, or that is damaged, waits for a person to train it. */
    if (status != STIPPLE_NOT_FOUND && status != STIPPLE_INVALID && status != STIPPLE_DAMAGED)
        return status;
    classifier_release(&item->trained);
    item->trained = (stipple_classifier){0};
    return STIPPLE_OK;
}

static stipple_status retrain_listed(stipple_catalogue *catalogue, bool are_mended,
                                     struct retraining *retraining, stipple_error *error)
{
    struct text_list names = {0};
    stipple_status status =
        (are_mended ? stored_models_list_mended : stored_models_list)(&catalogue->store, &names, error);
    if (status == STIPPLE_OK && names.count &&
        !(retraining->items = array_zeroed(names.count, sizeof *retraining->items)))
        status = FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < names.count && status == STIPPLE_OK; i++)
        status =
            retrain(catalogue, names.items[i], are_mended, &retraining->items[retraining->count++], error);
    text_list_release(&names);
    return status;
}

static stipple_status retrain_outdated(stipple_catalogue *catalogue, void **models, stipple_error *error)
{
    *models = calloc(1, sizeof(struct retraining));
    return *models ? retrain_listed(catalogue, false, *models, error) : FAIL_NO_MEMORY(error);
}

/* Passes over any that another program has trained or removed meanwhile. */
static stipple_status retraining_store(stipple_catalogue *catalogue, const void *models, stipple_error *error)
{
    const struct retraining *retraining = models;
    for (size_t i = 0; i < retraining->count; i++) {
        const struct retrained *item = &retraining->items[i];
        bool is_unchanged;
        TRY(stored_model_is_current(&catalogue->store, &item->former, &is_unchanged, error));
        if (item->trained.model.header && is_unchanged)
            TRY(models_put_trained(&catalogue->store, &item->trained, error));
    }
    return STIPPLE_OK;
}

static void retraining_release(struct retraining *retraining)
{
    for (size_t i = 0; i < retraining->count; i++) {
        classifier_release(&retraining->items[i].trained);
        stored_model_release(&retraining->items[i].former);
    }
    free(retraining->items);
}

static void retraining_destroy(void *models)
{
    if (models)
        retraining_release(models);
    free(models);
}

static stipple_status retrain_mended(stipple_catalogue *catalogue, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct retraining retraining = {0};
    stipple_status status = retrain_listed(catalogue, true, &retraining, error);
    if (status == STIPPLE_OK && retraining.count && (status = store_begin(store, error)) == STIPPLE_OK)
        status = store_end(store, retraining_store(catalogue, &retraining, error), error);
    retraining_release(&retraining);
    return status;
}

const struct retrainer model_retrainer = {retrain_outdated, retraining_store, retraining_destroy,
                                          retrain_mended};
