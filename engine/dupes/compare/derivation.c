/*
 * Tests whether a copy was made from a source by resizing and compressing alone. The source is drawn on the
 * copy's grid, and the two are compared in JPEG's own terms.
 *
 * Saving a JPEG rounds each cosine coefficient of each block to a step that the file states. So a true copy
 * differs from its source by at most half a step in every coefficient, however poor it is, and by a twelfth
 * of a squared step on average. A changed digit passes that bound many times over. A picture that was made
 * from the JPEG, and not the other way round, agrees with its rounded coefficients too well.
 */
#include "dupes/compare/compare.h"

#include "base/memory.h"
#include "kernels/families/compare.h"

#include <math.h>
#include <string.h>

enum {
    SAMPLE_SIDE = 12, /* blocks */
    SAMPLE_SIZE = SAMPLE_SIDE * SAMPLE_SIDE,
    FEWEST_FOR_A_GAIN = 16,
    FEWEST_FOR_ROUNDING = 40,
    COLOUR_CELL = 4,   /* pixels of the coarser picture */
    CELLS_A_PATCH = 3, /* each way */
    TONE_BANDS = 4
};

#define PIXEL_ROUNDING 0.6F   /* levels that rounding to 8 bits can add to a coefficient */
#define CLIPPED_ROUNDING 0.4F /* what is left of the error in a block that is partly white or black */

#define CLIPPED_EXCESS 0.1F /* how much its excess counts, since clipping causes some */

/*
 * A block's excess may reach the first, plus a share of its variation that depends on how well the filter
 * fits.
 */
#define LEAST_TOLERANCE 400.0F
#define LEAST_SHARE 0.01F
#define MOST_SHARE 0.1F
#define MOST_NOISE 16.0F
#define TONE_TOLERANCE 1.0F

static const struct axis_map unmoved[2] = {{1, 0}, {1, 0}};

static struct interval shared_part(const struct derivation *derivation, size_t axis)
{
    return axis_map_overlap(derivation->maps[axis], derivation->copy->luma.size[axis],
                            derivation->source->luma.size[axis]);
}

/* The copy's own blocks that lie within a part of one axis, or with `partly`, that reach into it. */
static struct block_axis blocks_within(const struct planes *copy, size_t axis, struct interval part,
                                       bool partly)
{
    const double from = (part.from - copy->grid[axis]) / BLOCK_SIDE,
                 to = (part.to - copy->grid[axis]) / BLOCK_SIDE;
    const double first = partly ? floor(from) : ceil(from), end = partly ? ceil(to) : floor(to);
    return (struct block_axis){.first = (int32_t)first * BLOCK_SIDE + (int32_t)copy->grid[axis],
                               .count = end > first ? (size_t)(end - first) : 0,
                               .size = copy->luma.size[axis]};
}

/* How much the levels vary along a line through the middle of a row or column of blocks. */
static uint32_t roughness(const struct plane *luma, size_t axis, int32_t start,
                          const struct block_axis *along)
{
    const size_t step = axis ? 1 : luma->stride;
    const uint8_t *line = luma->levels + (size_t)(start + BLOCK_SIDE / 2) * (axis ? luma->stride : 1);
    uint32_t sum = 0;
    for (size_t i = 0; i < along->count; i += along->count / 64 + 1) {
        const uint8_t *pixel = line + (size_t)block_start(along, i) * step;
        sum += (uint32_t)(abs(pixel[step] - pixel[3 * step]) + abs(pixel[4 * step] - pixel[6 * step]));
    }
    return sum;
}

/* A page is mostly blank, so this takes each band's roughest row of blocks, then the roughest columns. */
static void choose_sample(const struct derivation *derivation, int32_t starts[2][SAMPLE_SIDE],
                          struct block_axis sample[2])
{
    for (size_t axis = 0; axis < 2; axis++)
        sample[axis] = blocks_within(derivation->copy, axis, shared_part(derivation, axis), false);
    for (size_t axis = 2; axis-- > 0;) {
        const struct block_axis all = sample[axis];
        const size_t count = size_min(all.count, SAMPLE_SIDE);
        for (size_t band = 0; band < count; band++) {
            uint32_t roughest = 0;
            for (size_t i = band * all.count / count; i < (band + 1) * all.count / count; i++) {
                const uint32_t own =
                    roughness(&derivation->copy->luma, axis, block_start(&all, i), &sample[!axis]);
                starts[axis][band] = own >= roughest ? block_start(&all, i) : starts[axis][band];
                roughest = own >= roughest ? own : roughest;
            }
        }
        sample[axis] = (struct block_axis){starts[axis], 0, count, all.size};
    }
}

