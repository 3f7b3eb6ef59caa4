/*
 * A verified match with one example is strong evidence, and no match is none, since a label may be a kind of
 * thing. So the most prominent object gives the label, and without one the whole picture does.
 */
#include "classify/object_answers.h"

#include "base/parallel.h"
#include "classify/classifier.h"
#include "db/images.h"
#include "db/statement.h"

#include <string.h>

enum {
    /* An example takes 18 kB, or 30 if it is a frame. Past this many, the largest labels give some up. */
    MOST_PICTURES = 1024,
    LEAST_OF_A_LABEL = 2,
    LOAD_BATCH = 16,     /* examples that are read in one transaction */
    READ_BATCH = 256,    /* images to be looked in, likewise */
    TEXTURED_MIDDLE = 22 /* keypoints in the middle of a thing, which make it richly textured */
};

/* An object that is less prominent than the first does not overrule a label as confident as the second. */
#define SLIGHT_PROMINENCE 0.1F
#define SURE 0.8

/* For a thing that was taught in a room and not found by its keypoints. */
#define TEXTURED_DISCOUNT 0.1 /* multiplies the confidence */
#define PLAIN_ODDS 5          /* divides the odds */

_Static_assert(MOST_INSTANCES <= STIPPLE_MOST_OBJECTS, "every instance fits a recognition");

/* A picture with several labels stands for the one with the fewest examples, which is the most specific. */
struct choice {
    int64_t image_id;
    uint32_t class_index;
    uint32_t class_size;
    struct other_classes others;
};

struct choices {
    struct choice *items;
    size_t count;
};

static int by_image(const void *a, const void *b)
{
    const struct choice *left = a, *right = b;
    if (left->image_id != right->image_id)
        return left->image_id < right->image_id ? -1 : 1;
    if (left->class_size != right->class_size)
        return left->class_size < right->class_size ? -1 : 1;
    return (left->class_index > right->class_index) - (left->class_index < right->class_index);
}

static int by_class(const void *a, const void *b)
{
    const struct choice *left = a, *right = b;
    if (left->class_index != right->class_index)
        return left->class_index < right->class_index ? -1 : 1;
    return by_image(a, b);
}

/* Lists the examples that count today, in order of class, and sets the size of each class. */
static void list_examples(const stipple_classifier *classifier, struct choices *choices, uint32_t *sizes)
{
    const struct model *model = &classifier->model;
    const struct changes *changes = &classifier->changes;
    struct choice *items = choices->items;
    for (uint32_t c = 0; c < model->header->class_count; c++)
        for (size_t e = model->starts[c]; e < model->starts[c + 1]; e++)
            items[e] = (struct choice){.image_id = model->images[e], .class_index = c};
    for (size_t i = 0; i < changes->withdrawn_count; i++)
        items[changes->withdrawn[i]].image_id = 0;
    for (size_t i = 0; i < changes->delta.count; i++)
        items[model->header->example_count + i] = (struct choice){
            .image_id = changes->delta.items[i].image, .class_index = changes->delta.items[i].class_index};
    for (size_t i = 0; i < choices->count; i++)
        sizes[items[i].class_index] += items[i].image_id != 0;
    for (size_t i = 0; i < choices->count; i++)
        items[i].class_size = sizes[items[i].class_index];
    qsort(items, choices->count, sizeof *items, by_image);
    memset(sizes, 0, classifier->labels.count * sizeof *sizes);
    size_t kept = 0;
    for (size_t i = 0; i < choices->count; i++)
        if (items[i].image_id != (kept ? items[kept - 1].image_id : 0)) {
            sizes[items[i].class_index]++;
            items[kept++] = items[i];
        } else if (kept && items[kept - 1].others.count < COUNT_OF(items->others.indices)) {
            struct other_classes *others = &items[kept - 1].others;
            others->indices[others->count++] = items[i].class_index;
        }
    choices->count = kept;
    qsort(items, kept, sizeof *items, by_class);
}

