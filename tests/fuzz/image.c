/* Image files: the signatures, each container's walk, and decoding. */
#include "codec/codec.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint8_t hash[CODEC_HASH_SIZE];
    const stipple_status hashed = codec_hash(bytes, size, hash, NULL);

    struct metadata metadata;
    codec_read_metadata(bytes, size, &metadata, NULL);
    metadata_release(&metadata);

    struct picture picture;
    if (codec_decode(bytes, size, 1 + size % 16, &picture, NULL) == STIPPLE_OK && hashed != STIPPLE_OK)
        abort();
    image_release(&picture.image);

    struct grey_thumbnail grey = {0};
    codec_decode_grey(&(struct buffer){(uint8_t *)bytes, size, 0}, 32, &grey, NULL);
    buffer_release(&grey.levels);
    return 0;
}
