/*
 * The example with the most votes is verified first, and what it explains no longer votes for its label,
 * until the tries that lead nowhere run out. Each pose is then judged on the pixels, since two flavours of
 * one brand share most of their points. Labels that claim the same place divide the confidence between them.
 */
#include "classify/objects/objects.h"

#include <math.h>
#include <string.h>

#ifndef TUNE
#define TUNE(index, value) (value)
#define DEBUG(...)
#endif

enum {
    PIXELS_A_POINT = 150,
    LEAST_POINTS = 280,
    MOST_FRUITLESS = 16, /* tries in a row */
    MOST_TRIES = 400,
    MOST_REJECTIONS = 6, /* of poses that a point fits, after which it is taken for the room */
    MOST_CLAIMS = 2 * MOST_INSTANCES
};

#define LEAST_VISIBLE 0.3F
#define LEAST_CLAIM 0.2F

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
    const struct image *image;
    struct scale_space space;
    struct homography to_image; /* from the scene's keypoints */
    bool is_grey;
    struct backdrop backdrop;
    struct instances *instances;
    struct point_grid grid;
    struct shortlist shortlist;
    uint8_t rejections[MOST_KEYPOINTS];
    size_t claim_count;
    struct claim claims[MOST_CLAIMS];
};

/* What is known for and against one pose. The pixels count over the cells that tell the thing from others. */
struct evidence {
    float points;  /* the inliers, by their weights */
    float visible; /* a share of the thing's texture */
    float detail;
    float colour;
    float missing;             /* the share of the texture that is plainly something else here */
    struct rectangle agreeing; /* in shares of the box */
    float framing;             /* how far the two whole pictures cover each other, from 0 to 1 */
};

static void check_pixels(const struct search *search, const struct appearance *appearance,
                         const struct homography *homography, struct evidence *evidence)
{
    const struct homography onto = homography_onto(&appearance->box),
                            both = homography_chain(&onto, homography);
    struct rectified rectified;
    struct agreement agreement;
    rectify(&search->space, search->image, &both, appearance->rectified.blur, &rectified);
    agreement_measure(&appearance->rectified, &rectified, &agreement);
    float texture = 1e-6F, detail = 0, missing = 0, uncovered = 1e-6F, colour = 0, agreeing[MAP_CELLS];
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const float weight = rectified.is_visible[cell] ? appearance->weights[cell] : 0;
        const bool differs = agreement.detail[cell] < 0.25F;
        texture += weight * agreement.texture[cell];
        detail += weight * agreement.texture[cell] * agreement.detail[cell];
        missing += differs ? weight * agreement.texture[cell] : 0;
        /* Where the detail differs, something may be in front, and its colour says nothing. */
        const float trust = differs ? weight * (1 - agreement.texture[cell]) / 2 : weight;
        uncovered += trust;
        colour += trust * agreement.colour[cell] * agreement.colour[cell];
        agreeing[cell] = !rectified.is_visible[cell] ? 1e-3F : agreement_holds(&agreement, cell) ? 1 : 0;
    }
    evidence->visible = texture / (appearance->texture + 1e-3F);
    evidence->detail = detail / texture;
    evidence->missing = missing / texture;
    evidence->colour = search->is_grey || appearance->is_grey ? 0 : sqrtf(colour / uncovered);
    evidence->agreeing = map_largest_region(agreeing);
}

static struct outline outline_of_rectangle(const struct rectangle *r)
{
    return (struct outline){
        {{r->left, r->top}, {r->right, r->top}, {r->right, r->bottom}, {r->left, r->bottom}}};
}

static float measure_framing(const struct keypoints *example, const struct keypoints *scene,
                             const struct homography *homography)
{
    const struct outline whole =
        outline_of_rectangle(&(struct rectangle){0, 0, (float)scene->width, (float)scene->height});
    struct outline seen;
    if (!outline_project(homography, &(struct rectangle){0, 0, (float)example->width, (float)example->height},
                         &seen))
        return 0;
    const float overlap = outline_overlap(&seen, &whole);
    return overlap / (outline_area(&seen) + outline_area(&whole) - overlap);
}

/* A chance from its log odds, as e^x = (1 + x / 64)^64, which gives the same bits on every CPU. */
static float chance_of(float log_odds)
{
    float odds = 1 + fminf(fabsf(log_odds), 16) / 64;
    for (size_t i = 0; i < 6; i++)
        odds *= odds;
    return (log_odds > 0 ? odds : 1) / (odds + 1);
}

