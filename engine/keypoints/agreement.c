/*
 * Detail is the normalised correlation of second derivatives over a window of three cells, so it does not
 * depend on the light. Colour is compared as chromaticity, after the best change of saturation and of white
 * that a camera and a lamp could make.
 */
#include "keypoints/agreement.h"

#include "base/memory.h"
#include "base/union_find.h"

#include <math.h>
#include <string.h>

enum {
    TILES = RECTIFIED_SIDE / PATCH_SIDE, /* across and down; each is taken to be warped by an affine map */
    TILE_CELLS = MAP_SIDE / TILES,
    CELL_SIDE = RECTIFIED_SIDE / MAP_SIDE,
    COLOUR_SAMPLES = 3,  /* across and down a cell */
    FIXED_ONE = 1 << 16, /* a pixel, in the places of a sampling grid */
    GREY_SPREAD = 6,     /* the most between the channels of a grey pixel */
    GREY_SAMPLES = 1024,
    PIXELS_A_COLOURED = 200 /* a grey picture has less than one coloured pixel among so many */
};

#define USUAL_BLUR 1.0F        /* a deviation, in samples */
#define FARTHEST_PLACE 8000.0F /* keeps fixed-point places in range */

/* Mean products, below which a cell is flat; the second allows for dim light. */
#define FLAT_ENERGY 300.0F
#define NOISE_ENERGY 6.0F

#define DARKNESS 80.0F /* added to the sum of a cell's channels, so that noise in the dark does not count */
#define FITTED_DETAIL 0.3F /* cells that correlate less have no say in fitting the light */
#define CHANGE_COST 0.05F  /* the share of a fitted change's square that still counts as a difference */

/* What a camera and a lamp can change. White shifts less from red to green than from blue to yellow. */
#define LEAST_EXPOSURE 0.4F
#define MOST_EXPOSURE 2.5F
#define MOST_WHITE_SHIFT 0.12F
#define LEAST_SATURATION 0.4F
#define MOST_SATURATION 1.6F

/* The point at (s, t) of the tile, both from -0.5 to 0.5, is middle + s across + t down. */
struct tile {
    struct point middle;
    struct point across;
    struct point down;
};

static float clamp(float value, float least, float most)
{
    return value > least ? (value < most ? value : most) : least;
}

static struct point tile_corner(const struct homography *homography, size_t column, size_t row)
{
    const struct point corner =
        homography_apply(homography, (struct point){(float)column / TILES, (float)row / TILES});
    return (struct point){clamp(corner.x, -FARTHEST_PLACE, FARTHEST_PLACE),
                          clamp(corner.y, -FARTHEST_PLACE, FARTHEST_PLACE)};
}

static struct tile tile_at(const struct homography *homography, size_t column, size_t row)
{
    const struct point a = tile_corner(homography, column, row), b = tile_corner(homography, column + 1, row);
    const struct point c = tile_corner(homography, column, row + 1),
                       d = tile_corner(homography, column + 1, row + 1);
    return (struct tile){{(a.x + b.x + c.x + d.x) / 4, (a.y + b.y + c.y + d.y) / 4},
                         {(b.x + d.x - a.x - c.x) / 2, (b.y + d.y - a.y - c.y) / 2},
                         {(c.x + d.x - a.x - b.x) / 2, (c.y + d.y - a.y - b.y) / 2}};
}

/* The grid of `side` samples across and down, in an image that is `1 << octave` times smaller. */
static struct sampling_grid tile_grid(const struct tile *tile, int32_t side, size_t octave)
{
    const float unit = (float)FIXED_ONE / (float)(1 << octave), step = unit / (float)side,
                first = (step - unit) / 2;
    return (struct sampling_grid){
        .origin = {(int32_t)(tile->middle.x * unit + (tile->across.x + tile->down.x) * first),
                   (int32_t)(tile->middle.y * unit + (tile->across.y + tile->down.y) * first)},
        .across = {(int32_t)(tile->across.x * step), (int32_t)(tile->across.y * step)},
        .down = {(int32_t)(tile->down.x * step), (int32_t)(tile->down.y * step)},
    };
}

