/*
 * The profile of each class, and the residual of a query against it.
 *
 * A class as a flat piece of space: the affine hull of its examples and their augmented copies, with a ridge,
 * as in the hyperplane distance of Vincent and Bengio (2002). For the rows R of those vectors less their
 * centre m,
 *
 *     residual(x) = |x - m|^2 - |P (x - m)|^2,  where P = L^-1 R and L L' = R R' + ridge I.
 *
 * So a query may differ from the class in the ways that its own examples differ, such as by view or light,
 * and in no others. The residuals of examples that were held out show how much to allow: a
 * plain can is held to a tighter standard than a toy that looks different from every side.
 *
 * Departures: one hull a class rather than one a query; P is rounded to bytes; and vectors are first whitened
 * against the augmented copies, so that what light and rotation do to other classes is allowed for here too.
 */
#include "classify/unknown/novelty.h"

#include "base/memory.h"
#include "classify/examples/examples.h"
#include "classify/unknown/whitening.h"

#include <math.h>
#include <string.h>

enum {
    MOST = 2 * PROFILE_SAMPLE,
    FOLDS = 8,
    SCRAMBLED = 4,       /* members of each class */
    SCRAMBLING_SHIFT = 7 /* few places, since the spread of values may fall along a vector */
};

_Static_assert(MOST + 1 == PROFILE_MAX_ROWS, "a centre, and a direction for each member");

/* The ridge is the sum of these shares of a squared unit and of the class's variance. */
#define RIDGE_OF_UNIT 0.01
#define RIDGE_OF_VARIANCE 0.15

struct sorted {
    const struct examples *examples;
    uint32_t *starts;
    uint32_t *order;
};

struct profiling {
    const struct model *model;
    struct sorted sets[2]; /* the examples, and the augmented copies */
    struct held_out *held;
    struct class_residuals *residuals;
};

/* The members of one class's profile. */
struct sample {
    size_t count;
    size_t length;
    struct example members[MOST];
    const int8_t *originals[MOST]; /* before whitening */
    uint8_t folds[MOST];
    int32_t dots[MOST * MOST];
    double factor[MOST * MOST];
    double ridge;
    int8_t *vectors;
    double *directions; /* a column for each member */
};

static bool sort_set(struct sorted *sorted, const struct examples *examples, uint32_t class_count)
{
    struct examples all_classes = *examples;
    all_classes.class_count = class_count;
    *sorted = (struct sorted){examples, array_new(class_count + (size_t)1, sizeof(uint32_t)),
                              array_new(examples->count, sizeof(uint32_t))};
    if (!sorted->starts || !sorted->order)
        return false;
    examples_sort(&all_classes, sorted->starts, sorted->order);
    return true;
}

static bool sort_sets(struct sorted sets[2], const struct examples *examples,
                      const struct examples *augmented)
{
    const bool first = sort_set(&sets[0], examples, examples->class_count);
    return sort_set(&sets[1], augmented, examples->class_count) && first;
}

static void release_sets(struct sorted sets[2])
{
    for (size_t i = 0; i < 2; i++) {
        free(sets[i].starts);
        free(sets[i].order);
    }
}

static size_t class_size(const struct sorted *sorted, size_t class_index)
{
    return sorted->starts[class_index + 1] - sorted->starts[class_index];
}

uint32_t profile_rows_needed(const struct examples *examples, const struct examples *augmented)
{
    struct sorted sets[2];
    size_t rows = 0;
    if (sort_sets(sets, examples, augmented))
        for (uint32_t c = 0; c < examples->class_count; c++)
            rows = size_max(rows, 1 + size_min(class_size(&sets[0], c), PROFILE_SAMPLE) +
                                      size_min(class_size(&sets[1], c), PROFILE_SAMPLE));
    release_sets(sets);
    return (uint32_t)rows;
}

static void whiten(const struct model *model, const int8_t *vector, int8_t *whitened)
{
    if (model->header->profiles_whitened)
        whitening_apply(&model->profile_whitening, vector, 1, 0, whitened);
    else
        memcpy(whitened, vector, model->header->length);
}

static void draw_members(const struct model *model, struct sample *sample, const struct sorted *sorted,
                         size_t class_index)
{
    const size_t size = class_size(sorted, class_index), picks = size_min(size, PROFILE_SAMPLE);
    for (size_t pick = 0; pick < picks; pick++) {
        const size_t e = sorted->order[sorted->starts[class_index] + evenly_spaced(pick, picks, size)];
        sample->originals[sample->count] = examples_vector(sorted->examples, e);
        whiten(model, sample->originals[sample->count], sample->vectors + sample->count * sample->length);
        sample->members[sample->count++] = sorted->examples->items[e];
    }
}

