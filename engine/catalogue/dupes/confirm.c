/*
 * The last look at the disk before a file is called safe to remove. An image's hash leaves out metadata and
 * is not cryptographic, so exact copies are compared byte by byte.
 */
#include "base/file.h"
#include "catalogue/dupes/group.h"
#include "store/images.h"

#include <stipple/limits.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 * 1024
};

struct open_copy {
    const stipple_copy *copy;
    int file;
    struct stat status;
    struct buffer contents;
    bool has_camera;
};

static stipple_status open_copy(struct open_copy *opened, stipple_error *error)
{
    char *path = stipple_path_bytes(opened->copy->path);
    if (!path)
        return FAIL_NO_MEMORY(error);
    opened->file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const int cause = opened->file < 0 || fstat(opened->file, &opened->status) != 0 ? errno : 0;
    free(path);
    if (cause || !S_ISREG(opened->status.st_mode))
        return FAIL(error, STIPPLE_IO, "%s: %s", opened->copy->path, cause ? strerror(cause) : "not a file");
    return STIPPLE_OK;
}

static stipple_status compare_bytes(struct open_copy pair[2], stipple_error *error)
{
    do {
        for (size_t i = 0; i < 2; i++) {
            pair[i].contents.size = 0;
            TRY(file_read_up_to(pair[i].file, PIECE_BYTES, &pair[i].contents, error));
        }
        const size_t size = pair[0].contents.size;
        if (size != pair[1].contents.size ||
            (size > 0 && memcmp(pair[0].contents.bytes, pair[1].contents.bytes, size) != 0))
            return FAIL(error, STIPPLE_INVALID, "its bytes differ from those of %s", pair[1].copy->path);
    } while (pair[0].contents.size > 0);
    return STIPPLE_OK;
}

static stipple_status check_picture(struct store *store, struct open_copy *opened, stipple_error *error)
{
    uint8_t hash[CODEC_HASH_SIZE];
    int64_t image_id = 0;
    TRY(file_read_rest(opened->file, STIPPLE_MAX_FILE_BYTES, &opened->contents, error));
    if (codec_hash(opened->contents.bytes, opened->contents.size, hash, NULL) == STIPPLE_OK)
        TRY(store_find_image(store, hash, &image_id, error));
    if (image_id != opened->copy->image_id)
        return FAIL(error, STIPPLE_INVALID, "%s has changed since it was indexed", opened->copy->path);
    struct metadata metadata;
    const stipple_status status =
        codec_read_metadata(opened->contents.bytes, opened->contents.size, &metadata, error);
    opened->has_camera = metadata.camera[0] != '\0';
    metadata_release(&metadata);
    return status;
}

/* The spare comes first in the pair. With no store, their bytes must be the same. */
static stipple_status check_pair(struct store *store, struct open_copy pair[2], stipple_error *error)
{
    TRY(open_copy(&pair[0], error));
    TRY(open_copy(&pair[1], error));
    if (may_be_one_file(&pair[0].status, &pair[1].status))
        return FAIL(error, STIPPLE_INVALID, "it is the same file as %s", pair[1].copy->path);
    if (!store)
        return compare_bytes(pair, error);
    TRY(check_picture(store, &pair[0], error));
    TRY(check_picture(store, &pair[1], error));
    /* A border or an enlargement gives an edit more pixels than its original. */
    if (pair[0].has_camera && !pair[1].has_camera)
        return FAIL(error, STIPPLE_INVALID, "it may be the original, since it names a camera and %s does not",
                    pair[1].copy->path);
    return STIPPLE_OK;
}

static stipple_status check_against(struct store *store, const stipple_copy *spare, const stipple_copy *kept,
                                    stipple_error *error)
{
    struct open_copy pair[] = {{.copy = spare, .file = -1}, {.copy = kept, .file = -1}};
    const stipple_status status = check_pair(store, pair, error);
    for (size_t i = 0; i < 2; i++) {
        if (pair[i].file >= 0)
            close(pair[i].file);
        buffer_release(&pair[i].contents);
    }
    return status;
}

stipple_status stipple_dupes_confirm(stipple_catalogue *catalogue, const stipple_group *group, size_t index,
                                     bool edited_too, stipple_error *error)
{
    if (index >= group->count)
        return FAIL(error, STIPPLE_INVALID, "the group has no copy %zu", index);
    const stipple_copy *spare = &group->copies[index];
    if (spare->role == STIPPLE_SPARE_EDITED && edited_too)
        return check_against(&catalogue->store, spare, &group->copies[0], error);
    if (spare->role != STIPPLE_SPARE_EXACT)
        return FAIL(error, STIPPLE_INVALID, "it is not spare");

    /* With `edited_too` the twin may be spare itself, and gone already, so the keeper can answer for it. */
    const stipple_status status = check_against(NULL, spare, &group->copies[spare->twin], error);
    const bool may_be_edited = edited_too && status != STIPPLE_OK && !spare->is_raw_or_mate;
    return may_be_edited ? check_against(&catalogue->store, spare, &group->copies[0], error) : status;
}
