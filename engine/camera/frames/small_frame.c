/* Tiny copies of frames, for detecting motion and a camera's warm-up. */
#include "camera/frames/frames.h"

#include <stdlib.h>
#include <string.h>

enum {
    CELLS = SMALL_FRAME_SIDE * SMALL_FRAME_SIDE,
    LEAST_CHANGE = 14,
    LEAST_CHANGED_CELLS = 3,
    BLACK = 12,
    CLIPPED = 250,
    SETTLED_PERCENT = 10
};

stipple_status small_frame_make(const struct image *image, struct small_frame *small, stipple_error *error)
{
    struct image resized;
    TRY(image_resize(image, SMALL_FRAME_SIDE, SMALL_FRAME_SIDE, &resized, error));
    memcpy(small->rgb, resized.rgb, sizeof small->rgb);
    image_release(&resized);
    return STIPPLE_OK;
}

bool small_frames_differ(const struct small_frame *a, const struct small_frame *b)
{
    int changed = 0;
    for (size_t i = 0; i < sizeof a->rgb && changed < LEAST_CHANGED_CELLS; i += 3)
        changed += abs(a->rgb[i] - b->rgb[i]) > LEAST_CHANGE ||
                   abs(a->rgb[i + 1] - b->rgb[i + 1]) > LEAST_CHANGE ||
                   abs(a->rgb[i + 2] - b->rgb[i + 2]) > LEAST_CHANGE;
    return changed == LEAST_CHANGED_CELLS;
}

struct exposure exposure_of(const struct small_frame *small)
{
    struct exposure exposure;
    for (size_t channel = 0; channel < 3; channel++) {
        int counts[UINT8_MAX + 1] = {0}, total = 0, level = UINT8_MAX;
        for (size_t i = channel; i < sizeof small->rgb; i += 3) {
            counts[small->rgb[i]]++;
            total += small->rgb[i];
        }
        for (int above = counts[level]; above < CELLS / 20; above += counts[level])
            level--;
        exposure.mean[channel] = total / CELLS;
        exposure.bright[channel] = level;
    }
    return exposure;
}

bool small_frame_is_black(const struct small_frame *small)
{
    uint8_t brightest = 0;
    for (size_t i = 0; i < sizeof small->rgb; i++)
        brightest = small->rgb[i] > brightest ? small->rgb[i] : brightest;
    return brightest < BLACK;
}

static bool is_below(int level, int other)
{
    return 100 * (level + 2) < (100 - SETTLED_PERCENT) * other;
}

static bool is_darker(const struct exposure *a, const struct exposure *b, size_t channel)
{
    return is_below(a->mean[channel], b->mean[channel]) &&
           (is_below(a->bright[channel], b->bright[channel]) || b->bright[channel] >= CLIPPED);
}

static bool is_unlike_all(const struct exposure *exposure, const struct exposure *others, size_t count)
{
    for (size_t channel = 0; channel < 3; channel++) {
        size_t darker = 0, brighter = 0;
        for (size_t i = 0; i < count; i++) {
            darker += is_darker(exposure, &others[i], channel);
            brighter += is_darker(&others[i], exposure, channel);
        }
        if (darker == count || brighter == count)
            return true;
    }
    return false;
}

size_t exposure_count_warm_up(const struct exposure *exposures, size_t count)
{
    const size_t settled = count / 3;
    size_t warm_up = 0;
    while (settled > 0 && is_unlike_all(&exposures[warm_up], exposures + count - settled, settled))
        warm_up++;
    return warm_up;
}