/* Numbers the distinct keys in order of appearance, and counts them. */
static size_t rank_keys(const int64_t *keys, size_t count, uint8_t *ranks)
{
    uint8_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (keys[first] != keys[i])
            first++;
        ranks[i] = first < i ? ranks[first] : distinct++;
    }
    return distinct;
}

/* Folds are whole groups; or runs of frames, in a class of one capture; or copies, in one of one image. */
static void assign_folds(struct sample *sample)
{
    int64_t groups[MOST], images[MOST];
    for (size_t i = 0; i < sample->count; i++) {
        groups[i] = sample->members[i].group;
        images[i] = sample->members[i].image;
    }
    const bool has_groups = rank_keys(groups, sample->count, sample->folds) > 1;
    const size_t frames = has_groups ? 0 : rank_keys(images, sample->count, sample->folds);
    for (size_t i = 0; i < sample->count; i++)
        if (has_groups)
            sample->folds[i] %= FOLDS;
        else
            sample->folds[i] =
                (uint8_t)(frames > 1 ? evenly_spaced(sample->folds[i], frames, FOLDS) : i % FOLDS);
}

static double dot(const struct sample *sample, size_t i, size_t j)
{
    return sample->dots[i * sample->count + j];
}

/* A large constant in every product leaves the centre free, as if the others were centred on their own. */
static void hold_out(struct sample *sample, size_t fold, double unit_squared, struct held_out *results)
{
    const double constant = 1000 * unit_squared;
    size_t others[MOST], count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->folds[i] != fold)
            others[count++] = i;
    if (count == 0 || count == sample->count)
        return;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            sample->factor[i * count + j] =
                dot(sample, others[i], others[j]) + constant + (i == j) * sample->ridge;
    cholesky_factorise(sample->factor, count);
    for (size_t held = 0; held < sample->count; held++) {
        if (sample->folds[held] != fold)
            continue;
        double along[MOST], residual = dot(sample, held, held) + constant - sample->ridge / (double)count;
        for (size_t i = 0; i < count; i++)
            along[i] = dot(sample, held, others[i]) + constant;
        cholesky_solve(sample->factor, count, 0, along);
        for (size_t i = 0; i < count; i++)
            residual -= along[i] * along[i];
        results[held] = (struct held_out){sample->originals[held], (float)(fmax(residual, 0) / unit_squared)};
    }
}

/* Sets the ridge, and factorises R R' with it. */
static void factorise_centred(struct sample *sample, double unit_squared)
{
    const size_t count = sample->count;
    double means[MOST] = {0}, grand_mean = 0, variance = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            means[i] += dot(sample, i, j);
        means[i] /= (double)count;
        grand_mean += means[i] / (double)count;
        variance += (dot(sample, i, i) - means[i]) / (double)count;
    }
    sample->ridge = RIDGE_OF_UNIT * unit_squared + RIDGE_OF_VARIANCE * variance;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            sample->factor[i * count + j] =
                dot(sample, i, j) - means[i] - means[j] + grand_mean + (i == j) * sample->ridge;
    cholesky_factorise(sample->factor, count);
}

static void store_profile(const struct model *model, size_t class_index, struct sample *sample)
{
    const size_t count = sample->count, length = sample->length;
    const size_t first_row = class_index * model->header->profile_rows;
    struct profile_axis *axes = model->profile_axes + first_row;
    int8_t *centre = model->profiles + first_row * length;
    for (size_t value = 0; value < length; value++) {
        double *column = sample->directions + value * count, sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += column[i] = sample->vectors[i * length + value];
        const double mean = sum / (double)count;
        centre[value] = nearest_byte(mean);
        for (size_t i = 0; i < count; i++)
            column[i] -= mean;
        cholesky_solve(sample->factor, count, 0, column);
    }
    for (size_t row = 1; row <= count; row++)
        axes[row].scale = round_to_bytes(sample->directions + row - 1, count, length, centre + row * length);

    /* The centre's own axis gives 2 m.x - m.m, which turns |x|^2 into |x - m|^2. */
    int32_t dots[PROFILE_MAX_ROWS];
    kernels_get()->vector->dots(centre, 1, centre, count + 1, length, dots);
    axes[0] = (struct profile_axis){2, (float)dots[0]};
    for (size_t row = 1; row <= count; row++)
        axes[row].shift = axes[row].scale * (float)dots[row];
}

