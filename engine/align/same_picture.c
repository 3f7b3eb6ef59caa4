/*
 * The test of whether two thumbnails show the same picture: it aligns them, and looks at what still differs.
 */
#include "align/same_picture.h"

#include "align/align.h"
#include "base/memory.h"
#include "image/image.h"

#include <math.h>
#include <string.h>

struct aligned_pair {
    const struct prepared_thumbnail *outer;
    const struct prepared_thumbnail *inner;
    struct window window;
    unsigned orientation;
    bool is_coarse;      /* one picture is so small that its own compression shows in its thumbnail */
    bool have_same_size; /* neither was cropped, shrunk or compressed harder, so there is little noise to
                            excuse */
};

/*
 * One picture's tones are mapped to the other's, and their detail is then compared block by block.
 *
 * An edit leaves nothing but compression noise, except under a caption or logo. Another shot of the scene
 * leaves small differences all over, from parallax, or a large one where something moved.
 */

enum {
    BLOCKS = AGREEMENT_BLOCKS,
    BLOCK_COUNT = BLOCKS * BLOCKS,
    COARSE_BLOCKS = BLOCKS / 2,
    TONE_STEP = 8,
    TONES = 256 / TONE_STEP,
    MARGIN = BLOCKS / 4,
    SHORTEST_TEXT = 5,
    CLIPPED_LEVEL = 245,
    CLIPPING_POINTS = 4, /* along the side of a block */
    FEWEST_DETAILED = 6
};

#define COARSE_NOISE 4.0F     /* squared levels, summed over a coarse block */
#define SLIGHTEST_TONING 3.0F /* levels */
#define STRONG_TONING 12.0F
#define MOST_LOCAL_GAIN 1.3F

/* A block's difference as a share of its detail and noise. */
#define COVERED_SHARE 2.0F
#define UNTOUCHED_SHARE 0.04F
#define ALTERED_SHARE 0.3F
#define MEAN_SHARE 0.09F
#define MEAN_SHARE_SAME_SIZE 0.05F
#define MEAN_SHARE_CAPTIONED 0.016F
#define MEAN_SHARE_UNEDITED 0.006F
#define MEAN_SHARE_A_LEVEL 0.003F /* of a change of tone */

static size_t level_of(float level)
{
    return level < 0 ? 0 : size_min((size_t)level, 255);
}

static size_t count_extremes(const float *levels, size_t count)
{
    unsigned extremes = 0;
    for (size_t i = 0; i < count; i++)
        extremes += (unsigned)(levels[i] < 6) + (unsigned)(levels[i] > CLIPPED_LEVEL);
    return extremes;
}

/*
 * The curve runs through the median of the levels that each band of tones lies over. Gives how far it moved
 * the levels, as a root mean square.
 */
static float match_tones(float *levels, const float *wanted, size_t count)
{
    uint16_t counts[TONES][256] = {{0}}, totals[TONES] = {0};
    float sums[TONES] = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t tone = level_of(levels[i]) / TONE_STEP;
        counts[tone][level_of(wanted[i])]++;
        totals[tone]++;
        sums[tone] += levels[i];
    }
    float from[TONES + 1] = {0}, to[TONES + 1] = {0};
    size_t knots = 0;
    float squares = 0;
    for (size_t tone = 0; tone < TONES; tone++) {
        if (totals[tone] < 8)
            continue;
        size_t median = 0;
        float below = 0;
        const float half = (float)totals[tone] / 2;
        for (; below + (float)counts[tone][median] < half; median++)
            below += (float)counts[tone][median];
        from[knots] = sums[tone] / (float)totals[tone];
        to[knots] = (float)median + (half - below) / (float)counts[tone][median];
        squares += (float)totals[tone] * (to[knots] - from[knots]) * (to[knots] - from[knots]);
        knots++;
    }
    if (knots < 2)
        return 0;
    float slopes[256], offsets[256];
    for (size_t level = 0, knot = 0; level < 256; level++) {
        knot += knot + 2 < knots && (float)level >= from[knot + 1];
        const size_t last = knot + 1;
        slopes[level] = (to[last] - to[knot]) / fmaxf(from[last] - from[knot], 1);
        offsets[level] = to[knot] - slopes[level] * from[knot];
    }
    for (size_t i = 0; i < count; i++)
        levels[i] = offsets[level_of(levels[i])] + slopes[level_of(levels[i])] * levels[i];
    return sqrtf(squares / (float)count);
}

