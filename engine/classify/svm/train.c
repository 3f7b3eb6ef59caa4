/*
 * Fitting a model with given parameters, and the whole of training: tuning, fitting and calibrating.
 *
 * One-against-one C-SVM, as in LIBSVM (Chang and Lin, 2011): a two-class problem for each pair of classes.
 *
 * Departures: the pairs run on all cores; coefficients are rounded to 16 bits, or to 8 in a large model; and
 * an image that has both labels of a pair counts there only for the rarer one, which says more about it.
 */
#include "classify/svm/train.h"

#include "base/memory.h"
#include "classify/svm/solver.h"
#include "classify/unknown/novelty.h"

#include <math.h>

enum {
    MOST_WIDE_WEIGHTS = 16000000,
    MOST_WEIGHTS = 400000000,
    MOST_SVM_CLASSES = 4000,
    SOLVER_BUDGET = 200000000 /* bytes, for all threads together */
};

/* The folds are hard on purpose, and train on two thirds of the examples, so they understate the model. */
#define FULL_SET_SHARPENING 1.25

struct worker {
    struct solver *solver;
    uint32_t *members;
    double *coefficients;
};

struct fitting {
    const struct model *model;
    const struct fit_settings *settings;
    size_t capacity;
    struct worker *workers;
};

/* Lists the examples of class `own`, less those whose image counts for `rival` instead. */
static size_t list_members(const struct model *model, uint32_t own, uint32_t rival, uint32_t *members)
{
    const uint32_t own_size = model_class_size(model, own), rival_size = model_class_size(model, rival);
    const bool yields = own_size > rival_size || (own_size == rival_size && own > rival);
    const uint32_t rival_end = model->starts[rival + 1];
    uint32_t other = yields ? model->starts[rival] : rival_end;
    size_t count = 0;
    for (uint32_t e = model->starts[own]; e < model->starts[own + 1]; e++) {
        while (other < rival_end && model->images[other] < model->images[e])
            other++;
        if (other == rival_end || model->images[other] != model->images[e])
            members[count++] = e;
    }
    return count;
}

static double class_cost(const struct fitting *fitting, uint32_t class_index)
{
    const struct model_header *header = fitting->model->header;
    const double mean_size = (double)header->example_count / header->class_count;
    const double size = fmax(model_class_size(fitting->model, class_index), 1);
    return fitting->settings->cost * (fitting->settings->balanced ? mean_size / size : 1);
}

/* Each rounding error is carried to the next support vector, so that the coefficients still sum to zero. */
static void store_solution(const struct model *model, const uint32_t classes[2],
                           const struct problem *problem, const struct solution *solution)
{
    const double most = model->header->weight_size == 1 ? UINT8_MAX : UINT16_MAX;
    double largest = 0, carried = 0;
    for (size_t i = 0; i < problem->count; i++)
        largest = fmax(largest, fabs(solution->coefficients[i]));
    const struct pair_rule rule = {(float)(largest / most), (float)solution->offset};
    *model_rule(model, classes[0], classes[1]) = rule;
    for (size_t i = 0; i < problem->count; i++) {
        if (solution->coefficients[i] == 0)
            continue;
        const size_t side = i >= problem->first_count;
        const double sign = side ? -1 : 1, wanted = solution->coefficients[i] / rule.step + carried;
        const uint16_t weight = (uint16_t)fmin(fmax(sign * wanted + 0.5, 0), most);
        carried = wanted - sign * weight;
        const size_t at = model_weights_at(model, classes[side], classes[!side]) +
                          (problem->members[i] - model->starts[classes[side]]);
        if (model->header->weight_size == 1)
            ((uint8_t *)model->weights)[at] = (uint8_t)weight;
        else
            ((uint16_t *)model->weights)[at] = weight;
    }
}

static stipple_status fit_pair(void *context, size_t index, unsigned worker_index, stipple_error *error)
{
    const struct fitting *fitting = context;
    const struct model *model = fitting->model;
    const struct worker *worker = &fitting->workers[worker_index];
    const uint32_t class_count = model->header->class_count;
    const uint32_t classes[] = {(uint32_t)(index / class_count), (uint32_t)(index % class_count)};
    if (classes[0] >= classes[1])
        return STIPPLE_OK;

    struct problem problem = {.members = worker->members,
                              .costs = {class_cost(fitting, classes[0]), class_cost(fitting, classes[1])}};
    problem.first_count = list_members(model, classes[0], classes[1], worker->members);
    problem.count = problem.first_count +
                    list_members(model, classes[1], classes[0], worker->members + problem.first_count);
    if (problem.first_count == 0 || problem.first_count == problem.count) {
        model_rule(model, classes[0], classes[1])->offset = problem.first_count ? -1 : 1;
        return STIPPLE_OK;
    }
    struct solution solution = {.coefficients = worker->coefficients};
    if (problem.count > fitting->capacity)
        TRY(solver_solve_large(worker->solver, fitting->capacity, &problem, &solution, error));
    else if (!solver_solve(worker->solver, &problem, &solution))
        return FAIL_NO_MEMORY(error);
    store_solution(model, classes, &problem, &solution);
    return STIPPLE_OK;
}

