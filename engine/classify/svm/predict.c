/*
 * The confidence in a class c is familiarity * exp(-sharpness * margin[c]) / (the sum of that over classes),
 * with familiarity = 1 / (1 + (strangeness / reach)^8). The answer itself rests on no function of the C
 * library, so it is the same on every machine.
 */
#include "classify/svm/predict.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "classify/unknown/novelty.h"

#include <math.h>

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
