/* File bytes to pixels and metadata. The format is told by content, never by name. All thread-safe. */
#ifndef STIPPLE_CODEC_H
#define STIPPLE_CODEC_H

#include "base/memory.h"
#include "base/text.h"
#include "image/planes.h"

/* Raise it whenever more files can be read, and scans will try again those that they skipped. */
#define CODEC_GENERATION 1

#define CODEC_HEAD_SIZE 4096
#define CODEC_HASH_SIZE 16
#define CODEC_FULL_SIZE UINT32_MAX /* a short side that reduces nothing */
#define CODEC_LONGEST_SHAPE 64
#define THUMBNAIL_LONGEST_SIDE 384

struct picture {
    struct image image; /* upright, in sRGB, and perhaps reduced */
    uint32_t width;     /* of the original, as displayed */
    uint32_t height;
    const char *format;  /* static, such as "jpeg" */
    struct image detail; /* a larger copy for keypoints, if one was asked for and there is more to show */
};

void picture_release(struct picture *picture);

static inline const struct image *picture_detail(const struct picture *picture)
{
    return picture->detail.rgb ? &picture->detail : &picture->image;
}

/* What a picture's detail is for. */
enum detail {
    DETAIL_NONE,
    DETAIL_TO_STORE, /* a few hundred points, of the picture as a whole */
    DETAIL_TO_SEARCH /* things that may be small in it */
};

/* The short side at which a picture of that size has the pixels that are wanted for its detail. */
uint32_t detail_short_side(enum detail detail, uint32_t width, uint32_t height);

/* Its text is valid UTF-8 with no control characters, and empty where the file does not say. */
struct metadata {
    char taken_at[32]; /* ISO 8601 */
    char camera[128];
    bool has_position;
    double latitude;
    double longitude;
    struct text_list xmp_keywords;
    struct text_list iptc_keywords;
};

/*
 * Names the format from a file's first CODEC_HEAD_SIZE bytes, or all of a shorter one. Gives STIPPLE_OK if
 * it is worth decoding, STIPPLE_UNSUPPORTED for an image format that this build cannot read or whose
 * decoder is not installed, STIPPLE_NO_MEMORY if that cannot be loaded, and otherwise STIPPLE_NOT_IMAGE, with
 * `format` NULL.
 */
stipple_status codec_identify(const uint8_t *head, size_t size, const char **format, stipple_error *error);

/*
 * Decodes, as cheaply as it can, to `short_side` pixels on the short side, and never enlarges. The long side
 * keeps the shape, up to CODEC_LONGEST_SHAPE times `short_side`. Descriptors and thumbnails ask for
 * SQUARE_SIDE. Release the result with image_release.
 */
stipple_status codec_decode(const uint8_t *bytes, size_t size, uint32_t short_side, struct picture *picture,
                            stipple_error *error);

/*
 * The same image, and its detail, which as a rule comes from the same decoding. Only where that is too coarse
 * is the file decoded again. Release the result with picture_release.
 */
stipple_status codec_decode_detail(const uint8_t *bytes, size_t size, uint32_t short_side, enum detail detail,
                                   struct picture *picture, stipple_error *error);

enum {
    PLANES_IN_SRGB = 1, /* and not in the file's own colours */
    PLANES_ON_BLACK = 2 /* where it is transparent */
};

/*
 * Decodes at full size, without orienting. `flags` is a sum of the PLANES_ values. Release the result even
 * after a failure.
 */
stipple_status codec_decode_planes(const uint8_t *bytes, size_t size, unsigned flags, struct planes *planes,
                                   stipple_error *error);

/* Identifies the picture as displayed, without decoding it: a change of keywords or date leaves it alone. */
stipple_status codec_hash(const uint8_t *bytes, size_t size, uint8_t hash[CODEC_HASH_SIZE],
                          stipple_error *error);

/* Broken metadata is left out, and is no failure. Fills all of `metadata`, which is to be released. */
stipple_status codec_read_metadata(const uint8_t *bytes, size_t size, struct metadata *metadata,
                                   stipple_error *error);
void metadata_release(struct metadata *metadata);

/* Adds the keywords of an XMP sidecar. One that is not XML is STIPPLE_DAMAGED. */
stipple_status codec_read_sidecar(const uint8_t *bytes, size_t size, struct text_list *keywords,
                                  stipple_error *error);

/* Replaces the contents of `jpeg` with the catalogue's thumbnail of a decoded picture. */
stipple_status codec_make_thumbnail(const struct image *image, struct buffer *jpeg, stipple_error *error);

/* A thumbnail's grey levels, in rows. A zeroed struct is empty; release `levels` with buffer_release. */
struct grey_thumbnail {
    struct buffer levels;
    uint32_t columns;
    uint32_t rows;
    float width; /* of the picture, which may fill only a part of the last column */
    float height;
};

/* Decodes a thumbnail at the smallest scale that gives `short_side`, or else whole. Reuses `levels`. */
stipple_status codec_decode_grey(const struct buffer *jpeg, uint32_t short_side, struct grey_thumbnail *grey,
                                 stipple_error *error);

/* Leaves `image` empty if the thumbnail is absent or damaged, and so fails only for lack of memory. */
stipple_status codec_read_thumbnail(const struct buffer *jpeg, struct image *image, stipple_error *error);

/* These replace the contents of their buffer. JPEG quality runs from 1 to 100. */
stipple_status codec_encode_jpeg(const struct image *image, int quality, struct buffer *jpeg,
                                 stipple_error *error);
stipple_status codec_encode_png(const struct image *image, struct buffer *png, stipple_error *error);

/* Whether the file was written by codec_encode_png, and so is a diagram and not a photo. */
bool codec_is_own_png(const uint8_t *head, size_t size);

#endif
