/*
 * The example with the most votes is verified first, and the points that it explains then stop voting for its
 * label. The search ends after many tries in a row have found nothing. A point counts for a label only as far
 * as no other label has one like it. Labels that claim the same place divide the confidence between them.
 */
#include "classify/objects/pose_check.h"

#include <math.h>
#include <string.h>

enum {
    PIXELS_A_POINT = 150, /* of a scene, for each keypoint that is sought in it */
    LEAST_POINTS = 280,
    MOST_FRUITLESS = 32, /* tries in a row */
    MOST_TRIES = 400,
    MOST_REJECTIONS = 6, /* of poses that a point fits, after which it is taken for the room */
    FRUITFUL_INLIERS = 2 * LEAST_INLIERS,
    ROOM_SQUARES = 12,  /* across and down */
    ROOM_TOLERANCE = 6, /* pixels */
    MOST_CLAIMS = 2 * MOST_INSTANCES
};

/* Confidences. Past the second, no other example of the label is tried at that place. */
#define LEAST_CLAIM 0.2F
#define SETTLED_CLAIM 0.9F

/* A point counts fully if its code is CLEAR_LEAD bits nearer than any of another label. */
#define CLEAR_LEAD 6
#define LEAD_RANGE 8
#define LEAST_POINT_WEIGHT 0.1F

/* An example that fits a part of the scene. */
struct claim {
    struct instance instance;
    uint32_t class_index;
    float likeness; /* log odds against a rival for the same place */
    uint64_t points[MOST_KEYPOINTS / 64];
    size_t point_count;
};

struct search {
    const struct gallery *gallery;
    struct searched_scene scene;
    struct instances *instances;
    struct shortlist shortlist;
    struct point_record {
        uint32_t class_index; /* of the nearest code */
        uint8_t nearness[2];  /* CODE_BITS less the distance: of that, and of the nearest of another class */
        uint8_t rejections;
    } records[MOST_KEYPOINTS];
    size_t claim_count;
    struct claim claims[MOST_CLAIMS]; /* from here on, nothing is zeroed */
    struct point_grid grid;
};

static void record_nearest_codes(struct search *search)
{
    const struct shortlist *shortlist = &search->shortlist;
    for (const struct shortlisted *item = shortlist->items; item < shortlist->items + shortlist->count;
         item++) {
        const uint32_t class_index = search->gallery->pictures[item->example].class_index;
        for (const struct match *match = item->matches; match < item->matches + item->count; match++) {
            struct point_record *record = &search->records[match->to];
            const uint8_t nearness = (uint8_t)(CODE_BITS - match->distance);
            if (class_index != record->class_index)
                record->nearness[1] =
                    (uint8_t)size_max(record->nearness[1], size_min(nearness, record->nearness[0]));
            if (nearness > record->nearness[0]) {
                record->nearness[0] = nearness;
                record->class_index = class_index;
            }
        }
    }
}

/* False if the pose is not of the thing. */
static bool make_claim(struct search *search, uint32_t picture, const struct appearance *appearance,
                       const struct verified *verified, const struct homography *room, struct claim *claim)
{
    const struct matches *inliers = &verified->inliers;
    *claim = (struct claim){.class_index = search->gallery->pictures[picture].class_index,
                            .point_count = inliers->count};
    struct pose_to_check pose = {.gallery = search->gallery,
                                 .picture = picture,
                                 .appearance = appearance,
                                 .verified = verified,
                                 .room = room};
    for (const struct match *match = inliers->items; match < inliers->items + inliers->count; match++) {
        const struct point_record *record = &search->records[match->to];
        const int lead =
            CODE_BITS - match->distance - record->nearness[record->class_index == claim->class_index];
        pose.points +=
            match_weight(match) *
            fminf(fmaxf((float)(lead - CLEAR_LEAD + LEAD_RANGE) / LEAD_RANGE, LEAST_POINT_WEIGHT), 1);
        claim->points[match->to / 64] |= (uint64_t)1 << match->to % 64;
    }
    struct pose_verdict verdict;
    pose_check(&search->scene, &pose, &verdict);
    claim->instance = verdict.instance;
    claim->likeness = verdict.likeness;
    search->instances->shows_a_room |= verdict.shows_room;
    return claim->instance.confidence >= LEAST_CLAIM;
}

