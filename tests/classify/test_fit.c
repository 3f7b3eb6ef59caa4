/* Fitting the SVM with given parameters, and its agreement with LIBSVM. */
#include "support/test.h"

#include "base/memory.h"
#include "classify/svm/predict.h"
#include "classify/svm/solver.h"
#include "classify/svm/train.h"
#include "support/clusters.h"

#include <libsvm/svm.h>

#include <math.h>

static const struct fit_settings cubic = {.kernel = {.degree = 3, .gamma = 1, .offset = 1}, .cost = 10};

static struct model fit(const struct examples *examples, struct fit_settings settings, unsigned threads)
{
    struct model model;
    const struct examples no_augmented = examples_like(examples);
    assert_ok(
        model_fit(examples, &no_augmented, &settings, &(struct work){.threads = threads}, &model, NULL));
    return model;
}

static struct prediction *predict_all(const struct model *model, const struct examples *queries)
{
    struct prediction *predictions = array_new(queries->count, sizeof *predictions);
    assert_non_null(predictions);
    assert_ok(predict(&(struct updated_model){.model = model}, queries->vectors, queries->count, 2,
                      predictions, NULL));
    return predictions;
}

static double accuracy(const struct model *model, const struct examples *queries)
{
    struct prediction *predictions = predict_all(model, queries);
    double right = 0;
    for (size_t q = 0; q < queries->count; q++)
        right += predictions[q].candidates[0].class_index == queries->items[q].class_index;
    free(predictions);
    return right / (double)queries->count;
}

/* The examples as the model sees them, in LIBSVM's form. */
static struct svm_problem to_libsvm(const struct model *model, const struct examples *examples)
{
    const size_t count = examples->count, length = examples->length;
    struct svm_problem problem = {(int)count, array_new(count, sizeof(double)),
                                  array_new(count, sizeof(void *))};
    struct svm_node *nodes = array_new(count * (length + 1), sizeof *nodes);
    int8_t *inputs = array_new(count, length);
    assert_true(problem.x && problem.y && nodes && inputs && count > 0);
    model_inputs(model, examples->vectors, count, inputs);
    for (size_t e = 0; e < count; e++) {
        problem.y[e] = examples->items[e].class_index;
        problem.x[e] = nodes + e * (length + 1);
        for (size_t i = 0; i < length; i++)
            problem.x[e][i] = (struct svm_node){(int)i + 1, inputs[e * length + i]};
        problem.x[e][length].index = -1;
    }
    free(inputs);
    return problem;
}

static void release_libsvm(struct svm_problem *problem)
{
    free(problem->x[0]);
    free(problem->x);
    free(problem->y);
}

/* The share of new queries on which we answer as svm_train and svm_predict do. */
static double agreement(struct clusters clusters, uint32_t classes, size_t each, struct fit_settings settings)
{
    struct examples examples = clusters_make(&clusters, classes, each);
    struct examples queries = clusters_make(&clusters, classes, 1000 / classes);
    struct model model = fit(&examples, settings, 2);
    struct prediction *predictions = predict_all(&model, &queries);

    const struct kernel *kernel = &model.header->kernel;
    const struct svm_parameter parameters = {.kernel_type = kernel->gaussian ? RBF : POLY,
                                             .degree = (int)kernel->degree,
                                             .gamma = kernel->gamma,
                                             .coef0 = kernel->offset,
                                             .C = settings.cost,
                                             .cache_size = 50,
                                             .eps = 0.001,
                                             .shrinking = 1};
    struct svm_problem training = to_libsvm(&model, &examples), asked = to_libsvm(&model, &queries);
    struct svm_model *reference = svm_train(&training, &parameters);
    double same = 0;
    for (int q = 0; q < asked.l; q++)
        same += svm_predict(reference, asked.x[q]) == predictions[q].candidates[0].class_index;

    svm_free_and_destroy_model(&reference);
    release_libsvm(&training);
    release_libsvm(&asked);
    free(predictions);
    model_release(&model);
    examples_release(&examples);
    examples_release(&queries);
    return same / asked.l;
}

