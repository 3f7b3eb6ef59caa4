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

#ifndef TUNE
#define TUNE(index, value) (value)
#endif

enum {
    MARGIN_TOLERANCE = 20, /* levels */
    WHITE = 225,
    SIBLINGS = 3,
    OTHERS_TRIED = 4,
    MOST_RELATIVES = 9,
    RELATED_INLIERS = 9,
    LEAST_OWN_CELLS = 6
};

#define SHARED_WEIGHT 0.02F
#define SAME_COLOUR 0.1F
#define TEXTURED 0.3F

stipple_status gallery_add(struct gallery *gallery, int64_t image_id, uint32_t class_index,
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
    gallery->pictures[gallery->count++] =
        (struct gallery_picture){.image_id = image_id, .class_index = class_index};
    return buffer_append(&gallery->pictures[index].thumbnail, thumbnail->bytes, thumbnail->size, error);
}

stipple_status gallery_finish(struct gallery *gallery, stipple_error *error)
{
    return lookup_build(&gallery->lookup, gallery->keypoints, gallery->count, error);
}

void gallery_release(struct gallery *gallery)
{
    for (size_t i = 0; i < gallery->count; i++) {
        keypoints_release(&gallery->keypoints[i]);
        buffer_release(&gallery->pictures[i].thumbnail);
        free(gallery->pictures[i].appearance);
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
    bool is_same_camera; /* by the shape of its pictures */
};

struct examination {
    const struct gallery *gallery;
    size_t index;
    struct relative self;
    struct relative relatives[MOST_RELATIVES];
    size_t relative_count;
    struct appearance *appearance;
};

bool has_camera_shape(const struct keypoints *picture)
{
    static const float shapes[] = {4.0F / 3, 3.0F / 2, 16.0F / 9, 5.0F / 4, 11.0F / 9};
    const float shape =
        (float)size_max(picture->width, picture->height) / (float)size_min(picture->width, picture->height);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (fabsf(shape - shapes[i]) < 0.01F)
            return true;
    return false;
}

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
                                            has_camera_shape(own)};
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
    const size_t row = 3 * (size_t)image->width, last_row = row * (image->height - 1);
    const uint8_t *corners[] = {image->rgb, image->rgb + row - 3, image->rgb + last_row,
                                image->rgb + last_row + row - 3};
    for (size_t i = 0; i < 2; i++) {
        size_t same = 0;
        for (size_t j = 0; j < COUNT_OF(corners); j++)
            same += is_same_colour(corners[i], corners[j]);
        if (same >= 3)
            return (struct backdrop){true, {corners[i][0], corners[i][1], corners[i][2]}};
    }
    return (struct backdrop){0};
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
        if (matches_verify(&keypoints[examination->index], &grid, &tentative, &verified) &&
            verified.inliers.count >= RELATED_INLIERS &&
            outline_project(&verified.homography, &examination->appearance->box, &outline))
            TRY(relative_load(examination, other->example, &verified.homography,
                              &examination->relatives[examination->relative_count++], error));
    }
    return STIPPLE_OK;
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
        best->votes = 0;
    }
    shortlist_release(&shortlist);
    return status;
}

/* About a Gaussian with a deviation of a fifth of the side. */
static float centre_weight(size_t cell, struct point centre)
{
    const float falling = 1 / (1 + squared_distance(map_cell_middle(cell), centre) * TUNE(40, 4));
    return falling * falling * falling * falling;
}

static bool is_shared(const struct agreement *agreement, const struct rectified *other, size_t cell)
{
    return other->is_visible[cell] && agreement->colour[cell] < SAME_COLOUR &&
           (agreement->texture[cell] < TEXTURED || agreement_holds(agreement, cell));
}

/* Whether the two are from a camera that stood still, with something else in the middle. */
static bool has_still_edges(const struct appearance *appearance, const struct relative *sibling)
{
    struct rectified rectified;
    struct agreement agreement;
    relative_rectify(sibling, &appearance->box, appearance->rectified.blur, &rectified);
    agreement_measure(&appearance->rectified, &rectified, &agreement);
    size_t still = 0, moved = 0, changed = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const bool is_same = is_shared(&agreement, &rectified, cell);
        if (rectangle_holds(&(struct rectangle){0.125F, 0.125F, 0.875F, 0.875F}, map_cell_middle(cell)))
            changed += !is_same;
        else if (agreement.texture[cell] >= TEXTURED)
            ++*(is_same ? &still : &moved);
    }
    return still >= MAP_SIDE && still > 2 * moved && changed >= 2 * LEAST_OWN_CELLS;
}

