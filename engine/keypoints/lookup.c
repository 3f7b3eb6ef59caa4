/*
 * A hash table on the first bits of the codes, with multi-probe lookup (Lv et al., 2007): a point also looks
 * in the buckets that it would be in if its least certain bits had come out the other way.
 */
#include "keypoints/lookup.h"

#include "base/memory.h"

#include <string.h>

enum {
    BUCKET_SIZE = 4,      /* on average, until the key has all its bits */
    LARGEST_BUCKET = 256, /* the rest of one that is fuller is not searched */
    FLIPS = 3,
    RUN = 16,
    LEAST_VOTES = 1100, /* which three matches reach if their codes are 17 bits apart */
    POSE_BIN = 32,      /* steps of an angle or a scale */
    POSE_BINS = 256 / POSE_BIN,
    BIN_VOTE = 2 * MOST_MATCHES,
    FARTHEST_CODE = 32,
    FARTHEST_BEHIND = 8, /* a point's nearest neighbour */
    MOST_NEIGHBOURS = 12 /* of one point */
};

static uint32_t key_of(const struct code *code, unsigned key_bits)
{
    return (uint32_t)code->bits[0] & ((1U << key_bits) - 1);
}

stipple_status lookup_build(struct lookup *lookup, const struct keypoints *examples, size_t count,
                            stipple_error *error)
{
    *lookup = (struct lookup){.examples = examples, .example_count = count};
    size_t total = 0;
    for (size_t e = 0; e < count; e++)
        total += examples[e].count;
    while (lookup->key_bits < KEY_BITS && total >> lookup->key_bits > BUCKET_SIZE)
        lookup->key_bits++;
    const size_t buckets = (size_t)1 << lookup->key_bits;
    lookup->starts = array_zeroed(buckets + 1, sizeof *lookup->starts);
    lookup->codes = array_new(total, sizeof *lookup->codes);
    lookup->owners = array_new(total, sizeof *lookup->owners);
    if (!lookup->starts || !lookup->codes || !lookup->owners)
        return FAIL_NO_MEMORY(error);
    for (size_t e = 0; e < count; e++)
        for (size_t i = 0; i < examples[e].count; i++)
            lookup->starts[key_of(&examples[e].codes[i], lookup->key_bits)]++;
    for (size_t bucket = 0; bucket < buckets; bucket++)
        lookup->starts[bucket + 1] += lookup->starts[bucket];
    for (size_t e = count; e-- > 0;)
        for (size_t i = examples[e].count; i-- > 0;) {
            const uint32_t at = --lookup->starts[key_of(&examples[e].codes[i], lookup->key_bits)];
            lookup->codes[at] = examples[e].codes[i];
            lookup->owners[at] = (struct point_owner){(uint32_t)e, (uint16_t)i};
        }
    return STIPPLE_OK;
}

void lookup_release(struct lookup *lookup)
{
    free(lookup->starts);
    free(lookup->codes);
    free(lookup->owners);
    *lookup = (struct lookup){0};
}

/* The least that is above `last`. The loop is left whole, so that it vectorises. */
static int16_t next_order(const int16_t orders[KEY_BITS], int16_t last)
{
    int16_t least = INT16_MAX;
#pragma GCC unroll 1
    for (size_t bit = 0; bit < KEY_BITS; bit++) {
        const int16_t order = (int16_t)((orders[bit] - last - 1) & INT16_MAX);
        least = (int16_t)(order < least ? order : least);
    }
    return (int16_t)(least + last + 1);
}

/* Stored points have no margins, so they flip the last bits, which change most often. */
size_t lookup_probes(const struct keypoints *keypoints, size_t point, unsigned key_bits, unsigned flips,
                     uint32_t *keys)
{
    const struct key_margins margins =
        keypoints->margins ? keypoints->margins[point] : (struct key_margins){0};
    int16_t orders[KEY_BITS], weakest = -1; /* a bit's margin, and then how far it is from the last bit */
#pragma GCC unroll 1
    for (int16_t bit = 0; bit < (int16_t)KEY_BITS; bit++)
        orders[bit] = (int16_t)((margins.bits[bit] * KEY_BITS + (KEY_BITS - 1 - bit)) |
                                (bit >= (int16_t)key_bits) << 14);
    size_t count = 1;
    keys[0] = key_of(&keypoints->codes[point], key_bits);
    for (size_t flip = 0; flip < size_min(flips, key_bits); flip++) {
        weakest = next_order(orders, weakest);
        const uint32_t mask = 1U << (KEY_BITS - 1 - weakest % KEY_BITS);
        for (size_t i = 0; i < count; i++)
            keys[count + i] = keys[i] ^ mask;
        count *= 2;
    }
    return count;
}

