/*
 * An example's relatives are those of other labels that share keypoints with it, and those of its own label
 * whose edges stay still while the middle changes. Each is warped onto the example and compared cell by cell.
 */
#include "classify/objects/examination.h"

#include "codec/codec.h"

enum {
    MOVED = 3,            /* pixels, past which a point has moved between siblings */
    OTHERS_TRIED = 12,    /* examples of other labels */
    POSES_TRIED = 3,      /* of each, since the room, a hand and a logo move apart */
    RELATED_INLIERS = 8,  /* the fewest that make a relative */
    ENOUGH_RELATIVES = 3, /* for one point */
    MOST_CENTRE_RATIO = 4 /* of a cell's centre_weight here to that in a relative */
};

#define STILL 0.02F       /* the most that a still camera moves, as a share of the picture */
#define EDGE_WIDTH 0.125F /* a share of the box */

/* Bounds on the measures of struct agreement. A flat cell has only its colour and light to go by. */
#define TEXTURED 0.3F
#define SAME_COLOUR 0.1F
#define SAME_FLAT_COLOUR 0.07F
#define SAME_LIGHT 0.1F
#define ALIKE_COLOUR 0.2F
#define ALIKE_LIGHT 0.2F
#define ALIKE_DETAIL 0.35F

/* `to_points` leads to that example's keypoints. Release the relative even on failure. */
static stipple_status relative_load(const struct examination *examination, size_t index,
                                    const struct homography *to_points, struct relative *relative,
                                    stipple_error *error)
{
    const struct gallery *gallery = examination->gallery;
    const struct keypoints *points = &gallery->keypoints[index],
                           *own = &gallery->keypoints[examination->index];
    *relative =
        (struct relative){.is_same_camera = points->width * own->height == own->width * points->height &&
                                            gallery->pictures[examination->index].is_from_camera};
    TRY(codec_read_thumbnail(&gallery->pictures[index].thumbnail, &relative->image, error));
    if (!relative->image.rgb || !points->count)
        return STIPPLE_OK;
    const struct homography shrink =
        homography_scaling((float)relative->image.width / (float)points->width,
                           (float)relative->image.height / (float)points->height);
    relative->homography = homography_chain(to_points, &shrink);
    return scale_space_build(&relative->space, &relative->image, error);
}

static void relative_release(struct relative *relative)
{
    image_release(&relative->image);
    scale_space_release(&relative->space);
}

static void relative_rectify(const struct relative *relative, const struct rectangle *box, float blur,
                             struct rectified *rectified)
{
    const struct homography onto = homography_onto(box),
                            both = homography_chain(&onto, &relative->homography);
    rectify(&relative->space, &relative->image, &both, blur, rectified);
}

stipple_status examination_create(const struct gallery *gallery, size_t index, struct appearance *appearance,
                                  struct examination **examination, stipple_error *error)
{
    struct examination *made = *examination = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->gallery = gallery;
    made->index = index;
    made->appearance = appearance;
    const struct keypoints *points = &gallery->keypoints[index];
    const struct homography same = homography_scaling(1, 1);
    appearance->box = (struct rectangle){0, 0, (float)points->width, (float)points->height};
    return relative_load(made, index, &same, &made->self, error);
}

void examination_destroy(struct examination *examination)
{
    if (!examination)
        return;
    relative_release(&examination->self);
    for (size_t i = 0; i < examination->relative_count; i++)
        relative_release(&examination->relatives[i]);
    free(examination);
}

void examination_narrow(const struct examination *examination, const struct rectangle *shares)
{
    struct appearance *appearance = examination->appearance;
    appearance->box = rectangle_part(&appearance->box, shares);
    relative_rectify(&examination->self, &appearance->box, 0, &appearance->rectified);
}

static struct example_range class_range(const struct gallery *gallery, size_t index)
{
    const uint32_t class_index = gallery->pictures[index].class_index;
    struct example_range range = {(uint32_t)index, (uint32_t)index};
    while (range.first > 0 && gallery->pictures[range.first - 1].class_index == class_index)
        range.first--;
    while (range.end < gallery->count && gallery->pictures[range.end].class_index == class_index)
        range.end++;
    return range;
}

