/* Adds descriptors as docs/architecture.md says, and indexes, searches and trains with them. */
#include "db/statement.h"
#include "descriptors/describer.h"
#include "support/pictures.h"
#include "support/test.h"

#include <stipple/classify.h>
#include <stipple/index.h>
#include <stipple/search.h>
#include <stipple/sql.h>

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SIDE = 224,
    CHANNELS = 3,
    SHADES = 6, /* photos of each colour */
    PHOTOS = CHANNELS * SHADES
};

static struct {
    int opened, closed;
    size_t largest_batch;
    bool fails_to_open, fails_to_describe;
} spy;

static stipple_status open_network(const struct descriptor *descriptor, const void *vocabulary, void **state,
                                   stipple_error *error)
{
    if (spy.fails_to_open)
        return FAIL(error, STIPPLE_IO, "the weights are missing");
    float *weight = *state = malloc(sizeof *weight);
    assert_non_null(weight);
    *weight = 1.0F / (255 * SIDE * SIDE);
    spy.opened++;
    return STIPPLE_OK;
}

static void close_network(void *state)
{
    spy.closed++;
    free(state);
}

/* The mean of each channel. */
static stipple_status run_network(const struct descriptor_batch *batch, stipple_error *error)
{
    if (spy.fails_to_describe)
        return FAIL(error, STIPPLE_UNSUPPORTED, "the network failed");
    spy.largest_batch = size_max(spy.largest_batch, batch->count);
    float *vectors = batch->vectors;
    for (size_t i = 0; i < batch->count; i++) {
        const struct image *square = &batch->squares[i];
        uint32_t sums[CHANNELS] = {0};
        for (size_t at = 0; at < (size_t)CHANNELS * square->width * square->height; at++)
            sums[at % CHANNELS] += square->rgb[at];
        for (size_t channel = 0; channel < CHANNELS; channel++)
            *vectors++ = (float)sums[channel] * *(const float *)batch->state;
    }
    return STIPPLE_OK;
}

static const struct descriptor network = {
    .name = "network",
    .version = 1,
    .type = STIPPLE_FLOAT32,
    .metric = STIPPLE_COSINE,
    .length = CHANNELS,
    .input = {SIDE, FIT_CENTRE_CROP},
    .batch_size = 4,
    .is_augmented = true,
    .open = open_network,
    .close = close_network,
    .describe = run_network,
};

static const char *const colours[CHANNELS] = {"red", "green", "blue"};
static char folder[] = "/tmp/stipple-registry-XXXXXX";
static stipple_catalogue *catalogue;

/* A square of one colour between white margins, which the crop leaves out. */
static void save_photo(const char *path, size_t channel, int level)
{
    struct image image = pictures_plain(255, 255, 255, 2 * SIDE, SIDE);
    for (size_t at = 0; at < (size_t)CHANNELS * image.width * image.height; at++)
        if ((at / CHANNELS + 3 * SIDE / 2) % image.width < SIDE)
            image.rgb[at] = at % CHANNELS == channel ? level : 255 - level;
    struct buffer png = pictures_png(&image);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(png.bytes, 1, png.size, file), png.size);
    assert_int_equal(fclose(file), 0);
    buffer_release(&png);
    image_release(&image);
}

static const char *photo_path(size_t photo)
{
    static char path[32];
    snprintf(path, sizeof path, "%s/%zu.png", colours[photo / SHADES], photo % SHADES);
    return path;
}

static int make_photos(void **state)
{
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    for (size_t photo = 0; photo < PHOTOS; photo++) {
        mkdir(colours[photo / SHADES], 0700);
        save_photo(photo_path(photo), photo / SHADES, 255 - 10 * (int)(photo % SHADES));
    }
    return 0;
}

static int remove_photos(void **state)
{
    for (size_t photo = 0; photo < PHOTOS; photo++)
        unlink(photo_path(photo));
    for (size_t colour = 0; colour < CHANNELS; colour++)
        rmdir(colours[colour]);
    return rmdir(folder);
}