typedef bool match_test(const struct search *search, const void *context, uint32_t picture,
                        const struct match *match);

static void drop_matches(struct search *search, match_test *is_spent, const void *context)
{
    struct shortlist *shortlist = &search->shortlist;
    for (struct shortlisted *item = shortlist->items; item < shortlist->items + shortlist->count; item++) {
        uint32_t kept = 0;
        for (const struct match *match = item->matches; item->votes && match < item->matches + item->count;
             match++)
            if (!is_spent(search, context, item->example, match))
                item->matches[kept++] = *match;
        if (kept == item->count)
            continue;
        item->count = kept;
        shortlisted_count_votes(item);
    }
}

static struct point scene_place(const struct search *search, const struct match *match)
{
    return keypoint_place(&search->scene.keypoints->points[match->to]);
}

static bool is_claimed(const struct search *search, const void *context, uint32_t picture,
                       const struct match *match)
{
    const struct claim *claim = context;
    return search->gallery->pictures[picture].class_index == claim->class_index &&
           outline_holds(&claim->instance.outline,
                         homography_apply(&search->scene.to_image, scene_place(search, match)));
}

static bool is_often_rejected(const struct search *search, const void *context, uint32_t picture,
                              const struct match *match)
{
    (void)context, (void)picture;
    return search->records[match->to].rejections >= MOST_REJECTIONS;
}

static void note_rejection(struct search *search, const struct matches *inliers)
{
    bool has_spent_one = false;
    for (size_t i = 0; i < inliers->count; i++) {
        uint8_t *count = &search->records[inliers->items[i].to].rejections;
        has_spent_one |= *count == MOST_REJECTIONS - 1;
        *count = (uint8_t)size_min(*count + 1U, MOST_REJECTIONS);
    }
    if (has_spent_one)
        drop_matches(search, is_often_rejected, NULL);
}

/* The squares of a scene that show an example's room. */
struct room {
    struct homography homography;
    uint32_t squares[ROOM_SQUARES]; /* a bit for each, in rows */
};

static size_t square_at(float place, uint32_t side)
{
    return size_min((size_t)(place * ROOM_SQUARES / (float)side), ROOM_SQUARES - 1);
}

/* A still camera has the room at the same place in every example, so one verification serves for all. */
static bool is_of_room(const struct search *search, const void *context, uint32_t picture,
                       const struct match *match)
{
    const struct room *room = context;
    const struct keypoints *scene = search->scene.keypoints;
    const struct point from = keypoint_place(&search->gallery->keypoints[picture].points[match->from]);
    const struct point to = scene_place(search, match);
    return (room->squares[square_at(to.y, scene->height)] >> square_at(to.x, scene->width) & 1) &&
           squared_distance(homography_apply(&room->homography, from), to) < ROOM_TOLERANCE * ROOM_TOLERANCE;
}

/* False unless the pose is mostly the room's. */
static bool note_room(struct search *search, const struct appearance *appearance,
                      const struct verified *verified)
{
    const struct keypoints *scene = search->scene.keypoints;
    struct room room = {.homography = verified->homography};
    struct matches inliers;
    inliers.count = 0;
    for (const struct match *match = verified->inliers.items;
         match < verified->inliers.items + verified->inliers.count; match++) {
        if (appearance->own_indices[match->from] != NOT_OWN)
            continue;
        const struct point to = scene_place(search, match);
        room.squares[square_at(to.y, scene->height)] |= 1U << square_at(to.x, scene->width);
        inliers.items[inliers.count++] = *match;
    }
    const bool is_room = inliers.count >= FRUITFUL_INLIERS && 3 * inliers.count > 2 * verified->inliers.count;
    if (is_room) {
        search->instances->shows_a_room |= inliers.count >= ROOM_INLIERS;
        drop_matches(search, is_of_room, &room);
    }
    note_rejection(search, &inliers);
    return is_room;
}

