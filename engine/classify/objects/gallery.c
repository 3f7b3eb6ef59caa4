/*
 * The examples, and which part of each is the thing. Plain margins are not. Nor is what an example of another
 * label shows too, such as the room, a hand, or the logo of two flavours; nor what stays still while the
 * middle changes between examples of its own label. Of the rest the middle counts most, since people point a
 * camera at what they mean.
 */
#include "classify/objects/objects.h"

#include "codec/codec.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MARGIN_TOLERANCE = 20, /* levels */
    WHITE = 225,
    EDGE_SAMPLES = 32,
    SIBLINGS = 3,
    OTHERS_TRIED = 12,
    MOST_RELATIVES = 12,
    RELATED_INLIERS = 8,
    ENOUGH_RELATIVES = 3, /* to a point */
    MOVED = 3,            /* pixels */
    ROOM_CELLS = MAP_CELLS / 4,
    LEAST_OWN_CELLS = 6
};

#define SHARED_WEIGHT 0.02F
#define TEXTURED 0.3F
#define STILL 0.02F /* a share of the picture */

static bool has_camera_shape(const struct keypoints *picture)
{
    static const float shapes[] = {4.0F / 3, 3.0F / 2, 16.0F / 9, 5.0F / 4, 11.0F / 9};
    const float shape =
        (float)size_max(picture->width, picture->height) / (float)size_min(picture->width, picture->height);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (fabsf(shape - shapes[i]) < 0.01F)
            return true;
    return false;
}

stipple_status gallery_add(struct gallery *gallery, int64_t image_id, uint32_t class_index, bool is_frame,
                           const struct buffer *keypoints, const struct buffer *thumbnail,
                           stipple_error *error)
{
    if (keypoints->size < keypoints_blob_size(LEAST_TEXTURE))
        return STIPPLE_OK;
    const size_t index = gallery->count;
    if (!array_reserve(&gallery->pictures, &gallery->picture_capacity, index + 1,
                       sizeof *gallery->pictures) ||
        !array_reserve(&gallery->keypoints, &gallery->keypoints_capacity, index + 1,
                       sizeof *gallery->keypoints))
        return FAIL_NO_MEMORY(error);
    TRY(keypoints_unpack(keypoints->bytes, keypoints->size, &gallery->keypoints[index], error));
    gallery->pictures[gallery->count++] = (struct gallery_picture){
        .image_id = image_id,
        .class_index = class_index,
        .is_frame = is_frame,
        .is_from_camera =
            is_frame || (gallery->keypoints[index].count && has_camera_shape(&gallery->keypoints[index]))};
    return buffer_append(&gallery->pictures[index].thumbnail, thumbnail->bytes, thumbnail->size, error);
}

stipple_status gallery_finish(struct gallery *gallery, stipple_error *error)
{
    return lookup_build(&gallery->lookup, gallery->keypoints, gallery->count, error);
}

static void appearance_destroy(struct appearance *appearance)
{
    if (appearance) {
        keypoints_release(&appearance->own);
        free(appearance->own_indices);
    }
    free(appearance);
}

void gallery_release(struct gallery *gallery)
{
    for (size_t i = 0; i < gallery->count; i++) {
        keypoints_release(&gallery->keypoints[i]);
        buffer_release(&gallery->pictures[i].thumbnail);
        appearance_destroy(gallery->pictures[i].appearance);
    }
    free(gallery->keypoints);
    free(gallery->pictures);
    lookup_release(&gallery->lookup);
    *gallery = (struct gallery){0};
}

/* An example's thumbnail, and where the points of the one that is being examined lie in it. */
struct relative {
    struct image image;
    struct scale_space space;
    struct homography homography;
    bool is_sibling;     /* of the same label */
    bool is_same_camera; /* by the shape of its pictures */
};

struct examination {
    const struct gallery *gallery;
    size_t index;
    struct relative self;
    struct relative relatives[MOST_RELATIVES + SIBLINGS];
    size_t relative_count;
    uint8_t times_related[MOST_KEYPOINTS];
    struct appearance *appearance;
};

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

static bool is_same_colour(const uint8_t a[3], const uint8_t b[3])
{
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]) <= 3 * MARGIN_TOLERANCE;
}

