/* Plain surroundings of a thing: the backdrop of a studio, and the margins of a scan or a shop's picture. */
#include "classify/objects/objects.h"

enum {
    COLOUR_TOLERANCE = 20, /* levels, in the mean of the channels */
    WHITE = 225,           /* or more, in every channel */
    EDGE_SAMPLES = 32,
    PIXELS_A_STRAY = 50 /* a plain line may have one of another colour among so many */
};

static bool is_same_colour(const uint8_t a[3], const uint8_t b[3])
{
    return abs(a[0] - b[0]) + abs(a[1] - b[1]) + abs(a[2] - b[2]) <= 3 * COLOUR_TOLERANCE;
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
        if (strays > length / PIXELS_A_STRAY)
            return line;
    }
    return 0;
}

/* A dark edge on only some sides is more likely part of a cover than a margin. */
struct rectangle find_inside_margins(const struct image *image)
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
