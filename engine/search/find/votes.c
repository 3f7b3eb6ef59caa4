/*
 * A point looks in a few buckets, and keeps the postings whose signatures are nearest to its own. Each is a
 * vote, whose weight grows with its margin over those that were not kept, so that a common window counts for
 * little. Only votes that agree on how the image is turned add up (Jegou, Douze and Schmid, 2008).
 */
#include "search/find/votes.h"

#include "keypoints/lookup.h"

enum {
    NEIGHBOURS = 192,
    UPRIGHT_FAVOUR = 3,
    TURNED_PENALTY = 2, /* in bits */
    USUAL_FLIPS = 4,
    MOST_FLIPS = 6,
    FARTHEST_SIGNATURE = 7,
    HIT_ID_SHIFT = 8,
    HIT_DISTANCE_SHIFT = 56,
    WEIGHT_STEPS = 1024, /* of the sums, which are integers so that their order does not matter */
    FIRST_PLACES = 1024
};

/* A point that votes. A hit is a posting's distance, image id and turn, from the highest bits down. */
struct voter {
    uint64_t posting;
    uint32_t bound; /* which a hit's distance is below */
    uint32_t count;
    uint64_t last_tied; /* once ties have filled the list, no hit from this one up is kept; else 0 */
};

struct ballot {
    const struct id_list *allowed;
    const struct id_list *barred;
    bool expects_upright;
    bool may_be_barred[SEGMENT_IDS]; /* by the low bits of an id, which spares most searches of the list */
    size_t *first_voters;            /* of each picture, and then their number */
    struct voter *voters;
    uint64_t *hits; /* NEIGHBOURS for each voter */
    struct directory directory;
    uint32_t *probes; /* the voters that look in each bucket */
};

void ballot_destroy(struct ballot *ballot)
{
    if (!ballot)
        return;
    free(ballot->first_voters);
    free(ballot->voters);
    free(ballot->hits);
    free(ballot->probes);
    free(ballot);
}

struct probe {
    uint32_t bucket;
    uint32_t voter;
};

/* Gives how many probes it listed. */
static size_t enrol(struct ballot *ballot, const struct keypoints *picture, size_t first,
                    struct probe *probes)
{
    size_t count = 0;
    for (size_t i = 0; i < picture->count; i++) {
        ballot->voters[first + i] =
            (struct voter){.posting = posting_make(picture, i, 0), .bound = FARTHEST_SIGNATURE + 1};
        uint32_t keys[1 << MOST_FLIPS];
        const size_t key_count =
            lookup_probes(picture, i, KEY_BITS, ballot->expects_upright ? USUAL_FLIPS : MOST_FLIPS, keys);
        for (size_t k = 0; k < key_count; k++)
            probes[count++] = (struct probe){bucket_of_key(keys[k]), (uint32_t)(first + i)};
    }
    return count;
}

