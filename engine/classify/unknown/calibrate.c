/*
 * Setting each class's limit on the novelty score.
 *
 * No fixed limit suits both a plain can and products on shelves, so it starts from the residuals of the
 * class's own held-out members. A *stranger* is a query of a class that the model does not have, and hiding
 * each class in turn shows how near strangers come. If they come as near as the members do, a new class of
 * that kind could not be told apart, so the limit is wide, and refuses what is plainly different. If they
 * stay far off, the limit moves out towards them, since new views of an object vary more than the examples
 * do.
 *
 * Teaching one more thing must not change the answers for the others. So what classes learn from each other
 * is always a mean in which each has one small share, and no rule switches abruptly.
 */
#include "classify/unknown/novelty.h"

#include "base/memory.h"

#include <math.h>

/* Queries whose answer is known, put to a model to see what evidence they give. */

struct evidence_list {
    struct evidence *items;
    uint32_t *own_classes;
    size_t count;
};

struct calibration_queries {
    struct evidence_list known;     /* examples and augmented copies, held out of their class's profile */
    struct evidence_list strangers; /* examples scored as the nearest class but their own */
};

enum {
    MOST_KNOWN = 3000,
    MOST_STRANGERS = 1500
};

#define NO_EVIDENCE UINT32_MAX