/* False if any of the cell is outside the image. */
static bool sample_colour(const struct image *image, const struct sampling_grid *grid, int32_t column,
                          int32_t row, uint8_t colour[3])
{
    unsigned sums[3] = {0};
    for (int32_t j = row * COLOUR_SAMPLES; j < (row + 1) * COLOUR_SAMPLES; j++)
        for (int32_t i = column * COLOUR_SAMPLES; i < (column + 1) * COLOUR_SAMPLES; i++) {
            const uint32_t x =
                (uint32_t)(grid->origin[0] + i * grid->across[0] + j * grid->down[0]) / FIXED_ONE;
            const uint32_t y =
                (uint32_t)(grid->origin[1] + i * grid->across[1] + j * grid->down[1]) / FIXED_ONE;
            if (x >= image->width || y >= image->height)
                return false;
            for (size_t channel = 0; channel < 3; channel++)
                sums[channel] += image->rgb[3 * (y * image->width + x) + channel];
        }
    for (size_t channel = 0; channel < 3; channel++)
        colour[channel] = (uint8_t)(sums[channel] / (COLOUR_SAMPLES * COLOUR_SAMPLES));
    return true;
}

void rectify(const struct scale_space *space, const struct image *image, const struct homography *homography,
             float blur, struct rectified *rectified)
{
    *rectified = (struct rectified){0};
    struct outline outline;
    outline_project(homography, &(struct rectangle){0, 0, 1, 1}, &outline);
    if (!space->octave_count || !(outline_area(&outline) > 1))
        return;
    const float spacing = sqrtf(outline_area(&outline)) / RECTIFIED_SIDE;
    float deviation = (blur > 0 ? blur : USUAL_BLUR) * spacing;
    size_t octave;
    const struct grey_plane *plane = scale_space_level(space, &deviation, &octave);
    rectified->blur = deviation / spacing;
    for (size_t t = 0; t < TILES * TILES; t++) {
        const size_t column = t % TILES, row = t / TILES;
        const struct tile tile = tile_at(homography, column, row);
        struct sampling_grid grid = tile_grid(&tile, PATCH_SIDE, octave);
        grid.origin[0] -= FIXED_ONE / 2; /* the kernel counts from the middle of the first pixel */
        grid.origin[1] -= FIXED_ONE / 2;
        struct patch patch;
        kernels_get()->keypoints->sample(plane, &grid, PATCH_SIDE, &patch);
        for (size_t y = 0; y < PATCH_SIDE; y++)
            memcpy(&rectified->levels[row * PATCH_SIDE + y][column * PATCH_SIDE],
                   patch.levels + y * PATCH_SIDE, PATCH_SIDE * sizeof *patch.levels);
        grid = tile_grid(&tile, TILE_CELLS * COLOUR_SAMPLES, 0);
        for (size_t c = 0; c < TILE_CELLS * TILE_CELLS; c++) {
            const size_t cell =
                (row * TILE_CELLS + c / TILE_CELLS) * MAP_SIDE + column * TILE_CELLS + c % TILE_CELLS;
            rectified->is_visible[cell] = sample_colour(image, &grid, (int32_t)(c % TILE_CELLS),
                                                        (int32_t)(c / TILE_CELLS), rectified->colours[cell]);
        }
    }
}

/* The mean products of second derivatives in each cell: of the first picture, of the second, and of both. */
struct products {
    float sums[3][MAP_CELLS];
};

_Static_assert(CELL_SIDE == 4, "a cell is summed as four columns");

