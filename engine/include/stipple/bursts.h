/* Finding shots of one scene that one camera took within moments, and ranking them by sharpness. */
#ifndef STIPPLE_BURSTS_H
#define STIPPLE_BURSTS_H

#include <stipple/photos.h>

typedef struct stipple_shot {
    int64_t file_id;
    int64_t image_id;
    char *path;
    uint32_t width;
    uint32_t height;
    uint64_t bytes;
    char taken_at[32];
    int64_t sharpness;
} stipple_shot;

/* The sharpest first. */
typedef struct stipple_burst {
    stipple_shot *shots;
    size_t count;
} stipple_burst;

/* The earliest first. A zeroed struct is empty. */
typedef struct stipple_bursts {
    stipple_burst *groups;
    size_t count;
} stipple_bursts;

/*
 * Groups by the stored thumbnails, and ranks by the originals where they can be read. Unless the catalogue is
 * read-only, it keeps the groups and each shot's sharpness, so that those originals are read only once. It
 * holds the lock for moments at a time. `filter` may be NULL. Release the result even on failure.
 */
STIPPLE_API stipple_status stipple_bursts_find(stipple_catalogue *catalogue, const stipple_filter *filter,
                                               stipple_bursts *bursts, stipple_error *error);
STIPPLE_API void stipple_bursts_release(stipple_bursts *bursts);

#endif