struct hit {
    uint32_t example;
    struct match match;
};

/* Keeps the nearest in order, with one for each example. */
static size_t insert_hit(struct hit *hits, size_t count, struct hit hit)
{
    size_t at = 0;
    while (at < count && hits[at].example != hit.example)
        at++;
    if (at == MOST_NEIGHBOURS)
        at--;
    if (at < count && hits[at].match.distance <= hit.match.distance)
        return count;
    count += at == count;
    for (; at > 0 && hits[at - 1].match.distance > hit.match.distance; at--)
        hits[at] = hits[at - 1];
    hits[at] = hit;
    return count;
}

/* The places of the codes in the buckets that a point looks in. */
struct candidates {
    size_t count;
    uint32_t places[(LARGEST_BUCKET << FLIPS) + RUN];
};

/* A whole run is written even for a small bucket, which spares a branch that is hard to predict. */
static void list_candidates(const struct lookup *lookup, const struct keypoints *scene, size_t point,
                            struct candidates *candidates)
{
    uint32_t keys[1 << FLIPS], *next = candidates->places;
    const size_t probes = lookup_probes(scene, point, lookup->key_bits, FLIPS, keys);
    for (size_t probe = 0; probe < probes; probe++) {
        const uint32_t first = lookup->starts[keys[probe]];
        const uint32_t size = (uint32_t)size_min(lookup->starts[keys[probe] + 1] - first, LARGEST_BUCKET);
        __builtin_prefetch(lookup->codes + first);
        __builtin_prefetch(lookup->codes + first + size / 2);
        __builtin_prefetch(lookup->codes + first + size);
        size_t done = 0;
        do {
#pragma GCC unroll 4
            for (uint32_t i = 0; i < RUN; i++)
                next[done + i] = first + (uint32_t)done + i;
        } while ((done += RUN) < size);
        next += size;
    }
    candidates->count = (size_t)(next - candidates->places);
}

/* Writes up to MOST_NEIGHBOURS, and gives how many. */
static size_t find_neighbours(const struct lookup *lookup, const struct keypoints *scene, size_t point,
                              const struct candidates *candidates, struct example_range ignored,
                              struct hit *hits)
{
    struct near_code found[LARGEST_BUCKET << FLIPS];
    const size_t near = kernels_get()->keypoints->within(
        &scene->codes[point], lookup->codes, candidates->places, candidates->count, FARTHEST_CODE, found);
    uint32_t nearest = FARTHEST_CODE - FARTHEST_BEHIND;
    for (size_t i = 0; i < near; i++) {
        const bool is_ignored =
            lookup->owners[found[i].index].example - ignored.first < ignored.end - ignored.first;
        found[i].distance = is_ignored ? CODE_BITS : found[i].distance;
        nearest = found[i].distance < nearest ? found[i].distance : nearest;
    }
    size_t kept = 0, count = 0;
    for (size_t i = 0; i < near; i++) {
        const struct near_code code = found[i];
        found[kept] = code;
        kept += code.distance <= nearest + FARTHEST_BEHIND;
    }
    for (size_t i = 0; i < kept; i++) {
        const struct point_owner *owner = &lookup->owners[found[i].index];
        count = insert_hit(
            hits, count,
            (struct hit){owner->example, {owner->point, (uint16_t)point, (uint8_t)found[i].distance}});
    }
    return count;
}

