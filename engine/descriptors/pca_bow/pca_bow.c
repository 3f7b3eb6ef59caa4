/*
 * pca-bow, a bag of PCA words: Z. Kurt, K. Ozkan and S. Isik, "The principal component analysis method based
 * descriptor for visual object classification", IJISAE, 2015, doi:10.18201/ijisae.08060.
 *
 * For a grey patch P, the horizontal component is P less each row's mean, and the vertical one is P less each
 * column's mean. At each pixel the two make a vector, which votes by its length into 8 angles in each of 4x4
 * cells. Patches come from a grid (pca-bow) or from difference-of-Gaussians points (pca-bow-dog). k-means
 * makes 1,000 words of them, and a picture is its histogram of nearest words.
 *
 * Departures: a vote is shared between the two nearest angles; faint patches are damped; and both histograms
 * are square-rooted after the paper's L1 normalisation.
 */
#include "descriptors/pca_bow/pca_bow.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"
#include "kernels/families/sdpf.h"

#include <string.h>

_Static_assert(PCA_WIDEST == SQUARE_SIDE, "the kernels fix the square's side");

enum {
    MOST_LEARNT_PATCHES = 50000 /* 6 MB, and 50 to a word */
};

static void count_words(pca_sampler *sample, const struct image *square,
                        const struct pca_vocabulary *vocabulary, struct pca_scratch *scratch, int8_t *vector)
{
    const struct kernels *kernels = kernels_get();
    const size_t count = sample(square, scratch);
    kernels->pca->find_words(vocabulary, scratch->patches, count, scratch->words);
    uint16_t counts[PCA_WORDS] = {0};
    for (size_t i = 0; i < count; i++)
        counts[scratch->words[i]]++;
    kernels->sdpf->root_shares(counts, PCA_WORDS, (uint32_t)size_max(count, 1), DESCRIPTOR_SCALE, vector);
}

/* Each example has room for `quota` patches, so that threads need no order. */
struct harvest {
    pca_sampler *sample;
    const struct descriptor_examples *examples;
    size_t quota;
    struct pca_patch *patches;
    size_t *counts;
    struct pca_scratch *scratches;
};

static stipple_status harvest_example(void *context, size_t index, unsigned worker, stipple_error *error)
{
    const struct harvest *harvest = context;
    struct pca_scratch *scratch = &harvest->scratches[worker];
    struct image square;
    TRY(harvest->examples->read(harvest->examples->context, index, &square, error));
    size_t left = harvest->sample(&square, scratch);
    image_release(&square);

    struct random random = {index};
    harvest->counts[index] = size_min(left, harvest->quota);
    for (size_t i = 0; i < harvest->counts[index]; i++) {
        struct pca_patch *chosen = &scratch->patches[random_below(&random, (uint32_t)left)];
        harvest->patches[index * harvest->quota + i] = *chosen;
        memmove(chosen, &scratch->patches[--left], sizeof *chosen);
    }
    return STIPPLE_OK;
}

static size_t close_gaps(const struct harvest *harvest)
{
    size_t count = 0;
    for (size_t i = 0; i < harvest->examples->count; i++) {
        memmove(harvest->patches + count, harvest->patches + i * harvest->quota,
                harvest->counts[i] * sizeof *harvest->patches);
        count += harvest->counts[i];
    }
    return count;
}

static stipple_status learn_words(pca_sampler *sample, const struct descriptor_examples *examples,
                                  unsigned threads, struct pca_vocabulary *vocabulary, stipple_error *error)
{
    const size_t quota = size_min(PCA_MOST_PATCHES, MOST_LEARNT_PATCHES / size_max(examples->count, 1) + 1);
    struct harvest harvest = {
        .sample = sample,
        .examples = examples,
        .quota = quota,
        .patches = array_new(examples->count, quota * sizeof *harvest.patches),
        .counts = array_new(examples->count, sizeof *harvest.counts),
        .scratches = array_new(parallel_threads(threads), sizeof *harvest.scratches),
    };
    stipple_status status =
        harvest.patches && harvest.counts && harvest.scratches ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = parallel_for(threads, examples->count, harvest_example, &harvest, error);
    if (status == STIPPLE_OK)
        status = pca_vocabulary_learn(harvest.patches, close_gaps(&harvest), threads, vocabulary, error);
    free(harvest.scratches);
    free(harvest.counts);
    free(harvest.patches);
    return status;
}

static void describe_dense(const struct image *square, const void *learnt, void *scratch, int8_t *vector)
{
    count_words(pca_sample_dense, square, learnt, scratch, vector);
}

static void describe_points(const struct image *square, const void *learnt, void *scratch, int8_t *vector)
{
    count_words(pca_sample_points, square, learnt, scratch, vector);
}

static stipple_status learn_dense(const struct descriptor_examples *examples, unsigned threads, void *learnt,
                                  stipple_error *error)
{
    return learn_words(pca_sample_dense, examples, threads, learnt, error);
}

static stipple_status learn_points(const struct descriptor_examples *examples, unsigned threads, void *learnt,
                                   stipple_error *error)
{
    return learn_words(pca_sample_points, examples, threads, learnt, error);
}

#define BAG_OF_WORDS                                                                                         \
    .length = PCA_WORDS, .scratch_size = sizeof(struct pca_scratch),                                         \
    .learnt_size = sizeof(struct pca_vocabulary)

const struct descriptor pca_bow_descriptor = {
    .name = "pca-bow", .version = 1, .describe = describe_dense, .learn = learn_dense, BAG_OF_WORDS};

const struct descriptor pca_bow_dog_descriptor = {
    .name = "pca-bow-dog", .version = 1, .describe = describe_points, .learn = learn_points, BAG_OF_WORDS};
