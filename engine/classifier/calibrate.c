/*
 * Two kinds of query are rehearsed. Known ones are examples and edited copies that were held out of their
 * class's profile. Strangers are examples whose own class is hidden, judged as the nearest other class.
 *
 * The reach admits most known queries. If that also admits many strangers, the classes are so alike that a
 * new one could not be told from them anyway, so the reach widens, and refuses only what is plainly
 * different. If instead the strangers are far off, the reach moves out towards them, since new views of an
 * object vary more than the examples do.
 */
#include "classifier/calibrate.h"

#include "base/memory.h"
#include "classifier/profile.h"
#include "classifier/scan.h"

#include <math.h>

enum {
    MOST_STRANGERS = 1200,
    TRUSTED_CLASSES = 30 /* so many stand well for the strangers to come */
};

#define MOST_KNOWN_REFUSED 0.10
#define LEAST_KNOWN_REFUSED 0.02
#define LENIENCE 0.2 /* the fall in known queries refused for each stranger admitted */
#define STRANGERS_ADMITTED 0.03
#define UNRELATED_RESIDUAL 0.3 /* about the least that unrelated objects leave */
#define LEAST_SPREAD 0.002

/* Strangenesses, in rising order once they are complete. */
struct scores {
    float *values;
    size_t count;
};

struct rehearsal {
    const struct model *model;
    const struct examples *examples;
    struct scores strangers;
};

static int by_value(const void *a, const void *b)
{
    const float left = *(const float *)a, right = *(const float *)b;
    return (left > right) - (left < right);
}

/* Also drops the places that hold NAN. */
static void sort_scores(struct scores *scores)
{
    size_t kept = 0;
    for (size_t i = 0; i < scores->count; i++)
        if (!isnan(scores->values[i]))
            scores->values[kept++] = scores->values[i];
    scores->count = kept;
    qsort(scores->values, kept, sizeof *scores->values, by_value);
}

static double quantile(const struct scores *scores, double share, double if_empty)
{
    return scores->count ? scores->values[(size_t)(share * (double)(scores->count - 1) + 0.5)] : if_empty;
}

static double share_within(const struct scores *scores, double reach)
{
    size_t within = 0;
    while (within < scores->count && scores->values[within] <= reach)
        within++;
    return scores->count ? (double)within / (double)scores->count : NAN;
}

/* Classes that hold the very same picture are hidden too. */
static float stranger_score(const struct scan *scan, uint32_t own)
{
    uint32_t nearest = own, least = SCAN_ABSENT;
    for (uint32_t c = 0; c < scan->model->header->class_count; c++)
        if (c != own && scan->class_distances[c] > 0 && scan->class_distances[c] < least) {
            least = scan->class_distances[c];
            nearest = c;
        }
    return nearest == own ? NAN : (float)scan_strangeness(scan, nearest);
}

static stipple_status rehearse_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct rehearsal *rehearsal = context;
    const struct examples *examples = rehearsal->examples;
    const size_t total = rehearsal->strangers.count, first = batch * SCAN_BATCH;
    struct examples drawn = examples_like(examples);
    struct scan scan;
    stipple_status status = scan_create(&scan, rehearsal->model, SCAN_BATCH, error);
    for (size_t i = first; i < size_min(first + SCAN_BATCH, total) && status == STIPPLE_OK; i++)
        status = examples_copy(&drawn, examples, evenly_spaced(i, total, examples->count), error);
    if (status == STIPPLE_OK) {
        scan_load(&scan, drawn.vectors, drawn.count);
        for (size_t i = 0; i < drawn.count; i++) {
            scan_focus(&scan, i, false);
            rehearsal->strangers.values[first + i] = stranger_score(&scan, drawn.items[i].class_index);
        }
    }
    scan_release(&scan);
    examples_release(&drawn);
    return status;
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

static double choose_reach(const struct model *model, const struct scores *known,
                           const struct scores *strangers)
{
    const double strict = quantile(known, 1 - MOST_KNOWN_REFUSED, 0);
    const double admitted = strangers->count ? share_within(strangers, strict) : 0;
    const double refused = fmax(MOST_KNOWN_REFUSED - LENIENCE * admitted, LEAST_KNOWN_REFUSED);

    const double trust = fmin((double)model->header->class_count / TRUSTED_CLASSES, 1);
    const double unrelated =
        UNRELATED_RESIDUAL * (1 + trust) / (1.5 * model->header->calibration.typical_spread);
    const double clear_of_strangers = fmin(quantile(strangers, STRANGERS_ADMITTED, INFINITY), unrelated);
    return fmax(fmax(quantile(known, 1 - refused, 0), clear_of_strangers), LEAST_SPREAD);
}

static stipple_status set_reach(struct rehearsal *rehearsal, struct scores *known, const struct work *work,
                                struct gate_report *report, stipple_error *error)
{
    const struct model *model = rehearsal->model;
    struct calibration *calibration = &model->header->calibration;
    calibration->typical_spread = typical_spread(model);
    for (size_t i = 0; i < known->count; i++)
        known->values[i] =
            (float)profile_strangeness(model, (uint32_t)(i / model->header->profile_rows), known->values[i]);
    sort_scores(known);

    const size_t batches = (rehearsal->strangers.count + SCAN_BATCH - 1) / SCAN_BATCH;
    TRY(parallel_for(work->threads, batches, rehearse_batch, rehearsal, error));
    sort_scores(&rehearsal->strangers);

    calibration->reach = choose_reach(model, known, &rehearsal->strangers);
    report->known_accepted = share_within(known, calibration->reach);
    report->strangers_refused = 1 - share_within(&rehearsal->strangers, calibration->reach);
    return STIPPLE_OK;
}

stipple_status calibrate(const struct model *model, const struct examples *examples,
                         const struct examples *edited, const struct calibration *established,
                         const struct work *work, struct gate_report *report, stipple_error *error)
{
    *report = (struct gate_report){NAN, NAN};
    const size_t places = (size_t)model->header->class_count * model->header->profile_rows;
    struct scores known = {array_new(places, sizeof(float)), places};
    if (!known.values)
        return FAIL_NO_MEMORY(error);
    float strangers[MOST_STRANGERS];
    struct rehearsal rehearsal = {model, examples, {strangers, size_min(examples->count, MOST_STRANGERS)}};
    stipple_status status = profiles_fit(model, examples, edited, work, known.values, error);
    if (status == STIPPLE_OK && established)
        model->header->calibration = *established;
    else if (status == STIPPLE_OK)
        status = set_reach(&rehearsal, &known, work, report, error);
    free(known.values);
    return status;
}
