/* Each step of pca-bow, on cases worked out on paper and against the definitions written plainly. */
#include "base/memory.h"
#include "base/random.h"
#include "descriptors/pca_bow/pca_bow.h"
#include "support/test.h"

#include <math.h>
#include <string.h>

#define VOTE(angle, cell_row, cell_column) ((angle)*16 + (cell_row)*4 + (cell_column))

static _Alignas(64) struct pca_scratch scratch;
static _Alignas(64) struct pca_vocabulary vocabulary;
static uint8_t rgb[3 * PCA_AREA];
static const struct image square = {SQUARE_SIDE, SQUARE_SIDE, rgb};

/* Two columns of cells lie 50 levels under the rows' mean, and two lie 50 over it. Columns are flat. */
static void an_upright_edge_votes_left_and_right(void **state)
{
    int16_t patch[256];
    for (int i = 0; i < 256; i++)
        patch[i] = (int16_t)((i % 16 < 8 ? 20 : 120) * PCA_GREY_UNIT);
    uint16_t votes[PCA_PATCH_LENGTH], expected[PCA_PATCH_LENGTH] = {0};
    for (int cell = 0; cell < 16; cell++)
        expected[VOTE(cell % 4 < 2 ? 4 : 0, cell / 4, cell % 4)] = 16 * 50 * PCA_VOTE_UNIT;
    assert_int_equal(kernels_get()->pca->vote(patch, 16, votes), 256 * 50 * PCA_VOTE_UNIT);
    assert_memory_equal(votes, expected, sizeof votes);
}

/*
 * By the law of sines, a vector at angle a past one direction has sin(45 - a) / sin 45 of its length along
 * it.
 */
static void vote_plainly(const int16_t *patch, double *votes)
{
    double rows[16] = {0}, columns[16] = {0};
    for (int i = 0; i < 256; i++) {
        rows[i / 16] += patch[i] / 16.0;
        columns[i % 16] += patch[i] / 16.0;
    }
    for (int i = 0; i < 256; i++) {
        const double horizontal = patch[i] - rows[i / 16], vertical = patch[i] - columns[i % 16];
        const double angle = atan2(vertical, horizontal) + 2 * M_PI, past = fmod(angle, M_PI_4);
        const double length = hypot(horizontal, vertical) * PCA_VOTE_UNIT / PCA_GREY_UNIT / sin(M_PI_4);
        const int before = (int)lround((angle - past) / M_PI_4);
        votes[VOTE(before % 8, i / 64, i % 16 / 4)] += length * sin(M_PI_4 - past);
        votes[VOTE((before + 1) % 8, i / 64, i % 16 / 4)] += length * sin(past);
    }
}

static void votes_agree_with_trigonometry(void **state)
{
    struct random random = {1};
    for (int trial = 0; trial < 50; trial++) {
        int16_t patch[256];
        for (int i = 0; i < 256; i++) {
            const uint32_t strongest = i % 16 < 4 && i / 16 < 4 ? 255 : 0;
            patch[i] = (int16_t)((trial == 0 ? strongest : random_below(&random, 256)) * PCA_GREY_UNIT);
        }
        uint16_t votes[PCA_PATCH_LENGTH];
        double expected[PCA_PATCH_LENGTH] = {0};
        kernels_get()->pca->vote(patch, 16, votes);
        vote_plainly(patch, expected);
        for (int i = 0; i < PCA_PATCH_LENGTH; i++)
            assert_near(votes[i], expected[i], 16);
    }
}

static void planes_are_greyed_blurred_and_halved(void **state)
{
    const struct pca_kernels *kernels = kernels_get()->pca;
    int16_t plane[256], half[64];
    memset(rgb, 0, sizeof rgb);
    memset(rgb, 255, 3);
    rgb[3 * (5 * 16 + 5) + 1] = 128;
    kernels->grey(rgb, 16, plane);
    assert_int_equal(plane[0], 255 * PCA_GREY_UNIT);
    assert_int_equal(plane[5 * 16 + 5], 4800);

    kernels->blur(plane, 16);
    assert_memory_equal(plane, ((int16_t[]){9 * 1020, 3 * 1020, 0}), 6);
    assert_memory_equal(plane + 4 * 16 + 3, ((int16_t[]){0, 300, 600, 300, 0}), 10);
    assert_memory_equal(plane + 5 * 16 + 3, ((int16_t[]){0, 600, 1200, 600, 0}), 10);
    kernels->halve(plane, 16, half);
    assert_memory_equal(half + 2 * 8 + 1, ((int16_t[]){0, 675, 225, 0}), 8);
}

