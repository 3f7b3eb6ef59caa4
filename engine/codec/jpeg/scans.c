/*
 * Scan scripts vary, so the rule is on coefficients. A component that keeps n of every 8 samples needs the
 * n by n lowest frequencies of each block, each known in full or to within a step that hardly shows.
 * Descriptors depend on this rule.
 */
#include "codec/jpeg/scans.h"

#include "base/memory.h"

#include <stipple/limits.h>

/* A step of 8 is one level in the pixels. */
enum {
    COARSEST_MEAN_STEP = 20,
    COARSEST_DETAIL_STEP = 32
};

/* The place in scan order of a frequency in the upper left half of a block, which is walked in diagonals. */
static size_t zigzag(size_t row, size_t column)
{
    const size_t diagonal = row + column;
    return diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column);
}

static bool is_complete(j_decompress_ptr jpeg, int component)
{
    for (size_t i = 0; i < DCTSIZE2; i++)
        if (jpeg->coef_bits[component][i] != 0)
            return false;
    return true;
}

static bool has_enough(j_decompress_ptr jpeg, int component, uint32_t short_side)
{
    const jpeg_component_info *info = &jpeg->comp_info[component];
    const uint64_t blocks = size_min(info->width_in_blocks, info->height_in_blocks);
    const uint64_t kept = (short_side + blocks - 1) / blocks;
    if (kept > DCTSIZE / 2)
        return is_complete(jpeg, component);
    for (size_t row = 0; row < kept; row++)
        for (size_t column = 0; column < kept; column++) {
            const int bits_missing = jpeg->coef_bits[component][zigzag(row, column)];
            const int coarsest = row + column == 0 ? COARSEST_MEAN_STEP : COARSEST_DETAIL_STEP;
            if (bits_missing < 0 ||
                (bits_missing > 0 &&
                 info->quant_table->quantval[row * DCTSIZE + column] << bits_missing > coarsest))
                return false;
        }
    return true;
}

/* Given that every component has had a scan, which is all that it gets unless the file is progressive. */
static bool all_have_enough(j_decompress_ptr jpeg, uint32_t short_side)
{
    for (int component = 0; jpeg->progressive_mode && component < jpeg->num_components; component++)
        if (!has_enough(jpeg, component, short_side))
            return false;
    return true;
}

stipple_status scans_read_enough(j_decompress_ptr jpeg, uint32_t short_side, stipple_error *error)
{
    unsigned unseen = (1U << jpeg->num_components) - 1;
    for (int reached; (reached = jpeg_consume_input(jpeg)) != JPEG_REACHED_EOI;) {
        if (jpeg->input_scan_number > STIPPLE_MAX_JPEG_SCANS)
            return FAIL(error, STIPPLE_TOO_LARGE, "the JPEG is past the limit of %d scans",
                        STIPPLE_MAX_JPEG_SCANS);
        if (reached != JPEG_SCAN_COMPLETED)
            continue;
        for (int i = 0; i < jpeg->comps_in_scan; i++)
            unseen &= ~(1U << jpeg->cur_comp_info[i]->component_index);
        if (!unseen && all_have_enough(jpeg, short_side))
            return STIPPLE_OK;
    }
    return unseen ? faults_cut_short(error) : STIPPLE_OK;
}

stipple_status scans_read_all(j_decompress_ptr jpeg, stipple_error *error)
{
    TRY(scans_read_enough(jpeg, UINT32_MAX, error));
    return all_have_enough(jpeg, UINT32_MAX) ? STIPPLE_OK : faults_cut_short(error);
}