/* Keeps evenly spaced examples of the largest classes, and always the newest, so that it counts at once. */
static void thin_out(struct choices *choices, const uint32_t *sizes, size_t class_count)
{
    size_t quota = MOST_PICTURES, total = choices->count, kept = 0;
    while (total > MOST_PICTURES && quota > LEAST_OF_A_LABEL) {
        quota = quota * 7 / 8;
        total = 0;
        for (size_t c = 0; c < class_count; c++)
            total += size_min(sizes[c], quota);
    }
    for (size_t c = 0, first = 0; c < class_count; first += sizes[c++])
        for (size_t picks = size_min(sizes[c], quota), pick = 1; pick <= picks; pick++)
            choices->items[kept++] = choices->items[first + (size_t)((uint64_t)pick * sizes[c] / picks) - 1];
    choices->count = kept;
}

/* What the catalogue holds of a picture. A zeroed struct is empty. */
struct stored_picture {
    struct buffer keypoints;
    struct buffer thumbnail;
};

static void stored_picture_release(struct stored_picture *picture)
{
    buffer_release(&picture->keypoints);
    buffer_release(&picture->thumbnail);
}

/* Until a catalogue of an earlier release is scanned, its thumbnails stand in. */
static stipple_status complete_keypoints(struct stored_picture *picture, stipple_error *error)
{
    if (picture->keypoints.size > 0)
        return STIPPLE_OK;
    struct image image;
    TRY(codec_read_thumbnail(&picture->thumbnail, &image, error));
    const stipple_status status =
        image.rgb ? keypoints_make_blob(&image, &picture->keypoints, error) : STIPPLE_OK;
    image_release(&image);
    return status;
}

static stipple_status read_picture(struct store *store, int64_t image_id, struct stored_picture *picture,
                                   stipple_error *error)
{
    TRY(store_get_keypoints(store, image_id, &picture->keypoints, error));
    picture->thumbnail.size = 0;
    const bool is_plain =
        picture->keypoints.size > 0 && picture->keypoints.size < keypoints_blob_size(LEAST_INLIERS);
    return is_plain ? STIPPLE_OK : store_get_thumbnail(store, image_id, &picture->thumbnail, error);
}

static stipple_status read_examples(struct store *store, const struct choice *choices, size_t count,
                                    struct stored_picture *pictures, int64_t *are_frames,
                                    stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        TRY(store_integer(store, "SELECT capture_id AND format <> 'cutout' FROM images WHERE id = ?",
                          ARGS(INTEGER(choices[i].image_id)), &are_frames[i], error));
        TRY(read_picture(store, choices[i].image_id, &pictures[i], error));
    }
    return STIPPLE_OK;
}

/* Missing keypoints are found only after the transaction, so that no writer waits for that. */
static stipple_status add_pictures(struct store *store, const struct choice *choices, size_t count,
                                   struct gallery *gallery, stipple_error *error)
{
    struct stored_picture pictures[LOAD_BATCH] = {0};
    int64_t are_frames[LOAD_BATCH] = {0};
    TRY(store_begin_read(store, error));
    stipple_status status =
        store_end(store, read_examples(store, choices, count, pictures, are_frames, error), error);
    for (size_t i = 0; i < count; i++) {
        if (status == STIPPLE_OK)
            status = complete_keypoints(&pictures[i], error);
        if (status == STIPPLE_OK)
            status = gallery_add(gallery, choices[i].image_id, choices[i].class_index, choices[i].others,
                                 are_frames[i] != 0, &pictures[i].keypoints, &pictures[i].thumbnail, error);
        stored_picture_release(&pictures[i]);
    }
    return status;
}

stipple_status gallery_load(stipple_catalogue *catalogue, const stipple_classifier *classifier,
                            struct gallery *gallery, stipple_error *error)
{
    *gallery = (struct gallery){0};
    if (!classifier->kind.is_computed)
        return STIPPLE_OK;
    struct choices choices = {.count =
                                  classifier->model.header->example_count + classifier->changes.delta.count};
    choices.items = array_zeroed(choices.count, sizeof *choices.items);
    uint32_t *sizes = array_zeroed(classifier->labels.count, sizeof *sizes);
    stipple_status status = choices.items && sizes ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK) {
        list_examples(classifier, &choices, sizes);
        thin_out(&choices, sizes, classifier->labels.count);
    }
    for (size_t done = 0; done < choices.count && status == STIPPLE_OK; done += LOAD_BATCH)
        status = add_pictures(&catalogue->store, choices.items + done,
                              size_min(LOAD_BATCH, choices.count - done), gallery, error);
    free(choices.items);
    free(sizes);
    return status == STIPPLE_OK ? gallery_finish(gallery, error) : status;
}