static stipple_status enrol_all(struct ballot *ballot, const struct keypoints *const *pictures, size_t count,
                                stipple_error *error)
{
    for (size_t i = 0; i < count; i++)
        ballot->first_voters[i + 1] = ballot->first_voters[i] + pictures[i]->count;
    const size_t voters = ballot->first_voters[count];
    ballot->voters = array_new(voters, sizeof *ballot->voters);
    ballot->hits = array_new(voters, NEIGHBOURS * sizeof *ballot->hits);
    ballot->probes = array_new(voters << MOST_FLIPS, sizeof *ballot->probes);
    struct probe *probes = array_new(voters << MOST_FLIPS, sizeof *probes);
    const bool has_room = ballot->voters && ballot->hits && ballot->probes && probes;
    size_t probe_count = 0;
    for (size_t i = 0; i < count && has_room; i++)
        probe_count += enrol(ballot, pictures[i], ballot->first_voters[i], probes + probe_count);
    for (size_t i = 0; i < probe_count; i++)
        ballot->directory.starts[probes[i].bucket]++;
    directory_sum(&ballot->directory);
    for (size_t i = 0; i < probe_count; i++)
        ballot->probes[--ballot->directory.starts[probes[i].bucket]] = probes[i].voter;
    free(probes);
    return has_room ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status ballot_create(const struct keypoints *const *pictures, size_t count,
                             const struct id_list *allowed, const struct id_list *barred,
                             bool expects_upright, struct ballot **ballot, stipple_error *error)
{
    struct ballot *made = calloc(1, sizeof *made);
    *ballot = NULL;
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->allowed = allowed;
    made->barred = barred;
    made->expects_upright = expects_upright;
    for (size_t i = 0; i < barred->count; i++)
        made->may_be_barred[(uint64_t)barred->items[i] % SEGMENT_IDS] = true;
    made->first_voters = array_zeroed(count + 1, sizeof *made->first_voters);
    const stipple_status status =
        made->first_voters ? enrol_all(made, pictures, count, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        *ballot = made;
    else
        ballot_destroy(made);
    return status;
}

static bool may_vote_for(const struct ballot *ballot, int64_t id)
{
    return id > 0 && id <= LAST_VOTED_ID && (!ballot->allowed || id_list_has(ballot->allowed, id)) &&
           !(ballot->may_be_barred[id % SEGMENT_IDS] && id_list_has(ballot->barred, id));
}

static uint32_t hit_distance(uint64_t hit)
{
    return (uint32_t)(hit >> HIT_DISTANCE_SHIFT);
}

/*
 * A full list gives up all its hits at the greatest distance, so that it does not matter which came first. If
 * that would leave none, as among the frames of a still camera, it keeps those with the lowest ids.
 */
static void make_room(struct voter *voter, uint64_t *hits, uint64_t hit)
{
    uint64_t least = hit, greatest = hit;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        least = hits[i] < least ? hits[i] : least;
        greatest = hits[i] > greatest ? hits[i] : greatest;
    }
    const bool is_tie = hit_distance(least) == hit_distance(greatest);
    const uint64_t end = is_tie ? greatest : (uint64_t)hit_distance(greatest) << HIT_DISTANCE_SHIFT;
    voter->bound = hit_distance(greatest) + is_tie;
    voter->last_tied = is_tie ? greatest : 0;
    voter->count = 0;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        hits[voter->count] = hits[i];
        voter->count += hits[i] < end;
    }
    if (voter->count < NEIGHBOURS && (hit < end || is_tie))
        hits[voter->count++] = hit;
}

static void add_hit(struct ballot *ballot, size_t index, uint32_t distance, int64_t id, uint64_t posting)
{
    struct voter *voter = &ballot->voters[index];
    uint64_t *hits = ballot->hits + index * NEIGHBOURS;
    const unsigned turn = (posting_angle(posting) - posting_angle(voter->posting)) % ANGLES;
    /* In a large catalogue this leaves a point's list to the hits that are likely to count. */
    distance += ballot->expects_upright && (turn + 1) % ANGLES > 2 ? TURNED_PENALTY : 0;
    if (distance >= voter->bound)
        return;
    const uint64_t hit = (uint64_t)distance << HIT_DISTANCE_SHIFT | (uint64_t)id << HIT_ID_SHIFT | turn;
    if (voter->count < NEIGHBOURS)
        hits[voter->count++] = hit;
    else if (voter->last_tied == 0 || hit < voter->last_tied)
        make_room(voter, hits, hit);
}

/* Outside the kernels the compiler would call a function for this. */
static uint32_t count_bits(uint32_t word)
{
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

void ballot_add_image(struct ballot *ballot, int64_t image_id, const struct keypoints *keypoints)
{
    const uint32_t *starts = ballot->directory.starts;
    const size_t count = may_vote_for(ballot, image_id) ? keypoints->count : 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t bucket = bucket_of_point(keypoints, i);
        const uint64_t posting = posting_make(keypoints, i, 0);
        for (size_t probe = starts[bucket]; probe < starts[bucket + 1]; probe++) {
            const struct voter *voter = &ballot->voters[ballot->probes[probe]];
            const uint32_t distance = count_bits(posting_signature(posting ^ voter->posting));
            if (distance < voter->bound)
                add_hit(ballot, ballot->probes[probe], distance, image_id, posting);
        }
    }
}

