/* Evaluation: read the labelled images, split them, then train and test in rounds. */
#include "base/memory.h"
#include "base/random.h"
#include "base/union_find.h"
#include "classify/classifier.h"
#include "classify/evaluate/measures/measures.h"
#include "classify/examples/folds.h"
#include "classify/models.h"
#include "classify/object_answers.h"
#include "classify/svm/train.h"
#include "classify/training_set.h"
#include "db/label_rules.h"
#include "db/selection.h"
#include "dupes/near_duplicates.h"
#include "search/search.h"

#include <stipple/evaluate.h>

#include <string.h>

struct evaluating {
    stipple_catalogue *catalogue;
    stipple_evaluate_options options; /* with the training options complete */
    stipple_evaluation *evaluation;
    struct kind kind;
    struct labelling labelling; /* its labels have moved to the evaluation */
    struct vector_table table;  /* in the order of the evaluation's images */
    uint32_t *parents;          /* a union-find of those images, which joins each group */
};

/* Reading the labelled images of an evaluation, and finding which of them belong together. */

static int compare_examples(const void *left, const void *right)
{
    const struct example *a = left, *b = right;
    if (a->image != b->image)
        return a->image < b->image ? -1 : 1;
    return (a->class_index > b->class_index) - (a->class_index < b->class_index);
}

static int compare_groups(const void *left, const void *right)
{
    const struct example *a = left, *b = right;
    return (a->group > b->group) - (a->group < b->group);
}

/* NULL for an image that is no part of the evaluation. */
static stipple_evaluated_image *find_image(const struct evaluating *run, int64_t id)
{
    const size_t index = id_list_find(&run->table.images, id);
    return index < run->table.images.count ? &run->evaluation->images[index] : NULL;
}

static void join_images(const struct evaluating *run, int64_t first, int64_t second)
{
    const struct id_list *images = &run->table.images;
    const size_t a = id_list_find(images, first), b = id_list_find(images, second);
    if (a < images->count && b < images->count)
        union_find_join(run->parents, (uint32_t)a, (uint32_t)b);
}

/* Lists the images and classes, and joins the frames of each capture. `examples` is room to sort them in. */
static stipple_status list_images(struct evaluating *run, struct example *examples, stipple_error *error)
{
    stipple_evaluation *evaluation = run->evaluation;
    const size_t count = run->labelling.count;
    evaluation->labels = run->labelling.labels.items;
    evaluation->class_count = run->labelling.labels.count;
    run->labelling.labels = (struct text_list){0};
    evaluation->classes = array_zeroed(evaluation->class_count, sizeof *evaluation->classes);
    evaluation->memberships = array_new(count, sizeof *evaluation->memberships);
    evaluation->images = array_zeroed(count, sizeof *evaluation->images);
    run->parents = union_find_create(count);
    if (!evaluation->classes || !evaluation->memberships || !evaluation->images || !run->parents)
        return FAIL_NO_MEMORY(error);
    for (size_t c = 0; c < evaluation->class_count; c++)
        evaluation->classes[c].label = evaluation->labels[c];

    memcpy(examples, run->labelling.items, count * sizeof *examples);
    qsort(examples, count, sizeof *examples, compare_examples);
    for (size_t e = 0; e < count; e++) {
        if (e == 0 || examples[e].image != examples[e - 1].image) {
            TRY(id_list_add(&run->table.images, examples[e].image, error));
            evaluation->images[evaluation->image_count++] = (stipple_evaluated_image){
                .image_id = examples[e].image, .classes = evaluation->memberships + e};
        }
        evaluation->memberships[e] = examples[e].class_index;
        evaluation->images[evaluation->image_count - 1].class_count++;
    }

    qsort(examples, count, sizeof *examples, compare_groups);
    for (size_t e = 1; e < count; e++)
        if (examples[e].group == examples[e - 1].group)
            join_images(run, examples[e].image, examples[e - 1].image);
    return STIPPLE_OK;
}

static stipple_status keep_vector(void *context, size_t index, const void *vector, stipple_error *error)
{
    (void)error;
    const struct evaluating *run = context;
    memcpy(run->table.vectors + index * run->kind.shape.size, vector, run->kind.shape.size);
    return STIPPLE_OK;
}