struct block_sums {
    float outer_squares;
    float inner_squares;
    float products;
};

/* There are `blocks` along a side. */
static struct block_sums sum_block(const struct overlay *overlay, size_t blocks, size_t index)
{
    const size_t size = overlay->side / blocks;
    float outer_squares = 1e-3F, inner_squares = 1e-3F, products = 0;
    for (size_t y = 0; y < size; y++) {
        const size_t first = (index / blocks * size + y) * overlay->side + index % blocks * size;
        for (size_t i = first; i < first + size; i++) {
            outer_squares += overlay->outer_detail[i] * overlay->outer_detail[i];
            inner_squares += overlay->inner_detail[i] * overlay->inner_detail[i];
            products += overlay->outer_detail[i] * overlay->inner_detail[i];
        }
    }
    return (struct block_sums){outer_squares, inner_squares, products};
}

/*
 * The share of a coarse overlay's detailed blocks whose detail is the same but for its strength. An edit
 * leaves many so, and the slightest move of a camera hardly any.
 */
static float share_untouched(const struct overlay *overlay)
{
    size_t detailed = 0, untouched = 0;
    for (size_t i = 0; i < (size_t)COARSE_BLOCKS * COARSE_BLOCKS; i++) {
        const struct block_sums sums = sum_block(overlay, COARSE_BLOCKS, i);
        const float detail = sqrtf(sums.outer_squares * sums.inner_squares);
        if (detail > COARSE_NOISE) {
            detailed++;
            untouched += detail - sums.products < UNTOUCHED_SHARE * (detail + COARSE_NOISE);
        }
    }
    return detailed < FEWEST_DETAILED ? 1 : (float)untouched / (float)detailed;
}

struct block overlay_measure_block(const struct overlay *overlay, size_t index)
{
    const size_t size = overlay->side / BLOCKS;
    const struct block_sums sums = sum_block(overlay, BLOCKS, index);
    /* Clipped colours and sharpening change the strength of detail from place to place. */
    const float gain =
        fminf(fmaxf(sqrtf(sums.inner_squares / sums.outer_squares), 1 / MOST_LOCAL_GAIN), MOST_LOCAL_GAIN);
    const float cells = (float)(size * size);
    return (struct block){fminf(sums.outer_squares, sums.inner_squares) / cells,
                          (sums.outer_squares * gain + sums.inner_squares / gain - 2 * sums.products) /
                              cells};
}

/* Bit x of lines[y] is set where a block is covered. */
typedef unsigned cover[BLOCKS];

static size_t longest_run(unsigned bits)
{
    size_t length = 0;
    for (; bits; bits &= bits >> 1)
        length++;
    return length;
}

/* A line of text anywhere, a caption along the top or bottom, or a logo in a corner. */
static bool is_lettering(size_t top, size_t bottom, unsigned columns)
{
    const size_t height = bottom - top, width = longest_run(columns);
    const size_t depth = size_min(bottom, BLOCKS - top);
    const unsigned middle = ((1U << (BLOCKS - 2 * MARGIN)) - 1) << MARGIN;
    if (depth <= MARGIN && (width > height || !(columns & middle)))
        return true;
    return width >= SHORTEST_TEXT && (depth <= MARGIN + 1 || height <= 2 || (height == 3 && width > 6));
}