static size_t largest_pair(const struct model *model)
{
    size_t largest = 0, second = 0;
    for (uint32_t c = 0; c < model->header->class_count; c++) {
        second = size_max(second, size_min(largest, model_class_size(model, c)));
        largest = size_max(largest, model_class_size(model, c));
    }
    return largest + second;
}

static stipple_status fit_pairs(const struct model *model, const struct fit_settings *settings,
                                const struct work *work, stipple_error *error)
{
    const size_t largest = largest_pair(model), classes = model->header->class_count;
    const size_t capacity = size_min(largest, SOLVER_CAPACITY);
    const size_t count = size_min(parallel_threads(work->threads), SOLVER_BUDGET / solver_bytes(capacity));
    struct fitting fitting = {model, settings, capacity, array_zeroed(count, sizeof(struct worker))};
    if (!fitting.workers)
        return FAIL_NO_MEMORY(error);
    bool allocated = true;
    for (struct worker *worker = fitting.workers; worker < fitting.workers + count; worker++) {
        *worker = (struct worker){solver_create(model, capacity), array_new(largest, sizeof(uint32_t)),
                                  array_new(largest, sizeof(double))};
        allocated &= worker->solver && worker->members && worker->coefficients;
    }
    struct work limited = *work;
    limited.threads = (unsigned)count;
    stipple_status status = allocated ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (allocated)
        status = work_run(&limited, "training", classes * classes, fit_pair, &fitting, error);
    for (struct worker *worker = fitting.workers; worker < fitting.workers + count; worker++) {
        solver_destroy(worker->solver);
        free(worker->members);
        free(worker->coefficients);
    }
    free(fitting.workers);
    return status;
}

static int by_image(const void *a, const void *b, void *items)
{
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const struct example *examples = items;
    if (examples[left].image != examples[right].image)
        return examples[left].image < examples[right].image ? -1 : 1;
    return (left > right) - (left < right);
}

static stipple_status store_examples(const struct model *model, const struct examples *examples,
                                     stipple_error *error)
{
    const struct kernels *cpu = kernels_get();
    uint32_t *order = array_new(examples->count, sizeof *order);
    if (!order)
        return FAIL_NO_MEMORY(error);
    examples_sort(examples, model->starts, order);
    for (uint32_t c = 0; c < examples->class_count; c++)
        qsort_r(order + model->starts[c], model_class_size(model, c), sizeof *order, by_image,
                examples->items);
    for (size_t e = 0; e < examples->count; e++) {
        int8_t *input = model->inputs + e * examples->length;
        model_inputs(model, examples_vector(examples, order[e]), 1, input);
        model->images[e] = examples->items[order[e]].image;
        model->norms[e] = squared_norm(cpu, input, examples->length);
    }
    free(order);
    return STIPPLE_OK;
}

static uint32_t weight_size(const struct examples *examples, const struct fit_settings *settings)
{
    const uint64_t weights = (uint64_t)examples->count * (examples->class_count - 1);
    if (settings->neighbours_only || !weights || weights > MOST_WEIGHTS ||
        examples->class_count > MOST_SVM_CLASSES)
        return 0;
    return weights > MOST_WIDE_WEIGHTS ? 1 : 2;
}

/* About what cross-validation finds: the more rivals there are, the less each must count. */
static double usual_sharpness(const struct examples *examples)
{
    return 6 + ilogb(examples->class_count);
}

stipple_status model_fit(const struct examples *examples, const struct examples *augmented,
                         const struct fit_settings *settings, const struct work *work, struct model *model,
                         stipple_error *error)
{
    *model = (struct model){0};
    if (!examples->count)
        return FAIL(error, STIPPLE_INVALID, "there are no examples to train on");
    const struct whitening *borrowed = settings->borrowed_whitening;
    const bool whitened = borrowed || (settings->whitening > 0 && examples->length <= WHITENING_MAX_LENGTH);
    struct model_header header = {
        .length = (uint32_t)examples->length,
        .class_count = examples->class_count,
        .example_count = (uint32_t)size_min(examples->count, UINT32_MAX),
        .weight_size = weight_size(examples, settings),
        .whitened = whitened,
        .profile_rows = settings->profile_rows,
        .profiles_whitened = settings->profiles_whitened,
        .unit = examples->unit,
        .kernel = settings->kernel,
        .calibration = {.typical_limit = 1, .sharpness = usual_sharpness(examples)},
    };
    header.kernel.gamma /= model_input_unit(&header) * model_input_unit(&header);
    TRY(model_create(model, &header, error));

    stipple_status status = STIPPLE_OK;
    if (borrowed)
        whitening_copy(&model->whitening, borrowed);
    else if (whitened)
        status = whitening_fit_classes(&model->whitening, examples, augmented, settings->whitening, error);
    if (status == STIPPLE_OK)
        status = store_examples(model, examples, error);
    if (status == STIPPLE_OK && header.weight_size)
        status = fit_pairs(model, settings, work, error);
    if (status != STIPPLE_OK)
        model_release(model);
    return status;
}