/* Shows some of a bucket's postings to each voter that looks there. */
static void add_postings(struct ballot *ballot, const struct segment_source *segment, size_t bucket,
                         const uint8_t *postings, size_t count)
{
    const struct keypoints_kernels *kernels = kernels_get()->keypoints;
    const uint32_t *starts = ballot->directory.starts;
    struct near_code found[BLOCK_POSTINGS];
    for (size_t probe = starts[bucket]; probe < starts[bucket + 1]; probe++) {
        const struct voter *voter = &ballot->voters[ballot->probes[probe]];
        const size_t near = kernels->signatures_within(posting_signature(voter->posting), postings, count,
                                                       voter->bound - 1, found);
        for (size_t i = 0; i < near; i++) {
            const uint64_t posting = posting_at(postings, found[i].index);
            const int64_t id = segment->first_id + (int64_t)(posting % SEGMENT_IDS);
            if (found[i].distance < voter->bound && id <= segment->last_id &&
                !segment->is_left_out[posting % SEGMENT_IDS] && may_vote_for(ballot, id))
                add_hit(ballot, ballot->probes[probe], found[i].distance, id, posting);
        }
    }
}

stipple_status ballot_add_segment(struct ballot *ballot, const struct segment_source *segment,
                                  stipple_error *error)
{
    const uint32_t *starts = segment->directory->starts;
    const uint8_t *block = NULL;
    size_t block_number = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        if (ballot->directory.starts[bucket] == ballot->directory.starts[bucket + 1])
            continue;
        for (size_t next = starts[bucket], count; next < starts[bucket + 1]; next += count) {
            if (!block || block_number != next / BLOCK_POSTINGS) {
                block_number = next / BLOCK_POSTINGS;
                TRY(segment->read_block(segment->context, block_number, &block, error));
            }
            count = size_min(starts[bucket + 1] - next, BLOCK_POSTINGS - next % BLOCK_POSTINGS);
            add_postings(ballot, segment, bucket, block + next % BLOCK_POSTINGS * POSTING_SIZE, count);
        }
    }
    return STIPPLE_OK;
}

/* The votes for one image, by how it would be turned. */
struct tally {
    int64_t image_id;
    uint32_t sums[ANGLES];
    uint32_t last_voter; /* counted from 1 */
    uint64_t last_hit;   /* the nearest of that voter's, which alone counts */
    uint32_t last_weight;
    uint8_t turn;
};

/* A hash table of tallies, which is never more than half full. */
struct tallies {
    struct tally *items;
    size_t count;
    uint32_t *places; /* counted from 1 */
    size_t mask;
};

static struct tally *tally_of(struct tallies *tallies, int64_t id)
{
    size_t slot = (size_t)((uint64_t)id * 0x9e3779b97f4a7c15U >> 32) & tallies->mask;
    for (; tallies->places[slot]; slot = (slot + 1) & tallies->mask)
        if (tallies->items[tallies->places[slot] - 1].image_id == id)
            return &tallies->items[tallies->places[slot] - 1];
    tallies->items[tallies->count] = (struct tally){.image_id = id};
    tallies->places[slot] = (uint32_t)++tallies->count;
    return &tallies->items[tallies->count - 1];
}

