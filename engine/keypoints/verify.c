/*
 * One match gives a place, a scale and an angle, and so a whole pose. The best few are each tried, with no
 * random search (Philbin et al., 2007). The pose that most matches agree with is refined by least squares
 * into a homography, and each fit guides the search for more matches (Hartley and Zisserman, 2004,
 * section 4.8).
 */
#include "keypoints/verify.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum {
    QUERY_BATCH = 256,
    FARTHEST_TENTATIVE = 36,
    POSES_TRIED = 32,
    BYTE_BIN = 256 / GRID_SIDE, /* steps of a scale or an angle */
    PRIOR_WEIGHT = 16,
    SCALE_TOLERANCE = 22,
    ANGLE_TOLERANCE = 26,
    TERMS = 8,      /* of a homography */
    PLACE_SIDE = 3, /* in pixels */
    PLACES = 64     /* across and down, after which they repeat */
};

static int grid_bin(int index)
{
    return index < 0 ? 0 : index < GRID_SIDE ? index : GRID_SIDE - 1;
}

/* The place is in steps of KEYPOINT_PIXEL, and `gain` is from bin_gain. */
static int place_bin(int place, int gain)
{
    return grid_bin((int)((int64_t)place * gain >> 20));
}

static int bin_gain(uint32_t side)
{
    return (int)((GRID_SIDE << 20) / KEYPOINT_PIXEL / (side + 1));
}

void point_grid_make(struct point_grid *grid, const struct keypoints *keypoints)
{
    const struct keypoint *points = keypoints->points;
    const size_t word_count = (keypoints->count + 63) / 64;
    grid->keypoints = keypoints;
    grid->across = bin_gain(keypoints->width);
    grid->down = bin_gain(keypoints->height);
    memset(grid->starts, 0, sizeof grid->starts);
    memset(grid->words, 0, word_count * sizeof *grid->words);
    for (size_t i = 0; i < keypoints->count; i++)
        grid->starts[place_bin(points[i].y, grid->down)]++;
    for (size_t row = 0; row < GRID_SIDE; row++)
        grid->starts[row + 1] = (uint16_t)(grid->starts[row + 1] + grid->starts[row]);
    for (size_t i = keypoints->count; i-- > 0;) {
        const size_t at = --grid->starts[place_bin(points[i].y, grid->down)];
        struct grid_word *word = &grid->words[at / 64];
        const uint64_t bit = (uint64_t)1 << at % 64;
        grid->order[at] = (uint16_t)i;
        word->columns[place_bin(points[i].x, grid->across) + 1] |= bit;
        word->rows[place_bin(points[i].y, grid->down) + 1] |= bit;
        word->scales[points[i].scale / BYTE_BIN + 1] |= bit;
        word->angles[points[i].angle / BYTE_BIN + 1] |= bit;
    }
    for (struct grid_word *word = grid->words; word < grid->words + word_count; word++)
        for (size_t bin = 0; bin < GRID_SIDE; bin++) {
            word->columns[bin + 1] |= word->columns[bin];
            word->scales[bin + 1] |= word->scales[bin];
            word->angles[bin + 1] |= word->angles[bin];
            word->rows[bin + 1] |= word->rows[bin];
        }
}

void matches_find(const struct keypoints *example, const struct keypoints *scene, struct matches *matches)
{
    matches->count = 0;
    for (size_t first = 0; example->count > 0 && first < scene->count; first += QUERY_BATCH) {
        struct nearest_code nearest[QUERY_BATCH];
        const size_t count = size_min(QUERY_BATCH, scene->count - first);
        kernels_get()->keypoints->nearest(scene->codes + first, count, example->codes, example->count,
                                          nearest);
        for (size_t i = 0; i < count && matches->count < MOST_MATCHES; i++)
            if (nearest[i].distance <= FARTHEST_TENTATIVE &&
                10 * nearest[i].distance <= 9 * nearest[i].next_distance)
                matches->items[matches->count++] =
                    (struct match){nearest[i].index, (uint16_t)(first + i), nearest[i].distance};
    }
}

struct picture_pair {
    const struct keypoints *example;
    const struct keypoints *scene;
};

/* The scale and the angle are the scene's less the example's. */
struct pose {
    struct point from;
    struct point to;
    int scale;
    int angle;
};

