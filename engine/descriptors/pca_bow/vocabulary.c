/*
 * The visual words: k-means by Lloyd's rounds (S. Lloyd, "Least squares quantization in PCM", 1982), from a
 * seeded choice of distinct patches. Means are rounded to bytes, so every CPU and thread count agrees.
 */
#include "descriptors/pca_bow/pca_bow.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "base/random.h"

#include <string.h>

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