static bool is_all_lettering(const cover lines)
{
    for (size_t top = 0, bottom; top < BLOCKS; top = bottom + 1) {
        unsigned columns = 0;
        for (bottom = top; bottom < BLOCKS && lines[bottom]; bottom++)
            columns |= lines[bottom];
        if (columns && !is_lettering(top, bottom, columns))
            return false;
    }
    return true;
}

static bool is_near(const cover rows, size_t index)
{
    const size_t y = index / BLOCKS;
    const unsigned near = rows[y - (y > 0)] | rows[y] | rows[y + (y + 1 < BLOCKS)];
    return (near | near << 1 | near >> 1) >> index % BLOCKS & 1;
}

/* Files of one size that show no edit must be all but identical, or they are two shots from a tripod. */
static float mean_share_allowed(const struct aligned_pair *pair, float toning, size_t covered)
{
    if (!pair->have_same_size)
        return MEAN_SHARE;
    if (covered >= SHORTEST_TEXT)
        return pair->orientation ? 2 * MEAN_SHARE_CAPTIONED : MEAN_SHARE_CAPTIONED;
    if (pair->orientation)
        return MEAN_SHARE_SAME_SIZE;
    return fminf(MEAN_SHARE_UNEDITED + MEAN_SHARE_A_LEVEL * fmaxf(toning - SLIGHTEST_TONING, 0),
                 MEAN_SHARE_SAME_SIZE);
}

/* The share of each block of a window in which some colour has reached its limit. */
static void measure_clipping(const struct image *image, struct window window, float shares[BLOCK_COUNT])
{
    const size_t points = CLIPPING_POINTS * (size_t)BLOCKS;
    const float step_x = (window.right - window.left) / (float)points,
                step_y = (window.bottom - window.top) / (float)points;
    memset(shares, 0, BLOCK_COUNT * sizeof *shares);
    for (size_t y = 0; y < points; y++) {
        const size_t row = (size_t)((window.top + ((float)y + 0.5F) * step_y) * (float)image->height);
        for (size_t x = 0; x < points; x++) {
            const size_t column = (size_t)((window.left + ((float)x + 0.5F) * step_x) * (float)image->width);
            const uint8_t *pixel = image->rgb + (row * image->width + column) * 3;
            if (pixel[0] > CLIPPED_LEVEL || pixel[1] > CLIPPED_LEVEL || pixel[2] > CLIPPED_LEVEL)
                shares[y / CLIPPING_POINTS * BLOCKS + x / CLIPPING_POINTS] +=
                    1.0F / (CLIPPING_POINTS * CLIPPING_POINTS);
        }
    }
}

/* Where brightening has clipped a colour, no curve of grey levels leads from one picture to the other. */
static void find_clipped(const struct aligned_pair *pair, bool is_clipped[BLOCK_COUNT])
{
    float outer[BLOCK_COUNT], upright[BLOCK_COUNT], inner[BLOCK_COUNT];
    measure_clipping(pair->outer->image, pair->window, outer);
    measure_clipping(pair->inner->image, WHOLE_WINDOW, upright);
    grid_orient(upright, BLOCKS, pair->orientation, inner);
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        is_clipped[i] = fabsf(outer[i] - inner[i]) > 0.1F;
}

/* Two screenshots of one program differ in a band too, which is no caption if it is much of the photo in
 * them. */
static bool covers_inset(const struct prepared_thumbnail *thumbnail, struct window window, const cover rows)
{
    struct window inset;
    if (!inset_find(thumbnail->levels, thumbnail->grey.width, thumbnail->grey.height, &inset))
        return false;
    size_t inside = 0, covered = 0;
    for (size_t y = 0; y < BLOCKS; y++)
        for (size_t x = 0; x < BLOCKS; x++) {
            const float across = window.left + ((float)x + 0.5F) / BLOCKS * (window.right - window.left);
            const float down = window.top + ((float)y + 0.5F) / BLOCKS * (window.bottom - window.top);
            const bool is_inside =
                across > inset.left && across < inset.right && down > inset.top && down < inset.bottom;
            inside += is_inside;
            covered += is_inside && rows[y] >> x & 1;
        }
    return 4 * covered > inside;
}

