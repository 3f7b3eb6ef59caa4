/* Training: folds, the choice of parameters, the vote, and the limits for unknown things. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "classify/examples/folds.h"
#include "classify/svm/predict.h"
#include "classify/svm/train.h"
#include "support/clusters.h"

#include <math.h>

static struct model train(const struct examples *examples, stipple_train_options options,
                          stipple_training *training)
{
    const struct examples no_augmented = examples_like(examples);
    struct model model;
    assert_ok(model_train(examples, &no_augmented, &options, &(struct work){0}, &model, training, NULL));
    return model;
}

/* Means over some queries, which it releases. */
struct outcome {
    double right;
    double known;
    double confidence;
};

static struct outcome ask(const struct model *model, struct examples queries)
{
    struct outcome mean = {0};
    const double share = 1 / (double)queries.count;
    for (size_t q = 0; q < queries.count; q++) {
        struct prediction prediction;
        assert_ok(predict(&(struct updated_model){.model = model}, examples_vector(&queries, q), 1, 1,
                          &prediction, NULL));
        mean.right += share * (prediction.candidates[0].class_index == queries.items[q].class_index);
        mean.known += share * (prediction.candidates[0].confidence >= STIPPLE_DEFAULT_CONFIDENCE);
        mean.confidence += share * prediction.candidates[0].confidence;
    }
    examples_release(&queries);
    return mean;
}

static void the_limits_follow_the_scale_of_the_data(void **state)
{
    const double noises[] = {0.1, 0.4, 0.9};
    for (size_t i = 0; i < COUNT_OF(noises); i++) {
        struct clusters clusters = {.length = 128, .noise = noises[i]};
        struct examples examples = clusters_make(&clusters, 12, 10), strangers = {0};
        for (uint32_t c = 100; c < 300; c++)
            clusters_add(&clusters, &strangers, c, 1);
        stipple_training training;
        struct model model = train(&examples, (stipple_train_options){0}, &training);
        assert_true(ask(&model, clusters_make(&clusters, 12, 30)).known > 0.9);
        assert_true(ask(&model, strangers).known < 0.05);
        model_release(&model);
        examples_release(&examples);
    }
}

/* Asks about new views, which stray further than the examples do, so that many lie near their limit. */
static double share_named(const struct examples *examples, uint32_t class_count, stipple_kernel kernel)
{
    stipple_training training;
    struct model model = train(examples, (stipple_train_options){.parameters.kernel = kernel}, &training);
    struct examples views = {0};
    for (int step = 0; step < 20; step++) {
        struct clusters clusters = {
            .length = 64, .noise = 0.2 + 0.07 * step, .next_seed = 1000 * (1 + (uint64_t)step)};
        for (uint32_t c = 0; c < class_count; c++)
            clusters_add(&clusters, &views, c, 3);
    }
    const double named = ask(&model, views).known;
    model_release(&model);
    return named;
}

/* The newcomer is narrow or broad, small or large, and alone or with a twin under another label. */
static void another_class_leaves_the_answers_for_the_rest(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 24; round++) {
        const uint32_t classes = 1 + random_below(&random, 12);
        const stipple_kernel kernel = round % 2 ? STIPPLE_KERNEL_NEAREST : STIPPLE_KERNEL_POLYNOMIAL;
        struct clusters clusters = {.length = 64, .noise = 0.2};
        struct examples examples = clusters_make(&clusters, classes, 6);
        const double before = share_named(&examples, classes, kernel);
        assert_true(before > 0.3 && before < 0.9);

        clusters.noise = round % 3 ? 0.2 : 1.5;
        const size_t first = examples.count;
        clusters_add(&clusters, &examples, classes, 2 + random_below(&random, 30));
        for (size_t e = first; e < examples.count && round % 3 == 1; e += 2)
            examples.items[e].class_index = classes + 1;
        examples.class_count += round % 3 == 1;
        assert_near(share_named(&examples, classes, kernel), before, 0.15);
        examples_release(&examples);
    }
}

/* Two broad classes, and unrelated pictures that fit their profiles but gather somewhere else. */
static void unrelated_photos_count_against_a_name(void **state)
{
    struct clusters clusters = {.length = 64, .noise = 1}, narrow = {.length = 64, .noise = 0.2};
    struct examples examples = clusters_make(&clusters, 2, 40), table = {0};
    clusters_add(&narrow, &table, 9, 8);
    stipple_training training;
    struct model model = train(&examples, (stipple_train_options){0}, &training);
    for (size_t q = 0; q < 4; q++) {
        int8_t blend[64];
        for (size_t i = 0; i < sizeof blend; i++)
            blend[i] =
                nearest_byte(0.65 * examples_vector(&table, q)[i] + 0.76 * examples_vector(&examples, q)[i]);
        struct prediction alone, opposed, example;
        const struct updated_model updated = {.model = &model, .unrelated = {table.vectors, table.count}};
        assert_ok(predict(&(struct updated_model){.model = &model}, blend, 1, 1, &alone, NULL));
        assert_ok(predict(&updated, blend, 1, 1, &opposed, NULL));
        assert_ok(predict(&updated, examples_vector(&examples, q), 1, 1, &example, NULL));
        assert_true(alone.familiarity > 0.5 && opposed.familiarity < 0.1 && example.familiarity > 0.9);
    }
    model_release(&model);
    examples_release(&examples);
    examples_release(&table);
}

