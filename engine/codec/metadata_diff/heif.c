/* What the items and boxes of a HEIF file hold. */
#include "codec/formats/heif_items.h"
#include "codec/metadata_diff/sources.h"

enum {
    DEEPEST = 8,
    SPARE_BYTES = 256 /* of media data that no item uses, as padding leaves */
};

enum role {
    ROLE_OTHER,
    ROLE_MAIN,
    ROLE_ALPHA,
    ROLE_THUMBNAIL
};

struct reading {
    struct facts *facts;
    struct items items;
    uint8_t *roles; /* of each item */
    struct buffer data;
    uint64_t bytes_used;
};

/* NOLINTNEXTLINE(misc-no-recursion) */
static void give_role(struct reading *reading, const struct item *item, enum role role, size_t depth)
{
    const struct items *items = &reading->items;
    if (!item || depth > DEEPEST || reading->roles[item - items->all] != ROLE_OTHER)
        return;
    reading->roles[item - items->all] = (uint8_t)role;
    struct span ids = item->sources;
    if (span_is(item->type, "tmap")) /* whose second source is a gain map */
        ids.size = size_min(ids.size, items->id_size);
    while (ids.size > 0)
        give_role(reading, items_find(items, span_take_big_endian(&ids, items->id_size)), role, depth + 1);
    if (item->alpha) {
        reading->facts->inventory->has_alpha |= role == ROLE_MAIN;
        give_role(reading, items_find(items, item->alpha), role == ROLE_MAIN ? ROLE_ALPHA : role, depth + 1);
    }
}

static unsigned depth_of(struct box property)
{
    const struct span bytes = property.contents;
    if (span_is(property.type, "pixi") && bytes.size > 5)
        return bytes.bytes[5];
    if (span_is(property.type, "hvcC") && bytes.size > 17)
        return 8 + (bytes.bytes[17] & 7U);
    if (span_is(property.type, "av1C") && bytes.size > 2 && bytes.bytes[2] & 0x40)
        return bytes.bytes[2] & 0x20 ? 12 : 10;
    return 0;
}

static void list_property(struct facts *facts, struct box property)
{
    struct span contents = property.contents;
    facts->inventory->depth = (unsigned)size_max(facts->inventory->depth, depth_of(property));
    if (span_is(property.type, "udes")) {
        span_take(&contents, 4);
        span_take_through(&contents, 0); /* the language */
        facts_add_text(facts, "description", contents);
    } else if (span_is(property.type, "colr") && span_is(span_take(&contents, 4), "nclx")) {
        const uint32_t primaries = span_take_big_endian(&contents, 2);
        facts_add_code_points(facts, primaries, span_take_big_endian(&contents, 2));
    } else if (span_is(property.type, "colr")) {
        facts_add_profile(facts, contents);
    }
}

/* Tiles share their properties, so each is listed once. */
static void list_properties(struct reading *reading)
{
    const struct items *items = &reading->items;
    bool *is_listed_already = array_zeroed(items->property_count, sizeof(bool));
    reading->facts->out_of_memory |= !is_listed_already;
    for (size_t i = 0; is_listed_already && i < items->count; i++)
        for (struct span links = items->all[i].links; reading->roles[i] == ROLE_MAIN && links.size > 0;) {
            const struct property *property = items_take_property(items, &items->all[i], &links);
            if (property && !is_listed_already[property - items->properties]) {
                is_listed_already[property - items->properties] = true;
                list_property(reading->facts, property->box);
            }
        }
    free(is_listed_already);
}

static bool is_overused(const struct reading *reading)
{
    return reading->bytes_used > 2 * (uint64_t)reading->items.file.size;
}

static void list_item(struct reading *reading, const struct item *item, enum role role)
{
    struct facts *facts = reading->facts;
    reading->data.size = 0;
    for (struct span extents = item->extents; extents.size > 0 && !is_overused(reading);) {
        const struct span piece = items_take_extent(&reading->items, item, &extents);
        reading->bytes_used += piece.size + 1;
        if (role == ROLE_OTHER)
            facts->out_of_memory |=
                buffer_append(&reading->data, piece.bytes, piece.size, NULL) != STIPPLE_OK;
    }
    struct span data = span_of_buffer(&reading->data);
    if (data.size == 0)
        return;
    if (span_is(item->type, "Exif")) {
        span_take(&data, span_take_big_endian(&data, 4));
        list_exif(data, facts);
    } else if (span_is(item->type, "iptc")) {
        list_iptc(data, facts);
    } else if (span_is(item->type, "mime") && span_has_at(data, 0, SPAN_OF("<"))) {
        list_xmp(data, facts);
    } else if (span_is(item->type, "mime") || span_is(item->type, "uri ")) {
        facts_add_unknown(facts, data);
    } else {
        facts_add_bytes(facts, LACKS_MEDIA, "payload", data);
    }
}

/* The frames of a sequence lie among the items' data, and so may a video that nothing points to. */
static void list_boxes(struct reading *reading)
{
    struct span rest = reading->items.file;
    uint64_t media_size = 0;
    while (rest.size > 0) {
        const struct span from_here = rest;
        const struct box box = box_take(&rest);
        if (span_is(box.type, "mdat"))
            media_size += box.contents.size;
        else if (!span_is(box.type, "ftyp") && !span_is(box.type, "meta") &&
                 !(span_is(box.type, "free") && box.contents.size <= SPARE_BYTES))
            facts_add_bytes(reading->facts, LACKS_MEDIA, "payload",
                            (struct span){from_here.bytes, from_here.size - rest.size});
    }
    if (media_size > reading->bytes_used + SPARE_BYTES || is_overused(reading) ||
        box_find(reading->items.file, "moov").contents.size > 0)
        facts_add_bytes(reading->facts, LACKS_MEDIA, "payload", reading->items.file);
}

void list_heif(struct span file, struct facts *facts)
{
    struct reading reading = {.facts = facts};
    const struct items *items = &reading.items;
    facts->inventory->is_lossy = true;
    if (items_read(file, &reading.items, NULL) == STIPPLE_OK &&
        (reading.roles = array_zeroed(items->count, 1))) {
        give_role(&reading, items_find(items, items->primary), ROLE_MAIN, 0);
        for (size_t i = 0; i < items->count; i++)
            if (items->all[i].is_thumbnail)
                give_role(&reading, &items->all[i], ROLE_THUMBNAIL, 0);
        list_properties(&reading);
        for (size_t i = 0; i < items->count; i++)
            list_item(&reading, &items->all[i], (enum role)reading.roles[i]);
        list_boxes(&reading);
    } else {
        facts->out_of_memory = true;
    }
    free(reading.roles);
    buffer_release(&reading.data);
    items_release(&reading.items);
}
