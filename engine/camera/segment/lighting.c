/*
 * Fits a change of exposure, white balance and lighting between two pictures of one place.
 *
 * In each channel, now = a + before (b + c x + d y + e before). A first guess at b is the gain, of those seen
 * at a few cells along the border, with which most cells agree (after RANSAC: Fischler and Bolles, 1981, but
 * with fixed trials). Ridge regression on the agreeing cells then gives all five, so an object does not
 * affect the fit.
 */
#include "camera/segment/segment.h"

#include "base/memory.h"

#include <string.h>

enum {
    SAMPLES_ACROSS = 24,
    SAMPLES_DOWN = 18,
    SAMPLES = SAMPLES_ACROSS * SAMPLES_DOWN,
    RIM = 2, /* samples this near the edge are the border */
    TRIALS = 12,
    REFITS = 3,
    RUN = 48,
    CLIPPED = 250,
    LEAST_DETAIL = 15 /* between neighbouring cells, over the three channels */
};
static const float least_gain = 0.15F, most_gain = 4, most_colour_cast = 1.7F;

struct samples {
    float before[3][SAMPLES], now[3][SAMPLES];
    float across[SAMPLES], down[SAMPLES];
    float detail_before[SAMPLES], detail_now[SAMPLES];
    int32_t on_border[SAMPLES];
    int32_t is_inlier[SAMPLES];
};

static float detail_at(const uint8_t *cell, ptrdiff_t step)
{
    return (float)(cell[0] + cell[1] + cell[2] - cell[step] - cell[step + 1] - cell[step + 2]);
}

static void take_samples(const struct image *before, const struct image *now, struct box window,
                         struct samples *samples)
{
    for (uint32_t row = 0, i = 0; row < SAMPLES_DOWN; row++)
        for (uint32_t column = 0; column < SAMPLES_ACROSS; column++, i++) {
            const uint32_t x = window.left + (2 * column + 1) * box_width(window) / (2 * SAMPLES_ACROSS);
            const uint32_t y = window.top + (2 * row + 1) * box_height(window) / (2 * SAMPLES_DOWN);
            const size_t at = 3 * ((size_t)y * now->width + x);
            for (size_t channel = 0; channel < 3; channel++) {
                samples->before[channel][i] = before->rgb[at + channel];
                samples->now[channel][i] = now->rgb[at + channel];
            }
            const ptrdiff_t step = (x ? -3 : 0) - (y ? 3 * (ptrdiff_t)now->width : 0);
            samples->detail_before[i] = detail_at(before->rgb + at, step);
            samples->detail_now[i] = detail_at(now->rgb + at, step);
            samples->across[i] = (float)x / (float)now->width - 0.5F;
            samples->down[i] = (float)y / (float)now->height - 0.5F;
            samples->on_border[i] =
                row < RIM || row >= SAMPLES_DOWN - RIM || column < RIM || column >= SAMPLES_ACROSS - RIM;
        }
}

/* Marks the samples that the lighting explains, and scores them. An object seldom covers the border. */
static int mark_inliers(const struct lighting *lighting, float tolerance, struct samples *restrict samples)
{
    for (size_t i = 0; i < SAMPLES; i++)
        samples->is_inlier[i] = 1;
    for (size_t channel = 0; channel < 3; channel++)
        for (size_t i = 0; i < SAMPLES; i++) {
            const float expected = lighting_expect(lighting->weights[channel], samples->before[channel][i],
                                                   samples->across[i], samples->down[i]);
            samples->is_inlier[i] &= fabsf(samples->now[channel][i] - expected) <= 5 + tolerance * expected;
        }
    int score = 0;
    for (size_t i = 0; i < SAMPLES; i++)
        score += samples->is_inlier[i] * (1 + 2 * samples->on_border[i]);
    return score;
}

static bool guess_from(const struct samples *samples, size_t i, struct lighting *guess)
{
    *guess = (struct lighting){0};
    float lowest = most_gain, highest = least_gain;
    for (size_t channel = 0; channel < 3; channel++) {
        const float gain = (samples->now[channel][i] + 2) / (samples->before[channel][i] + 2);
        guess->weights[channel][1] = gain;
        lowest = fminf(lowest, gain);
        highest = fmaxf(highest, gain);
    }
    return lowest > least_gain && highest < most_gain && highest < most_colour_cast * lowest;
}

static struct lighting guess_gains(struct samples *samples)
{
    struct lighting best = {.weights = {{0, 1}, {0, 1}, {0, 1}}}, guess;
    int best_score = mark_inliers(&best, 0.08F, samples);
    for (size_t i = 0, border = 0, trials = 0; i < SAMPLES && trials < TRIALS; i++) {
        if (!samples->on_border[i] || border++ % 13 != 0)
            continue;
        trials++;
        const int score = guess_from(samples, i, &guess) ? mark_inliers(&guess, 0.08F, samples) : 0;
        if (score > best_score) {
            best_score = score;
            best = guess;
        }
    }
    return best;
}

/* Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix. */
static void solve(double system[LIGHTING_TERMS][LIGHTING_TERMS + 1])
{
    for (size_t pivot = 0; pivot < LIGHTING_TERMS; pivot++)
        for (size_t row = 0; row < LIGHTING_TERMS; row++) {
            const double factor = row == pivot ? 0 : system[row][pivot] / system[pivot][pivot];
            for (size_t column = 0; column <= LIGHTING_TERMS; column++)
                system[row][column] -= factor * system[pivot][column];
        }
}