static struct pose pose_of(struct picture_pair pair, const struct match *match)
{
    const struct keypoint *from = &pair.example->points[match->from], *to = &pair.scene->points[match->to];
    return (struct pose){keypoint_place(from), keypoint_place(to), to->scale - from->scale,
                         to->angle - from->angle};
}

/* `halves` is the tolerance, in halves of the usual. */
static bool is_turned_alike(int scale, int angle, const struct pose *pose, int halves)
{
    return (abs(scale - pose->scale) <= SCALE_TOLERANCE * halves / 2) &
           ((uint8_t)(angle - pose->angle + ANGLE_TOLERANCE * halves / 2) <= ANGLE_TOLERANCE * halves);
}

/* A pose is less exact the further from its own point, so the tolerance grows with the distance. */
static size_t mark_near_pose(const struct pose *poses, size_t count, const struct pose *pose, bool *is_near)
{
    const float size = scale_size(pose->scale);
    const float cosine = size * angle_cosine(pose->angle), sine = size * angle_sine(pose->angle);
    /* Neither loop has a branch, which would be hard to predict. */
    uint16_t alike[MOST_MATCHES];
    size_t alike_count = 0, near_count = 0;
    memset(is_near, 0, count * sizeof *is_near);
    for (size_t i = 0; i < count; i++) {
        alike[alike_count] = (uint16_t)i;
        alike_count += is_turned_alike(poses[i].scale, poses[i].angle, pose, 2);
    }
    for (size_t next = 0; next < alike_count; next++) {
        const size_t i = alike[next];
        const float dx = poses[i].from.x - pose->from.x, dy = poses[i].from.y - pose->from.y;
        const struct point expected = {pose->to.x + cosine * dx - sine * dy,
                                       pose->to.y + sine * dx + cosine * dy};
        is_near[i] =
            squared_distance(expected, poses[i].to) < 16 + 0.09F * squared_distance(expected, pose->to);
        /* The same blob at another angle or scale is no new evidence. */
        near_count += is_near[i] & (dx * dx + dy * dy > PLACE_SIDE * PLACE_SIDE);
    }
    return near_count + 1;
}

/* Moves the matches of the best pose to `chosen`. A pose that agrees with the best so far is not tried. */
static bool take_best_pose(struct picture_pair pair, struct matches *tentative, size_t least,
                           struct pose *best, struct matches *chosen)
{
    struct pose poses[MOST_MATCHES];
    bool is_near[MOST_MATCHES], is_chosen[MOST_MATCHES] = {0};
    const size_t count = tentative->count, step = (count + POSES_TRIED - 1) / POSES_TRIED;
    for (size_t i = 0; i < count; i++)
        poses[i] = pose_of(pair, &tentative->items[i]);
    size_t most = 0;
    for (size_t first = 0; first < count; first += step) {
        size_t tried = first;
        for (size_t i = first; i < size_min(first + step, count); i++)
            tried = tentative->items[i].distance < tentative->items[tried].distance ? i : tried;
        const size_t near_count = is_chosen[tried] && most >= 2 * LEAST_INLIERS
                                      ? 0
                                      : mark_near_pose(poses, count, &poses[tried], is_near);
        if (near_count <= most)
            continue;
        most = near_count;
        *best = poses[tried];
        memcpy(is_chosen, is_near, count * sizeof *is_near);
    }
    chosen->count = tentative->count = 0;
    for (size_t i = 0; i < count && most >= least; i++) {
        struct matches *list = is_chosen[i] ? chosen : tentative;
        list->items[list->count++] = tentative->items[i];
    }
    return most >= least;
}

/* The last column is the right-hand side, and becomes the solution. The matrix is positive definite. */
static void solve(double rows[TERMS][TERMS + 1])
{
    for (size_t pivot = 0; pivot < TERMS; pivot++)
        for (size_t row = 0; row < TERMS; row++) {
            const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
            for (size_t column = pivot; column <= TERMS; column++)
                rows[row][column] -= factor * rows[pivot][column];
        }
    for (size_t row = 0; row < TERMS; row++)
        rows[row][TERMS] /= rows[row][row];
}

/* In pixels of the scene. A large blob's place is less exact. */
static float tolerance_of(int scale)
{
    return 1.6F + 0.4F * scale_size(scale);
}

