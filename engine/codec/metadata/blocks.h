/* Readers for each kind of metadata block. They skip what is broken, and keep what is already filled in. */
#ifndef STIPPLE_CODEC_METADATA_BLOCKS_H
#define STIPPLE_CODEC_METADATA_BLOCKS_H

#include "codec/codec.h"
#include "codec/span.h"

/* Upright, unless the block says otherwise. */
stipple_status exif_read_orientation(struct span tiff, enum orientation *orientation, stipple_error *error);
stipple_status exif_read(struct span tiff, struct metadata *metadata, stipple_error *error);

/* A packet that is not XML is STIPPLE_DAMAGED, though the keywords before the fault are added. */
stipple_status xmp_read(struct span packet, struct metadata *metadata, stipple_error *error);

stipple_status iptc_read(struct span block, struct metadata *metadata, stipple_error *error);

#endif
