/*
 * Which part of an example is the thing. Plain margins are not. Nor is what an example of another label shows
 * too, such as the room, a hand, or the logo of two flavours; nor what stays still while the middle changes
 * between examples of its own label. Of the rest the middle counts most, since people point a camera at what
 * they mean.
 */
#include "classify/objects/examination.h"

#include <math.h>

enum {
    FLAVOUR_RATIO = 3,    /* of the cells that differ only in colour to those that differ in detail */
    LEAST_ROUGH_CELLS = 2 /* that a thing covers in the whole picture */
};

#define LEAST_THING 0.1F    /* a share of the rough box, below which that box is kept */
#define SHARED_WEIGHT 0.02F /* of a cell that relatives show too, against 1 */
#define OUTSIDE_MIDDLE 0.2F /* a share of the box, on each side */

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
    const struct likeness likeness = examination_mark_own_cells(examination);
    /* Photos that differ only in colour are of two flavours, whatever their shape. */
    if (likeness.shared < ROOM_CELLS || (likeness.other_colour > FLAVOUR_RATIO * likeness.other_detail &&
                                         !examination->gallery->pictures[examination->index].is_frame))
        return;
    /* Detail is compared over three cells, which blurs the thing's edge, so a closer look follows. */
    const struct rectangle rough = largest_own_region(appearance);
    if (rectangle_area(&rough) * MAP_CELLS < LEAST_ROUGH_CELLS)
        return;
    const float cell = 1.0F / MAP_SIDE;
    appearance->is_in_a_room = true;
    examination_narrow(examination,
                       &(struct rectangle){fmaxf(rough.left - cell, 0), fmaxf(rough.top - cell, 0),
                                           fminf(rough.right + cell, 1), fminf(rough.bottom + cell, 1)});
    examination_mark_own_cells(examination);
    const struct rectangle thing = largest_own_region(appearance);
    if (rectangle_area(&thing) < LEAST_THING)
        return;
    examination_narrow(examination, &thing);
    examination_mark_own_cells(examination);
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

/* If nearly all is shared, the thing itself was taught under another label too, and all of it counts. */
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
    struct appearance *appearance = examination->appearance;
    const struct rectangle inside = find_inside_margins(&examination->self.image);
    examination_narrow(examination, &inside);
    TRY(examination_find_relatives(examination, error));
    leave_out_room(examination);
    if (appearance->is_in_a_room)
        TRY(keep_own_points(points, appearance, error));
    weigh_cells(appearance);
    appearance->is_grey = image_is_grey(&examination->self.image);
    appearance->backdrop = backdrop_of(&examination->self.image);
    const struct rectangle middle =
        rectangle_part(&appearance->box, &(struct rectangle){OUTSIDE_MIDDLE, OUTSIDE_MIDDLE,
                                                             1 - OUTSIDE_MIDDLE, 1 - OUTSIDE_MIDDLE});
    const struct keypoints *own = appearance->is_in_a_room ? &appearance->own : points;
    for (size_t i = 0; i < own->count; i++)
        appearance->middle_points += rectangle_holds(&middle, keypoint_place(&own->points[i]));
    return STIPPLE_OK;
}

stipple_status appearance_create(const struct gallery *gallery, size_t index, struct appearance **appearance,
                                 stipple_error *error)
{
    *appearance = NULL;
    struct appearance *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    struct examination *examination;
    stipple_status status = examination_create(gallery, index, made, &examination, error);
    /* Without a readable thumbnail no cell has any weight, so the example matches nothing. */
    if (status == STIPPLE_OK && examination->self.space.octave_count)
        status = examine(examination, error);
    examination_destroy(examination);
    if (status == STIPPLE_OK)
        *appearance = made;
    else
        appearance_destroy(made);
    return status;
}

void appearance_destroy(struct appearance *appearance)
{
    if (appearance) {
        keypoints_release(&appearance->own);
        free(appearance->own_indices);
    }
    free(appearance);
}
