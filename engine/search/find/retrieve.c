/*
 * The query's points vote, and the images with most votes are verified until many in a row have failed. The
 * best matches then ask in their turn, with only the points that lie on the thing, and so reach photos that
 * are too unlike the query itself. Their points are also pooled in the query's frame, where together they
 * verify what none does alone. These are the transitive and the average query expansion of Chum et al.
 * (2007).
 */
#include "search/find/retrieve.h"

#include "search/find/compare.h"

#include <math.h>

enum {
    MOST_ASKERS = 10, /* in a round */
    LISTED = 1000,    /* images, for each asker */
    USUAL_ROUNDS = 5,
    MANY_MATCHES = 32,   /* in a round, which earn another */
    LAST_PATIENCE = 240, /* before saying that there is no match */
    PATIENCE = 80,       /* failures in a row */
    TRIED_ASKERS = 2     /* of those that voted most for an image */
};

/* Amounts of evidence. */
#define PROMISING 3.0F /* earns a look at the pooled points and at the thumbnail */
#define LIKELY 5.5F    /* may ask, which helps to rank what is not verified */
#define VERIFIED 9.0F
#define TRUSTED 10.5F /* can verify another, which a doubtful match would do for all its own like */
#define AMPLE 25.0F

/* An image that is not verified ranks by its votes, which each unit of evidence makes half as many again. */
#define EVIDENCE_STEPS 19 /* of scale_size */
#define MIDDLING_VOTES 100.0F

struct candidate {
    int64_t image_id;
    float votes; /* the sum of their squares */
    float score; /* of its best comparison, or 0 */
    bool has_asked;
    uint32_t width;
    uint32_t height;
    struct comparison comparison;
};

/* A view with which images are compared in this round. */
struct asker {
    struct query_view view;
    struct sorted_view sorted;
    float score;      /* which its matches stay below */
    int64_t image_id; /* 0 for a view of the query, whose points are borrowed */
};

struct retrieval {
    const struct collection *collection;
    const struct query *query;
    struct candidate *candidates; /* by id */
    size_t count;
    size_t capacity;
    struct id_list verified;
    struct asker askers[MOST_ASKERS];
    size_t asker_count;
    struct asker pooled; /* its score is 0 until a match has joined it */
    struct votes votes;
};

