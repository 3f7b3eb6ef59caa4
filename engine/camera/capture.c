/* Collecting the frames of one capture, and storing them in batches as a label's examples. */
#include "camera/capture.h"

#include "camera/frames/frames.h"
#include "camera/scene.h"
#include "classify/models.h"
#include "classify/training_set.h"
#include "db/files.h"
#include "db/statement.h"
#include "labels/labels.h"

#include <stipple/search.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

static stipple_status add_capture(struct store *store, const char *label, int64_t *capture_id,
                                  stipple_error *error)
{
    /* Merged and imported images bring capture ids that have no row here. */
    TRY(store_run(store,
                  "INSERT INTO captures VALUES (1 + max((SELECT coalesce(max(capture_id), 0) FROM images),"
                  " (SELECT coalesce(max(id), 0) FROM captures)), ?, " SQL_NOW ")",
                  ARGS(TEXT(label)), error));
    *capture_id = store_last_id(store);
    return STIPPLE_OK;
}

stipple_status capture_begin(struct capture *capture, stipple_catalogue *catalogue,
                             const stipple_learn_options *options, stipple_learn_counts *counts,
                             stipple_error *error)
{
    *counts = (stipple_learn_counts){0};
    *capture = (struct capture){.catalogue = catalogue, .options = options, .counts = counts};
    if (options->label)
        TRY(stipple_label_check(options->label, error));
    /* An empty transaction makes read-only storage fail now, and not after the object has been filmed. */
    TRY(store_begin(&catalogue->store, error));
    TRY(store_end(&catalogue->store, STIPPLE_OK, error));
    TRY(kinds_prepare(catalogue, &model_retrainer, error));
    TRY(describer_for_new_images(catalogue, &capture->describer, error));
    return stipple_scene_open(catalogue, &options->scene, &capture->scene, error);
}

stipple_status capture_segment(const struct capture *capture, const stipple_frame *frame,
                               struct segmentation *segmentation, stipple_error *error)
{
    if (capture->options->label)
        return scene_segment(capture->scene, frame, DETAIL_TO_STORE, segmentation, error);
    *segmentation = (struct segmentation){0};
    return frame_decode(frame, VIEW_SIDE, DETAIL_NONE, &segmentation->picture, error);
}

static stipple_status store_example(struct capture *capture, struct described_image *described,
                                    stipple_error *error)
{
    struct store *store = &capture->catalogue->store;
    described->row.capture_id = capture->counts->capture_id;
    int64_t image_id = 0, file_id = 0;
    TRY(described_image_store(capture->describer, described, &image_id, NULL, error));
    int64_t has_file = 0;
    TRY(store_integer(store, "SELECT 1 FROM files WHERE image_id = ?", ARGS(INTEGER(image_id)), &has_file,
                      error));
    if (!has_file) {
        /* The hash keeps names apart when catalogues are merged. */
        const uint8_t *hash = described->row.hash;
        char name[64];
        snprintf(name, sizeof name, "capture-%" PRId64 "-%02x%02x%02x%02x%02x%02x", described->row.capture_id,
                 hash[0], hash[1], hash[2], hash[3], hash[4], hash[5]);
        TRY(store_put_file(store,
                           &(struct file_row){.origin = ORIGIN_FRAME, .path = name, .image_id = image_id},
                           &file_id, error));
    }
    TRY(id_list_add(&capture->images, image_id, error));
    return label_give(store, image_id, capture->options->label, NULL, error);
}

static stipple_status store_batch(struct capture *capture, stipple_error *error)
{
    struct store *store = &capture->catalogue->store;
    if (!capture->counts->capture_id)
        TRY(add_capture(store, capture->options->label, &capture->counts->capture_id, error));
    for (size_t i = 0; i < capture->batch_count; i++)
        TRY(store_example(capture, &capture->batch[i], error));
    return STIPPLE_OK;
}

static stipple_status save_batch(struct capture *capture, stipple_error *error)
{
    struct store *store = &capture->catalogue->store;
    const int64_t capture_id = capture->counts->capture_id;
    stipple_status status = store_begin(store, error);
    if (status == STIPPLE_OK)
        status = store_end(store, store_batch(capture, error), error);
    if (status == STIPPLE_OK)
        capture->counts->learnt += capture->batch_count;
    else
        capture->counts->capture_id = capture_id;
    capture->batch_count = 0;
    return status;
}

static stipple_status add_example(struct capture *capture, const struct picture *picture,
                                  stipple_error *error)
{
    struct described_image *described = &capture->batch[capture->batch_count];
    const struct image *image = &picture->image;
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(
        &hash, XXH3_128bits_withSeed(image->rgb, 3 * (size_t)image->width * image->height, image->width));
    memcpy(described->row.hash, hash.digest, CODEC_HASH_SIZE);
    described->is_frame = true;
    TRY(described_image_make(capture->describer, picture, described, error));
    return ++capture->batch_count == CAPTURE_BATCH ? save_batch(capture, error) : STIPPLE_OK;
}

