/* Gathers the families of one level into kernels_scalar, kernels_avx2 and so on. */
#include "kernels/kernels.h"

#define QUOTED(word) #word
#define LEVEL_NAME(level) QUOTED(level)

#define KERNEL_FAMILY(family) extern const struct family##_kernels LEVEL_SYMBOL(family##_kernels);
#include "kernel_families.inc"
#undef KERNEL_FAMILY

const struct kernels LEVEL_SYMBOL(kernels) = {
    .level = LEVEL_NAME(KERNEL_LEVEL),
#define KERNEL_FAMILY(family) .family = &LEVEL_SYMBOL(family##_kernels),
#include "kernel_families.inc"
#undef KERNEL_FAMILY
};
