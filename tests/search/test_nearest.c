/* Exact nearest neighbours in plain memory, against brute force and worked examples. */
#include "support/test.h"

#include "base/memory.h"
#include "base/random.h"
#include "search/exact/nearest.h"

#include <math.h>
#include <string.h>

/* Few distinct vectors, so that many distances tie. */
static uint8_t *random_vectors(struct random *random, const struct space *space, size_t count)
{
    uint8_t *vectors = array_new(count, space_vector_size(space));
    for (size_t row = 0; row < count; row++) {
        struct random values = {random_below(random, 200)};
        for (size_t i = 0; i < space->length; i++) {
            const int8_t value = (int8_t)((int8_t)random_next(&values) / (int)(1 + i / 16) | (i == 0));
            if (space->floats)
                ((float *)vectors)[row * space->length + i] = (float)value / 7;
            else
                vectors[row * space->length + i] = (uint8_t)value;
        }
    }
    return vectors;
}

/* The neighbours are in order, and every other allowed row ranks behind the last. */
static void check_query(const struct space *space, const uint8_t *rows, size_t row_count, const void *query,
                        const struct nearest_request *request, const struct neighbour *found, size_t count)
{
    for (size_t i = 1; i < count; i++)
        assert_true(found[i - 1].sum < found[i].sum ||
                    (found[i - 1].sum == found[i].sum && found[i - 1].id < found[i].id));
    size_t allowed = 0, listed = 0;
    for (int64_t id = 0; id < (int64_t)row_count; id++) {
        if (request->allowed && !id_list_has(request->allowed, id))
            continue;
        allowed++;
        double distance;
        assert_ok(space_distance(space, query, rows + id * space_vector_size(space), &distance, NULL));
        size_t place = 0;
        while (place < count && found[place].id != id)
            place++;
        if (place < count) {
            listed++;
            assert_true(distance == space_distance_of_sum(space, found[place].sum));
        } else if (count) {
            const double last = space_distance_of_sum(space, found[count - 1].sum);
            assert_true(distance > last || (distance == last && id > found[count - 1].id));
        }
    }
    assert_int_equal(listed, count);
    assert_int_equal(count, size_min(allowed, request->k));
}

static void agrees_with_brute_force(void **state)
{
    struct random random = {1};
    for (int round = 0; round < 96; round++) {
        const struct space space = {1 + random_below(&random, 300), round & 1, round & 2, 1, false};
        const size_t row_count = random_below(&random, 900);
        struct id_list allowed = {0};
        for (size_t i = random_below(&random, round & 8 ? 4 : 200); i > 0; i--)
            assert_ok(id_list_add(&allowed, (int64_t)random_below(&random, 1000) - 5, NULL));
        id_list_sort(&allowed);

        const size_t query_count = round % 5 ? 1 + random_below(&random, 3) : 40;
        uint8_t *rows = random_vectors(&random, &space, row_count);
        uint8_t *queries = random_vectors(&random, &space, query_count);
        const struct nearest_request request = {
            .queries = queries,
            .query_count = query_count,
            .k = round % 7 ? random_below(&random, 30) : SIZE_MAX,
            .allowed = round & 4 ? &allowed : NULL,
            .threads = 1 + round % 3,
        };
        struct nearest_result result;
        assert_ok(nearest_among(&space, rows, row_count, &request, &result, NULL));
        for (size_t q = 0; q < query_count; q++)
            check_query(&space, rows, row_count, queries + q * space_vector_size(&space), &request,
                        result.count ? result.neighbours + q * result.stride : NULL, result.count);
        free(result.neighbours);
        id_list_release(&allowed);
        free(queries);
        free(rows);
    }
}

