/* Opening a model with the labels as they are now, and classifying with it. */
#include "classify/classifier.h"

#include "base/memory.h"
#include "classify/svm/predict.h"
#include "classify/svm/train.h"

#include <string.h>

_Static_assert(PREDICTION_CANDIDATES == STIPPLE_MOST_CANDIDATES && PREDICTION_NEAREST == STIPPLE_MOST_NEAREST,
               "a verdict fits an answer");

enum {
    OPENING_AUGMENTATIONS = 512, /* fewer than in training, since a user is waiting for an answer */
    BATCH = 4096
};

/* A model that was trained always to give a name does so, unless the caller asks for some confidence. */
static double usual_confidence(const stipple_classifier *classifier)
{
    return classifier->stored.options.always_name ? 0 : STIPPLE_DEFAULT_CONFIDENCE;
}

stipple_status classifier_resolve_kind(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                       stipple_error *error)
{
    TRY(kind_resolve(catalogue, classifier->stored.options.descriptor, &classifier->kind, error));
    if (kind_stamp(&classifier->kind) != classifier->stored.descriptor_stamp)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "the %s descriptors have changed since it was trained; train it again",
                    classifier->kind.shape.name);
    return STIPPLE_OK;
}

stipple_status classifier_find_changes(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                       stipple_error *error)
{
    if (classifier->stored.label_clock == classifier->label_clock)
        return STIPPLE_OK;
    struct labelling now;
    stipple_status status =
        labelling_read_stored(catalogue, &classifier->stored, &classifier->kind, &now, error);
    if (status == STIPPLE_OK)
        status = changes_find(&classifier->model, &now, &classifier->labels, &classifier->changes, error);
    labelling_release(&now);
    return status;
}

stipple_status classifier_read_model(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                     stipple_error *error)
{
    const struct stored_model *stored = &classifier->stored;
    void *data;
    size_t size;
    TRY(stored_model_read_data(&catalogue->store, stored->id, &classifier->labels, &data, &size, error));
    TRY(model_adopt(&classifier->model, data, size, error));
    classifier->least_confidence = usual_confidence(classifier);
    const struct model_header *header = classifier->model.header;
    if (header->class_count != classifier->labels.count || header->length != classifier->kind.shape.length)
        return FAIL(error, STIPPLE_DAMAGED,
                    "the stored model does not fit its labels or its descriptor; train it again");
    return STIPPLE_OK;
}

static stipple_status make_delta(stipple_catalogue *catalogue, stipple_classifier *classifier,
                                 stipple_error *error)
{
    const struct model_header *header = classifier->model.header;
    struct training_set added = {
        .kind = classifier->kind,
        .vector_scale = classifier->stored.vector_scale,
        .examples = {.unit = header->unit, .class_count = (uint32_t)classifier->labels.count},
    };
    stipple_status status = training_set_load(catalogue, &classifier->changes.delta, &added, error);
    if (status == STIPPLE_OK && header->profile_rows)
        status = training_set_augment(catalogue, OPENING_AUGMENTATIONS, 0, &added, error);
    if (status == STIPPLE_OK)
        status = model_train_delta(&classifier->model, &added.examples, &added.augmented, &catalogue->work,
                                   &classifier->delta, error);
    training_set_release(&added);
    return status;
}

stipple_status classifier_fit(stipple_catalogue *catalogue, const stipple_train_options *options,
                              struct training_set *set, size_t most_augmented, stipple_classifier *classifier,
                              stipple_error *error)
{
    struct stored_model *stored = &classifier->stored;
    stored->options = *options;
    stored->descriptor_stamp = kind_stamp(&set->kind);
    stored->last_image_id = set->last_image_id;
    stored->vector_scale = set->vector_scale;
    stored->label_clock = classifier->label_clock = set->label_clock;
    classifier->kind = set->kind;
    classifier->least_confidence = usual_confidence(classifier);
    classifier->labels = set->labels;
    set->labels = (struct text_list){0};
    /* Only the profiles and the whitening use augmented copies. */
    if (!options->always_name || options->parameters.whitening != STIPPLE_NO_WHITENING)
        TRY(training_set_augment(catalogue, most_augmented, options->seed, set, error));
    return model_train(&set->examples, &set->augmented, options, &catalogue->work, &classifier->model,
                       &stored->training, error);
}

stipple_status classifier_train(stipple_catalogue *catalogue, const stipple_train_options *options,
                                const struct stored_model *former, size_t most_augmented,
                                stipple_classifier *classifier, stipple_error *error)
{
    TRY(store_schema_version(&catalogue->store, &classifier->schema_version, error));
    struct training_set set;
    stipple_status status = training_set_gather(catalogue, options, former, &set, error);
    if (status == STIPPLE_OK)
        status = classifier_fit(catalogue, options, &set, most_augmented, classifier, error);
    training_set_release(&set);
    return status;
}

