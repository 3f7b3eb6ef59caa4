/* Learning from files, or from frames in memory. A person chose them, so none is dropped as a repeat. */
#include "camera/capture.h"

#include "base/memory.h"
#include "codec/picture.h"
#include "db/files.h"
#include "db/selection.h"
#include "db/statement.h"

#include <stipple/index.h>
#include <stipple/labels.h>

#include <string.h>
#include <unistd.h>

static stipple_status learn_frame(struct capture *capture, const stipple_frame *frame, const char *name,
                                  stipple_error *error)
{
    struct segmentation segmentation;
    stipple_error cause;
    if (capture_segment(capture, frame, &segmentation, &cause) == STIPPLE_OK)
        return capture_add(capture, &segmentation, error);
    error_name(&cause, name);
    return capture_skip(capture, &cause, error);
}

stipple_status stipple_learn_frames(stipple_catalogue *catalogue, const stipple_frame *frames, size_t count,
                                    const stipple_learn_options *options, stipple_learn_counts *counts,
                                    stipple_error *error)
{
    struct capture capture;
    stipple_status status = capture_begin(&capture, catalogue, options, counts, error);
    for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
        status = learn_frame(&capture, &frames[i], "the picture", error);
    return capture_end(&capture, status, error);
}

static stipple_status learn_background_file(struct capture *capture, const char *path, stipple_error *error)
{
    struct buffer contents = {0};
    const char *format;
    stipple_error cause;
    stipple_status status = picture_read_file(path, &contents, NULL, &format, &cause);
    if (status == STIPPLE_OK) {
        status = learn_frame(capture, &(stipple_frame){.bytes = contents.bytes, .size = contents.size}, path,
                             error);
    } else {
        error_name(&cause, path);
        status = capture_skip(capture, &cause, error);
    }
    buffer_release(&contents);
    return status;
}

struct found_photos {
    struct text_list paths;
    struct id_list images;
};

static stipple_status note_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    struct found_photos *found = context;
    if (photo->state != STIPPLE_PRESENT)
        return STIPPLE_OK;
    TRY(text_list_add(&found->paths, photo->path, strlen(photo->path), error));
    text_to_path(found->paths.items[found->paths.count - 1]);
    return id_list_add(&found->images, photo->image_id, error);
}

static stipple_status skip_problems(struct capture *capture, const char *path, stipple_error *error)
{
    struct store *store = &capture->catalogue->store;
    char *text;
    TRY(store_resolve_path(store, path, &text, error));
    struct text_list messages = {0};
    stipple_status status = store_list_problems(store, text, &messages, error);
    for (size_t i = 0; i < messages.count && status == STIPPLE_OK; i++) {
        stipple_error cause;
        text_to_path(messages.items[i]);
        stipple_error_write(&cause, STIPPLE_DAMAGED, "%s", messages.items[i]);
        status = capture_skip(capture, &cause, error);
    }
    text_list_release(&messages);
    free(text);
    return status;
}

/* For a path of which the index has neither a photo nor a problem. Reading it again finds out why. */
static stipple_status skip_path(struct capture *capture, const char *path, stipple_error *error)
{
    stipple_error cause;
    stipple_picture *picture;
    if (stipple_picture_read(path, &picture, &cause) == STIPPLE_OK || cause.status == STIPPLE_IO)
        stipple_error_write(&cause, STIPPLE_NOT_FOUND, "%s: holds no image that can be read", path);
    stipple_picture_destroy(picture);
    return capture_skip(capture, &cause, error);
}

static stipple_status index_paths(stipple_catalogue *catalogue, const char *const *paths, size_t count,
                                  stipple_error *error)
{
    const char **existing = array_new(count, sizeof *existing);
    if (!existing)
        return FAIL_NO_MEMORY(error);
    stipple_index_options options = {.paths = existing};
    for (size_t i = 0; i < count; i++)
        if (access(paths[i], F_OK) == 0)
            existing[options.path_count++] = paths[i];
    const stipple_status status =
        options.path_count ? stipple_index(catalogue, &options, NULL, error) : STIPPLE_OK;
    free(existing);
    return status;
}

