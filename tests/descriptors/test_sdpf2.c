#include "descriptors/sdpf2/sdpf2.h"

#include "base/random.h"
#include "support/test.h"

static _Alignas(64) uint8_t scratch[SDPF2_SCRATCH_SIZE];
static uint8_t rgb[SQUARE_SIDE * SQUARE_SIDE * 3];
static const struct image square = {SQUARE_SIDE, SQUARE_SIDE, rgb};

static void every_level_gives_the_scalar_features(void **state)
{
    (void)state;
    random_fill(&(struct random){1}, rgb, sizeof rgb);
    struct sdpf2_features expected, features;
    sdpf2_features(kernels_at(0), &square, scratch, &expected);
    for (size_t level = 1; kernels_at(level); level++) {
        sdpf2_features(kernels_at(level), &square, scratch, &features);
        assert_memory_equal(&features, &expected, sizeof expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_level_gives_the_scalar_features)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
