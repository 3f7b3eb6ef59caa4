/* An evaluation's splits, scores and retrieval, on cases worked by hand. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/union_find.h"
#include "classify/evaluate/measures/measures.h"
#include "classify/examples/folds.h"

#include <math.h>

enum {
    MOST_IMAGES = 400,
    MOST_CLASSES = 8,
    A = 0,
    B,
    C,
    D,
    NONE = 99
};

static uint32_t parents[MOST_IMAGES]; /* the groups of the evaluation in hand, as a union-find */

static stipple_evaluation *empty_evaluation(void)
{
    stipple_evaluation *evaluation = calloc(1, sizeof *evaluation);
    assert_non_null(evaluation);
    evaluation->images = calloc(MOST_IMAGES, sizeof *evaluation->images);
    evaluation->memberships = calloc(2 * MOST_IMAGES, sizeof *evaluation->memberships);
    evaluation->classes = calloc(MOST_CLASSES, sizeof *evaluation->classes);
    return evaluation;
}

static void destroy(stipple_evaluation *evaluation)
{
    evaluation->class_count = 0;
    stipple_evaluation_release(evaluation);
    free(evaluation);
}

static stipple_evaluated_image *add(stipple_evaluation *evaluation, uint32_t label, uint32_t second_label)
{
    const uint32_t index = evaluation->image_count++;
    uint32_t *classes = evaluation->memberships + 2 * index;
    parents[index] = index;
    classes[0] = label;
    classes[1] = second_label;
    evaluation->class_count = MOST_CLASSES;
    evaluation->images[index] = (stipple_evaluated_image){
        .classes = classes, .class_count = second_label == NONE ? 1 : 2, .group = index};
    return &evaluation->images[index];
}

static void answer(stipple_evaluated_image *image, uint32_t candidate, bool is_named)
{
    image->fold = 1;
    image->candidate = candidate;
    image->is_named = is_named;
}

static void scores_worked_by_hand(void **state)
{
    stipple_evaluation *evaluation = empty_evaluation();
    for (uint32_t label = A; label <= C; label++)
        add(evaluation, label, NONE);
    answer(add(evaluation, A, NONE), A, true);
    answer(add(evaluation, A, NONE), A, false);
    answer(add(evaluation, A, NONE), B, true);
    answer(add(evaluation, B, NONE), B, true);
    answer(add(evaluation, A, B), B, true);
    answer(add(evaluation, C, NONE), A, true);
    answer(add(evaluation, C, NONE), A, false);
    answer(add(evaluation, D, NONE), A, false);
    answer(add(evaluation, D, NONE), C, true);
    assert_ok(scores_count(evaluation, 1, NULL));

    assert_int_equal(evaluation->tested_count, 7);
    assert_int_equal(evaluation->stranger_count, 2);
    assert_near(evaluation->accuracy, 4.0 / 7, 1e-12);
    assert_near(evaluation->named_accuracy, 3.0 / 7, 1e-12);
    assert_near(evaluation->unknown_share, 2.0 / 7, 1e-12);
    assert_near(evaluation->strangers_refused, 0.5, 1e-12);
    assert_near(evaluation->average_precision, (2.0 / 4 + 2.0 / 3 + 0) / 3, 1e-12);
    assert_near(evaluation->classes[A].accuracy, 3.0 / 4, 1e-12);
    assert_true(isnan(evaluation->classes[C].precision) && isnan(evaluation->classes[D].accuracy));
    assert_int_equal(evaluation->confusion_count, 2);
    const stipple_confusion *pairs = evaluation->confusions;
    assert_true(pairs[0].actual == C && pairs[0].predicted == A && pairs[0].count == 2);
    assert_true(pairs[1].actual == A && pairs[1].predicted == B && pairs[1].count == 1);
    destroy(evaluation);
}

static stipple_evaluation *along_a_line(const uint32_t *labels, size_t count)
{
    stipple_evaluation *evaluation = empty_evaluation();
    for (size_t i = 0; i < count; i++)
        add(evaluation, labels[i], NONE);
    return evaluation;
}

static void retrieval_worked_by_hand(void **state)
{
    const int8_t places[] = {0, 1, 2, 5, 9, 0};
    stipple_evaluation *evaluation = along_a_line((const uint32_t[]){A, B, A, B, C, A}, COUNT_OF(places));
    union_find_join(parents, 5, 0);
    assert_ok(groups_assign(evaluation, parents, NULL));
    const struct retrieval_request request = {{.length = 1, .unit = 1}, places, .most_queries = 100};
    assert_ok(retrieval_measure(evaluation, &request, &(struct work){0}, NULL));

    /*
     * The copies at 0 cannot find each other, and C has nothing to find. From 5, the tie goes to the lower
     * id.
     */
    const double from_0 = 1.0 / 2, from_1 = 1.0 / 4, from_2 = (1.0 / 2 + 2.0 / 3) / 2, from_5 = 1.0 / 2;
    assert_int_equal(evaluation->query_count, 5);
    assert_near(evaluation->retrieval_map, (2 * from_0 + from_1 + from_2 + from_5) / 5, 1e-12);
    destroy(evaluation);
}