/* On one thread, since the spy has no lock. */
static int open_catalogue(void **state)
{
    memset(&spy, 0, sizeof spy);
    assert_ok(stipple_catalogue_open("stipple.db", STIPPLE_CREATE, &catalogue, NULL));
    stipple_catalogue_set_threads(catalogue, 1);
    return 0;
}

static int remove_catalogue(void **state)
{
    stipple_catalogue_close(catalogue);
    assert_int_equal(spy.closed, spy.opened);
    return unlink("stipple.db");
}

static stipple_status index_with(const char *descriptor, stipple_error *error)
{
    const stipple_index_options options = {
        .paths = colours, .path_count = CHANNELS, .label_from_folder = STIPPLE_ON, .descriptor = descriptor};
    return stipple_index(catalogue, &options, &(stipple_index_counts){0}, error);
}

static int64_t query(const char *sql)
{
    int64_t value = 0;
    assert_ok(store_integer(&catalogue->store, sql, NO_ARGS, &value, NULL));
    return value;
}

static void a_new_kind_indexes_searches_and_trains(void **state)
{
    assert_ok(registry_add(catalogue, &network, NULL));
    assert_ok(index_with("network", NULL));
    assert_int_equal(query("SELECT count(*) FROM descriptors WHERE kind = 'network' AND length(vector) = 12"),
                     PHOTOS);
    assert_int_equal(spy.largest_batch, network.batch_size);

    stipple_describer *describer;
    stipple_error outcome;
    float vector[CHANNELS];
    assert_ok(stipple_describer_create(catalogue, "network", &describer, NULL));
    stipple_describe_files(describer, &(const char *){"green/0.png"}, 1, 1, vector, &outcome);
    stipple_describer_destroy(describer);
    assert_ok(outcome.status);
    assert_near(vector[0], 0, 0.01);
    assert_near(vector[1], 1, 0.01);

    stipple_neighbour nearest;
    size_t found = 0;
    const stipple_search search = {.kind = "network", .vectors = vector, .count = 1, .k = 1};
    assert_ok(stipple_search_images(catalogue, &search, &nearest, &found, NULL));
    assert_int_equal(found, 1);
    assert_int_equal(nearest.image_id, query("SELECT image_id FROM photos WHERE path GLOB '*/green/0.png'"));

    stipple_classifier *classifier;
    stipple_answer answer;
    assert_ok(stipple_train(catalogue, &(stipple_train_options){.descriptor = "network"}, NULL, NULL));
    assert_ok(stipple_classifier_open(catalogue, NULL, &classifier, NULL));
    assert_ok(stipple_classify(classifier, vector, 1, 1, &answer, NULL));
    assert_string_equal(answer.label, "green");
    stipple_classifier_close(classifier);
    assert_int_equal(spy.opened, 1);
}

static void sql_functions_use_the_kind_that_the_handle_has_open(void **state)
{
    assert_ok(registry_add(catalogue, &network, NULL));
    assert_ok(index_with("network", NULL));
    assert_ok(stipple_sql_run(
        catalogue,
        "CREATE TABLE asked AS SELECT stipple_describe(readfile('green/0.png'), 'network') AS vector", NULL,
        NULL, NULL));
    assert_int_equal(query("SELECT image_id FROM asked, stipple_nearest(asked.vector, 1, 'network')"),
                     query("SELECT image_id FROM photos WHERE path GLOB '*/green/0.png'"));
    assert_int_equal(spy.opened, 1);
}

static void a_failure_is_passed_on_and_the_next_scan_resumes(void **state)
{
    stipple_error error;
    assert_ok(registry_add(catalogue, &network, NULL));
    spy.fails_to_open = true;
    assert_int_equal(index_with("network", &error), STIPPLE_IO);
    assert_string_equal(error.message, "the weights are missing");
    spy.fails_to_open = false;
    spy.fails_to_describe = true;
    assert_int_equal(index_with("network", &error), STIPPLE_UNSUPPORTED);
    assert_string_equal(error.message, "the network failed");
    spy.fails_to_describe = false;
    assert_ok(index_with(NULL, NULL));
    assert_int_equal(query("SELECT count(*) FROM descriptors WHERE kind = 'network'"), PHOTOS);
}

