/* Arithmetic that every vector unit can do on 16-bit lanes. None of them can divide. */
#ifndef STIPPLE_KERNELS_SDPF2_LANES_H
#define STIPPLE_KERNELS_SDPF2_LANES_H

#include "kernels/families/sdpf2.h"

#include <stdlib.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE int16_t least(int16_t a, int16_t b)
{
    return (int16_t)(a < b ? a : b);
}

static ALWAYS_INLINE int16_t most(int16_t a, int16_t b)
{
    return (int16_t)(a > b ? a : b);
}

static ALWAYS_INLINE int16_t clamp(int16_t value, int16_t low, int16_t high)
{
    return least(most(value, low), high);
}

static ALWAYS_INLINE int16_t magnitude(int16_t value)
{
    return (int16_t)abs(value);
}

static ALWAYS_INLINE int16_t with_sign(int16_t value, int16_t of)
{
    const int16_t sign = (int16_t)(of >> 15);
    return (int16_t)((value ^ sign) - sign);
}

/* a * b / 65536. */
static ALWAYS_INLINE int16_t high_product(int16_t a, int16_t b)
{
    return (int16_t)((a * b) >> 16);
}

/* The product of two shares, of which one is below SDPF2_ONE. */
static ALWAYS_INLINE int16_t share_product(int16_t a, int16_t b)
{
    return (int16_t)((uint16_t)(a * b + SDPF2_ONE / 2) >> 8);
}

/* The first `bits` binary places of part / whole, by long division. 0 <= part <= whole < 16384. */
static ALWAYS_INLINE int16_t fraction(int16_t part, int16_t whole, int bits)
{
    int16_t quotient = 0;
#pragma GCC unroll 16
    for (int bit = 0; bit < bits; bit++) {
        part = (int16_t)(part + part);
        const int16_t fits = (int16_t)(part > whole ? -1 : 0);
        part = (int16_t)(part - (whole & fits));
        quotient = (int16_t)(quotient + quotient - fits);
    }
    return quotient;
}

/* part / (part + rest), as a share in 64 steps. */
static ALWAYS_INLINE int16_t share_of(int16_t part, int16_t rest)
{
    return (int16_t)(4 * fraction(part, (int16_t)(part + rest), 6));
}

/* hypot(x, y), to within 3%. */
static ALWAYS_INLINE int16_t length_of(int16_t x, int16_t y)
{
    const int16_t longer = most(magnitude(x), magnitude(y)), shorter = least(magnitude(x), magnitude(y));
    return most(longer, (int16_t)(longer - (longer >> 3) + (shorter >> 1)));
}

/* atan2(y, x), to within a degree. In the first octant, atan t is near (t + 0.35 t (1 - t)) pi / 4. */
static ALWAYS_INLINE int16_t angle_of(int16_t x, int16_t y)
{
    const int16_t across = magnitude(x), down = magnitude(y);
    const int16_t tangent = (int16_t)(4 * fraction(least(across, down), most(across, down), 6) + 2);
    int16_t angle = (int16_t)(tangent + high_product((int16_t)(tangent * (SDPF2_ONE - tangent)), 90));
    angle = (int16_t)(down > across ? SDPF2_TURN / 4 - angle : angle);
    angle = (int16_t)(x < 0 ? SDPF2_TURN / 2 - angle : angle);
    return (int16_t)(with_sign(angle, y) & (SDPF2_TURN - 1));
}

/* A cell's share in the bin whose centre is `away` from it. */
static ALWAYS_INLINE int16_t tent(int16_t away)
{
    return most((int16_t)(SDPF2_ONE - magnitude(away)), 0);
}

#endif
