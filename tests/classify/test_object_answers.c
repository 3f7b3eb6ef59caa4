/* Joining the things that were found in a picture with the answer for the whole of it. */
#include "support/test.h"

#include "classify/classifier.h"
#include "classify/object_answers.h"

enum {
    LABELS = STIPPLE_MOST_CANDIDATES + 1,
    UNLISTED = LABELS - 1
};

static char names[LABELS][2] = {"a", "b", "c", "d", "e", "f"};
static const double confidences[LABELS] = {0.3, 0.25, 0.2, 0.15, 0.05, 0};

/* The whole picture is unknown, with a full list of candidates, and one instance fills it. */
static stipple_recognition join(uint32_t class_index, float chance)
{
    char *labels[LABELS];
    for (size_t i = 0; i < LABELS; i++)
        labels[i] = names[i];
    const stipple_classifier classifier = {.labels = {.items = labels, .count = LABELS}};
    struct gallery_picture picture = {.image_id = 1, .class_index = class_index};
    const struct gallery gallery = {.count = 1, .pictures = &picture};
    const struct instances instances = {
        .count = 1, .items = {{.confidence = chance, .lone_confidence = chance, .prominence = 1}}};
    stipple_recognition recognition = {
        .answer = {.candidate_count = STIPPLE_MOST_CANDIDATES, .familiarity = 0.95, .least_confidence = 0.5}};
    for (size_t i = 0; i < STIPPLE_MOST_CANDIDATES; i++)
        recognition.answer.candidates[i] = (struct stipple_candidate){names[i], confidences[i]};
    assert_int_equal(objects_answer(&classifier, &gallery, &instances, &recognition, NULL), STIPPLE_OK);
    return recognition;
}

static void a_faint_match_displaces_no_likelier_candidate(void **state)
{
    assert_string_equal(join(UNLISTED, 0.01F).answer.candidates[STIPPLE_MOST_CANDIDATES - 1].label, "e");
    assert_string_equal(join(UNLISTED, 0.1F).answer.candidates[STIPPLE_MOST_CANDIDATES - 1].label, "f");
}

static void candidates_stay_in_order_and_an_object_gives_the_label(void **state)
{
    for (uint32_t class_index = 0; class_index < LABELS; class_index++)
        for (int percent = 1; percent < 100; percent++) {
            const stipple_recognition recognition = join(class_index, (float)percent / 100);
            const stipple_answer *answer = &recognition.answer;
            assert_int_equal(answer->candidate_count, STIPPLE_MOST_CANDIDATES);
            double sum = answer->candidates[0].confidence;
            for (size_t i = 1; i < answer->candidate_count; i++) {
                assert_true(answer->candidates[i].confidence <= answer->candidates[i - 1].confidence);
                sum += answer->candidates[i].confidence;
            }
            assert_true(sum <= answer->familiarity + 1e-9 && answer->familiarity <= 1);
            assert_int_equal(recognition.object_count, percent >= 50);
            if (recognition.object_count)
                assert_ptr_equal(answer->label, recognition.objects[0].label);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faint_match_displaces_no_likelier_candidate),
        cmocka_unit_test(candidates_stay_in_order_and_an_object_gives_the_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
