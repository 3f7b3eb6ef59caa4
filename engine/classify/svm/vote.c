/*
 * LIBSVM decides all k (k - 1) / 2 pairs. But the class with the most wins is the one with the fewest losses,
 * and a class is out as soon as it has lost more often than the best so far. So the likeliest class plays all
 * of its k - 1 pairs, and each other class meets the strongest opponents first. That finds the same winner,
 * usually from k - 1 pairs.
 */
#include "classify/svm/vote.h"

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
static double margin(const struct contest *contest, uint32_t own, uint32_t rival)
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
        margins[rival] = rival == own ? 0 : margin(contest, own, rival);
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
            losses += is_loss(margin(contest, own, rival), own, rival);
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
