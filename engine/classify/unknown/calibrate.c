/*
 * Setting the threshold of the novelty score.
 *
 * No fixed threshold suits both objects on a table and products on shelves, so the reach is set from a
 * rehearsal on the model's own examples.
 *
 * If a reach that admits most known queries also admits many strangers, the classes shade into each other. A
 * new class of that kind could not be told from them, so the reach is wide, and refuses what is plainly
 * different. Otherwise the classes are distinct, and the reach is strict; but where the strangers are far off
 * it moves out towards them, since new views of an object vary more than the examples do.
 */
#include "classify/unknown/novelty.h"

#include "base/memory.h"

#include <math.h>

/* Queries whose answer is known, put to a model to see what evidence they give. */

struct rehearsed {
    struct evidence *items;
    size_t count;
};

struct rehearsal {
    struct rehearsed known;     /* examples and edited copies, held out of their class's profile */
    struct rehearsed strangers; /* examples whose own class is hidden, judged as the nearest other class */
    struct rehearsed scrambled; /* examples with their values out of place, which resemble nothing */
};

enum {
    MOST_KNOWN = 3000,
    MOST_STRANGERS = 1500,
    MOST_SCRAMBLED = 48,
    SCRAMBLING_SHIFT = 7 /* few places, since the spread of values may fall along a vector */
};

#define NO_EVIDENCE UINT32_MAX

enum role {
    KNOWN,
    STRANGER,
    SCRAMBLED
};

struct act {
    const struct model *model;
    struct examples queries;
    enum role role;
    struct evidence *items; /* a known query's comes with its residual */
};

/* Other labels of the very same picture are hidden too. */
static struct evidence pose_as_stranger(struct scan *scan, uint32_t own)
{
    const uint32_t class_count = scan->model->header->class_count;
    uint32_t *distances = scan->class_distances, nearest = own;
    distances[own] = SCAN_ABSENT;
    for (uint32_t c = 0; c < class_count; c++) {
        if (distances[c] == 0)
            distances[c] = SCAN_ABSENT;
        if (distances[c] < distances[nearest])
            nearest = c;
    }
    return nearest == own ? (struct evidence){.class_index = NO_EVIDENCE}
                          : evidence_gather(scan, nearest, distances, class_count);
}

static stipple_status pose_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct act *act = context;
    const size_t first = batch * SCAN_BATCH, count = size_min(SCAN_BATCH, act->queries.count - first);
    struct scan scan;
    const stipple_status status = scan_create(&scan, act->model, count, error);
    if (status == STIPPLE_OK)
        scan_load(&scan, examples_vector(&act->queries, first), count);
    for (size_t q = first; q < first + count && status == STIPPLE_OK; q++) {
        const uint32_t own = act->queries.items[q].class_index;
        scan_focus(&scan, q - first, false);
        const double held_out_residual = act->items[q].residual;
        act->items[q] = act->role == STRANGER ? pose_as_stranger(&scan, own)
                                              : evidence_gather(&scan, own, scan.class_distances,
                                                                act->model->header->class_count);
        if (act->role == KNOWN)
            act->items[q].residual = held_out_residual;
    }
    scan_release(&scan);
    return status;
}

/* Releases the act's queries. */
static stipple_status perform(struct act *act, stipple_status status, unsigned threads,
                              struct rehearsed *rehearsed, stipple_error *error)
{
    if (status == STIPPLE_OK)
        status =
            parallel_for(threads, (act->queries.count + SCAN_BATCH - 1) / SCAN_BATCH, pose_batch, act, error);
    for (size_t q = 0; q < act->queries.count && status == STIPPLE_OK; q++)
        if (act->items[q].class_index != NO_EVIDENCE)
            rehearsed->items[rehearsed->count++] = act->items[q];
    examples_release(&act->queries);
    return status;
}