/* The ridge term keeps a weight near its old value where the samples do not fix it, as on a plain table. */
static void refit(const struct samples *samples, size_t channel, float weights[LIGHTING_TERMS])
{
    static const double ridge[LIGHTING_TERMS] = {4, 2e3, 2e4, 2e4, 1e9};
    double system[LIGHTING_TERMS][LIGHTING_TERMS + 1] = {{0}};
    for (size_t i = 0; i < SAMPLES; i++) {
        const float level = samples->before[channel][i], now = samples->now[channel][i];
        if (!samples->is_inlier[i] || now >= CLIPPED)
            continue;
        const double terms[] = {
            1, level, level * samples->across[i], level * samples->down[i], level * level, now};
        for (size_t row = 0; row < LIGHTING_TERMS; row++)
            for (size_t column = 0; column <= LIGHTING_TERMS; column++)
                system[row][column] += terms[row] * terms[column];
    }
    for (size_t term = 0; term < LIGHTING_TERMS; term++) {
        system[term][term] += ridge[term];
        system[term][LIGHTING_TERMS] += ridge[term] * weights[term];
    }
    solve(system);
    for (size_t term = 0; term < LIGHTING_TERMS; term++)
        weights[term] = (float)(system[term][LIGHTING_TERMS] / system[term][term]);
}

/* Colours alone can agree by chance, as two skies do, so a background's detail must show too. */
static void assess(const struct samples *samples, struct lighting *lighting)
{
    const float *green = lighting->weights[1];
    const float gain = (lighting_expect(green, 96, 0, 0) - lighting_expect(green, 32, 0, 0)) / 64;
    int inliers = 0, border = 0, border_inliers = 0, details = 0, kept_details = 0;
    float errors = 0;
    for (size_t i = 0; i < SAMPLES; i++) {
        const float detail = gain * samples->detail_before[i];
        const bool has_detail =
            fabsf(samples->detail_before[i]) >= LEAST_DETAIL && samples->now[1][i] < CLIPPED;
        border += samples->on_border[i];
        details += has_detail;
        if (!samples->is_inlier[i])
            continue;
        inliers++;
        border_inliers += samples->on_border[i];
        kept_details += has_detail && fabsf(samples->detail_now[i] - detail) < fabsf(detail) / 2;
        for (size_t channel = 0; channel < 3; channel++)
            errors += fabsf(samples->now[channel][i] - lighting_expect(lighting->weights[channel],
                                                                       samples->before[channel][i],
                                                                       samples->across[i], samples->down[i]));
    }
    lighting->noise = errors / (float)(3 * inliers + 1);
    lighting->inlier_share = (float)inliers / SAMPLES;
    const bool is_plain = details < SAMPLES / 10, keeps_detail = kept_details >= details / 4;
    const int needed_percent = is_plain ? 60 : keeps_detail ? 30 : 90;
    lighting->is_same_place = gain > least_gain && 100 * border_inliers >= needed_percent * border;
}

struct lighting lighting_fit(const struct image *before, const struct image *now, struct box window)
{
    struct samples samples;
    take_samples(before, now, window, &samples);
    struct lighting lighting = guess_gains(&samples);
    for (int round = 0; round < REFITS; round++) {
        mark_inliers(&lighting, round + 1 < REFITS ? 0.1F : 0.05F, &samples);
        for (size_t channel = 0; channel < 3; channel++)
            refit(&samples, channel, lighting.weights[channel]);
    }
    mark_inliers(&lighting, 0.05F, &samples);
    assess(&samples, &lighting);
    return lighting;
}

/* It works on runs of interleaved RGB, with the weights repeated to match, so that the loop vectorises. */
void lighting_apply(const struct lighting *lighting, const struct image *before, uint32_t left, uint32_t y,
                    uint32_t count, uint8_t *restrict rgb)
{
    const uint8_t *learnt = before->rgb + 3 * ((size_t)y * before->width + left);
    const float step = 1 / (float)before->width, down = (float)y / (float)before->height - 0.5F;
    float offsets[RUN], gains[RUN], slopes[RUN], bends[RUN];
    for (size_t x = 0, i = 0; i < RUN; x++)
        for (size_t channel = 0; channel < 3; channel++, i++) {
            const float *weights = lighting->weights[channel];
            offsets[i] = weights[0] + 0.5F;
            gains[i] = weights[1] + weights[2] * ((float)(left + x) * step - 0.5F) + weights[3] * down;
            slopes[i] = weights[2] * step * RUN / 3;
            bends[i] = weights[4];
        }
    for (size_t at = 0; at < 3 * (size_t)count; at += RUN)
        for (size_t i = 0, size = size_min(RUN, 3 * (size_t)count - at); i < size; i++) {
            const float level = learnt[at + i];
            const int16_t expected = (int16_t)(int32_t)(offsets[i] + level * (gains[i] + bends[i] * level));
            rgb[at + i] = (uint8_t)(expected < 0 ? 0 : expected > UINT8_MAX ? UINT8_MAX : expected);
            gains[i] += slopes[i];
        }
}
