/* The tags of an inventory, each in one form wherever and however a file wrote it. */
#ifndef STIPPLE_CODEC_METADATA_DIFF_TAGS_H
#define STIPPLE_CODEC_METADATA_DIFF_TAGS_H

#include "codec/metadata_diff/inventory.h"
#include "codec/span.h"

enum {
    IMPLIED = 0 /* the kind of a tag that can match another file's, but whose loss does not count */
};

struct inventory_tag {
    uint64_t hash;   /* of a name, with the value unless that is a number */
    uint64_t source; /* if not 0, the hash of a tag that holds this one too */
    double number;
    float tolerance;
    unsigned kind; /* a LACKS_ bit, or IMPLIED */
};

enum date {
    DATE_TAKEN,
    DATE_DIGITISED,
    DATE_MODIFIED,
    DATE_KINDS
};

/* An inventory in the making. The caller sets the first field, and zeroes the rest. */
struct tags {
    struct inventory *inventory;
    bool out_of_memory;

    size_t capacity;
    struct inventory_tag overflow; /* stands for all those past the limit */
    struct timestamp dates[DATE_KINDS];
    struct buffer last_changes; /* EXIF's, as text, which count only where there is no other date */
    bool has_date;
    bool is_edited;
};

uint64_t tags_hash(uint64_t seed, struct span bytes);
void tags_add(struct tags *tags, struct inventory_tag tag);

/* Adds a tag that matches only identical bytes. Zeros at the end are ignored as padding. */
void tags_add_bytes(struct tags *tags, unsigned kind, const char *name, struct span bytes);

/* A chunk of no known meaning: metadata if it is small, and otherwise media. */
void tags_add_unknown(struct tags *tags, struct span bytes);

/* Names are those of EXIF and XMP. These two leave out what only describes the encoding or the last save. */
void tags_add_text(struct tags *tags, const char *name, struct span text);
void tags_add_numbers(struct tags *tags, const char *name, const double *numbers, size_t count);
bool tags_is_incidental(const char *name);

/* The colours of an ICC profile, and of the code points of ITU-T H.273. */
void tags_add_profile(struct tags *tags, struct span profile);
void tags_add_code_points(struct tags *tags, uint32_t primaries, uint32_t transfer);

/* Releases `tags`, and after a failure the inventory too. */
stipple_status tags_finish(struct tags *tags, stipple_error *error);

bool tag_is_held(const struct inventory_tag *tag, const struct inventory *holder);

/* Whether `word` is among `words`, which have a space on either side of each. */
bool is_listed(const char *word, const char *words);

/* Each lists the tags in one kind of file or block. What it cannot parse, it lists as bytes. */

void list_jpeg(struct span file, struct tags *tags);
void list_png(struct span file, struct tags *tags);
void list_webp(struct span file, struct tags *tags);
void list_heif(struct span file, struct tags *tags);

void list_exif(struct span bytes, struct tags *tags);
void list_xmp(struct span packet, struct tags *tags);
void list_iptc(struct span block, struct tags *tags); /* bare, or in Photoshop's resource blocks */

/* Whether the index of a JPEG's further pictures (CIPA DC-007) calls `picture` a preview of the first. */
bool mpf_is_preview(struct span index, struct span picture);

#endif
