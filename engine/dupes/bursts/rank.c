/*
 * Which frames of a scene are shots of their own, and how sharp each is beside the others.
 *
 * The figure that `index` stores comes from 128 pixels, which cannot show a few pixels of shake in a large
 * photo. So the frames are compared with each other: by their originals, or else by their thumbnails. The
 * sharpest takes the best figure that `index` gave any of them, and the others their share of it. That keeps
 * all figures on one scale.
 */
#include "dupes/bursts/bursts.h"

#include "align/same_picture.h"
#include "codec/metadata_diff/inventory.h"
#include "codec/picture.h"
#include "descriptors/redescribe.h"
#include "image/sharpness.h"

#include <string.h>

enum {
    /* This shows blur of a thousandth of the width, and lets a 12-megapixel JPEG decode at a quarter size. */
    COMPARED_SIDE = 720,
    UNMOVED = MOTION_ONE * 7 / 8,
    LIKE_SHARPNESS = 20 /* an edit's is within one part in this many */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `frame` is declared here */
#define EACH_FRAME(frame, first) for (struct burst_frame *frame = (first); frame; frame = frame->next)

static uint64_t pixels_of(const struct burst_frame *frame)
{
    return (uint64_t)frame->file->shot.width * frame->file->shot.height;
}

static bool have_one_stem(const char *a, const char *b)
{
    const char *dot = strrchr(a, '.');
    return dot && strncmp(a, b, (size_t)(dot - a) + 1) == 0;
}

/*
 * Whether `same_shot` can stand for `frame` as another file of its shot. A camera changes neither size nor
 * format within a second, so such files are one shot, and the largest that is no RAW represents it.
 */
static bool may_represent(const struct burst_frame *same_shot, const struct burst_frame *frame)
{
    if (same_shot->file->seconds != frame->file->seconds)
        return false;
    return same_shot->file->is_raw != frame->file->is_raw ? frame->file->is_raw
                                                          : pixels_of(same_shot) > pixels_of(frame);
}

static struct burst_frame *find_same_shot(struct burst_frame *first, const struct burst_frame *frame)
{
    for (struct burst_frame *other = first; other != frame; other = other->next)
        if (other->file->shot.image_id == frame->file->shot.image_id)
            return other;
    struct burst_frame *same_shot = NULL;
    int32_t best = INT32_MIN;
    EACH_FRAME(other, first)
    {
        if (!may_represent(other, frame))
            continue;
        const int32_t score = detail_maps_correlate(&other->detail, &frame->detail) +
                              MOTION_ONE * have_one_stem(other->file->shot.path, frame->file->shot.path);
        if (score > best) {
            best = score;
            same_shot = other;
        }
    }
    return same_shot;
}

static stipple_status parse_inventory(void *inventory, const struct buffer *contents, const char *format,
                                      stipple_error *error)
{
    (void)format;
    return codec_read_inventory(contents->bytes, contents->size, inventory, error);
}

/* Leaves the inventory empty if the file cannot be read. */
static stipple_status read_inventory(const struct burst_frame *frame, struct inventory *inventory,
                                     stipple_error *error)
{
    char *path = stipple_path_bytes(frame->file->shot.path);
    const stipple_status status =
        path ? picture_use_file(path, parse_inventory, inventory, NULL) : STIPPLE_NO_MEMORY;
    free(path);
    return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

/* An edit at the same size: nothing moved, nothing is blurred, and the camera does not tell them apart. */
static stipple_status is_near_duplicate(const struct burst_frame *a, const struct burst_frame *b,
                                        bool *is_copy, stipple_error *error)
{
    *is_copy = false;
    if (a->file->seconds != b->file->seconds || detail_maps_correlate(&a->detail, &b->detail) < UNMOVED)
        return STIPPLE_OK;
    const int64_t one = sharpness_measure(&a->thumbnail), other = sharpness_measure(&b->thumbnail);
    if (llabs(one - other) * LIKE_SHARPNESS > one)
        return STIPPLE_OK;
    TRY(same_picture(&a->thumbnail, &b->thumbnail, is_copy, error));
    if (!*is_copy)
        return STIPPLE_OK;
    struct inventory inventories[2] = {0};
    stipple_status status = read_inventory(a, &inventories[0], error);
    if (status == STIPPLE_OK)
        status = read_inventory(b, &inventories[1], error);
    *is_copy = !inventory_is_other_exposure(&inventories[0], &inventories[1]);
    inventory_release(&inventories[0]);
    inventory_release(&inventories[1]);
    return status;
}

static stipple_status tell_shots_apart(struct burst_frame *first, stipple_error *error)
{
    const struct burst_frame *shot = NULL;
    EACH_FRAME(frame, first)
    {
        frame->same_shot = find_same_shot(first, frame);
        bool is_copy = true;
        if (!frame->same_shot && shot && !first->is_burst)
            TRY(is_near_duplicate(shot, frame, &is_copy, error));
        if (!frame->same_shot && !shot)
            shot = frame;
        first->is_burst = first->is_burst || !is_copy;
    }
    return STIPPLE_OK;
}

/* Leaves it empty if the original is wanted and cannot be read. It takes the size of `like`, if any. */
static stipple_status make_pyramid(struct burst_frame *frame, bool from_original, const struct pyramid *like,
                                   struct pyramid *pyramid, stipple_error *error)
{
    struct picture original = {0};
    if (from_original && !redescribe_read_original(&frame->source, COMPARED_SIDE, DETAIL_NONE, &original))
        return STIPPLE_OK;
    const struct image *image = from_original ? &original.image : &frame->thumbnail;
    const uint32_t width = like ? (uint32_t)like->planes[0].width + 1 : image->width;
    const uint32_t height = like ? (uint32_t)like->planes[0].height + 1 : image->height;
    struct image resized = {0};
    stipple_status status = STIPPLE_OK;
    if (width != image->width || height != image->height)
        status = image_resize(image, width, height, &resized, error);
    if (status == STIPPLE_OK)
        status = pyramid_make(resized.rgb ? &resized : image, pyramid, error);
    image_release(&resized);
    image_release(&original.image);
    return status;
}

/* The reference is the frame that seems sharpest, of those that can be read; NULL if none can. */
static stipple_status choose_reference(struct burst_frame *first, bool from_original,
                                       struct burst_frame **reference, struct pyramid *pyramid,
                                       stipple_error *error)
{
    for (;;) {
        *reference = NULL;
        EACH_FRAME(frame, first)
        if (frame->ratio && (!*reference || frame->file->shot.sharpness > (*reference)->file->shot.sharpness))
            *reference = frame;
        if (!*reference)
            return STIPPLE_OK;
        TRY(make_pyramid(*reference, from_original, NULL, pyramid, error));
        if (pyramid->count > 0)
            return STIPPLE_OK;
        (*reference)->ratio = 0;
    }
}

/* Gives the sharpest frame the best stored figure, and the others theirs in proportion. */
static void scale_scores(struct burst_frame *first)
{
    int64_t best = 0, ratio = 1;
    EACH_FRAME(frame, first)
    {
        if (frame->ratio && frame->file->shot.sharpness > best)
            best = frame->file->shot.sharpness;
        if (frame->ratio > ratio)
            ratio = frame->ratio;
    }
    EACH_FRAME(frame, first)
    if (frame->ratio)
        frame->file->shot.sharpness = best * frame->ratio / ratio;
}

/* `stamp` becomes a hash of the frames' images if all their originals were read, and otherwise 0. */
static stipple_status compare_frames(struct burst_frame *first, bool from_original, int64_t *stamp,
                                     stipple_error *error)
{
    EACH_FRAME(frame, first)
    frame->ratio = frame->same_shot ? 0 : SHARPNESS_EQUAL;
    struct burst_frame *reference;
    struct pyramid known = {0};
    stipple_status status = choose_reference(first, from_original, &reference, &known, error);
    bool has_all = from_original;
    *stamp = 0;
    for (struct burst_frame *frame = first; frame && status == STIPPLE_OK; frame = frame->next) {
        if (frame->same_shot)
            continue;
        struct pyramid pyramid = {0};
        if (frame->ratio && frame != reference)
            status = make_pyramid(frame, from_original, &known, &pyramid, error);
        if (status == STIPPLE_OK && pyramid.count > 0) {
            const struct motion movement = motion_estimate(&reference->detail, &frame->detail, MOTION_ONE);
            frame->ratio = sharpness_compare(&known, &pyramid, &movement);
        } else if (frame != reference) {
            frame->ratio = 0;
            has_all = false;
        }
        pyramid_release(&pyramid);
        int64_t part;
        memcpy(&part, frame->source.hash, sizeof part);
        *stamp ^= part;
    }
    *stamp = has_all ? *stamp : 0;
    pyramid_release(&known);
    scale_scores(first);
    return status;
}

static bool were_compared(struct burst_frame *first)
{
    EACH_FRAME(frame, first)
    if (frame->file->stamp == 0 || frame->file->stamp != first->file->stamp)
        return false;
    return true;
}

stipple_status burst_rank(struct burst_frame *first, stipple_error *error)
{
    TRY(tell_shots_apart(first, error));
    if (!first->is_burst || were_compared(first))
        return STIPPLE_OK;
    EACH_FRAME(frame, first)
    {
        struct dated_file *file = frame->file;
        file->shot.sharpness =
            file->own_sharpness >= 0 ? file->own_sharpness : sharpness_measure(&frame->thumbnail);
    }
    int64_t stamp;
    TRY(compare_frames(first, true, &stamp, error));
    if (stamp == 0) {
        /* Some originals are away. Rank all by thumbnail, then refine the order of those that are here. */
        TRY(compare_frames(first, false, &stamp, error));
        TRY(compare_frames(first, true, &stamp, error));
    }
    EACH_FRAME(frame, first)
    {
        const struct burst_frame *same_shot = frame;
        while (same_shot->same_shot)
            same_shot = same_shot->same_shot;
        frame->file->shot.sharpness = same_shot->file->shot.sharpness;
        frame->file->stamp = stamp;
        frame->is_changed = true;
    }
    return STIPPLE_OK;
}