struct fitting {
    struct block_axis sample[2];
    size_t count;
    struct resampler resampler;
    float own[SAMPLE_SIZE][BLOCK_SIZE]; /* levels, and later coefficients, as are the next */
    float resampled[SAMPLE_SIZE][BLOCK_SIZE];
    float trial[SAMPLE_SIZE][BLOCK_SIZE];
    struct block_difference differences[SAMPLE_SIZE];
    float expected[SAMPLE_SIZE]; /* the share of the rounding error that shows in each block */
};

static stipple_status resample_sample(struct fitting *fitting, const struct plane *plane,
                                      const struct axis_map maps[2], enum resample_filter filter,
                                      float (*blocks)[BLOCK_SIZE], stipple_error *error)
{
    TRY(resampler_start(&fitting->resampler, plane, maps, fitting->sample, filter, error));
    for (size_t row = 0; row < fitting->sample[1].count; row++)
        resampler_read_row(&fitting->resampler, row, blocks[row * fitting->sample[0].count]);
    return STIPPLE_OK;
}

static bool is_worth_trying(const struct derivation *derivation, enum resample_filter filter)
{
    const struct axis_map *maps = derivation->maps;
    if (maps[0].scale == 1 && maps[1].scale == 1 && maps[0].offset == floor(maps[0].offset) &&
        maps[1].offset == floor(maps[1].offset))
        return filter == FILTER_LANCZOS;
    /* These are the same as others unless they shrink. */
    return maps[0].scale > 1 || (filter != FILTER_AREA && filter < FILTER_PLAIN_LINEAR);
}

static stipple_status choose_filter(const struct derivation *derivation, struct fitting *fitting,
                                    struct derivation_fit *fit, stipple_error *error)
{
    fit->error = INFINITY;
    for (enum resample_filter filter = 0; filter < FILTER_COUNT; filter++) {
        if (!is_worth_trying(derivation, filter))
            continue;
        TRY(resample_sample(fitting, &derivation->source->luma, derivation->maps, filter, fitting->trial,
                            error));
        kernels_get()->compare->measure_blocks(fitting->own[0], fitting->trial[0], fitting->count,
                                               fitting->differences);
        float squares = 0, variation = 0;
        for (size_t i = 0; i < fitting->count; i++) {
            squares += fitting->differences[i].squares / (float)(BLOCK_SIZE * fitting->count);
            variation += fitting->differences[i].lesser_variation / (float)(BLOCK_SIZE * fitting->count);
        }
        if (squares < fit->error) {
            *fit = (struct derivation_fit){.filter = filter, .error = squares, .variation = variation};
            memcpy(fitting->resampled, fitting->trial, fitting->count * sizeof fitting->trial[0]);
        }
    }
    return STIPPLE_OK;
}

static void set_bounds(const struct planes *copy, float bounds[BLOCK_SIZE])
{
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        bounds[i] = (float)copy->steps[i] / 2 + PIXEL_ROUNDING;
}

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Gives the median excess, and turns the levels into coefficients. */
static float transform_sample(struct fitting *fitting, const float bounds[BLOCK_SIZE])
{
    const struct compare_kernels *kernels = kernels_get()->compare;
    float excesses[SAMPLE_SIZE];
    for (size_t i = 0; i < fitting->count; i++) {
        unsigned clipped = 0;
        for (size_t k = 0; k < BLOCK_SIZE; k++)
            clipped += (unsigned)(fitting->own[i][k] == 0) + (unsigned)(fitting->own[i][k] == 255);
        fitting->expected[i] = clipped > 2 ? CLIPPED_ROUNDING : 1;
        excesses[i] = kernels->excess(fitting->own[i], fitting->resampled[i], bounds) / BLOCK_SIZE;
        float *blocks[] = {fitting->own[i], fitting->resampled[i]};
        for (size_t k = 0; k < 2; k++) {
            kernels->transform(blocks[k], fitting->trial[0]);
            memcpy(blocks[k], fitting->trial[0], sizeof fitting->trial[0]);
        }
    }
    qsort(excesses, fitting->count, sizeof *excesses, compare_floats);
    return excesses[fitting->count / 2];
}