static stipple_status read_named(stipple_catalogue *catalogue, const char *name,
                                 stipple_classifier *classifier, stipple_error *error)
{
    TRY(store_schema_version(&catalogue->store, &classifier->schema_version, error));
    TRY(label_clock_read(&catalogue->store, &classifier->label_clock, error));
    TRY(stored_model_read(&catalogue->store, name, &classifier->stored, error));
    if (!classifier->stored.id)
        return STIPPLE_OK;
    stipple_status status = classifier_resolve_kind(catalogue, classifier, error);
    if (status == STIPPLE_OK)
        status = classifier_read_model(catalogue, classifier, error);
    if (status != STIPPLE_OK)
        error_name(error, name);
    return status;
}

/* The computing comes after the transaction, so that writers need not wait for it. */
static stipple_status open_named(stipple_catalogue *catalogue, const char *name,
                                 stipple_classifier *classifier, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    TRY(store_end(&catalogue->store, read_named(catalogue, name, classifier, error), error));
    if (classifier->stored.id) {
        TRY(classifier_find_changes(catalogue, classifier, error));
        return classifier->changes.delta.count ? make_delta(catalogue, classifier, error) : STIPPLE_OK;
    }
    const stipple_train_options nearest = train_options_complete(
        catalogue,
        &(stipple_train_options){.parameters = {.kernel = STIPPLE_KERNEL_NEAREST, .whitening = 0.5}});
    if (strcmp(name, STIPPLE_DEFAULT_MODEL) == 0)
        return classifier_train(catalogue, &nearest, NULL, OPENING_AUGMENTATIONS, classifier, error);
    return FAIL_WITH(error, STIPPLE_NOT_FOUND, STIPPLE_REMEDY_OTHER_MODEL,
                     "%s: there is no model called '%s'", stipple_catalogue_path(catalogue), name);
}

stipple_status stipple_classifier_open(stipple_catalogue *catalogue, const char *model,
                                       stipple_classifier **classifier, stipple_error *error)
{
    *classifier = NULL;
    for (bool is_last = false;; is_last = true) {
        stipple_classifier *opened = array_zeroed(1, sizeof *opened);
        if (!opened)
            return FAIL_NO_MEMORY(error);
        const stipple_status status =
            open_named(catalogue, model ? model : STIPPLE_DEFAULT_MODEL, opened, error);
        if (status == STIPPLE_OK) {
            *classifier = opened;
            return STIPPLE_OK;
        }
        /* An added example may have been removed before its vector was read. */
        const bool has_lost_one = status == STIPPLE_NOT_FOUND && opened->changes.delta.count;
        stipple_classifier_close(opened);
        if (is_last || !has_lost_one)
            return status;
    }
}

void classifier_release(stipple_classifier *classifier)
{
    stored_model_release(&classifier->stored);
    text_list_release(&classifier->labels);
    model_release(&classifier->model);
    changes_release(&classifier->changes);
    model_release(&classifier->delta);
}

void stipple_classifier_close(stipple_classifier *classifier)
{
    if (classifier)
        classifier_release(classifier);
    free(classifier);
}

stipple_status stipple_classifier_set_confidence(stipple_classifier *classifier, double least,
                                                 stipple_error *error)
{
    if (!(least >= 0 && least <= 1))
        return FAIL(error, STIPPLE_INVALID, "a confidence must be from 0 to 1");
    classifier->least_confidence = least;
    return STIPPLE_OK;
}

stipple_status stipple_classifier_is_current(const stipple_classifier *classifier,
                                             stipple_catalogue *catalogue, bool *is_current,
                                             stipple_error *error)
{
    int64_t ticks = 0, id = 0, version = 0;
    TRY(label_clock_read(&catalogue->store, &ticks, error));
    TRY(stored_model_find(&catalogue->store, classifier->stored.options.model, &id, error));
    /* Restoring a backup can put the other two back to values that they have had. */
    TRY(store_schema_version(&catalogue->store, &version, error));
    *is_current = ticks == classifier->label_clock && id == classifier->stored.id &&
                  version == classifier->schema_version;
    return STIPPLE_OK;
}

const stipple_kind *stipple_classifier_kind(const stipple_classifier *classifier)
{
    return &classifier->kind.shape;
}

