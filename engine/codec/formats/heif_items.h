/* The boxes and items of a HEIF file (ISO/IEC 14496-12 and 23008-12), of which libheif tells too little. */
#ifndef STIPPLE_CODEC_FORMATS_HEIF_ITEMS_H
#define STIPPLE_CODEC_FORMATS_HEIF_ITEMS_H

#include "codec/format.h"
#include "codec/span.h"

struct box {
    struct span type;
    struct span contents;
    bool is_whole;
};

/* Removes the next box from `rest`. */
struct box box_take(struct span *rest);

/* Gives an empty box if there is none of that type. */
struct box box_find(struct span boxes, const char *type);

struct property {
    struct box box;
    bool is_used;
};

struct item {
    uint32_t id;
    struct span type;
    struct span sources; /* the ids of what it is derived from, such as its tiles */
    struct span links;   /* the numbers of its properties */
    size_t link_size;
    struct span extents;
    uint64_t base_offset;
    bool is_inline;
    bool is_subordinate; /* a tile, a thumbnail, an alpha plane, a depth map or the like */
    bool is_thumbnail;
    uint32_t alpha;
};

/* Borrows from the file. A zeroed struct is empty. */
struct items {
    struct span file;
    struct span inline_data;    /* the idat box */
    struct span property_boxes; /* the ipco box */
    struct item *all;           /* in order of id */
    size_t count;
    struct property *properties;
    size_t property_count;
    uint32_t primary;
    size_t id_size; /* in references */
    size_t offset_size, length_size, index_size;
};

/* Leaves damage for libheif to report. Release `items` even after a failure. */
stipple_status items_read(struct span file, struct items *items, stipple_error *error);
void items_release(struct items *items);

/* Each gives NULL for an id or a link that leads to nothing. */
struct item *items_find(const struct items *items, uint32_t id);
struct property *items_take_property(const struct items *items, const struct item *item, struct span *links);

/* Removes the next of an item's extents, and gives the bytes that it stands for. */
struct span items_take_extent(const struct items *items, const struct item *item, struct span *extents);

/*
 * Whether the file is laid out as cameras write: one picture, with its tiles in order, and with the turn and
 * the crop that the file holds. Then its properties and its coded bytes alone say what is shown.
 */
bool items_are_plain(const struct items *items);

/* Hashes the primary picture and then the rest, with nothing that an edit of metadata moves. */
stipple_status items_add_pictures(const struct items *items, struct container *container,
                                  stipple_error *error);

/* What decoding an item involves. */
struct decode_cost {
    uint64_t pixels; /* of the largest picture on the way, which may be cropped later */
    uint64_t tile_pixels;
    uint64_t tiles;     /* 1 for a picture that is coded whole */
    struct span coding; /* an item type, such as "hvc1" */
};

stipple_status items_decode_cost(const struct items *items, uint32_t id, struct decode_cost *cost,
                                 stipple_error *error);

/* The size that a picture is coded at. A decoder goes by it, whatever the container declares. */

/* Each gives a number of pixels, or 0 if it finds none: from an hvcC box, and from an AV1 item's data. */
uint64_t coded_hevc_pixels(struct span settings);
uint64_t coded_av1_pixels(struct span data);

#endif
