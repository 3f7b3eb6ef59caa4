/* A model's stored bytes: loading them, and surviving damage to them. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "classify/svm/predict.h"
#include "classify/svm/train.h"
#include "support/clusters.h"

#include <string.h>

/* A small model with every section: an SVM, profiles and both whitenings. */
static struct model small_model(struct examples *examples)
{
    struct clusters clusters = {.length = 8, .noise = 0.3};
    *examples = clusters_make(&clusters, 3, 4);
    clusters = (struct clusters){.length = 8, .noise = 0.5};
    struct examples augmented = clusters_make(&clusters, 3, 4);
    struct model model;
    stipple_training training;
    assert_ok(model_train(examples, &augmented, &(stipple_train_options){.parameters.whitening = 0.5},
                          &(struct work){0}, &model, &training, NULL));
    examples_release(&augmented);
    return model;
}

static uint8_t *copy_of(const struct model *model, size_t size)
{
    uint8_t *bytes = array_zeroed(size, 1);
    assert_non_null(bytes);
    memcpy(bytes, model->header, size_min(size, model->size));
    return bytes;
}

static void only_the_exact_size_is_accepted(void **state)
{
    struct examples examples;
    struct model model = small_model(&examples), loaded;
    for (size_t size = 0; size < model.size + 20; size++) {
        const stipple_status status = model_adopt(&loaded, copy_of(&model, size), size, NULL);
        assert_int_equal(status, size == model.size ? STIPPLE_OK : STIPPLE_DAMAGED);
        model_release(&loaded);
    }
    model_release(&model);
    examples_release(&examples);
}

static void the_first_format_is_converted(void **state)
{
    struct examples examples;
    struct model model = small_model(&examples), loaded;
    const double threshold = 0.8, typical_spread = 0.25, rival = 0.5, sharpness = 7;
    const double calibration[] = {threshold, typical_spread, rival, 0, sharpness};
    const size_t head = offsetof(struct model_header, calibration), body = model.size - sizeof *model.header;
    const size_t size = head + sizeof calibration + body;
    uint8_t *bytes = copy_of(&model, size);
    memcpy(bytes, (const uint8_t[]){'s', 't', 'm', '1'}, 4);
    memcpy(bytes + head, calibration, sizeof calibration);
    memcpy(bytes + size - body, model.header + 1, body);
    assert_ok(model_adopt(&loaded, bytes, size, NULL));
    for (uint32_t c = 0; c < model.header->class_count; c++)
        assert_near(loaded.limits[c], threshold * (model.limits[c] + 1.5 * typical_spread), 1e-6);
    assert_near(loaded.header->calibration.sharpness, sharpness, 1e-12);
    assert_memory_equal(loaded.inputs, model.inputs, examples.count * examples.length);
    model_release(&loaded);
    model_release(&model);
    examples_release(&examples);
}

static void check_prediction(const struct model *model, const struct prediction *prediction)
{
    assert_true(prediction->familiarity >= 0 && prediction->familiarity <= 1);
    for (size_t i = 0; i < prediction->candidate_count; i++) {
        assert_true(prediction->candidates[i].class_index < model->header->class_count);
        assert_true(prediction->candidates[i].confidence >= 0 && prediction->candidates[i].confidence <= 1);
    }
    for (size_t i = 0; i < prediction->nearest_count; i++)
        assert_true(prediction->nearest[i].distance >= 0);
}

/* Runs of 0xff make NaNs and the largest counts. */
static void damage_is_refused_or_gives_sane_answers(void **state)
{
    struct examples examples;
    struct model model = small_model(&examples), loaded;
    struct random random = {1};
    size_t refused = 0;
    for (size_t round = 0; round < 4 * model.size; round++) {
        uint8_t *bytes = copy_of(&model, model.size);
        const size_t place = round / 4, run = size_min(1 + random_below(&random, 8), model.size - place);
        memset(bytes + place, round % 2 ? 0xff : (int)random_below(&random, 256), run);
        if (model_adopt(&loaded, bytes, model.size, NULL) != STIPPLE_OK) {
            refused++;
            continue;
        }
        struct prediction predictions[12];
        assert_ok(
            predict(&(struct updated_model){.model = &loaded}, examples.vectors, 12, 1, predictions, NULL));
        for (size_t q = 0; q < 12; q++)
            check_prediction(&loaded, &predictions[q]);
        model_release(&loaded);
    }
    assert_true(refused > 100);
    model_release(&model);
    examples_release(&examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_exact_size_is_accepted),
        cmocka_unit_test(the_first_format_is_converted),
        cmocka_unit_test(damage_is_refused_or_gives_sane_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
