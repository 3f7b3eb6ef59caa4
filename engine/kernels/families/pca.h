/* The patch descriptor of Kurt, Ozkan and Isik (2015), its scale space, and finding its visual word. */
#ifndef STIPPLE_KERNELS_PCA_H
#define STIPPLE_KERNELS_PCA_H

#include "kernels/kernels.h"

#include <stdint.h>

enum {
    PCA_GREY_UNIT = 64, /* one grey level in a plane */
    PCA_VOTE_UNIT = 8,  /* and in a vote */
    PCA_PATCH_SIDE = 16,
    PCA_CELLS = 4, /* along each side of a patch */
    PCA_ANGLES = 8,
    PCA_PATCH_LENGTH = PCA_ANGLES * PCA_CELLS * PCA_CELLS,
    PCA_PATCH_SCALE = 176, /* a described patch's greatest length; one that keeps dot products in 16 bits */
    PCA_WORDS = 1000,
    PCA_TILE = 64, /* words that are searched together */
    PCA_TILES = (PCA_WORDS + PCA_TILE - 1) / PCA_TILE,
    PCA_WIDEST = 128 /* the largest side of a plane */
};

/* From 0 to 127. */
struct pca_patch {
    int8_t values[PCA_PATCH_LENGTH];
};

/* Words in the order in which the search reads them. Spare places repeat word 0, so they never win. */
struct pca_vocabulary {
    struct pca_tile {
        uint16_t half_squares[PCA_TILE]; /* half of each word's squared length */
        uint8_t pairs[PCA_PATCH_LENGTH / 2][PCA_TILE][2];
    } tiles[PCA_TILES];
};

/* A plane is a square of grey levels from 0 to 255, with a side that is a multiple of 16. */
struct pca_kernels {
    /* Rec. 601 luma. */
    void (*grey)(const uint8_t *rgb, size_t side, int16_t *plane);

    /* Averages each 2x2 block. */
    void (*halve)(const int16_t *plane, size_t side, int16_t *half);

    /* Filters in place by 1 2 1 each way, which adds a half to the variance. Edges repeat. */
    void (*blur)(int16_t *plane, size_t side);

    /*
     * Marks with 1 each value of planes[1] that is at least `faintest` from zero and that none of its 26
     * neighbours passes; the rest with 0. Marks on the border mean nothing, and those of the first and last
     * rows are not set.
     */
    void (*mark_extremes)(const int16_t *const planes[3], size_t side, int16_t faintest, uint8_t *marks);

    /*
     * Sums the votes of the patch at `corner` into votes[angle][cell row][cell column], and gives their
     * total. Angles run from the right through down.
     */
    uint32_t (*vote)(const int16_t *corner, size_t side, uint16_t votes[PCA_PATCH_LENGTH]);

    /* The nearest word to each patch; of equals, the first. Always below PCA_WORDS. */
    void (*find_words)(const struct pca_vocabulary *vocabulary, const struct pca_patch *patches, size_t count,
                       uint16_t *words);
};

#endif