static stipple_status draw_known(struct act *act, const struct held_out *held, stipple_error *error)
{
    const size_t rows = act->model->header->profile_rows, places = rows * act->model->header->class_count;
    uint64_t used = 0, seen = 0;
    for (size_t place = 0; place < places; place++)
        used += held[place].vector != NULL;
    for (size_t place = 0; place < places && used; place++) {
        if (!held[place].vector || seen++ * MOST_KNOWN % used >= MOST_KNOWN)
            continue;
        act->items[act->queries.count].residual = held[place].residual;
        TRY(examples_add(&act->queries, (struct example){.class_index = (uint32_t)(place / rows)},
                         held[place].vector, error));
    }
    return STIPPLE_OK;
}

static stipple_status draw_examples(struct act *act, const struct examples *examples, size_t most,
                                    stipple_error *error)
{
    const size_t count = size_min(examples->count, most), length = examples->length;
    for (size_t q = 0; q < count; q++) {
        const size_t e = evenly_spaced(q, count, examples->count);
        TRY(examples_copy(&act->queries, examples, e, error));
        for (size_t i = 0; act->role == SCRAMBLED && i < length; i++)
            act->queries.vectors[q * length + i] =
                examples_vector(examples, e)[(i + SCRAMBLING_SHIFT) % length];
    }
    return STIPPLE_OK;
}

/* `held` is what profiles_fit gave. Release the result even on failure. */
static stipple_status rehearse(const struct model *model, const struct examples *examples,
                               const struct held_out *held, unsigned threads, struct rehearsal *rehearsal,
                               stipple_error *error)
{
    *rehearsal = (struct rehearsal){.known.items = array_zeroed(MOST_KNOWN, sizeof(struct evidence)),
                                    .strangers.items = array_zeroed(MOST_STRANGERS, sizeof(struct evidence)),
                                    .scrambled.items = array_zeroed(MOST_SCRAMBLED, sizeof(struct evidence))};
    if (!rehearsal->known.items || !rehearsal->strangers.items || !rehearsal->scrambled.items)
        return FAIL_NO_MEMORY(error);
    struct act act = {model, examples_like(examples), KNOWN, rehearsal->known.items};
    TRY(perform(&act, draw_known(&act, held, error), threads, &rehearsal->known, error));
    act = (struct act){model, examples_like(examples), STRANGER, rehearsal->strangers.items};
    TRY(perform(&act, draw_examples(&act, examples, MOST_STRANGERS, error), threads, &rehearsal->strangers,
                error));
    act = (struct act){model, examples_like(examples), SCRAMBLED, rehearsal->scrambled.items};
    return perform(&act, draw_examples(&act, examples, MOST_SCRAMBLED, error), threads, &rehearsal->scrambled,
                   error);
}

static void rehearsal_release(struct rehearsal *rehearsal)
{
    free(rehearsal->known.items);
    free(rehearsal->strangers.items);
    free(rehearsal->scrambled.items);
    *rehearsal = (struct rehearsal){0};
}

enum {
    FEWEST_FOR_RIVALS = 8, /* classes; among fewer, hiding one changes the rivals too much */
    TRUSTED_CLASSES = 30   /* so many stand well for the strangers to come */
};

#define LEAST_SPREAD 0.002

/* Shares of the rehearsed queries. */
#define STRICTLY_KNOWN 0.97
#define WIDELY_KNOWN 0.986
#define MANY_STRANGERS 0.3
#define FEW_STRANGERS 0.01

/* The strangeness of the nearest unrelated objects, as a share of that of scrambled vectors. */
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
static double quantile(const struct measuring *measuring, measure *value_of, const struct rehearsed *queries,
                       double share)
{
    for (size_t q = 0; q < queries->count; q++)
        measuring->values[q] = value_of(measuring->model, &queries->items[q]);
    qsort(measuring->values, queries->count, sizeof *measuring->values, by_value);
    return queries->count ? measuring->values[lround(share * (double)(queries->count - 1))] : NAN;
}

