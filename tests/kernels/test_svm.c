/* The svm kernels at every level, against their formulas and the scalar bytes. */
#include "support/test.h"

#include "base/random.h"
#include "kernels/families/svm.h"

#include <math.h>
#include <string.h>

enum {
    MOST = 70
};

struct inputs {
    int32_t dots[MOST];
    uint32_t norms[MOST];
    uint8_t narrow[MOST];
    uint16_t wide[MOST];
    double values[MOST];
};

/* Each array has room to spare, so that a stray write shows. */
struct outputs {
    uint32_t distances[MOST + 1];
    uint32_t minimum;
    double polynomial[MOST + 1];
    double gaussian[MOST + 1];
    double sums[3];
};

static void compute(const struct svm_kernels *svm, const struct inputs *in, size_t count, uint32_t degree,
                    struct outputs *out)
{
    memset(out, 1, sizeof *out);
    svm->distances(in->dots, in->norms, 70000, count, out->distances);
    out->minimum = svm->minimum(in->norms, count);
    svm->polynomial(in->dots, count, 1. / 65536, 1, degree, out->polynomial);
    svm->gaussian(in->norms, count, degree * 1e-5, out->gaussian);
    out->sums[0] = svm->weigh_narrow(in->narrow, in->values, count);
    out->sums[1] = svm->weigh_wide(in->wide, in->values, count);
    out->sums[2] = svm->weigh_exact(in->values, in->values, count);
}

static void check_against_formulas(const struct inputs *in, size_t count, uint32_t degree,
                                   const struct outputs *out)
{
    double sums[3] = {0}, minimum = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(out->distances[i], 70000 + (int64_t)in->norms[i] - 2 * (int64_t)in->dots[i]);
        assert_near(out->polynomial[i], pow(in->dots[i] / 65536. + 1, degree), 1e-12);
        assert_near(out->gaussian[i] / exp(degree * -1e-5 * in->norms[i]), 1, 1e-10);
        minimum = fmin(minimum, in->norms[i]);
        sums[0] += in->narrow[i] * in->values[i];
        sums[1] += in->wide[i] * in->values[i];
        sums[2] += in->values[i] * in->values[i];
    }
    assert_int_equal(out->minimum, minimum);
    for (size_t i = 0; i < 3; i++)
        assert_near(out->sums[i], sums[i], 1e-8);
}

static void every_level_gives_the_formulas_with_the_same_bytes(void **state)
{
    struct random random = {1};
    for (size_t round = 0; round < 300; round++) {
        struct inputs in;
        random_fill(&random, &in, sizeof in);
        for (size_t i = 0; i < MOST; i++) {
            in.dots[i] %= 30000;
            in.norms[i] %= 3000000;
            in.values[i] = random_unit(&random) - 0.5;
        }
        const size_t count = round % MOST;
        const uint32_t degree = 1 + random_below(&random, 6);
        struct outputs scalar, other;
        compute(kernels_at(0)->svm, &in, count, degree, &scalar);
        check_against_formulas(&in, count, degree, &scalar);
        for (size_t level = 1; kernels_at(level); level++) {
            compute(kernels_at(level)->svm, &in, count, degree, &other);
            assert_memory_equal(&scalar, &other, sizeof scalar);
        }
    }
}

static void the_gaussian_runs_from_one_to_nothing(void **state)
{
    const uint32_t distances[] = {0, UINT32_MAX};
    for (size_t level = 0; kernels_at(level); level++) {
        double values[2];
        kernels_at(level)->svm->gaussian(distances, 2, 0.5, values);
        assert_true(values[0] == 1 && values[1] >= 0 && values[1] < 1e-300);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_level_gives_the_formulas_with_the_same_bytes),
        cmocka_unit_test(the_gaussian_runs_from_one_to_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
