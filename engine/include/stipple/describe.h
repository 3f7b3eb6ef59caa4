/* Pictures in memory, and their descriptors. */
#ifndef STIPPLE_DESCRIBE_H
#define STIPPLE_DESCRIBE_H

#include <stipple/catalogue.h>

#define STIPPLE_DEFAULT_KIND "sdpf2"

/* A decoded picture: upright, in sRGB, and perhaps reduced. */
typedef struct stipple_picture stipple_picture;

STIPPLE_API stipple_status stipple_picture_read(const char *path, stipple_picture **picture,
                                                stipple_error *error);
STIPPLE_API stipple_status stipple_picture_decode(const void *bytes, size_t size, stipple_picture **picture,
                                                  stipple_error *error);

/* Copies packed rows of 8-bit sRGB, three bytes a pixel. */
STIPPLE_API stipple_status stipple_picture_from_rgb(const uint8_t *rgb, uint32_t width, uint32_t height,
                                                    stipple_picture **picture, stipple_error *error);

/* A thumbnail like the catalogue's: a JPEG, to be released with free. */
STIPPLE_API stipple_status stipple_picture_thumbnail(const stipple_picture *picture, void **jpeg,
                                                     size_t *size, stipple_error *error);

/* An image file as an upright JPEG to show, reduced to `short_side` pixels if it has more. Release it with
 * free. */
STIPPLE_API stipple_status stipple_preview_read(const char *path, uint32_t short_side, void **jpeg,
                                                size_t *size, stipple_error *error);

STIPPLE_API void stipple_picture_destroy(stipple_picture *picture);

/* In pixels of a picture as it is displayed, at its full size, from the top left corner. */
typedef struct stipple_point {
    float x;
    float y;
} stipple_point;

/* A part of a picture: in pixels, or in shares of it if none is above 1. A width of 0 crops nothing. */
typedef struct stipple_crop {
    double left, top, width, height;
} stipple_crop;

typedef enum stipple_value_type {
    STIPPLE_INT8,
    STIPPLE_FLOAT32
} stipple_value_type;

typedef enum stipple_metric {
    STIPPLE_L2,
    STIPPLE_COSINE
} stipple_metric;

/* The shape of one kind of vector. */
typedef struct stipple_kind {
    char name[128];
    stipple_value_type type;
    stipple_metric metric;
    size_t length; /* values */
    size_t size;   /* bytes */
} stipple_kind;

/* Makes vectors of one kind. */
typedef struct stipple_describer stipple_describer;

/*
 * `kind` is a name, several joined by "+", or NULL for the default. "sdpf" and "sdpf2" need no catalogue;
 * one that is given must outlive the describer.
 */
STIPPLE_API stipple_status stipple_describer_create(stipple_catalogue *catalogue, const char *kind,
                                                    stipple_describer **describer, stipple_error *error);
STIPPLE_API void stipple_describer_destroy(stipple_describer *describer);
STIPPLE_API const stipple_kind *stipple_describer_kind(const stipple_describer *describer);

/* Writes the kind's `size` bytes. Safe on several threads at once. */
STIPPLE_API stipple_status stipple_describe(const stipple_describer *describer,
                                            const stipple_picture *picture, void *vector,
                                            stipple_error *error);

/*
 * Describes files on `threads` threads (0 for one a core), into packed `vectors`. Each file has its own
 * entry in `outcomes`, so a bad one stops nothing. The stored vector serves for a catalogued file that is
 * out of reach, and for kinds that were imported.
 */
STIPPLE_API void stipple_describe_files(const stipple_describer *describer, const char *const *paths,
                                        size_t count, unsigned threads, void *vectors,
                                        stipple_error *outcomes);

#endif