/* Adds a match, whose places are given about those of the pose, to the normal equations. */
static void add_equations(double sums[TERMS][TERMS + 1], double weight, double x, double y, double u,
                          double v)
{
    const double basis[] = {x, y, 1};
    for (size_t i = 0; i < 3; i++) {
        const double term = weight * basis[i];
        for (size_t j = 0; j < 3; j++)
            sums[i + 3][j + 3] = sums[i][j] += term * basis[j];
        sums[i][TERMS] += term * u;
        sums[i + 3][TERMS] += term * v;
        for (size_t j = 0; j < 2; j++) {
            sums[6 + j][i] = sums[i][6 + j] -= term * u * basis[j];
            sums[6 + j][i + 3] = sums[i + 3][6 + j] -= term * v * basis[j];
            if (i < 2)
                sums[6 + i][6 + j] += term * (u * u + v * v) * basis[j];
        }
        if (i < 2)
            sums[6 + i][TERMS] -= term * (u * u + v * v);
    }
}

/* Where the matches are few or in a line, these keep the fit near the pose, and its perspective slight. */
static void add_priors(double sums[TERMS][TERMS + 1], const struct pose *pose,
                       const struct keypoints *example)
{
    const double size = scale_size(pose->scale), weight = PRIOR_WEIGHT / (size * size);
    const double cosine = size * angle_cosine(pose->angle), sine = size * angle_sine(pose->angle);
    const double expected[] = {cosine, -sine, 0, sine, cosine};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        sums[i][i] += i == 2 ? 0 : weight;
        sums[i][TERMS] += weight * expected[i];
    }
    for (size_t i = 6; i < TERMS; i++)
        sums[i][i] += PRIOR_WEIGHT * (double)example->width * example->height;
}

/* Matches far from the `last` fit count for less, so that a few false ones cannot pull it away. */
static struct homography fit(struct picture_pair pair, const struct matches *matches, const struct pose *pose,
                             const struct homography *last)
{
    double sums[TERMS][TERMS + 1] = {0};
    for (const struct match *match = matches->items; match < matches->items + matches->count; match++) {
        const struct pose ends = pose_of(pair, match);
        const float tolerance = tolerance_of(pair.scene->points[match->to].scale);
        const float miss = last ? squared_distance(homography_apply(last, ends.from), ends.to) : 0;
        add_equations(sums, 4 / (tolerance * tolerance + 4 * miss), ends.from.x - pose->from.x,
                      ends.from.y - pose->from.y, ends.to.x - pose->to.x, ends.to.y - pose->to.y);
    }
    add_priors(sums, pose, pair.example);
    solve(sums);
    struct homography about_pose = {.m[TERMS] = 1};
    for (size_t i = 0; i < TERMS; i++)
        about_pose.m[i] = (float)sums[i][TERMS];
    const struct homography centre = {{1, 0, -pose->from.x, 0, 1, -pose->from.y, 0, 0, 1}};
    const struct homography restore = {{1, 0, pose->to.x, 0, 1, pose->to.y, 0, 0, 1}};
    const struct homography centred = homography_chain(&centre, &about_pose);
    return homography_chain(&centred, &restore);
}

/* Improves `match` with the scene's points near a place. */
static void match_near(const struct keypoints *example, const struct point_grid *grid,
                       const struct pose *pose, struct point place, float radius, struct match *match)
{
    const struct keypoints *scene = grid->keypoints;
    const struct keypoint *from = &example->points[match->from];
    const int x = (int)(place.x * KEYPOINT_PIXEL), y = (int)(place.y * KEYPOINT_PIXEL);
    const int reach = (int)(radius * KEYPOINT_PIXEL) + 1;
    const int left = place_bin(x - reach, grid->across), right = place_bin(x + reach, grid->across) + 1;
    const int top = place_bin(y - reach, grid->down), bottom = place_bin(y + reach, grid->down) + 1;
    const int scale = from->scale + pose->scale, angle = from->angle + pose->angle;
    const int smallest = grid_bin((scale - SCALE_TOLERANCE * 3 / 2) / BYTE_BIN);
    const int largest = grid_bin((scale + SCALE_TOLERANCE * 3 / 2) / BYTE_BIN) + 1;
    const int first = (uint8_t)(angle - ANGLE_TOLERANCE * 3 / 2) / BYTE_BIN;
    const int last = (uint8_t)(angle + ANGLE_TOLERANCE * 3 / 2) / BYTE_BIN + 1;
    const uint64_t wraps = -(uint64_t)(first >= last);
    for (size_t w = grid->starts[top] / 64; w * 64 < grid->starts[bottom]; w++) {
        const struct grid_word *word = &grid->words[w];
        uint64_t near = (word->columns[left] ^ word->columns[right]) &
                        (word->rows[top] ^ word->rows[bottom]) &
                        (word->scales[smallest] ^ word->scales[largest]) &
                        (word->angles[first] ^ word->angles[last] ^ wraps);
        for (; near; near &= near - 1) {
            const uint16_t index = grid->order[w * 64 + (size_t)__builtin_ctzll(near)];
            const struct keypoint *to = &scene->points[index];
            const unsigned distance = code_distance(&example->codes[match->from], &scene->codes[index]);
            if (distance < match->distance &&
                squared_distance(keypoint_place(to), place) <= radius * radius &&
                is_turned_alike(to->scale - from->scale, to->angle - from->angle, pose, 3))
                *match = (struct match){match->from, index, (uint8_t)distance};
        }
    }
}