static void a_neighbour_clears_a_suspect_but_a_copy_does_not(void **state)
{
    const int8_t places[] = {0, 0, 1, 2, 3, 4, 5, 6, 50, 51};
    stipple_evaluation *evaluation =
        along_a_line((const uint32_t[]){B, B, A, A, A, A, A, A, B, B}, COUNT_OF(places));
    union_find_join(parents, 0, 1);
    assert_ok(groups_assign(evaluation, parents, NULL));
    evaluation->images[0].is_suspect = evaluation->images[8].is_suspect = true;
    assert_ok(suspects_review(evaluation, &(struct space){.length = 1, .unit = 1}, places, 1, NULL));
    assert_true(evaluation->images[0].is_suspect && !evaluation->images[8].is_suspect);
    destroy(evaluation);
}

static size_t count_in_fold(const stipple_evaluation *evaluation, uint32_t label, uint32_t fold)
{
    size_t count = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        count += evaluation->images[i].fold == fold && image_has_class(&evaluation->images[i], label);
    return count;
}

static void each_class_gets_its_share(void **state)
{
    const size_t sizes[] = {1, 2, 3, 5, 10, 72}, taught[] = {1, 1, 1, 2, 4, 29};
    stipple_evaluation *evaluation = empty_evaluation();
    for (uint32_t label = 0; label < COUNT_OF(sizes); label++)
        for (size_t i = 0; i < sizes[label]; i++)
            add(evaluation, label, NONE);
    assert_ok(groups_assign(evaluation, parents, NULL));
    assert_ok(split_by_class(evaluation, 0, 0.4, 1, NULL));
    for (uint32_t label = 0; label < COUNT_OF(sizes); label++)
        assert_int_equal(count_in_fold(evaluation, label, 0), taught[label]);

    assert_ok(split_by_class(evaluation, 0, 0.99, 1, NULL));
    for (uint32_t label = 0; label < COUNT_OF(sizes); label++)
        assert_int_equal(count_in_fold(evaluation, label, 1), sizes[label] > 1);

    assert_ok(split_by_class(evaluation, 5, 0, 1, NULL));
    assert_int_equal(count_in_fold(evaluation, 0, 0), 1);
    for (uint32_t label = 1; label < COUNT_OF(sizes); label++)
        for (uint32_t fold = 1; fold <= 5; fold++)
            assert_in_range(count_in_fold(evaluation, label, fold), sizes[label] / 5, (sizes[label] + 4) / 5);
    destroy(evaluation);
}

static void no_split_divides_a_group(void **state)
{
    for (uint32_t seed = 0; seed < 200; seed++) {
        struct random random = {seed};
        stipple_evaluation *evaluation = empty_evaluation();
        const uint32_t count = 2 + random_below(&random, MOST_IMAGES - 2);
        uint32_t pairs[MOST_IMAGES / 3][2];
        for (size_t i = 0; i < count; i++)
            add(evaluation, random_below(&random, 5), i % 3 ? NONE : 5 + random_below(&random, 3))->fold =
                random_below(&random, 2);
        for (size_t i = 0; i < count / 3; i++) {
            pairs[i][0] = random_below(&random, count);
            pairs[i][1] = random_below(&random, count);
            union_find_join(parents, pairs[i][0], pairs[i][1]);
        }
        assert_ok(groups_assign(evaluation, parents, NULL));
        if (seed % 3 == 0)
            split_leave_out_copies(evaluation);
        else
            assert_ok(split_by_class(evaluation, seed % 3 == 1 ? 0 : 4, 0.4, seed, NULL));
        for (size_t i = 0; i < count / 3; i++)
            for (size_t side = 0; side < 2; side++) {
                const uint32_t fold = evaluation->images[pairs[i][side]].fold;
                assert_true(fold <= 4);
                assert_false(fold && image_is_taught(&evaluation->images[pairs[i][!side]], fold));
            }
        destroy(evaluation);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_worked_by_hand),
        cmocka_unit_test(retrieval_worked_by_hand),
        cmocka_unit_test(a_neighbour_clears_a_suspect_but_a_copy_does_not),
        cmocka_unit_test(each_class_gets_its_share),
        cmocka_unit_test(no_split_divides_a_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
