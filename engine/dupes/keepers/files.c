/*
 * Reading the files of a cluster, and comparing two of them by pixels, metadata, labels and companions. A
 * small cache keeps decoded pictures and the results for pairs.
 */
#include "dupes/keepers/keepers.h"

#include "base/file.h"
#include "base/memory.h"
#include "codec/picture.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>
#include <xxhash.h>

enum {
    COMPARED_DEPTH = 8,    /* bits a sample */
    IDLE_PIXELS = 16 << 20 /* kept decoded, besides the two pictures in use */
};

void group_file_release(struct group_file *file)
{
    free(file->copy.path);
    free(file->path);
    free(file->preview);
    text_list_release(&file->labels);
    inventory_release(&file->inventory);
}

bool may_be_one_file(const struct stat *a, const struct stat *b)
{
    if (a->st_dev == b->st_dev)
        return a->st_ino == b->st_ino;
    return a->st_size == b->st_size && file_time(a->st_ctim) == file_time(b->st_ctim);
}

uint64_t stamp_of(const struct stat *status)
{
    const int64_t fields[] = {(int64_t)status->st_dev, (int64_t)status->st_ino, status->st_size,
                              file_modified(status), file_time(status->st_ctim)};
    return XXH3_64bits(fields, sizeof fields);
}

static enum presence find_presence(struct group_file *file)
{
    struct stat *status = &file->status;
    if (lstat(file->path, status) != 0)
        return NO_FILE;
    if (S_ISLNK(status->st_mode))
        return stat(file->path, status) == 0 ? SYMBOLIC_LINK : NO_FILE;
    const bool is_as_indexed = S_ISREG(status->st_mode) && (uint64_t)status->st_size == file->copy.bytes &&
                               file_modified(status) == file->modified;
    return is_as_indexed ? REAL_FILE : CHANGED_FILE;
}

stipple_status group_file_stat(struct group_file *file, struct folder_cache *folders, stipple_error *error)
{
    if (!(file->path = stipple_path_bytes(file->copy.path)))
        return FAIL_NO_MEMORY(error);
    file->presence = find_presence(file);
    file->copy.stamp = stamp_of(&file->status);
    return file->presence == REAL_FILE ? companions_is_managed(folders, file->path, &file->is_managed, error)
                                       : STIPPLE_OK;
}

static void drop_picture(struct decoded *picture)
{
    planes_release(&picture->planes);
    picture->image_id = 0;
    picture->used_at = 0;
}

void compare_cache_clear(struct compare_cache *cache)
{
    for (size_t i = 0; i < DECODED_PICTURES; i++)
        drop_picture(&cache->pictures[i]);
    cache->pair_count = 0;
}

uint64_t compare_cache_bytes(const struct group_file *files, size_t count)
{
    uint64_t largest = 0, total = 0;
    bool needs_pixels = false;
    for (size_t i = 0; i < count; i++) {
        const uint64_t pixels = (uint64_t)files[i].copy.width * files[i].copy.height;
        largest = pixels > largest ? pixels : largest;
        total += pixels;
        needs_pixels |= files[i].copy.image_id != files[0].copy.image_id;
    }
    /* Three planes each for a pair, one of them turned, and the idle ones. */
    return needs_pixels ? 3 * (3 * largest + (total < IDLE_PIXELS ? total : IDLE_PIXELS)) : 0;
}

static struct decoded *find_picture(struct compare_cache *cache, int64_t image_id)
{
    for (struct decoded *picture = cache->pictures; picture < cache->pictures + DECODED_PICTURES; picture++)
        if (picture->image_id == image_id) {
            picture->used_at = ++cache->clock;
            return picture;
        }
    return NULL;
}