static void multiply_bends(const struct rectified *first, const struct rectified *second, size_t cell_row,
                           struct products *products)
{
    int32_t sums[3][RECTIFIED_SIDE] = {0};
    const size_t top = size_max(cell_row * CELL_SIDE, 1),
                 end = size_min((cell_row + 1) * CELL_SIDE, RECTIFIED_SIDE - 1);
    for (size_t y = top; y < end; y++)
        kernels_get()->keypoints->add_bends(first->levels[y], second->levels[y], sums);
    for (size_t i = 0; i < 3; i++) /* these lack a neighbour */
        sums[i][0] = sums[i][RECTIFIED_SIDE - 1] = 0;
    for (size_t column = 0, cell = cell_row * MAP_SIDE; column < MAP_SIDE; column++, cell++)
        for (size_t i = 0; i < 3; i++) {
            const int32_t *four = sums[i] + column * CELL_SIDE;
            const float sum =
                (float)((int64_t)four[0] + four[1] + four[2] + four[3]) / (CELL_SIDE * CELL_SIDE);
            products->sums[i][cell] = first->is_visible[cell] && second->is_visible[cell] ? sum : 0;
        }
}

/* Blurs a map by (1 2 1) each way, with its edges repeated. */
static void smooth(float map[MAP_CELLS])
{
    float columns[MAP_SIDE + 2], rows[MAP_CELLS];
    memcpy(rows, map, sizeof rows);
    for (size_t y = 0; y < MAP_SIDE; y++) {
        const float *row = rows + y * MAP_SIDE, *above = y > 0 ? row - MAP_SIDE : row;
        const float *below = y + 1 < MAP_SIDE ? row + MAP_SIDE : row;
        for (size_t x = 0; x < MAP_SIDE; x++)
            columns[x + 1] = above[x] + 2 * row[x] + below[x];
        columns[0] = columns[1];
        columns[MAP_SIDE + 1] = columns[MAP_SIDE];
        for (size_t x = 0; x < MAP_SIDE; x++)
            map[y * MAP_SIDE + x] = (columns[x] + 2 * columns[x + 1] + columns[x + 2]) / 16;
    }
}

static void measure_detail(const struct rectified *first, const struct rectified *second,
                           struct agreement *agreement)
{
    struct products products;
    for (size_t row = 0; row < MAP_SIDE; row++)
        multiply_bends(first, second, row, &products);
    for (size_t i = 0; i < 3; i++)
        smooth(products.sums[i]);
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const float own = products.sums[0][cell], other = products.sums[1][cell];
        agreement->texture[cell] =
            first->is_visible[cell] && second->is_visible[cell] ? own / (own + FLAT_ENERGY) : 0;
        agreement->detail[cell] =
            products.sums[2][cell] / sqrtf((own + NOISE_ENERGY) * (other + NOISE_ENERGY));
    }
}

static float brightness(const uint8_t colour[3], float darkness)
{
    return (float)(colour[0] + colour[1] + colour[2]) + darkness;
}

static struct point chromaticity(const uint8_t colour[3], float darkness)
{
    const float red = colour[0], green = colour[1], blue = colour[2], gain = 1 / brightness(colour, darkness);
    return (struct point){(red - green) * gain, (blue - (red + green) / 2) * gain};
}

/* How much brighter the second is. */
static float relative_exposure(const struct rectified *first, const struct rectified *second)
{
    unsigned own = 1, other = 1;
    for (size_t cell = 0; cell < MAP_CELLS; cell++)
        for (size_t channel = 0; channel < 3 && first->is_visible[cell] && second->is_visible[cell];
             channel++) {
            own += first->colours[cell][channel];
            other += second->colours[cell][channel];
        }
    return clamp((float)other / (float)own, LEAST_EXPOSURE, MOST_EXPOSURE);
}

