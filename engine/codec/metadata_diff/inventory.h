/* What a file holds besides the pixels of its main picture, and whether another file holds it too. */
#ifndef STIPPLE_CODEC_METADATA_DIFF_INVENTORY_H
#define STIPPLE_CODEC_METADATA_DIFF_INVENTORY_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LACKS_DEPTH = 1,   /* bits a sample, inks, transparency or gamut */
    LACKS_MEDIA = 2,   /* frames, a gain map, a video, sensor data or another payload */
    LACKS_METADATA = 4 /* anything that says more than how the file was last saved */
};

/* The identifiers by which a camera tells its exposures apart. */
enum exposure_id {
    EXPOSURE_NUMBER,
    EXPOSURE_MAKER_NUMBER,
    EXPOSURE_UNIQUE_ID,
    EXPOSURE_CAMERA_SERIAL,
    EXPOSURE_IDS
};

struct timestamp {
    bool is_known;
    bool has_seconds;
    bool has_zone;
    int32_t zone;     /* seconds east of Greenwich */
    int64_t seconds;  /* since 1970, by the camera's clock */
    char fraction[8]; /* the digits of the sub-seconds, if there are any */
};

/* A zeroed struct is empty. */
struct inventory {
    unsigned depth; /* bits a sample */
    bool has_alpha; /* the caller may clear it, if every pixel is opaque */
    bool is_lossy;

    struct inventory_tag *tags; /* hashes, in order */
    size_t count;
    struct timestamp taken;
    struct timestamp modified;
    uint64_t exposure_ids[EXPOSURE_IDS]; /* 0 where there is none */
};

/* Decodes no pixels, and is thread-safe. Broken metadata is no failure. On failure the result is empty. */
stipple_status codec_read_inventory(const uint8_t *bytes, size_t size, struct inventory *inventory,
                                    stipple_error *error);
void inventory_release(struct inventory *inventory);

/* The kinds of thing that `other` has and `holder` does not, as LACKS_ bits. */
unsigned inventory_lacks(const struct inventory *holder, const struct inventory *other);

/* Whether the files say that they come from different presses of a shutter. */
bool inventory_is_other_exposure(const struct inventory *a, const struct inventory *b);

#endif