static bool is_only_lettered(const struct aligned_pair *pair, const cover rows, const cover columns)
{
    return (is_all_lettering(rows) || (pair->orientation & SWAP_AXES && is_all_lettering(columns))) &&
           !covers_inset(pair->outer, pair->window, rows) &&
           (pair->orientation || !covers_inset(pair->inner, WHOLE_WINDOW, rows));
}

static bool blocks_agree(const struct overlay *overlay, const struct aligned_pair *pair, float toning)
{
    float shares[BLOCK_COUNT], details[BLOCK_COUNT];
    cover rows = {0}, columns = {0};
    const float allowance = pair->is_coarse ? 2 : 1;
    bool is_clipped[BLOCK_COUNT] = {false};
    if (toning > STRONG_TONING)
        find_clipped(pair, is_clipped);
    size_t covered = 0, excused = 0;
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        struct block block = overlay_measure_block(overlay, i);
        if (is_clipped[i] && block.difference > MEAN_SHARE * (block.detail + BLOCK_NOISE)) {
            block = (struct block){0};
            excused++;
        }
        details[i] = block.detail;
        shares[i] = block.difference / (block.detail + BLOCK_NOISE * allowance) / allowance;
        if (shares[i] > ALTERED_SHARE && block.difference > COVERED_SHARE * BLOCK_NOISE * allowance) {
            rows[i / BLOCKS] |= 1U << i % BLOCKS;
            columns[i % BLOCKS] |= 1U << i / BLOCKS;
            covered++;
        }
    }
    size_t detailed = 0;
    float total = 0;
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        if ((details[i] > LEAST_BLOCK_DETAIL || shares[i] > ALTERED_SHARE) && !is_near(rows, i)) {
            detailed++;
            total += shares[i];
        }
    const float mean_limit =
        mean_share_allowed(pair, toning, covered) * (float)detailed / (float)(detailed + covered + 1);
    return detailed >= FEWEST_DETAILED + (covered + excused) / 3 && total <= mean_limit * (float)detailed &&
           (covered == 0 || is_only_lettered(pair, rows, columns));
}

/* Whether most cells keep their level, as they do under a caption but not after a change of tone. */
static bool tones_are_kept(const struct overlay *overlay)
{
    const size_t count = overlay->side * overlay->side;
    unsigned kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += fabsf(overlay->outer[i] - overlay->inner[i]) < SLIGHTEST_TONING;
    return 3 * kept >= 2 * count;
}

static bool details_agree(struct overlay *overlay, const struct aligned_pair *pair)
{
    if (tones_are_kept(overlay) && blocks_agree(overlay, pair, 0))
        return true;
    /* What is clipped cannot be mapped back. */
    const size_t count = overlay->side * overlay->side;
    const bool maps_outer = count_extremes(overlay->outer, count) <= count_extremes(overlay->inner, count);
    float *mapped = maps_outer ? overlay->outer : overlay->inner;
    const float toning = match_tones(mapped, maps_outer ? overlay->inner : overlay->outer, count);
    kernels_get()->align->find_detail(mapped, overlay->side, overlay->scratch,
                                      maps_outer ? overlay->outer_detail : overlay->inner_detail);
    return blocks_agree(overlay, pair, toning);
}

enum {
    SKETCH_GRID = 16,
    COARSE_GRID = 24,
    FINE_GRID = 40
};

#define LEAST_SKETCH_SCORE 0.93F
#define LEAST_UNTOUCHED 0.25F
#define LEAST_CROP_SCORE 0.95F
#define MOST_OUTSIDE 0.004F /* of the outer picture, as are the next two */
#define MOST_SKETCH_OUTSIDE 0.02F
#define SLIGHTEST_CROP 0.03F
#define MOST_STRETCH 1.025F

