#include "index/listing.h"

#include "base/file.h"
#include "base/memory.h"
#include "index/disk.h"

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

static stipple_status arrange(struct listing *listing, stipple_error *error)
{
    if (listing->count > 1)
        qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
    for (size_t i = 0; i < listing->count; i++)
        if (listing->entries[i].kind == ENTRY_SIDECAR)
            TRY(attach_to_files(listing, &listing->entries[i], error));
    return STIPPLE_OK;
}

/* These make up inode numbers as files are met, so they differ from one mount to the next. */
static bool has_passing_inodes(int file)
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
    listing->has_passing_inodes = has_passing_inodes(dirfd(stream));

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
    return status == STIPPLE_OK ? arrange(listing, error) : status;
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
    return arrange(listing, error);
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
