/* Trains stored models again when their descriptors change. */
#include "classify/retrain.h"

#include "base/memory.h"
#include "classify/classifier.h"
#include "classify/models.h"

struct retrained {
    struct stored_model former; /* owns the strings of the options */
    stipple_classifier trained; /* its model's header is NULL if it was left as it is */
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

stipple_status retraining_prepare(stipple_catalogue *catalogue, struct retraining *retraining,
                                  stipple_error *error)
{
    return retrain_listed(catalogue, false, retraining, error);
}

stipple_status retraining_store(stipple_catalogue *catalogue, const struct retraining *retraining,
                                stipple_error *error)
{
    for (size_t i = 0; i < retraining->count; i++) {
        const struct retrained *item = &retraining->items[i];
        bool is_unchanged;
        TRY(stored_model_is_current(&catalogue->store, &item->former, &is_unchanged, error));
        if (item->trained.model.header && is_unchanged)
            TRY(models_put_trained(&catalogue->store, &item->trained, error));
    }
    return STIPPLE_OK;
}

void retraining_release(struct retraining *retraining)
{
    for (size_t i = 0; i < retraining->count; i++) {
        classifier_release(&retraining->items[i].trained);
        stored_model_release(&retraining->items[i].former);
    }
    free(retraining->items);
}

stipple_status models_retrain_mended(stipple_catalogue *catalogue, stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct retraining retraining = {0};
    stipple_status status = retrain_listed(catalogue, true, &retraining, error);
    if (status == STIPPLE_OK && retraining.count && (status = store_begin(store, error)) == STIPPLE_OK)
        status = store_end(store, retraining_store(catalogue, &retraining, error), error);
    retraining_release(&retraining);
    return status;
}
