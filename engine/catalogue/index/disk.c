#include "catalogue/index/disk.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Text can be three times as long as the path that it stands for. */
#define TEXT_MAX (3 * PATH_MAX)

static bool to_bytes(const char *text, char path[TEXT_MAX])
{
    if (snprintf(path, TEXT_MAX, "%s", text) >= TEXT_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    text_to_path(path);
    return true;
}

int disk_stat(const char *path, struct stat *status)
{
    char bytes[TEXT_MAX];
    return to_bytes(path, bytes) ? stat(bytes, status) : -1;
}

DIR *disk_open_folder(const char *path)
{
    char bytes[TEXT_MAX];
    return to_bytes(path, bytes) ? opendir(bytes) : NULL;
}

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
    char place[TEXT_MAX];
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
