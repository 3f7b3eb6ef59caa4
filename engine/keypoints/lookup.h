/* Finding the like of each keypoint among those of many examples, without comparing it with all of them. */
#ifndef STIPPLE_KEYPOINTS_LOOKUP_H
#define STIPPLE_KEYPOINTS_LOOKUP_H

#include "keypoints/verify.h"

/* The examples' codes, in buckets by their first bits. A zeroed struct is empty. */
struct lookup {
    unsigned key_bits;
    const struct keypoints *examples; /* borrowed */
    size_t example_count;
    uint32_t *starts; /* of each bucket, and then the number of codes */
    struct code *codes;
    struct point_owner {
        uint32_t example;
        uint16_t point;
    } * owners;
};

/* Release the lookup even on failure. */
stipple_status lookup_build(struct lookup *lookup, const struct keypoints *examples, size_t count,
                            stipple_error *error);
void lookup_release(struct lookup *lookup);

/* Lists the keys under which a point's like may be, its own first. Gives how many: up to 2 to the `flips`. */
size_t lookup_probes(const struct keypoints *keypoints, size_t point, unsigned key_bits, unsigned flips,
                     uint32_t *keys);

/* The tentative matches of a scene, grouped by example. Only examples with enough for a pose are listed. */
struct shortlist {
    size_t count;
    struct shortlisted {
        uint32_t example;
        uint32_t count;
        uint32_t votes; /* of the matches that agree best in angle and scale; nearer codes count for more */
        struct match *matches;
        const struct keypoint *from; /* the example's points */
        const struct keypoint *to;
    } * items;
    struct match *matches;
};

/* The examples from `first` up to `end`. */
struct example_range {
    uint32_t first;
    uint32_t end;
};

/* Release the shortlist even on failure. */
stipple_status lookup_match(const struct lookup *lookup, const struct keypoints *scene,
                            struct example_range ignored, struct shortlist *shortlist, stipple_error *error);
void shortlist_release(struct shortlist *shortlist);

/* Call it after taking matches out. Too few for a pose, or too weak, give no votes. */
void shortlisted_count_votes(struct shortlisted *item);

/* The item with the most votes, or NULL if none has any. */
struct shortlisted *shortlist_best(const struct shortlist *shortlist);

#endif