static void the_grid_covers_four_scales(void **state)
{
    memset(rgb, 90, sizeof rgb);
    assert_int_equal(pca_sample_dense(&square, &scratch), 29 * 29 + 13 * 13 + 5 * 5 + 1);
    assert_memory_equal(&scratch.patches[1035], &(struct pca_patch){0}, PCA_PATCH_LENGTH);
}

static void draw_blob(double x, double y, double scale, double height)
{
    for (int i = 0; i < PCA_AREA; i++) {
        const int row = i / SQUARE_SIDE;
        const double distance = hypot(i % SQUARE_SIDE + 0.5 - x, row + 0.5 - y) / scale;
        memset(rgb + 3 * i, (int)lround(128 + height * exp(-distance * distance / 2)), 3);
    }
}

/* The normalised Laplacian of a Gaussian blob peaks at its centre and its own scale. */
static void a_blob_is_found_at_its_place_and_scale(void **state)
{
    const double blobs[][4] = {{40.5, 70.5, 1.7, 100}, {81, 33, 3.4, -100}, {62, 50, 6.7, 100}};
    struct pca_patch first;
    for (size_t i = 0; i < COUNT_OF(blobs); i++) {
        draw_blob(blobs[i][0], blobs[i][1], blobs[i][2], blobs[i][3]);
        const size_t count = pca_sample_points(&square, &scratch);
        size_t found = 0;
        while (found < count && hypot(scratch.points[found].x / 256.0 - blobs[i][0],
                                      scratch.points[found].y / 256.0 - blobs[i][1]) > 0.1)
            found++;
        assert_true(found < count);
        assert_near(scratch.points[found].scale / 256.0, blobs[i][2], 0.1);
        if (i == 0)
            first = scratch.patches[found];
        for (int value = 0; i == 2 && value < PCA_PATCH_LENGTH; value++)
            assert_near(scratch.patches[found].values[value], first.values[value], 5);
    }
}

static void a_straight_edge_has_no_points(void **state)
{
    memset(rgb, 0, sizeof rgb);
    memset(rgb, 200, sizeof rgb / 2);
    assert_int_equal(pca_sample_points(&square, &scratch), 0);
}

static void fill_patches(struct pca_patch *patches, size_t count, uint64_t seed)
{
    struct random random = {seed};
    for (size_t p = 0; p < count; p++)
        for (int i = 0; i < PCA_PATCH_LENGTH; i++)
            patches[p].values[i] = (int8_t)random_below(&random, 22);
}

static int squared_distance(const struct pca_patch *a, const struct pca_patch *b)
{
    int sum = 0;
    for (int i = 0; i < PCA_PATCH_LENGTH; i++)
        sum += (a->values[i] - b->values[i]) * (a->values[i] - b->values[i]);
    return sum;
}

/* Half of a squared length is rounded, so a word that is farther by 1 may win. */
static void the_nearest_word_is_found(void **state)
{
    static struct pca_patch words[PCA_WORDS];
    fill_patches(words, PCA_WORDS, 1);
    fill_patches(scratch.patches, 101, 2);
    scratch.patches[100] = words[PCA_WORDS - 1];
    scratch.patches[0] = words[700] = words[30];
    pca_vocabulary_set(&vocabulary, words, PCA_WORDS);
    kernels_get()->pca->find_words(&vocabulary, scratch.patches, 101, scratch.words);
    assert_int_equal(scratch.words[0], 30);
    for (size_t p = 0; p < 101; p++)
        for (size_t word = 0; word < PCA_WORDS; word++)
            assert_true(squared_distance(&scratch.patches[p], &words[scratch.words[p]]) <=
                        squared_distance(&scratch.patches[p], &words[word]) + 1);
}

static struct pca_patch word_at(size_t word)
{
    struct pca_patch patch;
    for (int i = 0; i < PCA_PATCH_LENGTH; i++)
        patch.values[i] = (int8_t)vocabulary.tiles[word / PCA_TILE].pairs[i / 2][word % PCA_TILE][i % 2];
    return patch;
}

static void each_word_is_the_mean_of_its_patches(void **state)
{
    static int sums[PCA_WORDS][PCA_PATCH_LENGTH], members[PCA_WORDS];
    fill_patches(scratch.patches, PCA_MOST_PATCHES, 3);
    assert_ok(pca_vocabulary_learn(scratch.patches, PCA_MOST_PATCHES, 2, &vocabulary, NULL));
    kernels_get()->pca->find_words(&vocabulary, scratch.patches, PCA_MOST_PATCHES, scratch.words);
    for (size_t p = 0; p < PCA_MOST_PATCHES; p++) {
        members[scratch.words[p]]++;
        for (int i = 0; i < PCA_PATCH_LENGTH; i++)
            sums[scratch.words[p]][i] += scratch.patches[p].values[i];
    }
    for (size_t word = 0; word < PCA_WORDS; word++) {
        const struct pca_patch mean = word_at(word);
        assert_true(members[word] > 0);
        for (int i = 0; i < PCA_PATCH_LENGTH; i++)
            assert_near(mean.values[i], (double)sums[word][i] / members[word], 0.5);
    }
}

