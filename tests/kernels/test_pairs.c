/* The dot products of truncated vectors at every level, and the neighbour lists that are made from them. */
#include "base/random.h"
#include "dupes/compare/compare.h"
#include "support/test.h"

#include <string.h>

enum {
    IMAGES = 2500, /* more than one block */
    BLOCKS = 4
};

/* Some vectors have all their length in two values, which is the nearest that a sum comes to overflowing. */
static struct neighbour_search random_search(size_t count)
{
    struct random random = {1};
    struct neighbour_search search = {0};
    for (size_t i = 0; i < count; i++) {
        int8_t vector[TRUNCATED_VALUES] = {0};
        random_fill(&random, vector, i % 50 < 2 ? 2 : sizeof vector);
        assert_ok(neighbours_add(&search, vector, NULL));
        search.image_count++;
    }
    return search;
}

static int value_of(const struct neighbour_search *search, size_t image, size_t index)
{
    return search->blocks[image / PACKED_ROWS].values[index / 2][image % PACKED_ROWS][index % 2] -
           PACKED_BIAS;
}

static int dot_of(const struct neighbour_search *search, size_t a, size_t b)
{
    int dot = 0;
    for (size_t i = 0; i < TRUNCATED_VALUES; i++)
        dot += value_of(search, a, i) * value_of(search, b, i);
    return dot;
}

static void every_level_gives_the_exact_dots(void **state)
{
    struct neighbour_search search = random_search(BLOCKS * PACKED_ROWS);
    struct pairs_query queries[QUERIES_AT_ONCE] = {0};
    for (size_t q = 0; q < QUERIES_AT_ONCE; q++)
        for (size_t i = 0; i < TRUNCATED_VALUES; i++) {
            queries[q].values[i / 2][i % 2] = queries[q].values[i / 2][i % 2 + 2] =
                (int8_t)value_of(&search, q, i);
            queries[q].total = (int16_t)(queries[q].total + value_of(&search, q, i));
        }
    const int16_t query_thresholds[QUERIES_AT_ONCE] = {900, -100, 0, 5000};
    int16_t row_thresholds[PACKED_ROWS];
    for (size_t r = 0; r < PACKED_ROWS; r++)
        row_thresholds[r] = (int16_t)(60 * r);
    for (size_t level = 0; kernels_at(level); level++)
        for (size_t block = 0; block < BLOCKS; block++) {
            struct block_scores scores;
            assert_int_equal(kernels_at(level)->pairs->find_wanted(queries, query_thresholds,
                                                                   search.blocks + block, row_thresholds, 1,
                                                                   &scores),
                             0);
            for (size_t q = 0; q < QUERIES_AT_ONCE; q++)
                for (size_t r = 0; r < PACKED_ROWS; r++) {
                    const int dot = dot_of(&search, q, block * PACKED_ROWS + r);
                    assert_int_equal(scores.dots[q][r], dot);
                    assert_int_equal(scores.wanted[q] >> r & 1,
                                     dot > query_thresholds[q] || dot > row_thresholds[r]);
                }
        }
    neighbours_release(&search);
}

static void the_lists_hold_the_nearest(void **state)
{
    struct neighbour_search search = random_search(IMAGES);
    for (size_t round = 0; round < neighbours_round_count(&search); round++)
        assert_ok(neighbours_run_round(&search, round, 3, NULL));
    for (size_t image = 0; image < IMAGES; image += 49) {
        const struct neighbours *list = &search.neighbours[image];
        assert_int_equal(list->count, NEIGHBOURS);
        size_t nearer = 0, listed_nearer = 0;
        for (size_t other = 0; other < IMAGES; other++)
            nearer += other != image && dot_of(&search, image, other) > list->dots[NEIGHBOURS - 1];
        for (size_t rank = 0; rank < NEIGHBOURS; rank++) {
            assert_int_equal(list->dots[rank], dot_of(&search, image, list->images[rank]));
            listed_nearer += list->dots[rank] > list->dots[NEIGHBOURS - 1];
        }
        assert_int_equal(nearer, listed_nearer);
    }
    neighbours_release(&search);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_exact_dots),
        cmocka_unit_test(the_lists_hold_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
