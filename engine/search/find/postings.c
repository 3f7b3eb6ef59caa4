/* Making a segment of the inverted file, by a counting sort. */
#include "search/find/postings.h"

#include <string.h>

void directory_count(struct directory *directory, const struct keypoints *keypoints)
{
    for (size_t i = 0; i < keypoints->count; i++)
        directory->starts[bucket_of_point(keypoints, i) + 1]++;
}

void directory_sum(struct directory *directory)
{
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        directory->starts[bucket + 1] += directory->starts[bucket];
}

bool directory_read(struct directory *directory, const void *blob, size_t size)
{
    if (size != sizeof *directory)
        return false;
    memcpy(directory, blob, size);
    uint32_t is_wrong = directory->starts[0];
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        is_wrong |= directory->starts[bucket] > directory->starts[bucket + 1];
    return !is_wrong && directory->starts[BUCKETS] <= (uint32_t)SEGMENT_IDS * MOST_KEYPOINTS;
}

size_t directory_block_size(const struct directory *directory, size_t block)
{
    const size_t total = directory->starts[BUCKETS];
    return size_min(total - size_min(block * BLOCK_POSTINGS, total), BLOCK_POSTINGS) * POSTING_SIZE;
}

void posting_run_add(struct posting_run *run, const struct keypoints *keypoints, uint32_t member)
{
    for (size_t i = 0; i < keypoints->count; i++) {
        const uint32_t place = run->next.starts[bucket_of_point(keypoints, i)]++ - run->first;
        if (place >= run->count)
            continue;
        const uint64_t posting = posting_make(keypoints, i, member);
        memcpy(run->postings + (size_t)place * POSTING_SIZE, &posting, POSTING_SIZE);
    }
}
