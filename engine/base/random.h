/* Seeded random numbers, the same on every machine (SplitMix64: Steele, Lea and Flood, 2014). */
#ifndef STIPPLE_BASE_RANDOM_H
#define STIPPLE_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Any value is a good seed: struct random random = {seed}. */
struct random {
    uint64_t state;
};

uint64_t random_next(struct random *random);

/* From 0 to bound - 1. */
uint32_t random_below(struct random *random, uint32_t bound);

/* From 0 up to, but never, 1. */
double random_unit(struct random *random);

void random_fill(struct random *random, void *bytes, size_t size);
void random_shuffle(struct random *random, uint32_t *items, size_t count);

#endif
