/* Checking the SVM's parameters, and choosing by cross-validation those that a user left open. */
#include "classify/svm/train.h"

#include "base/memory.h"
#include "classify/examples/folds.h"
#include "classify/svm/predict.h"

#include <math.h>

#define SMALLEST 1e-4
#define LARGEST 1e4

const char *stipple_kernel_name(stipple_kernel kernel)
{
    static const char *const names[] = {NULL, "polynomial", "gaussian", "linear", "nearest"};
    return (size_t)kernel < COUNT_OF(names) ? names[kernel] : NULL;
}

static bool is_open_or_moderate(double value)
{
    return value == 0 || (value >= SMALLEST && value <= LARGEST);
}

stipple_status parameters_check(const stipple_parameters *parameters, stipple_error *error)
{
    const stipple_kernel kernel = parameters->kernel;
    if ((unsigned)kernel > STIPPLE_KERNEL_NEAREST ||
        (unsigned)parameters->class_weights > STIPPLE_WEIGHTS_BALANCED)
        return FAIL(error, STIPPLE_INVALID, "there is no such kernel, or no such class weights");
    if (parameters->degree > KERNEL_MAX_DEGREE)
        return FAIL(error, STIPPLE_INVALID, "the degree must be from 1 to %d", KERNEL_MAX_DEGREE);
    if (!is_open_or_moderate(parameters->gamma) || !is_open_or_moderate(parameters->cost))
        return FAIL(error, STIPPLE_INVALID, "gamma and the cost must be from %g to %g", SMALLEST, LARGEST);
    if (parameters->whitening != STIPPLE_NO_WHITENING &&
        !(parameters->whitening >= 0 && parameters->whitening <= 0.999))
        return FAIL(error, STIPPLE_INVALID, "the whitening's strength must be from 0 to 0.999");
    if ((parameters->degree && kernel > STIPPLE_KERNEL_POLYNOMIAL) ||
        (parameters->gamma != 0 && kernel > STIPPLE_KERNEL_GAUSSIAN))
        return FAIL(error, STIPPLE_INVALID, "the %s kernel has no %s", stipple_kernel_name(kernel),
                    parameters->degree ? "degree" : "gamma");
    return STIPPLE_OK;
}

/* Gives the usual value to each that is open and applies. A kernel left open becomes the polynomial. */
static stipple_parameters parameters_complete(const stipple_parameters *given)
{
    stipple_parameters complete = *given;
    if (!complete.kernel)
        complete.kernel = STIPPLE_KERNEL_POLYNOMIAL;
    if (!complete.degree && complete.kernel == STIPPLE_KERNEL_POLYNOMIAL)
        complete.degree = 3;
    if (complete.gamma == 0 && complete.kernel <= STIPPLE_KERNEL_GAUSSIAN)
        complete.gamma = 1;
    if (complete.cost == 0 && complete.kernel != STIPPLE_KERNEL_NEAREST)
        complete.cost = 10;
    if (!complete.class_weights && complete.kernel != STIPPLE_KERNEL_NEAREST)
        complete.class_weights = STIPPLE_WEIGHTS_BALANCED;
    if (complete.whitening == 0)
        complete.whitening = 0.5;
    return complete;
}

struct fit_settings parameters_settings(const stipple_parameters *parameters)
{
    return (struct fit_settings){
        .neighbours_only = parameters->kernel == STIPPLE_KERNEL_NEAREST,
        .kernel = {.gaussian = parameters->kernel == STIPPLE_KERNEL_GAUSSIAN,
                   .degree = parameters->degree ? parameters->degree : 1,
                   .gamma = parameters->gamma > 0 ? parameters->gamma : 1,
                   .offset = parameters->kernel == STIPPLE_KERNEL_POLYNOMIAL},
        .cost = parameters->cost,
        .balanced = parameters->class_weights == STIPPLE_WEIGHTS_BALANCED,
        .whitening = parameters->whitening > 0 ? parameters->whitening : 0,
    };
}

/* Cross-validating one setting of the parameters. */

struct validation {
    stipple_parameters parameters;
    struct model models[FOLD_COUNT];
    double loss;      /* Brier's score, with every class counting alike, at the best sharpness */
    double sharpness; /* 0 if nothing was held out */
    size_t tested;    /* examples, leaving out augmented copies */
    size_t right;
};

/*
 * Settings are compared by Brier's score (1950), the squared error of the confidences. Accuracy would tie
 * wherever the examples are easy, and the logarithmic score would let a few wrong labels decide.
 */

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

