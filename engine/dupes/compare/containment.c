/*
 * Containment: whether one picture makes another redundant. A picture holds another if that was made from it,
 * shows nothing more than a plain border, and was not altered. Which was made from which is read from the
 * pixels, since an enlargement or a second saving has more pixels or bytes than its source. Where it cannot
 * be told, neither holds the other.
 */
#include "dupes/compare/compare.h"

#include "base/memory.h"

#include <math.h>

enum {
    UNKNOWN = 2,
    EITHER = 3,
    RINGING_PIXELS = 8
};

#define WHOLE_SCORE 0.9F /* of previews that are worth comparing without a search */
#define TOO_EXACT 0.55F  /* a share of the error that rounding gives */
#define NO_EXCESS 0.01F  /* squared levels, as is the next */
#define SAME_PIXELS 0.3F
#define CLEAR_DETAIL 0.08F
#define FAINT_DETAIL 0.006F
#define SLIGHT_RESIZING 0.005
#define SLIVER 1.5 /* pixels of the coarser picture, which rounding its size can cut off */

/* Element i has picture i as the copy. */
struct pair {
    struct derivation derivations[2];
    struct derivation_fit fits[2];
};

static bool is_resized(const struct derivation *derivation)
{
    return fabs(derivation->maps[0].scale - 1) > SLIGHT_RESIZING ||
           fabs(derivation->maps[1].scale - 1) > SLIGHT_RESIZING;
}

static bool is_too_exact(const struct derivation_fit *fit)
{
    return fit->rounding > 0 && fit->rounding < TOO_EXACT;
}

/* How far the error is from that of rounding, as a ratio. */
static float misfit(const struct derivation_fit *fit)
{
    return fmaxf(fit->rounding, 1 / fit->rounding);
}

/* WebP and HEIF state no steps, so all of their error is excess. */
static bool is_lossy_without_steps(const struct planes *planes)
{
    return planes->is_lossy && planes->steps[0] == 0;
}

/* The margins are wide, since an unknown filter or sharpening leaves excess in both directions. */
static bool explains_better(const struct pair *pair, size_t copy)
{
    const struct derivation *derivation = &pair->derivations[copy];
    const float own = pair->fits[copy].excess, other = pair->fits[!copy].excess;
    if (is_lossy_without_steps(derivation->source))
        return other > 50 * own + NO_EXCESS;
    if (!is_resized(derivation)) /* no camera writes WebP */
        return other > (derivation->copy->is_lossy_webp ? 0.04F : 6) * own + NO_EXCESS;
    if (derivation->maps[0].scale < 1)
        return other > 10 * own + NO_EXCESS;
    /* An enlargement can explain its source well, but has next to no detail that is too fine for it. */
    const float detail = pair->fits[!copy].new_detail;
    if (detail > CLEAR_DETAIL)
        return other > (derivation->copy->is_lossy_webp ? 1 : 1.4F) * own + NO_EXCESS;
    if (detail > CLEAR_DETAIL / 4 && fabsf(pair->fits[copy].gain - 1) < 0.05F)
        return other > 10 * own + NO_EXCESS;
    return other > 25 * own + NO_EXCESS &&
           (own < 4 * NO_EXCESS || (detail > FAINT_DETAIL && pair->fits[copy].gain > 0.85F));
}

/* Whether one is a JPEG of the other at the finest steps, which leave too little error to measure. */
static bool is_rounded_once_more(const struct pair *pair)
{
    const struct derivation *derivation = pair->derivations;
    const float error = pair->fits[0].error;
    return !is_resized(derivation) && !derivation->copy->steps[0] != !derivation->source->steps[0] &&
           error < SAME_PIXELS &&
           (error > 2 * NO_EXCESS || (derivation->copy->is_lossy && derivation->source->is_lossy));
}

