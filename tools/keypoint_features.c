/*
 * A filter for fit_keypoints.py. It reads pictures, each a 32-bit width and height and then rows of RGB. For
 * each it writes a 32-bit count, and then that many records of a struct keypoint and its features.
 */
#include "keypoints/keypoints.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BLOBS = 200
};

static bool write_features(const struct image *image)
{
    static struct {
        struct keypoint point;
        int8_t features[PATCH_FEATURES];
    } records[2 * MOST_BLOBS];
    struct scale_space space;
    struct blobs blobs = {0};
    const bool has_blobs = scale_space_build(&space, image, NULL) == STIPPLE_OK &&
                           blobs_detect(&space, BLOBS_OF_EVERY_SIZE, MOST_BLOBS, &blobs, NULL) == STIPPLE_OK;
    uint32_t count = 0;
    for (size_t b = 0; has_blobs && b < blobs.count; b++) {
        struct keypoint points[2];
        int8_t features[2][PATCH_FEATURES];
        const size_t angles = keypoints_describe_blobs(&space, &blobs.items[b], 1, points, features);
        for (size_t i = 0; i < angles; i++, count++) {
            records[count].point = points[i];
            memcpy(records[count].features, features[i], PATCH_FEATURES);
        }
    }
    free(blobs.items);
    scale_space_release(&space);
    return has_blobs && fwrite(&count, sizeof count, 1, stdout) == 1 &&
           fwrite(records, sizeof *records, count, stdout) == count;
}

int main(void)
{
    uint32_t size[2];
    bool is_well = true;
    while (is_well && fread(size, sizeof size, 1, stdin) == 1) {
        struct image image = {0};
        is_well = image_create(&image, size[0], size[1], NULL) == STIPPLE_OK &&
                  fread(image.rgb, 3 * (size_t)size[0], size[1], stdin) == size[1] && write_features(&image);
        image_release(&image);
    }
    return !is_well || fflush(stdout) != 0;
}
