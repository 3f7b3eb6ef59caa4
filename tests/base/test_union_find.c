/* Union-find against a plain table of sets, over seeded random joins. */
#include "support/test.h"

#include "base/random.h"
#include "base/union_find.h"

enum {
    TRIALS = 200,
    MOST_MEMBERS = 64
};

/* The reference: each member's entry is the lowest member of its set. */
static void join_slowly(uint32_t *lowest, size_t count, uint32_t a, uint32_t b)
{
    const size_t kept = size_min(lowest[a], lowest[b]), gone = size_max(lowest[a], lowest[b]);
    for (size_t i = 0; i < count; i++)
        lowest[i] = lowest[i] == gone ? kept : lowest[i];
}

static void each_root_is_the_lowest_member_of_its_set(void **state)
{
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        struct random random = {seed};
        const uint32_t count = 1 + random_below(&random, MOST_MEMBERS);
        uint32_t *parents = union_find_create(count), lowest[MOST_MEMBERS] = {0};
        assert_non_null(parents);
        for (uint32_t i = 0; i < count; i++)
            lowest[i] = i;

        /* Finding a root shortens paths, so few are looked up until the end, to let long paths form. */
        for (uint32_t joins = random_below(&random, 2 * count); joins > 0; joins--) {
            const uint32_t a = random_below(&random, count), b = random_below(&random, count);
            join_slowly(lowest, count, a, b);
            assert_int_equal(union_find_join(parents, a, b), lowest[a]);
        }
        for (uint32_t i = count; i-- > 0;)
            assert_int_equal(union_find_root(parents, i), lowest[i]);
        free(parents);
    }
}

/* Joining neighbours from the top down makes the longest path that there can be. */
static void a_long_path_is_halved_by_each_search(void **state)
{
    const uint32_t count = 1 << 16;
    uint32_t *parents = union_find_create(count);
    assert_non_null(parents);
    for (uint32_t i = count - 1; i > 0; i--)
        union_find_join(parents, i, i - 1);
    for (int search = 0; search < 16; search++)
        assert_int_equal(union_find_root(parents, count - 1), 0);
    assert_int_equal(parents[count - 1], 0);
    free(parents);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_root_is_the_lowest_member_of_its_set),
        cmocka_unit_test(a_long_path_is_halved_by_each_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
