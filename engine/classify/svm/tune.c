/*
 * One parameter at a time, from its usual value, up or down a ladder for as long as cross-validation clearly
 * improves. A full grid would take ten times as long, and gain little on so flat a surface.
 */
#include "classify/svm/tune.h"

#include "base/memory.h"
#include "classify/svm/trial.h"

#include <math.h>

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

static const struct ladder {
    int count;
    double rungs[8];
} ladders[PARAMETER_COUNT] = {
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
    struct trial best;
    const struct work *work;
    bool lengths_vary;
};

static stipple_status challenge(struct search *search, stipple_parameters parameters, bool *is_better,
                                stipple_error *error)
{
    struct trial trial = {.parameters = parameters};
    const stipple_status status =
        trial_run(&trial, search->folds, &search->best, search->work->threads, error);
    *is_better = status == STIPPLE_OK && trial.loss < search->best.loss * (1 - CLEAR_GAIN_SHARE) - CLEAR_GAIN;
    trial_release(*is_better ? &search->best : &trial);
    if (*is_better)
        search->best = trial;
    return status;
}

static stipple_status climb(struct search *search, enum parameter parameter, stipple_error *error)
{
    const struct ladder *ladder = &ladders[parameter];
    int start = 0;
    while (start + 1 < ladder->count && ladder->rungs[start] < value_of(&search->best.parameters, parameter))
        start++;
    /* Where nothing is known of the scale, the usual gamma may lie on a wide plateau. */
    const bool tries_all = parameter == GAMMA && search->lengths_vary;
    bool has_moved = false;
    for (int step = 1; step >= -1 && !has_moved; step -= 2) {
        bool is_better = true;
        for (int rung = start + step; rung >= 0 && rung < ladder->count && (is_better || tries_all);
             rung += step) {
            if (search->best.loss <= CLEAR_GAIN)
                return STIPPLE_OK;
            TRY(work_report(search->work, "choosing parameters", parameter, PARAMETER_COUNT, error));
            TRY(challenge(search, with_value(search->best.parameters, parameter, ladder->rungs[rung]),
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

stipple_status tune(const struct examples *examples, const struct examples *edited,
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
    stipple_status status = folds_make(examples, edited, seed, search.folds, error);
    if (status == STIPPLE_OK)
        status = trial_run(&search.best, search.folds, NULL, work->threads, error);
    for (enum parameter parameter = 0; parameter < PARAMETER_COUNT && status == STIPPLE_OK; parameter++)
        if (is_open(given, kernel, parameter))
            status = climb(&search, parameter, error);
    *tuning =
        (struct tuning){search.best.parameters, search.best.sharpness, search.best.tested, search.best.right};
    trial_release(&search.best);
    folds_release(search.folds);
    return status;
}