/* Leaves no model behind on failure. */
static stipple_status fit_and_calibrate(const struct examples *examples, const struct examples *augmented,
                                        struct fit_settings *settings, bool always_name,
                                        const struct model *trained, const struct work *work,
                                        struct model *model, struct calibration_report *report,
                                        stipple_error *error)
{
    *report = (struct calibration_report){NAN, NAN};
    if (always_name || !examples->count)
        return model_fit(examples, augmented, settings, work, model, error);
    settings->profiles_whitened = trained ? trained->header->profiles_whitened != 0
                                          : augmented->count && examples->length <= WHITENING_MAX_LENGTH;
    settings->profile_rows = profile_rows_needed(examples, augmented);
    if (!settings->profile_rows)
        return FAIL_NO_MEMORY(error);
    TRY(model_fit(examples, augmented, settings, work, model, error));
    const stipple_status status = calibrate(model, examples, augmented, trained, work, report, error);
    if (status != STIPPLE_OK)
        model_release(model);
    return status;
}

static size_t count_support_vectors(const struct model *model)
{
    const uint32_t classes = model->header->weight_size ? model->header->class_count : 0;
    size_t count = 0;
    for (uint32_t own = 0; own < classes; own++)
        for (size_t e = model->starts[own]; e < model->starts[own + 1]; e++) {
            uint32_t rival = 0;
            while (rival < classes && (rival == own || model_coefficient(model, own, rival, e) == 0))
                rival++;
            count += rival < classes;
        }
    return count;
}

/* What the model really has, where that is less than was asked for. */
static stipple_parameters parameters_in_force(const struct model *model, stipple_parameters parameters)
{
    if (!model->header->whitened)
        parameters.whitening = STIPPLE_NO_WHITENING;
    if (!model->header->weight_size)
        return (stipple_parameters){.kernel = STIPPLE_KERNEL_NEAREST, .whitening = parameters.whitening};
    return parameters;
}

stipple_status model_train(const struct examples *examples, const struct examples *augmented,
                           const stipple_train_options *options, const struct work *work, struct model *model,
                           stipple_training *training, stipple_error *error)
{
    *model = (struct model){0};
    TRY(parameters_check(&options->parameters, error));
    stipple_parameters given = options->parameters;
    if (examples->length > WHITENING_MAX_LENGTH)
        given.whitening = STIPPLE_NO_WHITENING;
    struct tuning tuning;
    TRY(tune(examples, augmented, &given, options->seed, work, &tuning, error));

    struct fit_settings settings = parameters_settings(&tuning.parameters);
    struct calibration_report report;
    TRY(fit_and_calibrate(examples, augmented, &settings, options->always_name, NULL, work, model, &report,
                          error));
    if (tuning.sharpness > 0)
        model->header->calibration.sharpness = tuning.sharpness * FULL_SET_SHARPENING;
    *training = (stipple_training){
        .parameters = parameters_in_force(model, tuning.parameters),
        .class_count = examples->class_count,
        .example_count = examples->count,
        .support_vector_count = count_support_vectors(model),
        .bytes = model->size,
        .validated_count = tuning.tested,
        .accuracy = tuning.tested ? (double)tuning.right / (double)tuning.tested : NAN,
        .known_accepted = report.known_accepted,
        .strangers_refused = report.strangers_refused,
    };
    return STIPPLE_OK;
}

stipple_status model_train_delta(const struct model *trained, const struct examples *added,
                                 const struct examples *augmented, const struct work *work,
                                 struct model *delta, stipple_error *error)
{
    const struct model_header *header = trained->header;
    struct fit_settings settings =
        parameters_settings(&(stipple_parameters){.kernel = STIPPLE_KERNEL_NEAREST});
    settings.borrowed_whitening = header->whitened ? &trained->whitening : NULL;
    struct calibration_report report;
    return fit_and_calibrate(added, augmented, &settings, !header->profile_rows, trained, work, delta,
                             &report, error);
}