stipple_status thumbnail_prepare(const struct image *image, struct prepared_thumbnail *prepared,
                                 stipple_error *error)
{
    prepared->image = NULL;
    if (image->width > AREA_MOST_SIDE || image->height > AREA_MOST_SIDE)
        return FAIL(error, STIPPLE_DAMAGED, "a thumbnail is over %d pixels across", AREA_MOST_SIDE);
    const size_t width = image->width, height = image->height;
    if (!array_reserve(&prepared->levels, &prepared->level_capacity, width * height, 1) ||
        !array_reserve(&prepared->grey.sums, &prepared->sum_capacity, (width + 1) * (height + 1),
                       sizeof(float)))
        return FAIL_NO_MEMORY(error);
    kernels_get()->align->to_grey(image->rgb, width * height, prepared->levels);
    prepared->grey = grid_sum_areas(prepared->levels, width, height, prepared->grey.sums);
    prepared->image = image;
    sketch_make(&prepared->grey, (float)width, (float)height, &prepared->sketch);
    return STIPPLE_OK;
}

void prepared_thumbnail_release(struct prepared_thumbnail *prepared)
{
    free(prepared->grey.sums);
    free(prepared->levels);
    *prepared = (struct prepared_thumbnail){0};
}

/* The greater of the shares of the width and of the height that a window leaves out. */
static float cropped_share(struct window window)
{
    return 1 - fminf(window.right - window.left, window.bottom - window.top);
}

/* A crop keeps the shape of what it shows. A panorama tells nothing, as its thumbnail is squeezed. */
static bool is_stretched(const struct prepared_thumbnail *outer, const struct prepared_thumbnail *inner,
                         struct placement placement)
{
    if (size_max(outer->grey.width, outer->grey.height) == AREA_MOST_SIDE ||
        size_max(inner->grey.width, inner->grey.height) == AREA_MOST_SIDE)
        return false;
    const struct window window = placement.window;
    const float shown = outer->sketch.aspect * (window.right - window.left) / (window.bottom - window.top);
    const float stretch =
        placement.orientation & SWAP_AXES ? shown * inner->sketch.aspect : shown / inner->sketch.aspect;
    return fmaxf(stretch, 1 / stretch) > MOST_STRETCH;
}

static bool agree_at(const struct prepared_thumbnail *outer, const struct prepared_thumbnail *inner,
                     struct placement placement, enum size_match sizes, struct overlay *overlay)
{
    const size_t shortest = size_min(size_min(outer->grey.width, outer->grey.height),
                                     size_min(inner->grey.width, inner->grey.height));
    const struct aligned_pair pair = {.outer = outer,
                                      .inner = inner,
                                      .window = placement.window,
                                      .orientation = placement.orientation,
                                      .is_coarse = shortest < SQUARE_SIDE,
                                      .have_same_size = sizes == SAME_PIXELS_AND_BYTES};
    overlay->side = size_min(size_max(shortest / 20, 2) * AGREEMENT_BLOCKS, GRID_MOST_SIDE);
    overlay_set_outer(overlay, &outer->grey, pair.window);
    overlay_set_inner(overlay, &inner->grey, placement.orientation);
    return details_agree(overlay, &pair);
}

static bool lies_within(const struct prepared_thumbnail *outer, const struct prepared_thumbnail *inner,
                        struct placement placement, enum size_match sizes, struct overlay *overlay)
{
    if (placement.score >= LEAST_PLACEMENT_SCORE)
        placement = align_window(&outer->grey, &inner->grey, placement, COARSE_GRID, overlay).placement;
    if (placement.score < LEAST_PLACEMENT_SCORE)
        return false;
    const struct alignment fine = align_window(&outer->grey, &inner->grey, placement, FINE_GRID, overlay);
    placement = fine.placement;
    if (placement.score < LEAST_PLACEMENT_SCORE || fine.outside > MOST_OUTSIDE)
        return false;

