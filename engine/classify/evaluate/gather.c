/* Reading the labelled images of an evaluation, and finding which of them belong together. */
#include "classify/evaluate/evaluation.h"

#include "base/memory.h"
#include "classify/evaluate/measures/split.h"
#include "dupes/near_duplicates.h"

#include <string.h>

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

static int compare_with_image(const void *id, const void *image)
{
    const int64_t a = *(const int64_t *)id, b = ((const stipple_evaluated_image *)image)->image_id;
    return (a > b) - (a < b);
}

/* NULL for an image that is no part of the evaluation. */
static stipple_evaluated_image *find_image(const stipple_evaluation *evaluation, int64_t id)
{
    return bsearch(&id, evaluation->images, evaluation->image_count, sizeof *evaluation->images,
                   compare_with_image);
}

static void join_images(stipple_evaluation *evaluation, int64_t first, int64_t second)
{
    const stipple_evaluated_image *a = find_image(evaluation, first), *b = find_image(evaluation, second);
    if (a && b)
        groups_join(evaluation, a->group, b->group);
}

/* Takes the labels, and reorders the examples. */
static stipple_status list_images(stipple_evaluation *evaluation, struct labelling *labelling,
                                  stipple_error *error)
{
    evaluation->labels = labelling->labels.items;
    evaluation->class_count = labelling->labels.count;
    labelling->labels = (struct text_list){0};
    evaluation->classes = array_zeroed(evaluation->class_count, sizeof *evaluation->classes);
    evaluation->memberships = array_new(labelling->count, sizeof *evaluation->memberships);
    evaluation->images = array_zeroed(labelling->count, sizeof *evaluation->images);
    if (!evaluation->classes || !evaluation->memberships || !evaluation->images)
        return FAIL_NO_MEMORY(error);
    for (size_t c = 0; c < evaluation->class_count; c++)
        evaluation->classes[c].label = evaluation->labels[c];

    struct example *examples = labelling->items;
    qsort(examples, labelling->count, sizeof *examples, compare_examples);
    for (size_t e = 0; e < labelling->count; e++) {
        if (e == 0 || examples[e].image != examples[e - 1].image) {
            const uint32_t index = (uint32_t)evaluation->image_count++;
            evaluation->images[index] = (stipple_evaluated_image){
                .image_id = examples[e].image, .classes = evaluation->memberships + e, .group = index};
        }
        evaluation->memberships[e] = examples[e].class_index;
        evaluation->images[evaluation->image_count - 1].class_count++;
    }

    qsort(examples, labelling->count, sizeof *examples, compare_groups);
    for (size_t e = 1; e < labelling->count; e++)
        if (examples[e].group == examples[e - 1].group)
            join_images(evaluation, examples[e].image, examples[e - 1].image);
    return STIPPLE_OK;
}

static stipple_status keep_vector(void *context, size_t index, const void *vector, stipple_error *error)
{
    (void)error;
    const struct evaluating *run = context;
    memcpy(run->vectors + index * run->kind.shape.size, vector, run->kind.shape.size);
    return STIPPLE_OK;
}

static stipple_status read_vectors(struct evaluating *run, stipple_error *error)
{
    const stipple_evaluation *evaluation = run->evaluation;
    run->vectors = array_new(evaluation->image_count, run->kind.shape.size);
    if (!run->vectors)
        return FAIL_NO_MEMORY(error);
    const struct image_ids images = {&evaluation->images->image_id, sizeof *evaluation->images,
                                     evaluation->image_count};
    return kind_visit_vectors(run->catalogue, &run->kind, images, keep_vector, run, error);
}

struct naming {
    stipple_evaluation *evaluation;
    uint32_t fold;
    size_t count;
};

static stipple_status name_image(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct naming *naming = context;
    stipple_evaluated_image *image = find_image(naming->evaluation, photo->image_id);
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
    struct naming tested = {run->evaluation, 1, 0}, rest = {run->evaluation, 0, 0};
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

static stipple_status read_images(struct evaluating *run, stipple_error *error)
{
    const stipple_train_options *training = &run->options.training;
    TRY(kind_resolve(run->catalogue, training->descriptor, &run->kind, error));
    const bool is_narrowed = training->where || training->labels || training->source;
    struct labelling labelling;
    stipple_status status = labelling_read(run->catalogue, training, &run->kind, &labelling, error);
    if (status == STIPPLE_OK && !labelling.count)
        status = FAIL_WITH(error, STIPPLE_NOT_FOUND, is_narrowed ? STIPPLE_REMEDY_NONE : STIPPLE_REMEDY_LABEL,
                           "%s: there is no labelled photo to evaluate on; %s",
                           stipple_catalogue_path(run->catalogue),
                           is_narrowed ? "check the condition, labels and sources that were given"
                                       : "label some, or take keywords as the source of labels");
    if (status == STIPPLE_OK)
        status = list_images(run->evaluation, &labelling, error);
    labelling_release(&labelling);
    TRY(status);
    TRY(read_paths(run, error));
    return read_vectors(run, error);
}

static stipple_status join_edited_copies(const struct evaluating *run, stipple_error *error)
{
    stipple_evaluation *evaluation = run->evaluation;
    struct selection labelled = {0};
    struct cluster_list edits = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < evaluation->image_count && status == STIPPLE_OK; i++)
        status = id_list_add(&labelled.images, evaluation->images[i].image_id, error);
    if (status == STIPPLE_OK)
        status = near_duplicates_find(run->catalogue, &labelled, &edits, error);
    for (size_t i = 0; i < edits.count; i++)
        join_images(evaluation, edits.items[i].root_id, edits.items[i].image_id);
    free(edits.items);
    selection_release(&labelled);
    return status;
}

stipple_status evaluation_gather(struct evaluating *run, stipple_error *error)
{
    TRY(read_images(run, error));
    TRY(join_edited_copies(run, error));
    return groups_settle(run->evaluation, error);
}
