/*
 * One round of an evaluation. Its training is given the taught images as a condition, so it is the training
 * of `train --where`, and nothing of a tested image can reach it.
 */
#include "classify/evaluate/evaluation.h"

#include "base/memory.h"
#include "base/random.h"
#include "classify/classifier.h"
#include "classify/evaluate/measures/scores.h"
#include "classify/evaluate/measures/split.h"
#include "db/selection.h"

#include <string.h>

enum {
    BATCH = 1536,
    CHECKED_WITH = 16000,         /* about the most images that the model of round 0 is drawn from */
    CHECKED_WITH_OF_A_CLASS = 20, /* but never fewer than this */
    SUSPECT_ODDS = 10             /* of the first candidate against an image's own label */
};

struct answering {
    const struct evaluating *run;
    stipple_classifier classifier;
    uint8_t *vectors;
    size_t count;
    stipple_evaluated_image *images[BATCH];
    stipple_answer answers[BATCH];
};

/* A sample is enough to find wrong labels with. */
static bool is_sampled(const stipple_evaluation *evaluation, const stipple_evaluated_image *image,
                       struct random *random)
{
    const size_t most = size_max(CHECKED_WITH / evaluation->class_count, CHECKED_WITH_OF_A_CLASS);
    size_t rarest = evaluation->image_count;
    for (uint32_t i = 0; i < image->class_count; i++)
        rarest = size_min(rarest, evaluation->classes[image->classes[i]].image_count);
    return random_below(random, (uint32_t)rarest) < most;
}

static stipple_status train_round(const struct evaluating *run, uint32_t round,
                                  stipple_classifier *classifier, stipple_error *error)
{
    const stipple_evaluation *evaluation = run->evaluation;
    stipple_train_options options = run->options.training;
    struct random random = {options.seed};
    struct id_list taught = {0};
    struct buffer condition = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < evaluation->image_count && status == STIPPLE_OK; i++)
        if (image_is_taught(&evaluation->images[i], round) &&
            (round > 0 || is_sampled(evaluation, &evaluation->images[i], &random)))
            status = id_list_add(&taught, evaluation->images[i].image_id, error);
    if (status == STIPPLE_OK && !taught.count)
        status = FAIL(error, STIPPLE_NOT_FOUND,
                      "%s: nothing is left to train on; every labelled photo is tested, or is a copy of one "
                      "that is, or is from the same capture",
                      stipple_catalogue_path(run->catalogue));
    if (status == STIPPLE_OK)
        status = condition_for_images(options.where, &taught, &condition, error);
    options.where = (const char *)condition.bytes;
    if (status == STIPPLE_OK)
        status = classifier_train(run->catalogue, &options, NULL, TRAINING_AUGMENTATIONS, classifier, error);
    id_list_release(&taught);
    buffer_release(&condition);
    return status;
}

static bool is_own_label(const stipple_evaluation *evaluation, const stipple_evaluated_image *image,
                         const char *label)
{
    return image_has_class(image, (uint32_t)text_find(evaluation->labels, evaluation->class_count, label));
}

/* The model must know the image's label and yet rule it out. suspects_review has the last word. */
static bool is_suspect(const struct answering *answering, const stipple_evaluated_image *image,
                       const stipple_answer *answer)
{
    const stipple_evaluation *evaluation = answering->run->evaluation;
    const struct text_list *taught = &answering->classifier.labels;
    bool is_taught = false;
    for (uint32_t i = 0; i < image->class_count; i++)
        is_taught |=
            text_find(taught->items, taught->count, evaluation->labels[image->classes[i]]) < taught->count;
    if (!is_taught || !answer->label)
        return false;
    for (size_t i = 0; i < answer->candidate_count; i++)
        if (answer->candidates[i].confidence * SUSPECT_ODDS >= answer->candidates[0].confidence &&
            is_own_label(evaluation, image, answer->candidates[i].label))
            return false;
    return true;
}

static int64_t example_of_candidate(const stipple_classifier *classifier, const stipple_answer *answer)
{
    const char *label = answer->candidates[0].label;
    for (size_t i = 0; i < answer->nearest_count; i++)
        if (answer->nearest[i].label == label)
            return answer->nearest[i].image_id;
    const struct model *model = &classifier->model;
    return model->images[model->starts[text_find(classifier->labels.items, classifier->labels.count, label)]];
}

static stipple_status answer_batch(struct answering *answering, stipple_error *error)
{
    const struct evaluating *run = answering->run;
    const stipple_evaluation *evaluation = run->evaluation;
    TRY(stipple_classify(&answering->classifier, answering->vectors, answering->count,
                         run->catalogue->work.threads, answering->answers, error));
    for (size_t i = 0; i < answering->count; i++) {
        const stipple_answer *answer = &answering->answers[i];
        stipple_evaluated_image *image = answering->images[i];
        image->candidate =
            (uint32_t)text_find(evaluation->labels, evaluation->class_count, answer->candidates[0].label);
        if (image->candidate == evaluation->class_count)
            return FAIL(error, STIPPLE_BUSY, "%s: its labels changed during the evaluation; run it again",
                        stipple_catalogue_path(run->catalogue));
        image->confidence = answer->candidates[0].confidence;
        image->is_named = answer->label != NULL;
        image->example_image_id = example_of_candidate(&answering->classifier, answer);
        image->is_suspect = is_suspect(answering, image, answer);
    }
    answering->count = 0;
    return STIPPLE_OK;
}

static stipple_status answer_fold(struct answering *answering, uint32_t round, stipple_error *error)
{
    const struct evaluating *run = answering->run;
    const stipple_evaluation *evaluation = run->evaluation;
    const size_t size = run->kind.shape.size;
    if (kind_stamp(&answering->classifier.kind) != kind_stamp(&run->kind))
        return FAIL(error, STIPPLE_BUSY, "%s: its descriptors changed during the evaluation; run it again",
                    stipple_catalogue_path(run->catalogue));
    for (size_t i = 0; i < evaluation->image_count; i++) {
        if (evaluation->images[i].fold != round)
            continue;
        memcpy(answering->vectors + answering->count * size, run->vectors + i * size, size);
        answering->images[answering->count++] = &evaluation->images[i];
        if (answering->count == BATCH) {
            TRY(work_report(&run->catalogue->work, "testing", i, evaluation->image_count, error));
            TRY(answer_batch(answering, error));
        }
    }
    return answer_batch(answering, error);
}

stipple_status evaluation_run_round(struct evaluating *run, uint32_t round, stipple_error *error)
{
    stipple_evaluation *evaluation = run->evaluation;
    size_t count = 0;
    for (size_t i = 0; i < evaluation->image_count; i++)
        count += evaluation->images[i].fold == round;
    if (!count)
        return STIPPLE_OK;
    struct answering *answering = array_zeroed(1, sizeof *answering);
    if (!answering)
        return FAIL_NO_MEMORY(error);
    answering->run = run;
    answering->vectors = array_new(size_min(count, BATCH), run->kind.shape.size);
    stipple_status status =
        answering->vectors ? train_round(run, round, &answering->classifier, error) : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = answer_fold(answering, round, error);
    if (status == STIPPLE_OK && round > 0)
        evaluation->rounds[evaluation->round_count++] = answering->classifier.stored.training;
    classifier_release(&answering->classifier);
    free(answering->vectors);
    free(answering);
    return status;
}
