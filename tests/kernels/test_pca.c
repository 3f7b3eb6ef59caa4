/* Every level of the pca kernels gives the scalar bytes. */
#include "base/random.h"
#include "descriptors/pca_bow/pca_bow.h"
#include "support/test.h"

#include <string.h>

enum {
    PATCHES = 37
};

struct results {
    int16_t planes[3][PCA_AREA];
    int16_t half[PCA_AREA];
    uint8_t marks[PCA_AREA];
    uint16_t votes[PCA_PATCH_LENGTH + 1];
    uint32_t total;
    uint16_t words[PATCHES + 1];
};

static uint8_t rgb[3 * PCA_AREA + 3];
static struct pca_scratch scratch;
static struct pca_vocabulary vocabulary;

static void run(const struct pca_kernels *kernels, size_t side, struct results *results)
{
    memset(results, 0x5A, sizeof *results);
    for (size_t i = 0; i < 3; i++)
        kernels->grey(rgb + i, side, results->planes[i]);
    results->total = kernels->vote(results->planes[0] + (side > PCA_PATCH_SIDE), side, results->votes);
    kernels->halve(results->planes[0], side, results->half);
    kernels->blur(results->planes[2], side);
    kernels->mark_extremes((const int16_t *[]){results->planes[0], results->planes[1], results->planes[2]},
                           side, 9000, results->marks);
    kernels->find_words(&vocabulary, scratch.patches + PCA_WORDS, PATCHES, results->words);
}

static void levels_agree(void **state)
{
    static struct results expected, actual;
    for (size_t seed = 0; seed < 8; seed++) {
        random_fill(&(struct random){seed}, rgb, sizeof rgb);
        for (size_t i = 0; seed >= 4 && i < sizeof rgb; i++)
            rgb[i] = rgb[i / 3 * 3] & 1 ? 255 : 0;
        pca_sample_dense(&(struct image){SQUARE_SIDE, SQUARE_SIDE, rgb}, &scratch);
        pca_vocabulary_set(&vocabulary, scratch.patches, PCA_WORDS);

        const size_t side = SQUARE_SIDE >> seed % 4;
        run(kernels_at(0)->pca, side, &expected);
        for (size_t level = 1; kernels_at(level); level++) {
            run(kernels_at(level)->pca, side, &actual);
            assert_memory_equal(&actual, &expected, sizeof expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(levels_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
