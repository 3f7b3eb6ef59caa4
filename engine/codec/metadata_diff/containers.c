/* What the segments of a JPEG file and the chunks of a PNG or WebP file hold, and what follows them. */
#include "codec/formats/chunks.h"
#include "codec/formats/heif_items.h"
#include "codec/metadata_diff/tags.h"

#include <stdio.h>

enum {
    DUCKY_WITH_QUALITY_ALONE = 15, /* bytes, in the segment of Photoshop's Save for Web */
    MOST_PICTURES = 256,           /* after the first, that are told apart */
    MOST_COMPRESSED_CHUNKS = 32,
    PNG_PALETTE = 3,
    PNG_ALPHA = 4,
    WEBP_ALPHA = 0x10
};

static void skip_padding(struct span *rest)
{
    while (
        rest->size > 0 && !span_has_at(*rest, 0, SPAN_OF("\xff\xd8")) &&
        (rest->bytes[0] == 0 || rest->bytes[0] == 0xff || rest->bytes[0] == '\n' || rest->bytes[0] == '\r'))
        span_take(rest, 1);
}

/* `index` is a JPEG's multi-picture index, or empty. */
static void list_trailer(struct span rest, struct span index, struct tags *tags)
{
    skip_padding(&rest);
    for (size_t i = 0; i < MOST_PICTURES && span_has_at(rest, 0, SPAN_OF("\xff\xd8\xff")); i++) {
        struct span picture = rest;
        for (uint8_t marker = 1; marker && marker != MARKER_END_OF_IMAGE;)
            marker = jpeg_take_segment(&rest).marker;
        picture.size -= rest.size;
        if (!mpf_is_preview(index, picture))
            tags_add_bytes(tags, LACKS_MEDIA, "payload", picture);
        skip_padding(&rest);
    }
    tags_add_bytes(tags, LACKS_MEDIA, "payload", rest);
}

/* The blocks that may be spread over several segments. */
struct jpeg {
    struct tags *tags;
    struct buffer extended_xmp;
    struct buffer resources;
    struct span index;
};

static void append(struct jpeg *jpeg, struct buffer *block, struct span bytes)
{
    jpeg->tags->out_of_memory |= buffer_append(block, bytes.bytes, bytes.size, NULL) != STIPPLE_OK;
}

static void end_extended_xmp(struct jpeg *jpeg)
{
    if (jpeg->extended_xmp.size > 0)
        list_xmp(span_of_buffer(&jpeg->extended_xmp), jpeg->tags);
    jpeg->extended_xmp.size = 0;
}

/* Whether a segment only says how the pixels are coded. The ICC profile is included: list_jpeg lists it. */
static bool describes_coding(struct segment segment)
{
    const struct span payload = segment.payload;
    return segment.marker < MARKER_APP0 || span_has_at(payload, 0, SPAN_OF("JFIF\0")) ||
           span_has_at(payload, 0, SPAN_OF("JFXX\0")) || span_has_at(payload, 0, SPAN_OF("AVI1")) ||
           span_has_at(payload, 0, SPAN_OF("ICC_PROFILE\0")) ||
           (segment.marker == MARKER_APP14 && span_has_at(payload, 0, SPAN_OF("Adobe"))) ||
           (span_has_at(payload, 0, SPAN_OF("Ducky")) && payload.size <= DUCKY_WITH_QUALITY_ALONE);
}

/* Metadata counts under any marker: even if no program reads it there, removing the file loses it. */
static void list_payload(struct jpeg *jpeg, struct segment segment)
{
    struct span payload = segment.payload;
    uint8_t usual_marker;
    const enum block type = jpeg_take_signature(&payload, &usual_marker);
    if (type == BLOCK_EXIF) {
        list_exif(payload, jpeg->tags);
    } else if (type == BLOCK_XMP) {
        list_xmp(payload, jpeg->tags);
    } else if (type == BLOCK_EXTENDED_XMP) {
        /* An offset of 0 starts a new packet. */
        if (span_has_at(payload, EXTENDED_XMP_HEADER - 4, SPAN_OF("\0\0\0\0")))
            end_extended_xmp(jpeg);
        append(jpeg, &jpeg->extended_xmp, span_from(payload, EXTENDED_XMP_HEADER));
    } else if (type == BLOCK_IPTC) {
        append(jpeg, &jpeg->resources, payload);
    } else if (type == BLOCK_TYPES && span_skip(&payload, SPAN_OF("MPF\0"))) {
        jpeg->index = payload;
    } else if (!describes_coding(segment)) {
        tags_add_unknown(jpeg->tags, payload);
    }
}

