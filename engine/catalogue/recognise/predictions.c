/* Classifying catalogued images from their stored vectors, and turning the guesses into labels. */
#include "catalogue/recognise/classifier.h"

#include "base/memory.h"
#include "store/predictions.h"
#include "store/selection.h"

enum {
    BATCH = 1536
};

struct tagging {
    stipple_catalogue *catalogue;
    const stipple_classifier *classifier;
    stipple_prediction_counts *counts;
    uint8_t *vectors;
    int64_t images[BATCH];
    stipple_answer answers[BATCH];
};

static stipple_status list_images(struct store *store, const stipple_filter *filter,
                                  struct selection *selection, stipple_error *error)
{
    TRY(selection_make(store, filter, selection, error));
    return selection_list_everything(store, selection, error);
}

static stipple_status tag_batch(struct tagging *tagging, const int64_t *images, size_t count,
                                stipple_error *error)
{
    stipple_catalogue *catalogue = tagging->catalogue;
    const stipple_classifier *classifier = tagging->classifier;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const stipple_status status =
            kind_get_vector(catalogue, &classifier->kind, images[i],
                            tagging->vectors + found * classifier->kind.shape.size, error);
        if (status == STIPPLE_OK)
            tagging->images[found++] = images[i];
        else if (status != STIPPLE_NOT_FOUND)
            return status;
    }
    tagging->counts->skipped += count - found;
    TRY(stipple_classify(classifier, tagging->vectors, found, catalogue->threads, tagging->answers, error));
    for (size_t i = 0; i < found; i++) {
        TRY(store_put_prediction(&catalogue->store, classifier->stored.options.model, tagging->images[i],
                                 &tagging->answers[i], error));
        *(tagging->answers[i].label ? &tagging->counts->named : &tagging->counts->unknown) += 1;
    }
    return STIPPLE_OK;
}

/* Each batch is a transaction, so that a long run keeps no other program waiting. */
static stipple_status tag_images(struct tagging *tagging, const struct id_list *images, stipple_error *error)
{
    struct store *store = &tagging->catalogue->store;
    for (size_t first = 0; first < images->count; first += BATCH) {
        TRY(catalogue_report(tagging->catalogue, "classifying", first, images->count, error));
        TRY(store_begin(store, error));
        const size_t count = size_min(BATCH, images->count - first);
        TRY(store_end(store, tag_batch(tagging, images->items + first, count, error), error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_predictions_make(stipple_catalogue *catalogue, const char *model,
                                        const stipple_filter *filter, stipple_prediction_counts *counts,
                                        stipple_error *error)
{
    *counts = (stipple_prediction_counts){0};
    stipple_classifier *classifier;
    TRY(stipple_classifier_open(catalogue, model, &classifier, error));
    struct tagging *tagging = malloc(sizeof *tagging);
    uint8_t *vectors = array_new(BATCH, classifier->kind.shape.size);
    struct selection selection;
    stipple_status status = list_images(&catalogue->store, filter, &selection, error);
    if (status == STIPPLE_OK && (!tagging || !vectors))
        status = FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        tagging->catalogue = catalogue;
        tagging->classifier = classifier;
        tagging->counts = counts;
        tagging->vectors = vectors;
        status = tag_images(tagging, &selection.images, error);
    }
    selection_release(&selection);
    free(vectors);
    free(tagging);
    stipple_classifier_close(classifier);
    return status;
}

stipple_status stipple_predictions_accept(stipple_catalogue *catalogue, const char *model,
                                          const stipple_filter *filter, double least_confidence,
                                          size_t *accepted, stipple_error *error)
{
    struct store *store = &catalogue->store;
    *accepted = 0;
    if (!(least_confidence >= 0 && least_confidence <= 1))
        return FAIL(error, STIPPLE_INVALID, "a confidence runs from 0 to 1");
    TRY(store_begin(store, error));
    struct selection selection;
    stipple_status status = list_images(store, filter, &selection, error);
    for (size_t i = 0; i < selection.images.count && status == STIPPLE_OK; i++) {
        bool is_accepted = false;
        status = store_accept_prediction(store, model ? model : STIPPLE_DEFAULT_MODEL,
                                         selection.images.items[i], least_confidence, &is_accepted, error);
        *accepted += is_accepted;
    }
    selection_release(&selection);
    return store_end(store, status, error);
}
