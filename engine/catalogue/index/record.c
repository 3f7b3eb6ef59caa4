/* Writes what a job found into the catalogue. */
#include "base/memory.h"
#include "base/path.h"
#include "catalogue/index/job.h"
#include "search/same_picture.h"
#include "store/labels.h"

#include <string.h>
#include <strings.h>

/* Content decides what is a picture, but a file that is named like one and is not deserves a word. */
static bool is_named_like_a_picture(const char *path)
{
    static const char *const extensions[] = {
        "jpg", "jpeg", "jpe", "jfif", "png", "webp", "heic", "heif", "hif", "avif", "jxl", "gif", "bmp",
        "tif", "tiff", "dng", "cr2",  "cr3", "crw",  "nef",  "nrw",  "arw", "raf",  "orf", "rw2", "pef",
    };
    const char *dot = strrchr(path_name(path), '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0)
            return true;
    return false;
}

static stipple_status record_unread(const struct job *job, struct store *store, stipple_error *error)
{
    const struct chore *chore = &job->chore;
    const bool may_pass =
        job->outcome == STIPPLE_IO || job->outcome == STIPPLE_NOT_FOUND || job->outcome == STIPPLE_NO_MEMORY;
    const bool is_problem =
        job->outcome != STIPPLE_NOT_IMAGE || chore->file_id || is_named_like_a_picture(chore->path);
    const struct skipped_row skipped = {chore->path, may_pass ? NULL : &chore->marks, job->format,
                                        is_problem ? chore->reason : NULL};
    TRY(store_put_skipped(store, &skipped, error));
    /* The picture that was there keeps its row and its labels, in case the file is restored. */
    if (chore->file_id)
        TRY(store_set_file_state(store, chore->file_id, may_pass ? STIPPLE_OFFLINE : STIPPLE_MISSING, error));
    return STIPPLE_OK;
}

static stipple_status record_keywords(struct store *store, int64_t file_id, const struct text_list *keywords,
                                      const char *source, bool replaces, stipple_error *error)
{
    if (replaces)
        TRY(store_clear_derived(store, file_id, source, error));
    for (size_t i = 0; i < keywords->count; i++)
        if (stipple_label_check(keywords->items[i], NULL) == STIPPLE_OK)
            TRY(store_derive_label(store, file_id, keywords->items[i], source, error));
    return STIPPLE_OK;
}

static stipple_status record_sidecars(const struct job *job, struct store *store, int64_t file_id,
                                      bool is_new, stipple_error *error)
{
    const char *names = job->chore.sidecars;
    if (!names)
        return STIPPLE_OK;
    bool are_all_read = true;
    for (size_t i = 0; i < job->sidecar_problems.count; i++) {
        char *path = job_next_sidecar(job, &names);
        if (!path)
            return FAIL_NO_MEMORY(error);
        const struct skipped_row problem = {
            .path = path, .format = "xmp", .reason = job->sidecar_problems.items[i]};
        are_all_read = are_all_read && !problem.reason[0];
        const stipple_status status = problem.reason[0] ? store_put_skipped(store, &problem, error)
                                                        : store_delete_skipped(store, path, error);
        free(path);
        TRY(status);
    }
    /* A sidecar that cannot be read now keeps the labels that it gave before. */
    return record_keywords(store, file_id, &job->sidecar_keywords, "sidecar", are_all_read && !is_new, error);
}

static stipple_status compare_thumbnails(struct store *store, const int64_t images[2], bool *are_same,
                                         stipple_error *error)
{
    struct buffer jpeg = {0};
    struct image thumbnails[2] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++) {
        status = store_get_thumbnail(store, images[i], &jpeg, error);
        if (status == STIPPLE_OK)
            status = codec_read_thumbnail(&jpeg, &thumbnails[i], error);
    }
    if (status == STIPPLE_OK && thumbnails[0].rgb && thumbnails[1].rgb)
        status = same_picture(&thumbnails[0], &thumbnails[1], are_same, error);
    image_release(&thumbnails[0]);
    image_release(&thumbnails[1]);
    buffer_release(&jpeg);
    return status;
}

/* A file was overwritten. If it was with an edit of the same picture, a person's labels still hold. */
static stipple_status carry_labels_over(struct store *store, int64_t old_image, int64_t new_image,
                                        stipple_error *error)
{
    bool has_edits = false, are_same = false;
    TRY(store_has_label_edits(store, old_image, &has_edits, error));
    if (has_edits)
        TRY(compare_thumbnails(store, (const int64_t[]){old_image, new_image}, &are_same, error));
    return are_same ? store_copy_labels(store, old_image, new_image, error) : STIPPLE_OK;
}

static stipple_status record_image(const struct job *job, struct scan *scan, stipple_error *error)
{
    struct store *store = scan->store;
    struct file_row file = {.path = job->chore.path, .marks = job->chore.marks, .metadata = &job->metadata};
    int64_t file_id = 0, old_image = 0;
    bool is_new_image = false;
    TRY(store_find_file(store, file.path, &file_id, &old_image, error));
    const bool is_new = file_id == 0;
    TRY(digest_store(scan->describer, &job->digest, &file.image_id, &is_new_image, error));
    TRY(store_put_file(store, &file, &file_id, error));
    TRY(store_delete_skipped(store, file.path, error));

    if (!is_new && old_image != file.image_id)
        TRY(carry_labels_over(store, old_image, file.image_id, error));
    if (!is_new_image && old_image != file.image_id) {
        TRY(scan_note_arrival(store, file_id, error));
        if (is_new)
            TRY(id_list_add(&scan->added_arrivals, file_id, error));
    }
    *(is_new ? &scan->counts.added : &scan->counts.changed) += 1;

    TRY(rules_label(&scan->rules, store, file.path, file_id, file.image_id, is_new, error));
    TRY(record_keywords(store, file_id, &job->metadata.xmp_keywords, "xmp", !is_new, error));
    TRY(record_keywords(store, file_id, &job->metadata.iptc_keywords, "iptc", !is_new, error));
    return record_sidecars(job, store, file_id, is_new, error);
}

static stipple_status record_refresh(const struct job *job, struct scan *scan, stipple_error *error)
{
    int64_t file_id = 0, image_id = 0;
    TRY(store_find_file(scan->store, job->chore.path, &file_id, &image_id, error));
    if (file_id == 0)
        return STIPPLE_OK;
    TRY(store_refresh_file(scan->store, file_id, &job->chore.marks, error));
    TRY(rules_label(&scan->rules, scan->store, job->chore.path, file_id, image_id, false, error));
    return record_sidecars(job, scan->store, file_id, false, error);
}

stipple_status job_record(const struct job *job, struct scan *scan, stipple_error *error)
{
    const struct chore *chore = &job->chore;
    switch (chore->kind) {
    case CHORE_READ:
        return job->outcome == STIPPLE_OK ? record_image(job, scan, error)
                                          : record_unread(job, scan->store, error);
    case CHORE_REFRESH:
        return record_refresh(job, scan, error);
    case CHORE_REPORT:
        return store_put_skipped(scan->store,
                                 &(struct skipped_row){.path = chore->path, .reason = chore->reason}, error);
    case CHORE_FORGET:
        return store_delete_skipped(scan->store, chore->path, error);
    default:
        return store_set_file_state(scan->store, chore->file_id,
                                    chore->kind == CHORE_OFFLINE ? STIPPLE_OFFLINE : STIPPLE_MISSING, error);
    }
}