static void match_guided(const struct keypoints *example, const struct point_grid *grid,
                         const struct pose *pose, const struct guided_round *round, struct verified *verified)
{
    const struct keypoints *scene = grid->keypoints;
    const struct rectangle whole = {0, 0, (float)scene->width, (float)scene->height};
    struct matches *inliers = &verified->inliers;
    uint64_t taken[PLACES] = {0};
    inliers->count = 0;
    for (size_t i = 0; i < example->count && inliers->count < MOST_MATCHES; i++) {
        const struct point place =
            homography_apply(&verified->homography, keypoint_place(&example->points[i]));
        const int scale = example->points[i].scale + pose->scale;
        if (scale < -SCALE_TOLERANCE || !rectangle_holds(&whole, place))
            continue;
        struct match match = {.from = (uint16_t)i, .distance = (uint8_t)(round->farthest_code + 1)};
        match_near(example, grid, pose, place, round->looseness * tolerance_of(scale), &match);
        if (match.distance > round->farthest_code)
            continue;
        const struct keypoint *to = &scene->points[match.to];
        uint64_t *row = &taken[to->y / (PLACE_SIDE * KEYPOINT_PIXEL) % PLACES];
        const uint64_t bit = (uint64_t)1 << to->x / (PLACE_SIDE * KEYPOINT_PIXEL) % PLACES;
        if (!(*row & bit))
            inliers->items[inliers->count++] = match;
        *row |= bit;
    }
}

static void drop_explained(const struct matches *inliers, struct matches *tentative)
{
    bool is_explained[MOST_KEYPOINTS] = {0};
    for (size_t i = 0; i < inliers->count; i++)
        is_explained[inliers->items[i].to] = true;
    size_t kept = 0;
    for (size_t i = 0; i < tentative->count; i++)
        if (!is_explained[tentative->items[i].to])
            tentative->items[kept++] = tentative->items[i];
    tentative->count = kept;
}

bool matches_verify_by(const struct verifying *rules, const struct keypoints *example,
                       const struct point_grid *scene, struct matches *tentative, struct verified *verified)
{
    const struct picture_pair pair = {example, scene->keypoints};
    struct homography *homography = &verified->homography;
    struct pose pose;
    if (!take_best_pose(pair, tentative, rules->least_tentative, &pose, &verified->inliers))
        return false;
    *homography = fit(pair, &verified->inliers, &pose, NULL);
    *homography = fit(pair, &verified->inliers, &pose, homography);
    for (const struct guided_round *round = rules->rounds; round < rules->rounds + COUNT_OF(rules->rounds);
         round++) {
        match_guided(example, scene, &pose, round, verified);
        if (verified->inliers.count < round->least_count)
            return false;
        *homography = fit(pair, &verified->inliers, &pose, homography);
    }
    drop_explained(&verified->inliers, tentative);
    return true;
}

bool matches_verify(const struct keypoints *example, const struct point_grid *scene,
                    struct matches *tentative, struct verified *verified)
{
    static const struct verifying flat_things = {LEAST_TENTATIVE,
                                                 {{4, 38, 4}, {2, 42, 5}, {1, 44, LEAST_INLIERS}}};
    return matches_verify_by(&flat_things, example, scene, tentative, verified);
}