/* Sums at one frequency. Only the excess takes in coefficients that were rounded to zero. */
struct frequency {
    float count;
    float products;
    float squares;
    float errors;
    float expected;
    float excess;
    float strong_products; /* where the source's is too strong to be rounded away */
    float strong_squares;
};

static struct frequency sum_frequency(const struct fitting *fitting, size_t index, float bound, float gain)
{
    struct frequency sums = {0};
    for (size_t i = 0; i < fitting->count; i++) {
        const float own = fitting->own[i][index], resampled = fitting->resampled[i][index];
        const float error = fabsf(own - gain * resampled), over = error > bound ? error - bound : 0;
        const float is_kept = (float)(fabsf(own) > bound);
        sums.count += is_kept;
        sums.products += is_kept * own * resampled;
        sums.squares += is_kept * resampled * resampled;
        sums.errors += is_kept * error * error;
        sums.expected += is_kept * fitting->expected[i];
        sums.excess += fitting->expected[i] < 1 ? CLIPPED_EXCESS * over * over : over * over;
        const float is_strong = (float)(fabsf(resampled) > 3 * bound + 8);
        sums.strong_products += is_strong * own * resampled;
        sums.strong_squares += is_strong * resampled * resampled;
    }
    return sums;
}

/* An unknown filter or a little sharpening changes the strength of each frequency, so that is fitted too. */
static void fit_frequencies(const struct fitting *fitting, const struct derivation *derivation,
                            const float bounds[BLOCK_SIZE], struct derivation_fit *fit)
{
    const struct planes *copy = derivation->copy;
    const double limit = BLOCK_SIDE * derivation->maps[0].scale; /* the source's highest frequency */
    float beyond = 0, within = (float)fitting->count;
    struct frequency bands[2] = {{0}}, middle = {.products = 100, .squares = 100};
    for (size_t i = 0; i < BLOCK_SIZE; i++) {
        const size_t order = i / BLOCK_SIDE + i % BLOCK_SIDE;
        const struct frequency plain = sum_frequency(fitting, i, bounds[i], 1);
        const float gain = fminf(fmaxf(plain.products / (plain.squares + 1), 0.1F), 3);
        const struct frequency fitted =
            i > 0 && plain.count >= FEWEST_FOR_A_GAIN ? sum_frequency(fitting, i, bounds[i], gain) : plain;
        fit->excess += fminf(plain.excess, fitted.excess) / (float)(BLOCK_SIZE * fitting->count);
        const double frequency = (double)size_max(i / BLOCK_SIDE, i % BLOCK_SIDE);
        if (frequency >= limit + 0.5)
            beyond += fminf(plain.errors, fitted.errors) -
                      plain.expected * (float)(copy->steps[i] * copy->steps[i]) / 12;
        else if (frequency >= limit / 2 && i > 0)
            within += plain.products;
        if (order >= 3 && order <= 7) {
            middle.products += plain.strong_products;
            middle.squares += plain.strong_squares;
        }
        if (i > 0 && copy->steps[i] >= 2) {
            struct frequency *band = &bands[order > 3];
            band->count += plain.count;
            band->errors +=
                fminf(plain.errors, fitted.errors) * 12 / (float)(copy->steps[i] * copy->steps[i]);
            band->expected += plain.expected;
        }
    }
    fit->new_detail = beyond / within;
    fit->gain = middle.products / middle.squares;
    for (const struct frequency *band = bands; band < bands + COUNT_OF(bands); band++) {
        const float rounding = (band->errors + 0.01F) / (band->expected + 1);
        if (band->count >= FEWEST_FOR_ROUNDING && (fit->rounding == 0 || rounding < fit->rounding))
            fit->rounding = rounding;
    }
}

static stipple_status fit_sample(const struct derivation *derivation, struct fitting *fitting,
                                 struct derivation_fit *fit, stipple_error *error)
{
    TRY(resample_sample(fitting, &derivation->copy->luma, unmoved, FILTER_NEAREST, fitting->own, error));
    TRY(choose_filter(derivation, fitting, fit, error));
    float bounds[BLOCK_SIZE];
    set_bounds(derivation->copy, bounds);
    fit->usual_excess = transform_sample(fitting, bounds);
    fit_frequencies(fitting, derivation, bounds, fit);
    return STIPPLE_OK;
}

