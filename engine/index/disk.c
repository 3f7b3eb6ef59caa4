/* Listing folders, and telling a file that was deleted from one whose disk is away. */
#include "index/disk.h"

#include "base/file.h"
#include "db/statement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/vfs.h>
#include <xxhash.h>

bool listing_is_sidecar(const char *name)
{
    const size_t size = strlen(name);
    return size > SIDECAR_SUFFIX_SIZE && strcasecmp(name + size - SIDECAR_SUFFIX_SIZE, ".xmp") == 0;
}

/* `path` is in bytes, and relative to `folder`. */
static struct entry inspect(int folder, const char *path)
{
    struct stat status;
    struct entry entry = {.kind = ENTRY_BROKEN};
    int result = fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW);
    entry.is_link = result == 0 && S_ISLNK(status.st_mode);
    if (entry.is_link)
        result = fstatat(folder, path, &status, 0);
    if (result != 0) {
        entry.cause = errno;
        return entry;
    }
    if (S_ISDIR(status.st_mode))
        entry.kind = entry.is_link ? ENTRY_FOLDER_LINK : ENTRY_FOLDER;
    else if (S_ISREG(status.st_mode))
        entry.kind = listing_is_sidecar(path) ? ENTRY_SIDECAR : ENTRY_FILE;
    else
        entry.kind = ENTRY_SPECIAL;
    entry.device = status.st_dev;
    entry.stamp = disk_stamp(&status);
    return entry;
}

