/*
 * Error diffusion as a wavefront.
 *
 * A pixel needs the errors of its left, upper and upper right neighbours, so rows can run side by side if
 * each lags the one above. Lane n takes rows n, n + 16, n + 32 and so on, 8 pixels behind lane n - 1. As 16
 * lags make one row, lane 0 follows lane 15 in the same way, and lanes are idle only at the very start and
 * end.
 *
 * Work goes in blocks of steps: copy each lane's pixels, transpose so that a step is one vector, find their
 * shares, diffuse, and transpose back. The result is that of a plain scan in reading order.
 */
#include "kernels/families/sdpf_dither.h"

#include <string.h>

enum {
    CHANNELS = 3,
    LANES = 16,
    LAG = DITHER_SIDE / LANES, /* in steps; also the run of pixels that is copied at once */
    AREA = DITHER_SIDE * DITHER_SIDE,
    ALL_STEPS = AREA / LANES + LANES * LAG,
    STEPS = 64, /* in a block, which keeps it in the first-level cache */
    STEP_SAMPLES = CHANNELS * LANES,
    PIXELS = STEPS * LANES,
    SAMPLES = CHANNELS * PIXELS
};

/* Each is indexed by [step][channel][lane]. */
struct block {
    int16_t levels[SAMPLES];
    int16_t right[SAMPLES];
    int16_t down_left[SAMPLES];
};

/* Errors on their way, in 128ths of a level. */
struct errors {
    int16_t right[CHANNELS][LANES];
    int16_t down[CHANNELS][LANES];           /* waits a step for the next pixel's down-left share */
    int16_t above[LAG][CHANNELS][2 * LANES]; /* by the step, modulo LAG, and the lane that will take it */
};

/* Transposes LANES rows into rows of LANES. Two rounds of this do it, and each is a vector interleave. */
static inline void interleave_quarters(const uint8_t *restrict in, uint8_t *restrict out, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        for (size_t quarter = 0; quarter < 4; quarter++)
            out[4 * i + quarter] = in[quarter * (size / 4) + i];
}

static inline void separate_quarters(const uint8_t *restrict in, uint8_t *restrict out, size_t size)
{
    for (size_t i = 0; i < size / 4; i++)
        for (size_t quarter = 0; quarter < 4; quarter++)
            out[quarter * (size / 4) + i] = in[4 * i + quarter];
}

#if defined(KERNELS_AVX2) || defined(KERNELS_AVX512)
#include "kernels/x86/sdpf_dither_shares.h"
#elif defined(KERNELS_NEON)
#include "kernels/arm/sdpf_dither_shares.h"
#else
static void look_up_shares(const struct dither_shares *restrict shares, struct block *restrict block)
{
    for (size_t i = 0; i < SAMPLES; i++) {
        const size_t level = (uint16_t)block->levels[i], folded = level < 128 ? level : 255 - level;
        block->right[i] = shares->right[folded];
        block->down_left[i] = shares->down_left[folded];
    }
}
#endif

/* The pixel that a lane takes at a step. Before its first row and after its last, this is AREA or more. */
static inline size_t pixel_at(size_t lane, size_t step)
{
    const size_t done = step - lane * LAG;
    return (done / DITHER_SIDE * LANES + lane) * DITHER_SIDE + done % DITHER_SIDE;
}

/* The same lane's pixel, LAG steps later. */
static inline size_t next_run(size_t pixel)
{
    return pixel + LAG + ((pixel + LAG) % DITHER_SIDE ? 0 : (LANES - 1) * DITHER_SIDE);
}

static void read_levels(const uint8_t *restrict rgb, size_t first_step, struct block *restrict block)
{
    uint8_t *by_lane = (uint8_t *)block->right, *halfway = by_lane + SAMPLES, *by_step = by_lane;
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t pixel = pixel_at(lane, first_step);
        for (size_t step = 0; step < STEPS; step += LAG, pixel = next_run(pixel)) {
            uint8_t *run = by_lane + CHANNELS * (lane * STEPS + step);
            if (pixel < AREA)
                memcpy(run, rgb + CHANNELS * pixel, (size_t)CHANNELS * LAG);
            else
                memset(run, 0, (size_t)CHANNELS * LAG);
        }
    }
    interleave_quarters(by_lane, halfway, SAMPLES);
    interleave_quarters(halfway, by_step, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++)
        block->levels[i] = dither_linear_level(by_step[i]);
}