static stipple_status add_siblings(struct examination *examination, stipple_error *error)
{
    const struct example_range range = class_range(examination->gallery, examination->index);
    const size_t size = range.end - range.first, count = size_min(size - 1, SIBLINGS);
    const struct keypoints *own = &examination->gallery->keypoints[examination->index];
    const struct homography same = homography_scaling(1, 1);
    for (size_t i = 1; i <= count; i++) {
        const size_t index = range.first + (examination->index - range.first + i * size / (count + 1)) % size;
        const struct keypoints *points = &examination->gallery->keypoints[index];
        if (points->width != own->width || points->height != own->height)
            continue;
        struct relative *sibling = &examination->relatives[examination->relative_count++];
        TRY(relative_load(examination, index, &same, sibling, error));
        sibling->is_same_camera = true;
        if (!has_still_edges(examination->appearance, sibling))
            relative_release(&examination->relatives[--examination->relative_count]);
    }
    return STIPPLE_OK;
}

/* Sets the weights to 1 where no relative shows the same, and else to 0. Counts the cells of a likely room.
 */
static size_t mark_own_cells(const struct examination *examination)
{
    struct appearance *appearance = examination->appearance;
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        appearance->weights[cell] = 1;
    size_t room_cells = 0;
    for (size_t i = 0; i < examination->relative_count; i++) {
        struct rectified rectified;
        struct agreement agreement;
        relative_rectify(&examination->relatives[i], &appearance->box, appearance->rectified.blur,
                         &rectified);
        agreement_measure(&appearance->rectified, &rectified, &agreement);
        for (size_t cell = 0; cell < MAP_CELLS; cell++)
            if (appearance->weights[cell] > 0 && is_shared(&agreement, &rectified, cell)) {
                appearance->weights[cell] = 0;
                room_cells += examination->relatives[i].is_same_camera;
            }
    }
    return room_cells;
}

static void frame_box(const struct examination *examination, const struct rectangle *shares)
{
    struct appearance *appearance = examination->appearance;
    appearance->box = rectangle_part(&appearance->box, shares);
    relative_rectify(&examination->self, &appearance->box, 0, &appearance->rectified);
}

/* Narrows the box to the thing, if much of the picture is a room that others show too. */
static void leave_out_room(const struct examination *examination)
{
    struct appearance *appearance = examination->appearance;
    if (mark_own_cells(examination) < MAP_CELLS / 4)
        return;
    float central[MAP_CELLS];
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        central[cell] = appearance->weights[cell] * centre_weight(cell, (struct point){0.5F, 0.5F});
    const struct rectangle thing = map_largest_region(central);
    appearance->is_in_a_room = rectangle_area(&thing) * MAP_CELLS >= LEAST_OWN_CELLS;
    if (!appearance->is_in_a_room)
        return;
    frame_box(examination, &thing);
    mark_own_cells(examination);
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
        appearance->weights[cell] =
            (counts ? 1 : SHARED_WEIGHT) * centre_weight(cell, (struct point){0.5F, 0.5F});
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
    TRY(add_siblings(examination, error));
    TRY(add_others(examination, error));
    leave_out_room(examination);
    weigh_cells(appearance);
    appearance->is_grey = image_is_grey(&examination->self.image);
    appearance->backdrop = backdrop_of(&examination->self.image);
    const struct rectangle middle =
        rectangle_part(&appearance->box, &(struct rectangle){0.2F, 0.2F, 0.8F, 0.8F});
    for (size_t i = 0; i < points->count; i++)
        appearance->middle_points += rectangle_holds(&middle, keypoint_place(&points->points[i]));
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
        free(examination.appearance);
    *appearance = atomic_load(&gallery->pictures[index].appearance);
    return status;
}
