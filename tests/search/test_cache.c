/* Which slices the search cache keeps when not all of them fit. */
#include "support/test.h"

#include "base/random.h"
#include "search/exact/nearest.h"

enum {
    CHUNKS = 10,
    SLICES = 4,
    SLICE_SIZE = CHUNK_ROWS * SLICE_VALUES
};

static const struct space space = {.length = (size_t)SLICES * SLICE_VALUES, .unit = 1};

static void make_slice(size_t index, size_t slice, uint8_t *rows)
{
    random_fill(&(struct random){index * SLICES + slice}, rows, SLICE_SIZE);
}

/* Offers every slice to a cache with room for `room` of them, and counts how many each chunk kept. */
static void fill(size_t room, bool needs_all, size_t kept[CHUNKS])
{
    uint8_t rows[SLICE_SIZE];
    struct slice_cache *cache = slice_cache_create(&space, CHUNKS, room * SLICE_SIZE + 70);
    assert_non_null(cache);
    for (size_t i = 0; i < (size_t)CHUNKS * SLICES; i++) {
        make_slice(i / SLICES, i % SLICES, rows);
        slice_cache_keep(cache, i / SLICES, CHUNK_ROWS, needs_all, i % SLICES, rows);
    }
    for (size_t index = 0; index < CHUNKS; index++)
        for (kept[index] = 0; slice_cache_find(cache, index, kept[index]); kept[index]++) {
            make_slice(index, kept[index], rows);
            assert_memory_equal(slice_cache_find(cache, index, kept[index]), rows, SLICE_SIZE);
        }
    slice_cache_destroy(cache);
}

static void first_slices_are_kept_before_any_later_one(void **state)
{
    for (size_t room = 0; room < 50; room++) {
        size_t kept[CHUNKS];
        fill(room, false, kept);
        for (size_t index = 0; index < CHUNKS; index++)
            assert_int_equal(kept[index], room < CHUNKS ? index < room : room / CHUNKS);
    }
}

static void a_chunk_that_needs_all_keeps_all_or_none(void **state)
{
    for (size_t room = 0; room < 50; room++) {
        size_t kept[CHUNKS];
        fill(room, true, kept);
        for (size_t index = 0; index < CHUNKS; index++)
            assert_int_equal(kept[index], index < room / SLICES ? SLICES : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_slices_are_kept_before_any_later_one),
        cmocka_unit_test(a_chunk_that_needs_all_keeps_all_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