enum query_type {
    KNOWN,
    STRANGER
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
        if (set->items[q].class_index != NO_EVIDENCE) {
            result->own_classes[result->count] = set->queries.items[q].class_index;
            result->items[result->count++] = set->items[q];
        }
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

static stipple_status draw_strangers(struct query_set *set, const struct examples *examples,
                                     stipple_error *error)
{
    const size_t count = size_min(examples->count, MOST_STRANGERS);
    for (size_t q = 0; q < count; q++)
        TRY(examples_copy(&set->queries, examples, evenly_spaced(q, count, examples->count), error));
    return STIPPLE_OK;
}

static bool evidence_list_create(struct evidence_list *list, size_t capacity)
{
    *list = (struct evidence_list){array_zeroed(capacity, sizeof *list->items),
                                   array_new(capacity, sizeof *list->own_classes), 0};
    return list->items && list->own_classes;
}

static void evidence_list_release(struct evidence_list *list)
{
    free(list->items);
    free(list->own_classes);
}

/* `held` is what profiles_fit gave. Release both lists even on failure. */
static stipple_status calibration_queries_make(const struct model *model, const struct examples *examples,
                                               const struct held_out *held, unsigned threads,
                                               struct calibration_queries *queries, stipple_error *error)
{
    if (!evidence_list_create(&queries->known, MOST_KNOWN) ||
        !evidence_list_create(&queries->strangers, MOST_STRANGERS))
        return FAIL_NO_MEMORY(error);
    struct query_set set = {model, examples_like(examples), KNOWN, queries->known.items};
    TRY(measure_set(&set, draw_known(&set, held, error), threads, &queries->known, error));
    set = (struct query_set){model, examples_like(examples), STRANGER, queries->strangers.items};
    return measure_set(&set, draw_strangers(&set, examples, error), threads, &queries->strangers, error);
}

static int by_rival(const void *a, const void *b)
{
    const struct evidence *left = a, *right = b;
    return (left->rival > right->rival) - (left->rival < right->rival);
}

/* Sorts the items, which then no longer match their own classes. */
static double median_rival(struct evidence_list *known)
{
    qsort(known->items, known->count, sizeof *known->items, by_rival);
    return known->count ? known->items[known->count / 2].rival : 0;
}

static double share_within(const struct model *model, const struct evidence_list *queries)
{
    double within = 0;
    for (const struct evidence *query = queries->items; query < queries->items + queries->count; query++)
        within += novelty_score(model, query) <= model->limits[query->class_index];
    return queries->count ? within / (double)queries->count : NAN;
}

#define LEAST_LIMIT 0.002

/*
 * The *clearance* is the score of a class's nearest stranger, as a share of the chance residual. The mean
 * starts as if a few classes had shown the usual one, and no class counts as lying outside the bounds.
 */
#define USUAL_CLEARANCE 0.45
#define USUAL_CLEARANCE_WEIGHT 12
#define LEAST_CLEARANCE 0.2
#define MOST_CLEARANCE 0.75

/* What the classes have in common. */
struct pool {
    double high_sum; /* over the classes that held something out */
    double high_count;
    double clearance;
    bool has_unrelated; /* unrelated photos are refused by other evidence too */
};

static struct pool pool_classes(const struct examples *examples, const struct class_residuals *residuals)
{
    struct pool pool = {.has_unrelated = examples->unrelated.count > 0};
    double sum = USUAL_CLEARANCE * USUAL_CLEARANCE_WEIGHT, count = USUAL_CLEARANCE_WEIGHT;
    for (const struct class_residuals *own = residuals; own < residuals + examples->class_count; own++) {
        pool.high_sum += own->high;
        pool.high_count += own->high > 0;
        if (own->stranger > 0) {
            sum += fmin(fmax(own->stranger / own->chance, LEAST_CLEARANCE), MOST_CLEARANCE);
            count++;
        }
    }
    pool.clearance = sum / count;
    return pool;
}

/* A few examples give their high residual only roughly. It weighs as much as this many other classes'. */
#define OWN_WEIGHT 12
#define MOST_SHRINKAGE 0.25 /* so that one broad class among many narrow ones is still named */

static double high_residual(const struct pool *pool, const struct class_residuals *own)
{
    if (own->high == 0)
        return pool->high_sum / fmax(pool->high_count, 1);
    return fmax((OWN_WEIGHT * own->high + pool->high_sum) / (OWN_WEIGHT + pool->high_count),
                own->high - MOST_SHRINKAGE);
}

/* These are multiples of the high residual. Where strangers score ALIKE or less, the limit is wide. */
#define ALIKE 1.2
#define DISTINCT 1.65
#define NARROW_LIMIT 0.97
#define WIDE_LIMIT 1.5
#define LEAST_WIDE_LIMIT 1.1

#define WIDEST_OF_CHANCE 0.5 /* where only the limit keeps unrelated photos out */

/* The least limit, as a share of the chance residual. It goes further towards strangers that are far off. */
static double towards_strangers(double clearance)
{
    return fmax(0.19, 0.85 * (clearance - 0.135));
}

static double class_limit(const struct pool *pool, const struct class_residuals *own)
{
    const double high = fmax(high_residual(pool, own), LEAST_LIMIT);
    double wide = WIDE_LIMIT * high;
    if (!pool->has_unrelated)
        wide = fmax(fmin(wide, WIDEST_OF_CHANCE * own->chance), LEAST_WIDE_LIMIT * high);
    const double strangers = pool->clearance * own->chance / high;
    const double alikeness = fmin(fmax((DISTINCT - strangers) / (DISTINCT - ALIKE), 0), 1);
    return fmax(alikeness * wide + (1 - alikeness) * NARROW_LIMIT * high,
                towards_strangers(pool->clearance) * own->chance);
}

static void set_limits(const struct model *model, const struct examples *examples,
                       struct calibration_queries *queries, struct class_residuals *residuals)
{
    struct calibration *calibration = &model->header->calibration;
    calibration->typical_rival = median_rival(&queries->known);
    for (size_t q = 0; q < queries->strangers.count; q++) {
        double *least = &residuals[queries->strangers.own_classes[q]].stranger;
        const double score = fmax(novelty_score(model, &queries->strangers.items[q]), LEAST_LIMIT);
        *least = *least > 0 ? fmin(*least, score) : score;
    }
    const struct pool pool = pool_classes(examples, residuals);
    double sum = 0;
    for (uint32_t c = 0; c < examples->class_count; c++)
        sum += model->limits[c] = (float)class_limit(&pool, &residuals[c]);
    calibration->typical_limit = sum / examples->class_count;
}

/* Weaker with few copies, since it would overfit them and make the held-out examples look too familiar. */
static double whitening_strength(const struct examples *augmented)
{
    const double odds = 1.5 * fmin((double)augmented->count / (6 * (double)augmented->length), 1);
    return odds / (1 + odds);
}

/* A few new examples understate how their class varies, so it is taken to vary as much as the others do. */
static void inherit(const struct model *model, const struct calibration *trained,
                    const struct class_residuals *residuals)
{
    model->header->calibration = *trained;
    for (uint32_t c = 0; c < model->header->class_count; c++)
        model->limits[c] = (float)fmax(residuals[c].high, trained->typical_limit);
}

static stipple_status calibrate_afresh(const struct model *model, const struct examples *examples,
                                       const struct held_out *held, struct class_residuals *residuals,
                                       unsigned threads, struct calibration_report *report,
                                       stipple_error *error)
{
    struct calibration_queries queries = {0};
    const stipple_status status = calibration_queries_make(model, examples, held, threads, &queries, error);
    if (status == STIPPLE_OK) {
        set_limits(model, examples, &queries, residuals);
        report->known_accepted = share_within(model, &queries.known);
        report->strangers_refused = 1 - share_within(model, &queries.strangers);
    }
    evidence_list_release(&queries.known);
    evidence_list_release(&queries.strangers);
    return status;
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
    struct class_residuals *residuals = array_zeroed(header->class_count, sizeof *residuals);
    stipple_status status = held && residuals ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = profiles_fit(model, examples, augmented, work, held, residuals, error);
    if (status == STIPPLE_OK && trained)
        inherit(model, &trained->header->calibration, residuals);
    else if (status == STIPPLE_OK)
        status = calibrate_afresh(model, examples, held, residuals, work->threads, report, error);
    free(held);
    free(residuals);
    return status;
}
