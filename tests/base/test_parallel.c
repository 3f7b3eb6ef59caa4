/* The parallel loop runs each task once, and returns a failure. */
#include "support/test.h"

#include "base/parallel.h"

enum {
    TASKS = 1000
};

static stipple_status count_visit(void *context, size_t index, unsigned worker, stipple_error *error)
{
    int *visits = context;
    visits[index]++;
    return worker < 3 ? STIPPLE_OK : FAIL(error, STIPPLE_INVALID, "worker %u", worker);
}

static void runs_every_task_once(void **state)
{
    int visits[TASKS] = {0};
    assert_ok(parallel_for(3, TASKS, count_visit, visits, NULL));
    for (size_t i = 0; i < TASKS; i++)
        assert_int_equal(visits[i], 1);
}

static stipple_status fail_at_seven(void *context, size_t index, unsigned worker, stipple_error *error)
{
    return index == 7 ? FAIL(error, STIPPLE_DAMAGED, "task %zu", index) : STIPPLE_OK;
}

static void returns_the_failure(void **state)
{
    stipple_error error;
    assert_int_equal(parallel_for(4, TASKS, fail_at_seven, NULL, &error), STIPPLE_DAMAGED);
    assert_string_equal(error.message, "task 7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_every_task_once),
        cmocka_unit_test(returns_the_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
