/* Classifying vectors: distances to the examples, the SVM's vote, and then confidences. */
#include "classify/svm/predict.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "classify/unknown/novelty.h"

#include <math.h>

stipple_status scan_create(struct scan *scan, const struct model *model, size_t batch, stipple_error *error)
{
    const struct model_header *header = model->header;
    *scan = (struct scan){
        .model = model,
        .cpu = kernels_get(),
        .inputs = array_new(batch, header->length),
        .batch_dots = array_new(header->example_count, batch * sizeof(int32_t)),
        .distances = array_new(header->example_count, sizeof(uint32_t)),
        .class_distances = array_new(header->class_count, sizeof(uint32_t)),
        .values = array_new(header->example_count, sizeof(double)),
    };
    if (!scan->inputs || !scan->batch_dots || !scan->distances || !scan->class_distances || !scan->values)
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

void scan_release(struct scan *scan)
{
    free(scan->inputs);
    free(scan->batch_dots);
    free(scan->distances);
    free(scan->class_distances);
    free(scan->values);
    *scan = (struct scan){0};
}

void scan_load(struct scan *scan, const int8_t *vectors, size_t count)
{
    const struct model *model = scan->model;
    scan->vectors = vectors;
    model_inputs(model, vectors, count, scan->inputs);
    scan->cpu->vector->dots(scan->inputs, count, model->inputs, model->header->example_count,
                            model->header->length, scan->batch_dots);
}

void scan_focus(struct scan *scan, size_t query, bool with_values)
{
    const struct model *model = scan->model;
    const size_t length = model->header->length, count = model->header->example_count;
    const uint32_t norm = squared_norm(scan->cpu, scan->inputs + query * length, length);
    scan->vector = scan->vectors + query * length;
    scan->dots = scan->batch_dots + query * count;
    scan->cpu->svm->distances(scan->dots, model->norms, norm, count, scan->distances);
    if (with_values)
        kernel_values(&model->header->kernel, scan->cpu, scan->dots, scan->distances, count, scan->values);
    scan->withdrawn_distance = SCAN_ABSENT;
    for (size_t i = 0; i < scan->withdrawn_count; i++) {
        const uint32_t example = scan->withdrawn[i];
        if (scan->distances[example] < scan->withdrawn_distance) {
            scan->nearest_withdrawn = example;
            scan->withdrawn_distance = scan->distances[example];
        }
        scan->distances[example] = SCAN_ABSENT;
    }
    for (uint32_t c = 0; c < model->header->class_count; c++)
        scan->class_distances[c] =
            scan->cpu->svm->minimum(scan->distances + model->starts[c], model_class_size(model, c));
}

/*
 * LIBSVM decides all k (k - 1) / 2 pairs. But the class with the most wins is the one with the fewest losses,
 * and a class is out as soon as it has lost more often than the best so far. So the likeliest class plays all
 * of its k - 1 pairs, and each other class meets the strongest opponents first. That finds the same winner,
 * usually from k - 1 pairs.
 */

static double weigh(const struct contest *contest, uint32_t own, uint32_t rival)
{
    const struct model *model = contest->model;
    const double *values = contest->values + model->starts[own];
    const size_t at = model_weights_at(model, own, rival), count = model_class_size(model, own);
    if (model->header->weight_size == 1)
        return contest->cpu->svm->weigh_narrow((const uint8_t *)model->weights + at, values, count);
    return contest->cpu->svm->weigh_wide((const uint16_t *)model->weights + at, values, count);
}

/* Positive where `own` is ahead. */
static double pair_margin(const struct contest *contest, uint32_t own, uint32_t rival)
{
    const uint32_t first = own < rival ? own : rival, second = own < rival ? rival : own;
    const struct pair_rule *rule = model_rule(contest->model, first, second);
    const double decision =
        rule->step * (weigh(contest, first, second) - weigh(contest, second, first)) - rule->offset;
    return own == first ? decision : -decision;
}

/* A decision value of exactly zero goes to the later class. */
static bool is_loss(double own_margin, uint32_t own, uint32_t rival)
{
    return own < rival ? !(own_margin > 0) : own_margin < 0;
}

/* Fills in the margins of a class, and counts its losses. */
static size_t play_all(const struct contest *contest, uint32_t own, double *margins)
{
    size_t losses = 0;
    for (size_t i = 0; i < contest->entrant_count; i++) {
        const uint32_t rival = contest->entrants[i];
        margins[rival] = rival == own ? 0 : pair_margin(contest, own, rival);
        losses += rival != own && is_loss(margins[rival], own, rival);
    }
    return losses;
}

/* Whether a class loses fewer than `limit` pairs. Its pair with the leader is counted in `losses`. */
static bool survives(const struct contest *contest, uint32_t own, uint32_t leader, size_t losses,
                     size_t limit)
{

    for (size_t i = 0; i < contest->entrant_count && losses < limit; i++) {
        const uint32_t rival = contest->entrants[i];
        if (rival != own && rival != leader)
            losses += is_loss(pair_margin(contest, own, rival), own, rival);
    }
    return losses < limit;
}

uint32_t vote(const struct contest *contest, double *margins)
{
    uint32_t leader = contest->entrants[0];
    size_t fewest = play_all(contest, leader, margins);
    for (size_t i = 1; i < contest->entrant_count && fewest > 0; i++) {
        const uint32_t own = contest->entrants[i];
        const bool lost_to_leader = !is_loss(margins[own], leader, own);
        if (survives(contest, own, leader, lost_to_leader, fewest + (own < leader))) {
            leader = own;
            fewest = play_all(contest, leader, margins);
        }
    }
    return leader;
}

/*
 * The SVM's vote decides, unless there is no SVM, or the nearest example of all was added or withdrawn after
 * training: then the class of the nearest example that counts wins.
 */

enum {
    SEEDED_ENTRANTS = 6 /* the nearest classes, which enter the vote first */
};

stipple_status judge_create(struct judge *judge, const struct knowledge *knowledge, size_t batch,
                            stipple_error *error)
{
    const struct model *last = knowledge->supplement ? knowledge->supplement : knowledge->model;
    const uint32_t class_count = last->header->class_count;
    *judge = (struct judge){
        .scan_count = knowledge->supplement ? 2 : 1,
        .class_count = class_count,
        .distances = array_new(class_count, sizeof(uint32_t)),
        .entrants = array_new(class_count, sizeof(uint32_t)),
        .margins = array_new(class_count, sizeof(double)),
    };
    if (!judge->distances || !judge->entrants || !judge->margins)
        return FAIL_NO_MEMORY(error);
    TRY(scan_create(&judge->scans[0], knowledge->model, batch, error));
    judge->scans[0].withdrawn = knowledge->withdrawn;
    judge->scans[0].withdrawn_count = knowledge->withdrawn_count;
    return knowledge->supplement ? scan_create(&judge->scans[1], last, batch, error) : STIPPLE_OK;
}

void judge_release(struct judge *judge)
{
    scan_release(&judge->scans[0]);
    scan_release(&judge->scans[1]);
    free(judge->distances);
    free(judge->entrants);
    free(judge->margins);
    *judge = (struct judge){0};
}

void judge_load(struct judge *judge, const int8_t *vectors, size_t count)
{
    for (size_t s = 0; s < judge->scan_count; s++)
        scan_load(&judge->scans[s], vectors, count);
}

/* Sets the distances, and gives the nearest class. */
static uint32_t measure(struct judge *judge, size_t query)
{
    for (uint32_t c = 0; c < judge->class_count; c++)
        judge->distances[c] = SCAN_ABSENT;
    uint32_t nearest = NO_CLASS, least = SCAN_ABSENT;
    for (struct scan *scan = judge->scans; scan < judge->scans + judge->scan_count; scan++) {
        scan_focus(scan, query, scan->model->header->weight_size != 0);
        for (uint32_t c = 0; c < scan->model->header->class_count; c++) {
            const uint32_t distance = scan->class_distances[c];
            judge->distances[c] = distance < judge->distances[c] ? distance : judge->distances[c];
            /* On a tie the supplement wins, since it holds the newer label. */
            if (distance < least || (distance == least && scan != judge->scans && least != SCAN_ABSENT)) {
                least = distance;
                nearest = c;
            }
        }
    }
    return nearest;
}

/* Lists the trained classes that still have examples, with the nearest few in front. */
static size_t list_entrants(const struct scan *scan, uint32_t *entrants)
{
    const uint32_t *distances = scan->class_distances;
    size_t count = 0;
    for (uint32_t c = 0; c < scan->model->header->class_count; c++) {
        if (distances[c] == SCAN_ABSENT)
            continue;
        size_t place = count++;
        if (place > SEEDED_ENTRANTS) {
            entrants[place] = entrants[SEEDED_ENTRANTS];
            place = SEEDED_ENTRANTS;
        }
        for (; place > 0 && distances[entrants[place - 1]] > distances[c]; place--)
            entrants[place] = entrants[place - 1];
        entrants[place] = c;
    }
    return count;
}

/* On about the scale of the SVM's margins: 1 where the rival is three times as far, in squared distance. */
static double margin_by_distance(uint32_t own, uint32_t rival)
{
    return rival == SCAN_ABSENT ? INFINITY : 2 * ((double)rival - own) / ((double)rival + own + 1);
}

uint32_t judge_decide(struct judge *judge, size_t query)
{
    const uint32_t nearest = measure(judge, query);
    if (nearest == NO_CLASS)
        return NO_CLASS;
    const struct scan *trained = &judge->scans[0];
    const uint32_t trained_classes = trained->model->header->class_count;
    const bool is_added =
        nearest >= trained_classes || judge->distances[nearest] < trained->class_distances[nearest];
    const bool by_vote = trained->model->header->weight_size && !is_added &&
                         trained->withdrawn_distance >= judge->distances[nearest];
    uint32_t winner = nearest;
    if (by_vote) {
        const struct contest contest = {trained->model, trained->cpu, trained->values, judge->entrants,
                                        list_entrants(trained, judge->entrants)};
        winner = vote(&contest, judge->margins);
    }
    for (uint32_t c = 0; c < judge->class_count; c++) {
        const bool has_voted = by_vote && c < trained_classes && trained->class_distances[c] != SCAN_ABSENT;
        const double margin =
            has_voted ? judge->margins[c] : margin_by_distance(judge->distances[winner], judge->distances[c]);
        judge->margins[c] = margin > 0 ? margin : 0;
    }
    return winner;
}

/*
 * The confidence in a class c is familiarity * exp(-sharpness * margin[c]) / (the sum of that over classes),
 * with familiarity = 1 / (1 + (strangeness / reach)^8). The answer itself rests on no function of the C
 * library, so it is the same on every machine.
 */

#define NEGLIGIBLE_LOG_ODDS 20

struct batch_job {
    const int8_t *vectors;
    size_t length;
    size_t count;
    struct verdict *verdicts;
    struct judge *judges;
};

static bool has_class(const struct scan *scan, uint32_t class_index)
{
    return scan->model && class_index < scan->model->header->class_count &&
           scan->class_distances[class_index] != SCAN_ABSENT;
}

/* A trained profile still explains an example that was withdrawn, and whatever is most like it. */
static bool rests_on_withdrawn(const struct scan *scan, uint32_t class_index)
{
    const uint32_t *starts = scan->model->starts + class_index;
    return scan->withdrawn_distance < scan->class_distances[class_index] &&
           scan->nearest_withdrawn >= starts[0] && scan->nearest_withdrawn < starts[1];
}

/* A share of the reach, by whichever of the model and the supplement knows the query better. */
static double relative_strangeness(const struct judge *judge, uint32_t class_index)
{
    const struct model_header *header = judge->scans[0].model->header;
    if (!header->profile_rows)
        return 0;
    double least = INFINITY;
    for (const struct scan *scan = judge->scans; scan < judge->scans + judge->scan_count; scan++) {
        if (!has_class(scan, class_index) ||
            (rests_on_withdrawn(scan, class_index) && has_class(&judge->scans[1], class_index)))
            continue;
        const struct evidence evidence =
            evidence_gather(scan, class_index, judge->distances, judge->class_count);
        least = fmin(least, strangeness(scan->model, &evidence));
    }
    return least / header->calibration.reach;
}

static void rank_candidates(const struct judge *judge, uint32_t winner, struct verdict *verdict)
{
    const double sharpness = judge->scans[0].model->header->calibration.sharpness;
    const double *margins = judge->margins;

    struct candidate *candidates = verdict->candidates;
    candidates[verdict->candidate_count++].class_index = winner;
    double total = 1;
    for (uint32_t c = 0; c < judge->class_count; c++) {
        if (c == winner || isinf(margins[c]))
            continue;
        if (sharpness * margins[c] < NEGLIGIBLE_LOG_ODDS)
            total += expf((float)(-sharpness * margins[c]));
        size_t place = verdict->candidate_count;
        for (; place > 1 && margins[candidates[place - 1].class_index] > margins[c]; place--)
            if (place < VERDICT_CANDIDATES)
                candidates[place] = candidates[place - 1];
        if (place < VERDICT_CANDIDATES)
            candidates[place].class_index = c;
        verdict->candidate_count = size_min(verdict->candidate_count + 1, VERDICT_CANDIDATES);
    }
    for (size_t i = 0; i < verdict->candidate_count; i++)
        candidates[i].confidence =
            verdict->familiarity * exp(-sharpness * margins[candidates[i].class_index]) / total;
}

/* An image with several labels is listed once. */
static void offer_nearest(struct verdict *verdict, struct nearest_example offered)
{
    for (size_t i = 0; i < verdict->nearest_count; i++)
        if (verdict->nearest[i].image == offered.image)
            return;
    verdict->nearest_count = size_min(verdict->nearest_count + 1, VERDICT_NEAREST);
    size_t place = verdict->nearest_count - 1;
    for (; place > 0 && verdict->nearest[place - 1].distance > offered.distance; place--)
        verdict->nearest[place] = verdict->nearest[place - 1];
    verdict->nearest[place] = offered;
}

/* Distances stay squared until the end. */
static void find_nearest(const struct judge *judge, struct verdict *verdict)
{
    uint32_t bound = SCAN_ABSENT;
    for (const struct scan *scan = judge->scans; scan < judge->scans + judge->scan_count; scan++) {
        const struct model *model = scan->model;
        for (uint32_t c = 0; c < model->header->class_count; c++)
            for (uint32_t e = model->starts[c]; e < model->starts[c + 1] && scan->class_distances[c] < bound;
                 e++) {
                if (scan->distances[e] >= bound)
                    continue;
                offer_nearest(verdict, (struct nearest_example){model->images[e], c, scan->distances[e]});
                if (verdict->nearest_count == VERDICT_NEAREST)
                    bound = (uint32_t)verdict->nearest[VERDICT_NEAREST - 1].distance;
            }
    }
    const double unit = model_input_unit(judge->scans[0].model->header);
    for (size_t i = 0; i < verdict->nearest_count; i++)
        verdict->nearest[i].distance = sqrt(verdict->nearest[i].distance) / unit;
}

static void give_verdict(struct judge *judge, size_t query, struct verdict *verdict)
{
    *verdict = (struct verdict){0};
    const uint32_t winner = judge_decide(judge, query);
    if (winner == NO_CLASS)
        return;
    const double share = relative_strangeness(judge, winner);
    verdict->is_known = share <= 1;
    verdict->familiarity = 1 / (1 + pow(share, 8));
    rank_candidates(judge, winner, verdict);
    find_nearest(judge, verdict);
}

static stipple_status predict_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)error;
    const struct batch_job *job = context;
    const size_t first = batch * SCAN_BATCH, count = size_min(SCAN_BATCH, job->count - first);
    judge_load(&job->judges[worker], job->vectors + first * job->length, count);
    for (size_t query = 0; query < count; query++)
        give_verdict(&job->judges[worker], query, &job->verdicts[first + query]);
    return STIPPLE_OK;
}

stipple_status predict(const struct knowledge *knowledge, const int8_t *vectors, size_t count,
                       unsigned threads, struct verdict *verdicts, stipple_error *error)
{
    const size_t batches = (count + SCAN_BATCH - 1) / SCAN_BATCH;
    const size_t workers = batches > 1 ? size_min(parallel_threads(threads), batches) : 1;
    struct batch_job job = {vectors, knowledge->model->header->length, count, verdicts,
                            array_zeroed(workers, sizeof(struct judge))};
    if (!job.judges)
        return FAIL_NO_MEMORY(error);
    stipple_status status = STIPPLE_OK;
    for (size_t w = 0; w < workers && status == STIPPLE_OK; w++)
        status = judge_create(&job.judges[w], knowledge, size_min(count, SCAN_BATCH), error);
    if (status == STIPPLE_OK)
        status = parallel_for((unsigned)workers, batches, predict_batch, &job, error);
    for (size_t w = 0; w < workers; w++)
        judge_release(&job.judges[w]);
    free(job.judges);
    return status;
}