/* The index of the picture that was made from the other, EITHER if they are equivalent, or UNKNOWN. */
static size_t find_copy(const struct pair *pair)
{
    const struct derivation_fit *fits = pair->fits;
    for (size_t i = 0; i < 2; i++)
        if (is_too_exact(&fits[i]) &&
            (fits[!i].rounding == 0 ||
             fits[!i].rounding > fminf(1.5F * TOO_EXACT, 0.1F + 2 * fits[i].rounding)))
            return !i;
    if (is_rounded_once_more(pair))
        return pair->derivations[1].copy->steps[0] != 0;
    const bool are_both_exact = fits[0].rounding < TOO_EXACT / 3 && fits[1].rounding < TOO_EXACT / 3;
    if (!is_resized(pair->derivations) && are_both_exact &&
        fits[0].error < (fits[0].rounding > 0 ? 1 : SAME_PIXELS))
        return EITHER;
    if (is_too_exact(&fits[0]) || is_too_exact(&fits[1]))
        return UNKNOWN;
    if (!is_resized(pair->derivations) && fits[0].error < SAME_PIXELS &&
        (fits[0].rounding == 0) != (fits[1].rounding == 0))
        return fits[0].rounding == 0;
    if (explains_better(pair, 0) != explains_better(pair, 1))
        return explains_better(pair, 1);
    for (size_t i = 0; i < 2 && fits[0].rounding > 0 && fits[1].rounding > 0; i++)
        if (fits[i].excess < 3 * NO_EXCESS && misfit(&fits[i]) < 1.2F &&
            misfit(&fits[!i]) > 1.4F * misfit(&fits[i]))
            return i;
    return UNKNOWN;
}

/* Whether one side of a picture, from `from` to `to` along an axis, has a single level. */
static bool is_plain(const struct plane *luma, size_t axis, size_t from, size_t to, bool is_before)
{
    const size_t step = axis ? 1 : luma->stride, line_step = axis ? luma->stride : 1,
                 length = luma->size[!axis];
    const int level = luma->levels[(is_before ? from : to - 1) * line_step];
    for (size_t line = from; line < to; line++) {
        const bool may_ring = (is_before ? to - 1 - line : line - from) < RINGING_PIXELS;
        size_t sum = 0, most = 0;
        for (size_t i = 0; i < length; i++) {
            const size_t deviation = (size_t)abs(luma->levels[line * line_step + i * step] - level);
            sum += deviation;
            most = size_max(most, deviation);
        }
        if (may_ring ? sum > 8 * length || most > 80 : 2 * sum > 3 * length || most > 12)
            return false;
    }
    return true;
}

/* STIPPLE_WIDER or STIPPLE_BORDERED if the copy shows what lies outside the source, and otherwise 0. */
static unsigned surroundings(const struct derivation *derivation)
{
    const struct plane *luma = &derivation->copy->luma;
    unsigned found = 0;
    for (size_t axis = 0; axis < 2; axis++) {
        const struct axis_map map = derivation->maps[axis];
        const uint32_t size = luma->size[axis];
        const struct interval shared = axis_map_overlap(map, size, derivation->source->luma.size[axis]);
        const double sliver = map.scale == 1 ? 0 : SLIVER * fmax(1 / map.scale, 1);
        const bool has_before = shared.from > sliver, has_after = shared.to < size - sliver;
        if (shared.to <= shared.from || has_before != has_after)
            return STIPPLE_WIDER;
        if (has_before && !(is_plain(luma, axis, 0, (size_t)(shared.from - sliver), true) &&
                            is_plain(luma, axis, (size_t)ceil(shared.to + sliver), size, false)))
            return STIPPLE_WIDER;
        found |= has_before ? STIPPLE_BORDERED : 0;
    }
    return found;
}

/* Sharpening and blurring are each other's reverse, so pixels do not tell which was done. */
static bool is_refocused(const struct derivation *derivation, const struct derivation_fit *fit)
{
    return is_resized(derivation) || is_lossy_without_steps(derivation->copy)
               ? fit->gain < 0.6F || fit->gain > 1.5F
               : fit->gain < 0.85F || fit->gain > 1.15F;
}

/* Of two JPEGs with the same luma, one may have kept colour at half the size. */
static bool has_finer_chroma(const struct derivation *derivation)
{
    const double *own = derivation->copy->chroma[0].pitch, *other = derivation->source->chroma[0].pitch;
    return derivation->copy->steps[0] && own[0] > 0 && own[0] * own[1] < other[0] * other[1];
}