static void count_voter(const struct ballot *ballot, uint32_t index, struct tallies *tallies)
{
    const struct voter *voter = &ballot->voters[index];
    /* 16 (margin + 1)^1.5 */
    static const uint32_t weights[FARTHEST_SIGNATURE + 1] = {45, 83, 128, 179, 235, 296, 362, 432};
    const uint64_t *hits = ballot->hits + (size_t)index * NEIGHBOURS;
    for (size_t i = 0; i < voter->count; i++) {
        struct tally *tally = tally_of(tallies, (int64_t)(hits[i] >> HIT_ID_SHIFT) & LAST_VOTED_ID);
        if (tally->last_voter == index + 1 && tally->last_hit <= hits[i])
            continue;
        if (tally->last_voter == index + 1)
            tally->sums[tally->last_hit % ANGLES] -= tally->last_weight;
        const uint32_t margin = voter->bound - hit_distance(hits[i]);
        tally->last_voter = index + 1;
        tally->last_hit = hits[i];
        tally->last_weight = weights[margin - 1];
        tally->sums[hits[i] % ANGLES] += tally->last_weight;
    }
}

static uint32_t best_turn(struct tally *tally, uint32_t upright_favour)
{
    const uint32_t *sums = tally->sums;
    uint32_t best = 0;
    for (size_t turn = 0; turn < ANGLES; turn++) {
        const uint32_t beside = sums[(turn + 1) % ANGLES] + sums[(turn + ANGLES - 1) % ANGLES];
        const uint32_t sum = (4 * sums[turn] + 3 * beside) * (turn == 0 ? upright_favour : 1);
        tally->turn = sum > best ? (uint8_t)(turn * ANGLE_STEP) : tally->turn;
        best = sum > best ? sum : best;
    }
    return best;
}

/* The least sum that lets in `most` of the tallies, and any that tie with the last. */
static uint32_t least_listed(const uint32_t *sums, size_t count, size_t most)
{
    uint32_t least = 0;
    for (uint32_t bit = 1U << 25; bit > 0 && count > most; bit >>= 1) {
        size_t passing = 0;
        for (size_t i = 0; i < count; i++)
            passing += sums[i] >= (least | bit);
        least |= passing >= most ? bit : 0;
    }
    return least;
}

static stipple_status list_best(const struct tallies *tallies, uint32_t upright_favour, uint32_t picture,
                                size_t most, struct votes *votes, stipple_error *error)
{
    uint32_t *sums = tallies->places; /* which have served */
    for (size_t i = 0; i < tallies->count; i++)
        sums[i] = best_turn(&tallies->items[i], upright_favour);
    const uint32_t least = least_listed(sums, tallies->count, most);
    for (size_t i = 0; i < tallies->count; i++) {
        if (sums[i] < least)
            continue;
        if (!array_reserve(&votes->items, &votes->capacity, votes->count + 1, sizeof *votes->items))
            return FAIL_NO_MEMORY(error);
        votes->items[votes->count++] =
            (struct vote){tallies->items[i].image_id, (float)sums[i] / WEIGHT_STEPS, (uint16_t)picture,
                          tallies->items[i].turn};
    }
    return STIPPLE_OK;
}

stipple_status ballot_count(const struct ballot *ballot, uint32_t picture, size_t most, struct votes *votes,
                            stipple_error *error)
{
    const size_t first = ballot->first_voters[picture], end = ballot->first_voters[picture + 1];
    size_t hits = 0, places = FIRST_PLACES;
    for (size_t i = first; i < end; i++)
        hits += ballot->voters[i].count;
    while (places < 2 * hits)
        places *= 2;
    struct tallies tallies = {.items = array_new(hits, sizeof *tallies.items),
                              .places = array_zeroed(places, sizeof *tallies.places),
                              .mask = places - 1};
    stipple_status status = tallies.items && tallies.places ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = first; i < end && status == STIPPLE_OK; i++)
        count_voter(ballot, (uint32_t)i, &tallies);
    if (status == STIPPLE_OK)
        status =
            list_best(&tallies, ballot->expects_upright ? UPRIGHT_FAVOUR : 1, picture, most, votes, error);
    free(tallies.items);
    free(tallies.places);
    return status;
}