stipple_status derivation_fit(const struct derivation *derivation, struct derivation_fit *fit,
                              stipple_error *error)
{
    *fit = (struct derivation_fit){.error = INFINITY, .excess = INFINITY, .gain = 1};
    struct fitting *fitting = malloc(sizeof *fitting);
    if (!fitting)
        return FAIL_NO_MEMORY(error);
    int32_t starts[2][SAMPLE_SIDE] = {{0}};
    choose_sample(derivation, starts, fitting->sample);
    fitting->count = fitting->sample[0].count * fitting->sample[1].count;
    fitting->resampler = (struct resampler){0};
    const stipple_status status = fitting->count ? fit_sample(derivation, fitting, fit, error) : STIPPLE_OK;
    resampler_release(&fitting->resampler);
    free(fitting);
    return status;
}

struct check {
    const struct derivation *derivation;
    struct interval shared[2];
    struct block_axis blocks[2];
    struct resampler resamplers[2];
    float *strips[2]; /* a row of the copy's blocks, and of the source's */
    struct block_difference *differences;
    float *excesses; /* of every block, as is the next */
    float *variations;
    float tolerance;
    float share;
    struct {
        double sum;
        double squares;
        double count;
    } tones[TONE_BANDS];
};

/* A resampler smears an edge that only the source has, so one pixel more is left out there. */
static struct interval comparable_part(const struct derivation *derivation, size_t axis)
{
    const struct interval shared = shared_part(derivation, axis);
    const double scale = derivation->maps[axis].scale, size = derivation->copy->luma.size[axis];
    const double smear = scale == 1 ? 0 : 1 + 1 / scale;
    return (struct interval){shared.from > 0.5 ? ceil(shared.from + smear) : 0,
                             shared.to < size - 0.5 ? floor(shared.to - smear) : size};
}

static bool is_outside(const struct check *check, size_t axis, int32_t pixel)
{
    const double nearest = fmin(fmax(pixel, 0), check->blocks[axis].size - 1);
    return nearest < check->shared[axis].from || nearest >= check->shared[axis].to;
}

/* Makes the pixels that only the copy has agree. */
static void mask_block(const struct check *check, size_t column, size_t row)
{
    const int32_t left = block_start(&check->blocks[0], column), top = block_start(&check->blocks[1], row);
    for (int32_t i = 0; i < BLOCK_SIZE; i++)
        if (is_outside(check, 0, left + i / BLOCK_SIDE) || is_outside(check, 1, top + i % BLOCK_SIDE))
            check->strips[1][column * BLOCK_SIZE + (size_t)i] =
                check->strips[0][column * BLOCK_SIZE + (size_t)i];
}

static bool is_cut(const struct check *check, size_t axis, size_t index)
{
    const int32_t start = block_start(&check->blocks[axis], index);
    return start < check->shared[axis].from || start + BLOCK_SIDE > check->shared[axis].to;
}

static void measure_row(struct check *check, size_t row, const float bounds[BLOCK_SIZE],
                        const float cut_bounds[BLOCK_SIZE])
{
    const struct compare_kernels *kernels = kernels_get()->compare;
    const size_t count = check->blocks[0].count;
    const bool row_is_cut = is_cut(check, 1, row);
    for (size_t i = 0; i < 2; i++)
        resampler_read_row(&check->resamplers[i], row, check->strips[i]);
    for (size_t x = 0; x < count; x++)
        if (row_is_cut || is_cut(check, 0, x))
            mask_block(check, x, row);
    kernels->measure_blocks(check->strips[0], check->strips[1], count, check->differences);
    for (size_t x = 0; x < count; x++) {
        const struct block_difference *difference = &check->differences[x];
        const bool is_whole = !row_is_cut && !is_cut(check, 0, x);
        const bool is_close =
            difference->squares <= check->tolerance + check->share * difference->lesser_variation;
        check->variations[row * count + x] = difference->lesser_variation;
        check->excesses[row * count + x] =
            is_close ? 0
                     : kernels->excess(check->strips[0] + x * BLOCK_SIZE, check->strips[1] + x * BLOCK_SIZE,
                                       is_whole ? bounds : cut_bounds);
        const size_t band = (size_t)(difference->level - difference->sum / 2) * TONE_BANDS / BLOCK_SIZE / 256;
        check->tones[band].sum += difference->sum / BLOCK_SIZE;
        check->tones[band].squares += difference->squares / BLOCK_SIZE;
        check->tones[band].count++;
    }
}

