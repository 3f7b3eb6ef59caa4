/* libpng reaches the chunks after the pixels only by decoding them, so the chunks are walked here. */
#include "codec/png/chunks.h"

#include <ctype.h>
#include <stipple/limits.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHECKSUM_SIZE = 4,
    INFLATE_STEP = 16384,
    MOST_PACKED_CHUNKS = 8 /* that are unpacked, so that a file full of them cannot take long */
};

/* ImageMagick and Exiv2 keep metadata in text chunks, in hexadecimal. */
static const struct text_chunk {
    const char *keyword;
    enum part part;
    bool is_hexadecimal;
} text_chunks[] = {
    {"XML:com.adobe.xmp", PART_XMP, false},     {"Raw profile type xmp", PART_EXTENDED_XMP, true},
    {"Raw profile type exif", PART_EXIF, true}, {"Raw profile type APP1", PART_EXIF, true},
    {"Raw profile type iptc", PART_IPTC, true}, {"Raw profile type 8bim", PART_IPTC, true},
};

struct walk {
    struct parts *parts;
    struct unpacker unpacker;
};

/* Gives nothing if the stream is damaged or too large. */
static struct span unpack(struct unpacker *unpacker, struct span packed)
{
    if (unpacker->chunks_left == 0)
        return (struct span){0};
    unpacker->chunks_left--;
    struct buffer *out = &unpacker->bytes;
    z_stream stream = {.next_in = packed.bytes, .avail_in = (uInt)packed.size};
    int result = inflateInit(&stream);
    for (out->size = 0; result == Z_OK && out->size <= STIPPLE_MAX_METADATA_BYTES;
         out->size = stream.total_out) {
        if (buffer_reserve(out, INFLATE_STEP, NULL) != STIPPLE_OK) {
            result = Z_MEM_ERROR;
            break;
        }
        stream.next_out = out->bytes + out->size;
        stream.avail_out = INFLATE_STEP;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    unpacker->out_of_memory |= result == Z_MEM_ERROR;
    return result == Z_STREAM_END ? span_of_buffer(out) : (struct span){0};
}

/* The digits follow an empty line, a line with a name and a line with a size. */
bool chunks_read_hexadecimal(struct span text, struct buffer *out)
{
    for (int line = 0; line < 3; line++)
        span_take_through(&text, '\n');
    uint8_t *bytes = array_zeroed(text.size / 2 + 1, 1);
    size_t digits = 0;
    for (size_t i = 0; bytes && i < text.size; i++) {
        const int digit = text.bytes[i];
        if (isxdigit(digit)) {
            bytes[digits / 2] =
                (uint8_t)(bytes[digits / 2] << 4 | (digit <= '9' ? digit - '0' : (digit & 7) + 9));
            digits++;
        }
    }
    *out = (struct buffer){bytes, digits / 2, digits / 2};
    return bytes != NULL;
}

static void add_hexadecimal(struct parts *parts, enum part part, struct span text)
{
    struct buffer bytes;
    parts->out_of_memory |= !chunks_read_hexadecimal(text, &bytes);
    parts_add(parts, part, span_of_buffer(&bytes));
    buffer_release(&bytes);
}

static const struct text_chunk *find_text_chunk(struct span keyword)
{
    for (size_t i = 0; i < COUNT_OF(text_chunks); i++)
        if (span_is(keyword, text_chunks[i].keyword))
            return &text_chunks[i];
    return NULL;
}

struct span chunks_read_text(struct unpacker *unpacker, uint8_t kind, struct span text)
{
    const bool is_packed = kind == 'z' || (kind == 'i' && span_take_big_endian(&text, 1));
    if (kind != 't')
        span_take(&text, 1); /* the method of compression */
    for (int field = 0; kind == 'i' && field < 2; field++)
        span_take_through(&text, 0); /* the language, and the translated keyword */
    return is_packed ? unpack(unpacker, text) : text;
}

static void add_text(struct walk *walk, uint8_t kind, struct span text)
{
    const struct text_chunk *known = find_text_chunk(span_take_through(&text, 0));
    if (!known || !parts_want(walk->parts, known->part) || walk->parts->blocks[known->part].size > 0)
        return;
    text = chunks_read_text(&walk->unpacker, kind, text);
    if (known->is_hexadecimal)
        add_hexadecimal(walk->parts, known->part, text);
    else
        parts_add(walk->parts, known->part, text);
}

static void add_chunk(struct walk *walk, struct span type, struct span data)
{
    if (span_is(type, "IDAT") || span_is(type, "fdAT")) {
        parts_add_picture(walk->parts, data); /* however it is split into chunks */
    } else if (span_is(type, "IHDR") || span_is(type, "PLTE") || span_is(type, "tRNS")) {
        parts_add_picture(walk->parts, type);
        parts_add_picture(walk->parts, data);
    } else if (span_is(type, "eXIf")) {
        parts_add(walk->parts, PART_EXIF, data);
    } else if (span_is(type, "iCCP") && parts_want(walk->parts, PART_ICC)) {
        span_take_through(&data, 0);
        span_take(&data, 1);
        parts_add(walk->parts, PART_ICC, unpack(&walk->unpacker, data));
    } else if (span_is(type, "tEXt") || span_is(type, "zTXt") || span_is(type, "iTXt")) {
        add_text(walk, type.bytes[0], data);
    }
}

bool chunks_take(struct span *rest, struct span *type, struct span *data)
{
    const uint32_t size = span_take_big_endian(rest, 4);
    *type = span_take(rest, 4);
    *data = span_take(rest, span_is(*type, "IEND") ? 0 : size);
    span_take(rest, CHECKSUM_SIZE);
    return type->size == 4 && !span_is(*type, "IEND");
}

stipple_status chunks_find_parts(struct span file, struct parts *parts, stipple_error *error)
{
    (void)error;
    struct walk walk = {parts, {.chunks_left = MOST_PACKED_CHUNKS}};
    span_take(&file, PNG_SIGNATURE_SIZE);
    for (struct span type, data; chunks_take(&file, &type, &data);)
        add_chunk(&walk, type, data);
    parts->out_of_memory |= walk.unpacker.out_of_memory;
    buffer_release(&walk.unpacker.bytes);
    return STIPPLE_OK;
}
