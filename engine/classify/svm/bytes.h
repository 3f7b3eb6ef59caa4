/* Rounding real numbers to the signed bytes that the vector kernels take. */
#ifndef STIPPLE_CLASSIFY_SVM_BYTES_H
#define STIPPLE_CLASSIFY_SVM_BYTES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* Within -127..127, even for NaN. */
static inline int8_t nearest_byte(double value)
{
    const double above = value > -127 ? value : -127, clipped = above < 127 ? above : 127;
    return (int8_t)((int)(clipped + 128.5) - 128);
}

/* Rounds `count` values that lie `stride` apart, over the whole range of a byte. Gives the size of a step. */
static inline float round_to_bytes(const double *values, size_t stride, size_t count, int8_t *bytes)
{
    double largest = 1e-30;
    for (size_t i = 0; i < count; i++)
        largest = fabs(values[i * stride]) > largest ? fabs(values[i * stride]) : largest;
    const double steps = INT8_MAX / largest;
    for (size_t i = 0; i < count; i++)
        bytes[i] = nearest_byte(values[i * stride] * steps);
    return (float)(largest / INT8_MAX);
}

#endif