double profile_residual(const struct model *model, uint32_t class_index, const int8_t *vector)
{
    const struct kernels *cpu = kernels_get();
    const size_t rows = model->header->profile_rows, length = model->header->length;
    const struct profile_axis *axes = model->profile_axes + class_index * rows;
    int8_t whitened[WHITENING_MAX_LENGTH];
    if (model->header->profiles_whitened) {
        whiten(model, vector, whitened);
        vector = whitened;
    }
    int32_t dots[PROFILE_MAX_ROWS];
    cpu->vector->dots(vector, 1, model->profiles + class_index * rows * length, rows, length, dots);
    double rest = squared_norm(cpu, vector, length);
    for (size_t row = 0; row < rows; row++) {
        const double along = (double)axes[row].scale * dots[row] - axes[row].shift;
        rest -= row ? along * along : along;
    }
    return fmax(rest, 0) / (model->header->unit * model->header->unit);
}

/* The mean and two standard deviations; 0 if nothing could be held out. */
static double high_residual(const struct held_out *held, size_t count)
{
    double sum = 0, squares = 0, used = 0;
    for (size_t i = 0; i < count; i++) {
        used += held[i].vector != NULL;
        sum += held[i].residual;
        squares += (double)held[i].residual * held[i].residual;
    }
    const double mean = sum / fmax(used, 1);
    return mean + 2 * sqrt(fmax(squares / fmax(used, 1) - mean * mean, 0));
}

/* The mean for members with their values out of place. It overwrites the sample's whitened vectors. */
static double chance_residual(const struct model *model, uint32_t class_index, struct sample *sample)
{
    double sum = 0;
    for (size_t pick = 0; pick < SCRAMBLED; pick++) {
        const int8_t *original = sample->originals[evenly_spaced(pick, SCRAMBLED, sample->count)];
        for (size_t i = 0; i < sample->length; i++)
            sample->vectors[i] = original[(i + SCRAMBLING_SHIFT) % sample->length];
        sum += profile_residual(model, class_index, sample->vectors);
    }
    return sum / SCRAMBLED;
}

static struct class_residuals fit_sample(const struct model *model, size_t class_index, struct sample *sample,
                                         struct held_out *held)
{
    const double unit_squared = model->header->unit * model->header->unit;
    kernels_get()->vector->dots(sample->vectors, sample->count, sample->vectors, sample->count,
                                sample->length, sample->dots);
    factorise_centred(sample, unit_squared);
    store_profile(model, class_index, sample);
    assign_folds(sample);
    for (size_t fold = 0; fold < FOLDS; fold++)
        hold_out(sample, fold, unit_squared, held);
    return (struct class_residuals){.high = high_residual(held, sample->count),
                                    .chance = chance_residual(model, (uint32_t)class_index, sample)};
}

static stipple_status fit_class(void *context, size_t class_index, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct profiling *profiling = context;
    const size_t rows = profiling->model->header->profile_rows, length = profiling->model->header->length;

    if (class_size(&profiling->sets[0], class_index) == 0)
        return STIPPLE_OK;

    struct sample *sample = array_zeroed(1, sizeof *sample);
    int8_t *vectors = array_new(rows, length);
    double *directions = array_new(rows, length * sizeof *directions);
    const bool allocated = sample && vectors && directions;
    if (allocated) {
        sample->length = length;
        sample->vectors = vectors;
        sample->directions = directions;
        draw_members(profiling->model, sample, &profiling->sets[0], class_index);
        draw_members(profiling->model, sample, &profiling->sets[1], class_index);
        profiling->residuals[class_index] =
            fit_sample(profiling->model, class_index, sample, profiling->held + class_index * rows);
    }
    free(sample);
    free(vectors);
    free(directions);
    return allocated ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status profiles_fit(const struct model *model, const struct examples *examples,
                            const struct examples *augmented, const struct work *work, struct held_out *held,
                            struct class_residuals *residuals, stipple_error *error)
{
    struct profiling profiling = {.model = model, .held = held, .residuals = residuals};
    stipple_status status =
        sort_sets(profiling.sets, examples, augmented) ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = work_run(work, "calibrating", examples->class_count, fit_class, &profiling, error);
    release_sets(profiling.sets);
    return status;
}