static double share_within(const struct model *model, const struct rehearsed *queries, double reach)
{
    double within = 0;
    for (size_t q = 0; q < queries->count; q++)
        within += strangeness(model, &queries->items[q]) <= reach;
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

/* Also chooses the evidence that strangeness is to use. */
static double choose_reach(const struct measuring *measuring, const struct rehearsal *rehearsal)
{
    const struct model *model = measuring->model;
    const struct rehearsed *known = &rehearsal->known, *strangers = &rehearsal->strangers;
    struct calibration *calibration = &model->header->calibration;
    calibration->typical_spread = typical_spread(model);
    if (share_within(model, strangers, quantile(measuring, strangeness, known, STRICTLY_KNOWN)) >
        MANY_STRANGERS) {
        calibration->typical_angle = quantile(measuring, angle_of, known, 0.5);
        return quantile(measuring, strangeness, known, WIDELY_KNOWN);
    }
    if (model->header->class_count >= FEWEST_FOR_RIVALS && known->count)
        calibration->typical_rival = quantile(measuring, rival_of, known, 0.5);
    const double trust = fmin((double)model->header->class_count / TRUSTED_CLASSES, 1);
    const double farthest =
        UNRELATED_SHARE * (1 + trust / 2) * quantile(measuring, strangeness, &rehearsal->scrambled, 0.5);
    return fmax(quantile(measuring, strangeness, known, STRICTLY_KNOWN),
                fmin(quantile(measuring, strangeness, strangers, FEW_STRANGERS), farthest));
}

static stipple_status set_reach(const struct model *model, const struct rehearsal *rehearsal,
                                struct gate_report *report, stipple_error *error)
{
    const struct measuring measuring = {
        model, array_new(rehearsal->known.count + rehearsal->strangers.count + rehearsal->scrambled.count,
                         sizeof(double))};
    if (!measuring.values)
        return FAIL_NO_MEMORY(error);
    const double reach = fmax(choose_reach(&measuring, rehearsal), LEAST_SPREAD);
    free(measuring.values);
    model->header->calibration.reach = reach;
    report->known_accepted = share_within(model, &rehearsal->known, reach);
    report->strangers_refused = 1 - share_within(model, &rehearsal->strangers, reach);
    return STIPPLE_OK;
}

/* Few copies would whiten away their sources' own quirks, and make the held-out examples look too familiar.
 */
static double edit_whitening(const struct examples *edited)
{
    const double odds = 1.5 * fmin((double)edited->count / (6 * (double)edited->length), 1);
    return odds / (1 + odds);
}

/* A few new examples understate how their class varies, so it is taken to vary as much as the others do. */
static void inherit(const struct model *model, const struct calibration *established)
{
    model->header->calibration = *established;
    for (uint32_t c = 0; c < model->header->class_count; c++)
        model->spreads[c] = fmaxf(model->spreads[c], (float)established->typical_spread);
}

stipple_status calibrate(const struct model *model, const struct examples *examples,
                         const struct examples *edited, const struct model *established,
                         const struct work *work, struct gate_report *report, stipple_error *error)
{
    struct model_header *header = model->header;
    *report = (struct gate_report){NAN, NAN};
    if (header->profiles_whitened && established)
        whitening_copy(&model->profile_whitening, &established->profile_whitening);
    else if (header->profiles_whitened)
        TRY(whitening_fit_edits(&model->profile_whitening, examples, edited, edit_whitening(edited), error));

    struct held_out *held = array_zeroed(header->class_count, header->profile_rows * sizeof *held);
    if (!held)
        return FAIL_NO_MEMORY(error);
    struct rehearsal rehearsal = {0};
    stipple_status status = profiles_fit(model, examples, edited, work, held, error);
    if (established)
        inherit(model, &established->header->calibration);
    else if (status == STIPPLE_OK)
        status = rehearse(model, examples, held, work->threads, &rehearsal, error);
    if (status == STIPPLE_OK && !established)
        status = set_reach(model, &rehearsal, report, error);
    rehearsal_release(&rehearsal);
    free(held);
    return status;
}