static stipple_status add_entry(struct listing *listing, int folder, const char *path, stipple_error *error)
{
    struct entry entry = inspect(folder, path);
    if (entry.cause == ENOENT && !entry.is_link)
        return STIPPLE_OK;
    if (!array_reserve(&listing->entries, &listing->capacity, listing->count + 1, sizeof entry) ||
        !(entry.name = text_from_path(path_name(path))))
        return FAIL_NO_MEMORY(error);
    listing->entries[listing->count++] = entry;
    return STIPPLE_OK;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

/* The first entry that does not sort before the first `size` bytes of `name`. */
static size_t lower_bound(const struct listing *listing, const char *name, size_t size)
{
    size_t low = 0;
    for (size_t high = listing->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strncmp(listing->entries[middle].name, name, size) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t listing_find(const struct listing *listing, const char *name, size_t guess)
{
    if (guess < listing->count && strcmp(listing->entries[guess].name, name) == 0)
        return guess;
    const size_t at = lower_bound(listing, name, strlen(name));
    return at < listing->count && strcmp(listing->entries[at].name, name) == 0 ? at : listing->count;
}

static stipple_status attach(struct entry *file, const struct entry *sidecar, stipple_error *error)
{
    if (file->kind != ENTRY_FILE)
        return STIPPLE_OK;
    char *names = file->sidecars ? path_join(file->sidecars, sidecar->name) : strdup(sidecar->name);
    if (!names)
        return FAIL_NO_MEMORY(error);
    free(file->sidecars);
    file->sidecars = names;
    const int64_t values[] = {sidecar->stamp.bytes, sidecar->stamp.modified, sidecar->stamp.changed,
                              file->stamp.sidecar_stamp};
    file->stamp.sidecar_stamp = (int64_t)XXH3_64bits_withSeed(sidecar->name, strlen(sidecar->name),
                                                              XXH3_64bits(values, sizeof values));
    return STIPPLE_OK;
}

/* a.jpg.xmp belongs to a.jpg, and a.xmp to a.jpg, a.dng and so on. */
static stipple_status attach_to_files(struct listing *listing, const struct entry *sidecar,
                                      stipple_error *error)
{
    const size_t stem = strlen(sidecar->name) - SIDECAR_SUFFIX_SIZE;
    struct entry *end = listing->entries + listing->count;
    struct entry *file = listing->entries + lower_bound(listing, sidecar->name, stem);
    if (file < end && strncmp(file->name, sidecar->name, stem) == 0 && file->name[stem] == '\0')
        TRY(attach(file, sidecar, error));
    file = listing->entries + lower_bound(listing, sidecar->name, stem + 1);
    for (; file < end && strncmp(file->name, sidecar->name, stem + 1) == 0; file++)
        if (!strchr(file->name + stem + 1, '.'))
            TRY(attach(file, sidecar, error));
    return STIPPLE_OK;
}

static stipple_status sort_and_attach(struct listing *listing, stipple_error *error)
{
    if (listing->count > 1)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
    for (size_t i = 0; i < listing->count; i++)
        if (listing->entries[i].kind == ENTRY_SIDECAR)
            TRY(attach_to_files(listing, &listing->entries[i], error));
    return STIPPLE_OK;
}

/* These make up inode numbers as files are met, so they differ from one mount to the next. */
static bool has_unstable_inodes(int file)
{
    static const uint32_t fat = 0x4d44, exfat = 0x2011bab0, fuse = 0x65735546, cifs = 0xff534d42,
                          smb2 = 0xfe534d42;
    struct statfs system;
    const uint32_t type = fstatfs(file, &system) == 0 ? (uint32_t)system.f_type : 0;
    return type == fat || type == exfat || type == fuse || type == cifs || type == smb2;
}

stipple_status listing_of_folder(const char *folder, struct listing *listing, stipple_error *error)
{
    *listing = (struct listing){0};
    DIR *stream = disk_open_folder(folder);
    if (!stream) {
        listing->cause = errno;
        return errno == ENOMEM ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
    }
    struct stat own;
    listing->device = fstat(dirfd(stream), &own) == 0 ? own.st_dev : 0;
    listing->has_unstable_inodes = has_unstable_inodes(dirfd(stream));

    stipple_status status = STIPPLE_OK;
    while (status == STIPPLE_OK) {
        errno = 0;
        const struct dirent *found = readdir(stream);
        if (!found) {
            listing->cause = errno;
            break;
        }
        if (strcmp(found->d_name, ".") != 0 && strcmp(found->d_name, "..") != 0)
            status = add_entry(listing, dirfd(stream), found->d_name, error);
    }
    closedir(stream);
    return status == STIPPLE_OK ? sort_and_attach(listing, error) : status;
}

static stipple_status add_by_name(struct listing *listing, const char *path, size_t size, const char *suffix,
                                  stipple_error *error)
{
    char *name;
    if (asprintf(&name, "%.*s%s", (int)size, path, suffix) < 0)
        return FAIL_NO_MEMORY(error);
    text_to_path(name);
    const stipple_status status = add_entry(listing, AT_FDCWD, name, error);
    free(name);
    return status;
}

stipple_status listing_of_file(const char *path, struct listing *listing, stipple_error *error)
{
    *listing = (struct listing){0};
    TRY(add_by_name(listing, path, strlen(path), "", error));
    if (listing->count == 0 || listing->entries[0].kind != ENTRY_FILE)
        return STIPPLE_OK;

    const char *dot = strrchr(path_name(path), '.');
    static const char *const suffixes[] = {".xmp", ".XMP"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        TRY(add_by_name(listing, path, strlen(path), suffixes[i], error));
        if (dot)
            TRY(add_by_name(listing, path, (size_t)(dot - path), suffixes[i], error));
    }
    return sort_and_attach(listing, error);
}

void listing_release(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->entries[i].name);
        free(listing->entries[i].sidecars);
    }
    free(listing->entries);
    *listing = (struct listing){0};
}

/* Unreadable, or an empty root. Hidden files do not count, since desktops leave them in bare mount points. */
static bool is_unreachable(const char *folder, bool is_root)
{
    DIR *listing = disk_open_folder(folder);
    if (!listing)
        return true;
    bool is_empty = is_root;
    for (const struct dirent *entry; is_empty && (entry = readdir(listing));)
        is_empty = entry->d_name[0] == '.';
    closedir(listing);
    return is_empty;
}

stipple_state disk_state(const struct rules *rules, const char *path, bool was_folder)
{
    char place[PATH_TEXT_MAX];
    snprintf(place, sizeof place, "%s", path);
    /* A file that was indexed by itself has its folder for a root. */
    const struct root *own = was_folder ? NULL : rules_find(rules, place, strlen(place));
    bool stands_for_root = false;

    for (bool is_first = true;; is_first = false) {
        const bool is_folder = was_folder || !is_first;
        const bool is_root = stands_for_root || (is_folder && rules_find(rules, place, strlen(place)));
        struct stat status;
        if (disk_stat(place, &status) == 0) {
            if (is_folder != (bool)S_ISDIR(status.st_mode))
                return STIPPLE_MISSING;
            if (is_folder && is_unreachable(place, is_root))
                return STIPPLE_OFFLINE;
            return is_first ? STIPPLE_PRESENT : STIPPLE_MISSING;
        }
        char *slash = strrchr(place, '/');
        if (is_root || !slash || (errno != ENOENT && errno != ENOTDIR))
            return STIPPLE_OFFLINE;
        slash[slash == place] = '\0';
        stands_for_root = is_first && own && !own->parent;
    }
}

/* A copy can keep the size and time, but not the ctime. A change of owner or mode keeps the inode. */
bool disk_has_file(const char *path, const struct file_stamp *stamp)
{
    struct stat status;
    if (disk_stat(path, &status) != 0)
        return false;
    const struct file_stamp now = disk_stamp(&status);
    return now.bytes == stamp->bytes && now.modified == stamp->modified &&
           (stamp->inode == 0 || now.inode == stamp->inode || now.changed == stamp->changed);
}

enum {
    FILES_A_PAGE = 128
};

struct page {
    struct catalogued_file files[FILES_A_PAGE];
    struct text_list paths;
};

static stipple_status read_page(struct store *store, const char *folder, const char *after, int64_t volume,
                                size_t most, struct page *page, stipple_error *error)
{
    struct rows rows = store_select(store,
                                    "SELECT id, path, " SQL_STATE ", bytes, modified, inode, changed, volume,"
                                    " (SELECT hash FROM images WHERE id = image_id) FROM files"
                                    " WHERE path > coalesce(?2, rtrim(?1, '/') || '/')"
                                    " AND path < rtrim(?1, '/') || '0' AND ?3 IN (-1, volume)"
                                    " ORDER BY path LIMIT ?4",
                                    ARGS(TEXT(folder), TEXT(after), INTEGER(volume), INTEGER(most)), error);
    while (rows_next(&rows)) {
        struct catalogued_file *file = &page->files[page->paths.count];
        *file = (struct catalogued_file){.id = rows_integer(&rows, 0),
                                         .state = (stipple_state)rows_integer(&rows, 2),
                                         .stamp = {.bytes = rows_integer(&rows, 3),
                                                   .modified = rows_integer(&rows, 4),
                                                   .inode = rows_integer(&rows, 5),
                                                   .changed = rows_integer(&rows, 6),
                                                   .volume = rows_integer(&rows, 7)}};
        size_t hash_size;
        const void *hash = rows_blob(&rows, 8, &hash_size);
        if (hash_size == sizeof file->hash)
            memcpy(file->hash, hash, hash_size);
        const char *path = rows_text(&rows, 1);
        rows.status = text_list_add(&page->paths, path, strlen(path), error);
    }
    return rows_finish(&rows);
}

stipple_status catalogued_files_visit(struct store *store, const char *folder, int64_t volume,
                                      catalogued_file_visitor *visit, void *context, stipple_error *error)
{
    struct text_list earlier = {0};
    stipple_status status = STIPPLE_OK;
    /* Most visits end at the first file. */
    bool is_last = false;
    for (size_t most = 2; status == STIPPLE_OK && !is_last; most = FILES_A_PAGE) {
        struct page page = {0};
        status = read_page(store, folder, earlier.count ? earlier.items[earlier.count - 1] : NULL, volume,
                           most, &page, error);
        for (size_t i = 0; status == STIPPLE_OK && !is_last && i < page.paths.count; i++) {
            page.files[i].path = page.paths.items[i];
            status = visit(context, &page.files[i], &is_last, error);
        }
        is_last = is_last || page.paths.count < most;
        text_list_release(&earlier);
        earlier = page.paths;
    }
    text_list_release(&earlier);
    return status;
}

enum {
    NO_FILES = -1,
    NONE_IN_PLACE = -2
};

static stipple_status look_for_file(void *context, const struct catalogued_file *file, bool *is_last,
                                    stipple_error *error)
{
    (void)error;
    *is_last = disk_has_file(file->path, &file->stamp);
    *(int64_t *)context = *is_last ? file->stamp.volume : NONE_IN_PLACE;
    return STIPPLE_OK;
}

const char *volumes_root(const struct volumes *volumes, const char *folder)
{
    const struct root *governing = rules_governing(volumes->rules, folder);
    return governing ? governing->path : folder;
}

/* Gives the volume of the first file in place, among those of the folder's root that are `asked` for. */
static stipple_status find_volume(struct volumes *volumes, const char *folder, int64_t asked, int64_t *found,
                                  stipple_error *error)
{
    const char *root = volumes_root(volumes, folder);
    for (size_t i = 0; i < COUNT_OF(volumes->cache); i++) {
        const struct cached_volume *cached = &volumes->cache[i];
        *found = cached->found;
        if (cached->root && cached->asked == asked && strcmp(cached->root, root) == 0)
            return STIPPLE_OK;
    }
    *found = NO_FILES;
    TRY(catalogued_files_visit(volumes->store, root, asked, look_for_file, found, error));
    struct cached_volume *oldest = &volumes->cache[volumes->next_cached++ % COUNT_OF(volumes->cache)];
    free(oldest->root);
    *oldest = (struct cached_volume){strdup(root), asked, *found};
    return oldest->root ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

stipple_status volumes_is_here(struct volumes *volumes, const char *folder, int64_t volume, bool *is_here,
                               stipple_error *error)
{
    int64_t found;
    TRY(find_volume(volumes, folder, volume, &found, error));
    *is_here = found == volume;
    return STIPPLE_OK;
}

stipple_status volumes_current(struct volumes *volumes, const char *folder, int64_t *volume,
                               stipple_error *error)
{
    TRY(find_volume(volumes, folder, ANY_VOLUME, volume, error));
    *volume = *volume == NO_FILES ? 0 : *volume == NONE_IN_PLACE ? volumes->new_volume : *volume;
    return STIPPLE_OK;
}

void volumes_release(struct volumes *volumes)
{
    for (size_t i = 0; i < COUNT_OF(volumes->cache); i++)
        free(volumes->cache[i].root);
    memset(volumes->cache, 0, sizeof volumes->cache);
}
