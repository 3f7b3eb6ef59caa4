/* Looking up catalogued photos. A photo is a file; an image is a picture, which several files can hold. */
#ifndef STIPPLE_PHOTOS_H
#define STIPPLE_PHOTOS_H

#include <stipple/catalogue.h>

/*
 * Picks the photos that meet every condition given. A zeroed filter, or NULL, picks them all. A list that is
 * NULL is no condition, and an empty one picks nothing.
 */
typedef struct stipple_filter {
    const char *where;        /* a read-only SQL condition on the view `photos` */
    const char *label;        /* one of the photo's labels */
    const char *const *paths; /* files or folders; one that is not catalogued is STIPPLE_NOT_FOUND */
    size_t path_count;
    const int64_t *image_ids;
    size_t image_count;
    const char *taken_from; /* the start of an ISO 8601 time, such as "2024" or "2024-07-31" */
    const char *taken_to;   /* likewise, and included */
    bool unlabelled;        /* the image has no label, keywords aside */
} stipple_filter;

typedef enum stipple_state {
    STIPPLE_PRESENT,
    STIPPLE_OFFLINE, /* on a disk that is not there now, or never a file, as a camera's frame is */
    STIPPLE_MISSING
} stipple_state;

/* "present", "offline" or "missing". */
STIPPLE_API const char *stipple_state_name(stipple_state state);

/* A row of the view `photos`, with its labels. Borrowed: valid only during the call that is given it. */
typedef struct stipple_photo {
    int64_t image_id;
    int64_t file_id;
    const char *path;
    stipple_state state;
    uint32_t width;
    uint32_t height;
    uint64_t bytes;
    const char *format;   /* these three may be NULL */
    const char *taken_at; /* ISO 8601 */
    const char *camera;
    const char *const *labels; /* sorted, each once */
    size_t label_count;
    char hash[33]; /* of the image, in hexadecimal */
} stipple_photo;

/* A failure that the visitor returns ends the visit, and is passed on. */
typedef stipple_status stipple_photo_visitor(void *context, const stipple_photo *photo, stipple_error *error);

/* Visits photos in the order in which they were indexed. Other programs can write meanwhile. */
STIPPLE_API stipple_status stipple_photos_each(stipple_catalogue *catalogue, const stipple_filter *filter,
                                               stipple_photo_visitor *visit, void *context,
                                               stipple_error *error);

/* The image that a file held when it was last indexed. STIPPLE_NOT_FOUND if it never was. */
STIPPLE_API stipple_status stipple_photos_find(stipple_catalogue *catalogue, const char *path,
                                               int64_t *image_id, stipple_error *error);

/* The chosen photos' image ids, in rising order. Free the list, which is not NULL even if empty. */
STIPPLE_API stipple_status stipple_images_list(stipple_catalogue *catalogue, const stipple_filter *filter,
                                               int64_t **image_ids, size_t *count, stipple_error *error);

/* Writes an image's stored vector of a kind, NULL for the default. STIPPLE_NOT_FOUND if it has none. */
STIPPLE_API stipple_status stipple_image_vector(stipple_catalogue *catalogue, int64_t image_id,
                                                const char *kind, void *vector, stipple_error *error);

/* An image's stored thumbnail, a JPEG to be released with free. STIPPLE_NOT_FOUND if it has none. */
STIPPLE_API stipple_status stipple_thumbnail(stipple_catalogue *catalogue, int64_t image_id, void **jpeg,
                                             size_t *size, stipple_error *error);

#endif