static void confidence_and_the_report_match_the_accuracy(void **state)
{
    struct clusters clusters = {.length = 64, .noise = 3};
    struct examples examples = clusters_make(&clusters, 8, 60);
    stipple_training training;
    struct model model = train(&examples, (stipple_train_options){.always_name = true}, &training);
    const struct outcome outcome = ask(&model, clusters_make(&clusters, 8, 150));
    assert_true(outcome.right > 0.6 && outcome.right < 0.9);
    assert_near(outcome.confidence, outcome.right, 0.1);
    /* The folds are made hard on purpose. */
    assert_true(training.accuracy < outcome.right && training.accuracy > outcome.right - 0.2);
    model_release(&model);
    examples_release(&examples);
}

/* Rings about one centre differ only in length, which whitening throws away. */
static void tuning_leaves_the_usual_values_when_the_data_asks(void **state)
{
    struct examples examples = {.length = 2, .unit = 100};
    struct random random = {1};
    for (int64_t e = 0; e < 600; e++) {
        const double angle = 2 * M_PI * random_unit(&random), radius = 20 * (double)(1 + e % 6);
        const int8_t vector[] = {(int8_t)(radius * cos(angle)), (int8_t)(radius * sin(angle))};
        assert_ok(examples_add(&examples, (struct example){e, e, e % 2}, vector, NULL));
    }
    stipple_training training;
    struct model model =
        train(&examples, (stipple_train_options){.parameters.kernel = STIPPLE_KERNEL_GAUSSIAN}, &training);
    assert_true(training.parameters.whitening == STIPPLE_NO_WHITENING);
    assert_true(training.parameters.gamma > 1);
    assert_true(ask(&model, examples).right > 0.95);
    model_release(&model);
}

static bool has_group(const struct examples *examples, int64_t group)
{
    for (size_t e = 0; e < examples->count; e++)
        if (examples->items[e].group == group)
            return true;
    return false;
}

static void a_group_and_its_copies_are_held_out_together(void **state)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        struct examples examples = clusters_make(&(struct clusters){.length = 16, .noise = 1}, 5, 12);
        for (size_t e = 0; e < examples.count; e++)
            examples.items[e].group = (int64_t)(e / (1 + seed % 4));
        struct fold folds[FOLD_COUNT];
        assert_ok(folds_make(&examples, &examples, seed, folds, NULL));
        size_t held = 0;
        for (const struct fold *fold = folds; fold < folds + FOLD_COUNT; fold++) {
            held += fold->held_examples;
            assert_int_equal(fold->training.count + fold->held_examples, examples.count);
            for (size_t e = 0; e < fold->held.count; e++)
                assert_false(has_group(&fold->training, fold->held.items[e].group) ||
                             has_group(&fold->training_augmented, fold->held.items[e].group));
        }
        assert_int_equal(held, examples.count);
        folds_release(folds);
        examples_release(&examples);
    }
}

/* With no weights, the offsets alone decide the pairs, so any tournament can be posed, ties included. */
static void the_vote_finds_the_winner_of_any_tournament(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        const uint32_t classes = 2 + random_below(&random, 11);
        struct model model;
        assert_ok(model_create(
            &model, &(struct model_header){.length = 1, .class_count = classes, .weight_size = 2}, NULL));
        uint32_t wins[12] = {0}, contenders[12], winner = 0;
        for (uint32_t first = 0; first < classes; first++) {
            for (uint32_t second = first + 1; second < classes; second++) {
                const int offset = (int)random_below(&random, 5) - 2;
                model_rule(&model, first, second)->offset = (float)offset;
                wins[offset < 0 ? first : second]++;
            }
            winner = wins[first] > wins[winner] ? first : winner;
            contenders[first] = first;
        }
        random_shuffle(&random, contenders, classes);
        double margins[12];
        assert_int_equal(vote(&(struct voting){&model, kernels_get(), margins, contenders, classes}, margins),
                         winner);
        model_release(&model);
    }
}

static bool stop_at_once(void *context, const char *stage, uint64_t done, uint64_t total)
{
    return false;
}

static void training_can_be_stopped(void **state)
{
    struct examples examples = clusters_make(&(struct clusters){.length = 16, .noise = 1}, 5, 6);
    const struct examples no_augmented = examples_like(&examples);
    struct model model;
    stipple_training training;
    assert_int_equal(model_train(&examples, &no_augmented, &(stipple_train_options){0},
                                 &(struct work){.threads = 1, .progress = stop_at_once}, &model, &training,
                                 NULL),
                     STIPPLE_CANCELLED);
    assert_null(model.header);
    examples_release(&examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limits_follow_the_scale_of_the_data),
        cmocka_unit_test(another_class_leaves_the_answers_for_the_rest),
        cmocka_unit_test(unrelated_photos_count_against_a_name),
        cmocka_unit_test(confidence_and_the_report_match_the_accuracy),
        cmocka_unit_test(tuning_leaves_the_usual_values_when_the_data_asks),
        cmocka_unit_test(a_group_and_its_copies_are_held_out_together),
        cmocka_unit_test(the_vote_finds_the_winner_of_any_tournament),
        cmocka_unit_test(training_can_be_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
