#include "index/disk.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Hidden files do not count, since desktops leave them in bare mount points. */
static bool is_out_of_reach(const char *folder, bool is_root)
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
            if (is_folder && is_out_of_reach(place, is_root))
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
    NO_FILES = -1,
    NONE_IN_PLACE = -2
};

static stipple_status look_for_file(void *context, const struct placed_file *file, bool *is_last,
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
    for (size_t i = 0; i < COUNT_OF(volumes->answers); i++) {
        const struct volume_answer *answer = &volumes->answers[i];
        *found = answer->found;
        if (answer->root && answer->asked == asked && strcmp(answer->root, root) == 0)
            return STIPPLE_OK;
    }
    *found = NO_FILES;
    TRY(store_visit_files_under(volumes->store, root, asked, look_for_file, found, error));
    struct volume_answer *oldest = &volumes->answers[volumes->next_answer++ % COUNT_OF(volumes->answers)];
    free(oldest->root);
    *oldest = (struct volume_answer){strdup(root), asked, *found};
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
    for (size_t i = 0; i < COUNT_OF(volumes->answers); i++)
        free(volumes->answers[i].root);
    memset(volumes->answers, 0, sizeof volumes->answers);
}