static void write_answer(const stipple_classifier *classifier, const struct prediction *prediction,
                         stipple_answer *answer)
{
    char *const *labels = classifier->labels.items;
    const struct candidate *first = &prediction->candidates[0];
    const bool is_named = prediction->candidate_count && first->confidence >= classifier->least_confidence;
    *answer = (stipple_answer){.label = is_named ? labels[first->class_index] : NULL,
                               .least_confidence = classifier->least_confidence,
                               .familiarity = prediction->familiarity,
                               .candidate_count = prediction->candidate_count,
                               .nearest_count = prediction->nearest_count};
    for (size_t i = 0; i < prediction->candidate_count; i++) {
        const struct candidate *candidate = &prediction->candidates[i];
        answer->candidates[i] =
            (struct stipple_candidate){labels[candidate->class_index], candidate->confidence};
    }
    for (size_t i = 0; i < prediction->nearest_count; i++) {
        const struct nearest_example *near = &prediction->nearest[i];
        answer->nearest[i] = (struct stipple_example){near->image, labels[near->class_index], near->distance};
    }
}

stipple_status stipple_classify(const stipple_classifier *classifier, const void *vectors, size_t count,
                                unsigned threads, stipple_answer *answers, stipple_error *error)
{
    const stipple_kind *kind = &classifier->kind.shape;
    const struct updated_model updated = {
        &classifier->model, classifier->changes.withdrawn, classifier->changes.withdrawn_count,
        classifier->delta.header ? &classifier->delta : NULL, kind_unrelated(&classifier->kind)};
    int8_t *bytes = array_new(size_min(count, BATCH), kind->length);
    struct prediction *predictions = array_new(size_min(count, BATCH), sizeof *predictions);
    stipple_status status = bytes && predictions ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t first = 0; first < count && status == STIPPLE_OK; first += BATCH) {
        const size_t batch = size_min(count - first, BATCH);
        vectors_to_bytes(kind, classifier->stored.vector_scale, (const uint8_t *)vectors + first * kind->size,
                         batch, bytes);
        status = predict(&updated, bytes, batch, threads, predictions, error);
        for (size_t i = 0; i < batch && status == STIPPLE_OK; i++)
            write_answer(classifier, &predictions[i], &answers[first + i]);
    }
    free(bytes);
    free(predictions);
    return status;
}

/* A classifier's SVM in LIBSVM's terms. */

stipple_status stipple_classifier_svm(const stipple_classifier *classifier, stipple_svm *svm,
                                      stipple_error *error)
{
    const struct model_header *header = classifier->model.header;
    if (!header->weight_size)
        return FAIL(error, STIPPLE_NOT_FOUND, "the model '%s' has no SVM; train it, on at least two labels",
                    classifier->stored.options.model);
    /* LIBSVM's linear kernel has no gamma, so the coefficients take it over. */
    const bool is_linear = !header->kernel.gaussian && header->kernel.offset == 0;
    const stipple_kernel curved =
        header->kernel.gaussian ? STIPPLE_KERNEL_GAUSSIAN : STIPPLE_KERNEL_POLYNOMIAL;
    *svm = (stipple_svm){
        .kernel = is_linear ? STIPPLE_KERNEL_LINEAR : curved,
        .degree = header->kernel.degree,
        .gamma = header->kernel.gamma,
        .coef0 = header->kernel.offset,
        .length = header->length,
        .class_count = header->class_count,
        .labels = (const char *const *)classifier->labels.items,
        .starts = classifier->model.starts,
        .inputs = classifier->model.inputs,
    };
    return STIPPLE_OK;
}

bool stipple_classifier_coefficients(const stipple_classifier *classifier, size_t class_index, size_t example,
                                     double *coefficients)
{
    const struct model_header *header = classifier->model.header;
    const double factor = !header->kernel.gaussian && header->kernel.offset == 0 ? header->kernel.gamma : 1;
    bool supports = false;
    for (uint32_t rival = 0; rival < header->class_count; rival++)
        if (rival != class_index) {
            *coefficients =
                factor * model_coefficient(&classifier->model, (uint32_t)class_index, rival, example);
            supports |= *coefficients++ != 0;
        }
    return supports;
}

double stipple_classifier_rho(const stipple_classifier *classifier, size_t first, size_t second)
{
    return model_rule(&classifier->model, (uint32_t)first, (uint32_t)second)->offset;
}

stipple_status stipple_classifier_inputs(const stipple_classifier *classifier, const void *vectors,
                                         size_t count, int8_t *inputs, stipple_error *error)
{
    const stipple_kind *kind = &classifier->kind.shape;
    int8_t *bytes = array_new(count, kind->length);
    if (!bytes)
        return FAIL_NO_MEMORY(error);
    vectors_to_bytes(kind, classifier->stored.vector_scale, vectors, count, bytes);
    model_inputs(&classifier->model, bytes, count, inputs);
    free(bytes);
    return STIPPLE_OK;
}