/* Gives an empty place. The picture that was used last stays, since it is the other of a pair. */
static struct decoded *make_room(struct compare_cache *cache)
{
    for (;;) {
        struct decoded *oldest = NULL, *empty = NULL;
        uint64_t idle = 0;
        for (struct decoded *picture = cache->pictures; picture < cache->pictures + DECODED_PICTURES;
             picture++)
            if (picture->image_id == 0) {
                empty = picture;
            } else if (picture->used_at != cache->clock) {
                idle += (uint64_t)picture->planes.luma.size[0] * picture->planes.luma.size[1];
                oldest = !oldest || picture->used_at < oldest->used_at ? picture : oldest;
            }
        if (!oldest || (empty && idle <= IDLE_PIXELS))
            return empty;
        drop_picture(oldest);
    }
}

/* Leaves `planes` empty if the picture cannot be decoded whole. */
static stipple_status decode(const struct group_file *file, const struct buffer *contents, const char *format,
                             unsigned flags, struct planes *planes, stipple_error *error)
{
    const stipple_status status = codec_decode_planes(contents->bytes, contents->size, flags, planes, error);
    if (status != STIPPLE_OK)
        planes_release(planes);
    planes->is_lossy = file->inventory.is_lossy;
    planes->is_lossy_webp = planes->is_lossy && strcmp(format, "webp") == 0;
    return status == STIPPLE_NO_MEMORY ? status : STIPPLE_OK;
}

static stipple_status keep_decoded(struct compare_cache *cache, struct group_file *file,
                                   const struct buffer *contents, const char *format, stipple_error *error)
{
    struct decoded *picture = find_picture(cache, file->copy.image_id);
    if (!picture) {
        picture = make_room(cache);
        picture->image_id = file->copy.image_id;
        picture->used_at = ++cache->clock;
        TRY(decode(file, contents, format, 0, &picture->planes, error));
    }
    if (file->preview || !picture->planes.luma.levels)
        return STIPPLE_OK;
    file->inventory.has_alpha = picture->planes.is_transparent;
    file->preview = malloc(sizeof *file->preview);
    return file->preview ? preview_make(&picture->planes.luma, file->preview, error) : FAIL_NO_MEMORY(error);
}

struct file_read {
    struct compare_cache *cache;
    struct group_file *file;
    struct planes *fresh; /* if set, the picture is decoded into it with `flags`, and is not cached */
    unsigned flags;
};

/* Fails if the file no longer holds its image, or has changed since it was first read. */
static stipple_status examine(void *context, const struct buffer *contents, const char *format,
                              stipple_error *error)
{
    const struct file_read *read = context;
    struct group_file *file = read->file;
    const XXH128_hash_t contents_hash = XXH3_128bits(contents->bytes, contents->size);
    if (file->is_read && memcmp(&contents_hash, file->contents_hash, sizeof contents_hash) != 0)
        return STIPPLE_INVALID;
    memcpy(file->contents_hash, &contents_hash, sizeof contents_hash);
    if (read->fresh)
        return decode(file, contents, format, read->flags, read->fresh, error);
    if (!file->is_read) {
        uint8_t hash[CODEC_HASH_SIZE];
        TRY(codec_hash(contents->bytes, contents->size, hash, error));
        if (memcmp(hash, file->hash, sizeof hash) != 0)
            return STIPPLE_INVALID;
        TRY(codec_read_inventory(contents->bytes, contents->size, &file->inventory, error));
    }
    return read->cache->needs_pixels && !file->is_raw
               ? keep_decoded(read->cache, file, contents, format, error)
               : STIPPLE_OK;
}

