/* Making a group from the files of some images: which to keep, and which are spare. */
#ifndef STIPPLE_CATALOGUE_DUPES_GROUP_H
#define STIPPLE_CATALOGUE_DUPES_GROUP_H

#include "catalogue/dupes/edits.h"

#include <stipple/dupes.h>

#include <sys/stat.h>

/* An order for qsort. */
#define RISING(a, b) (((a) > (b)) - ((a) < (b)))

/* The group is left empty if its files are not worth showing as copies. */
stipple_status group_make(struct store *store, const struct selection *selection,
                          const struct kinship *images, size_t image_count, stipple_group *group,
                          stipple_error *error);
void group_release(stipple_group *group);

/* Whether two names may be of one file. A disk that is mounted twice shows it on two devices. */
static inline bool may_be_one_file(const struct stat *a, const struct stat *b)
{
    if (a->st_dev == b->st_dev)
        return a->st_ino == b->st_ino;
    return a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

#endif
