/* Segmenting and describing a picture: the object in front of a background, or else the crop or the whole. */
#include "camera/scene.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "camera/frames/frames.h"
#include "camera/segment/segment.h"
#include "codec/crop.h"
#include "codec/picture.h"
#include "descriptors/describer.h"

#include <stdlib.h>
#include <string.h>

static const float clear_match = 0.6F; /* no other background need be tried */

static stipple_status decode_frame(const void *frame, uint32_t short_side, struct picture *picture,
                                   stipple_error *error)
{
    return frame_decode(frame, short_side, DETAIL_NONE, picture, error);
}

static stipple_status decode_crop(const stipple_scene *scene, const stipple_frame *frame, enum detail detail,
                                  struct segmentation *segmentation, stipple_error *error)
{
    struct crop_source source = {decode_frame, frame, frame->width, frame->height};
    TRY(crop_decode(&source, &scene->options.crop, detail, &segmentation->picture, &segmentation->detail_box,
                    error));
    segmentation->width = source.width;
    segmentation->height = source.height;
    return STIPPLE_OK;
}

static const struct background *find_background(const stipple_scene *scene, const struct view *view,
                                                struct box window, struct lighting *best)
{
    const struct background *found = NULL;
    *best = (struct lighting){0};
    for (size_t i = 0; i < scene->ids.count && best->inlier_share < clear_match; i++) {
        struct lighting lighting;
        if (view_matches(&scene->backgrounds[i].view, view, window, &lighting) &&
            lighting.inlier_share > best->inlier_share) {
            found = &scene->backgrounds[i];
            *best = lighting;
        }
    }
    return found;
}

/* Where a view is compared with a background. */
struct comparison {
    const struct background *background; /* NULL if the view is of somewhere else */
    const struct view *view;
    struct lighting lighting;
    struct box window;
    struct shift shift;
};

/* Changes the comparison if the view shows that background better once it is stabilised. */
static stipple_status follow_shift(const struct background *background, struct comparison *comparison,
                                   struct view *stabilised, stipple_error *error)
{
    struct comparison moved = {.background = background, .view = stabilised};
    moved.shift = shift_find(moved.background, comparison->view);
    moved.window = shift_window(moved.shift, comparison->view, comparison->window);
    if ((!moved.shift.across && !moved.shift.down) || !box_width(moved.window) || !box_height(moved.window))
        return STIPPLE_OK;
    view_release(stabilised);
    TRY(shift_undo(moved.shift, comparison->view, stabilised, error));
    if (view_matches(&moved.background->view, stabilised, moved.window, &moved.lighting) &&
        moved.lighting.inlier_share >= comparison->lighting.inlier_share)
        *comparison = moved;
    return STIPPLE_OK;
}

static struct box box_in_picture(const struct comparison *comparison, const struct picture *whole,
                                 struct box box)
{
    const struct view *view = comparison->view;
    return box_scale(shift_box(comparison->shift, view, box), view->pixels.width, view->pixels.height,
                     whole->width, whole->height);
}

static stipple_status cut_out(const struct comparison *comparison, const struct picture *whole,
                              struct segmentation *segmentation, stipple_error *error)
{
    const struct view *view = comparison->view;
    struct cutout cutout;
    TRY(cutout_make(comparison->background, view, &comparison->lighting, comparison->window, &cutout, error));
    segmentation->sighting.sight = STIPPLE_EMPTY;
    if (!cutout.square.rgb)
        return STIPPLE_OK;
    const struct box box = box_in_picture(comparison, whole, cutout.box);
    for (; segmentation->others.count < cutout.others.count; segmentation->others.count++)
        segmentation->others.boxes[segmentation->others.count] =
            box_in_picture(comparison, whole, cutout.others.boxes[segmentation->others.count]);
    segmentation->sighting =
        (stipple_sighting){STIPPLE_OBJECT, box.left, box.top, box_width(box), box_height(box)};
    segmentation->picture = (struct picture){
        .image = cutout.square, .width = SQUARE_SIDE, .height = SQUARE_SIDE, .format = "cutout"};
    return STIPPLE_OK;
}

