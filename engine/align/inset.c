/*
 * Finds the photo in a screenshot or a frame. The background is whatever has one of a few exactly flat
 * levels, and the inset is the rectangle that has most of the rest, by the greatest sum of a run (Bentley,
 * 1984) along each axis in turn.
 */
#include "align/align.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    LEVELS = 256,
    LEVEL_NOISE = 3,
    FLAT_PER_CENT = 12 /* of the pixels, which makes a level the background's */
};

#define LEAST_MARGIN 0.03F
#define LEAST_AREA 0.1F
#define LEAST_DENSITY 0.7F

static bool find_background(const uint8_t *levels, size_t width, size_t height, bool is_background[LEVELS])
{
    size_t flats[LEVELS + 2] = {0};
    for (size_t y = 0; y + 1 < height; y += 2)
        for (const uint8_t *at = levels + y * width; at + 1 < levels + (y + 1) * width; at++)
            flats[*at + 1] += abs(*at - at[1]) + abs(*at - at[width]) <= 1;
    bool has_any = false;
    for (size_t level = 0; level < LEVELS; level++) {
        if (200 * (flats[level] + flats[level + 1] + flats[level + 2]) < FLAT_PER_CENT * width * height)
            continue;
        has_any = true;
        for (size_t i = level - size_min(level, LEVEL_NOISE - 1); i < size_min(level + LEVEL_NOISE, LEVELS);
             i++)
            is_background[i] = true;
    }
    return has_any;
}

struct run {
    size_t first;
    size_t end;
};

/* The run of lines whose counts most exceed half of the greatest. */
static struct run densest_run(const int32_t *counts, size_t size)
{
    int32_t most = 0, sum = 0, best = 0;
    for (size_t i = 0; i < size; i++)
        most = counts[i] > most ? counts[i] : most;
    struct run run = {0};
    for (size_t i = 0, first = 0; i < size; i++) {
        first = sum > 0 ? first : i;
        sum = (sum > 0 ? sum : 0) + 2 * counts[i] - most;
        if (sum > best) {
            best = sum;
            run = (struct run){first, i + 1};
        }
    }
    return run;
}

bool inset_find(const uint8_t *levels, size_t width, size_t height, struct window *inset)
{
    bool is_background[LEVELS] = {false};
    if (size_max(width, height) > AREA_MOST_SIDE || !find_background(levels, width, height, is_background))
        return false;
    const size_t sizes[] = {width, height}, steps[] = {1, width};
    struct run runs[] = {{0, width}, {0, height}};
    int32_t content = 0;
    for (size_t round = 1; round <= 3; round++) {
        const size_t axis = round % 2;
        int32_t counts[AREA_MOST_SIDE] = {0};
        for (size_t line = 0; line < sizes[axis]; line++)
            for (size_t i = runs[!axis].first; i < runs[!axis].end; i++)
                counts[line] += !is_background[levels[line * steps[axis] + i * steps[!axis]]];
        runs[axis] = densest_run(counts, sizes[axis]);
        content = 0;
        for (size_t line = runs[axis].first; line < runs[axis].end; line++)
            content += counts[line];
    }
    *inset = (struct window){(float)runs[0].first / (float)width, (float)runs[0].end / (float)width,
                             (float)runs[1].first / (float)height, (float)runs[1].end / (float)height};
    const float area = (inset->right - inset->left) * (inset->bottom - inset->top);
    /* A plain sky lies on only one side. */
    const bool is_framed = (inset->left > LEAST_MARGIN && inset->right < 1 - LEAST_MARGIN) ||
                           (inset->top > LEAST_MARGIN && inset->bottom < 1 - LEAST_MARGIN);
    return is_framed && area > LEAST_AREA && (float)content > LEAST_DENSITY * area * (float)(width * height);
}