/* The light is fitted where the detail agrees, so that a hand or the room has no say in it. */
static void measure_colour(const struct rectified *first, const struct rectified *second,
                           struct agreement *agreement)
{
    struct point own[MAP_CELLS], other[MAP_CELLS], own_mean = {0}, other_mean = {0};
    const float exposure = relative_exposure(first, second), darkness = DARKNESS * exposure;
    float total = 1e-6F, squares = 0, products = 0;
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const struct point a = own[cell] = chromaticity(first->colours[cell], DARKNESS);
        const struct point b = other[cell] = chromaticity(second->colours[cell], darkness);
        const float own_light = brightness(first->colours[cell], DARKNESS) * exposure;
        const float other_light = brightness(second->colours[cell], darkness);
        agreement->light[cell] = fabsf(own_light - other_light) / (own_light + other_light);
        const float weight = agreement->texture[cell] * clamp(agreement->detail[cell] - FITTED_DETAIL, 0, 1);
        own_mean = (struct point){own_mean.x + weight * a.x, own_mean.y + weight * a.y};
        other_mean = (struct point){other_mean.x + weight * b.x, other_mean.y + weight * b.y};
        squares += weight * (a.x * a.x + a.y * a.y);
        products += weight * (a.x * b.x + a.y * b.y);
        total += weight;
    }
    /* Half of the mean is left in, since a thing of one hue has no other sign of its saturation. */
    squares -= (own_mean.x * own_mean.x + own_mean.y * own_mean.y) / (2 * total);
    products -= (own_mean.x * other_mean.x + own_mean.y * other_mean.y) / (2 * total);
    const float saturation = clamp(products / (squares + 1e-6F), LEAST_SATURATION, MOST_SATURATION);
    const struct point white = {
        clamp((other_mean.x - saturation * own_mean.x) / total, -MOST_WHITE_SHIFT * 2 / 3,
              MOST_WHITE_SHIFT * 2 / 3),
        clamp((other_mean.y - saturation * own_mean.y) / total, -MOST_WHITE_SHIFT, MOST_WHITE_SHIFT)};
    /* Needing such a change is itself a small difference, which tells the likelier of two tints. */
    const float change = CHANGE_COST * squared_distance(white, (struct point){0});
    for (size_t cell = 0; cell < MAP_CELLS; cell++) {
        const struct point expected = {saturation * own[cell].x + white.x,
                                       saturation * own[cell].y + white.y};
        const float faded = CHANGE_COST * (1 - saturation) * (1 - saturation) *
                            squared_distance(own[cell], (struct point){0});
        agreement->colour[cell] = sqrtf(squared_distance(expected, other[cell]) + change + faded);
    }
}

void agreement_measure(const struct rectified *first, const struct rectified *second,
                       struct agreement *agreement)
{
    measure_detail(first, second, agreement);
    measure_colour(first, second, agreement);
}

struct rectangle map_largest_region(const float weights[MAP_CELLS])
{
    uint32_t parents[MAP_CELLS];
    for (uint32_t cell = 0; cell < MAP_CELLS; cell++) {
        parents[cell] = cell;
        if (weights[cell] > 0 && cell % MAP_SIDE > 0 && weights[cell - 1] > 0)
            union_find_join(parents, cell, cell - 1);
        if (weights[cell] > 0 && cell >= MAP_SIDE && weights[cell - MAP_SIDE] > 0)
            union_find_join(parents, cell, cell - MAP_SIDE);
    }
    float sums[MAP_CELLS] = {0};
    uint32_t largest = 0;
    for (uint32_t cell = 0; cell < MAP_CELLS; cell++) {
        const uint32_t root = union_find_root(parents, cell);
        sums[root] += weights[cell];
        largest = sums[root] > sums[largest] ? root : largest;
    }
    struct rectangle bounds = {1, 1, 0, 0};
    for (uint32_t cell = 0; cell < MAP_CELLS; cell++) {
        const struct point middle = map_cell_middle(cell);
        const float half = 0.5F / MAP_SIDE;
        if (union_find_root(parents, cell) == largest)
            bounds = (struct rectangle){
                fminf(bounds.left, middle.x - half), fminf(bounds.top, middle.y - half),
                fmaxf(bounds.right, middle.x + half), fmaxf(bounds.bottom, middle.y + half)};
    }
    return bounds;
}

bool image_is_grey(const struct image *image)
{
    const size_t pixels = (size_t)image->width * image->height, step = pixels / GREY_SAMPLES | 1;
    size_t coloured = 0;
    for (size_t i = 0; i < pixels; i += step) {
        const uint8_t *rgb = image->rgb + 3 * i;
        coloured += abs(rgb[0] - rgb[1]) > GREY_SPREAD || abs(rgb[2] - rgb[1]) > GREY_SPREAD;
    }
    return coloured * step * PIXELS_A_COLOURED < pixels;
}