/* No number of points makes up for pixels that differ, since the points may be those of the room. */
static float log_odds_of(const struct evidence *evidence)
{
    return TUNE(41, 2.5F) * (sqrtf(fminf(evidence->points, TUNE(42, 25))) - 3) +
           TUNE(43, 20) * (fminf(evidence->detail, 0.85F) - TUNE(44, 0.45F)) -
           TUNE(45, 120) * fmaxf(evidence->colour - TUNE(46, 0.08F), 0);
}

/*
 * Before one backdrop, things of one shape share their outlines, and so many points. The whole picture's
 * vector tells those apart better, and it takes a near copy to overrule it.
 */
static float log_odds_in_studio(const struct evidence *evidence)
{
    return fminf(log_odds_of(evidence), 40 * (evidence->detail - TUNE(51, 0.75F)) -
                                            150 * fmaxf(evidence->colour - TUNE(52, 0.03F), 0));
}

/* False if the pose is not of the thing. */
static bool weigh_pose(struct search *search, const struct appearance *appearance,
                       const struct verified *verified, struct claim *claim)
{
    const struct homography homography = homography_chain(&verified->homography, &search->to_image);
    const struct keypoints *example = &search->gallery->keypoints[claim->instance.picture];
    struct instance *instance = &claim->instance;
    if (!outline_project(&homography, &appearance->box, &instance->outline))
        return false;
    struct evidence evidence = {.framing =
                                    measure_framing(example, search->grid.keypoints, &verified->homography)};
    check_pixels(search, appearance, &homography, &evidence);
    claim->point_count = verified->inliers.count;
    for (const struct match *match = verified->inliers.items;
         match < verified->inliers.items + claim->point_count; match++) {
        evidence.points += match_weight(match);
        claim->points[match->to / 64] |= (uint64_t)1 << match->to % 64;
    }
    const bool is_in_studio =
        evidence.framing > 0.5F && backdrops_match(&search->backdrop, &appearance->backdrop);
    /* A camera that has not moved sees all as before, unless the thing has gone. */
    const bool has_gone = evidence.framing > TUNE(53, 0.75F) && evidence.missing > TUNE(54, 0.15F) &&
                          !is_in_studio && has_camera_shape(example) && evidence.points > 20;
    search->instances->shows_a_room |= has_gone;
    instance->confidence = has_gone ? 0 : chance_of(log_odds_of(&evidence));
    instance->lone_confidence =
        is_in_studio ? chance_of(log_odds_in_studio(&evidence)) : instance->confidence;
    claim->likeness = TUNE(47, 20) * evidence.detail - TUNE(48, 150) * evidence.colour;
    DEBUG(claim->class_index, evidence.points, evidence.visible, evidence.detail, evidence.colour,
          instance->lone_confidence, evidence.missing, evidence.framing, is_in_studio,
          appearance->is_in_a_room);
    /* The rest of such an example is the place where it was taught, or else is hidden here. */
    if (rectangle_area(&evidence.agreeing) < 0.45F) {
        const struct rectangle part = rectangle_part(&appearance->box, &evidence.agreeing);
        outline_project(&homography, &part, &instance->outline);
    }
    return evidence.visible >= LEAST_VISIBLE && instance->confidence >= LEAST_CLAIM;
}

/* Takes out the matches that a claim explains for its own label, or with none those of the room for all. */
static void drop_matches(struct search *search, const struct claim *claim)
{
    const struct keypoint *points = search->grid.keypoints->points;
    for (struct shortlisted *item = search->shortlist.items;
         item < search->shortlist.items + search->shortlist.count; item++) {
        if (!item->votes ||
            (claim && search->gallery->pictures[item->example].class_index != claim->class_index))
            continue;
        uint32_t kept = 0;
        for (const struct match *match = item->matches; match < item->matches + item->count; match++)
            if (claim
                    ? !outline_holds(&claim->instance.outline,
                                     homography_apply(&search->to_image, keypoint_place(&points[match->to])))
                    : search->rejections[match->to] < MOST_REJECTIONS)
                item->matches[kept++] = *match;
        item->count = kept;
        shortlisted_count_votes(item);
    }
}

