/*
 * Setting the threshold of the novelty score.
 *
 * No fixed threshold suits both objects on a table and products on shelves, so the threshold is calibrated on
 * the model's own examples.
 *
 * A *stranger* is a query of a class that the model does not have. If a threshold that admits most known
 * queries also admits many strangers, the classes shade into each other. A new class of that kind could not
 * be told from them, so the threshold is high, and refuses what is plainly different. Otherwise the classes
 * are distinct, and the threshold is low; but where the strangers are far off it moves out towards them,
 * since new views of an object vary more than the examples do.
 */
#include "classify/unknown/novelty.h"

#include "base/memory.h"

#include <math.h>

/* Queries whose answer is known, put to a model to see what evidence they give. */

struct evidence_list {
    struct evidence *items;
    size_t count;
};

struct calibration_queries {
    struct evidence_list known;     /* examples and augmented copies, held out of their class's profile */
    struct evidence_list strangers; /* examples scored as the nearest class but their own */
    struct evidence_list scrambled; /* examples with their values out of place, which resemble nothing */
};

enum {
    MOST_KNOWN = 3000,
    MOST_STRANGERS = 1500,
    MOST_SCRAMBLED = 48,
    SCRAMBLING_SHIFT = 7 /* few places, since the spread of values may fall along a vector */
};

#define NO_EVIDENCE UINT32_MAX

enum query_type {
    KNOWN,
    STRANGER,
    SCRAMBLED
};

struct query_set {
    const struct model *model;
    struct examples queries;
    enum query_type type;
    struct evidence *items; /* a known query's comes with its residual */
};

/* Other labels of the very same picture are hidden too. */
static struct evidence measure_as_stranger(struct distance_pass *pass, uint32_t own)
{
    const uint32_t class_count = pass->model->header->class_count;
    uint32_t *distances = pass->class_distances, nearest = own;
    distances[own] = NO_DISTANCE;
    for (uint32_t c = 0; c < class_count; c++) {
        if (distances[c] == 0)
            distances[c] = NO_DISTANCE;
        if (distances[c] < distances[nearest])
            nearest = c;
    }
    return nearest == own ? (struct evidence){.class_index = NO_EVIDENCE}
                          : evidence_gather(pass, nearest, distances, class_count);
}

static stipple_status measure_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct query_set *set = context;
    const size_t first = batch * QUERY_BATCH, count = size_min(QUERY_BATCH, set->queries.count - first);
    struct distance_pass pass;
    const stipple_status status = distance_pass_create(&pass, set->model, count, error);
    if (status == STIPPLE_OK)
        distance_pass_load(&pass, examples_vector(&set->queries, first), count);
    for (size_t q = first; q < first + count && status == STIPPLE_OK; q++) {
        const uint32_t own = set->queries.items[q].class_index;
        distance_pass_measure(&pass, q - first, false);
        const double held_out_residual = set->items[q].residual;
        set->items[q] = set->type == STRANGER ? measure_as_stranger(&pass, own)
                                              : evidence_gather(&pass, own, pass.class_distances,
                                                                set->model->header->class_count);
        if (set->type == KNOWN)
            set->items[q].residual = held_out_residual;
    }
    distance_pass_release(&pass);
    return status;
}

/* Does nothing unless `status`, of drawing the queries, is STIPPLE_OK. Releases the queries. */
static stipple_status measure_set(struct query_set *set, stipple_status status, unsigned threads,
                                  struct evidence_list *result, stipple_error *error)
{
    if (status == STIPPLE_OK)
        status = parallel_for(threads, (set->queries.count + QUERY_BATCH - 1) / QUERY_BATCH, measure_batch,
                              set, error);
    for (size_t q = 0; q < set->queries.count && status == STIPPLE_OK; q++)
        if (set->items[q].class_index != NO_EVIDENCE)
            result->items[result->count++] = set->items[q];
    examples_release(&set->queries);
    return status;
}