/* Adds an example of another label once for each thing that the two have in common. */
static stipple_status add_other(struct examination *examination, const struct shortlisted *other,
                                stipple_error *error)
{
    const struct keypoints *keypoints = examination->gallery->keypoints;
    struct matches tentative = {.count = other->count};
    for (size_t i = 0; i < other->count; i++)
        tentative.items[i] =
            (struct match){other->matches[i].to, other->matches[i].from, other->matches[i].distance};
    point_grid_make(&examination->grid, &keypoints[other->example]);
    for (size_t poses = 0;
         poses < POSES_TRIED && tentative.count > 0 && examination->relative_count < MOST_RELATIVES;
         poses++) {
        struct verified verified;
        struct outline outline;
        if (!matches_verify(&keypoints[examination->index], &examination->grid, &tentative, &verified) ||
            verified.inliers.count < RELATED_INLIERS ||
            !outline_project(&verified.homography, &examination->appearance->box, &outline))
            continue;
        size_t fresh = 0;
        for (size_t i = 0; i < verified.inliers.count; i++)
            fresh += examination->times_related[verified.inliers.items[i].from]++ < ENOUGH_RELATIVES;
        /* It is worth comparing if over a third of what it shares is not yet well accounted for. */
        if (3 * fresh > verified.inliers.count)
            TRY(relative_load(examination, other->example, &verified.homography,
                              &examination->relatives[examination->relative_count++], error));
    }
    return STIPPLE_OK;
}

/* Points that are accounted for stop voting, or every try would go to the room and none to the hand. */
static void drop_related(const struct examination *examination, struct shortlist *shortlist)
{
    for (struct shortlisted *item = shortlist->items; item < shortlist->items + shortlist->count; item++) {
        uint32_t kept = 0;
        for (size_t i = 0; i < item->count; i++)
            if (examination->times_related[item->matches[i].to] < ENOUGH_RELATIVES - 1)
                item->matches[kept++] = item->matches[i];
        item->count = kept;
        shortlisted_count_votes(item);
    }
}

static stipple_status add_others(struct examination *examination, stipple_error *error)
{
    const struct gallery *gallery = examination->gallery;
    struct shortlist shortlist;
    stipple_status status = lookup_match(&gallery->lookup, &gallery->keypoints[examination->index],
                                         class_range(gallery, examination->index), &shortlist, error);
    struct shortlisted *best;
    for (size_t i = 0; status == STIPPLE_OK && i < OTHERS_TRIED && (best = shortlist_best(&shortlist)); i++) {
        status = add_other(examination, best, error);
        best->count = 0;
        drop_related(examination, &shortlist);
    }
    shortlist_release(&shortlist);
    return status;
}

float centre_weight(struct point share)
{
    const float falling = 1 / (1 + squared_distance(share, (struct point){0.5F, 0.5F}) * 4);
    return falling * falling * falling * falling;
}

static struct point share_in(const struct relative *relative, struct point place)
{
    const struct point there = homography_apply(&relative->homography, place);
    return (struct point){there.x / (float)relative->image.width, there.y / (float)relative->image.height};
}

enum sameness {
    DIFFERENT,
    ALIKE, /* as a change of exposure could leave it */
    SAME
};

static enum sameness sameness_of(const struct agreement *agreement, size_t cell)
{
    const float colour = agreement->colour[cell], light = agreement->light[cell],
                detail = agreement->detail[cell];
    const bool is_flat = agreement->texture[cell] < TEXTURED;
    if (is_flat ? colour < SAME_FLAT_COLOUR && light < SAME_LIGHT
                : colour < SAME_COLOUR && agreement_holds(agreement, cell))
        return SAME;
    return colour < ALIKE_COLOUR && (is_flat ? light < ALIKE_LIGHT : detail > ALIKE_DETAIL) ? ALIKE
                                                                                            : DIFFERENT;
}

/* How each cell of the box compares with a relative. */
struct comparison {
    struct agreement agreement;
    enum sameness cells[MAP_CELLS];
    bool is_still; /* the camera is the same, and has not moved */
};

static void compare(const struct examination *examination, const struct relative *relative,
                    struct comparison *comparison)
{
    const struct appearance *appearance = examination->appearance;
    const struct homography onto = homography_onto(&appearance->box);
    struct rectified rectified;
    relative_rectify(relative, &appearance->box, appearance->rectified.blur, &rectified);
    agreement_measure(&appearance->rectified, &rectified, &comparison->agreement);
    comparison->is_still = relative->is_same_camera;
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const struct point place = homography_apply(&onto, map_cell_middle(cell));
        const struct point here = share_in(&examination->self, place), there = share_in(relative, place);
        comparison->is_still &= squared_distance(here, there) < STILL * STILL;
        /* A thing that was taught and put aside may show at the edge of later examples, and is not room. */
        const bool counts =
            rectified.is_visible[cell] && MOST_CENTRE_RATIO * centre_weight(there) > centre_weight(here);
        comparison->cells[cell] = counts ? sameness_of(&comparison->agreement, cell) : DIFFERENT;
    }
}

