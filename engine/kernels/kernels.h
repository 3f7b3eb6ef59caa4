/*
 * The table of hot loops.
 *
 * Each file in families/ is plain C that is compiled once for each instruction set, and defines one struct
 * of function pointers with LEVEL_SYMBOL. Where intrinsics measurably win, the file takes that one function
 * from a header in x86/ or arm/, under KERNELS_AVX2, KERNELS_AVX512 or KERNELS_NEON. Every level gives the
 * same bytes as the scalar one.
 */
#ifndef STIPPLE_KERNELS_H
#define STIPPLE_KERNELS_H

#include <stddef.h>

struct kernels {
    const char *level;
#define KERNEL_FAMILY(family) const struct family##_kernels *family;
#include "kernel_families.inc"
#undef KERNEL_FAMILY
};

/* The best table that this CPU runs, capped by $STIPPLE_CPU. Fetch it once, outside the loop. */
const struct kernels *kernels_get(void);

/* The tables that this CPU runs, from the scalar one at 0; NULL past the last. */
const struct kernels *kernels_at(size_t index);

/* `name` with the suffix of the level being compiled, such as vector_kernels_avx2. */
#define LEVEL_SYMBOL(name) LEVEL_JOIN(name, KERNEL_LEVEL)
#define LEVEL_JOIN(name, level) LEVEL_PASTE(name, level)
#define LEVEL_PASTE(name, level) name##_##level

#endif
