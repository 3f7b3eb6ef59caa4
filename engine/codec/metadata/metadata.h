/*
 * EXIF, XMP and IPTC. Each has one parser here, which metadata_diff/ uses too, and a function that picks out
 * the few fields that the catalogue stores. Those skip what is broken, and keep what is already filled in.
 */
#ifndef STIPPLE_CODEC_METADATA_METADATA_H
#define STIPPLE_CODEC_METADATA_METADATA_H

#include "codec/codec.h"
#include "codec/span.h"

/* exif.c. An EXIF block is made of TIFF directories, and so are maker notes and most RAW files. */

enum {
    TIFF_ENTRY_SIZE = 12,
    TIFF_TYPE_UTF8 = 129,
    TIFF_TAG_PHOTOMETRIC = 0x106,
    TIFF_TAG_SUBDIRECTORIES = 0x14a,
    TIFF_PHOTOMETRIC_SENSOR = 32803
};

struct tiff {
    struct span bytes; /* offsets count from their start */
    bool is_big_endian;
};

struct tiff_entry {
    uint32_t tag;
    uint32_t type;
    uint32_t offset;   /* its last four bytes, which are the value itself if that fits */
    struct span value; /* empty unless it is whole */
    bool is_whole;
};

bool tiff_has_signature(struct span bytes);

/* Reads the byte order, and fails if there is none. It accepts the makers' own signatures. */
bool tiff_open(struct span bytes, struct tiff *tiff);

/* Each reads a number of one to four bytes. The first directory's offset is the four at 4. */
uint32_t tiff_take(struct tiff tiff, struct span *span, size_t size);
uint32_t tiff_number_at(struct tiff tiff, size_t offset, size_t size);

/* Gives a directory's entries, or false and as many bytes as there are if it is cut off. */
bool tiff_directory(struct tiff tiff, size_t offset, struct span *entries);
struct tiff_entry tiff_take_entry(struct tiff tiff, struct span *entries);

/* Prefers an entry that has a value, and gives a zeroed one if the tag is absent. */
struct tiff_entry tiff_find(struct tiff tiff, struct span entries, uint32_t tag);

/* Removes the next SHORT or LONG from an entry's value. */
uint32_t tiff_take_integer(struct tiff tiff, struct tiff_entry *entry);

/* The bytes in one value, or 0 for an unknown type. */
size_t tiff_type_size(uint32_t type);

/* Upright, unless the block says otherwise. */
enum orientation exif_read_orientation(struct span block);
void exif_read(struct span block, struct metadata *metadata);

/* xmp.c */

/* Each name is a namespace, a space and a local name. Attributes are names and values in turn, up to NULL. */
struct xmp_visitor {
    void *context;
    void (*start)(void *context, const char *name, const char **attributes);
    void (*text)(void *context, const char *text, int size);
    void (*end)(void *context, const char *name);
};

/* A packet that is not XML is STIPPLE_DAMAGED, though what comes before the damage is still read. */
stipple_status xmp_walk(struct span packet, const struct xmp_visitor *visitor, stipple_error *error);
stipple_status xmp_read(struct span packet, struct metadata *metadata, stipple_error *error);

/* iptc.c */

#define IPTC_RESOURCE 0x0404 /* the Photoshop resource that holds IPTC records */

/* A Photoshop resource, or an IPTC dataset, whose kind is 256 times its record's number plus its own. */
struct iptc_item {
    uint32_t kind;
    struct span value;
};

/* Each removes the next item. Where there is none, it gives false and leaves the bytes as they are. */
bool iptc_take_record(struct span *records, struct iptc_item *record);
bool iptc_take_resource(struct span *block, struct iptc_item *resource);
stipple_status iptc_read(struct span block, struct metadata *metadata, stipple_error *error);

/* fields.c */

/* Copies up to the first zero, with one space for each inner run of spaces and controls. Gives the length. */
size_t fields_clean(struct span text, char *out, size_t capacity);

/* Takes a date, with or without a time, as EXIF or ISO 8601 writes it. Ignores one that is impossible. */
void fields_set_date(struct metadata *metadata, struct span date);
void fields_set_camera(struct metadata *metadata, struct span make, struct span model);
void fields_set_position(struct metadata *metadata, double latitude, double longitude);
stipple_status fields_add_keyword(struct text_list *keywords, struct span keyword, stipple_error *error);

/* Sorts by bytes, and removes repeats. */
void fields_sort_keywords(struct text_list *keywords);

#endif
