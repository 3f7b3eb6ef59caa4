/* sdpf2's products for ARMv7, where GCC fuses no multiply-add, and a tile does not fit the registers. */
#include "kernels/arm/lanes.h"

enum {
    ROWS_IN_REGISTERS = 2
};

static ALWAYS_INLINE void product_tile(const struct sdpf2_plane *rows, size_t height,
                                       const struct sdpf2_plane *columns, size_t width, int32_t *sums,
                                       size_t stride)
{
    const size_t together = size_min(height, ROWS_IN_REGISTERS);
    for (size_t first = 0; first < height; first += together) {
        int32x4_t tile[ROWS_IN_REGISTERS][TILE_COLUMNS] = {0};
        for (size_t i = 0; i < SDPF2_CELLS; i += 8)
            for (size_t r = 0; r < together; r++)
                for (size_t c = 0; c < width; c++)
                    tile[r][c] = add_products(tile[r][c], vld1q_s16(rows[first + r].at + i),
                                              vld1q_s16(columns[c].at + i));
        for (size_t r = 0; r < together; r++)
            for (size_t c = 0; c < width; c++)
                sums[(first + r) * stride + c] = sum_lanes(tile[r][c]);
    }
}