static void list_segment(struct jpeg *jpeg, struct segment segment)
{
    struct tags *tags = jpeg->tags;
    struct span payload = segment.payload;
    if (jpeg_is_frame(segment)) {
        tags->inventory->depth = span_take_big_endian(&payload, 1);
        tags->inventory->is_lossy = segment.marker % 4 != MARKER_LOSSLESS_FRAME % 4;
        if (span_has_at(payload, 4, SPAN_OF("\4")))
            tags_add_bytes(tags, LACKS_DEPTH, "inks", SPAN_OF("CMYK"));
    } else if (segment.marker == MARKER_COMMENT) {
        tags_add_text(tags, "comment", payload);
    } else {
        list_payload(jpeg, segment);
    }
}

void list_jpeg(struct span file, struct tags *tags)
{
    struct container container = {0};
    jpeg_parse(file, &container, NULL);
    tags->out_of_memory |= container.out_of_memory;
    tags_add_profile(tags, span_of_buffer(&container.blocks[BLOCK_ICC]));
    container_release(&container);

    struct jpeg jpeg = {.tags = tags};
    for (struct segment segment;
         (segment = jpeg_take_segment(&file)).marker && segment.marker != MARKER_END_OF_IMAGE;)
        list_segment(&jpeg, segment);
    end_extended_xmp(&jpeg);
    list_iptc(span_of_buffer(&jpeg.resources), tags);
    list_trailer(file, jpeg.index, tags);
    buffer_release(&jpeg.extended_xmp);
    buffer_release(&jpeg.resources);
}

/* An animation is one tag, so that the order and the timing of its frames count. */
static void add_animation(struct tags *tags, uint64_t hash, bool has_more_frames)
{
    if (has_more_frames)
        tags_add(tags, (struct inventory_tag){.hash = hash, .kind = LACKS_MEDIA});
}

static bool is_type_among(struct span type, const char *types)
{
    for (struct span rest = span_of_text(types); rest.size > 0; span_take(&rest, 1))
        if (type.size == 4 && span_has_at(span_take(&rest, 4), 0, type))
            return true;
    return false;
}

struct png {
    struct tags *tags;
    struct inflater inflater;
    struct container container; /* the blocks that ImageMagick repeats as text */
};

/* ImageMagick writes what it knows of a file as text, with names such as "exif:Make" and "date:create". */
static bool skip_prefix(struct span *keyword, const char *prefixes)
{
    char prefix[16];
    struct span rest = *keyword;
    const struct span start = span_take_through(&rest, ':');
    if (rest.size == 0 || start.size >= sizeof prefix)
        return false;
    snprintf(prefix, sizeof prefix, "%.*s", (int)start.size, (const char *)start.bytes);
    if (!is_listed(prefix, prefixes))
        return false;
    *keyword = rest;
    return true;
}

static bool is_repeated(const struct png *png, struct span keyword, struct span text)
{
    if (skip_prefix(&keyword, " date png jpeg icc webp heic Thumb ") ||
        span_has_at(keyword, 0, SPAN_OF("exif:thumbnail:")))
        return true;
    if (png->container.blocks[BLOCK_EXIF].size > 0 &&
        (span_is(keyword, "unknown") || skip_prefix(&keyword, " exif ")))
        return true;
    span_take_through(&keyword, ':');
    if (keyword.size == 0)
        return false;
    for (enum block type = BLOCK_XMP; type <= BLOCK_EXTENDED_XMP; type++) {
        const struct buffer *packet = &png->container.blocks[type];
        if (packet->size > 0 && packet->size <= UINT16_MAX &&
            memmem(packet->bytes, packet->size, keyword.bytes, keyword.size) &&
            memmem(packet->bytes, packet->size, text.bytes, text.size))
            return true;
    }
    return false;
}

static void list_raw_profile(struct tags *tags, struct span kind, struct span text)
{
    struct buffer bytes = {0};
    tags->out_of_memory |= !png_chunk_read_hexadecimal(text, &bytes);
    struct span block = span_of_buffer(&bytes);
    if (block.size == 0)
        tags_add_unknown(tags, text);
    else if (span_is(kind, "xmp") || span_skip(&block, SPAN_OF("http://ns.adobe.com/xap/1.0/\0")))
        list_xmp(block, tags);
    else if (span_is(kind, "exif") || span_is(kind, "APP1"))
        list_exif(block, tags);
    else if (span_is(kind, "iptc") || span_is(kind, "8bim"))
        list_iptc(block, tags);
    else if (span_is(kind, "icc") || span_is(kind, "icm"))
        tags_add_profile(tags, block);
    else if (!describes_coding((struct segment){.marker = MARKER_APP14, .payload = block}) &&
             !span_has_at(block, 0, SPAN_OF("MPF\0")))
        tags_add_unknown(tags, block);
    buffer_release(&bytes);
}

