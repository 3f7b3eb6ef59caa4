#include "catalogue/index/remounts.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "catalogue/index/disk.h"
#include "catalogue/picture.h"

#include <string.h>

enum {
    FILES_A_ROOT = 64
};

struct sampled_file {
    const char *root;
    char *path_in_root;
    int64_t bytes;
    int64_t modified;
    uint8_t hash[CODEC_HASH_SIZE];
};

struct sampling {
    struct remounts *remounts;
    const char *root;
};

static stipple_status add_file(void *context, const struct placed_file *file, stipple_error *error)
{
    const struct sampling *sampling = context;
    struct remounts *remounts = sampling->remounts;
    const char *rest = file->path + strlen(sampling->root);
    if (rest[0] != '/' || !file->hash)
        return STIPPLE_OK;
    struct sampled_file sampled = {.root = sampling->root, .bytes = file->bytes, .modified = file->modified};
    memcpy(sampled.hash, file->hash, sizeof sampled.hash);
    if (!array_reserve(&remounts->files, &remounts->capacity, remounts->count + 1, sizeof sampled) ||
        !(sampled.path_in_root = strdup(rest + 1)))
        return FAIL_NO_MEMORY(error);
    remounts->files[remounts->count++] = sampled;
    return STIPPLE_OK;
}

static stipple_status sample(struct remounts *remounts, struct store *store, const struct rules *rules,
                             stipple_error *error)
{
    remounts->is_sampled = true;
    for (size_t i = 0; i < rules->count; i++) {
        struct sampling sampling = {remounts, rules->roots[i].path};
        if (disk_state(rules, sampling.root, true) == STIPPLE_OFFLINE)
            TRY(store_visit_files_under(store, sampling.root, FILES_A_ROOT, add_file, &sampling, error));
    }
    return STIPPLE_OK;
}

/* A name and a size prove little: two memory cards of uncompressed RAW files have all of theirs in common. */
static bool is_in(const char *folder, const struct sampled_file *file)
{
    char *path = path_join(folder, file->path_in_root);
    struct stat status;
    bool is_there = path && disk_stat(path, &status) == 0 && status.st_size == file->bytes;
    if (is_there && file_modified(&status) != file->modified) {
        struct buffer contents = {0};
        const char *format;
        uint8_t hash[CODEC_HASH_SIZE];
        text_to_path(path);
        is_there = picture_read_file(path, &contents, &format, NULL) == STIPPLE_OK &&
                   codec_hash(contents.bytes, contents.size, hash, NULL) == STIPPLE_OK &&
                   memcmp(hash, file->hash, sizeof hash) == 0;
        buffer_release(&contents);
    }
    free(path);
    return is_there;
}

static bool holds_three_quarters(const char *folder, const struct sampled_file *files, size_t count)
{
    size_t absent = 0;
    for (size_t i = 0; i < count && 4 * absent <= count; i++)
        absent += !is_in(folder, &files[i]);
    return 4 * absent <= count;
}

stipple_status remounts_follow(struct remounts *remounts, struct store *store, const struct rules *rules,
                               const char *folder, uint64_t *moved, stipple_error *error)
{
    if (!remounts->is_sampled)
        TRY(sample(remounts, store, rules, error));
    uint64_t relocated = 0;
    for (size_t start = 0, end = 0; relocated == 0 && start < remounts->count; start = end) {
        const struct sampled_file *first = &remounts->files[start];
        while (end < remounts->count && remounts->files[end].root == first->root)
            end++;
        if (holds_three_quarters(folder, first, end - start))
            TRY(store_relocate(store, first->root, folder, &relocated, error));
    }
    *moved += relocated;
    return STIPPLE_OK;
}

void remounts_release(struct remounts *remounts)
{
    for (size_t i = 0; i < remounts->count; i++)
        free(remounts->files[i].path_in_root);
    free(remounts->files);
    *remounts = (struct remounts){0};
}
