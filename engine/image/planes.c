#include "image/planes.h"

#include "base/memory.h"
#include "kernels/families/compare.h"

#include <string.h>

enum {
    TILE = 64
};

stipple_status plane_create(struct plane *plane, uint32_t width, uint32_t height, uint32_t multiple,
                            stipple_error *error)
{
    const size_t stride = ((size_t)width + multiple - 1) / multiple * multiple;
    free(plane->levels);
    *plane = (struct plane){.levels = array_new((size_t)height + multiple, stride),
                            .size = {width, height},
                            .stride = stride,
                            .pitch = {1, 1}};
    return plane->levels ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status planes_set_pixels(struct planes *planes, const struct image *image, stipple_error *error)
{
    TRY(plane_create(&planes->luma, image->width, image->height, 1, error));
    TRY(plane_create(&planes->chroma[0], image->width, image->height, 1, error));
    TRY(plane_create(&planes->chroma[1], image->width, image->height, 1, error));
    kernels_get()->compare->split_colours(image->rgb, (size_t)image->width * image->height,
                                          planes->luma.levels, planes->chroma[0].levels,
                                          planes->chroma[1].levels);
    return STIPPLE_OK;
}

static stipple_status orient_plane(const struct plane *plane, const uint32_t luma_size[2],
                                   unsigned orientation, struct plane *oriented, stipple_error *error)
{
    const size_t swaps = (orientation & SWAP_AXES) != 0, width = plane->size[0], height = plane->size[1];
    TRY(plane_create(oriented, plane->size[swaps], plane->size[!swaps], 1, error));
    for (size_t axis = 0; axis < 2; axis++) {
        const double end = plane->origin[axis] + plane->pitch[axis] * plane->size[axis];
        oriented->pitch[axis ^ swaps] = plane->pitch[axis];
        oriented->origin[axis ^ swaps] =
            orientation >> axis & 1 ? luma_size[axis] - end : plane->origin[axis];
    }
    const size_t across = swaps ? oriented->stride : 1, down = swaps ? 1 : oriented->stride;
    for (size_t left = 0; left < width; left += TILE)
        for (size_t y = 0; y < height; y++) {
            const uint8_t *row =
                plane->levels + (orientation & FLIP_DOWN ? height - 1 - y : y) * plane->stride;
            for (size_t x = left; x < size_min(left + TILE, width); x++)
                oriented->levels[y * down + x * across] = row[orientation & FLIP_ACROSS ? width - 1 - x : x];
        }
    return STIPPLE_OK;
}

stipple_status planes_orient(const struct planes *planes, unsigned orientation, struct planes *oriented,
                             stipple_error *error)
{
    const size_t swaps = (orientation & SWAP_AXES) != 0;
    const uint32_t *size = planes->luma.size;
    *oriented = *planes;
    oriented->luma = oriented->chroma[0] = oriented->chroma[1] = (struct plane){0};
    for (size_t axis = 0; axis < 2; axis++)
        oriented->grid[axis ^ swaps] =
            orientation >> axis & 1 ? (size[axis] - planes->grid[axis]) % BLOCK_SIDE : planes->grid[axis];
    for (size_t i = 0; swaps && i < BLOCK_SIZE; i++)
        oriented->steps[i] = planes->steps[i % BLOCK_SIDE * BLOCK_SIDE + i / BLOCK_SIDE];
    TRY(orient_plane(&planes->luma, size, orientation, &oriented->luma, error));
    for (size_t i = 0; i < 2 && planes->chroma[i].levels; i++)
        TRY(orient_plane(&planes->chroma[i], size, orientation, &oriented->chroma[i], error));
    return STIPPLE_OK;
}

void planes_release(struct planes *planes)
{
    free(planes->luma.levels);
    free(planes->chroma[0].levels);
    free(planes->chroma[1].levels);
    memset(planes, 0, sizeof *planes);
}
