/*
 * The comparisons behind `dupes`, on plain memory and from cheap to costly: nearest neighbours and candidates
 * (candidates.c, views.c), and then containment and derivation at full size (containment.c, derivation.c).
 */
#ifndef STIPPLE_DUPES_COMPARE_COMPARE_H
#define STIPPLE_DUPES_COMPARE_COMPARE_H

#include "align/warp.h"
#include "common/error.h"
#include "kernels/families/pairs.h"

#include <stipple/dupes.h>

/* Each image's nearest few, from a comparison of all pairs. */

enum {
    NEIGHBOURS = 16,
    PERFECT_DOT = TRUNCATED_NORM * TRUNCATED_NORM
};

/* Nearest first. */
struct neighbours {
    uint32_t images[NEIGHBOURS];
    int16_t dots[NEIGHBOURS];
    uint32_t count;
};

/* Rows are numbered from 0 as they are added. A zeroed struct is empty. */
struct neighbour_search {
    size_t count;
    size_t image_count; /* the first rows; any others are views, which have neighbours but are none */
    struct neighbours *neighbours; /* filled by the rounds */
    struct packed_block *blocks;
    size_t block_capacity;
    int16_t *thresholds; /* what a dot must pass to enter each shortlist */
};

/* The vector's values must come in falling order of importance, and number at least TRUNCATED_VALUES. */
stipple_status neighbours_add(struct neighbour_search *search, const int8_t *vector, stipple_error *error);

/* Once all are added, run each round in order. The result does not depend on the threads. */
size_t neighbours_round_count(const struct neighbour_search *search);
stipple_status neighbours_run_round(struct neighbour_search *search, size_t round, unsigned threads,
                                    stipple_error *error);

void neighbours_release(struct neighbour_search *search);

/* Choosing, among an image's nearest, the few whose thumbnails are worth comparing with its own. */

enum {
    MOST_CANDIDATES = 8
};

/* What is known of an image without looking at it. */
struct image_facts {
    int64_t id;
    uint64_t pixels;
    uint64_t bytes;
    int64_t taken; /* seconds; 0 if unknown */
    float aspect;  /* its width over its height */
    bool may_be_transparent;
};

/* Whether a camera's clock says that they are two exposures. */
bool times_tell_apart(int64_t a, int64_t b);

enum size_match size_match_of(const struct image_facts *a, const struct image_facts *b);

/*
 * Three arrays, indexed as in the neighbour search. A thumbnail that could not be read has a sketch of zeros.
 */
struct screening {
    const struct image_facts *facts;
    const struct neighbours *neighbours;
    const struct sketch *sketches;
};

/* The most promising first. */
struct candidates {
    uint32_t images[MOST_CANDIDATES];
    uint32_t count;
};

struct candidates candidates_find(const struct screening *screening, uint32_t image, struct overlay *overlay);

void candidates_remove(struct candidates *candidates, uint32_t image);

struct copy_sets;

/* Adds the few neighbours of an image, or of a view of it, whose keypoints are worth comparing with the
 * image's. */
void candidates_add_nearest(struct candidates *candidates, const struct neighbours *list,
                            struct copy_sets *sets, uint32_t image);

/* Other views of an image. Each of the last two creates `view`. */

/* Whether enough is white, as a thumbnail is where the picture is transparent. */
bool view_may_be_on_black(const uint8_t *levels, size_t count);
stipple_status view_on_black(const struct prepared_thumbnail *thumbnail, struct image *view,
                             stipple_error *error);
stipple_status view_of_inset(const struct image *image, struct window inset, struct image *view,
                             stipple_error *error);

/* Whether one picture holds all that another does, judged by all of their pixels. */

/* For each of two pictures. */
struct containment {
    bool holds_other[2];
    unsigned differences[2]; /* from the other: a sum of stipple_difference */
};

stipple_status containment_find(const struct planes *pictures[2], const struct preview *previews[2],
                                struct containment *containment, stipple_error *error);

/* Whether one picture was made from another by resizing and compressing it, and by nothing else. */

/* A supposed copy and its source, oriented alike. The maps lead from the copy's pixels to the source's. */
struct derivation {
    const struct planes *copy;
    const struct planes *source;
    struct axis_map maps[2];
};

/* How well the source explains a sample of the copy's blocks. Errors are mean squares, in levels. */
struct derivation_fit {
    enum resample_filter filter; /* the one that explains it best */
    float error;
    float excess;       /* the error that the copy's own compression cannot account for */
    float usual_excess; /* the median of the blocks */
    float variation;    /* of the picture within blocks */
    float rounding;     /* the error in a JPEG's coefficients, over what rounding them gives; 0 if unknown */
    float new_detail;   /* the copy's detail that is too fine for the source, over the finest in both */
    float gain;         /* of middle frequencies */
};

stipple_status derivation_fit(const struct derivation *derivation, struct derivation_fit *fit,
                              stipple_error *error);

enum alteration {
    ALTERED_CONTENT = 1,
    ALTERED_TONE = 2,
    ALTERED_COLOUR = 4
};

/* Compares every pixel that they share, and gives the sum of the alterations found. */
stipple_status derivation_check(const struct derivation *derivation, const struct derivation_fit *fit,
                                unsigned *alterations, stipple_error *error);

#endif