struct backdrop backdrop_of(const struct image *image)
{
    const size_t right = image->width - 1, bottom = image->height - 1, each = EDGE_SAMPLES / 4;
    const uint8_t *samples[EDGE_SAMPLES];
    for (size_t i = 0; i < EDGE_SAMPLES; i++) {
        const size_t side = i / each, step = 2 * (i % each) + 1;
        const size_t x = side < 2 ? right * step / (2 * each) : side % 2 * right;
        const size_t y = side < 2 ? side * bottom : bottom * step / (2 * each);
        samples[i] = image->rgb + 3 * (y * image->width + x);
    }
    struct backdrop backdrop = {0};
    for (size_t i = 0, most = EDGE_SAMPLES / 2; i < EDGE_SAMPLES; i++) {
        size_t same = 0;
        for (size_t j = 0; j < EDGE_SAMPLES; j++)
            same += is_same_colour(samples[i], samples[j]);
        if (same > most)
            backdrop = (struct backdrop){true, {samples[i][0], samples[i][1], samples[i][2]}};
        most = size_max(most, same);
    }
    return backdrop;
}

bool backdrops_match(const struct backdrop *a, const struct backdrop *b)
{
    return a->is_plain && b->is_plain && is_same_colour(a->colour, b->colour);
}

/* Counts the lines of `length` pixels that are all of one colour, from `first` on. The steps are in bytes. */
static uint32_t count_plain_lines(const uint8_t *first, ptrdiff_t line_step, uint32_t lines,
                                  ptrdiff_t pixel_step, uint32_t length, const uint8_t colour[3])
{
    for (uint32_t line = 0; line < lines; line++) {
        uint32_t strays = 0;
        for (uint32_t i = 0; i < length; i++)
            strays +=
                !is_same_colour(first + (ptrdiff_t)line * line_step + (ptrdiff_t)i * pixel_step, colour);
        if (strays > length / 50)
            return line;
    }
    return 0;
}

/* In shares of the picture. A dark edge on only some sides is more likely part of a cover than a margin. */
static struct rectangle find_inside_margins(const struct image *image)
{
    const uint32_t width = image->width, height = image->height;
    const ptrdiff_t row = 3 * (ptrdiff_t)width;
    const uint8_t *rgb = image->rgb, *last = rgb + row * (ptrdiff_t)height - 3;
    const uint32_t left = count_plain_lines(rgb, 3, width, row, height, rgb);
    const uint32_t right = count_plain_lines(last, -3, width, -row, height, rgb);
    const uint32_t top = count_plain_lines(rgb, row, height, 3, width, rgb);
    const uint32_t bottom = count_plain_lines(last, -row, height, -3, width, rgb);
    const bool is_white = rgb[0] >= WHITE && rgb[1] >= WHITE && rgb[2] >= WHITE;
    if (!is_white && !(left && right && top && bottom))
        return (struct rectangle){0, 0, 1, 1};
    return (struct rectangle){(float)left / (float)width, (float)top / (float)height,
                              1 - (float)right / (float)width, 1 - (float)bottom / (float)height};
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
    struct point_grid grid;
    point_grid_make(&grid, &keypoints[other->example]);
    for (size_t poses = 0; poses < 3 && tentative.count > 0 && examination->relative_count < MOST_RELATIVES;
         poses++) {
        struct verified verified;
        struct outline outline;
        if (!matches_verify(&keypoints[examination->index], &grid, &tentative, &verified) ||
            verified.inliers.count < RELATED_INLIERS ||
            !outline_project(&verified.homography, &examination->appearance->box, &outline))
            continue;
        size_t fresh = 0;
        for (size_t i = 0; i < verified.inliers.count; i++)
            fresh += examination->times_related[verified.inliers.items[i].from]++ < ENOUGH_RELATIVES;
        if (3 * fresh > verified.inliers.count)
            TRY(relative_load(examination, other->example, &verified.homography,
                              &examination->relatives[examination->relative_count++], error));
    }
    return STIPPLE_OK;
}

/* Points that are accounted for stop voting, or else the room would leave no turn for the hand. */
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

