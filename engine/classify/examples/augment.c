/*
 * Data augmentation: seeded rotations, reframings and changes of light, with the same pixels on every
 * machine.
 */
#include "classify/examples/augment.h"

#include "base/memory.h"
#include "base/random.h"
#include "image/image.h"

#include <string.h>

enum {
    FRACTION_BITS = 16,
    ONE = 1 << FRACTION_BITS
};

/* The source of an output pixel is its place, turned and scaled about the centre, and then shifted. */
struct warp {
    double cosine; /* both times the scale */
    double sine;
    double shift[2]; /* as shares of the width and height */
};

static double between(struct random *random, double low, double high)
{
    return low + (high - low) * random_unit(random);
}

/* The angle comes from the tangent of its half, since the C library's sines differ between machines. */
static struct warp random_turn(struct random *random)
{
    const double tangent = between(random, -1, 1);
    const double scale = (random_below(random, 2) ? 1 : -1) / (1 + tangent * tangent);
    return (struct warp){.cosine = (1 - tangent * tangent) * scale, .sine = 2 * tangent * scale};
}

static struct warp random_framing(struct random *random)
{
    struct warp warp = {.cosine = between(random, 0.8, 1.1)};
    for (size_t axis = 0; axis < 2; axis++)
        warp.shift[axis] = between(random, -0.05, 0.05);
    return warp;
}

/* A pixel's three values, 21 bits apart, so that one multiplication scales them all. */
static uint64_t spread_out(const uint8_t *pixel)
{
    return pixel[0] | (uint64_t)pixel[1] << 21 | (uint64_t)pixel[2] << 42;
}

/* Bilinear, in 64ths of a pixel. */
static void sample(const uint8_t *above, size_t row_size, uint32_t x, uint32_t y, uint8_t *pixel)
{
    const uint64_t across = x >> (FRACTION_BITS - 6) & 63, down = y >> (FRACTION_BITS - 6) & 63;
    const uint64_t top = spread_out(above) * (64 - across) + spread_out(above + 3) * across;
    const uint64_t bottom =
        spread_out(above + row_size) * (64 - across) + spread_out(above + row_size + 3) * across;
    const uint64_t blend = top * (64 - down) + bottom * down + spread_out((const uint8_t[]){1, 1, 1}) * 2048;
    for (size_t channel = 0; channel < 3; channel++)
        pixel[channel] = (uint8_t)(blend >> (21 * channel + 12));
}

/* What comes into view from outside is taken to be more of the background, as some corner shows it. */
static const uint8_t *random_corner(const struct image *image, struct random *random)
{
    const size_t x = random_below(random, 2) * (image->width - 1),
                 y = random_below(random, 2) * (image->height - 1);
    return image->rgb + 3 * (y * image->width + x);
}

static void apply_warp(const struct image *image, struct warp warp, const uint8_t *background,
                       struct image *square)
{
    const double sides[] = {image->width, image->height};
    const double turn[2][2] = {{warp.cosine, -warp.sine}, {warp.sine, warp.cosine}};
    int64_t steps[2][2], starts[2];
    for (size_t axis = 0; axis < 2; axis++) {
        for (size_t along = 0; along < 2; along++)
            steps[axis][along] = (int64_t)(ONE * turn[axis][along] * sides[along] / SQUARE_SIDE);
        starts[axis] = (int64_t)(ONE * (sides[axis] * (0.5 + warp.shift[axis]) - 0.5)) -
                       (steps[axis][0] + steps[axis][1]) * (SQUARE_SIDE - 1) / 2;
    }
    uint8_t *pixel = square->rgb;
    const uint8_t *const rgb = image->rgb;
    const size_t row_size = 3 * (size_t)image->width;
    const uint64_t last_x = (uint64_t)(image->width - 1) * ONE, last_y = (uint64_t)(image->height - 1) * ONE;
    for (int64_t row = 0; row < SQUARE_SIDE; row++)
        for (int64_t column = 0; column < SQUARE_SIDE; column++, pixel += 3) {
            const uint64_t x = (uint64_t)(starts[0] + column * steps[0][0] + row * steps[0][1]);
            const uint64_t y = (uint64_t)(starts[1] + column * steps[1][0] + row * steps[1][1]);
            if (x < last_x && y < last_y)
                sample(rgb + y / ONE * row_size + x / ONE * 3, row_size, (uint32_t)x, (uint32_t)y, pixel);
            else
                memcpy(pixel, background, 3);
        }
}

/* A lamp or a blue sky trades red against blue, by up to `most_warmth`. */
static void relight(struct random *random, double most_warmth, struct image *square)
{
    const double gain = between(random, 0.55, 1.4), warmth = between(random, -most_warmth, most_warmth);
    uint8_t levels[3][256];
    for (size_t channel = 0; channel < 3; channel++) {
        const double tint = channel == 1 ? 1 : between(random, 0.89, 1.11) + (channel ? -warmth : warmth);
        const size_t factor = (size_t)(gain * tint * 256);
        for (size_t level = 0; level < 256; level++)
            levels[channel][level] = (uint8_t)size_min((level * factor + 128) / 256, UINT8_MAX);
    }
    uint8_t *pixel = square->rgb;
    for (size_t i = 0; i < (size_t)SQUARE_SIDE * SQUARE_SIDE; i++, pixel += 3)
        for (size_t channel = 0; channel < 3; channel++)
            pixel[channel] = levels[channel][pixel[channel]];
}

stipple_status augment_image(const struct image *image, uint64_t seed, struct image *augmented,
                             stipple_error *error)
{
    struct random random = {seed};
    if (seed % 8 == 4 || seed % 8 == 6) {
        TRY(camera_augment(image, random_corner(image, &random), &random, augmented, error));
        relight(&random, seed % 8 == 4 ? 0.2 : 0, augmented);
    } else if (seed % 8 == 0) {
        TRY(image_resize(image, SQUARE_SIDE, SQUARE_SIDE, augmented, error));
        relight(&random, seed % 16 ? 0.2 : 0, augmented);
    } else {
        TRY(image_create(augmented, SQUARE_SIDE, SQUARE_SIDE, error));
        const struct warp warp = seed % 8 == 7 ? random_framing(&random) : random_turn(&random);
        apply_warp(image, warp, random_corner(image, &random), augmented);
    }
    return STIPPLE_OK;
}