static void set_differences(const struct pair *pair, size_t copy, unsigned alterations,
                            struct containment *found)
{
    const unsigned around[] = {surroundings(&pair->derivations[0]), surroundings(&pair->derivations[1])};
    for (size_t i = 0; i < 2; i++) {
        const struct derivation *derivation = &pair->derivations[i];
        const bool is_finer = derivation->maps[0].scale * derivation->maps[1].scale < 1;
        unsigned differences = alterations | around[i] | (around[!i] == STIPPLE_WIDER ? STIPPLE_CROPPED : 0);
        if (is_resized(derivation))
            differences |= !is_finer ? STIPPLE_SMALLER : copy == i ? STIPPLE_ENLARGED : STIPPLE_LARGER;
        else if (pair->fits[i].error > 0 && !alterations)
            differences |= STIPPLE_RECOMPRESSED;
        found->differences[i] = differences;
        found->holds_other[!i] = !alterations && around[i] != STIPPLE_WIDER &&
                                 (copy == i || (copy == EITHER && around[!i] != STIPPLE_BORDERED &&
                                                !has_finer_chroma(derivation)));
    }
}

static stipple_status compare_at(const struct planes *pictures[2], const struct axis_map maps[2],
                                 struct containment *found, stipple_error *error)
{
    struct pair pair = {
        .derivations = {{pictures[0], pictures[1], {maps[0], maps[1]}},
                        {pictures[1], pictures[0], {axis_map_inverse(maps[0]), axis_map_inverse(maps[1])}}}};
    for (size_t i = 0; i < 2; i++)
        TRY(derivation_fit(&pair.derivations[i], &pair.fits[i], error));
    const size_t copy = find_copy(&pair);
    const size_t checked = copy < UNKNOWN                 ? copy
                           : is_resized(pair.derivations) ? maps[0].scale < 1
                                                          : pair.fits[1].excess < pair.fits[0].excess;
    unsigned altered = 0;
    TRY(derivation_check(&pair.derivations[checked], &pair.fits[checked], &altered, error));
    unsigned alterations = (altered & ALTERED_CONTENT ? STIPPLE_ALTERED : 0) |
                           (altered & ALTERED_TONE ? STIPPLE_TONED : 0) |
                           (altered & ALTERED_COLOUR ? STIPPLE_RECOLOURED : 0);
    if (!(altered & ALTERED_TONE) && is_refocused(&pair.derivations[checked], &pair.fits[checked]))
        alterations = (alterations & ~(unsigned)STIPPLE_ALTERED) | STIPPLE_SHARPNESS;
    set_differences(&pair, copy, alterations, found);
    return STIPPLE_OK;
}

/* Whether two maps put a corner of a picture at visibly different places. */
static bool maps_differ(const struct axis_map a[2], const struct axis_map b[2], const struct plane *from)
{
    for (size_t corner = 0; corner < 4; corner++) {
        const size_t axis = corner / 2;
        const double place = corner % 2 ? from->size[axis] : 0;
        if (fabs(axis_map_apply(a[axis], place) - axis_map_apply(b[axis], place)) >
            0.15 * fmax(a[axis].scale, 1))
            return true;
    }
    return false;
}

/* Registers from the coarser picture, in which the finer can be drawn. */
static stipple_status refine(const struct planes *pictures[2], struct axis_map maps[2], stipple_error *error)
{
    if (maps[0].scale >= 1)
        return align_planes(&pictures[0]->luma, &pictures[1]->luma, maps, error);
    struct axis_map back[] = {axis_map_inverse(maps[0]), axis_map_inverse(maps[1])};
    TRY(align_planes(&pictures[1]->luma, &pictures[0]->luma, back, error));
    for (size_t axis = 0; axis < 2; axis++)
        maps[axis] = axis_map_inverse(back[axis]);
    return STIPPLE_OK;
}

