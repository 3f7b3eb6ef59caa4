/*
 * levels JOB REPEATS FILE: repeats one job at the level that $STIPPLE_CPU allows, for bench_arm.py to count
 * or time. Prints that level, and a checksum of the last result.
 *
 * FILE holds 128x128 RGB pixels for a descriptor, 320x240 of them for "resize" and "keypoints", and vectors
 * of 256 bytes for "search" and "dots".
 */
#include "base/file.h"
#include "base/memory.h"
#include "descriptors/descriptor.h"
#include "kernels/families/vector.h"
#include "keypoints/keypoints.h"
#include "search/exact/nearest.h"

#include <stdio.h>
#include <string.h>

#include <xxhash.h>

enum {
    LENGTH = 256,
    QUERIES = 6,
    NEIGHBOURS = 10,
    POINTS = 512
};

static void require(bool condition)
{
    if (!condition)
        exit(1);
}

static uint32_t describe(const struct descriptor *descriptor, const struct buffer *file)
{
    int8_t vector[LENGTH];
    void *scratch = descriptor_memory(descriptor->scratch_size);
    require(scratch && file->size == 3 * SQUARE_SIDE * SQUARE_SIDE);
    const struct image square = {SQUARE_SIDE, SQUARE_SIDE, file->bytes};
    require(descriptor->describe(&(struct descriptor_batch){NULL, &square, 1, scratch, vector}, NULL) ==
            STIPPLE_OK);
    free(scratch);
    return XXH32(vector, sizeof vector, 0);
}

static uint32_t resize(const struct buffer *file)
{
    struct image square = {0};
    require(file->size == 3 * 320 * 240);
    require(image_resize(&(struct image){320, 240, file->bytes}, SQUARE_SIDE, SQUARE_SIDE, &square, NULL) ==
            STIPPLE_OK);
    const uint32_t checksum = XXH32(square.rgb, 3 * SQUARE_SIDE, 0);
    image_release(&square);
    return checksum;
}

static uint32_t find_points(const struct buffer *file)
{
    struct scale_space space;
    struct keypoints keypoints;
    require(file->size == 3 * 320 * 240);
    require(scale_space_build(&space, &(struct image){320, 240, file->bytes}, NULL) == STIPPLE_OK);
    require(keypoints_find(&space, POINTS, &keypoints, NULL) == STIPPLE_OK);
    const uint32_t checksum = XXH32(keypoints.codes, keypoints.count * sizeof *keypoints.codes, 0);
    keypoints_release(&keypoints);
    scale_space_release(&space);
    return checksum;
}

/* The first vectors are the queries, and the rest the rows. */
static uint32_t search(const struct buffer *file)
{
    const struct space space = {.length = LENGTH, .unit = DESCRIPTOR_SCALE};
    const struct nearest_request request = {.queries = file->bytes, .query_count = QUERIES, .k = NEIGHBOURS};
    struct nearest_result result;
    require(nearest_among(&space, file->bytes + QUERIES * LENGTH, file->size / LENGTH - QUERIES, &request,
                          &result, NULL) == STIPPLE_OK);
    uint32_t checksum = 0;
    for (size_t i = 0; i < QUERIES * NEIGHBOURS; i++)
        checksum = 31 * checksum + (uint32_t)result.neighbours[i].id + result.neighbours[i].sum;
    free(result.neighbours);
    return checksum;
}

static uint32_t dots(const struct buffer *file)
{
    const size_t count = file->size / LENGTH;
    int32_t *products = array_new(count, sizeof *products);
    require(products);
    kernels_get()->vector->dots((const int8_t *)file->bytes, 1, (const int8_t *)file->bytes, count, LENGTH,
                                products);
    const uint32_t checksum = XXH32(products, count * sizeof *products, 0);
    free(products);
    return checksum;
}

static uint32_t run(const char *job, const struct buffer *file)
{
    if (strcmp(job, "resize") == 0)
        return resize(file);
    if (strcmp(job, "keypoints") == 0)
        return find_points(file);
    if (strcmp(job, "search") == 0)
        return search(file);
    if (strcmp(job, "dots") == 0)
        return dots(file);
    return describe(strcmp(job, "sdpf") == 0 ? &sdpf_descriptor : &sdpf2_descriptor, file);
}

int main(int count, char **words)
{
    struct buffer file = {0};
    require(count == 4 && file_read(words[3], SIZE_MAX / 2, &file, NULL) == STIPPLE_OK);
    uint32_t checksum = 0;
    for (size_t repeats = strtoul(words[2], NULL, 10); repeats; repeats--)
        checksum = run(words[1], &file);
    printf("%s %08x\n", kernels_get()->level, checksum);
    buffer_release(&file);
    return 0;
}
