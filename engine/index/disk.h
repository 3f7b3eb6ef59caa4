/* Asking the file system about paths that are catalogue text. */
#ifndef STIPPLE_INDEX_DISK_H
#define STIPPLE_INDEX_DISK_H

#include "index/rules.h"

#include <stipple/photos.h>

/*
 * Whether a catalogued file or folder is there. What cannot be reached is offline, not missing: it is under
 * a folder that cannot be read, or under a root that is absent or empty, as an unplugged disk's is.
 */
stipple_state disk_state(const struct rules *rules, const char *path, bool was_folder);

/* Whether the very file that was catalogued is at `path`, and not a copy of it. */
bool disk_has_file(const char *path, const struct file_stamp *stamp);

/*
 * Which disks are under the roots now. A mount point that holds a stray file, or another disk, looks like a
 * folder whose photos were deleted. So a file is missing only if another of its volume is still in place.
 */
struct volumes {
    struct store *store;
    const struct rules *rules;
    int64_t new_volume; /* for a disk that has none of its root's files */
    struct volume_answer {
        char *root;
        int64_t asked;
        int64_t found;
    } answers[16];
    size_t next_answer;
};

/* A volume's number means something only under this root. It is borrowed from the rules, or is `folder`. */
const char *volumes_root(const struct volumes *volumes, const char *folder);

/* For a file directly in `folder`. */
stipple_status volumes_is_here(struct volumes *volumes, const char *folder, int64_t volume, bool *is_here,
                               stipple_error *error);
stipple_status volumes_current(struct volumes *volumes, const char *folder, int64_t *volume,
                               stipple_error *error);

/* Drops what it has found out. */
void volumes_release(struct volumes *volumes);

#endif
