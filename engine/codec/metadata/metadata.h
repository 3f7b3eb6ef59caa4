/* Readers for each kind of metadata block. They skip what is broken, and keep what is already filled in. */
#ifndef STIPPLE_CODEC_METADATA_METADATA_H
#define STIPPLE_CODEC_METADATA_METADATA_H

#include "codec/codec.h"
#include "codec/span.h"

/* Upright, unless the block says otherwise. */
stipple_status exif_read_orientation(struct span tiff, enum orientation *orientation, stipple_error *error);
stipple_status exif_read(struct span tiff, struct metadata *metadata, stipple_error *error);

/* A packet that is not XML is STIPPLE_DAMAGED, though the keywords before the fault are added. */
stipple_status xmp_read(struct span packet, struct metadata *metadata, stipple_error *error);

/* Each name is a namespace, a space and a local name. Attributes are names and values in turn, up to NULL. */
struct xmp_visitor {
    void *context;
    void (*start)(void *context, const char *name, const char **attributes);
    void (*text)(void *context, const char *text, int size);
    void (*end)(void *context, const char *name);
};

stipple_status xmp_walk(struct span packet, const struct xmp_visitor *visitor, stipple_error *error);

stipple_status iptc_read(struct span block, struct metadata *metadata, stipple_error *error);

enum {
    IPTC_RESOURCE = 0x0404
};

/* One of Photoshop's resources, or a record, whose kind is its number and then its dataset's. */
struct iptc_item {
    uint32_t kind;
    struct span value;
};

/* Each removes the next item, or gives false and leaves what is not one. */
bool iptc_take_record(struct span *records, struct iptc_item *record);
bool iptc_take_resource(struct span *block, struct iptc_item *resource);

/* Turns the text that files hold into the clean fields of struct metadata. */

/* Copies up to the first zero, with one space for each inner run of spaces and controls. Gives the length. */
size_t fields_clean(struct span text, char *out, size_t capacity);

/* Takes a date, with or without a time, as EXIF or ISO 8601 writes it. Ignores one that is impossible. */
void fields_set_date(struct metadata *metadata, struct span date);
void fields_set_camera(struct metadata *metadata, struct span make, struct span model);
void fields_set_position(struct metadata *metadata, double latitude, double longitude);

stipple_status fields_add_keyword(struct text_list *keywords, struct span keyword, stipple_error *error);

/* Sorts by bytes, and leaves one of each. */
void fields_sort_keywords(struct text_list *keywords);

#endif