static int compare_ids(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* The greater comes first. */
static int compare_weights(float a, float b)
{
    return (a < b) - (a > b);
}

static int candidates_by_id(const void *a, const void *b)
{
    return compare_ids(((const struct candidate *)a)->image_id, ((const struct candidate *)b)->image_id);
}

static int votes_by_image(const void *first, const void *second)
{
    const struct vote *a = first, *b = second;
    const int order = a->image_id != b->image_id ? compare_ids(a->image_id, b->image_id)
                                                 : compare_weights(a->weight, b->weight);
    return order ? order : compare_ids(a->picture, b->picture);
}

static int retrieved_by_score(const void *first, const void *second)
{
    const struct retrieved *a = first, *b = second;
    return a->score != b->score ? compare_weights(a->score, b->score) : compare_ids(a->image_id, b->image_id);
}

static struct candidate *find_candidate(const struct retrieval *retrieval, size_t count, int64_t image_id)
{
    const struct candidate key = {.image_id = image_id};
    return count ? bsearch(&key, retrieval->candidates, count, sizeof key, candidates_by_id) : NULL;
}

static stipple_status gather_votes(struct retrieval *retrieval, bool expects_upright, stipple_error *error)
{
    const struct collection *collection = retrieval->collection;
    const struct keypoints *pictures[MOST_ASKERS];
    for (size_t i = 0; i < retrieval->asker_count; i++)
        pictures[i] = &retrieval->askers[i].view.keypoints;
    struct ballot *ballot;
    id_list_sort(&retrieval->verified);
    TRY(ballot_create(pictures, retrieval->asker_count, collection->allowed, &retrieval->verified,
                      expects_upright, &ballot, error));
    stipple_status status = collection->poll(collection->context, ballot, error);
    retrieval->votes.count = 0;
    for (uint32_t i = 0; i < retrieval->asker_count && status == STIPPLE_OK; i++)
        status = ballot_count(ballot, i, LISTED, &retrieval->votes, error);
    ballot_destroy(ballot);
    return status;
}

/* An image's votes in one round, the greatest first. */
struct nominee {
    const struct vote *votes;
    size_t count;
    float weight;
};

static int nominees_by_weight(const void *first, const void *second)
{
    const struct nominee *a = first, *b = second;
    return a->weight != b->weight ? compare_weights(a->weight, b->weight)
                                  : compare_ids(a->votes->image_id, b->votes->image_id);
}

/* Groups the round's votes by image, and adds them to the candidates. */
static stipple_status nominate(struct retrieval *retrieval, struct nominee *nominees, size_t *count,
                               stipple_error *error)
{
    const struct votes *votes = &retrieval->votes;
    qsort(votes->items, votes->count, sizeof *votes->items, votes_by_image);
    *count = 0;
    for (const struct vote *vote = votes->items; vote < votes->items + votes->count; vote++) {
        if (vote == votes->items || vote->image_id != vote[-1].image_id)
            nominees[(*count)++] = (struct nominee){.votes = vote};
        nominees[*count - 1].weight += vote->weight * vote->weight;
        nominees[*count - 1].count++;
    }
    const size_t known = retrieval->count;
    if (!array_reserve(&retrieval->candidates, &retrieval->capacity, known + *count,
                       sizeof *retrieval->candidates))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < *count; i++) {
        struct candidate *candidate = find_candidate(retrieval, known, nominees[i].votes->image_id);
        if (!candidate) {
            candidate = &retrieval->candidates[retrieval->count++];
            *candidate = (struct candidate){.image_id = nominees[i].votes->image_id};
        }
        candidate->votes += nominees[i].weight;
    }
    qsort(retrieval->candidates, retrieval->count, sizeof *retrieval->candidates, candidates_by_id);
    qsort(nominees, *count, sizeof *nominees, nominees_by_weight);
    return STIPPLE_OK;
}

/* The best comparison of an image in this round. */
struct attempt {
    const struct candidate *candidate;
    const struct keypoints *stored;
    const struct asker *asker; /* NULL if there is none yet */
    struct comparison comparison;
};

/* A match is never as sure as the view that it was found by. */
static float score_through(const struct asker *asker, float evidence)
{
    return fminf(evidence, fminf((asker->score + VERIFIED) / 2, asker->score - (TRUSTED - VERIFIED)));
}

static float attempt_score(const struct attempt *attempt)
{
    return attempt->asker ? score_through(attempt->asker, attempt->comparison.evidence) : 0;
}

static void try_asker(struct attempt *attempt, const struct asker *asker, int turn)
{
    const float enough = asker->score < INFINITY ? TRUSTED + 1 : AMPLE;
    if (asker->image_id == attempt->candidate->image_id || attempt_score(attempt) >= enough)
        return;
    struct comparison comparison;
    compare_points(&asker->sorted, attempt->stored, turn, &comparison);
    if (score_through(asker, comparison.evidence) > attempt_score(attempt)) {
        attempt->asker = asker;
        attempt->comparison = comparison;
    }
}

static int turn_from_query(const struct retrieval *retrieval, const struct vote *vote)
{
    return (int8_t)(vote->turn - retrieval->askers[vote->picture].view.turn_back);
}

static void try_askers(const struct retrieval *retrieval, const struct nominee *nominee,
                       struct attempt *attempt)
{
    const struct vote *votes = nominee->votes;
    const size_t most = retrieval->askers[0].image_id == 0 ? MOST_QUERY_VIEWS : TRIED_ASKERS;
    for (size_t i = 0; i < size_min(nominee->count, most); i++)
        try_asker(attempt, &retrieval->askers[votes[i].picture], turn_from_query(retrieval, &votes[i]));
    if (abs(turn_from_query(retrieval, votes)) > ANGLE_STEP)
        try_asker(attempt, &retrieval->askers[votes->picture], 0);
    if (retrieval->pooled.score > 0 &&
        fmaxf(attempt->comparison.evidence, attempt->candidate->score) >= PROMISING)
        try_asker(attempt, &retrieval->pooled, turn_from_query(retrieval, votes));
}

