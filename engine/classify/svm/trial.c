/*
 * Settings are compared by Brier's score (1950), the squared error of the confidences. Accuracy would tie
 * wherever the examples are easy, and the logarithmic score would let a few wrong labels decide.
 */
#include "classify/svm/trial.h"

#include "base/memory.h"
#include "classify/svm/judge.h"

#include <math.h>

/* The sharpnesses tried are 1, 1.5, 2, 3, 4, 6 ...: two interleaved series that double. */
enum {
    SHARPNESSES = 10
};

static double sharpness_at(size_t index)
{
    return (index % 2 ? 1.5 : 1) * (1 << index / 2);
}

struct tally {
    double losses[SHARPNESSES];
    double weight;
    size_t tested;
    size_t right;
};

struct testing {
    const struct fold *fold;
    const struct model *model;
    struct tally *tallies; /* one a batch, so that the sums do not depend on the threads */
};

static bool has_label(const struct fold *fold, int64_t image, uint32_t class_index)
{
    for (size_t e = 0; e < fold->held_examples; e++)
        if (fold->held.items[e].image == image && fold->held.items[e].class_index == class_index)
            return true;
    return false;
}

static void add_losses(const struct judge *judge, uint32_t truth, double weight, struct tally *tally)
{
    double sums[SHARPNESSES] = {0}, squares[SHARPNESSES] = {0}, of_truth[SHARPNESSES] = {0};
    for (uint32_t c = 0; c < judge->class_count; c++) {
        const double root = expf((float)(-0.5 * fmin(judge->margins[c], 10)));
        double odds[SHARPNESSES] = {root * root, root * root * root};
        for (size_t s = 0; s < SHARPNESSES; s++) {
            if (s >= 2)
                odds[s] = odds[s - 2] * odds[s - 2];
            sums[s] += odds[s];
            squares[s] += odds[s] * odds[s];
            if (c == truth)
                of_truth[s] = odds[s];
        }
    }
    for (size_t s = 0; s < SHARPNESSES; s++)
        tally->losses[s] += weight * (1 - 2 * of_truth[s] / sums[s] + squares[s] / (sums[s] * sums[s]));
    tally->weight += weight;
}

static void test_one(const struct testing *testing, struct judge *judge, size_t index, struct tally *tally)
{
    const struct example *example = &testing->fold->held.items[index];
    const uint32_t winner = judge_decide(judge, index % SCAN_BATCH);
    if (winner == NO_CLASS)
        return;
    const bool is_right = winner == example->class_index || has_label(testing->fold, example->image, winner);
    const bool is_edit = index >= testing->fold->held_examples;
    const double class_size = fmax(model_class_size(testing->model, example->class_index), 1);
    const double weight = is_edit ? 1. / PROFILE_MAX_ROWS : 1 / class_size;
    add_losses(judge, is_right ? winner : example->class_index, weight, tally);
    tally->tested += !is_edit;
    tally->right += !is_edit && is_right;
}

static stipple_status test_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct testing *testing = context;
    const size_t first = batch * SCAN_BATCH, count = size_min(SCAN_BATCH, testing->fold->held.count - first);
    struct judge judge;
    const stipple_status status =
        judge_create(&judge, &(struct knowledge){.model = testing->model}, count, error);
    if (status == STIPPLE_OK) {
        judge_load(&judge, examples_vector(&testing->fold->held, first), count);
        for (size_t i = first; i < first + count; i++)
            test_one(testing, &judge, i, &testing->tallies[batch]);
    }
    judge_release(&judge);
    return status;
}

static stipple_status test_fold(const struct fold *fold, const struct model *model, unsigned threads,
                                struct tally *total, stipple_error *error)
{
    const size_t batches = (fold->held.count + SCAN_BATCH - 1) / SCAN_BATCH;
    struct testing testing = {fold, model, array_zeroed(batches, sizeof(struct tally))};
    if (!testing.tallies)
        return FAIL_NO_MEMORY(error);
    const stipple_status status = parallel_for(threads, batches, test_batch, &testing, error);
    for (const struct tally *tally = testing.tallies; tally < testing.tallies + batches; tally++) {
        for (size_t s = 0; s < SHARPNESSES; s++)
            total->losses[s] += tally->losses[s];
        total->weight += tally->weight;
        total->tested += tally->tested;
        total->right += tally->right;
    }
    free(testing.tallies);
    return status;
}

/* No mistakes in n tests show only that they are rarer than about 1 in n, which bounds the sharpness. */
static void conclude(struct trial *trial, const struct tally *total, uint32_t class_count)
{
    const double sharpest = 1.5 * log((double)(total->tested + 10) * class_count);
    trial->tested = total->tested;
    trial->right = total->right;
    for (size_t s = 0; s < SHARPNESSES && sharpness_at(s) <= sharpest && total->weight > 0; s++)
        if (s == 0 || total->losses[s] / total->weight < trial->loss) {
            trial->loss = total->losses[s] / total->weight;
            trial->sharpness = sharpness_at(s);
        }
}

stipple_status trial_run(struct trial *trial, const struct fold folds[FOLD_COUNT],
                         const struct trial *earlier, unsigned threads, stipple_error *error)
{
    struct tally total = {0};
    for (size_t f = 0; f < FOLD_COUNT; f++) {
        if (!folds[f].held.count || !folds[f].taught.count)
            continue;
        struct fit_settings settings = parameters_settings(&trial->parameters);
        if (earlier && earlier->parameters.whitening == trial->parameters.whitening &&
            earlier->models[f].whitening.length)
            settings.borrowed_whitening = &earlier->models[f].whitening;
        TRY(model_fit(&folds[f].taught, &folds[f].taught_edits, &settings, &(struct work){.threads = threads},
                      &trial->models[f], error));
        TRY(test_fold(&folds[f], &trial->models[f], threads, &total, error));
    }
    conclude(trial, &total, folds[0].taught.class_count);
    return STIPPLE_OK;
}

void trial_release(struct trial *trial)
{
    for (size_t f = 0; f < FOLD_COUNT; f++)
        model_release(&trial->models[f]);
}
