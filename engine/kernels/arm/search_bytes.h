/* The byte kernels of search in NEON. The distance between two signed bytes fits an unsigned one. */
#include "kernels/arm/lanes.h"

enum {
    ROWS_AT_ONCE = 4,
    SUMS_AT_ONCE = 8
};

/* Four partial sums of one row's squared differences. */
static inline int32x4_t square_lanes(const int8_t *query, const int8_t *row)
{
    uint32x4_t sum = vdupq_n_u32(0);
    for (size_t i = 0; i < SLICE_VALUES; i += sizeof(int8x16_t))
        sum = add_byte_squares(sum, vreinterpretq_u8_s8(vabdq_s8(vld1q_s8(query + i), vld1q_s8(row + i))));
    return vreinterpretq_s32_u32(sum);
}

static inline uint32_t byte_squares(const int8_t *query, const int8_t *row)
{
    return (uint32_t)sum_lanes(square_lanes(query, row));
}

static inline void add_one(const int8_t *restrict query, const int8_t *rows, size_t row_count,
                           uint32_t *restrict sums)
{
    size_t r = 0;
    for (; r + ROWS_AT_ONCE <= row_count; r += ROWS_AT_ONCE) {
        int32x4_t lanes[ROWS_AT_ONCE];
#pragma GCC unroll 4
        for (size_t i = 0; i < ROWS_AT_ONCE; i++)
            lanes[i] = square_lanes(query, rows + (r + i) * SLICE_VALUES);
        vst1q_u32(sums + r, vld1q_u32(sums + r) + vreinterpretq_u32_s32(sum_each_of_four(lanes)));
    }
    for (; r < row_count; r++)
        sums[r] += byte_squares(query, rows + r * SLICE_VALUES);
}

static void add_all_bytes(const int8_t *const *queries, size_t query_count, const int8_t *rows,
                          size_t row_count, uint32_t *const *sums)
{
    for (size_t q = 0; q < query_count; q++)
        add_one(queries[q], rows, row_count, sums[q]);
}

static inline size_t keep_each_below(const uint32_t *sums, size_t first, size_t end, uint32_t limit,
                                     uint8_t *kept, size_t count)
{
    for (size_t r = first; r < end; r++) {
        kept[count] = (uint8_t)r;
        count += sums[r] < limit;
    }
    return count;
}

/* Most runs of sums have none below the limit, and are passed over whole. */
static size_t keep_below(const uint32_t *sums, size_t row_count, uint32_t limit, uint8_t *kept)
{
    size_t count = 0, r = 0;
    for (; r + SUMS_AT_ONCE <= row_count; r += SUMS_AT_ONCE) {
        const uint32x4_t least = vminq_u32(vld1q_u32(sums + r), vld1q_u32(sums + r + 4));
        if (vget_lane_u64(vreinterpret_u64_u16(vmovn_u32(vcltq_u32(least, vdupq_n_u32(limit)))), 0))
            count = keep_each_below(sums, r, r + SUMS_AT_ONCE, limit, kept, count);
    }
    return keep_each_below(sums, r, row_count, limit, kept, count);
}
