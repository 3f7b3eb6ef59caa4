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

/*
 * The visual words: k-means by Lloyd's rounds (S. Lloyd, "Least squares quantization in PCM", 1982), from a
 * seeded choice of distinct patches. Means are rounded to bytes, so every CPU and thread count agrees.
 */

enum {
    SEED = 2015,
    ROUNDS = 8,
    TASK_PATCHES = 1024
};

struct clustering {
    const struct pca_patch *patches;
    size_t patch_count;
    uint16_t *nearest; /* each patch's word */
    struct pca_vocabulary *vocabulary;
    size_t word_count;
    struct pca_patch words[PCA_WORDS];
    uint32_t sums[PCA_WORDS][PCA_PATCH_LENGTH];
    uint32_t members[PCA_WORDS];
};

void pca_vocabulary_set(struct pca_vocabulary *vocabulary, const struct pca_patch *words, size_t count)
{
    for (size_t place = 0; place < (size_t)PCA_TILES * PCA_TILE; place++) {
        const int8_t *values = words[place < count ? place : 0].values;
        struct pca_tile *tile = &vocabulary->tiles[place / PCA_TILE];
        int32_t square = 0;
        for (size_t i = 0; i < PCA_PATCH_LENGTH; i++) {
            tile->pairs[i / 2][place % PCA_TILE][i % 2] = (uint8_t)values[i];
            square += values[i] * values[i];
        }
        tile->half_squares[place % PCA_TILE] = (uint16_t)((square + 1) / 2);
    }
}

static bool is_word(const struct clustering *clustering, const struct pca_patch *patch)
{
    for (size_t word = 0; word < clustering->word_count; word++)
        if (memcmp(&clustering->words[word], patch, sizeof *patch) == 0)
            return true;
    return false;
}

static void choose_first_words(struct clustering *clustering, uint32_t *order)
{
    for (size_t i = 0; i < clustering->patch_count; i++)
        order[i] = (uint32_t)i;
    random_shuffle(&(struct random){SEED}, order, clustering->patch_count);
    for (size_t i = 0; i < clustering->patch_count && clustering->word_count < PCA_WORDS; i++)
        if (!is_word(clustering, &clustering->patches[order[i]]))
            clustering->words[clustering->word_count++] = clustering->patches[order[i]];
}

static stipple_status assign_patches(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    (void)error;
    const struct clustering *clustering = context;
    const size_t first = index * TASK_PATCHES;
    kernels_get()->pca->find_words(clustering->vocabulary, clustering->patches + first,
                                   size_min(TASK_PATCHES, clustering->patch_count - first),
                                   clustering->nearest + first);
    return STIPPLE_OK;
}

/* A word that no patch chose stays where it is. */
static void move_words(struct clustering *clustering)
{
    memset(clustering->sums, 0, sizeof clustering->sums);
    memset(clustering->members, 0, sizeof clustering->members);
    for (size_t p = 0; p < clustering->patch_count; p++) {
        const struct pca_patch patch = clustering->patches[p];
        uint32_t *sums = clustering->sums[clustering->nearest[p]];
        clustering->members[clustering->nearest[p]]++;
        for (size_t i = 0; i < PCA_PATCH_LENGTH; i++)
            sums[i] += (uint8_t)patch.values[i];
    }
    for (size_t word = 0; word < clustering->word_count; word++) {
        const uint32_t members = clustering->members[word];
        for (size_t i = 0; members > 0 && i < PCA_PATCH_LENGTH; i++)
            clustering->words[word].values[i] = (int8_t)((clustering->sums[word][i] + members / 2) / members);
    }
}

static stipple_status cluster(struct clustering *clustering, unsigned threads, stipple_error *error)
{
    const size_t tasks = (clustering->patch_count + TASK_PATCHES - 1) / TASK_PATCHES;
    pca_vocabulary_set(clustering->vocabulary, clustering->words, clustering->word_count);
    for (int round = 0; round < ROUNDS; round++) {
        TRY(parallel_for(threads, tasks, assign_patches, clustering, error));
        move_words(clustering);
        pca_vocabulary_set(clustering->vocabulary, clustering->words, clustering->word_count);
    }
    return STIPPLE_OK;
}

