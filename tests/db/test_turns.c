/* Long work with models, while another program writes. That one never waits, so a lock fails the test. */
#include "db/statement.h"
#include "descriptors/describer.h"
#include "support/pictures.h"
#include "support/test.h"

#include <stipple/stipple.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char path[] = "/tmp/stipple-turns-XXXXXX", second_path[64];
static stipple_catalogue *catalogue;
static const stipple_train_options nearest = {.parameters.kernel = STIPPLE_KERNEL_NEAREST};
static size_t turns;

static void run_sql(const char *file, const char *sql)
{
    sqlite3 *connection;
    assert_int_equal(sqlite3_open(file, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

static bool take_turn(void *file, const char *stage, uint64_t done, uint64_t total)
{
    if (strcmp(stage, "Merging") != 0) {
        run_sql(file, "BEGIN EXCLUSIVE; COMMIT");
        turns++;
    }
    return true;
}

static int fill_catalogue(void **state)
{
    close(mkstemp(path));
    snprintf(second_path, sizeof second_path, "%s.second", path);
    assert_ok(stipple_catalogue_open(path, STIPPLE_CREATE, &catalogue, NULL));
    for (uint8_t i = 0; i < 6; i++) {
        struct image image = pictures_scene(i, SQUARE_SIDE, SQUARE_SIDE);
        struct buffer jpeg = {0};
        assert_ok(codec_make_thumbnail(&image, &jpeg, NULL));
        assert_ok(stipple_learn_frames(catalogue, &(stipple_frame){.bytes = jpeg.bytes, .size = jpeg.size}, 1,
                                       &(stipple_learn_options){.label = i % 2 ? "odd" : "even"},
                                       &(stipple_learn_counts){0}, NULL));
        buffer_release(&jpeg);
        image_release(&image);
    }
    return 0;
}

static int remove_catalogue(void **state)
{
    stipple_catalogue_close(catalogue);
    return unlink(path);
}

static void assert_gave_turns(stipple_status status)
{
    assert_ok(status);
    assert_true(turns > 0);
    turns = 0;
}

static void no_lock_is_held_while_computing(void **state)
{
    stipple_catalogue_set_progress(catalogue, take_turn, path);
    stipple_classifier *classifier;
    assert_gave_turns(stipple_classifier_open(catalogue, NULL, &classifier, NULL));
    stipple_classifier_close(classifier);
    assert_gave_turns(
        stipple_train(catalogue, &(stipple_train_options){.descriptor = "pca-bow-dog"}, NULL, NULL));
    stipple_evaluation evaluation;
    assert_gave_turns(stipple_evaluate(catalogue, NULL, &evaluation, NULL));
    stipple_evaluation_release(&evaluation);
    assert_gave_turns(stipple_export_board(catalogue, second_path, &(stipple_board_options){0},
                                           &(stipple_board_counts){0}, NULL));
    unlink(second_path);

    stipple_catalogue *target;
    assert_ok(stipple_catalogue_open(second_path, STIPPLE_CREATE, &target, NULL));
    stipple_catalogue_set_progress(target, take_turn, second_path);
    assert_gave_turns(stipple_merge(target, &(const char *){path}, 1, &(stipple_merge_counts){0}, NULL));
    stipple_catalogue_close(target);
    unlink(second_path);
}

static bool stop_at_describing(void *context, const char *stage, uint64_t done, uint64_t total)
{
    return strcmp(stage, "describing") != 0;
}

static void a_scan_makes_the_vectors_that_an_interrupted_merge_owes(void **state)
{
    stipple_catalogue *target;
    stipple_merge_counts counts;
    run_sql(path, "UPDATE descriptor_kinds SET version = -version WHERE kind = 'sdpf'");
    assert_ok(stipple_catalogue_open(second_path, STIPPLE_CREATE, &target, NULL));
    stipple_catalogue_set_progress(target, stop_at_describing, NULL);
    assert_int_equal(stipple_merge(target, &(const char *){path}, 1, &counts, NULL), STIPPLE_CANCELLED);
    assert_true(counts.has_rows);
    run_sql(path, "UPDATE descriptor_kinds SET version = -version WHERE kind = 'sdpf'");

    stipple_catalogue_set_progress(target, NULL, NULL);
    assert_ok(stipple_index(target, &(stipple_index_options){0}, NULL, NULL));
    int64_t count = 0;
    assert_ok(store_integer(&target->store, "SELECT count(*) FROM descriptors WHERE kind = 'sdpf'", NO_ARGS,
                            &count, NULL));
    assert_int_equal(count, 6);
    stipple_catalogue_close(target);
    unlink(second_path);
}

static bool retrain_once(void *has_trained, const char *stage, uint64_t done, uint64_t total)
{
    if (*(bool *)has_trained || strcmp(stage, "classifying") != 0)
        return true;
    stipple_catalogue *other;
    run_sql(path, "UPDATE image_labels SET label = 'new ' || label");
    assert_ok(stipple_catalogue_open(path, STIPPLE_WRITE, &other, NULL));
    assert_ok(stipple_train(other, &nearest, NULL, NULL));
    stipple_catalogue_close(other);
    return *(bool *)has_trained = true;
}

static void predictions_are_those_of_a_model_that_is_trained_meanwhile(void **state)
{
    bool has_trained = false;
    stipple_catalogue_set_progress(catalogue, retrain_once, &has_trained);
    assert_ok(stipple_train(catalogue, &nearest, NULL, NULL));
    stipple_prediction_counts counts;
    assert_ok(stipple_predictions_make(catalogue, NULL, NULL, &counts, NULL));
    int64_t fresh = 0;
    assert_ok(store_integer(&catalogue->store,
                            "SELECT count(*) FROM predictions WHERE candidate LIKE 'new %'", NO_ARGS, &fresh,
                            NULL));
    assert_int_equal(fresh, 6);
    assert_int_equal(counts.named + counts.unknown, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_makes_the_vectors_that_an_interrupted_merge_owes),
        cmocka_unit_test(no_lock_is_held_while_computing),
        cmocka_unit_test(predictions_are_those_of_a_model_that_is_trained_meanwhile),
    };
    return cmocka_run_group_tests(tests, fill_catalogue, remove_catalogue);
}
