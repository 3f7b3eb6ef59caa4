/* Dot products of bytes are exact at every level, for any shape and for extreme values. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/families/vector.h"

#include <stipple/limits.h>

#include <string.h>

static void check_dots(const int8_t *queries, size_t query_count, const int8_t *rows, size_t row_count,
                       size_t length)
{
    const size_t count = query_count * row_count;
    int32_t *dots = array_new(count + 1, sizeof *dots);
    for (size_t level = 0; kernels_at(level); level++) {
        memset(dots, 1, (count + 1) * sizeof *dots);
        kernels_at(level)->vector->dots(queries, query_count, rows, row_count, length, dots);
        for (size_t pair = 0; pair < count; pair++) {
            int64_t expected = 0;
            for (size_t i = 0; i < length; i++)
                expected += queries[pair / row_count * length + i] * rows[pair % row_count * length + i];
            assert_int_equal(dots[pair], expected);
        }
        assert_int_equal(dots[count], 0x01010101);
    }
    free(dots);
}

static void every_level_is_exact_at_any_shape(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 300; round++) {
        const size_t length = random_below(&random, round % 3 ? 70 : 1100);
        const size_t query_count = random_below(&random, 9);
        const size_t row_count = random_below(&random, round % 30 ? 14 : 400);
        int8_t *queries = array_new(query_count, length), *rows = array_new(row_count, length);
        random_fill(&random, queries, query_count * length);
        random_fill(&random, rows, row_count * length);
        check_dots(queries, query_count, rows, row_count, length);
        free(queries);
        free(rows);
    }
}

static void extreme_values_do_not_saturate(void **state)
{
    const size_t length = STIPPLE_MAX_VECTOR_LENGTH, count = 5;
    int8_t *vectors = array_new(count, length);
    for (size_t i = 0; i < count; i++)
        memset(vectors + i * length, i % 2 ? INT8_MAX : INT8_MIN, length);
    check_dots(vectors, count, vectors, count, length);
    free(vectors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_is_exact_at_any_shape),
        cmocka_unit_test(extreme_values_do_not_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
