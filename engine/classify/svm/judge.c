/*
 * The SVM's vote decides, unless there is no SVM, or the nearest example of all was added or withdrawn after
 * training: then the class of the nearest example that counts wins.
 */
#include "classify/svm/judge.h"

#include "base/memory.h"
#include "classify/svm/vote.h"

#include <math.h>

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
