/* Asking the file system about paths that are catalogue text. */
#ifndef STIPPLE_INDEX_DISK_H
#define STIPPLE_INDEX_DISK_H

#include "catalogue/index/rules.h"

#include <stipple/photos.h>

#include <dirent.h>
#include <sys/stat.h>

/* As stat and opendir, errno included. */
int disk_stat(const char *path, struct stat *status);
DIR *disk_open_folder(const char *path);

/*
 * Whether a catalogued file or folder is there. What cannot be reached is offline, not missing: it is under
 * a folder that cannot be read, or under a root that is absent or empty, as an unplugged disk's is.
 */
stipple_state disk_state(const struct rules *rules, const char *path, bool was_folder);

#endif