/* About a Gaussian with a deviation of a fifth of the side. */
static float centre_weight(struct point share)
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
    if (is_flat ? colour < 0.07F && light < 0.1F : colour < 0.1F && agreement_holds(agreement, cell))
        return SAME;
    return colour < 0.2F && (is_flat ? light < 0.2F : detail > 0.35F) ? ALIKE : DIFFERENT;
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
        /* A thing that was put down once it was taught is at the edge of later examples, and stays its own.
         */
        const bool counts = rectified.is_visible[cell] && 4 * centre_weight(there) > centre_weight(here);
        comparison->cells[cell] = counts ? sameness_of(&comparison->agreement, cell) : DIFFERENT;
    }
}

/* Whether the two are from a camera that stood still, with something else in the middle. */
static bool has_still_edges(const struct examination *examination, const struct relative *sibling)
{
    struct comparison comparison;
    compare(examination, sibling, &comparison);
    size_t still = 0, moved = 0, changed = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        if (rectangle_holds(&(struct rectangle){0.125F, 0.125F, 0.875F, 0.875F}, map_cell_middle(cell)))
            changed += comparison.cells[cell] == DIFFERENT;
        else if (comparison.agreement.texture[cell] >= TEXTURED)
            ++*(comparison.cells[cell] == DIFFERENT ? &moved : &still);
    }
    return still >= MAP_SIDE && still > 2 * moved && changed >= LEAST_OWN_CELLS;
}

/* What examples from the same camera have in common with this one, in cells. */
struct likeness {
    size_t shared;
    size_t other_colour; /* and the same detail */
    size_t other_detail;
};

/* Sets the weights to 0 where a relative shows the same, or where nearly all do from a still camera; else
 * to 1. */
static struct likeness mark_own_cells(const struct examination *examination)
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
        const bool is_room = cells[cell].is_room || 4 * cells[cell].alike > 3 * still_count;
        examination->appearance->weights[cell] = is_room || cells[cell].is_shared ? 0 : 1;
        likeness.shared += is_room;
        if (!is_room && cells[cell].is_textured)
            ++*(cells[cell].has_same_detail ? &likeness.other_colour : &likeness.other_detail);
    }
    return likeness;
}

/* Whether something that no other label shows lies elsewhere in a sibling. */
static bool has_own_thing_moved(const struct examination *examination, const struct keypoints *sibling)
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
    struct point_grid grid;
    struct verified verified;
    point_grid_make(&grid, sibling);
    return matches_verify(own, &grid, &matches, &verified) && kept - matches.count >= RELATED_INLIERS;
}

static stipple_status add_siblings(struct examination *examination, stipple_error *error)
{
    if (!examination->gallery->pictures[examination->index].is_from_camera)
        return STIPPLE_OK;
    /* Where other labels tell the room, a sibling adds only the risk that the thing stood still in it. */
    const bool knows_room = mark_own_cells(examination).shared >= ROOM_CELLS;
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

static void frame_box(const struct examination *examination, const struct rectangle *shares)
{
    struct appearance *appearance = examination->appearance;
    appearance->box = rectangle_part(&appearance->box, shares);
    relative_rectify(&examination->self, &appearance->box, 0, &appearance->rectified);
}

static struct rectangle largest_own_region(const struct appearance *appearance)
{
    float central[MAP_CELLS];
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        central[cell] = appearance->weights[cell] * centre_weight(map_cell_middle(cell));
    return map_largest_region(central);
}

/* Narrows the box to the thing, if much of the picture is a room that others show too. */
static void leave_out_room(const struct examination *examination)
{
    struct appearance *appearance = examination->appearance;
    const struct likeness likeness = mark_own_cells(examination);
    /* Photos that differ only in colour are of two flavours, whatever their shape. */
    if (likeness.shared < ROOM_CELLS || (likeness.other_colour > 3 * likeness.other_detail &&
                                         !examination->gallery->pictures[examination->index].is_frame))
        return;
    /* Detail is compared over three cells, so the room's can hide the thing's edge until they are finer. */
    const struct rectangle rough = largest_own_region(appearance);
    if (rectangle_area(&rough) * MAP_CELLS < 2)
        return;
    const float cell = 1.0F / MAP_SIDE;
    appearance->is_in_a_room = true;
    frame_box(examination, &(struct rectangle){fmaxf(rough.left - cell, 0), fmaxf(rough.top - cell, 0),
                                               fminf(rough.right + cell, 1), fminf(rough.bottom + cell, 1)});
    mark_own_cells(examination);
    const struct rectangle thing = largest_own_region(appearance);
    if (rectangle_area(&thing) < 0.1F)
        return;
    frame_box(examination, &thing);
    mark_own_cells(examination);
}

static stipple_status keep_own_points(const struct keypoints *points, struct appearance *appearance,
                                      stipple_error *error)
{
    struct keypoints *own = &appearance->own;
    const struct rectangle *box = &appearance->box;
    *own = (struct keypoints){.width = points->width, .height = points->height};
    TRY(keypoints_allocate(own, points->count, false, error));
    if (!(appearance->own_indices = array_new(points->count, sizeof *appearance->own_indices)))
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < points->count; i++) {
        const struct point place = keypoint_place(&points->points[i]);
        const float column = (place.x - box->left) * MAP_SIDE / (box->right - box->left);
        const float row = (place.y - box->top) * MAP_SIDE / (box->bottom - box->top);
        const bool is_own = column >= 0 && column < MAP_SIDE && row >= 0 && row < MAP_SIDE &&
                            appearance->weights[(size_t)row * MAP_SIDE + (size_t)column] > 0;
        appearance->own_indices[i] = is_own ? (uint16_t)own->count : NOT_OWN;
        own->points[own->count] = points->points[i];
        own->codes[own->count] = points->codes[i];
        own->count += is_own;
    }
    return STIPPLE_OK;
}