static stipple_status find_photos(struct capture *capture, const char *const *paths, size_t count,
                                  struct found_photos *found, stipple_error *error)
{
    TRY(index_paths(capture->catalogue, paths, count, error));
    for (size_t i = 0; i < count; i++) {
        const size_t before = found->images.count + capture->counts->unreadable;
        const stipple_filter filter = {.paths = paths + i, .path_count = 1};
        const stipple_status status =
            stipple_photos_each(capture->catalogue, &filter, note_photo, found, error);
        if (status != STIPPLE_OK && status != STIPPLE_NOT_FOUND)
            return status;
        TRY(skip_problems(capture, paths[i], error));
        if (found->images.count + capture->counts->unreadable == before)
            TRY(skip_path(capture, paths[i], error));
    }
    return STIPPLE_OK;
}

/*
 * Learns the photo's object or crop. If there is none, it sets `is_whole`, and the caller labels the photo.
 */
static stipple_status learn_part(struct capture *capture, const char *path, bool *is_whole,
                                 stipple_error *error)
{
    *is_whole = scene_is_plain(capture->scene);
    if (*is_whole)
        return STIPPLE_OK;
    struct segmentation segmentation;
    stipple_error cause;
    if (scene_segment_file(capture->scene, path, DETAIL_TO_STORE, &segmentation, &cause) != STIPPLE_OK)
        return capture_skip(capture, &cause, error);
    *is_whole = segmentation.sighting.sight == STIPPLE_ELSEWHERE && !scene_is_cropped(capture->scene);
    if (!*is_whole)
        return capture_add(capture, &segmentation, error);
    capture->counts->elsewhere++;
    picture_release(&segmentation.picture);
    return STIPPLE_OK;
}

static stipple_status learn_photos(struct capture *capture, struct found_photos *found, stipple_error *error)
{
    stipple_filter wholes = {.image_ids = found->images.items};
    for (size_t i = 0; i < found->images.count; i++) {
        bool is_whole;
        TRY(work_report(&capture->catalogue->work, "learning", i, found->images.count, error));
        TRY(learn_part(capture, found->paths.items[i], &is_whole, error));
        if (is_whole)
            found->images.items[wholes.image_count++] = found->images.items[i];
    }
    if (wholes.image_count > 0)
        TRY(stipple_label_add(capture->catalogue, capture->options->label, &wholes, NULL, error));
    capture->counts->learnt += wholes.image_count;
    for (size_t i = 0; i < wholes.image_count; i++) {
        int64_t labels = 0;
        TRY(store_integer(&capture->catalogue->store,
                          "SELECT count(DISTINCT label) FROM image_labels WHERE image_id = ?",
                          ARGS(INTEGER(wholes.image_ids[i])), &labels, error));
        capture->counts->labelled_otherwise += labels > 1;
        TRY(id_list_add(&capture->images, wholes.image_ids[i], error));
    }
    return STIPPLE_OK;
}

static stipple_status learn_paths(struct capture *capture, const char *const *paths, size_t count,
                                  stipple_error *error)
{
    if (!capture->options->label) {
        for (size_t i = 0; i < count; i++)
            TRY(learn_background_file(capture, paths[i], error));
        return STIPPLE_OK;
    }
    struct found_photos found = {0};
    stipple_status status = find_photos(capture, paths, count, &found, error);
    if (status == STIPPLE_OK)
        status = learn_photos(capture, &found, error);
    text_list_release(&found.paths);
    id_list_release(&found.images);
    return status;
}

stipple_status stipple_learn_files(stipple_catalogue *catalogue, const char *const *paths, size_t count,
                                   const stipple_learn_options *options, stipple_learn_counts *counts,
                                   stipple_error *error)
{
    struct capture capture;
    stipple_status status = capture_begin(&capture, catalogue, options, counts, error);
    if (status == STIPPLE_OK)
        status = learn_paths(&capture, paths, count, error);
    return capture_end(&capture, status, error);
}