/* Half of them take a scan's own pictures, and half need a decoding of their own. */
static void any_number_of_kinds_are_stored_and_upgraded(void **state)
{
    static struct descriptor many[12];
    static char names[COUNT_OF(many)][8];
    for (size_t i = 0; i < COUNT_OF(many); i++) {
        snprintf(names[i], sizeof names[i], "net%zu", i);
        many[i] = network;
        many[i].name = names[i];
        many[i].is_always_stored = true;
        if (i % 2)
            many[i].input = sdpf2_descriptor.input;
        assert_ok(registry_add(catalogue, &many[i], NULL));
    }
    assert_ok(index_with(NULL, NULL));
    assert_int_equal(query("SELECT count(*) FROM descriptors WHERE kind GLOB 'net*'"),
                     COUNT_OF(many) * PHOTOS);

    for (size_t i = 0; i < COUNT_OF(many); i++)
        many[i].version++;
    assert_ok(index_with(NULL, NULL));
    assert_int_equal(query("SELECT count(*) FROM descriptor_kinds WHERE version = 2"), COUNT_OF(many));
}

static void unsound_descriptors_and_joins_are_refused(void **state)
{
    struct descriptor unsound = network;
    unsound.version = IMPORTED_VERSION;
    assert_int_equal(registry_add(catalogue, &unsound, NULL), STIPPLE_INVALID);
    assert_int_equal(registry_add(catalogue, &sdpf_descriptor, NULL), STIPPLE_INVALID);
    assert_ok(registry_add(catalogue, &network, NULL));
    assert_int_equal(index_with("sdpf2+network", NULL), STIPPLE_INVALID);
}

static void an_imported_kind_is_not_taken_for_a_descriptor_of_its_name(void **state)
{
    assert_ok(index_with(NULL, NULL));
    query("INSERT INTO descriptor_kinds VALUES (NULL, 'pca-bow', 0, 'int8', 2, 'l2')");
    query("INSERT INTO descriptors SELECT id, 'pca-bow', x'0304' FROM images");
    assert_ok(index_with("pca-bow", NULL));
    assert_ok(stipple_train(catalogue, &(stipple_train_options){.descriptor = "pca-bow"}, NULL, NULL));
    assert_int_equal(query("SELECT count(*) FROM descriptors WHERE vector = x'0304'"), PHOTOS);
    assert_int_equal(query("SELECT count(*) FROM models WHERE options GLOB '*gaussian*'"), 0);

    double distance = 0;
    assert_ok(stipple_distance(catalogue, "pca-bow", "\3\4", "\0\0", &distance, NULL));
    assert_near(distance, 5, 1e-9);
    assert_int_equal(index_with("sdpf2+pca-bow", NULL), STIPPLE_INVALID);
}

static void one_with_the_name_of_an_always_stored_kind_is_left_untouched(void **state)
{
    stipple_error error;
    query("INSERT INTO descriptor_kinds VALUES (NULL, 'sdpf', 0, 'int8', 256, 'l2')");
    assert_int_equal(index_with(NULL, &error), STIPPLE_UNSUPPORTED);
    assert_non_null(strstr(error.message, "were imported"));
    assert_int_equal(query("SELECT count(*) FROM descriptor_kinds WHERE version = 0"), 1);
    query("UPDATE descriptor_kinds SET kind = 'my-sdpf' WHERE kind = 'sdpf'");
    assert_ok(index_with(NULL, NULL));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_catalogue, remove_catalogue)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_new_kind_indexes_searches_and_trains),
        TEST(sql_functions_use_the_kind_that_the_handle_has_open),
        TEST(a_failure_is_passed_on_and_the_next_scan_resumes),
        TEST(any_number_of_kinds_are_stored_and_upgraded),
        TEST(unsound_descriptors_and_joins_are_refused),
        TEST(an_imported_kind_is_not_taken_for_a_descriptor_of_its_name),
        TEST(one_with_the_name_of_an_always_stored_kind_is_left_untouched),
    };
    return cmocka_run_group_tests(tests, make_photos, remove_photos);
}
