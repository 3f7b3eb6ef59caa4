/*
 * Accuracy, confusions, and the average precision of Bandara, Ranathunga and Abdullah (2019), equation 27:
 *
 *     AP = (1 / N) sum over classes n of |R_n and A_n| / |A_n|
 *
 * where R_n holds the tested images of class n, and A_n those that were classified into it. Departures: it is
 * a share, not a percentage; an empty A_n scores 0; and N leaves out classes for which both sets are empty.
 */
#include "classify/evaluate/measures/measures.h"

#include "base/memory.h"
#include "classify/examples/folds.h"

#include <math.h>
#include <string.h>

struct tally {
    stipple_evaluation *evaluation;
    bool *is_taught; /* of each class, in the round in hand */
    size_t confusion_capacity;
    size_t right, named_right, unknown, strangers_refused;
};

bool image_has_class(const stipple_evaluated_image *image, uint32_t class_index)
{
    for (uint32_t i = 0; i < image->class_count; i++)
        if (image->classes[i] == class_index)
            return true;
    return false;
}

bool images_share_a_class(const stipple_evaluated_image *a, const stipple_evaluated_image *b)
{
    for (uint32_t i = 0; i < a->class_count; i++)
        if (image_has_class(b, a->classes[i]))
            return true;
    return false;
}

static stipple_status count_label(struct tally *tally, const stipple_evaluated_image *image, uint32_t actual,
                                  stipple_error *error)
{
    stipple_evaluation *evaluation = tally->evaluation;
    evaluation->classes[actual].tested_count++;
    evaluation->classes[actual].right_count += image->outcome == STIPPLE_RIGHT;
    evaluation->classes[actual].unknown_count += !image->is_named;
    if (image->outcome == STIPPLE_RIGHT)
        return STIPPLE_OK;
    if (!array_reserve(&evaluation->confusions, &tally->confusion_capacity, evaluation->confusion_count + 1,
                       sizeof *evaluation->confusions))
        return FAIL_NO_MEMORY(error);
    evaluation->confusions[evaluation->confusion_count++] = (stipple_confusion){actual, image->candidate, 1};
    return STIPPLE_OK;
}

static stipple_status count_image(struct tally *tally, stipple_evaluated_image *image, stipple_error *error)
{
    stipple_evaluation *evaluation = tally->evaluation;
    const bool is_right = image_has_class(image, image->candidate);
    image->outcome = STIPPLE_STRANGER;
    for (uint32_t i = 0; i < image->class_count; i++)
        if (tally->is_taught[image->classes[i]]) {
            image->outcome = is_right ? STIPPLE_RIGHT : STIPPLE_WRONG;
            TRY(count_label(tally, image, image->classes[i], error));
        }
    if (image->outcome == STIPPLE_STRANGER) {
        evaluation->stranger_count++;
        tally->strangers_refused += !image->is_named;
        return STIPPLE_OK;
    }
    evaluation->tested_count++;
    evaluation->classes[image->candidate].predicted_count++;
    evaluation->classes[image->candidate].hit_count += is_right;
    tally->right += is_right;
    tally->named_right += is_right && image->is_named;
    tally->unknown += !image->is_named;
    return STIPPLE_OK;
}

static stipple_status count_round(struct tally *tally, uint32_t round, stipple_error *error)
{
    stipple_evaluated_image *images = tally->evaluation->images;
    const size_t count = tally->evaluation->image_count;
    memset(tally->is_taught, 0, tally->evaluation->class_count * sizeof *tally->is_taught);
    for (size_t i = 0; i < count; i++)
        for (uint32_t c = 0; c < images[i].class_count; c++)
            tally->is_taught[images[i].classes[c]] |= image_is_taught(&images[i], round);
    for (size_t i = 0; i < count; i++)
        if (images[i].fold == round)
            TRY(count_image(tally, &images[i], error));
    return STIPPLE_OK;
}

static int compare_confusions(const void *left, const void *right)
{
    const stipple_confusion *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->actual != b->actual)
        return a->actual < b->actual ? -1 : 1;
    return (a->predicted > b->predicted) - (a->predicted < b->predicted);
}

/* Each begins with a count of 1. */
static void merge_confusions(stipple_evaluation *evaluation)
{
    stipple_confusion *pairs = evaluation->confusions;
    if (!pairs)
        return;
    qsort(pairs, evaluation->confusion_count, sizeof *pairs, compare_confusions);
    size_t last = 0;
    for (size_t i = 1; i < evaluation->confusion_count; i++) {
        if (pairs[i].actual == pairs[last].actual && pairs[i].predicted == pairs[last].predicted)
            pairs[last].count++;
        else
            pairs[++last] = pairs[i];
    }
    evaluation->confusion_count = last + 1;
    qsort(pairs, evaluation->confusion_count, sizeof *pairs, compare_confusions);
}

static double share(size_t part, size_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

static void finish_classes(stipple_evaluation *evaluation)
{
    double sum = 0;
    size_t counted = 0;
    for (size_t c = 0; c < evaluation->class_count; c++) {
        stipple_evaluated_class *scored = &evaluation->classes[c];
        scored->accuracy = share(scored->right_count, scored->tested_count);
        scored->precision = share(scored->hit_count, scored->predicted_count);
        sum += scored->predicted_count ? scored->precision : 0;
        counted += scored->predicted_count || scored->tested_count;
    }
    evaluation->average_precision = counted ? sum / (double)counted : NAN;
}

stipple_status scores_count(stipple_evaluation *evaluation, uint32_t rounds, stipple_error *error)
{
    struct tally tally = {.evaluation = evaluation,
                          .is_taught = array_new(evaluation->class_count, sizeof(bool))};
    stipple_status status = tally.is_taught ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (uint32_t round = 1; round <= rounds && status == STIPPLE_OK; round++)
        status = count_round(&tally, round, error);
    free(tally.is_taught);
    TRY(status);
    merge_confusions(evaluation);
    finish_classes(evaluation);
    evaluation->accuracy = share(tally.right, evaluation->tested_count);
    evaluation->named_accuracy = share(tally.named_right, evaluation->tested_count);
    evaluation->unknown_share = share(tally.unknown, evaluation->tested_count);
    evaluation->strangers_refused = share(tally.strangers_refused, evaluation->stranger_count);
    return STIPPLE_OK;
}