/* `places` holds how many hits each example has, and is then used for where it is listed. */
static stipple_status group_hits(const struct lookup *lookup, const struct keypoints *scene,
                                 const struct hit *hits, size_t count, uint32_t *places,
                                 struct shortlist *shortlist, stipple_error *error)
{
    shortlist->items = array_new(count / LEAST_TENTATIVE, sizeof *shortlist->items);
    struct match *next = shortlist->matches = array_new(count, sizeof *shortlist->matches);
    if (!shortlist->items || !shortlist->matches)
        return FAIL_NO_MEMORY(error);
    for (uint32_t e = 0; e < lookup->example_count; e++) {
        const uint32_t size = places[e];
        places[e] = size < LEAST_TENTATIVE ? UINT32_MAX : (uint32_t)shortlist->count;
        if (size < LEAST_TENTATIVE)
            continue;
        shortlist->items[shortlist->count++] = (struct shortlisted){
            .example = e, .matches = next, .from = lookup->examples[e].points, .to = scene->points};
        next += size;
    }
    for (const struct hit *hit = hits; hit < hits + count; hit++) {
        struct shortlisted *item =
            places[hit->example] == UINT32_MAX ? NULL : &shortlist->items[places[hit->example]];
        if (item && item->count < MOST_MATCHES)
            item->matches[item->count++] = hit->match;
    }
    for (size_t i = 0; i < shortlist->count; i++)
        shortlisted_count_votes(&shortlist->items[i]);
    return STIPPLE_OK;
}

stipple_status lookup_match(const struct lookup *lookup, const struct keypoints *scene,
                            struct example_range ignored, struct shortlist *shortlist, stipple_error *error)
{
    *shortlist = (struct shortlist){0};
    struct hit *hits = array_new(scene->count, MOST_NEIGHBOURS * sizeof *hits);
    uint32_t *sizes = array_zeroed(lookup->example_count, sizeof *sizes);
    stipple_status status = hits && sizes ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    size_t count = 0;
    /* The codes for each point are on their way from memory while those for the one before are compared. */
    struct candidates candidates[2];
    for (size_t point = 0; point <= scene->count && status == STIPPLE_OK; point++) {
        if (point < scene->count)
            list_candidates(lookup, scene, point, &candidates[point % 2]);
        if (point > 0)
            count += find_neighbours(lookup, scene, point - 1, &candidates[(point - 1) % 2], ignored,
                                     hits + count);
    }
    for (size_t i = 0; i < count; i++)
        sizes[hits[i].example]++;
    if (status == STIPPLE_OK)
        status = group_hits(lookup, scene, hits, count, sizes, shortlist, error);
    free(hits);
    free(sizes);
    return status;
}

void shortlist_release(struct shortlist *shortlist)
{
    free(shortlist->items);
    free(shortlist->matches);
    *shortlist = (struct shortlist){0};
}

/* Each match votes in the two nearest bins each way (Lowe, 2004). A bin's low bits count its matches. */
void shortlisted_count_votes(struct shortlisted *item)
{
    uint32_t bins[POSE_BINS][POSE_BINS] = {0}, most = 0;
    for (const struct match *match = item->matches; match < item->matches + item->count; match++) {
        const struct keypoint *from = &item->from[match->from], *to = &item->to[match->to];
        const size_t angle = (uint8_t)(to->angle - from->angle + POSE_BIN / 2) / POSE_BIN;
        const size_t scale = (uint8_t)(to->scale - from->scale) / POSE_BIN;
        const uint32_t nearness = FARTHEST_CODE + 5U - match->distance;
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++) {
            uint32_t *bin = &bins[(angle + i / 2) % POSE_BINS][(scale + i % 2) % POSE_BINS];
            *bin += nearness * nearness * BIN_VOTE + 1;
            const uint32_t votes = *bin * (*bin % BIN_VOTE >= LEAST_TENTATIVE);
            most = votes > most ? votes : most;
        }
    }
    item->votes = most / BIN_VOTE < LEAST_VOTES ? 0 : most / BIN_VOTE;
}

struct shortlisted *shortlist_best(const struct shortlist *shortlist)
{
    struct shortlisted *best = NULL;
    for (size_t i = 0; i < shortlist->count; i++)
        if (shortlist->items[i].votes > (best ? best->votes : 0))
            best = &shortlist->items[i];
    return best;
}