static void pages_continue_the_ranking(void **state)
{
    struct random random = {2};
    const struct space space = {.length = 100, .unit = 1};
    uint8_t *rows = random_vectors(&random, &space, 700);
    struct nearest_request request = {.queries = rows, .query_count = 1, .k = 700};
    struct nearest_result whole, page;
    assert_ok(nearest_among(&space, rows, 700, &request, &whole, NULL));
    request.k = 9;
    for (size_t done = 1; done <= 700; done += 9) {
        request.after = &whole.neighbours[done - 1];
        assert_ok(nearest_among(&space, rows, 700, &request, &page, NULL));
        assert_int_equal(page.count, size_min(9, 700 - done));
        for (size_t i = 0; i < page.count; i++)
            assert_int_equal(page.neighbours[i].id, whole.neighbours[done + i].id);
        free(page.neighbours);
    }
    free(whole.neighbours);
    free(rows);
}

static double distance_in(struct space space, const void *a, const void *b)
{
    double distance = -1;
    assert_ok(space_distance(&space, a, b, &distance, NULL));
    return distance;
}

static void distances_match_worked_examples(void **state)
{
    const int8_t bytes[][2] = {{3, 0}, {0, 4}, {-128, -128}, {127, 127}};
    assert_near(distance_in((struct space){2, false, false, 256, false}, bytes[0], bytes[1]), 5.0 / 256, 0);
    assert_near(distance_in((struct space){2, false, false, 1, false}, bytes[2], bytes[3]), 255 * sqrt(2),
                1e-12);
    assert_near(distance_in((struct space){2, false, true, 1, false}, bytes[2], bytes[3]), 2, 1e-6);
    const float floats[][2] = {{1.5F, 0}, {0, 2}, {3e38F, 3e38F}, {1e-44F, 0}};
    assert_near(distance_in((struct space){2, true, false, 1, false}, floats[0], floats[1]), 2.5, 0);
    assert_near(distance_in((struct space){2, true, true, 1, false}, floats[0], floats[1]), 1, 0);
    assert_near(distance_in((struct space){2, true, true, 1, false}, floats[2], floats[3]), 1 - sqrt(0.5),
                1e-6);
}

static void rounded_sums_bound_the_cosine_closely(void **state)
{
    struct random random = {3};
    for (int round = 0; round < 500; round++) {
        struct space space = {.length = 1 + random_below(&random, round % 9 ? 8 : SPACE_LONGEST_ROUNDED),
                              .floats = true,
                              .cosine = true};
        float pair[2 * SPACE_LONGEST_ROUNDED];
        for (size_t i = 0; i < space.length; i++) {
            pair[i] = (float)(random_unit(&random) - 0.5);
            pair[space.length + i] = pair[i] + (float)(random_unit(&random) - 0.5) / (float)(1 + round % 50);
        }
        const double distance = distance_in(space, pair, pair + space.length);
        space.rounded = true;
        uint8_t *bytes;
        assert_ok(space_prepare_all(&space, pair, 2, &bytes, NULL));
        const double least =
            space_least_distance(&space, space_sum(&space, bytes, bytes + space_prepared_size(&space)));
        assert_true(least <= distance);
        assert_near(sqrt(2 * least), sqrt(2 * distance), 2.1 / 32);
        free(bytes);
    }
}

static void vectors_without_distances_are_refused_or_passed_over(void **state)
{
    const struct space space = {.length = 2, .floats = true, .cosine = true, .unit = 1};
    const float rows[][2] = {{0, 0}, {NAN, 1}, {1, INFINITY}, {1, 2}};
    struct nearest_result result;
    for (size_t i = 0; i < 4; i++) {
        const struct nearest_request request = {.queries = rows[i], .query_count = 1, .k = 4};
        assert_int_equal(nearest_among(&space, rows, 4, &request, &result, NULL),
                         i < 3 ? STIPPLE_INVALID : STIPPLE_OK);
    }
    assert_int_equal(result.count, 1);
    assert_int_equal(result.neighbours[0].id, 3);
    free(result.neighbours);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_brute_force),
        cmocka_unit_test(pages_continue_the_ranking),
        cmocka_unit_test(distances_match_worked_examples),
        cmocka_unit_test(rounded_sums_bound_the_cosine_closely),
        cmocka_unit_test(vectors_without_distances_are_refused_or_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
