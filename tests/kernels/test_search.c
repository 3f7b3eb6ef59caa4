/* The search kernels at every level, against exact sums and the scalar level. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/families/search.h"

#include <math.h>
#include <string.h>

enum {
    MOST_QUERIES = 23,
    QUERY_STRIDE = SLICE_VALUES + 3
};

static uint32_t plain_squares(const int8_t *a, const int8_t *b)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < SLICE_VALUES; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

static void bulk_sums_are_exact_at_every_level(void **state)
{
    struct random random = {1};
    for (size_t row_count = 1; row_count <= CHUNK_ROWS; row_count++) {
        const size_t query_count = 1 + random_below(&random, MOST_QUERIES);
        int8_t queries[MOST_QUERIES * QUERY_STRIDE], *rows = array_new(row_count, SLICE_VALUES);
        random_fill(&random, queries, sizeof queries);
        random_fill(&random, rows, row_count * SLICE_VALUES);
        memset(queries, INT8_MIN, SLICE_VALUES);
        memset(rows, row_count % 2 ? INT8_MAX : INT8_MIN, SLICE_VALUES);
        for (size_t level = 0; kernels_at(level); level++) {
            uint32_t sums[MOST_QUERIES][CHUNK_ROOM] = {{0}};
            const int8_t *query_list[MOST_QUERIES];
            uint32_t *sum_list[MOST_QUERIES];
            for (size_t q = 0; q < MOST_QUERIES; q++) {
                query_list[q] = queries + q * QUERY_STRIDE;
                sum_list[q] = sums[q];
            }
            for (int pass = 0; pass < 2; pass++)
                kernels_at(level)->search->add_all_bytes(query_list, query_count, rows, row_count, sum_list);
            for (size_t q = 0; q < query_count; q++)
                for (size_t r = 0; r < row_count; r++)
                    assert_int_equal(sums[q][r],
                                     2 * plain_squares(queries + q * QUERY_STRIDE, rows + r * SLICE_VALUES));
        }
        free(rows);
    }
}

struct outcome {
    size_t count;
    uint8_t kept[CHUNK_ROOM];
    uint32_t sums[CHUNK_ROOM];
};

/* Keeps some random sums, and adds a random slice to them. */
static struct outcome keep_and_add(const struct search_kernels *kernels, size_t row_count, bool floats)
{
    struct random random = {row_count};
    float values[(CHUNK_ROWS + 1) * SLICE_VALUES];
    struct outcome outcome = {0};
    for (size_t r = 0; r < CHUNK_ROOM; r++)
        outcome.sums[r] = floats ? 0x40000000 + random_below(&random, 1 << 26)
                                 : 0x7ff00000 + random_below(&random, 1 << 22);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)random_unit(&random);

    const uint32_t limit = outcome.sums[0];
    outcome.count = kernels->keep_below(outcome.sums, row_count, limit, outcome.kept);
    assert_int_equal(kernels->count_below(outcome.sums, row_count, limit), outcome.count);
    outcome.count = (floats ? kernels->add_floats : kernels->add_bytes)(
        values, values + SLICE_VALUES, outcome.kept, outcome.count, limit, outcome.sums);
    size_t below = 0;
    for (size_t r = 0; r < row_count; r++)
        if (outcome.sums[r] < limit)
            assert_int_equal(outcome.kept[below++], r);
    assert_int_equal(outcome.count, below);
    return outcome;
}

static void later_slices_match_the_scalar_level(void **state)
{
    for (size_t row_count = 0; row_count <= CHUNK_ROWS; row_count++)
        for (int floats = 0; floats < 2; floats++) {
            const struct outcome expected = keep_and_add(kernels_at(0)->search, row_count, floats);
            for (size_t level = 1; kernels_at(level); level++) {
                const struct outcome outcome = keep_and_add(kernels_at(level)->search, row_count, floats);
                assert_memory_equal(outcome.sums, expected.sums, sizeof outcome.sums);
            }
        }
}

static void scaling_matches_the_scalar_level(void **state)
{
    enum {
        STRIDE = SLICE_VALUES + 5,
        SLICES = 7
    };
    float expected[SLICES * STRIDE], values[SLICES * STRIDE];
    double expected_squares = 0;
    int8_t expected_bytes[SLICE_VALUES];
    for (size_t level = 0; kernels_at(level); level++) {
        const struct search_kernels *kernels = kernels_at(level)->search;
        struct random random = {1};
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = (float)random_unit(&random) - 0.5F;
        const double squares = kernels->sum_squares(values, SLICES, STRIDE);
        kernels->scale(values, SLICES, STRIDE, 3 / squares);
        assert_near(kernels->sum_squares(values, SLICES, STRIDE), 9 / squares, 1e-7);
        int8_t bytes[SLICE_VALUES];
        kernels->round(values, 4000, bytes);
        for (size_t i = 0; i < SLICE_VALUES; i++)
            assert_near(bytes[i], fmax(-128, fmin(values[i] * 4000.0, 127)), 0.501);
        if (level == 0) {
            memcpy(expected_bytes, bytes, sizeof bytes);
            memcpy(expected, values, sizeof values);
            expected_squares = squares;
        }
        assert_memory_equal(bytes, expected_bytes, sizeof bytes);
        assert_true(squares == expected_squares);
        assert_memory_equal(values, expected, sizeof values);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bulk_sums_are_exact_at_every_level),
        cmocka_unit_test(later_slices_match_the_scalar_level),
        cmocka_unit_test(scaling_matches_the_scalar_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