static stipple_status read_again(struct compare_cache *cache, struct group_file *file, struct planes *fresh,
                                 unsigned flags, stipple_error *error)
{
    const stipple_status status =
        picture_use_file(file->path, examine, &(struct file_read){cache, file, fresh, flags}, NULL);
    file->is_read = true;
    if (status != STIPPLE_OK)
        file->presence = CHANGED_FILE;
    return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

stipple_status group_file_read(struct compare_cache *cache, struct group_file *file, stipple_error *error)
{
    return file->is_read ? STIPPLE_OK : read_again(cache, file, NULL, 0, error);
}

bool group_files_have_same_bytes(const struct group_file *a, const struct group_file *b)
{
    return memcmp(a->contents_hash, b->contents_hash, sizeof a->contents_hash) == 0;
}

static stipple_status compare_planes(struct group_file *pair[2], const struct planes *planes[2],
                                     struct containment *containment, stipple_error *error)
{
    *containment = (struct containment){.differences = {STIPPLE_NOT_COMPARED, STIPPLE_NOT_COMPARED}};
    if (!planes[0] || !planes[1] || !planes[0]->luma.levels || !planes[1]->luma.levels)
        return STIPPLE_OK;
    return containment_find(planes, (const struct preview *[]){pair[0]->preview, pair[1]->preview},
                            containment, error);
}

static stipple_status compare_afresh(struct compare_cache *cache, struct group_file *pair[2],
                                     const struct planes *stored[2], unsigned flags,
                                     struct containment *containment, stipple_error *error)
{
    const struct planes *planes[] = {stored[0], stored[1]};
    struct planes fresh[2] = {0};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 && status == STIPPLE_OK; i++)
        if (stored[i]->profile || flags & PLANES_ON_BLACK) {
            status = read_again(cache, pair[i], &fresh[i], flags, error);
            planes[i] = &fresh[i];
        }
    if (status == STIPPLE_OK)
        status = compare_planes(pair, planes, containment, error);
    planes_release(&fresh[0]);
    planes_release(&fresh[1]);
    return status;
}

static bool either_holds(const struct containment *containment)
{
    return containment->holds_other[0] || containment->holds_other[1];
}

/* Transparent pictures are compared on white, which hides anything white. So compare on black too. */
static stipple_status check_on_black(struct compare_cache *cache, struct group_file *pair[2],
                                     const struct planes *stored[2], unsigned flags,
                                     struct containment *containment, stipple_error *error)
{
    struct containment on_black;
    TRY(compare_afresh(cache, pair, stored, flags | PLANES_ON_BLACK, &on_black, error));
    for (size_t i = 0; i < 2; i++) {
        const unsigned own =
            on_black.differences[i] & (STIPPLE_ALTERED | STIPPLE_TONED | STIPPLE_RECOLOURED |
                                       STIPPLE_SHARPNESS | STIPPLE_WIDER | STIPPLE_NOT_COMPARED);
        containment->differences[i] |= own;
        containment->holds_other[!i] = containment->holds_other[!i] && !own;
    }
    return STIPPLE_OK;
}

/* Stored colours are compared first, since most programs keep or drop a profile without applying it. */
static stipple_status compare_pixels(struct compare_cache *cache, struct group_file *pair[2],
                                     struct containment *containment, stipple_error *error)
{
    const struct planes *planes[2] = {0};
    for (size_t i = 0; i < 2 && pair[0]->preview && pair[1]->preview; i++) {
        if (!find_picture(cache, pair[i]->copy.image_id))
            TRY(read_again(cache, pair[i], NULL, 0, error));
        const struct decoded *picture = find_picture(cache, pair[i]->copy.image_id);
        planes[i] = picture ? &picture->planes : NULL;
    }
    TRY(compare_planes(pair, planes, containment, error));
    if (!planes[0] || !planes[1])
        return STIPPLE_OK;
    const unsigned flags =
        planes[0]->profile != planes[1]->profile && !either_holds(containment) ? PLANES_IN_SRGB : 0;
    if (flags)
        TRY(compare_afresh(cache, pair, planes, flags, containment, error));
    return planes[0]->is_transparent && planes[1]->is_transparent && either_holds(containment)
               ? check_on_black(cache, pair, planes, flags, containment, error)
               : STIPPLE_OK;
}