/* Verifies the best pose of an item's matches, with only the thing's own points if `appearance` is given. */
static bool verify_item(const struct search *search, struct shortlisted *item,
                        const struct appearance *appearance, struct verified *verified)
{
    struct matches tentative;
    uint16_t originals[MOST_KEYPOINTS];
    tentative.count = 0;
    for (size_t i = 0; i < item->count; i++) {
        struct match match = item->matches[i];
        match.from = appearance ? appearance->own_indices[match.from] : match.from;
        if (match.from == NOT_OWN)
            continue;
        originals[match.from] = item->matches[i].from;
        tentative.items[tentative.count++] = match;
    }
    const struct keypoints *points =
        appearance ? &appearance->own : &search->gallery->keypoints[item->example];
    const bool is_verified = matches_verify(points, &search->grid, &tentative, verified);
    item->count = (uint32_t)tentative.count;
    for (size_t i = 0; i < tentative.count; i++)
        item->matches[i] = (struct match){originals[tentative.items[i].from], tentative.items[i].to,
                                          tentative.items[i].distance};
    shortlisted_count_votes(item);
    return is_verified;
}

/* Tries the best pose of one example. `is_fruitful` tells that it explained some of the scene. */
static stipple_status try_example(struct search *search, struct shortlisted *item, bool *is_fruitful,
                                  stipple_error *error)
{
    const struct gallery *gallery = search->gallery;
    struct matches untried = {.count = item->count};
    struct verified verified;
    memcpy(untried.items, item->matches, item->count * sizeof *item->matches);
    const bool is_verified = verify_item(search, item, NULL, &verified);
    *is_fruitful = is_verified && verified.inliers.count >= FRUITFUL_INLIERS;
    if (!is_verified)
        return STIPPLE_OK;
    const struct appearance *appearance;
    TRY(gallery_appearance(gallery, item->example, &appearance, error));
    const struct verified first = verified;
    const struct homography *room = NULL;
    /* That pose may be the room's, or lie between the thing's and the hand's. */
    if (appearance->is_in_a_room) {
        item->count = (uint32_t)untried.count;
        memcpy(item->matches, untried.items, untried.count * sizeof *item->matches);
        const bool has_thing = verify_item(search, item, appearance, &verified);
        room = note_room(search, appearance, &first) ? &first.homography : NULL;
        if (!has_thing)
            return STIPPLE_OK;
    }
    struct claim *claim = &search->claims[search->claim_count];
    if (!make_claim(search, item->example, appearance, &verified, room, claim)) {
        note_rejection(search, &verified.inliers);
        return STIPPLE_OK;
    }
    *is_fruitful = true;
    search->claim_count++;
    if (claim->instance.confidence > SETTLED_CLAIM)
        drop_matches(search, is_claimed, claim);
    return STIPPLE_OK;
}

static stipple_status gather_claims(struct search *search, const struct keypoints *keypoints,
                                    stipple_error *error)
{
    point_grid_make(&search->grid, keypoints);
    search->scene.keypoints = keypoints;
    search->scene.to_image =
        homography_scaling((float)search->scene.image->width / (float)keypoints->width,
                           (float)search->scene.image->height / (float)keypoints->height);
    search->scene.is_grey = image_is_grey(search->scene.image);
    search->scene.backdrop = backdrop_of(search->scene.image);
    TRY(lookup_match(&search->gallery->lookup, keypoints, (struct example_range){0}, &search->shortlist,
                     error));
    record_nearest_codes(search);
    for (size_t tries = 0, fruitless = 0;
         tries < MOST_TRIES && fruitless < MOST_FRUITLESS && search->claim_count < MOST_CLAIMS; tries++) {
        struct shortlisted *best = shortlist_best(&search->shortlist);
        bool is_fruitful;
        if (!best)
            break;
        TRY(try_example(search, best, &is_fruitful, error));
        fruitless = is_fruitful ? 0 : fruitless + 1;
    }
    return STIPPLE_OK;
}

/* Two labels must share a quarter of their points too, since one thing may stand before another. */
static bool is_same_place(const struct claim *a, const struct claim *b)
{
    const float overlap = outline_overlap(&a->instance.outline, &b->instance.outline);
    if (overlap <= fminf(outline_area(&a->instance.outline), outline_area(&b->instance.outline)) / 2)
        return false;
    size_t common = 0;
    for (size_t i = 0; i < COUNT_OF(a->points); i++)
        common += (size_t)__builtin_popcountll(a->points[i] & b->points[i]);
    return a->class_index == b->class_index || 4 * common > size_min(a->point_count, b->point_count);
}