static stipple_status segment_view(const stipple_scene *scene, const struct picture *whole,
                                   const struct view *view, struct segmentation *segmentation,
                                   stipple_error *error)
{
    struct box crop;
    TRY(crop_find(&scene->options.crop, whole->width, whole->height, &crop, error));
    struct comparison comparison = {
        .view = view,
        .window = box_scale(crop, whole->width, whole->height, view->cells.width, view->cells.height)};
    comparison.background = find_background(scene, view, comparison.window, &comparison.lighting);
    segmentation->sighting.sight = STIPPLE_ELSEWHERE;
    struct view stabilised = {0};
    stipple_status status = comparison.background
                                ? follow_shift(comparison.background, &comparison, &stabilised, error)
                                : STIPPLE_OK;
    for (size_t i = 0; i < scene->ids.count && !comparison.background && status == STIPPLE_OK; i++)
        status = follow_shift(&scene->backgrounds[i], &comparison, &stabilised, error);
    if (status == STIPPLE_OK && comparison.background)
        status = cut_out(&comparison, whole, segmentation, error);
    view_release(&stabilised);
    return status;
}

static void note_whole(const struct picture *whole, struct segmentation *segmentation)
{
    segmentation->width = whole->width;
    segmentation->height = whole->height;
    segmentation->detail_box = (struct box){0, 0, whole->width, whole->height};
}

static stipple_status segment_object(const stipple_scene *scene, const stipple_frame *frame,
                                     enum detail detail, struct segmentation *segmentation,
                                     stipple_error *error)
{
    struct picture whole;
    TRY(frame_decode(frame, VIEW_SIDE, detail == DETAIL_TO_SEARCH ? detail : DETAIL_NONE, &whole, error));
    note_whole(&whole, segmentation);
    struct view view;
    stipple_status status = view_adopt(&view, &whole.image, error);
    if (status == STIPPLE_OK)
        status = segment_view(scene, &whole, &view, segmentation, error);
    if (status == STIPPLE_OK && segmentation->sighting.sight == STIPPLE_OBJECT &&
        detail == DETAIL_TO_SEARCH) {
        struct image *finest = whole.detail.rgb ? &whole.detail : &view.pixels;
        segmentation->picture.detail = *finest;
        *finest = (struct image){0};
    }
    image_release(&whole.detail);
    view_release(&view);
    return status;
}

stipple_status scene_segment(const stipple_scene *scene, const stipple_frame *frame, enum detail detail,
                             struct segmentation *segmentation, stipple_error *error)
{
    *segmentation = (struct segmentation){0};
    if (scene->ids.count > 0)
        TRY(segment_object(scene, frame, detail, segmentation, error));
    if (segmentation->sighting.sight == STIPPLE_OBJECT || segmentation->sighting.sight == STIPPLE_EMPTY)
        return STIPPLE_OK;
    /* Decoding again gives a picture that matches no background the same vector as if there were none. */
    if (scene_is_cropped(scene))
        return decode_crop(scene, frame, detail, segmentation, error);
    TRY(frame_decode(frame, SQUARE_SIDE, detail, &segmentation->picture, error));
    note_whole(&segmentation->picture, segmentation);
    return STIPPLE_OK;
}

stipple_status scene_segment_file(const stipple_scene *scene, const char *path, enum detail detail,
                                  struct segmentation *segmentation, stipple_error *error)
{
    *segmentation = (struct segmentation){0};
    struct buffer contents = {0};
    struct reservation reservation = {0};
    const char *format;
    stipple_status status = picture_read_file(path, &contents, &reservation, &format, error);
    const stipple_frame frame = {.bytes = contents.bytes, .size = contents.size};
    if (status == STIPPLE_OK)
        status = scene_segment(scene, &frame, detail, segmentation, error);
    if (status != STIPPLE_OK)
        error_name(error, path);
    picture_release_file(&contents, &reservation);
    return status;
}