struct stored_batch {
    const struct gallery *gallery;
    struct stored_picture pictures[READ_BATCH];
    struct instances *instances;
};

static stipple_status read_batch(struct store *store, const int64_t *image_ids, size_t count,
                                 struct stored_batch *batch, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct rows rows = store_select(store, "SELECT width, height FROM images WHERE id = ?",
                                        ARGS(INTEGER(image_ids[i])), error);
        const bool is_there = rows_next(&rows);
        instances_clear(&batch->instances[i], is_there ? (uint32_t)rows_integer(&rows, 0) : 0,
                        is_there ? (uint32_t)rows_integer(&rows, 1) : 0);
        TRY(rows_finish(&rows));
        if (batch->gallery->count)
            TRY(read_picture(store, image_ids[i], &batch->pictures[i], error));
    }
    return STIPPLE_OK;
}

static stipple_status look_in_stored(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct stored_batch *batch = context;
    struct stored_picture *stored = &batch->pictures[index];
    struct instances *instances = &batch->instances[index];
    const struct rectangle whole = {0, 0, (float)instances->width, (float)instances->height};
    struct keypoints keypoints;
    struct image image = {0};
    TRY(complete_keypoints(stored, error));
    TRY(keypoints_unpack(stored->keypoints.bytes, stored->keypoints.size, &keypoints, error));
    stipple_status status = codec_read_thumbnail(&stored->thumbnail, &image, error);
    if (status == STIPPLE_OK && image.rgb && instances->width && instances->height)
        status = instances_find(batch->gallery, &(struct scene_picture){&image, &keypoints, whole, whole},
                                instances, error);
    image_release(&image);
    keypoints_release(&keypoints);
    return status;
}

stipple_status instances_find_stored(stipple_catalogue *catalogue, const struct gallery *gallery,
                                     const int64_t *image_ids, size_t count, struct instances *instances,
                                     stipple_error *error)
{
    struct store *store = &catalogue->store;
    struct stored_batch batch = {.gallery = gallery};
    stipple_status status = STIPPLE_OK;
    for (size_t done = 0; done < count && status == STIPPLE_OK; done += READ_BATCH) {
        const size_t size = size_min(READ_BATCH, count - done);
        batch.instances = instances + done;
        if ((status = store_begin_read(store, error)) == STIPPLE_OK)
            status = store_end(store, read_batch(store, image_ids + done, size, &batch, error), error);
        if (status == STIPPLE_OK && gallery->count)
            status = parallel_for(catalogue->work.threads, size, look_in_stored, &batch, error);
    }
    for (size_t i = 0; i < READ_BATCH; i++)
        stored_picture_release(&batch.pictures[i]);
    return status;
}

static void scale_confidences(stipple_answer *answer, double factor)
{
    for (size_t i = 0; i < answer->candidate_count; i++)
        answer->candidates[i].confidence *= factor;
}

/*
 * The vector of a thing that was taught in a room is mostly of the room. A richly textured thing would have
 * been found by its keypoints, so then the likeness says little; a plainer one needs better odds than usual.
 */
static stipple_status discount_room(const struct gallery *gallery, const struct instances *instances,
                                    stipple_answer *answer, stipple_error *error)
{
    if (!answer->label || answer->nearest_count == 0)
        return STIPPLE_OK;
    size_t near = 0, index = 0;
    while (near < answer->nearest_count && answer->nearest[near].label != answer->label)
        near++;
    const int64_t image_id = answer->nearest[near < answer->nearest_count ? near : 0].image_id;
    while (index < gallery->count && gallery->pictures[index].image_id != image_id)
        index++;
    /* A plain room has too few points to be seen, but a frame is always of some room. */
    if (index == gallery->count || !(instances->shows_a_room || gallery->pictures[index].is_frame))
        return STIPPLE_OK;
    const struct appearance *appearance;
    TRY(gallery_appearance(gallery, index, &appearance, error));
    if (!appearance->is_in_a_room && !instances->shows_a_room)
        return STIPPLE_OK;
    const double confidence = answer->candidates[0].confidence;
    const double factor = appearance->middle_points >= TEXTURED_MIDDLE
                              ? TEXTURED_DISCOUNT
                              : 1 / (confidence + PLAIN_ODDS * (1 - confidence));
    scale_confidences(answer, factor);
    answer->familiarity *= factor;
    answer->label = answer->candidates[0].confidence >= answer->least_confidence ? answer->label : NULL;
    return STIPPLE_OK;
}

