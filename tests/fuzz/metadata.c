/* EXIF, XMP and IPTC blocks, whose text must come out clean, and the inventories of blocks and files. */
#include "codec/metadata/metadata.h"
#include "codec/metadata_diff/tags.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_texts(char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!text_is_utf8(texts[i]) || strpbrk(texts[i], "\n\r\t\x1b"))
            abort();
}

static void check_holds_itself(struct inventory *inventory)
{
    if (inventory_lacks(inventory, inventory) || inventory_is_other_exposure(inventory, inventory))
        abort();
    inventory_release(inventory);
}

static void check_inventories(struct span block)
{
    struct inventory inventory = {0};
    struct tags tags = {.inventory = &inventory};
    list_exif(block, &tags);
    list_xmp(block, &tags);
    list_iptc(block, &tags);
    tags_finish(&tags, NULL);
    check_holds_itself(&inventory);
    codec_read_inventory(block.bytes, block.size, &inventory, NULL);
    check_holds_itself(&inventory);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct span block = {bytes, size};
    struct metadata metadata = {0};
    exif_read_orientation(block);
    exif_read(block, &metadata);
    xmp_read(block, &metadata, NULL);
    iptc_read(block, &metadata, NULL);
    check_texts((char *[]){metadata.camera, metadata.taken_at}, 2);
    check_texts(metadata.xmp_keywords.items, metadata.xmp_keywords.count);
    check_texts(metadata.iptc_keywords.items, metadata.iptc_keywords.count);
    metadata_release(&metadata);
    check_inventories(block);
    return 0;
}