/* A filter that does not quite fit also rings in the blocks beside an edge. */
static bool has_outlier_block(const struct check *check)
{
    const size_t columns = check->blocks[0].count, rows = check->blocks[1].count;
    for (size_t i = 0; columns > 0 && i < columns * rows; i++) {
        if (check->excesses[i] <= check->tolerance)
            continue;
        const size_t x = i % columns, y = i / columns;
        float nearby = 0;
        for (size_t v = y - (y > 0); v < size_min(y + 2, rows); v++)
            for (size_t u = x - (x > 0); u < size_min(x + 2, columns); u++)
                nearby = fmaxf(nearby, check->variations[v * columns + u]);
        if (check->excesses[i] > check->tolerance + check->share * (check->variations[i] + nearby / 4))
            return true;
    }
    return false;
}

static bool has_other_tones(const struct check *check)
{
    const double tolerance = TONE_TOLERANCE + check->derivation->copy->steps[0] / (2.0 * BLOCK_SIDE);
    for (size_t band = 0; band < TONE_BANDS; band++) {
        /* Noise that is clipped at white or black shifts the mean. */
        const double count = check->tones[band].count + 20;
        if (fabs(check->tones[band].sum) / count > tolerance + sqrt(check->tones[band].squares / count) / 3)
            return true;
    }
    return false;
}

static stipple_status check_luma(struct check *check, enum resample_filter filter, unsigned *alterations,
                                 stipple_error *error)
{
    const struct derivation *derivation = check->derivation;
    const size_t columns = check->blocks[0].count, rows = check->blocks[1].count;
    check->strips[0] = array_new(columns, BLOCK_SIZE * sizeof(float));
    check->strips[1] = array_new(columns, BLOCK_SIZE * sizeof(float));
    check->differences = array_new(columns, sizeof *check->differences);
    check->excesses = array_new(columns * rows, sizeof(float));
    check->variations = array_new(columns * rows, sizeof(float));
    if (!check->strips[0] || !check->strips[1] || !check->differences || !check->excesses ||
        !check->variations)
        return FAIL_NO_MEMORY(error);
    TRY(resampler_start(&check->resamplers[0], &derivation->copy->luma, unmoved, check->blocks,
                        FILTER_NEAREST, error));
    TRY(resampler_start(&check->resamplers[1], &derivation->source->luma, derivation->maps, check->blocks,
                        filter, error));

    /* In a block that is cut short, the error of each coefficient spreads to the others. */
    float bounds[BLOCK_SIZE], cut_bounds[BLOCK_SIZE];
    set_bounds(derivation->copy, bounds);
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        cut_bounds[i] = bounds[i] + bounds[BLOCK_SIZE - 1];
    for (size_t row = 0; row < rows; row++)
        measure_row(check, row, bounds, cut_bounds);
    *alterations |= has_other_tones(check) ? ALTERED_TONE : has_outlier_block(check) ? ALTERED_CONTENT : 0;
    return STIPPLE_OK;
}

/* The greatest step from a cell to one of the eight around it. */
static float change_around(const float *cells, const uint32_t size[2], size_t x, size_t y)
{
    float change = 0;
    for (size_t v = y - (y > 0); v < size_min(y + 2, size[1]); v++)
        for (size_t u = x - (x > 0); u < size_min(x + 2, size[0]); u++)
            change = fmaxf(change, fabsf(cells[v * size[0] + u] - cells[y * size[0] + x]));
    return change;
}

/* Compression keeps little of chroma but its local means, and shifts those most where the colour changes. */
static bool has_outlier_cell(const float *own, const float *resampled, const uint32_t size[2],
                             float tolerance, float share)
{
    for (size_t y = 0, i = 0; y < size[1]; y++)
        for (size_t x = 0; x < size[0]; x++, i++) {
            const float excess = fabsf(own[i] - resampled[i]) - tolerance;
            if (excess > 0 && excess > share * change_around(resampled, size, x, y))
                return true;
        }
    return false;
}

/* Averages cells into patches, in place. */
static void make_patches(float *cells, size_t columns, const uint32_t patches[2])
{
    for (size_t y = 0; y < patches[1]; y++)
        for (size_t x = 0; x < patches[0]; x++) {
            float sum = 0;
            for (size_t v = 0; v < CELLS_A_PATCH; v++)
                for (size_t u = 0; u < CELLS_A_PATCH; u++)
                    sum += cells[(y * CELLS_A_PATCH + v) * columns + x * CELLS_A_PATCH + u];
            cells[y * patches[0] + x] = sum / (CELLS_A_PATCH * CELLS_A_PATCH);
        }
}