/* The classes overlap so much that many votes are close or tied. */
static void every_kernel_answers_as_libsvm_does(void **state)
{
    const struct fit_settings settings[] = {
        cubic,
        {.kernel = {.degree = 1, .gamma = 1}, .cost = 1},
        {.kernel = {.gaussian = 1, .degree = 1, .gamma = 2}, .cost = 10},
        {.kernel = {.degree = 2, .gamma = 1, .offset = 1}, .cost = 10, .whitening = 0.8},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        assert_true(agreement((struct clusters){.length = 37, .noise = 3}, 20, 11, settings[i]) >= 0.999);
}

static void a_pair_beyond_one_matrix_is_still_solved_exactly(void **state)
{
    assert_true(agreement((struct clusters){.length = 24, .noise = 1.6}, 2, SOLVER_CAPACITY, cubic) >= 0.999);
}

static void shards_take_over_where_the_support_vectors_do_not_fit(void **state)
{
    struct clusters clusters = {.length = 24, .noise = 5};
    struct examples examples = clusters_make(&clusters, 2, SOLVER_CAPACITY),
                    queries = clusters_make(&clusters, 2, 500);
    struct model model =
        fit(&examples, (struct fit_settings){.kernel = {.degree = 1, .gamma = 1}, .cost = 0.1}, 1);
    size_t support = 0;
    for (uint32_t e = 0; e < examples.count; e++)
        support += model_coefficient(&model, e >= SOLVER_CAPACITY, e < SOLVER_CAPACITY, e) != 0;
    assert_true(support > SOLVER_CAPACITY);
    assert_true(accuracy(&model, &queries) > 0.7);
    model_release(&model);
    examples_release(&examples);
    examples_release(&queries);
}

static void the_thread_count_changes_no_byte(void **state)
{
    struct examples examples = clusters_make(&(struct clusters){.length = 50, .noise = 2}, 9, 13);
    struct model one = fit(&examples, cubic, 1), three = fit(&examples, cubic, 3);
    assert_int_equal(one.size, three.size);
    assert_memory_equal(one.header, three.header, one.size);
    model_release(&one);
    model_release(&three);
    examples_release(&examples);
}

static void balanced_weights_keep_a_small_class_in_play(void **state)
{
    struct clusters clusters = {.length = 40, .noise = 2};
    struct examples examples = {0}, queries = {0};
    clusters_add(&clusters, &examples, 0, 300);
    clusters_add(&clusters, &examples, 1, 9);
    clusters_add(&clusters, &queries, 1, 200);
    struct fit_settings settings = {.kernel = {.degree = 1, .gamma = 1}, .cost = 0.1};
    struct model equal = fit(&examples, settings, 1);
    settings.balanced = true;
    struct model balanced = fit(&examples, settings, 1);
    assert_true(accuracy(&equal, &queries) < 0.2 && accuracy(&balanced, &queries) > 0.7);
    model_release(&equal);
    model_release(&balanced);
    examples_release(&examples);
    examples_release(&queries);
}

static void an_image_with_two_labels_counts_for_the_rarer(void **state)
{
    struct clusters clusters = {.length = 64, .noise = 0.5};
    struct examples examples = clusters_make(&clusters, 2, 10), queries = clusters_make(&clusters, 2, 20);
    struct examples both = examples_like(&examples);
    for (size_t e = 0; e < examples.count; e++) {
        struct example broad = examples.items[e];
        broad.class_index = 0;
        assert_ok(examples_add(&both, broad, examples_vector(&examples, e), NULL));
        if (examples.items[e].class_index == 1)
            assert_ok(examples_copy(&both, &examples, e, NULL));
    }
    struct model model = fit(&both, cubic, 1);
    assert_true(accuracy(&model, &queries) == 1);
    model_release(&model);
    examples_release(&both);
    examples_release(&examples);
    examples_release(&queries);
}

/* The first eight values swing widely within every class, and drown the others. */
static struct examples with_nuisance(struct clusters *clusters, size_t each)
{
    struct examples examples = clusters_make(clusters, 12, each);
    for (size_t i = 0; i < examples.count * examples.length; i++) {
        const uint32_t swing = (uint32_t)(i + clusters->next_seed) * 2654435761u;
        examples.vectors[i] =
            (int8_t)(i % examples.length < 8 ? (int)(swing * swing >> 24) - 128 : examples.vectors[i] / 4);
    }
    return examples;
}

static void whitening_discounts_what_varies_within_classes(void **state)
{
    struct clusters clusters = {.length = 64, .noise = 0.5};
    struct examples examples = with_nuisance(&clusters, 8), queries = with_nuisance(&clusters, 30);
    struct fit_settings settings = cubic;
    settings.neighbours_only = true;
    struct model plain = fit(&examples, settings, 1);
    settings.whitening = 0.95;
    struct model whitened = fit(&examples, settings, 1);
    assert_true(accuracy(&plain, &queries) < 0.6 && accuracy(&whitened, &queries) > 0.98);
    model_release(&plain);
    model_release(&whitened);
    examples_release(&examples);
    examples_release(&queries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_answers_as_libsvm_does),
        cmocka_unit_test(a_pair_beyond_one_matrix_is_still_solved_exactly),
        cmocka_unit_test(shards_take_over_where_the_support_vectors_do_not_fit),
        cmocka_unit_test(the_thread_count_changes_no_byte),
        cmocka_unit_test(balanced_weights_keep_a_small_class_in_play),
        cmocka_unit_test(an_image_with_two_labels_counts_for_the_rarer),
        cmocka_unit_test(whitening_discounts_what_varies_within_classes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