static stipple_status read_vectors(struct evaluating *run, stipple_error *error)
{
    const struct id_list *ids = &run->table.images;
    run->table.vectors = array_new(ids->count, run->kind.shape.size);
    if (!run->table.vectors)
        return FAIL_NO_MEMORY(error);
    const struct image_ids images = {ids->items, sizeof *ids->items, ids->count};
    return kind_visit_vectors(run->catalogue, &run->kind, images, keep_vector, run, error);
}

struct naming {
    const struct evaluating *run;
    uint32_t fold;
    size_t count;
};

static stipple_status name_image(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct naming *naming = context;
    stipple_evaluated_image *image = find_image(naming->run, photo->image_id);
    if (!image || image->path)
        return STIPPLE_OK;
    naming->count++;
    image->fold = naming->fold;
    image->path = strdup(photo->path);
    return image->path ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

/* An image takes the path of a photo that the test picks, or else of one that training picks. */
static stipple_status read_paths(const struct evaluating *run, stipple_error *error)
{
    struct naming tested = {run, 1, 0}, rest = {run, 0, 0};
    if (run->options.test) {
        TRY(stipple_photos_each(run->catalogue, &(stipple_filter){.where = run->options.test}, name_image,
                                &tested, error));
        if (!tested.count)
            return FAIL(error, STIPPLE_NOT_FOUND, "%s: the test's condition picks no labelled photo",
                        stipple_catalogue_path(run->catalogue));
    }
    TRY(stipple_photos_each(run->catalogue, &(stipple_filter){.where = run->options.training.where},
                            name_image, &rest, error));
    if (tested.count + rest.count < run->evaluation->image_count)
        return FAIL(error, STIPPLE_BUSY, "%s: its photos changed during the evaluation; run it again",
                    stipple_catalogue_path(run->catalogue));
    return STIPPLE_OK;
}

static stipple_status read_labels(struct evaluating *run, stipple_error *error)
{
    const stipple_train_options *training = &run->options.training;
    const bool is_narrowed = training->where || training->labels || training->source;
    TRY(labelling_read(run->catalogue, training, &run->kind, &run->labelling, error));
    if (!run->labelling.count)
        return FAIL_WITH(error, STIPPLE_NOT_FOUND, is_narrowed ? STIPPLE_REMEDY_NONE : STIPPLE_REMEDY_LABEL,
                         "%s: there is no labelled photo to evaluate on; %s",
                         stipple_catalogue_path(run->catalogue),
                         is_narrowed ? "check the condition, labels and sources that were given"
                                     : "label some, or take keywords as the source of labels");
    struct example *room = array_new(run->labelling.count, sizeof *room);
    const stipple_status status = room ? list_images(run, room, error) : FAIL_NO_MEMORY(error);
    free(room);
    return status;
}

static stipple_status join_near_duplicates(const struct evaluating *run, stipple_error *error)
{
    const struct selection labelled = {.images = run->table.images};
    struct cluster_list clusters = {0};
    const stipple_status status = near_duplicates_find(run->catalogue, &labelled, &clusters, error);
    for (size_t i = 0; i < clusters.count; i++)
        join_images(run, clusters.items[i].root_id, clusters.items[i].image_id);
    free(clusters.items);
    return status;
}

/* Reads the kind, and the images that training would take, with their groups. Those to test get fold 1. */
static stipple_status gather(struct evaluating *run, stipple_error *error)
{
    TRY(kind_resolve(run->catalogue, run->options.training.descriptor, &run->kind, error));
    TRY(read_labels(run, error));
    TRY(read_paths(run, error));
    TRY(read_vectors(run, error));
    TRY(join_near_duplicates(run, error));
    return groups_assign(run->evaluation, run->parents, error);
}

/* A round trains on the other folds' ids and vectors alone, so no tested image can affect its model. */

enum {
    BATCH = 1536,
    CHECKED_WITH = 16000,         /* about the most images that the model of round 0 is drawn from */
    CHECKED_WITH_OF_A_CLASS = 20, /* but never fewer than this */
    SUSPECT_ODDS = 10             /* of the first candidate against an image's own label */
};

struct answering {
    const struct evaluating *run;
    stipple_classifier classifier;
    struct gallery gallery;
    int64_t image_ids[BATCH];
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

/* The examples that a round trains on. Classes that have none are left out, and the rest renumbered. */
static stipple_status list_training_examples(const struct evaluating *run, uint32_t round,
                                             struct labelling *training, stipple_error *error)
{
    const stipple_evaluation *evaluation = run->evaluation;
    bool *is_chosen = array_new(evaluation->image_count, sizeof *is_chosen);
    if (!is_chosen)
        return FAIL_NO_MEMORY(error);
    struct random random = {run->options.training.seed};
    for (size_t i = 0; i < evaluation->image_count; i++)
        is_chosen[i] = image_is_taught(&evaluation->images[i], round) &&
                       (round > 0 || is_sampled(evaluation, &evaluation->images[i], &random));
    stipple_status status = STIPPLE_OK;
    for (size_t e = 0; e < run->labelling.count && status == STIPPLE_OK; e++) {
        const struct example *example = &run->labelling.items[e];
        if (is_chosen[id_list_find(&run->table.images, example->image)])
            status = labelling_add_named(training, evaluation->labels[example->class_index], example->image,
                                         example->group, error);
    }
    free(is_chosen);
    return status;
}

/* Augmented copies are described afresh, and would not match vectors that were read before such a change. */
static stipple_status check_kind_unchanged(const struct evaluating *run, stipple_error *error)
{
    struct kind now;
    TRY(kind_resolve(run->catalogue, run->options.training.descriptor, &now, error));
    if (kind_stamp(&now) != kind_stamp(&run->kind))
        return FAIL(error, STIPPLE_BUSY, "%s: its descriptors changed during the evaluation; run it again",
                    stipple_catalogue_path(run->catalogue));
    return STIPPLE_OK;
}

static stipple_status train_round(const struct evaluating *run, uint32_t round,
                                  stipple_classifier *classifier, stipple_error *error)
{
    struct labelling training = {0};
    struct training_set set = {0};
    stipple_status status = list_training_examples(run, round, &training, error);
    if (status == STIPPLE_OK && !training.count)
        status = FAIL(error, STIPPLE_NOT_FOUND,
                      "%s: nothing is left to train on; every labelled photo is tested, or is a copy of one "
                      "that is, or is from the same capture",
                      stipple_catalogue_path(run->catalogue));
    if (status == STIPPLE_OK)
        status = training_set_from_table(&run->kind, &training, &run->table, &set, error);
    if (status == STIPPLE_OK)
        status = classifier_fit(run->catalogue, &run->options.training, &set, TRAINING_AUGMENTATIONS,
                                classifier, error);
    training_set_release(&set);
    labelling_release(&training);
    return status == STIPPLE_OK ? check_kind_unchanged(run, error) : status;
}

static bool is_own_label(const stipple_evaluation *evaluation, const stipple_evaluated_image *image,
                         const char *label)
{
    return image_has_class(image, (uint32_t)text_find(evaluation->labels, evaluation->class_count, label));
}

/* The model must know the image's label and yet rule it out. suspects_review may still clear it. */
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
    TRY(objects_answer_stored(run->catalogue, &answering->classifier, &answering->gallery,
                              answering->image_ids, answering->count, answering->answers, error));
    for (size_t i = 0; i < answering->count; i++) {
        const stipple_answer *answer = &answering->answers[i];
        stipple_evaluated_image *image = answering->images[i];
        image->candidate =
            (uint32_t)text_find(evaluation->labels, evaluation->class_count, answer->candidates[0].label);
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
    for (size_t i = 0; i < evaluation->image_count; i++) {
        if (evaluation->images[i].fold != round)
            continue;
        memcpy(answering->vectors + answering->count * size, run->table.vectors + i * size, size);
        answering->image_ids[answering->count] = run->table.images.items[i];
        answering->images[answering->count++] = &evaluation->images[i];
        if (answering->count == BATCH) {
            TRY(work_report(&run->catalogue->work, "testing", i, evaluation->image_count, error));
            TRY(answer_batch(answering, error));
        }
    }
    return answer_batch(answering, error);
}

/* Answers one fold with a model of the others. Fold 0 is answered only to find wrong labels. */
static stipple_status run_round(struct evaluating *run, uint32_t round, stipple_error *error)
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
    if (status == STIPPLE_OK && round > 0)
        status = gallery_load(run->catalogue, &answering->classifier, &answering->gallery, error);
    if (status == STIPPLE_OK)
        status = answer_fold(answering, round, error);
    if (status == STIPPLE_OK && round > 0)
        evaluation->rounds[evaluation->round_count++] = answering->classifier.stored.training;
    gallery_release(&answering->gallery);
    classifier_release(&answering->classifier);
    free(answering->vectors);
    free(answering);
    return status;
}

/* Retrieval takes a sample of its queries once they would need more distances than this. */
#define MOST_DISTANCES 100000000
#define FEWEST_QUERIES 1000

static stipple_status check_options(const stipple_evaluate_options *options, stipple_error *error)
{
    if ((options->train_share != 0) + (options->folds != 0) + (options->test != NULL) > 1)
        return FAIL(error, STIPPLE_INVALID, "give one of a training share, folds and a test, not several");
    if (!(options->train_share >= 0 && options->train_share < 1))
        return FAIL(error, STIPPLE_INVALID, "the training share must lie between 0 and 1");
    if (options->folds == 1 || options->folds > STIPPLE_MOST_FOLDS)
        return FAIL(error, STIPPLE_INVALID, "there must be 2 to %d folds", STIPPLE_MOST_FOLDS);
    return parameters_check(&options->training.parameters, error);
}

static stipple_status classify_folds(struct evaluating *run, stipple_error *error)
{
    const stipple_evaluate_options *options = &run->options;
    stipple_evaluation *evaluation = run->evaluation;
    const uint32_t rounds = options->folds ? options->folds : 1;
    evaluation->rounds = array_new(rounds, sizeof *evaluation->rounds);
    if (!evaluation->rounds)
        return FAIL_NO_MEMORY(error);
    if (options->test)
        split_leave_out_copies(evaluation);
    else
        TRY(split_by_class(evaluation, options->folds,
                           options->train_share > 0 ? options->train_share : STIPPLE_USUAL_TRAIN_SHARE,
                           options->training.seed, error));
    for (uint32_t round = 1; round <= rounds; round++)
        TRY(run_round(run, round, error));

    /* Training and test images swap, so that a wrong label is found on either. No figure comes from this. */
    if (!options->test && !options->folds && evaluation->round_count)
        TRY(run_round(run, 0, error));
    return scores_count(evaluation, rounds, error);
}

static stipple_status search_neighbours(const struct evaluating *run, stipple_error *error)
{
    const struct retrieval_request request = {
        .space = kind_space(&run->kind),
        .vectors = run->table.vectors,
        .only_tested = run->options.test != NULL,
        .most_queries = size_max(MOST_DISTANCES / run->evaluation->image_count, FEWEST_QUERIES),
        .seed = run->options.training.seed,
    };
    TRY(suspects_review(run->evaluation, &request.space, run->table.vectors, run->catalogue->work.threads,
                        error));
    return retrieval_measure(run->evaluation, &request, &run->catalogue->work, error);
}

stipple_status stipple_evaluate(stipple_catalogue *catalogue, const stipple_evaluate_options *options,
                                stipple_evaluation *evaluation, stipple_error *error)
{
    *evaluation = (stipple_evaluation){0};
    struct evaluating run = {.catalogue = catalogue, .evaluation = evaluation};
    if (options)
        run.options = *options;
    run.options.training = train_options_complete(catalogue, &run.options.training);
    TRY(check_options(&run.options, error));
    TRY(store_check_sources(&catalogue->store, run.options.training.source, error));
    if (kind_resolve(catalogue, run.options.training.descriptor, &run.kind, NULL) == STIPPLE_NOT_FOUND)
        TRY(kinds_complete(catalogue, run.options.training.descriptor, &model_retrainer, error));

    stipple_status status = gather(&run, error);
    if (status == STIPPLE_OK)
        status = classify_folds(&run, error);
    if (status == STIPPLE_OK)
        status = search_neighbours(&run, error);
    labelling_release(&run.labelling);
    id_list_release(&run.table.images);
    free(run.table.vectors);
    free(run.parents);
    return status;
}

void stipple_evaluation_release(stipple_evaluation *evaluation)
{
    for (size_t i = 0; i < evaluation->image_count; i++)
        free(evaluation->images[i].path);
    text_list_release(&(struct text_list){.items = evaluation->labels, .count = evaluation->class_count});
    free(evaluation->images);
    free(evaluation->classes);
    free(evaluation->confusions);
    free(evaluation->rounds);
    free(evaluation->memberships);
    *evaluation = (stipple_evaluation){0};
}
