/* Looking codes up, verifying their geometry, and measuring outlines, all on made-up points. */
#include "base/random.h"
#include "keypoints/lookup.h"
#include "support/test.h"

#include <math.h>

enum {
    WIDTH = 320,
    HEIGHT = 240,
    POINTS = 200,
    EXAMPLES = 40
};

static struct keypoints random_points(struct random *random, size_t count, uint32_t width, uint32_t height)
{
    struct keypoints keypoints = {.width = width, .height = height, .count = count};
    assert_ok(keypoints_allocate(&keypoints, count, true, NULL));
    random_fill(random, keypoints.codes, count * sizeof *keypoints.codes);
    memset(keypoints.margins, UINT8_MAX, count * sizeof *keypoints.margins);
    for (struct keypoint *point = keypoints.points; point < keypoints.points + count; point++) {
        point->x = random_below(random, width * KEYPOINT_PIXEL);
        point->y = random_below(random, height * KEYPOINT_PIXEL);
        point->scale = 32 + random_below(random, 32);
        point->angle = random_next(random);
    }
    return keypoints;
}

/* A code with some bits wrong. Up to two are in the key, and their margins say that they are uncertain. */
static void copy_code(struct random *random, const struct code *code, struct keypoints *scene, size_t point)
{
    scene->codes[point] = *code;
    for (size_t i = 0; i < 14; i++) {
        const uint32_t bit =
            i < 2 ? random_below(random, KEY_BITS) : KEY_BITS + random_below(random, CODE_BITS - KEY_BITS);
        scene->codes[point].bits[bit / 64] ^= (uint64_t)1 << bit % 64;
        if (bit < KEY_BITS)
            scene->margins[point].bits[bit] = random_below(random, 200);
    }
}

/* An example of 100 x 100 pixels, turned and seen at a slant, with its middle at a place. */
static struct homography view(int angle, struct point middle)
{
    const struct homography slant = {{1, 0, -50, 0, 1, -50, 0.001F, -0.0005F, 0.975F}};
    const float cosine = angle_cosine(angle), sine = angle_sine(angle);
    return homography_chain(&slant,
                            &(struct homography){{cosine, -sine, middle.x, sine, cosine, middle.y, 0, 0, 1}});
}

/* Makes `count` points of the scene, from `first` on, show those of the example. */
static void plant(struct random *random, const struct keypoints *example, const struct homography *homography,
                  int angle, struct keypoints *scene, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct keypoint *from = &example->points[i];
        const struct point place = homography_apply(homography, keypoint_place(from));
        const int error = (int)random_below(random, 13) - 6;
        scene->points[first + i] = (struct keypoint){(int)(place.x * KEYPOINT_PIXEL) + error,
                                                     (int)(place.y * KEYPOINT_PIXEL) - error,
                                                     from->scale + error / 2, from->angle + angle + error};
        copy_code(random, &example->codes[i], scene, first + i);
    }
}

/* The scene's codes are all like some of the example's, but their places are random. */
static struct keypoints deceptive_scene(struct random *random, const struct keypoints *example)
{
    struct keypoints scene = random_points(random, POINTS, WIDTH, HEIGHT);
    for (size_t i = 0; i < scene.count; i++)
        copy_code(random, &example->codes[random_below(random, example->count)], &scene, i);
    return scene;
}

static float farthest_miss(const struct homography *a, const struct homography *b)
{
    struct outline first, second;
    const struct rectangle whole = {0, 0, 100, 100};
    assert_true(outline_project(a, &whole, &first));
    assert_true(outline_project(b, &whole, &second));
    float farthest = 0;
    for (size_t i = 0; i < 4; i++)
        farthest = fmaxf(farthest, squared_distance(first.corners[i], second.corners[i]));
    return sqrtf(farthest);
}

static void each_instance_is_recovered_among_outliers_and_noise_is_refused(void **state)
{
    static struct point_grid grid;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct random random = {seed};
        struct keypoints example = random_points(&random, POINTS, 100, 100),
                         scene = deceptive_scene(&random, &example);
        const size_t instances = seed % 3;
        struct homography truths[2];
        for (size_t i = 0; i < instances; i++) {
            const int angle = (int)random_below(&random, KEYPOINT_TURN);
            truths[i] = view(angle, (struct point){(float)(85 + 150 * i), 120});
            plant(&random, &example, &truths[i], angle, &scene, 50 * i, 50);
        }
        struct matches tentative;
        struct verified verified;
        size_t found[2] = {0};
        matches_find(&example, &scene, &tentative);
        assert_int_equal(tentative.count, POINTS);
        point_grid_make(&grid, &scene);
        while (tentative.count > 0) {
            if (!matches_verify(&example, &grid, &tentative, &verified))
                continue;
            const size_t which =
                homography_apply(&verified.homography, (struct point){50, 50}).x > WIDTH / 2.0F;
            assert_true(which < instances);
            assert_near(farthest_miss(&verified.homography, &truths[which]), 0, 2);
            assert_in_range(verified.inliers.count, 40, 55);
            found[which]++;
        }
        assert_true(found[0] == (instances > 0) && found[1] == (instances > 1));
        keypoints_release(&example);
        keypoints_release(&scene);
    }
}