/* Whether the two are from a camera that stood still, with something else in the middle. */
static bool has_still_edges(const struct examination *examination, const struct relative *sibling)
{
    struct comparison comparison;
    compare(examination, sibling, &comparison);
    const struct rectangle inside_edges = {EDGE_WIDTH, EDGE_WIDTH, 1 - EDGE_WIDTH, 1 - EDGE_WIDTH};
    size_t still = 0, moved = 0, changed = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        if (rectangle_holds(&inside_edges, map_cell_middle(cell)))
            changed += comparison.cells[cell] == DIFFERENT;
        else if (comparison.agreement.texture[cell] >= TEXTURED)
            ++*(comparison.cells[cell] == DIFFERENT ? &moved : &still);
    }
    return still >= MAP_SIDE && still > 2 * moved && changed >= LEAST_OWN_CELLS;
}

struct likeness examination_mark_own_cells(const struct examination *examination)
{
    struct {
        unsigned alike;
        bool is_shared, is_room, has_same_detail, is_textured;
    } cells[MAP_CELLS] = {0};
    unsigned still_count = 0;
    for (const struct relative *relative = examination->relatives;
         relative < examination->relatives + examination->relative_count; relative++) {
        struct comparison comparison;
        compare(examination, relative, &comparison);
        still_count += comparison.is_still;
        for (size_t cell = 0; cell < MAP_CELLS; cell++) {
            /* A plain part of the thing looks the same in a sibling, even if it has moved. */
            const bool is_same = comparison.cells[cell] == SAME &&
                                 (!relative->is_sibling || comparison.agreement.texture[cell] >= TEXTURED);
            cells[cell].alike += comparison.is_still && comparison.cells[cell] != DIFFERENT;
            cells[cell].is_shared |= is_same;
            cells[cell].is_textured |= comparison.agreement.texture[cell] >= TEXTURED;
            cells[cell].is_room |= is_same && relative->is_same_camera;
            cells[cell].has_same_detail |=
                relative->is_same_camera && agreement_holds(&comparison.agreement, cell);
        }
    }
    struct likeness likeness = {0};
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        /* A weaker likeness is enough if more than three quarters of a still camera's examples have it. */
        const bool is_room = cells[cell].is_room || 4 * cells[cell].alike > 3 * still_count;
        examination->appearance->weights[cell] = is_room || cells[cell].is_shared ? 0 : 1;
        likeness.shared += is_room;
        if (!is_room && cells[cell].is_textured)
            ++*(cells[cell].has_same_detail ? &likeness.other_colour : &likeness.other_detail);
    }
    return likeness;
}

/* Whether something that no other label shows lies elsewhere in a sibling. */
static bool has_own_thing_moved(struct examination *examination, const struct keypoints *sibling)
{
    const struct keypoints *own = &examination->gallery->keypoints[examination->index];
    struct matches matches;
    matches_find(own, sibling, &matches);
    size_t kept = 0;
    for (const struct match *match = matches.items; match < matches.items + matches.count; match++)
        if (!examination->times_related[match->from] &&
            squared_distance(keypoint_place(&own->points[match->from]),
                             keypoint_place(&sibling->points[match->to])) > MOVED * MOVED)
            matches.items[kept++] = *match;
    matches.count = kept;
    struct verified verified;
    point_grid_make(&examination->grid, sibling);
    return matches_verify(own, &examination->grid, &matches, &verified) &&
           kept - matches.count >= RELATED_INLIERS;
}

static stipple_status add_siblings(struct examination *examination, stipple_error *error)
{
    if (!examination->gallery->pictures[examination->index].is_from_camera)
        return STIPPLE_OK;
    /* Where other labels tell the room, a sibling adds only the risk that the thing stood still in it. */
    const bool knows_room = examination_mark_own_cells(examination).shared >= ROOM_CELLS;
    const struct example_range range = class_range(examination->gallery, examination->index);
    const size_t size = range.end - range.first, count = size_min(size - 1, SIBLINGS);
    const struct keypoints *own = &examination->gallery->keypoints[examination->index];
    const struct homography same = homography_scaling(1, 1);
    for (size_t i = 1; i <= count; i++) {
        const size_t index = range.first + (examination->index - range.first + i * size / (count + 1)) % size;
        const struct keypoints *points = &examination->gallery->keypoints[index];
        if (points->width != own->width || points->height != own->height ||
            (knows_room && !has_own_thing_moved(examination, points)))
            continue;
        struct relative *sibling = &examination->relatives[examination->relative_count++];
        TRY(relative_load(examination, index, &same, sibling, error));
        sibling->is_sibling = true;
        if (!has_still_edges(examination, sibling))
            relative_release(&examination->relatives[--examination->relative_count]);
    }
    return STIPPLE_OK;
}

stipple_status examination_find_relatives(struct examination *examination, stipple_error *error)
{
    TRY(add_others(examination, error));
    return add_siblings(examination, error);
}
