/* Turns the text that files hold into the clean fields of struct metadata. */
#ifndef STIPPLE_CODEC_METADATA_FIELDS_H
#define STIPPLE_CODEC_METADATA_FIELDS_H

#include "codec/codec.h"
#include "codec/span.h"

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