/* The lower image comes first, so that the result does not depend on who asks. */
static stipple_status compare_pictures(struct compare_cache *cache, struct group_file *holder,
                                       struct group_file *file, bool *is_held, unsigned *differences,
                                       stipple_error *error)
{
    const size_t own = file->copy.image_id > holder->copy.image_id;
    struct group_file *pair[] = {own ? holder : file, own ? file : holder};
    const int64_t images[] = {pair[0]->copy.image_id, pair[1]->copy.image_id};
    struct known_pair *known = NULL;
    for (size_t i = 0; i < size_min(cache->pair_count, KNOWN_PAIRS); i++)
        if (memcmp(cache->pairs[i].images, images, sizeof images) == 0)
            known = &cache->pairs[i];
    if (!known) {
        known = &cache->pairs[cache->pair_count++ % KNOWN_PAIRS];
        memcpy(known->images, images, sizeof images);
        TRY(compare_pixels(cache, pair, &known->containment, error));
    }
    *is_held = known->containment.holds_other[!own];
    *differences = known->containment.differences[own];
    return STIPPLE_OK;
}

static bool has_labels_of(const struct group_file *holder, const struct group_file *file)
{
    const struct text_list *held = &holder->labels;
    for (size_t i = 0; i < file->labels.count; i++)
        if (text_find(held->items, held->count, file->labels.items[i]) == held->count)
            return false;
    return true;
}

/* File managers keep tags, comments and ratings in extended attributes. */
static bool has_attributes_of(const struct group_file *holder, const struct group_file *file)
{
    static const char *const names[] = {"user.xdg.tags", "user.xdg.comment", "user.baloo.rating"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char own[4096], held[sizeof own];
        const ssize_t size = lgetxattr(file->path, names[i], own, sizeof own);
        if (size < 0 && errno == ERANGE)
            return false;
        if (size > 0 && (lgetxattr(holder->path, names[i], held, sizeof held) != size ||
                         memcmp(own, held, (size_t)size) != 0))
            return false;
    }
    return true;
}

stipple_status group_file_compare(struct compare_cache *cache, struct group_file *holder,
                                  struct group_file *file, bool *is_held, unsigned *differences,
                                  stipple_error *error)
{
    TRY(group_file_read(cache, holder, error));
    TRY(group_file_read(cache, file, error));
    *is_held = holder->copy.image_id == file->copy.image_id;
    *differences = 0;
    if (!*is_held && inventory_is_other_exposure(&holder->inventory, &file->inventory))
        *differences = STIPPLE_ALTERED;
    else if (!*is_held)
        TRY(compare_pictures(cache, holder, file, is_held, differences, error));

    const bool has_unseen_bits =
        holder->copy.image_id != file->copy.image_id && file->inventory.depth > COMPARED_DEPTH;
    const unsigned lacks = inventory_lacks(&holder->inventory, &file->inventory) |
                           (has_attributes_of(holder, file) ? 0 : LACKS_METADATA);
    if (*is_held && has_unseen_bits && !(lacks & LACKS_DEPTH))
        *differences |= STIPPLE_NOT_COMPARED;
    bool has_companions = false;
    TRY(companions_are_held(cache->folders, holder->path, file->path, &has_companions, error));
    *differences |=
        (lacks & LACKS_DEPTH ? STIPPLE_DEEPER : 0) | (lacks & LACKS_MEDIA ? STIPPLE_MORE_MEDIA : 0) |
        (lacks & LACKS_METADATA ? STIPPLE_MORE_METADATA : 0) | (has_companions ? 0 : STIPPLE_COMPANIONS) |
        (has_labels_of(holder, file) ? 0 : STIPPLE_MORE_LABELS);
    const unsigned lost = lacks ? 0 : inventory_lacks(&file->inventory, &holder->inventory);
    *differences |=
        (lost & LACKS_METADATA ? STIPPLE_LESS_METADATA : 0) | (lost & LACKS_MEDIA ? STIPPLE_LESS_MEDIA : 0);
    /*
     * Only identical bytes make a RAW or its JPEG spare: a RAW is compared by its preview, and its JPEG is
     * the camera's own rendering.
     */
    const bool may_differ = !file->copy.is_raw_or_mate && !holder->is_raw;
    *is_held = *is_held && !lacks && !has_unseen_bits && has_companions &&
               (may_differ || group_files_have_same_bytes(holder, file)) && holder->presence == REAL_FILE &&
               file->presence == REAL_FILE;
    return STIPPLE_OK;
}