static void add_losses(const struct predictor *predictor, uint32_t truth, double weight, struct tally *tally)
{
    double sums[SHARPNESSES] = {0}, squares[SHARPNESSES] = {0}, of_truth[SHARPNESSES] = {0};
    for (uint32_t c = 0; c < predictor->class_count; c++) {
        const double root = expf((float)(-0.5 * fmin(predictor->margins[c], 10)));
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

static void test_one(const struct testing *testing, struct predictor *predictor, size_t index,
                     struct tally *tally)
{
    const struct example *example = &testing->fold->held.items[index];
    const uint32_t winner = predictor_decide(predictor, index % QUERY_BATCH);
    if (winner == NO_CLASS)
        return;
    const bool is_right = winner == example->class_index || has_label(testing->fold, example->image, winner);
    const bool is_augmented = index >= testing->fold->held_examples;
    const double class_size = fmax(model_class_size(testing->model, example->class_index), 1);
    const double weight = is_augmented ? 1. / PROFILE_MAX_ROWS : 1 / class_size;
    add_losses(predictor, is_right ? winner : example->class_index, weight, tally);
    tally->tested += !is_augmented;
    tally->right += !is_augmented && is_right;
}

static stipple_status test_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct testing *testing = context;
    const size_t first = batch * QUERY_BATCH,
                 count = size_min(QUERY_BATCH, testing->fold->held.count - first);
    struct predictor predictor;
    const stipple_status status =
        predictor_create(&predictor, &(struct updated_model){.model = testing->model}, count, error);
    if (status == STIPPLE_OK) {
        predictor_load(&predictor, examples_vector(&testing->fold->held, first), count);
        for (size_t i = first; i < first + count; i++)
            test_one(testing, &predictor, i, &testing->tallies[batch]);
    }
    predictor_release(&predictor);
    return status;
}

static stipple_status test_fold(const struct fold *fold, const struct model *model, unsigned threads,
                                struct tally *total, stipple_error *error)
{
    const size_t batches = (fold->held.count + QUERY_BATCH - 1) / QUERY_BATCH;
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
static void choose_sharpness(struct validation *validation, const struct tally *total, uint32_t class_count)
{
    const double sharpest = 1.5 * log((double)(total->tested + 10) * class_count);
    validation->tested = total->tested;
    validation->right = total->right;
    for (size_t s = 0; s < SHARPNESSES && sharpness_at(s) <= sharpest && total->weight > 0; s++)
        if (s == 0 || total->losses[s] / total->weight < validation->loss) {
            validation->loss = total->losses[s] / total->weight;
            validation->sharpness = sharpness_at(s);
        }
}

/*
 * Fills in a validation whose parameters are set. `earlier`, which may be NULL, lends its whitening if that
 * is the same. Release the validation even on failure.
 */
static stipple_status cross_validate(struct validation *validation, const struct fold folds[FOLD_COUNT],
                                     const struct validation *earlier, unsigned threads, stipple_error *error)
{
    struct tally total = {0};
    for (size_t f = 0; f < FOLD_COUNT; f++) {
        if (!folds[f].held.count || !folds[f].training.count)
            continue;
        struct fit_settings settings = parameters_settings(&validation->parameters);
        if (earlier && earlier->parameters.whitening == validation->parameters.whitening &&
            earlier->models[f].whitening.length)
            settings.borrowed_whitening = &earlier->models[f].whitening;
        TRY(model_fit(&folds[f].training, &folds[f].training_augmented, &settings,
                      &(struct work){.threads = threads}, &validation->models[f], error));
        TRY(test_fold(&folds[f], &validation->models[f], threads, &total, error));
    }
    choose_sharpness(validation, &total, folds[0].training.class_count);
    return STIPPLE_OK;
}

static void validation_release(struct validation *validation)
{
    for (size_t f = 0; f < FOLD_COUNT; f++)
        model_release(&validation->models[f]);
}

/*
 * Coordinate search: one parameter at a time, from its usual value, up or down a list of values for as long
 * as cross-validation clearly improves. A full grid would take ten times as long, and gain little on so flat
 * a surface.
 */

/* A smaller gain is as likely to be chance. */
#define CLEAR_GAIN_SHARE 0.02
#define CLEAR_GAIN 0.0005

enum parameter {
    WHITENING,
    DEGREE,
    GAMMA,
    COST,
    CLASS_WEIGHTS,
    PARAMETER_COUNT
};

static const struct grid {
    int count;
    double values[8];
} grids[PARAMETER_COUNT] = {
    [WHITENING] = {5, {STIPPLE_NO_WHITENING, 0.2, 0.5, 0.8, 0.95}},
    [DEGREE] = {4, {1, 2, 3, 5}},
    [GAMMA] = {8, {0.25, 0.5, 1, 2, 4, 8, 16, 64}},
    [COST] = {5, {0.1, 1, 10, 100, 1000}},
    [CLASS_WEIGHTS] = {2, {STIPPLE_WEIGHTS_EQUAL, STIPPLE_WEIGHTS_BALANCED}},
};

static bool is_open(const stipple_parameters *given, stipple_kernel kernel, enum parameter parameter)
{
    const bool open[PARAMETER_COUNT] = {
        [WHITENING] = given->whitening == 0,
        [DEGREE] = !given->degree && kernel == STIPPLE_KERNEL_POLYNOMIAL,
        [GAMMA] = given->gamma == 0 && kernel == STIPPLE_KERNEL_GAUSSIAN,
        [COST] = given->cost == 0 && kernel != STIPPLE_KERNEL_NEAREST,
        [CLASS_WEIGHTS] = !given->class_weights && kernel != STIPPLE_KERNEL_NEAREST,
    };
    return open[parameter];
}

static double value_of(const stipple_parameters *parameters, enum parameter parameter)
{
    const double values[PARAMETER_COUNT] = {parameters->whitening, parameters->degree, parameters->gamma,
                                            parameters->cost, parameters->class_weights};
    return values[parameter];
}

static stipple_parameters with_value(stipple_parameters parameters, enum parameter parameter, double value)
{
    if (parameter == WHITENING)
        parameters.whitening = value;
    else if (parameter == DEGREE)
        parameters.degree = (unsigned)value;
    else if (parameter == GAMMA)
        parameters.gamma = value;
    else if (parameter == COST)
        parameters.cost = value;
    else
        parameters.class_weights = (stipple_class_weights)value;
    return parameters;
}

struct search {
    struct fold folds[FOLD_COUNT];
    struct validation best;
    const struct work *work;
    bool lengths_vary;
};

static stipple_status try_parameters(struct search *search, stipple_parameters parameters, bool *is_better,
                                     stipple_error *error)
{
    struct validation validation = {.parameters = parameters};
    const stipple_status status =
        cross_validate(&validation, search->folds, &search->best, search->work->threads, error);
    *is_better =
        status == STIPPLE_OK && validation.loss < search->best.loss * (1 - CLEAR_GAIN_SHARE) - CLEAR_GAIN;
    validation_release(*is_better ? &search->best : &validation);
    if (*is_better)
        search->best = validation;
    return status;
}

static stipple_status search_along(struct search *search, enum parameter parameter, stipple_error *error)
{
    const struct grid *grid = &grids[parameter];
    int start = 0;
    while (start + 1 < grid->count && grid->values[start] < value_of(&search->best.parameters, parameter))
        start++;
    /* Where nothing is known of the scale, the usual gamma may lie on a wide plateau. */
    const bool tries_all = parameter == GAMMA && search->lengths_vary;
    bool has_moved = false;
    for (int step = 1; step >= -1 && !has_moved; step -= 2) {
        bool is_better = true;
        for (int index = start + step; index >= 0 && index < grid->count && (is_better || tries_all);
             index += step) {
            if (search->best.loss <= CLEAR_GAIN)
                return STIPPLE_OK;
            TRY(work_report(search->work, "choosing parameters", parameter, PARAMETER_COUNT, error));
            TRY(try_parameters(search, with_value(search->best.parameters, parameter, grid->values[index]),
                               &is_better, error));
            has_moved |= is_better;
        }
    }
    return STIPPLE_OK;
}

/* Descriptors all have one length. In imported vectors it may mean something, and whitening would lose it. */
static bool lengths_vary(const struct examples *examples)
{
    const struct kernels *cpu = kernels_get();
    size_t unusual = 0;
    for (size_t e = 0; e < examples->count; e++) {
        const double norm = squared_norm(cpu, examples_vector(examples, e), examples->length);
        unusual += fabs(norm / (examples->unit * examples->unit) - 1) > 0.3;
    }
    return unusual > examples->count / 4;
}

stipple_status tune(const struct examples *examples, const struct examples *augmented,
                    const stipple_parameters *given, uint32_t seed, const struct work *work,
                    struct tuning *tuning, stipple_error *error)
{
    *tuning = (struct tuning){.parameters = parameters_complete(given)};
    const stipple_kernel kernel = tuning->parameters.kernel;
    const bool has_varied_lengths = lengths_vary(examples);
    if (given->whitening == 0 && has_varied_lengths)
        tuning->parameters.whitening = STIPPLE_NO_WHITENING;
    bool any_open = false;
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++)
        any_open |= is_open(given, kernel, parameter);
    if (!any_open || examples->class_count < 2)
        return STIPPLE_OK;

    struct search search = {
        .best.parameters = tuning->parameters, .work = work, .lengths_vary = has_varied_lengths};
    stipple_status status = folds_make(examples, augmented, seed, search.folds, error);
    if (status == STIPPLE_OK)
        status = cross_validate(&search.best, search.folds, NULL, work->threads, error);
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT && status == STIPPLE_OK; parameter++)
        if (is_open(given, kernel, parameter))
            status = search_along(&search, parameter, error);
    *tuning =
        (struct tuning){search.best.parameters, search.best.sharpness, search.best.tested, search.best.right};
    validation_release(&search.best);
    folds_release(search.folds);
    return status;
}
