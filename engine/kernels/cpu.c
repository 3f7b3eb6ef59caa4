/* Finds which kernel tables this CPU can run, and chooses one. */
#include "kernels/kernels.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

extern const struct kernels kernels_scalar, kernels_avx2, kernels_avx512, kernels_neon, kernels_neon_dot;

enum {
    MOST_LEVELS = 3
};

static const struct kernels *levels[MOST_LEVELS];
static size_t level_count;
static const struct kernels *chosen;
static pthread_once_t detected = PTHREAD_ONCE_INIT;

static void add_vector_levels(void)
{
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return;
    levels[level_count++] = &kernels_avx2;
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vnni"))
        levels[level_count++] = &kernels_avx512;
#elif defined(__aarch64__)
    levels[level_count++] = &kernels_neon;
    if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
        levels[level_count++] = &kernels_neon_dot;
#elif defined(__ARM_PCS_VFP)
    if (getauxval(AT_HWCAP) & HWCAP_ARM_NEON)
        levels[level_count++] = &kernels_neon;
#endif
}

static void detect(void)
{
    levels[level_count++] = &kernels_scalar;
    add_vector_levels();

    const char *cap = getenv("STIPPLE_CPU");
    for (size_t i = 0; i < level_count; i++) {
        chosen = levels[i];
        if (cap && strcasecmp(cap, chosen->level) == 0)
            break;
    }
}

const struct kernels *kernels_get(void)
{
    pthread_once(&detected, detect);
    return chosen;
}

const struct kernels *kernels_at(size_t index)
{
    pthread_once(&detected, detect);
    return index < level_count ? levels[index] : NULL;
}