/* With that chance the label is right, and otherwise the answer for the whole picture holds. */
static void add_evidence(stipple_answer *answer, const char *label, double chance)
{
    scale_confidences(answer, 1 - chance);
    answer->familiarity += chance * (1 - answer->familiarity);
    size_t at = 0;
    while (at < answer->candidate_count && answer->candidates[at].label != label)
        at++;
    const struct stipple_candidate candidate = {
        label, chance + (at < answer->candidate_count ? answer->candidates[at].confidence : 0)};
    answer->candidate_count = size_min(size_max(answer->candidate_count, at + 1), STIPPLE_MOST_CANDIDATES);
    /* The least likely drops out of a full list, and that may be the new one. */
    for (; at > 0 && answer->candidates[at - 1].confidence < candidate.confidence; at--)
        if (at < STIPPLE_MOST_CANDIDATES)
            answer->candidates[at] = answer->candidates[at - 1];
    if (at < STIPPLE_MOST_CANDIDATES)
        answer->candidates[at] = candidate;
    answer->label =
        answer->candidates[0].confidence >= answer->least_confidence ? answer->candidates[0].label : NULL;
}

/* Of a picture's labels, the one that the whole scene has been given, or else the most specific. */
static const char *label_of(const stipple_classifier *classifier, const struct gallery_picture *picture,
                            const char *given)
{
    for (size_t i = 0; i < picture->others.count; i++)
        if (classifier->labels.items[picture->others.indices[i]] == given)
            return given;
    return classifier->labels.items[picture->class_index];
}

stipple_status objects_answer(const stipple_classifier *classifier, const struct gallery *gallery,
                              const struct instances *instances, stipple_recognition *recognition,
                              stipple_error *error)
{
    stipple_answer *answer = &recognition->answer;
    recognition->width = instances->width;
    recognition->height = instances->height;
    recognition->object_count = 0;
    stipple_object first = {0}; /* of the objects or, if there are none, the likeliest instance */
    float prominence = 0;
    for (const struct instance *instance = instances->items; instance < instances->items + instances->count;
         instance++) {
        const struct gallery_picture *picture = &gallery->pictures[instance->picture];
        stipple_object object = {.label = label_of(classifier, picture, answer->label),
                                 .image_id = picture->image_id};
        object.confidence = object.label == answer->label ? instance->confidence : instance->lone_confidence;
        for (size_t i = 0; i < 4; i++)
            object.corners[i] =
                (stipple_point){instance->outline.corners[i].x, instance->outline.corners[i].y};
        if (recognition->object_count == 0 && object.confidence > first.confidence) {
            first = object;
            prominence = instance->prominence;
        }
        if (object.confidence >= answer->least_confidence)
            recognition->objects[recognition->object_count++] = object;
    }
    if (first.label != answer->label || recognition->object_count == 0)
        TRY(discount_room(gallery, instances, answer, error));
    /* A small thing at the edge does not name a picture that is plainly of something else. */
    const bool is_incidental = answer->label && answer->label != first.label &&
                               answer->candidates[0].confidence >= SURE && prominence < SLIGHT_PROMINENCE;
    if (first.label && !is_incidental && (recognition->object_count > 0 || !answer->label))
        add_evidence(answer, first.label, first.confidence);
    return STIPPLE_OK;
}

stipple_status objects_answer_stored(stipple_catalogue *catalogue, const stipple_classifier *classifier,
                                     const struct gallery *gallery, const int64_t *image_ids, size_t count,
                                     stipple_answer *answers, stipple_error *error)
{
    if (!gallery->count)
        return STIPPLE_OK;
    struct instances *instances = array_new(READ_BATCH, sizeof *instances);
    stipple_status status = instances ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t first = 0; first < count && status == STIPPLE_OK; first += READ_BATCH) {
        const size_t size = size_min(READ_BATCH, count - first);
        status = instances_find_stored(catalogue, gallery, image_ids + first, size, instances, error);
        for (size_t i = 0; i < size && status == STIPPLE_OK; i++) {
            stipple_recognition recognition = {.answer = answers[first + i]};
            status = objects_answer(classifier, gallery, &instances[i], &recognition, error);
            answers[first + i] = recognition.answer;
        }
    }
    free(instances);
    return status;
}
