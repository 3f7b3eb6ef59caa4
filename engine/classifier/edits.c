#include "classifier/edits.h"

#include "base/memory.h"
#include "base/random.h"

enum {
    FRACTION_BITS = 16,
    ONE = 1 << FRACTION_BITS
};

/* The source of an edited pixel is its place, turned and scaled about the centre, and then shifted. */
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
    struct warp warp = {.cosine = between(random, 0.75, 1.1)};
    for (size_t axis = 0; axis < 2; axis++)
        warp.shift[axis] = between(random, -0.08, 0.08);
    return warp;
}

static size_t clamp(int64_t place, uint32_t side)
{
    return place < 0 ? 0 : size_min((size_t)(place >> FRACTION_BITS), side - 1);
}

/* Bilinear, with the border's pixels repeated outwards. */
static void sample(const struct image *image, int64_t x, int64_t y, uint8_t *pixel)
{
    const size_t left = 3 * clamp(x, image->width), right = 3 * clamp(x + ONE, image->width);
    const uint8_t *above = image->rgb + clamp(y, image->height) * image->width * 3;
    const uint8_t *below = image->rgb + clamp(y + ONE, image->height) * image->width * 3;
    const uint32_t across = (uint32_t)x >> 8 & 255, down = (uint32_t)y >> 8 & 255;
    for (size_t channel = 0; channel < 3; channel++) {
        const uint32_t top = above[left + channel] * (256 - across) + above[right + channel] * across;
        const uint32_t bottom = below[left + channel] * (256 - across) + below[right + channel] * across;
        pixel[channel] = (uint8_t)((top * (256 - down) + bottom * down + ONE / 2) / ONE);
    }
}

static void apply_warp(const struct image *image, struct warp warp, struct image *edited)
{
    const double middle_x = (image->width - 1) / 2., middle_y = (image->height - 1) / 2.;
    const int64_t cosine = (int64_t)(warp.cosine * ONE), sine = (int64_t)(warp.sine * ONE);
    const int64_t start_x =
        (int64_t)(ONE * middle_x * (1 + 2 * warp.shift[0] - warp.cosine) + ONE * middle_y * warp.sine);
    const int64_t start_y =
        (int64_t)(ONE * middle_y * (1 + 2 * warp.shift[1] - warp.cosine) - ONE * middle_x * warp.sine);
    uint8_t *pixel = edited->rgb;
    for (int64_t y = 0; y < image->height; y++)
        for (int64_t x = 0; x < image->width; x++, pixel += 3)
            sample(image, start_x + x * cosine - y * sine, start_y + x * sine + y * cosine, pixel);
}

static void relight(const struct image *image, struct random *random, struct image *edited)
{
    const double gain = between(random, 0.55, 1.4);
    const size_t size = (size_t)image->width * image->height * 3;
    for (size_t channel = 0; channel < 3; channel++) {
        const double tint = channel == 1 ? 1 : between(random, 0.88, 1.12);
        const size_t factor = (size_t)(gain * tint * 256);
        for (size_t i = channel; i < size; i += 3)
            edited->rgb[i] = (uint8_t)size_min((image->rgb[i] * factor + 128) / 256, UINT8_MAX);
    }
}

stipple_status edit_image(const struct image *image, uint64_t seed, struct image *edited,
                          stipple_error *error)
{
    TRY(image_create(edited, image->width, image->height, error));
    struct random random = {seed};
    const uint32_t kind = random_below(&random, 4);
    if (kind < 2)
        relight(image, &random, edited);
    else
        apply_warp(image, kind == 2 ? random_turn(&random) : random_framing(&random), edited);
    return STIPPLE_OK;
}