static void find_shares(const struct dither_shares *shares, size_t first_step, struct block *block)
{
    look_up_shares(shares, block);

    /* In each run a lane starts a row and the next ends one. Error that would leave the picture goes down. */
    for (size_t step = 0; step < STEPS; step += LAG) {
        const size_t starting = (first_step + step) / LAG % LANES, ending = (starting + 1) % LANES;
        for (size_t channel = 0; channel < CHANNELS; channel++) {
            block->down_left[step * STEP_SAMPLES + channel * LANES + starting] = 0;
            block->right[(step + LAG - 1) * STEP_SAMPLES + channel * LANES + ending] = 0;
        }
    }
}

/* Shares from different pixels can add up to more than one. Clamping what is carried keeps all in 16 bits. */
static inline int16_t carried_levels(int16_t from_left, int16_t from_above)
{
    int16_t carried = (int16_t)((int16_t)(from_left + from_above + DITHER_WHOLE / 2) >> 7);
    carried = (int16_t)(carried < INT8_MIN ? INT8_MIN : carried);
    return (int16_t)(carried > INT8_MAX ? INT8_MAX : carried);
}

/* Gives -1 where the channel is lit, and 0 elsewhere. */
static inline void diffuse_channel(const struct block *restrict block, size_t at,
                                   const int16_t *restrict above, int16_t *restrict right,
                                   int16_t *restrict down, int16_t *restrict below, int16_t *restrict lit)
{
#pragma GCC unroll 1
    for (size_t lane = 0; lane < LANES; lane++) {
        const int16_t value = (int16_t)(block->levels[at + lane] + carried_levels(right[lane], above[lane]));
        lit[lane] = (int16_t)(value > 127 ? -1 : 0);
        const int16_t error = (int16_t)(value - (lit[lane] & 255));
        const int16_t down_left = (int16_t)(error * block->down_left[at + lane]);
        right[lane] = (int16_t)(error * block->right[at + lane]);
        below[lane + 1] = (int16_t)(down[lane] + down_left);
        down[lane] = (int16_t)(error * DITHER_WHOLE - right[lane] - down_left);
    }
}

/* `phase` is the step modulo LAG. */
static inline void diffuse_step(const struct block *restrict block, size_t step, size_t phase,
                                struct errors *restrict errors, int16_t *restrict colours)
{
    int16_t lit[CHANNELS][LANES];
#pragma GCC unroll 3
    for (size_t channel = 0; channel < CHANNELS; channel++) {
        diffuse_channel(block, step * STEP_SAMPLES + channel * LANES, errors->above[phase][channel],
                        errors->right[channel], errors->down[channel],
                        errors->above[(phase + LAG - 1) % LAG][channel], lit[channel]);

        /* The last lane feeds the first. Midway between writing and reading, the copy stalls neither. */
        int16_t *midway = errors->above[(phase + LAG / 2) % LAG][channel];
        midway[0] = midway[LANES];
    }
#pragma GCC unroll 1
    for (size_t lane = 0; lane < LANES; lane++)
        colours[lane] = (int16_t)((lit[0][lane] & 4) | (lit[1][lane] & 2) | (lit[2][lane] & 1));
}

static void diffuse(const struct block *restrict block, struct errors *restrict errors,
                    uint8_t *restrict by_step)
{
    int16_t colours[PIXELS];
    for (size_t run = 0; run < STEPS; run += LAG)
#pragma GCC unroll 8
        for (size_t phase = 0; phase < LAG; phase++)
            diffuse_step(block, run + phase, phase, errors, colours + (run + phase) * LANES);
    for (size_t i = 0; i < PIXELS; i++)
        by_step[i] = (uint8_t)colours[i];
}

static void write_colours(uint8_t *restrict by_step, size_t first_step, uint8_t *restrict colours)
{
    uint8_t halfway[PIXELS];
    uint8_t *by_lane = by_step;
    separate_quarters(by_step, halfway, PIXELS);
    separate_quarters(halfway, by_lane, PIXELS);
    for (size_t lane = 0; lane < LANES; lane++) {
        size_t pixel = pixel_at(lane, first_step);
        for (size_t step = 0; step < STEPS; step += LAG, pixel = next_run(pixel))
            if (pixel < AREA)
                memcpy(colours + pixel, by_lane + lane * STEPS + step, LAG);
    }
}

static void dither(const uint8_t *rgb, const struct dither_shares *shares, uint8_t *colours)
{
    _Alignas(64) struct block block;
    _Alignas(64) struct errors errors = {0};
    _Alignas(64) uint8_t by_step[PIXELS];
    for (size_t first_step = 0; first_step < ALL_STEPS; first_step += STEPS) {
        read_levels(rgb, first_step, &block);
        find_shares(shares, first_step, &block);
        diffuse(&block, &errors, by_step);
        write_colours(by_step, first_step, colours);
    }
}

const struct sdpf_dither_kernels LEVEL_SYMBOL(sdpf_dither_kernels) = {.dither = dither};