stipple_status pca_vocabulary_learn(const struct pca_patch *patches, size_t count, unsigned threads,
                                    struct pca_vocabulary *vocabulary, stipple_error *error)
{
    struct clustering *clustering = array_zeroed(1, sizeof *clustering);
    uint16_t *nearest = array_new(count, sizeof *nearest);
    uint32_t *order = array_new(count, sizeof *order);
    stipple_status status = clustering && nearest && order ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        clustering->patches = patches;
        clustering->patch_count = count;
        clustering->nearest = nearest;
        clustering->vocabulary = vocabulary;
        choose_first_words(clustering, order);
        status = cluster(clustering, threads, error);
    }
    free(order);
    free(nearest);
    free(clustering);
    return status;
}

/* Each example has room for `quota` patches, so that threads need no order. */
struct sampling {
    pca_sampler *sample;
    const struct descriptor_examples *examples;
    size_t quota;
    struct pca_patch *patches;
    size_t *counts;
    struct pca_scratch *scratches;
};

static stipple_status sample_example(void *context, size_t index, unsigned worker, stipple_error *error)
{
    const struct sampling *sampling = context;
    struct pca_scratch *scratch = &sampling->scratches[worker];
    struct image square;
    TRY(sampling->examples->read(sampling->examples->context, index, &square, error));
    size_t left = sampling->sample(&square, scratch);
    image_release(&square);

    struct random random = {index};
    sampling->counts[index] = size_min(left, sampling->quota);
    for (size_t i = 0; i < sampling->counts[index]; i++) {
        struct pca_patch *chosen = &scratch->patches[random_below(&random, (uint32_t)left)];
        sampling->patches[index * sampling->quota + i] = *chosen;
        memmove(chosen, &scratch->patches[--left], sizeof *chosen);
    }
    return STIPPLE_OK;
}

static size_t close_gaps(const struct sampling *sampling)
{
    size_t count = 0;
    for (size_t i = 0; i < sampling->examples->count; i++) {
        memmove(sampling->patches + count, sampling->patches + i * sampling->quota,
                sampling->counts[i] * sizeof *sampling->patches);
        count += sampling->counts[i];
    }
    return count;
}

static stipple_status learn_words(pca_sampler *sample, const struct descriptor_examples *examples,
                                  unsigned threads, struct pca_vocabulary *vocabulary, stipple_error *error)
{
    const size_t quota = size_min(PCA_MOST_PATCHES, MOST_LEARNT_PATCHES / size_max(examples->count, 1) + 1);
    struct sampling sampling = {
        .sample = sample,
        .examples = examples,
        .quota = quota,
        .patches = array_new(examples->count, quota * sizeof *sampling.patches),
        .counts = array_new(examples->count, sizeof *sampling.counts),
        .scratches = array_new(parallel_threads(threads), sizeof *sampling.scratches),
    };
    stipple_status status =
        sampling.patches && sampling.counts && sampling.scratches ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = parallel_for(threads, examples->count, sample_example, &sampling, error);
    if (status == STIPPLE_OK)
        status = pca_vocabulary_learn(sampling.patches, close_gaps(&sampling), threads, vocabulary, error);
    free(sampling.scratches);
    free(sampling.counts);
    free(sampling.patches);
    return status;
}

static stipple_status describe_dense(const struct descriptor_batch *batch, stipple_error *error)
{
    (void)error;
    count_words(pca_sample_dense, batch->squares, batch->state, batch->scratch, batch->vectors);
    return STIPPLE_OK;
}

static stipple_status describe_points(const struct descriptor_batch *batch, stipple_error *error)
{
    (void)error;
    count_words(pca_sample_points, batch->squares, batch->state, batch->scratch, batch->vectors);
    return STIPPLE_OK;
}

static stipple_status learn_dense(const struct descriptor_examples *examples, unsigned threads,
                                  void *vocabulary, stipple_error *error)
{
    return learn_words(pca_sample_dense, examples, threads, vocabulary, error);
}

static stipple_status learn_points(const struct descriptor_examples *examples, unsigned threads,
                                   void *vocabulary, stipple_error *error)
{
    return learn_words(pca_sample_points, examples, threads, vocabulary, error);
}

#define BAG_OF_WORDS                                                                                         \
    BUILT_IN_DESCRIPTOR, .length = PCA_WORDS, .scratch_size = sizeof(struct pca_scratch), .is_learnt = true, \
                         .vocabulary_size = sizeof(struct pca_vocabulary), .prefers_gaussian_kernel = true

const struct descriptor pca_bow_descriptor = {
    .name = "pca-bow", .version = 1, .describe = describe_dense, .learn = learn_dense, BAG_OF_WORDS};

const struct descriptor pca_bow_dog_descriptor = {
    .name = "pca-bow-dog", .version = 1, .describe = describe_points, .learn = learn_points, BAG_OF_WORDS};