/* Where nearly all is shared, the thing itself has been taught under another label too, and all of it counts.
 */
static void weigh_cells(struct appearance *appearance)
{
    struct agreement self;
    agreement_measure(&appearance->rectified, &appearance->rectified, &self);
    float own_cells = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        own_cells += appearance->weights[cell];
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const bool counts = appearance->weights[cell] > 0 || own_cells < LEAST_OWN_CELLS;
        appearance->weights[cell] = (counts ? 1 : SHARED_WEIGHT) * centre_weight(map_cell_middle(cell));
        appearance->texture += appearance->weights[cell] * self.texture[cell];
    }
}

static stipple_status examine(struct examination *examination, stipple_error *error)
{
    const struct keypoints *points = &examination->gallery->keypoints[examination->index];
    const struct homography same = homography_scaling(1, 1);
    struct appearance *appearance = examination->appearance;
    appearance->box = (struct rectangle){0, 0, (float)points->width, (float)points->height};
    TRY(relative_load(examination, examination->index, &same, &examination->self, error));
    if (!examination->self.space.octave_count)
        return STIPPLE_OK;
    const struct rectangle inside = find_inside_margins(&examination->self.image);
    frame_box(examination, &inside);
    TRY(add_others(examination, error));
    TRY(add_siblings(examination, error));
    leave_out_room(examination);
    if (appearance->is_in_a_room)
        TRY(keep_own_points(points, appearance, error));
    weigh_cells(appearance);
    appearance->is_grey = image_is_grey(&examination->self.image);
    appearance->backdrop = backdrop_of(&examination->self.image);
    const struct rectangle middle =
        rectangle_part(&appearance->box, &(struct rectangle){0.2F, 0.2F, 0.8F, 0.8F});
    const struct keypoints *own = appearance->is_in_a_room ? &appearance->own : points;
    for (size_t i = 0; i < own->count; i++)
        appearance->middle_points += rectangle_holds(&middle, keypoint_place(&own->points[i]));
    return STIPPLE_OK;
}

stipple_status gallery_appearance(const struct gallery *gallery, size_t index,
                                  const struct appearance **appearance, stipple_error *error)
{
    struct appearance *known = atomic_load(&gallery->pictures[index].appearance);
    *appearance = known;
    if (known)
        return STIPPLE_OK;
    struct examination examination = {
        .gallery = gallery, .index = index, .appearance = calloc(1, sizeof *known)};
    const stipple_status status =
        examination.appearance ? examine(&examination, error) : FAIL_NO_MEMORY(error);
    relative_release(&examination.self);
    for (size_t i = 0; i < examination.relative_count; i++)
        relative_release(&examination.relatives[i]);
    /* Another thread may have made the same meanwhile. */
    if (status != STIPPLE_OK ||
        !atomic_compare_exchange_strong(&gallery->pictures[index].appearance, &known, examination.appearance))
        appearance_destroy(examination.appearance);
    *appearance = atomic_load(&gallery->pictures[index].appearance);
    return status;
}
