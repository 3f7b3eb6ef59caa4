/* Takes two stored blobs of keypoints through lookup and verification. The first byte is the first's count.
 */
#include "keypoints/lookup.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void verify_all(const struct keypoints *example, const struct keypoints *scene,
                       struct matches *tentative)
{
    static struct point_grid grid;
    point_grid_make(&grid, scene);
    const struct rectangle whole = {0, 0, (float)example->width, (float)example->height};
    for (size_t before = tentative->count; before > 0; before = tentative->count) {
        struct verified verified;
        struct outline outline;
        if (matches_verify(example, &grid, tentative, &verified) &&
            outline_project(&verified.homography, &whole, &outline))
            outline_overlap(&outline, &outline);
        if (tentative->count >= before) /* callers would loop for ever */
            abort();
    }
}

static void look_up(const struct keypoints pictures[2])
{
    struct lookup lookup;
    struct shortlist shortlist = {0};
    struct matches tentative;
    if (lookup_build(&lookup, pictures, 2, NULL) == STIPPLE_OK &&
        lookup_match(&lookup, &pictures[1], (struct example_range){0}, &shortlist, NULL) == STIPPLE_OK)
        for (const struct shortlisted *item = shortlist.items; item < shortlist.items + shortlist.count;
             item++) {
            tentative.count = item->count;
            memcpy(tentative.items, item->matches, item->count * sizeof *item->matches);
            verify_all(&pictures[item->example], &pictures[1], &tentative);
        }
    shortlist_release(&shortlist);
    lookup_release(&lookup);
    matches_find(&pictures[0], &pictures[1], &tentative);
    verify_all(&pictures[0], &pictures[1], &tentative);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    const size_t first = size_min(keypoints_blob_size(data[0]), size - 1);
    struct keypoints pictures[2] = {0};
    if (keypoints_unpack(data + 1, first, &pictures[0], NULL) == STIPPLE_OK &&
        keypoints_unpack(data + 1 + first, size - 1 - first, &pictures[1], NULL) == STIPPLE_OK)
        look_up(pictures);
    keypoints_release(&pictures[0]);
    keypoints_release(&pictures[1]);
    return 0;
}
