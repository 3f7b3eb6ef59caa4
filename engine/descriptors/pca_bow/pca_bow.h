/* The steps of the bag of PCA words. */
#ifndef STIPPLE_PCA_BOW_H
#define STIPPLE_PCA_BOW_H

#include "descriptors/descriptor.h"
#include "kernels/families/pca.h"

enum {
    PCA_AREA = SQUARE_SIDE * SQUARE_SIDE,
    PCA_DIFFERENCES = 4, /* of Gaussians, in an octave */
    PCA_MOST_PATCHES = 2048
};

/* A difference-of-Gaussians point, in 256ths of a pixel of the square, from its top left corner. */
struct pca_point {
    int32_t x;
    int32_t y;
    int32_t scale;
};

/* The scratch of both descriptors. */
struct pca_scratch {
    int16_t pyramid[PCA_AREA + PCA_AREA / 2]; /* the grey square, then its half, its quarter and its eighth */
    int16_t blurred[PCA_AREA];
    int16_t next_octave[PCA_AREA / 4];
    uint8_t marks[PCA_AREA];
    int16_t differences[PCA_DIFFERENCES][PCA_AREA];
    struct pca_point points[PCA_MOST_PATCHES];
    struct pca_patch patches[PCA_MOST_PATCHES];
    uint16_t words[PCA_MOST_PATCHES];
};

/* Describes patches of a square into scratch->patches, and counts them. */
typedef size_t pca_sampler(const struct image *square, struct pca_scratch *scratch);
pca_sampler pca_sample_dense, pca_sample_points;

/* Fills scratch->points from the grey square at the start of scratch->pyramid, and counts them. */
size_t pca_find_points(struct pca_scratch *scratch);

/* Makes a vocabulary of 1 to PCA_WORDS words. */
void pca_vocabulary_set(struct pca_vocabulary *vocabulary, const struct pca_patch *words, size_t count);

/* Seeded k-means. With few distinct patches, each becomes a word; with none, there is one word of zeros. */
stipple_status pca_vocabulary_learn(const struct pca_patch *patches, size_t count, unsigned threads,
                                    struct pca_vocabulary *vocabulary, stipple_error *error);

#endif