    /* A zoom looks just like a crop, and differs only in keeping the number of pixels. */
    const bool cannot_be_crop = sizes != SIZES_DIFFER || is_stretched(outer, inner, placement);
    if (cannot_be_crop && cropped_share(placement.window) > SLIGHTEST_CROP)
        return false;
    placement.window = cannot_be_crop ? WHOLE_WINDOW : placement.window;
    return agree_at(outer, inner, placement, sizes, overlay);
}

/* Whether it says anything that the placement of the whole did not. */
static bool is_new(struct placement part, struct placement whole)
{
    return part.orientation != whole.orientation || cropped_share(part.window) > SLIGHTEST_CROP;
}

bool thumbnails_match(const struct prepared_thumbnail *a, const struct prepared_thumbnail *b,
                      enum size_match sizes, struct overlay *overlay)
{
    const struct prepared_thumbnail *pair[] = {a, b};
    struct prepared_sketch prepared[2];
    sketch_prepare(&b->sketch, &prepared[1]);
    const struct placement whole = placement_of_whole(&a->sketch, &prepared[1]);
    /* Files of one size must agree without alignment. Most do not, so that cheap test comes first. */
    if (sizes != SIZES_DIFFER && !agree_at(a, b, whole, sizes, overlay))
        return false;
    if (lies_within(a, b, whole, sizes, overlay))
        return true;
    sketch_prepare(&a->sketch, &prepared[0]);
    for (size_t outer = 0; outer < 2; outer++) {
        const struct placement part = placement_of_part(&prepared[outer], &prepared[1 - outer]);
        /* A slight crop looks whole in a sketch, and only one of the two can be the outer picture. */
        if ((outer == 1 || is_new(part, whole)) &&
            lies_within(pair[outer], pair[1 - outer], part, sizes, overlay))
            return true;
    }
    return false;
}

static struct alignment align_sketches(const struct prepared_sketch *outer,
                                       const struct prepared_sketch *inner, struct placement placement,
                                       struct overlay *overlay)
{
    if (placement.score < LEAST_PLACEMENT_SCORE)
        return (struct alignment){0};
    return align_window(&outer->areas, &inner->areas, placement, SKETCH_GRID, overlay);
}

float sketches_score(const struct prepared_sketch *outer, const struct prepared_sketch *inner,
                     struct placement placement, struct overlay *overlay)
{
    const float score = align_sketches(outer, inner, placement, overlay).placement.score;
    return score < LEAST_SKETCH_SCORE ? 0 : score;
}

float sketches_score_crop(const struct prepared_sketch *outer, const struct prepared_sketch *inner,
                          struct placement placement, struct overlay *overlay)
{
    const struct alignment found = align_sketches(outer, inner, placement, overlay);
    return found.placement.score < LEAST_CROP_SCORE || found.outside > MOST_SKETCH_OUTSIDE
               ? 0
               : found.placement.score;
}

float sketches_score_uncropped(const struct prepared_sketch *a, const struct prepared_sketch *b,
                               unsigned orientation, struct overlay *overlay)
{
    overlay->side = SKETCH_SIDE;
    overlay_set_outer(overlay, &a->areas, WHOLE_WINDOW);
    overlay_set_inner(overlay, &b->areas, orientation);
    const float share = share_untouched(overlay);
    return share < LEAST_UNTOUCHED ? 0 : LEAST_SKETCH_SCORE + (1 - LEAST_SKETCH_SCORE) * share;
}

stipple_status same_picture(const struct image *a, const struct image *b, bool *same, stipple_error *error)
{
    struct prepared_thumbnail first = {0}, second = {0};
    struct overlay *overlay = malloc(sizeof *overlay);
    stipple_status status = overlay ? thumbnail_prepare(a, &first, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = thumbnail_prepare(b, &second, error);
    *same = status == STIPPLE_OK && thumbnails_match(&first, &second, SIZES_DIFFER, overlay);
    prepared_thumbnail_release(&first);
    prepared_thumbnail_release(&second);
    free(overlay);
    return status == STIPPLE_DAMAGED ? STIPPLE_OK : status;
}
