/* Writes what a job found into the catalogue. */
#include "base/file.h"
#include "index/scan.h"
#include "labels/labels.h"

#include <string.h>
#include <strings.h>

/* Content decides what is a picture, but a file that is only named like one is reported as a problem. */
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

static stipple_status record_unread(const struct job *job, struct scan *scan, stipple_error *error)
{
    struct store *store = scan->store;
    const struct work_item *item = &job->item;
    const bool is_temporary = job->outcome == STIPPLE_IO || job->outcome == STIPPLE_NOT_FOUND ||
                              job->outcome == STIPPLE_NO_MEMORY || job->lacks_decoder;
    const bool is_problem =
        job->outcome != STIPPLE_NOT_IMAGE || item->file_id || is_named_like_a_picture(item->path);
    const struct skipped_row skipped = {item->path, is_temporary ? NULL : &item->stamp, job->format,
                                        is_problem ? item->reason : NULL};
    TRY(store_put_skipped(store, &skipped, &scan->counts.new_problems, error));
    /* The picture that was there keeps its row and its labels, in case the file is restored. */
    if (!item->file_id)
        return STIPPLE_OK;
    int64_t volume = 0;
    TRY(store_file_volume(store, item->file_id, &volume, error));
    const bool is_other_disk = volume != item->stamp.volume;
    return store_set_file_state(store, item->file_id,
                                is_temporary || is_other_disk ? STIPPLE_OFFLINE : STIPPLE_MISSING, error);
}

static stipple_status record_keywords(struct store *store, int64_t file_id, const struct text_list *keywords,
                                      const char *source, bool replaces, stipple_error *error)
{
    if (replaces)
        TRY(labels_clear_derived(store, file_id, source, error));
    for (size_t i = 0; i < keywords->count; i++)
        TRY(label_derive(store, file_id, keywords->items[i], source, error));
    return STIPPLE_OK;
}

static stipple_status record_sidecars(const struct job *job, struct scan *scan, int64_t file_id, bool is_new,
                                      stipple_error *error)
{
    struct store *store = scan->store;
    const char *names = job->item.sidecars;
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
        const stipple_status status =
            problem.reason[0] ? store_put_skipped(store, &problem, &scan->counts.new_problems, error)
                              : store_delete_skipped(store, path, error);
        free(path);
        TRY(status);
    }
    /* A sidecar that cannot be read now keeps the labels that it gave before. */
    return record_keywords(store, file_id, &job->sidecar_keywords, "sidecar", are_all_read && !is_new, error);
}

static stipple_status record_image(const struct job *job, struct scan *scan, stipple_error *error)
{
    struct store *store = scan->store;
    struct file_row file = {.path = job->item.path, .stamp = job->item.stamp, .metadata = &job->metadata};
    int64_t file_id = 0, old_image = 0;
    bool is_new_image = false;
    TRY(store_find_file(store, file.path, &file_id, &old_image, error));
    const bool is_new = file_id == 0;
    TRY(described_image_store(scan->describer, &job->described, &file.image_id, &is_new_image, error));
    /* A file is also read when only its owner, mode or inode has changed. */
    bool is_unchanged = false;
    if (!is_new && old_image == file.image_id)
        TRY(store_file_agrees(store, file_id, &file, &is_unchanged, error));
    else if (!is_new)
        TRY(scan_note_overwrite(scan, file_id, &file, error));
    if (file.image_id > scan->newest_image)
        TRY(scan_note_rehashed(scan, &file, error));
    TRY(store_put_file(store, &file, &file_id, error));
    TRY(store_delete_skipped(store, file.path, error));

    if (!is_new_image && old_image != file.image_id) {
        /* A known image at a new path, which moves.c may match with a file that vanished. */
        TRY(store_run(store, "INSERT OR REPLACE INTO arrivals SELECT id, image_id FROM files WHERE id = ?",
                      ARGS(INTEGER(file_id)), error));
        if (is_new)
            TRY(id_list_add(&scan->added_arrivals, file_id, error));
    }
    *(is_new ? &scan->counts.added : is_unchanged ? &scan->counts.unchanged : &scan->counts.changed) += 1;

    TRY(rules_label(&scan->rules, store, file.path, file_id, file.image_id, is_new, error));
    TRY(record_keywords(store, file_id, &job->metadata.xmp_keywords, "xmp", !is_new, error));
    TRY(record_keywords(store, file_id, &job->metadata.iptc_keywords, "iptc", !is_new, error));
    return record_sidecars(job, scan, file_id, is_new, error);
}

static stipple_status record_refresh(const struct job *job, struct scan *scan, stipple_error *error)
{
    int64_t file_id = 0, image_id = 0;
    TRY(store_find_file(scan->store, job->item.path, &file_id, &image_id, error));
    if (file_id == 0)
        return STIPPLE_OK;
    TRY(store_refresh_file(scan->store, file_id, &job->item.stamp, error));
    TRY(rules_label(&scan->rules, scan->store, job->item.path, file_id, image_id, false, error));
    return record_sidecars(job, scan, file_id, false, error);
}

stipple_status job_record(const struct job *job, struct scan *scan, stipple_error *error)
{
    const struct work_item *item = &job->item;
    switch (item->kind) {
    case ITEM_READ:
        return job->outcome == STIPPLE_OK ? record_image(job, scan, error) : record_unread(job, scan, error);
    case ITEM_REFRESH:
        return record_refresh(job, scan, error);
    case ITEM_REPORT:
        return store_put_skipped(scan->store,
                                 &(struct skipped_row){.path = item->path, .reason = item->reason},
                                 &scan->counts.new_problems, error);
    case ITEM_FORGET:
        return store_delete_skipped(scan->store, item->path, error);
    default:
        return store_set_file_state(scan->store, item->file_id,
                                    item->kind == ITEM_OFFLINE ? STIPPLE_OFFLINE : STIPPLE_MISSING, error);
    }
}