static stipple_status draw_known(struct query_set *set, const struct held_out *held, stipple_error *error)
{
    const size_t rows = set->model->header->profile_rows, places = rows * set->model->header->class_count;
    uint64_t used = 0, seen = 0;
    for (size_t place = 0; place < places; place++)
        used += held[place].vector != NULL;
    for (size_t place = 0; place < places && used; place++) {
        if (!held[place].vector || seen++ * MOST_KNOWN % used >= MOST_KNOWN)
            continue;
        set->items[set->queries.count].residual = held[place].residual;
        TRY(examples_add(&set->queries, (struct example){.class_index = (uint32_t)(place / rows)},
                         held[place].vector, error));
    }
    return STIPPLE_OK;
}

static stipple_status draw_examples(struct query_set *set, const struct examples *examples, size_t most,
                                    stipple_error *error)
{
    const size_t count = size_min(examples->count, most), length = examples->length;
    for (size_t q = 0; q < count; q++) {
        const size_t e = evenly_spaced(q, count, examples->count);
        TRY(examples_copy(&set->queries, examples, e, error));
        for (size_t i = 0; set->type == SCRAMBLED && i < length; i++)
            set->queries.vectors[q * length + i] =
                examples_vector(examples, e)[(i + SCRAMBLING_SHIFT) % length];
    }
    return STIPPLE_OK;
}

/* `held` is what profiles_fit gave. Release the result even on failure. */
static stipple_status calibration_queries_make(const struct model *model, const struct examples *examples,
                                               const struct held_out *held, unsigned threads,
                                               struct calibration_queries *queries, stipple_error *error)
{
    *queries = (struct calibration_queries){
        .known.items = array_zeroed(MOST_KNOWN, sizeof(struct evidence)),
        .strangers.items = array_zeroed(MOST_STRANGERS, sizeof(struct evidence)),
        .scrambled.items = array_zeroed(MOST_SCRAMBLED, sizeof(struct evidence))};
    if (!queries->known.items || !queries->strangers.items || !queries->scrambled.items)
        return FAIL_NO_MEMORY(error);
    struct query_set set = {model, examples_like(examples), KNOWN, queries->known.items};
    TRY(measure_set(&set, draw_known(&set, held, error), threads, &queries->known, error));
    set = (struct query_set){model, examples_like(examples), STRANGER, queries->strangers.items};
    TRY(measure_set(&set, draw_examples(&set, examples, MOST_STRANGERS, error), threads, &queries->strangers,
                    error));
    set = (struct query_set){model, examples_like(examples), SCRAMBLED, queries->scrambled.items};
    return measure_set(&set, draw_examples(&set, examples, MOST_SCRAMBLED, error), threads,
                       &queries->scrambled, error);
}

static void calibration_queries_release(struct calibration_queries *queries)
{
    free(queries->known.items);
    free(queries->strangers.items);
    free(queries->scrambled.items);
    *queries = (struct calibration_queries){0};
}

enum {
    FEWEST_FOR_RIVALS = 8, /* classes; among fewer, hiding one changes the rivals too much */
    TRUSTED_CLASSES = 30   /* so many are a fair sample of the unknown things to come */
};

#define LEAST_SPREAD 0.002

/* Shares of the calibration queries. */
#define STRICTLY_KNOWN 0.97
#define WIDELY_KNOWN 0.986
#define MANY_STRANGERS 0.3
#define FEW_STRANGERS 0.01

/* The novelty score of the nearest unrelated objects, as a share of that of scrambled vectors. */
#define UNRELATED_SHARE 0.28

struct measuring {
    const struct model *model;
    double *values; /* room for one a query */
};

typedef double measure(const struct model *model, const struct evidence *evidence);

static double rival_of(const struct model *model, const struct evidence *evidence)
{
    (void)model;
    return evidence->rival;
}

static double angle_of(const struct model *model, const struct evidence *evidence)
{
    (void)model;
    return evidence->angle;
}

