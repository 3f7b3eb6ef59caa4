/* Walking a JPEG's marker segments, to find its metadata and to hash its picture without decoding it. */
#include "codec/formats/chunks.h"

enum {
    MARKER_FIRST_FRAME = 0xc0,
    MARKER_FIRST_RESTART = 0xd0,
    MARKER_APP1 = 0xe1,
    MARKER_APP2 = 0xe2,
    MARKER_APP13 = 0xed,
    MOST_PROFILE_PIECES = 256,
    BLANK_PIXELS_A_BYTE = 16, /* the usual tables give over twice as many */
    BLANK_SPARE_BYTES = 4096
};

/* Stuffed zeros, fill bytes and restart markers all belong to the coded data. */
static bool starts_segment(uint8_t code)
{
    return code >= MARKER_FIRST_FRAME && code != 0xff &&
           (code < MARKER_FIRST_RESTART || code >= MARKER_START_OF_IMAGE);
}

static size_t find_marker(struct span rest)
{
    for (size_t at = 0; at + 1 < rest.size; at++) {
        const uint8_t *found = memchr(rest.bytes + at, 0xff, rest.size - 1 - at);
        if (!found)
            break;
        at = (size_t)(found - rest.bytes);
        if (starts_segment(found[1]))
            return at;
    }
    return rest.size;
}

struct segment jpeg_take_segment(struct span *rest)
{
    struct segment segment = {.before = span_take(rest, find_marker(*rest))};
    segment.whole = *rest;
    segment.marker = (uint8_t)span_take_big_endian(rest, 2);
    if (segment.marker != MARKER_START_OF_IMAGE && segment.marker != MARKER_END_OF_IMAGE)
        segment.payload = span_take(rest, size_max(span_take_big_endian(rest, 2), 2) - 2);
    segment.whole.size -= rest->size;
    return segment;
}

bool jpeg_has_end(struct span file)
{
    for (uint8_t marker; (marker = jpeg_take_segment(&file).marker) != 0;)
        if (marker == MARKER_END_OF_IMAGE)
            return true;
    return false;
}

/* Three markers among those of frames stand for tables or are reserved. */
bool jpeg_is_frame(struct segment segment)
{
    return segment.marker >> 4 == MARKER_FIRST_FRAME >> 4 &&
           (segment.marker == MARKER_FIRST_FRAME || segment.marker % 4 != 0);
}

bool jpeg_may_be_blank(struct span file)
{
    uint64_t pixels = 0;
    for (struct segment segment; (segment = jpeg_take_segment(&file)).marker != 0;) {
        if (segment.marker == MARKER_START_OF_SCAN)
            return file.size <= pixels / BLANK_PIXELS_A_BYTE + BLANK_SPARE_BYTES;
        if (jpeg_is_frame(segment)) {
            span_take(&segment.payload, 1); /* its precision */
            pixels = span_take_big_endian(&segment.payload, 2);
            pixels *= span_take_big_endian(&segment.payload, 2);
        }
    }
    return false;
}

enum block jpeg_take_signature(struct span *payload, uint8_t *usual_marker)
{
    const struct {
        struct span text;
        uint8_t marker;
        enum block type;
    } signatures[] = {
        {SPAN_OF("Exif\0"), MARKER_APP1, BLOCK_EXIF},
        {SPAN_OF("http://ns.adobe.com/xap/1.0/\0"), MARKER_APP1, BLOCK_XMP},
        {SPAN_OF("http://ns.adobe.com/xmp/extension/\0"), MARKER_APP1, BLOCK_EXTENDED_XMP},
        {SPAN_OF("ICC_PROFILE\0"), MARKER_APP2, BLOCK_ICC},
        {SPAN_OF("Photoshop 3.0\0"), MARKER_APP13, BLOCK_IPTC},
    };
    *usual_marker = 0;
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (span_skip(payload, signatures[i].text)) {
            span_take(payload, signatures[i].type == BLOCK_EXIF); /* its byte of padding, of any value */
            *usual_marker = signatures[i].marker;
            return signatures[i].type;
        }
    return BLOCK_TYPES;
}

