/*
 * Takes the shots for bench_dupes.py, several times as fast as Pillow does.
 *
 * Standard input holds requests, each followed by the pixels of its scene if that is a new one. Each shot is
 * saved as a JPEG in the current folder.
 */
#include "codec/codec.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    QUALITY = 85,
    FRACTION_BITS = 8,
    WHOLE = 1 << FRACTION_BITS
};

struct request {
    uint32_t scene_width; /* 0 keeps the last scene */
    uint32_t scene_height;
    uint32_t width;
    uint32_t height;
    float map[2][3]; /* from the shot to the scene */
    char name[24];
};

static void require(bool holds)
{
    if (!holds)
        exit(1);
}

/* Where a pixel's centre falls along one axis of the scene, in fixed point, and short of the last pixel. */
static uint32_t place_of(const float map[3], uint32_t x, uint32_t y, uint32_t size)
{
    const float place = map[0] * ((float)x + 0.5F) + map[1] * ((float)y + 0.5F) + map[2] - 0.5F;
    const int32_t fixed = (int32_t)(place * WHOLE), last = (int32_t)(size - 1) * WHOLE - 1;
    return (uint32_t)(fixed < 0 ? 0 : fixed < last ? fixed : last);
}

/* The three colours, 16 bits apart, so that one product weighs them all. */
static uint64_t spread(const uint8_t *pixel)
{
    return pixel[0] | (uint64_t)pixel[1] << 16 | (uint64_t)pixel[2] << 32;
}

static uint64_t blend(uint64_t from, uint64_t to, uint32_t part)
{
    return (from * (WHOLE - part) + to * part + 0x008000800080) >> FRACTION_BITS & 0x00ff00ff00ff;
}

static void shoot(struct image scene, struct request request, uint8_t *restrict rgb)
{
    for (uint32_t y = 0; y < request.height; y++)
        for (uint32_t x = 0; x < request.width; x++) {
            const uint32_t across = place_of(request.map[0], x, y, scene.width);
            const uint32_t down = place_of(request.map[1], x, y, scene.height);
            const uint8_t *upper = scene.rgb + 3 * ((size_t)(down / WHOLE) * scene.width + across / WHOLE);
            const uint8_t *lower = upper + 3 * (size_t)scene.width;
            const uint64_t pixel =
                blend(blend(spread(upper), spread(upper + 3), across % WHOLE),
                      blend(spread(lower), spread(lower + 3), across % WHOLE), down % WHOLE);
            for (size_t colour = 0; colour < 3; colour++)
                *rgb++ = (uint8_t)(pixel >> 16 * colour);
        }
}

int main(void)
{
    struct image scene = {0}, shot;
    struct buffer jpeg = {0};
    for (struct request request; fread(&request, sizeof request, 1, stdin) == 1;) {
        if (request.scene_width) {
            image_release(&scene);
            require(image_create(&scene, request.scene_width, request.scene_height, NULL) == STIPPLE_OK);
            require(fread(scene.rgb, 3 * (size_t)scene.width, scene.height, stdin) == scene.height);
        }
        require(scene.rgb && image_create(&shot, request.width, request.height, NULL) == STIPPLE_OK);
        shoot(scene, request, shot.rgb);
        require(codec_encode_jpeg(&shot, QUALITY, &jpeg, NULL) == STIPPLE_OK);
        image_release(&shot);
        FILE *file = fopen(request.name, "wb");
        require(file && fwrite(jpeg.bytes, jpeg.size, 1, file) == 1 && fclose(file) == 0);
    }
    image_release(&scene);
    buffer_release(&jpeg);
    return 0;
}