static void the_lookup_agrees_with_comparing_every_pair(void **state)
{
    struct random random = {1};
    struct keypoints examples[EXAMPLES];
    for (size_t e = 0; e < EXAMPLES; e++)
        examples[e] = random_points(&random, e == 7 ? 0 : POINTS, 100, 100);
    for (uint32_t count = 1; count <= EXAMPLES; count += 13) {
        const uint32_t shown = count - 1;
        struct keypoints scene = random_points(&random, POINTS, WIDTH, HEIGHT);
        const struct homography truth = view(200, (struct point){160, 120});
        plant(&random, &examples[shown], &truth, 200, &scene, 70, 60);
        struct matches expected;
        matches_find(&examples[shown], &scene, &expected);
        struct lookup lookup;
        struct shortlist shortlist;
        assert_ok(lookup_build(&lookup, examples, count, NULL));
        assert_ok(lookup_match(&lookup, &scene, (struct example_range){0}, &shortlist, NULL));
        const struct shortlisted *best = shortlist_best(&shortlist);
        assert_non_null(best);
        assert_true(shortlist.count == 1 && best->example == shown && best->count == 60 &&
                    expected.count == 60);
        for (size_t i = 0; i < best->count; i++)
            assert_true(best->matches[i].from == expected.items[i].from &&
                        best->matches[i].to == expected.items[i].to &&
                        best->matches[i].distance == expected.items[i].distance);
        shortlist_release(&shortlist);
        assert_ok(lookup_match(&lookup, &scene, (struct example_range){shown, count}, &shortlist, NULL));
        assert_null(shortlist_best(&shortlist));
        shortlist_release(&shortlist);
        lookup_release(&lookup);
        keypoints_release(&scene);
    }
    for (size_t e = 0; e < EXAMPLES; e++)
        keypoints_release(&examples[e]);
}

static void a_few_matches_of_one_pose_outvote_many_that_disagree(void **state)
{
    struct random random = {2};
    struct keypoints examples[] = {random_points(&random, POINTS, 100, 100),
                                   random_points(&random, POINTS, 100, 100)};
    struct keypoints scene = random_points(&random, 60, WIDTH, HEIGHT);
    for (size_t i = 0; i < 40; i++)
        copy_code(&random, &examples[0].codes[i], &scene, i);
    const struct homography truth = view(0, (struct point){160, 120});
    plant(&random, &examples[1], &truth, 0, &scene, 40, 20);
    struct lookup lookup;
    struct shortlist shortlist;
    assert_ok(lookup_build(&lookup, examples, 2, NULL));
    assert_ok(lookup_match(&lookup, &scene, (struct example_range){0}, &shortlist, NULL));
    assert_int_equal(shortlist.count, 2);
    assert_ptr_equal(shortlist_best(&shortlist), &shortlist.items[1]);
    shortlist_release(&shortlist);
    lookup_release(&lookup);
    keypoints_release(&scene);
    for (size_t e = 0; e < 2; e++)
        keypoints_release(&examples[e]);
}

static void an_overlap_is_the_area_that_both_outlines_hold(void **state)
{
    struct random random = {3};
    for (size_t trial = 0; trial < 20; trial++) {
        struct outline outlines[2];
        for (size_t i = 0; i < 2; i++) {
            const int angle = (int)random_below(&random, KEYPOINT_TURN);
            const struct homography seen = view(angle, (struct point){(float)(85 + i * 8 * trial), 120});
            assert_true(outline_project(&seen, &(struct rectangle){0, 0, 100, 100}, &outlines[i]));
        }
        size_t common = 0;
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                common += outline_holds(&outlines[0], (struct point){(float)x, (float)y}) &&
                          outline_holds(&outlines[1], (struct point){(float)x, (float)y});
        assert_near(outline_overlap(&outlines[0], &outlines[1]), common, 100);
        assert_near(outline_overlap(&outlines[1], &outlines[0]), outline_overlap(&outlines[0], &outlines[1]),
                    1);
        assert_near(outline_overlap(&outlines[0], &outlines[0]), outline_area(&outlines[0]), 1);
    }
}

static void views_that_no_camera_gives_have_no_outline(void **state)
{
    const struct homography views[] = {
        homography_scaling(-1, 1),  homography_scaling(1, 0.1F),        homography_scaling(0, 0),
        homography_scaling(NAN, 1), {{1, 0, 0, 0, 1, 0, -0.02F, 0, 1}},
    };
    struct outline outline;
    for (size_t i = 0; i < COUNT_OF(views); i++)
        assert_false(outline_project(&views[i], &(struct rectangle){0, 0, 100, 100}, &outline));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instance_is_recovered_among_outliers_and_noise_is_refused),
        cmocka_unit_test(the_lookup_agrees_with_comparing_every_pair),
        cmocka_unit_test(a_few_matches_of_one_pose_outvote_many_that_disagree),
        cmocka_unit_test(an_overlap_is_the_area_that_both_outlines_hold),
        cmocka_unit_test(views_that_no_camera_gives_have_no_outline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