static void add_metadata(struct segment segment, struct container *container, struct span *profile_pieces)
{
    struct span payload = segment.payload;
    uint8_t usual_marker;
    const enum block type = jpeg_take_signature(&payload, &usual_marker);
    if (type == BLOCK_TYPES || segment.marker != usual_marker)
        return;
    if (type == BLOCK_ICC) {
        const uint32_t number = span_take_big_endian(&payload, 1);
        profile_pieces[number] = span_from(payload, 1); /* after the count of pieces */
    } else if (type == BLOCK_EXTENDED_XMP) {
        container_add(container, type, span_from(payload, EXTENDED_XMP_HEADER));
    } else {
        const bool is_second_packet = type == BLOCK_XMP && container->blocks[BLOCK_XMP].size > 0;
        container_add(container, is_second_packet ? BLOCK_EXTENDED_XMP : type, payload);
    }
}

static bool is_adobe(struct segment segment)
{
    return segment.marker == MARKER_APP14 && span_has_at(segment.payload, 0, SPAN_OF("Adobe"));
}

/* Adobe's segment says how colour is coded. Its usual value, YCbCr, is also the default. */
static bool changes_colour(struct segment segment)
{
    return is_adobe(segment) && !span_has_at(segment.payload, 11, SPAN_OF("\1"));
}

/* Segments that mean YCbCr are left out of the hash, and so matter only where something else says RGB. */
struct colour_signs {
    bool has_jfif;
    bool adobe_says_ycbcr;
    bool adobe_says_rgb;
    bool is_named_rgb;
    bool is_colour;
};

static void note_colour(struct segment segment, struct colour_signs *signs)
{
    const struct span payload = segment.payload;
    signs->has_jfif |= segment.marker == MARKER_APP0 && span_has_at(payload, 0, SPAN_OF("JFIF\0"));
    signs->adobe_says_ycbcr |= is_adobe(segment) && !changes_colour(segment);
    signs->adobe_says_rgb |= is_adobe(segment) && span_has_at(payload, 11, SPAN_OF("\0"));
    if (jpeg_is_frame(segment)) {
        signs->is_colour = span_has_at(payload, 5, SPAN_OF("\3"));
        signs->is_named_rgb = span_has_at(payload, 6, SPAN_OF("R")) &&
                              span_has_at(payload, 9, SPAN_OF("G")) && span_has_at(payload, 12, SPAN_OF("B"));
    }
}

static bool overrules_rgb(struct colour_signs signs)
{
    return signs.is_colour && (signs.is_named_rgb || signs.adobe_says_rgb) &&
           (signs.has_jfif || signs.adobe_says_ycbcr);
}

/* What follows the end marker, such as a gain map or a motion photo's video, is no part of the picture. */
stipple_status jpeg_parse(struct span file, struct container *container, stipple_error *error)
{
    (void)error;
    struct span profile_pieces[MOST_PROFILE_PIECES] = {{0}};
    struct colour_signs signs = {0};
    for (bool in_scan = false, in_header = true; in_header || container->picture;) {
        const struct segment segment = jpeg_take_segment(&file);
        if (in_scan)
            container_hash(container, segment.before);
        if (!segment.marker || segment.marker == MARKER_END_OF_IMAGE)
            break;
        if (segment.marker < MARKER_APP0 || changes_colour(segment))
            container_hash(container, segment.whole);
        else if (in_header)
            add_metadata(segment, container, profile_pieces);
        if (in_header)
            note_colour(segment, &signs);
        in_scan = segment.marker == MARKER_START_OF_SCAN;
        in_header = in_header && !in_scan;
    }
    if (overrules_rgb(signs))
        container_hash(container, SPAN_OF("YCbCr"));
    for (size_t i = 0; i < MOST_PROFILE_PIECES; i++)
        if (profile_pieces[i].size > 0)
            container_add(container, BLOCK_ICC, profile_pieces[i]);
    return STIPPLE_OK;
}
