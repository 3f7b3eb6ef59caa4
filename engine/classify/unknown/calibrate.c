/*
 * No fixed threshold suits both objects on a table and products on shelves, so the reach is set from a
 * rehearsal on the model's own examples.
 *
 * If a reach that admits most known queries also admits many strangers, the classes shade into each other. A
 * new class of that kind could not be told from them, so the reach is wide, and refuses what is plainly
 * different. Otherwise the classes are distinct, and the reach is strict; but where the strangers are far off
 * it moves out towards them, since new views of an object vary more than the examples do.
 */
#include "classify/unknown/calibrate.h"

#include "base/memory.h"
#include "classify/unknown/rehearsal.h"

#include <math.h>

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
