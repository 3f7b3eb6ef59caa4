/* Finding exact and edited copies. Nothing here changes or deletes a photo. */
#ifndef STIPPLE_DUPES_H
#define STIPPLE_DUPES_H

#include <stipple/photos.h>

typedef struct stipple_dupes_options {
    const stipple_filter *filter; /* only these photos are compared with each other; may be NULL */
    bool exact_only;              /* much faster */
} stipple_dupes_options;

/* What might be done with a file. Only the two kinds of spare could be removed. */
typedef enum stipple_role {
    STIPPLE_KEEP,
    STIPPLE_SPARE_EXACT,  /* the same picture and size as another file, which is no exact spare */
    STIPPLE_SPARE_EDITED, /* its pixels or its metadata differ from the keeper's */
    STIPPLE_LINKED,       /* a symbolic link, its target, or one of several names of a file */
    STIPPLE_RAW_OR_MATE,  /* a camera RAW, or the file of the same name beside one */
    STIPPLE_CHANGED,      /* since it was indexed */
    STIPPLE_ABSENT        /* not on the disk now */
} stipple_role;

/* "keep", "exact", "edited", "linked", "raw", "changed" or "absent". */
STIPPLE_API const char *stipple_role_name(stipple_role role);

/* How a file differs from another. */
typedef enum stipple_difference {
    STIPPLE_SMALLER = 1 << 0,
    STIPPLE_LARGER = 1 << 1,
    STIPPLE_ENLARGED = 1 << 2, /* larger, with no more detail */
    STIPPLE_RECOMPRESSED = 1 << 3,
    STIPPLE_CROPPED = 1 << 4,
    STIPPLE_WIDER = 1 << 5, /* it shows more of the scene */
    STIPPLE_BORDERED = 1 << 6,
    STIPPLE_TURNED = 1 << 7,
    STIPPLE_MIRRORED = 1 << 8,
    STIPPLE_TONED = 1 << 9,
    STIPPLE_RECOLOURED = 1 << 10,
    STIPPLE_SHARPNESS = 1 << 11,
    STIPPLE_ALTERED = 1 << 12,    /* some part of it shows something else */
    STIPPLE_DEEPER = 1 << 13,     /* more bits, a wider gamut, or transparency */
    STIPPLE_MORE_MEDIA = 1 << 14, /* frames, video, or a gain or depth map */
    STIPPLE_MORE_METADATA = 1 << 15,
    STIPPLE_COMPANIONS = 1 << 16, /* a sidecar or video beside it */
    STIPPLE_MORE_LABELS = 1 << 17,
    STIPPLE_LESS_METADATA = 1 << 18, /* or less of any of the five before */
    STIPPLE_NOT_COMPARED = 1 << 19
} stipple_difference;

typedef struct stipple_copy {
    int64_t image_id;
    char *path;
    uint32_t width;
    uint32_t height;
    uint64_t bytes;
    stipple_role role;
    bool is_raw_or_mate; /* even if it has another role */
    size_t twin;         /* for an exact spare, the index of that other file */
} stipple_copy;

/* The files of one picture, best first. The first is the keeper, unless no real file is present now. */
typedef struct stipple_group {
    stipple_copy *copies;
    size_t count;
    bool is_exact;        /* all hold one image, though their metadata may differ */
    uint64_t exact_bytes; /* in its exact spares */
    uint64_t spare_bytes; /* in its spares of both kinds */
} stipple_group;

/* The most spare bytes first. A zeroed struct is empty. */
typedef struct stipple_dupes {
    stipple_group *groups;
    size_t count;
} stipple_dupes;

/*
 * Works from the stored thumbnails, and opens no photo; it only asks the disk which are there. It holds the
 * catalogue's lock for moments at a time. `options` may be NULL. Release the result even on failure.
 */
STIPPLE_API stipple_status stipple_dupes_find(stipple_catalogue *catalogue,
                                              const stipple_dupes_options *options, stipple_dupes *dupes,
                                              stipple_error *error);
STIPPLE_API void stipple_dupes_release(stipple_dupes *dupes);

/*
 * Reads the files to tell whether a copy can be removed. STIPPLE_OK means that another file has the same
 * bytes now or, if `edited_too`, that it and the keeper still hold the pictures that were compared. Removing
 * every copy that passes leaves at least one file of the group. Any other status comes with the reason.
 */
STIPPLE_API stipple_status stipple_dupes_confirm(stipple_catalogue *catalogue, const stipple_group *group,
                                                 size_t index, bool edited_too, stipple_error *error);

/* Remembers that no two of these images are copies of each other. Repeats count once, and two must differ. */
STIPPLE_API stipple_status stipple_dupes_separate(stipple_catalogue *catalogue, const int64_t *image_ids,
                                                  size_t count, stipple_error *error);

/* Forgets every such decision about these images. */
STIPPLE_API stipple_status stipple_dupes_reconsider(stipple_catalogue *catalogue, const int64_t *image_ids,
                                                    size_t count, stipple_error *error);

#endif