static int by_value(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* NAN if there are no queries, which fmin and fmax then pass over. */
static double quantile(const struct measuring *measuring, measure *value_of,
                       const struct evidence_list *queries, double share)
{
    for (size_t q = 0; q < queries->count; q++)
        measuring->values[q] = value_of(measuring->model, &queries->items[q]);
    qsort(measuring->values, queries->count, sizeof *measuring->values, by_value);
    return queries->count ? measuring->values[lround(share * (double)(queries->count - 1))] : NAN;
}

static double share_within(const struct model *model, const struct evidence_list *queries, double threshold)
{
    double within = 0;
    for (size_t q = 0; q < queries->count; q++)
        within += novelty_score(model, &queries->items[q]) <= threshold;
    return queries->count ? within / (double)queries->count : NAN;
}

static double typical_spread(const struct model *model)
{
    double sum = 0, classes = 0;
    for (uint32_t c = 0; c < model->header->class_count; c++) {
        sum += model->spreads[c];
        classes += model->spreads[c] > 0;
    }
    return fmax(sum / fmax(classes, 1), LEAST_SPREAD);
}

/* Also chooses the evidence that the novelty score is to use. */
static double choose_threshold(const struct measuring *measuring, const struct calibration_queries *queries)
{
    const struct model *model = measuring->model;
    const struct evidence_list *known = &queries->known, *strangers = &queries->strangers;
    struct calibration *calibration = &model->header->calibration;
    calibration->typical_spread = typical_spread(model);
    if (share_within(model, strangers, quantile(measuring, novelty_score, known, STRICTLY_KNOWN)) >
        MANY_STRANGERS) {
        calibration->typical_angle = quantile(measuring, angle_of, known, 0.5);
        return quantile(measuring, novelty_score, known, WIDELY_KNOWN);
    }
    if (model->header->class_count >= FEWEST_FOR_RIVALS && known->count)
        calibration->typical_rival = quantile(measuring, rival_of, known, 0.5);
    const double trust = fmin((double)model->header->class_count / TRUSTED_CLASSES, 1);
    const double farthest =
        UNRELATED_SHARE * (1 + trust / 2) * quantile(measuring, novelty_score, &queries->scrambled, 0.5);
    return fmax(quantile(measuring, novelty_score, known, STRICTLY_KNOWN),
                fmin(quantile(measuring, novelty_score, strangers, FEW_STRANGERS), farthest));
}

static stipple_status set_threshold(const struct model *model, const struct calibration_queries *queries,
                                    struct calibration_report *report, stipple_error *error)
{
    const struct measuring measuring = {
        model, array_new(queries->known.count + queries->strangers.count + queries->scrambled.count,
                         sizeof(double))};
    if (!measuring.values)
        return FAIL_NO_MEMORY(error);
    const double threshold = fmax(choose_threshold(&measuring, queries), LEAST_SPREAD);
    free(measuring.values);
    model->header->calibration.threshold = threshold;
    report->known_accepted = share_within(model, &queries->known, threshold);
    report->strangers_refused = 1 - share_within(model, &queries->strangers, threshold);
    return STIPPLE_OK;
}

/* Weaker with few copies, since it would overfit them and make the held-out examples look too familiar. */
static double whitening_strength(const struct examples *augmented)
{
    const double odds = 1.5 * fmin((double)augmented->count / (6 * (double)augmented->length), 1);
    return odds / (1 + odds);
}

/* A few new examples understate how their class varies, so it is taken to vary as much as the others do. */
static void inherit(const struct model *model, const struct calibration *trained)
{
    model->header->calibration = *trained;
    for (uint32_t c = 0; c < model->header->class_count; c++)
        model->spreads[c] = fmaxf(model->spreads[c], (float)trained->typical_spread);
}

stipple_status calibrate(const struct model *model, const struct examples *examples,
                         const struct examples *augmented, const struct model *trained,
                         const struct work *work, struct calibration_report *report, stipple_error *error)
{
    struct model_header *header = model->header;
    *report = (struct calibration_report){NAN, NAN};
    if (header->profiles_whitened && trained)
        whitening_copy(&model->profile_whitening, &trained->profile_whitening);
    else if (header->profiles_whitened)
        TRY(whitening_fit_augmented(&model->profile_whitening, examples, augmented,
                                    whitening_strength(augmented), error));

    struct held_out *held = array_zeroed(header->class_count, header->profile_rows * sizeof *held);
    if (!held)
        return FAIL_NO_MEMORY(error);
    struct calibration_queries queries = {0};
    stipple_status status = profiles_fit(model, examples, augmented, work, held, error);
    if (trained)
        inherit(model, &trained->header->calibration);
    else if (status == STIPPLE_OK)
        status = calibration_queries_make(model, examples, held, work->threads, &queries, error);
    if (status == STIPPLE_OK && !trained)
        status = set_threshold(model, &queries, report, error);
    calibration_queries_release(&queries);
    free(held);
    return status;
}
