/*
 * An inverted file of keypoints. A point's *posting* says which image has it, at what angle, and holds the
 * bits of its code that follow the key: its *signature* (Jegou, Douze and Schmid, 2008). A *segment* is the
 * postings of a range of image ids, sorted into a bucket for each key and cut into blocks.
 */
#ifndef STIPPLE_SEARCH_FIND_POSTINGS_H
#define STIPPLE_SEARCH_FIND_POSTINGS_H

#include "keypoints/keypoints.h"

#include <string.h>

enum {
    BUCKETS = 1 << KEY_BITS,
    MEMBER_BITS = 16, /* the lowest of a posting: the image's id, less the first of its segment */
    ANGLE_BITS = 4,
    SEGMENT_IDS = 1 << MEMBER_BITS,
    ANGLES = 1 << ANGLE_BITS,
    ANGLE_STEP = KEYPOINT_TURN / ANGLES,
    BLOCK_POSTINGS = 16320 / POSTING_SIZE /* which fill a page of the catalogue */
};

_Static_assert(MEMBER_BITS + ANGLE_BITS + SIGNATURE_BITS == 8 * POSTING_SIZE, "they fill a posting");

#define SIGNATURE_MASK ((((uint64_t)1 << SIGNATURE_BITS) - 1) << (MEMBER_BITS + ANGLE_BITS))

/* The key's bits in reverse, so that the keys of one point, which differ in their last bits, lie together. */
static inline uint32_t bucket_of_key(uint32_t key)
{
    key = (key & 0x5555) << 1 | (key >> 1 & 0x5555);
    key = (key & 0x3333) << 2 | (key >> 2 & 0x3333);
    key = (key & 0x0f0f) << 4 | (key >> 4 & 0x0f0f);
    return (key & 0xff) << 8 | key >> 8;
}

static inline uint32_t bucket_of_point(const struct keypoints *keypoints, size_t point)
{
    return bucket_of_key((uint32_t)keypoints->codes[point].bits[0] % BUCKETS);
}

static inline uint64_t posting_make(const struct keypoints *keypoints, size_t point, uint32_t member)
{
    const uint64_t signature = keypoints->codes[point].bits[0] >> KEY_BITS << (MEMBER_BITS + ANGLE_BITS);
    const uint32_t angle = keypoints->points[point].angle / ANGLE_STEP;
    return (signature & SIGNATURE_MASK) | angle << MEMBER_BITS | member;
}

static inline uint64_t posting_at(const uint8_t *postings, size_t index)
{
    uint32_t low;
    uint16_t high;
    memcpy(&low, postings + index * POSTING_SIZE, sizeof low);
    memcpy(&high, postings + index * POSTING_SIZE + sizeof low, sizeof high);
    return (uint64_t)high << 32 | low;
}

static inline uint32_t posting_signature(uint64_t posting)
{
    return (uint32_t)(posting >> (MEMBER_BITS + ANGLE_BITS));
}

static inline unsigned posting_angle(uint64_t posting)
{
    return (unsigned)(posting >> MEMBER_BITS) % ANGLES;
}

/* Where each bucket starts among a segment's postings, and then how many there are. */
struct directory {
    uint32_t starts[BUCKETS + 1];
};

/* Start from a zeroed directory, count each image in it, and then sum it. */
void directory_count(struct directory *directory, const struct keypoints *keypoints);
void directory_sum(struct directory *directory);

/* Copies a stored one. False if it is damaged. */
bool directory_read(struct directory *directory, const void *blob, size_t size);

/* The bytes in a block of the segment, or 0 past the last. */
size_t directory_block_size(const struct directory *directory, size_t block);

/* A run of a segment's postings. A large segment is made in several, each from all of its images. */
struct posting_run {
    struct directory next; /* starts as a copy of the segment's */
    uint32_t first;
    uint32_t count;
    uint8_t *postings;
};

/* Give it the images in rising order. */
void posting_run_add(struct posting_run *run, const struct keypoints *keypoints, uint32_t member);

#endif