static stipple_status weigh_pixels(const struct retrieval *retrieval, struct attempt *attempt,
                                   stipple_error *error)
{
    const struct collection *collection = retrieval->collection;
    struct image thumbnail = {0};
    stipple_status status =
        collection->read_thumbnail(collection->context, attempt->candidate->image_id, &thumbnail, error);
    if (status == STIPPLE_OK && thumbnail.rgb)
        status = compare_pixels(retrieval->query, attempt->stored, &thumbnail, &attempt->comparison, error);
    image_release(&thumbnail);
    return status;
}

static stipple_status verify(struct retrieval *retrieval, const struct nominee *nominee,
                             const struct keypoints *stored, struct candidate *candidate,
                             stipple_error *error)
{
    struct attempt attempt = {.candidate = candidate, .stored = stored};
    try_askers(retrieval, nominee, &attempt);
    if (attempt.comparison.evidence >= PROMISING && retrieval->query->image.rgb)
        TRY(weigh_pixels(retrieval, &attempt, error));
    if (attempt_score(&attempt) <= candidate->score)
        return STIPPLE_OK;
    candidate->score = attempt_score(&attempt);
    candidate->comparison = attempt.comparison;
    candidate->width = stored->width;
    candidate->height = stored->height;
    if (candidate->score < VERIFIED)
        return STIPPLE_OK;
    candidate->has_asked = false;
    return id_list_add(&retrieval->verified, candidate->image_id, error);
}

static stipple_status verify_nominees(struct retrieval *retrieval, const struct nominee *nominees,
                                      size_t count, size_t patience, stipple_error *error)
{
    const struct collection *collection = retrieval->collection;
    for (size_t i = 0; i <= retrieval->asker_count; i++) {
        struct asker *asker = i < retrieval->asker_count ? &retrieval->askers[i] : &retrieval->pooled;
        sorted_view_make(&asker->sorted, &asker->view);
    }
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0, failures = 0; i < count && failures < patience && status == STIPPLE_OK; i++) {
        struct candidate *candidate =
            find_candidate(retrieval, retrieval->count, nominees[i].votes->image_id);
        struct keypoints stored = {0};
        status = collection->read_keypoints(collection->context, candidate->image_id, &stored, error);
        if (status == STIPPLE_OK && stored.count > 0)
            status = verify(retrieval, &nominees[i], &stored, candidate, error);
        failures = candidate->score >= VERIFIED ? 0 : failures + 1;
        keypoints_release(&stored);
    }
    return status;
}