static void note_rejection(struct search *search, const struct matches *inliers)
{
    bool has_found_room = false;
    for (size_t i = 0; i < inliers->count; i++) {
        uint8_t *count = &search->rejections[inliers->items[i].to];
        *count = (uint8_t)size_min(*count + 1U, MOST_REJECTIONS);
        has_found_room |= *count == MOST_REJECTIONS;
    }
    if (has_found_room)
        drop_matches(search, NULL);
}

/* Tries the best pose of one example. `is_fruitful` tells that it explained some of the scene. */
static stipple_status try_example(struct search *search, struct shortlisted *item, bool *is_fruitful,
                                  stipple_error *error)
{
    const struct gallery *gallery = search->gallery;
    struct matches tentative;
    struct verified verified;
    memcpy(tentative.items, item->matches, (tentative.count = item->count) * sizeof *item->matches);
    const bool is_verified =
        matches_verify(&gallery->keypoints[item->example], &search->grid, &tentative, &verified);
    memcpy(item->matches, tentative.items, (item->count = (uint32_t)tentative.count) * sizeof *item->matches);
    shortlisted_count_votes(item);
    *is_fruitful = is_verified && verified.inliers.count >= 2 * LEAST_INLIERS;
    if (!is_verified)
        return STIPPLE_OK;
    const struct appearance *appearance;
    TRY(gallery_appearance(gallery, item->example, &appearance, error));
    struct claim *claim = &search->claims[search->claim_count];
    *claim = (struct claim){.instance.picture = item->example,
                            .class_index = gallery->pictures[item->example].class_index};
    if (!weigh_pose(search, appearance, &verified, claim)) {
        note_rejection(search, &verified.inliers);
        return STIPPLE_OK;
    }
    *is_fruitful = true;
    search->claim_count++;
    if (claim->instance.confidence > 0.9F)
        drop_matches(search, claim);
    return STIPPLE_OK;
}

static stipple_status gather_claims(struct search *search, const struct keypoints *keypoints,
                                    stipple_error *error)
{
    point_grid_make(&search->grid, keypoints);
    search->to_image = homography_scaling((float)search->image->width / (float)keypoints->width,
                                          (float)search->image->height / (float)keypoints->height);
    search->is_grey = image_is_grey(search->image);
    search->backdrop = backdrop_of(search->image);
    TRY(lookup_match(&search->gallery->lookup, keypoints, (struct example_range){0}, &search->shortlist,
                     error));
    for (size_t tries = 0, fruitless = 0;
         tries < MOST_TRIES && fruitless < (size_t)TUNE(49, MOST_FRUITLESS) &&
         search->claim_count < MOST_CLAIMS;
         tries++) {
        struct shortlisted *best = shortlist_best(&search->shortlist);
        bool is_fruitful;
        if (!best)
            break;
        TRY(try_example(search, best, &is_fruitful, error));
        fruitless = is_fruitful ? 0 : fruitless + 1;
    }
    return STIPPLE_OK;
}

/* One thing may stand before another, and then the two have different points. */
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

/* Takes an instance to the original's pixels, and lists it by prominence, unless it is not where it is
 * wanted. */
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
    /* The middle counts three times. */
    instance.prominence =
        (area + 2 * outline_overlap(&instance.outline, &middle)) / (1.5F * outline_area(&whole));
    size_t at = instances->count++;
    for (; at > 0 && instances->items[at - 1].prominence < instance.prominence; at--)
        instances->items[at] = instances->items[at - 1];
    instances->items[at] = instance;
}

/* Keeps the likest claim to each place. */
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
            if (rival->class_index != claims[i].class_index) {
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
    search->image = image;
    search->instances = instances;
    struct keypoints found = {0};
    const size_t most = (size_t)image->width * image->height / (size_t)TUNE(50, PIXELS_A_POINT);
    stipple_status status = scale_space_build(&search->space, image, error);
    if (status == STIPPLE_OK && !picture->stored)
        status = keypoints_find(&search->space, size_min(size_max(most, LEAST_POINTS), MOST_KEYPOINTS),
                                &found, error);
    const struct keypoints *keypoints = picture->stored ? picture->stored : &found;
    if (status == STIPPLE_OK && keypoints->count >= LEAST_INLIERS)
        status = gather_claims(search, keypoints, error);
    if (status == STIPPLE_OK)
        settle_claims(search, picture);
    keypoints_release(&found);
    shortlist_release(&search->shortlist);
    scale_space_release(&search->space);
    free(search);
    return status;
}
