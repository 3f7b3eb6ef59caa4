/* Reading a file's inventory, and comparing two: what one lacks, and whether they are of one exposure. */
#include "codec/metadata_diff/inventory.h"

#include "codec/format.h"
#include "codec/metadata_diff/tags.h"

enum {
    USUAL_DEPTH = 8, /* below which the pixels themselves show what is lost */
    SENSOR_DEPTH = 16
};

/*
 * No other file can replace a RAW file, so its bytes are a tag. Its metadata is listed too, so that it can
 * replace other files.
 */
static void list_raw(struct span file, struct tags *tags)
{
    tags->inventory->depth = SENSOR_DEPTH;
    tags_add_bytes(tags, LACKS_MEDIA, "raw", file);
    list_exif(file, tags);
    struct metadata metadata;
    tags->out_of_memory |= codec_read_metadata(file.bytes, file.size, &metadata, NULL) == STIPPLE_NO_MEMORY;
    tags_add_text(tags, "DateTimeOriginal", span_of_text(metadata.taken_at));
    metadata_release(&metadata);
}

static void list_file(struct span file, const char *format, struct tags *tags)
{
    if (strcmp(format, "jpeg") == 0)
        list_jpeg(file, tags);
    else if (strcmp(format, "png") == 0)
        list_png(file, tags);
    else if (strcmp(format, "webp") == 0)
        list_webp(file, tags);
    else if (strcmp(format, "raw") == 0)
        list_raw(file, tags);
    else
        list_heif(file, tags);
}

stipple_status codec_read_inventory(const uint8_t *bytes, size_t size, struct inventory *inventory,
                                    stipple_error *error)
{
    *inventory = (struct inventory){0};
    const struct span file = {bytes, size};
    struct format format;
    TRY(format_identify(file, &format, error));
    inventory->depth = USUAL_DEPTH;
    struct tags tags = {.inventory = inventory};
    list_file(file, format.name, &tags);
    return tags_finish(&tags, error);
}

void inventory_release(struct inventory *inventory)
{
    free(inventory->tags);
    *inventory = (struct inventory){0};
}

unsigned inventory_lacks(const struct inventory *holder, const struct inventory *other)
{
    const bool is_deeper = other->depth > holder->depth && other->depth > USUAL_DEPTH;
    unsigned lacks = is_deeper || (other->has_alpha && !holder->has_alpha) ? LACKS_DEPTH : 0;
    for (size_t i = 0; i < other->count; i++)
        if ((other->tags[i].kind & ~lacks) && !tag_is_held(&other->tags[i], holder))
            lacks |= other->tags[i].kind;
    return lacks;
}

/* Times match across a change of time zone, and when one has fewer digits of sub-seconds. */
static bool is_same_time(const struct timestamp *a, const struct timestamp *b)
{
    const int64_t unit = a->has_seconds && b->has_seconds ? 1 : 60;
    const bool is_same_instant =
        a->has_zone && b->has_zone && (a->seconds - a->zone) / unit == (b->seconds - b->zone) / unit;
    return (a->seconds / unit == b->seconds / unit || is_same_instant) &&
           strncmp(a->fraction, b->fraction, size_min(strlen(a->fraction), strlen(b->fraction))) == 0;
}

static bool is_other_time(const struct inventory *a, const struct inventory *b)
{
    if (a->taken.is_known && b->taken.is_known)
        return !is_same_time(&a->taken, &b->taken);

    /*
     * Without a time of capture, the time of modification is compared with both times of the other file,
     * since a copy may have inherited either.
     */
    const struct inventory *vague = a->taken.is_known ? b : a, *other = vague == a ? b : a;
    if (!vague->modified.is_known || (!other->taken.is_known && !other->modified.is_known))
        return false;
    return !(other->taken.is_known && is_same_time(&vague->modified, &other->taken)) &&
           !(other->modified.is_known && is_same_time(&vague->modified, &other->modified));
}

bool inventory_is_other_exposure(const struct inventory *a, const struct inventory *b)
{
    for (size_t i = 0; i < EXPOSURE_IDS; i++)
        if (a->exposure_ids[i] && b->exposure_ids[i] && a->exposure_ids[i] != b->exposure_ids[i])
            return true;
    return is_other_time(a, b);
}