static stipple_status run_round(struct retrieval *retrieval, bool expects_upright, stipple_error *error)
{
    TRY(gather_votes(retrieval, expects_upright, error));
    if (retrieval->votes.count == 0)
        return STIPPLE_OK;
    struct nominee *nominees = array_new(retrieval->votes.count, sizeof *nominees);
    size_t count;
    stipple_status status = nominees ? nominate(retrieval, nominees, &count, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status =
            verify_nominees(retrieval, nominees, count, expects_upright ? PATIENCE : LAST_PATIENCE, error);
    free(nominees);
    return status;
}

static void dismiss_askers(struct retrieval *retrieval)
{
    for (size_t i = 0; i < retrieval->asker_count; i++)
        if (retrieval->askers[i].image_id != 0)
            keypoints_release(&retrieval->askers[i].view.keypoints);
    retrieval->asker_count = 0;
}

static struct candidate *best_yet_to_ask(const struct retrieval *retrieval)
{
    struct candidate *best = NULL;
    for (size_t i = 0; i < retrieval->count; i++) {
        struct candidate *candidate = &retrieval->candidates[i];
        if (!candidate->has_asked && candidate->score > (best ? best->score : LIKELY))
            best = candidate;
    }
    return best;
}

static stipple_status choose_askers(struct retrieval *retrieval, stipple_error *error)
{
    const struct collection *collection = retrieval->collection;
    dismiss_askers(retrieval);
    for (struct candidate *best;
         retrieval->asker_count < MOST_ASKERS && (best = best_yet_to_ask(retrieval));) {
        struct asker *asker = &retrieval->askers[retrieval->asker_count++];
        asker->view = (struct query_view){.homography = best->comparison.homography,
                                          .turn_back = -best->comparison.turn,
                                          .shape = retrieval->pooled.view.shape};
        asker->score = best->score;
        asker->image_id = best->image_id;
        best->has_asked = true;
        TRY(collection->read_keypoints(collection->context, best->image_id, &asker->view.keypoints, error));
        keypoints_keep_within(&asker->view.keypoints, &best->comparison.outline, &best->comparison.support);
        if (best->score >= TRUSTED) {
            pooled_view_add(&retrieval->pooled.view, &asker->view);
            retrieval->pooled.score = fmaxf(retrieval->pooled.score, best->score);
        }
    }
    return STIPPLE_OK;
}

static struct retrieved conclude(const struct candidate *candidate)
{
    if (candidate->score < VERIFIED) {
        const float votes =
            sqrtf(candidate->votes) * scale_size((int)(EVIDENCE_STEPS * fmaxf(candidate->score, 2)));
        return (struct retrieved){.image_id = candidate->image_id,
                                  .score = VERIFIED * votes / (votes + MIDDLING_VOTES)};
    }
    struct retrieved retrieved = {
        .image_id = candidate->image_id, .score = candidate->score, .is_verified = true};
    for (size_t i = 0; i < 4; i++) {
        const struct point corner = candidate->comparison.outline.corners[i];
        retrieved.outline.corners[i] =
            (struct point){corner.x / (float)candidate->width, corner.y / (float)candidate->height};
    }
    return retrieved;
}

static stipple_status run_rounds(struct retrieval *retrieval, stipple_error *error)
{
    const struct query *query = retrieval->query;
    TRY(pooled_view_start(&retrieval->pooled.view, query, error));
    for (size_t i = 0; i < query->view_count; i++) {
        retrieval->askers[i].view = query->views[i];
        retrieval->askers[i].score = INFINITY;
    }
    retrieval->asker_count = query->view_count;
    for (size_t round = 1; retrieval->asker_count > 0; round++) {
        const size_t before = retrieval->verified.count;
        /* Most photos are upright, so those are tried first. */
        TRY(run_round(retrieval, true, error));
        if (round == 1 && retrieval->verified.count == 0)
            TRY(run_round(retrieval, false, error));
        if (round >= USUAL_ROUNDS && retrieval->verified.count - before < MANY_MATCHES)
            break;
        TRY(choose_askers(retrieval, error));
    }
    return STIPPLE_OK;
}

static stipple_status rank(const struct retrieval *retrieval, struct ranking *ranking, stipple_error *error)
{
    ranking->items = array_new(retrieval->count, sizeof *ranking->items);
    if (!ranking->items)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < retrieval->count; i++)
        ranking->items[ranking->count++] = conclude(&retrieval->candidates[i]);
    qsort(ranking->items, ranking->count, sizeof *ranking->items, retrieved_by_score);
    return STIPPLE_OK;
}

stipple_status retrieve(const struct collection *collection, const struct query *query,
                        struct ranking *ranking, stipple_error *error)
{
    *ranking = (struct ranking){0};
    struct retrieval *retrieval = calloc(1, sizeof *retrieval);
    if (!retrieval)
        return FAIL_NO_MEMORY(error);
    retrieval->collection = collection;
    retrieval->query = query;
    stipple_status status = run_rounds(retrieval, error);
    if (status == STIPPLE_OK)
        status = rank(retrieval, ranking, error);
    dismiss_askers(retrieval);
    keypoints_release(&retrieval->pooled.view.keypoints);
    free(retrieval->candidates);
    free(retrieval->votes.items);
    id_list_release(&retrieval->verified);
    free(retrieval);
    return status;
}