static stipple_status add_view(struct capture *capture, struct image *image, stipple_error *error)
{
    /*
     * A stream shows one place, so its latest views are enough. Files may show several, so none is dropped.
     */
    if (capture->view_count == BACKGROUND_MOST_VIEWS && !capture->is_of_one_place)
        TRY(capture_save_backgrounds(capture, error));
    struct view view;
    const stipple_status status = view_adopt(&view, image, error);
    if (status != STIPPLE_OK) {
        view_release(&view);
        return status;
    }
    const size_t place = capture->view_count < BACKGROUND_MOST_VIEWS ? capture->view_count++
                                                                     : capture->added % BACKGROUND_MOST_VIEWS;
    view_release(&capture->views[place]);
    capture->views[place] = view;
    return STIPPLE_OK;
}

stipple_status capture_add(struct capture *capture, struct segmentation *segmentation, stipple_error *error)
{
    if (segmentation->sighting.sight == STIPPLE_EMPTY) {
        capture->counts->empty++;
        return STIPPLE_OK;
    }
    const stipple_status status = capture->options->label
                                      ? add_example(capture, &segmentation->picture, error)
                                      : add_view(capture, &segmentation->picture.image, error);
    capture->added++;
    capture->counts->elsewhere += segmentation->sighting.sight == STIPPLE_ELSEWHERE;
    picture_release(&segmentation->picture);
    return status;
}

stipple_status capture_skip(struct capture *capture, const stipple_error *cause, stipple_error *error)
{
    /* A crop that does not fit is wrong for every frame. */
    if (cause->status == STIPPLE_NO_MEMORY || (cause->status == STIPPLE_INVALID && capture->is_of_one_place))
        return error_pass_on(error, cause->status, cause);
    capture->counts->unreadable++;
    if (capture->options->skip)
        capture->options->skip(capture->options->skip_context, cause->message);
    return STIPPLE_OK;
}

/* Counts the new examples that the default model's filters exclude, so that the caller can warn of them. */
static stipple_status count_left_out(struct capture *capture, stipple_error *error)
{
    struct stored_model model;
    struct kind kind;
    struct labelling labelling = {0};
    struct id_list picked = {0};
    stipple_status status =
        stored_model_read(&capture->catalogue->store, STIPPLE_DEFAULT_MODEL, &model, error);
    const bool is_narrow =
        status == STIPPLE_OK && (model.options.where || model.options.labels || model.options.source) &&
        kind_resolve(capture->catalogue, model.options.descriptor, &kind, NULL) == STIPPLE_OK;
    char *label = is_narrow ? text_tidied(capture->options->label) : NULL;
    if (is_narrow)
        status = label ? labelling_read_stored(capture->catalogue, &model, &kind, &labelling, error)
                       : FAIL_NO_MEMORY(error);
    for (size_t e = 0; label && e < labelling.count && status == STIPPLE_OK; e++)
        if (strcmp(labelling.labels.items[labelling.items[e].class_index], label) == 0)
            status = id_list_add(&picked, labelling.items[e].image, error);
    for (size_t i = 0; is_narrow && status == STIPPLE_OK && i < capture->images.count; i++)
        capture->counts->left_out += !id_list_has(&picked, capture->images.items[i]);
    free(label);
    id_list_release(&picked);
    labelling_release(&labelling);
    stored_model_release(&model);
    return status;
}

static stipple_status save_rest(struct capture *capture, stipple_error *error)
{
    if (capture->view_count > 0)
        TRY(capture_save_backgrounds(capture, error));
    if (capture->batch_count > 0)
        TRY(save_batch(capture, error));
    if (capture->counts->capture_id) {
        TRY(kinds_complete(capture->catalogue, NULL, &model_retrainer, error));
        TRY(stipple_search_pack(capture->catalogue, error));
    }
    return capture->images.count ? count_left_out(capture, error) : STIPPLE_OK;
}

stipple_status capture_end(struct capture *capture, stipple_status status, stipple_error *error)
{
    const stipple_status saved = save_rest(capture, status == STIPPLE_OK ? error : NULL);
    for (size_t i = 0; i < CAPTURE_BATCH; i++)
        described_image_release(&capture->batch[i]);
    for (size_t i = 0; i < BACKGROUND_MOST_VIEWS; i++)
        view_release(&capture->views[i]);
    id_list_release(&capture->images);
    stipple_describer_destroy(capture->describer);
    stipple_scene_close(capture->scene);
    return status == STIPPLE_OK ? saved : status;
}
