/* EXIF, XMP and IPTC blocks, whose text must come out clean. */
#include "codec/metadata/blocks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_texts(char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!text_is_utf8(texts[i]) || strpbrk(texts[i], "\n\r\t\x1b"))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct span block = {bytes, size};
    struct metadata metadata = {0};
    exif_read(block, &metadata, NULL);
    xmp_read(block, &metadata, NULL);
    iptc_read(block, &metadata, NULL);
    check_texts((char *[]){metadata.camera, metadata.taken_at}, 2);
    check_texts(metadata.xmp_keywords.items, metadata.xmp_keywords.count);
    check_texts(metadata.iptc_keywords.items, metadata.iptc_keywords.count);
    metadata_release(&metadata);
    return 0;
}