static int by_likeness(const void *a, const void *b)
{
    const struct claim *left = a, *right = b;
    if (left->likeness != right->likeness)
        return left->likeness > right->likeness ? -1 : 1;
    return (left->instance.picture > right->instance.picture) -
           (left->instance.picture < right->instance.picture);
}

/* Takes an instance to the original's pixels and, if it lies where it is wanted, lists it by prominence. */
static void place_instance(const struct scene_picture *picture, struct instance instance,
                           struct instances *instances)
{
    const struct homography shrink =
        homography_scaling(1 / (float)picture->image->width, 1 / (float)picture->image->height);
    const struct homography onto = homography_onto(&picture->shown), both = homography_chain(&shrink, &onto);
    for (size_t i = 0; i < 4; i++)
        instance.outline.corners[i] = homography_apply(&both, instance.outline.corners[i]);
    const struct rectangle half =
        rectangle_part(&picture->wanted, &(struct rectangle){0.25F, 0.25F, 0.75F, 0.75F});
    const struct outline whole = outline_of_rectangle(&picture->wanted), middle = outline_of_rectangle(&half);
    const float area = outline_overlap(&instance.outline, &whole);
    if (!(area > LEAST_VISIBLE * fminf(outline_area(&instance.outline), outline_area(&whole))))
        return;
    /* The middle quarter counts three times, so the whole picture counts for 1.5 times its area. */
    instance.prominence =
        (area + 2 * outline_overlap(&instance.outline, &middle)) / (1.5F * outline_area(&whole));
    size_t at = instances->count++;
    for (; at > 0 && instances->items[at - 1].prominence < instance.prominence; at--)
        instances->items[at] = instances->items[at - 1];
    instances->items[at] = instance;
}

/* Keeps the claim to each place whose pixels agree best. A claim with no points has lost to another. */
static void settle_claims(struct search *search, const struct scene_picture *picture)
{
    struct claim *claims = search->claims;
    qsort(claims, search->claim_count, sizeof *claims, by_likeness);
    for (size_t i = 0; i < search->claim_count && search->instances->count < MOST_INSTANCES; i++) {
        if (!claims[i].point_count)
            continue;
        struct instance instance = claims[i].instance;
        float share = 1;
        for (struct claim *rival = claims + i + 1; rival < claims + search->claim_count; rival++) {
            if (!rival->point_count || !is_same_place(&claims[i], rival))
                continue;
            rival->point_count = 0;
            const struct gallery_picture *pictures = search->gallery->pictures;
            if (!gallery_picture_has(&pictures[instance.picture], rival->class_index) &&
                !gallery_picture_has(&pictures[rival->instance.picture], claims[i].class_index)) {
                share *= 1 - rival->instance.confidence * chance_of(rival->likeness - claims[i].likeness);
                continue;
            }
            instance.confidence = fmaxf(instance.confidence, rival->instance.confidence);
            instance.lone_confidence = fmaxf(instance.lone_confidence, rival->instance.lone_confidence);
        }
        instance.confidence *= share;
        instance.lone_confidence *= share;
        place_instance(picture, instance, search->instances);
    }
}

stipple_status instances_find(const struct gallery *gallery, const struct scene_picture *picture,
                              struct instances *instances, stipple_error *error)
{
    const struct image *image = picture->image;
    struct search *search = malloc(sizeof *search);
    if (!search)
        return FAIL_NO_MEMORY(error);
    memset(search, 0, offsetof(struct search, claims));
    search->gallery = gallery;
    search->scene.image = image;
    search->instances = instances;
    struct keypoints found = {0};
    const size_t most = (size_t)image->width * image->height / PIXELS_A_POINT;
    stipple_status status = scale_space_build(&search->scene.space, image, error);
    if (status == STIPPLE_OK && !picture->stored)
        status = keypoints_find(&search->scene.space, size_min(size_max(most, LEAST_POINTS), MOST_KEYPOINTS),
                                &found, error);
    const struct keypoints *keypoints = picture->stored ? picture->stored : &found;
    if (status == STIPPLE_OK && keypoints->count >= LEAST_INLIERS)
        status = gather_claims(search, keypoints, error);
    if (status == STIPPLE_OK)
        settle_claims(search, picture);
    keypoints_release(&found);
    shortlist_release(&search->shortlist);
    scale_space_release(&search->scene.space);
    free(search);
    return status;
}