/* An iCCP chunk is laid out as zTXt is: a name, and then compressed bytes. */
static void list_png_text(struct png *png, struct span type, struct span data)
{
    const bool is_profile = span_is(type, "iCCP");
    struct span text = data, keyword = span_take_through(&text, 0);
    text = png_chunk_read_text(&png->inflater, is_profile ? 'z' : type.bytes[0], text);
    if (!text.bytes) {
        tags_add_unknown(png->tags, data);
    } else if (is_profile) {
        tags_add_profile(png->tags, text);
    } else if (span_is(keyword, "XML:com.adobe.xmp")) {
        list_xmp(text, png->tags);
    } else if (span_skip(&keyword, SPAN_OF("Raw profile type "))) {
        list_raw_profile(png->tags, keyword, text);
    } else if (!is_repeated(png, keyword, text)) {
        char name[96];
        skip_prefix(&keyword, " exif exifEX aux tiff dc xmp xap xmpMM xapMM xmpRights xapRights photoshop ");
        snprintf(name, sizeof name, "%.*s", (int)size_min(keyword.size, sizeof name),
                 (const char *)keyword.bytes);
        tags_add_text(png->tags, strcmp(name, "Creation Time") == 0 ? "DateTimeDigitized" : name, text);
    }
}

static void list_png_chunk(struct png *png, struct span type, struct span data)
{
    struct inventory *inventory = png->tags->inventory;
    if (span_is(type, "IHDR")) {
        span_take(&data, 8); /* the width and the height */
        const uint32_t depth = span_take_big_endian(&data, 1), colour = span_take_big_endian(&data, 1);
        inventory->depth = colour == PNG_PALETTE ? 8 : depth;
        inventory->has_alpha = colour & PNG_ALPHA;
    } else if (span_is(type, "tRNS")) {
        inventory->has_alpha = true;
    } else if (span_is(type, "cICP")) {
        const uint32_t primaries = span_take_big_endian(&data, 1);
        tags_add_code_points(png->tags, primaries, span_take_big_endian(&data, 1));
    } else if (is_type_among(type, "eXIf exIf")) {
        list_exif(data, png->tags);
    } else if (is_type_among(type, "tEXt zTXt iTXt iCCP")) {
        list_png_text(png, type, data);
    } else if (!is_type_among(type, "IDAT PLTE sRGB gAMA cHRM sBIT bKGD hIST sPLT pHYs tIME oFFs vpAg "
                                    "caNv orNT iDOT")) {
        tags_add_unknown(png->tags, data);
    }
}

void list_png(struct span file, struct tags *tags)
{
    struct metadata unused = {0};
    struct png png = {tags, {.chunks_left = MOST_COMPRESSED_CHUNKS}, {.metadata = &unused}};
    png_parse(file, &png.container, NULL); /* first, since a block may follow the text that repeats it */

    uint64_t animation = 0;
    bool has_more_frames = false;
    span_take(&file, PNG_SIGNATURE_SIZE);
    for (struct span type, data; png_take_chunk(&file, &type, &data);) {
        has_more_frames |= span_is(type, "fdAT");
        if (is_type_among(type, "acTL fcTL fdAT"))
            animation = tags_hash(animation, data);
        else
            list_png_chunk(&png, type, data);
    }
    add_animation(tags, animation, has_more_frames);
    list_trailer(file, (struct span){0}, tags);
    tags->out_of_memory |= png.inflater.out_of_memory || png.container.out_of_memory;
    buffer_release(&png.inflater.bytes);
    container_release(&png.container);
}

static void list_webp_chunk(struct tags *tags, struct span type, struct span data)
{
    struct inventory *inventory = tags->inventory;
    if (span_is(type, "EXIF"))
        list_exif(data, tags);
    else if (span_has_at(type, 0, SPAN_OF("XMP"))) /* which ImageMagick ends with a zero */
        list_xmp(data, tags);
    else if (span_is(type, "ICCP"))
        tags_add_profile(tags, data);
    else if (span_is(type, "VP8X"))
        inventory->has_alpha |= data.size > 0 && data.bytes[0] & WEBP_ALPHA;
    else if (span_is(type, "VP8L"))
        inventory->has_alpha |= data.size > 4 && data.bytes[4] & WEBP_ALPHA;
    else if (span_is(type, "ALPH"))
        inventory->has_alpha = true;
    else if (span_is(type, "VP8 "))
        inventory->is_lossy = true;
    else if (span_is(type, "ANMF")) /* whose own chunks follow its place and its timing */
        inventory->is_lossy |= !span_has_at(data, 16, SPAN_OF("VP8L"));
    else if (!span_is(type, "ANIM"))
        tags_add_unknown(tags, data);
}