/* The inner picture comes first. A whole one that was resized lies exactly where its size says, or nearly. */
static stipple_status compare_oriented(const struct planes *pictures[2],
                                       const struct preview_placement *place, bool is_whole,
                                       struct containment *found, bool *is_decided, stipple_error *error)
{
    struct axis_map maps[2];
    for (size_t axis = 0; axis < 2; axis++) {
        const double inner = pictures[0]->luma.size[axis], outer = pictures[1]->luma.size[axis];
        maps[axis] =
            (struct axis_map){place->window[axis].scale * outer / inner, place->window[axis].offset * outer};
    }
    if (is_whole) {
        TRY(compare_at(pictures, maps, found, error));
        *is_decided = found->holds_other[0] || found->holds_other[1];
        if (*is_decided)
            return STIPPLE_OK;
    }
    const struct axis_map guessed[] = {maps[0], maps[1]};
    TRY(refine(pictures, maps, error));
    *is_decided = is_whole && !maps_differ(guessed, maps, &pictures[0]->luma);
    if (*is_decided)
        return STIPPLE_OK;
    TRY(compare_at(pictures, maps, found, error));
    *is_decided = !(found->differences[0] & STIPPLE_ALTERED);
    return STIPPLE_OK;
}

/* Where an orientation puts two corners of a square. */
static unsigned move_corners(unsigned corners, unsigned orientation)
{
    corners ^= (orientation & (FLIP_ACROSS | FLIP_DOWN)) * 5;
    return orientation & SWAP_AXES ? (corners & 5) << 1 | (corners >> 1 & 5) : corners;
}

/* How the two differ as they are shown, if `orientation` lays the inner's stored pixels on the outer's. */
static unsigned turning(const struct planes *inner, const struct planes *outer, unsigned orientation)
{
    const unsigned corners = 1 << 2;
    if (move_corners(move_corners(corners, orientation), outer->orientation) ==
        move_corners(corners, inner->orientation))
        return 0;
    return __builtin_parity(orientation ^ inner->orientation ^ outer->orientation) ? STIPPLE_MIRRORED
                                                                                   : STIPPLE_TURNED;
}

static stipple_status compare_placed(const struct planes *pictures[2], const struct preview_placement *place,
                                     bool is_whole, struct containment *containment, bool *is_decided,
                                     stipple_error *error)
{
    const struct planes *inner = pictures[place->inner], *outer = pictures[!place->inner];
    struct planes oriented = {0};
    struct containment found = {0};
    stipple_status status =
        place->orientation ? planes_orient(inner, place->orientation, &oriented, error) : STIPPLE_OK;
    if (status == STIPPLE_OK)
        status = compare_oriented((const struct planes *[]){place->orientation ? &oriented : inner, outer},
                                  place, is_whole, &found, is_decided, error);
    planes_release(&oriented);
    /* With the same pixels either way up, only a person knows which is right. */
    const unsigned turned = turning(inner, outer, place->orientation);
    const bool is_undecided = turned && found.holds_other[0] && found.holds_other[1];
    for (size_t i = 0; i < 2; i++) {
        containment->holds_other[i ^ place->inner] = found.holds_other[i] && !is_undecided;
        containment->differences[i ^ place->inner] = found.differences[i] | turned;
    }
    return status;
}

static bool have_one_shape(const struct planes *pictures[2], unsigned orientation)
{
    const size_t swaps = (orientation & SWAP_AXES) != 0;
    const uint32_t *a = pictures[0]->luma.size, *b = pictures[1]->luma.size;
    return fabs((double)a[0] * b[!swaps] - (double)a[1] * b[swaps]) <= (double)a[0] + a[1] + b[0] + b[1];
}

stipple_status containment_find(const struct planes *pictures[2], const struct preview *previews[2],
                                struct containment *containment, stipple_error *error)
{
    *containment = (struct containment){.differences = {STIPPLE_ALTERED, STIPPLE_ALTERED}};
    struct preview_placement place;
    bool is_decided = false;
    TRY(align_previews(previews, false, &place, error));
    if (place.score >= WHOLE_SCORE && have_one_shape(pictures, place.orientation))
        TRY(compare_placed(pictures, &place, true, containment, &is_decided, error));
    if (!is_decided)
        TRY(align_previews(previews, true, &place, error));
    if (is_decided || place.score == 0)
        return STIPPLE_OK;
    return compare_placed(pictures, &place, false, containment, &is_decided, error);
}
