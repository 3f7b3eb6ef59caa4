/* The SplitMix64 generator, and the draws and shuffles that are made from it. */
#include "base/random.h"

uint64_t random_next(struct random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

uint32_t random_below(struct random *random, uint32_t bound)
{
    return (uint32_t)(((random_next(random) >> 32) * bound) >> 32);
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

void random_fill(struct random *random, void *bytes, size_t size)
{
    uint8_t *out = bytes;
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(random_next(random) >> 56);
}

void random_shuffle(struct random *random, uint32_t *items, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        const uint32_t pick = random_below(random, (uint32_t)left);
        const uint32_t picked = items[pick];
        items[pick] = items[left - 1];
        items[left - 1] = picked;
    }
}