stipple_status stipple_scene_describe(const stipple_scene *scene, const stipple_describer *describer,
                                      const stipple_frame *frame, void *vector, stipple_sighting *sighting,
                                      stipple_error *error)
{
    struct segmentation segmentation;
    TRY(scene_segment(scene, frame, DETAIL_NONE, &segmentation, error));
    *sighting = segmentation.sighting;
    const stipple_status status =
        sighting->sight == STIPPLE_EMPTY
            ? STIPPLE_OK
            : describer_describe(describer, &segmentation.picture.image, vector, error);
    picture_release(&segmentation.picture);
    return status;
}

static stipple_status describe_file(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    (void)error;
    const struct scene_batch *batch = context;
    stipple_error *outcome = &batch->outcomes[index];
    struct segmentation segmentation;
    outcome->status =
        scene_segment_file(batch->scene, batch->paths[index], batch->detail, &segmentation, outcome);
    if (outcome->status != STIPPLE_OK)
        return STIPPLE_OK;
    batch->sightings[index] = segmentation.sighting;
    if (segmentation.sighting.sight != STIPPLE_EMPTY)
        outcome->status =
            describer_describe(batch->describer, &segmentation.picture.image,
                               batch->vectors + index * batch->describer->kind.shape.size, outcome);
    if (outcome->status == STIPPLE_OK && batch->visit)
        outcome->status = batch->visit(batch->context, index, &segmentation, outcome);
    picture_release(&segmentation.picture);
    return STIPPLE_OK;
}

void scene_describe_batch(struct scene_batch *batch, size_t count, unsigned threads)
{
    const stipple_describer *describer = batch->describer;
    const size_t size = describer->kind.shape.size;
    memset(batch->sightings, 0, count * sizeof *batch->sightings);
    if ((scene_is_plain(batch->scene) && !batch->visit) || !describer->kind.is_computed) {
        stipple_describe_files(describer, batch->paths, count, threads, batch->vectors, batch->outcomes);
        return;
    }
    memset(batch->vectors, 0, count * size);
    parallel_for(threads, count, describe_file, batch, NULL);

    /* A catalogued file that is missing still has its stored vector, though that is of the whole picture. */
    for (size_t i = 0; i < count && !scene_is_cropped(batch->scene); i++)
        if (batch->outcomes[i].status == STIPPLE_NOT_FOUND)
            stipple_describe_files(describer, batch->paths + i, 1, 1, batch->vectors + i * size,
                                   batch->outcomes + i);
}

void stipple_scene_describe_files(const stipple_scene *scene, const stipple_describer *describer,
                                  const char *const *paths, size_t count, unsigned threads, void *vectors,
                                  stipple_sighting *sightings, stipple_error *outcomes)
{
    struct scene_batch batch = {.scene = scene,
                                .describer = describer,
                                .paths = paths,
                                .vectors = vectors,
                                .sightings = sightings,
                                .outcomes = outcomes};
    scene_describe_batch(&batch, count, threads);
}

/* Whether the first candidate's nearest example is a picture of its own, and not a frame of a capture. */
static bool was_taught_apart(const stipple_scene *scene, const stipple_answer *answer)
{
    for (size_t i = 0; i < answer->nearest_count; i++)
        if (answer->nearest[i].label == answer->candidates[0].label)
            return id_list_find(&scene->frames, answer->nearest[i].image_id) == scene->frames.count;
    return false;
}

void stipple_scene_settle(const stipple_scene *scene, const stipple_sighting *sighting,
                          stipple_answer *answer)
{
    static const double odds_factor = 16;
    if (sighting->sight != STIPPLE_OBJECT || !was_taught_apart(scene, answer))
        return;
    const double gain = odds_factor / (1 + (odds_factor - 1) * answer->familiarity);
    answer->familiarity *= gain;
    for (size_t i = 0; i < answer->candidate_count; i++)
        answer->candidates[i].confidence *= gain;
    if (answer->candidates[0].confidence >= answer->least_confidence)
        answer->label = answer->candidates[0].label;
}
