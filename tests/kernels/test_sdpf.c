/* Every level of the sdpf kernels gives the scalar bytes. */
#include "base/random.h"
#include "descriptors/sdpf/sdpf.h"
#include "support/test.h"

#include <string.h>

struct results {
    struct sdpf_stages stages;
    size_t count;
    int8_t roots[SDPF_PATTERNS];
};

static void run(const struct kernels *kernels, const uint8_t *rgb, struct results *results)
{
    struct sdpf_stages *stages = &results->stages;
    memset(results, 0x5A, sizeof *results);
    kernels->sdpf_dither->dither(rgb, &sdpf_dither_shares, stages->colours);
    kernels->sdpf->sort_patterns(stages->colours, &stages->patterns);
    kernels->sdpf->hessian(&stages->patterns, &stages->dissimilarities, stages->strengths);
    results->count = kernels->sdpf->suppress(stages->strengths, stages->places);
    kernels->sdpf->root_shares(stages->places, results->count, 9001, DESCRIPTOR_SCALE, results->roots);
}

static void levels_agree(void **state)
{
    static uint8_t unaligned[3 * SQUARE_SIDE * SQUARE_SIDE + 1];
    static struct results expected, actual;
    const uint8_t masks[] = {0xFF, 0x00, 0x1F, 0x87, 0xC0, 0xF0};
    for (size_t seed = 0; seed < 24; seed++) {
        random_fill(&(struct random){seed}, unaligned, sizeof unaligned);
        for (size_t i = 0; i < sizeof unaligned; i++)
            unaligned[i] = (unaligned[i] & masks[seed % 6]) ^ (seed % 12 < 6 ? 0 : 0xFF);
        run(kernels_at(0), unaligned + 1, &expected);
        for (size_t level = 1; kernels_at(level); level++) {
            run(kernels_at(level), unaligned + 1, &actual);
            assert_memory_equal(&actual, &expected, sizeof expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(levels_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
