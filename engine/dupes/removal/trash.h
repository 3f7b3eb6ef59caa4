/* The desktop's trash, by the freedesktop.org Trash specification 1.0. Paths are absolute bytes. */
#ifndef STIPPLE_DUPES_REMOVAL_TRASH_H
#define STIPPLE_DUPES_REMOVAL_TRASH_H

#include "common/error.h"

#include <limits.h>
#include <stdbool.h>

#define TRASH_INFO_SUFFIX ".trashinfo"

struct trash {
    char path[PATH_MAX];
    bool is_home;
};

/* The top folder of the file system that holds a folder, or would if it were made. */
void trash_mount_point(const char *folder, char top[static PATH_MAX]);

/* The trash for the file system at `top`. Unless it `makes` it, it only tells whether it could. */
stipple_status trash_find(const char *top, bool makes, struct trash *trash, stipple_error *error);

/* The text of the info file for a file that is trashed now, to be freed; NULL if memory ran out. */
char *trash_info_text(const struct trash *trash, const char *top, const char *path);

/* The rest take the place of a file in a trash's `files`. This gives 0 or an errno, and never replaces. */
int trash_write_info(const char *trashed, const char *text);

enum trash_owner {
    TRASH_NOBODYS, /* there is no info file */
    TRASH_BLANK,
    TRASH_OURS,
    TRASH_ANOTHERS
};

enum trash_owner trash_read_info(const char *trashed, const char *text);
void trash_remove_info(const char *trashed);

#endif