static void few_distinct_patches_become_the_words(void **state)
{
    fill_patches(scratch.patches, 3, 4);
    for (size_t p = 3; p < 60; p++)
        scratch.patches[p] = scratch.patches[p % 3];
    for (size_t count = 0; count <= 60; count += 60) {
        assert_ok(pca_vocabulary_learn(scratch.patches, count, 1, &vocabulary, NULL));
        kernels_get()->pca->find_words(&vocabulary, scratch.patches, 3, scratch.words);
        for (size_t p = 0; p < 3; p++) {
            const struct pca_patch word = word_at(scratch.words[p]);
            assert_in_range(scratch.words[p], 0, count ? 2 : 0);
            assert_memory_equal(&word, count ? &scratch.patches[p] : &(struct pca_patch){0}, sizeof word);
        }
    }
}

/* Noise in blocks, whose size grows with the index. */
static stipple_status read_example(void *context, size_t index, struct image *example, stipple_error *error)
{
    TRY(image_create(example, SQUARE_SIDE, SQUARE_SIDE, error));
    for (size_t i = 0; i < 3 * PCA_AREA; i++) {
        const size_t x = i / 3 % SQUARE_SIDE / (index + 2), y = i / 3 / SQUARE_SIDE / (index + 2);
        example->rgb[i] = (uint8_t)random_next(&(struct random){(y * SQUARE_SIDE + x) * 3 + i % 3});
    }
    return STIPPLE_OK;
}

static uint32_t learn_and_describe(const struct descriptor *descriptor, unsigned threads)
{
    assert_ok(
        descriptor->learn(&(struct descriptor_examples){5, NULL, read_example}, threads, &vocabulary, NULL));
    struct image example;
    assert_ok(read_example(NULL, 1, &example, NULL));
    int8_t vector[PCA_WORDS];
    memset(&scratch, 0xA5, sizeof scratch);
    assert_ok(
        descriptor->describe(&(struct descriptor_batch){&vocabulary, &example, 1, &scratch, vector}, NULL));
    image_release(&example);

    uint32_t checksum = 0;
    double squares = 0;
    for (size_t word = 0; word < PCA_WORDS; word++) {
        checksum = checksum * 31 + (uint8_t)vector[word];
        squares += vector[word] * vector[word];
    }
    assert_near(sqrt(squares), DESCRIPTOR_SCALE, 10);
    return checksum;
}

/* A change here needs new versions of the descriptors. */
static void bytes_are_pinned_on_any_number_of_threads(void **state)
{
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        assert_int_equal(learn_and_describe(&pca_bow_descriptor, threads), 0xb91115b8);
        assert_int_equal(learn_and_describe(&pca_bow_dog_descriptor, threads), 0x3f02857d);
    }
    assert_int_equal(pca_bow_descriptor.version, 1);
    assert_int_equal(pca_bow_dog_descriptor.version, 1);
}

static void any_bytes_are_a_safe_vocabulary(void **state)
{
    random_fill(&(struct random){5}, &vocabulary, sizeof vocabulary);
    fill_patches(scratch.patches, 500, 6);
    for (size_t level = 0; kernels_at(level); level++) {
        kernels_at(level)->pca->find_words(&vocabulary, scratch.patches, 500, scratch.words);
        for (size_t p = 0; p < 500; p++)
            assert_in_range(scratch.words[p], 0, PCA_WORDS - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upright_edge_votes_left_and_right),
        cmocka_unit_test(votes_agree_with_trigonometry),
        cmocka_unit_test(planes_are_greyed_blurred_and_halved),
        cmocka_unit_test(the_grid_covers_four_scales),
        cmocka_unit_test(a_blob_is_found_at_its_place_and_scale),
        cmocka_unit_test(a_straight_edge_has_no_points),
        cmocka_unit_test(the_nearest_word_is_found),
        cmocka_unit_test(each_word_is_the_mean_of_its_patches),
        cmocka_unit_test(few_distinct_patches_become_the_words),
        cmocka_unit_test(bytes_are_pinned_on_any_number_of_threads),
        cmocka_unit_test(any_bytes_are_a_safe_vocabulary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