void list_webp(struct span file, struct tags *tags)
{
    span_take(&file, 4);
    struct span chunks = span_take(&file, span_take_little_endian(&file, 4));
    span_take(&chunks, 4);
    uint64_t animation = 0;
    size_t frames = 0;
    for (struct span type, data; webp_take_chunk(&chunks, &type, &data);) {
        frames += span_is(type, "ANMF");
        if (is_type_among(type, "ANIM ANMF"))
            animation = tags_hash(animation, data);
        list_webp_chunk(tags, type, data);
    }
    add_animation(tags, animation, frames > 1);
    list_trailer(file, (struct span){0}, tags);
}

/* What the items and boxes of a HEIF file hold. */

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
    struct tags *tags;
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
        reading->tags->inventory->has_alpha |= role == ROLE_MAIN;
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

static void list_property(struct tags *tags, struct box property)
{
    struct span contents = property.contents;
    tags->inventory->depth = (unsigned)size_max(tags->inventory->depth, depth_of(property));
    if (span_is(property.type, "udes")) {
        span_take(&contents, 4);
        span_take_through(&contents, 0); /* the language */
        tags_add_text(tags, "description", contents);
    } else if (span_is(property.type, "colr") && span_is(span_take(&contents, 4), "nclx")) {
        const uint32_t primaries = span_take_big_endian(&contents, 2);
        tags_add_code_points(tags, primaries, span_take_big_endian(&contents, 2));
    } else if (span_is(property.type, "colr")) {
        tags_add_profile(tags, contents);
    }
}

/* Tiles share their properties, so each is listed once. */
static void list_properties(struct reading *reading)
{
    const struct items *items = &reading->items;
    bool *is_listed_already = array_zeroed(items->property_count, sizeof(bool));
    reading->tags->out_of_memory |= !is_listed_already;
    for (size_t i = 0; is_listed_already && i < items->count; i++)
        for (struct span links = items->all[i].links; reading->roles[i] == ROLE_MAIN && links.size > 0;) {
            const struct property *property = items_take_property(items, &items->all[i], &links);
            if (property && !is_listed_already[property - items->properties]) {
                is_listed_already[property - items->properties] = true;
                list_property(reading->tags, property->box);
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
    struct tags *tags = reading->tags;
    reading->data.size = 0;
    for (struct span extents = item->extents; extents.size > 0 && !is_overused(reading);) {
        const struct span piece = items_take_extent(&reading->items, item, &extents);
        reading->bytes_used += piece.size + 1;
        if (role == ROLE_OTHER)
            tags->out_of_memory |= buffer_append(&reading->data, piece.bytes, piece.size, NULL) != STIPPLE_OK;
    }
    struct span data = span_of_buffer(&reading->data);
    if (data.size == 0)
        return;
    if (span_is(item->type, "Exif")) {
        span_take(&data, span_take_big_endian(&data, 4));
        list_exif(data, tags);
    } else if (span_is(item->type, "iptc")) {
        list_iptc(data, tags);
    } else if (span_is(item->type, "mime") && span_has_at(data, 0, SPAN_OF("<"))) {
        list_xmp(data, tags);
    } else if (span_is(item->type, "mime") || span_is(item->type, "uri ")) {
        tags_add_unknown(tags, data);
    } else {
        tags_add_bytes(tags, LACKS_MEDIA, "payload", data);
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
            tags_add_bytes(reading->tags, LACKS_MEDIA, "payload",
                           (struct span){from_here.bytes, from_here.size - rest.size});
    }
    if (media_size > reading->bytes_used + SPARE_BYTES || is_overused(reading) ||
        box_find(reading->items.file, "moov").contents.size > 0)
        tags_add_bytes(reading->tags, LACKS_MEDIA, "payload", reading->items.file);
}

void list_heif(struct span file, struct tags *tags)
{
    struct reading reading = {.tags = tags};
    const struct items *items = &reading.items;
    tags->inventory->is_lossy = true;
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
        tags->out_of_memory = true;
    }
    free(reading.roles);
    buffer_release(&reading.data);
    items_release(&reading.items);
}