/* Cells show a small mark of strong colour, patches a fainter one, and their sum a tint. */
static bool has_other_colours(float *own, float *resampled, const uint32_t size[2], float step)
{
    if (has_outlier_cell(own, resampled, size, 10 + 4 * step, 0.6F))
        return true;
    const uint32_t patches[] = {size[0] / CELLS_A_PATCH, size[1] / CELLS_A_PATCH};
    const size_t count = (size_t)patches[0] * patches[1];
    make_patches(own, size[0], patches);
    make_patches(resampled, size[0], patches);
    double squares = 0, strength = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (own[i] - resampled[i]) * (own[i] - resampled[i]);
        strength += (resampled[i] - 128) * (resampled[i] - 128);
    }
    return has_outlier_cell(own, resampled, patches, 6 + 3 * step, 1.0F / 3) ||
           sqrt(squares / (double)count) > 0.5 + 0.6 * step + 0.04 * sqrt(strength / (double)count);
}

static stipple_status average_chroma(const struct plane *plane, const struct axis_map maps[2],
                                     const uint32_t size[2], float *cells, stipple_error *error)
{
    if (plane->levels)
        return plane_average(plane, maps, size, cells, error);
    for (size_t i = 0; i < (size_t)size[0] * size[1]; i++)
        cells[i] = 128;
    return STIPPLE_OK;
}

static stipple_status check_chroma(const struct check *check, unsigned *alterations, stipple_error *error)
{
    const struct derivation *derivation = check->derivation;
    struct axis_map own[2], resampled[2];
    uint32_t size[2];
    for (size_t axis = 0; axis < 2; axis++) {
        const struct axis_map map = derivation->maps[axis];
        const double length = check->shared[axis].to - check->shared[axis].from;
        size[axis] =
            CELLS_A_PATCH * (uint32_t)fmax(length * fmin(map.scale, 1) / (COLOUR_CELL * CELLS_A_PATCH), 1);
        own[axis] = (struct axis_map){length / size[axis], check->shared[axis].from};
        resampled[axis] =
            (struct axis_map){own[axis].scale * map.scale, axis_map_apply(map, own[axis].offset)};
    }
    const size_t count = (size_t)size[0] * size[1];
    float *cells = array_new(2 * count, sizeof *cells);
    stipple_status status = cells ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++) {
        status = average_chroma(&derivation->copy->chroma[i], own, size, cells, error);
        if (status == STIPPLE_OK)
            status = average_chroma(&derivation->source->chroma[i], resampled, size, cells + count, error);
        const float step = derivation->copy->chroma_step ? (float)derivation->copy->chroma_step / BLOCK_SIDE
                                                         : (derivation->copy->is_lossy ? 2.0F : 0);
        if (status == STIPPLE_OK && has_other_colours(cells, cells + count, size, step))
            *alterations |= ALTERED_COLOUR;
    }
    free(cells);
    return status;
}

stipple_status derivation_check(const struct derivation *derivation, const struct derivation_fit *fit,
                                unsigned *alterations, stipple_error *error)
{
    struct check check = {
        .derivation = derivation,
        .tolerance = LEAST_TOLERANCE + 10 * BLOCK_SIZE * fminf(fit->usual_excess, MOST_NOISE),
        .share = fminf(LEAST_SHARE + 50 * fit->excess / (fit->variation + 1), MOST_SHARE),
    };
    for (size_t axis = 0; axis < 2; axis++) {
        check.shared[axis] = comparable_part(derivation, axis);
        check.blocks[axis] = blocks_within(derivation->copy, axis, check.shared[axis], true);
    }
    *alterations = 0;
    if (check.blocks[0].count == 0 || check.blocks[1].count == 0) {
        *alterations = ALTERED_CONTENT;
        return STIPPLE_OK;
    }
    stipple_status status = check_luma(&check, fit->filter, alterations, error);
    if (status == STIPPLE_OK && !(*alterations & ALTERED_CONTENT))
        status = check_chroma(&check, alterations, error);
    for (size_t i = 0; i < 2; i++) {
        resampler_release(&check.resamplers[i]);
        free(check.strips[i]);
    }
    free(check.differences);
    free(check.excesses);
    free(check.variations);
    return status;
}
