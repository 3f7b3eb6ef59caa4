/* The facts of an inventory, each in one form wherever and however a file wrote it. */
#ifndef STIPPLE_CODEC_METADATA_DIFF_TAGS_H
#define STIPPLE_CODEC_METADATA_DIFF_TAGS_H

#include "codec/metadata_diff/inventory.h"
#include "codec/span.h"

enum {
    IMPLIED = 0 /* the kind of a fact that can hold another file's, and need not be held itself */
};

struct fact {
    uint64_t hash;   /* of a name, with the value unless that is a number */
    uint64_t source; /* if not 0, the hash of a fact that holds this one too */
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
struct facts {
    struct inventory *inventory;
    bool out_of_memory;

    size_t capacity;
    struct fact surplus; /* stands for all those past the limit */
    struct moment dates[DATE_KINDS];
    struct buffer last_changes; /* EXIF's, as text, which count only where there is no other date */
    bool has_date;
    bool is_edited;
};

uint64_t facts_hash(uint64_t seed, struct span bytes);
void facts_add(struct facts *facts, struct fact fact);

/* What only the same bytes hold. Zeros at the end are padding. */
void facts_add_bytes(struct facts *facts, unsigned kind, const char *name, struct span bytes);

/* A chunk of no known meaning: metadata if it is small, and otherwise media. */
void facts_add_unknown(struct facts *facts, struct span bytes);

/* Names are those of EXIF and XMP. These two leave out what only describes the encoding or the last save. */
void facts_add_text(struct facts *facts, const char *name, struct span text);
void facts_add_numbers(struct facts *facts, const char *name, const double *numbers, size_t count);
bool facts_is_incidental(const char *name);

/* The colours of an ICC profile, and of the code points of ITU-T H.273. */
void facts_add_profile(struct facts *facts, struct span profile);
void facts_add_code_points(struct facts *facts, uint32_t primaries, uint32_t transfer);

/* Releases `facts`, and after a failure the inventory too. */
stipple_status facts_finish(struct facts *facts, stipple_error *error);

bool fact_is_held(const struct fact *fact, const struct inventory *holder);

/* Whether `word` is among `words`, which have a space on either side of each. */
bool is_listed(const char *word, const char *words);

/* Each lists the facts in one kind of file or block. What it cannot parse, it lists as bytes. */

void list_jpeg(struct span file, struct facts *facts);
void list_png(struct span file, struct facts *facts);
void list_webp(struct span file, struct facts *facts);
void list_heif(struct span file, struct facts *facts);

void list_exif(struct span bytes, struct facts *facts);
void list_xmp(struct span packet, struct facts *facts);
void list_iptc(struct span block, struct facts *facts); /* bare, or in Photoshop's resource blocks */

/* Whether the index of a JPEG's further pictures (CIPA DC-007) calls `picture` a preview of the first. */
bool mpf_is_preview(struct span index, struct span picture);

#endif
