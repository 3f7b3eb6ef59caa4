/* Augmentation for training: simulates a camera's low resolution and noise, and imperfect segmentation. */
#include "image/image.h"

#include "base/memory.h"
#include "base/random.h"
#include "image/mask.h"

#include <string.h>

enum {
    SMALLEST_SIDE = 48,
    THINNEST = 16,
    MOST_NOISE = 10,
    LEAST_CONTRAST = 15, /* with the backdrop, of what is taken for the object */
    MOST_CONTRAST = 55,
    BRIGHTEST_TABLE = 200,
    MOST_ERASURES = 3,
    ERASURE_RATIO = 6
};

static void add_noise(struct image *image, struct random *random)
{
    const int strength = (int)random_below(random, MOST_NOISE);
    for (uint8_t *pixel = image->rgb, *end = pixel + 3 * (size_t)image->width * image->height; pixel < end;
         pixel += 3) {
        const int noise = ((int)random_below(random, 257) - 128) * strength / 256;
        for (size_t channel = 0; channel < 3; channel++) {
            const int level = pixel[channel] + noise;
            pixel[channel] = (uint8_t)(level < 0 ? 0 : level > UINT8_MAX ? UINT8_MAX : level);
        }
    }
}

/* Gives whether the marks stand clear of most of the border, as an object on a plain backdrop does. */
static bool mark_object(const struct image *photo, const uint8_t backdrop[3], int contrast,
                        struct mask *outline)
{
    size_t marked = 0, on_border = 0;
    const uint8_t *pixel = photo->rgb;
    for (size_t y = 0, i = 0; y < photo->height; y++)
        for (size_t x = 0; x < photo->width; x++, i++, pixel += 3) {
            outline->marks[i] = abs(pixel[0] - backdrop[0]) > contrast ||
                                abs(pixel[1] - backdrop[1]) > contrast ||
                                abs(pixel[2] - backdrop[2]) > contrast;
            marked += outline->marks[i];
            on_border += outline->marks[i] && (!x || !y || x + 1 == photo->width || y + 1 == photo->height);
        }
    return 20 * marked > (size_t)photo->width * photo->height && on_border < photo->width + photo->height;
}

/* Simulates a gap in the outline, as where the object has the colour of the background. */
static void erase_square(struct mask *outline, struct random *random)
{
    const uint32_t side =
        1 + random_below(random, (uint32_t)size_min(outline->width, outline->height) / ERASURE_RATIO);
    const uint32_t left = random_below(random, outline->width - side),
                   top = random_below(random, outline->height - side);
    for (size_t y = top; y < top + side; y++)
        memset(outline->marks + y * outline->width + left, 0, side);
}

static stipple_status cut_out(struct image *small, const uint8_t backdrop[3], struct random *random,
                              struct mask *outline, struct image *square, stipple_error *error)
{
    TRY(mask_create(outline, small->width, small->height, error));
    add_noise(small, random);
    if (random_below(random, 4) > 0 &&
        mark_object(small, backdrop,
                    (int)(LEAST_CONTRAST + random_below(random, MOST_CONTRAST - LEAST_CONTRAST)), outline)) {
        /* Some of the background always shows at the outline, and through small gaps. */
        const uint32_t level = random_below(random, BRIGHTEST_TABLE);
        uint8_t table[3];
        for (size_t channel = 0; channel < 3; channel++)
            table[channel] = (uint8_t)(level + random_below(random, 1 + level / 4));
        for (size_t i = 0; i < (size_t)small->width * small->height; i++)
            if (!outline->marks[i])
                memcpy(small->rgb + 3 * i, table, 3);
        if (random_below(random, 2)) {
            mask_vote(outline, MASK_DILATE);
            mask_vote(outline, MASK_ERODE);
        }
        for (uint32_t erasures = random_below(random, MOST_ERASURES + 1); erasures > 0; erasures--)
            erase_square(outline, random);
        if (box_width(mask_bounds(outline)) > 0)
            return mask_composite(small, 0, 0, outline, square, error);
    }
    return image_resize(small, SQUARE_SIDE, SQUARE_SIDE, square, error);
}

stipple_status camera_augment(const struct image *photo, const uint8_t backdrop[3], struct random *random,
                              struct image *square, stipple_error *error)
{
    const size_t side = SMALLEST_SIDE + random_below(random, SQUARE_SIDE - SMALLEST_SIDE),
                 longest = size_max(photo->width, photo->height);
    struct image small;
    TRY(image_resize(photo, (uint32_t)size_max(photo->width * side / longest, THINNEST),
                     (uint32_t)size_max(photo->height * side / longest, THINNEST), &small, error));
    struct mask outline = {0};
    const stipple_status status = cut_out(&small, backdrop, random, &outline, square, error);
    mask_release(&outline);
    image_release(&small);
    return status;
}
