/* Each lists the facts in one kind of file or block. What it cannot parse, it lists as bytes. */
#ifndef STIPPLE_CODEC_METADATA_DIFF_SOURCES_H
#define STIPPLE_CODEC_METADATA_DIFF_SOURCES_H

#include "codec/metadata_diff/tags.h"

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
