/* Reading and writing PNG. */
#include "codec/codec.h"
#include "codec/format.h"
#include "codec/formats/chunks.h"

#include <stipple/limits.h>

#include <ctype.h>
#include <png.h>
#include <string.h>

/* libpng reaches the chunks after the pixels only by decoding them, so the chunks are walked here. */

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHECKSUM_SIZE = 4,
    INFLATE_STEP = 16384,
    MOST_COMPRESSED_CHUNKS = 8 /* that are unpacked, so that a file full of them cannot take long */
};

/* ImageMagick and Exiv2 keep metadata in text chunks, in hexadecimal. */
static const struct text_chunk {
    const char *keyword;
    enum block type;
    bool is_hexadecimal;
} text_chunks[] = {
    {"XML:com.adobe.xmp", BLOCK_XMP, false},     {"Raw profile type xmp", BLOCK_EXTENDED_XMP, true},
    {"Raw profile type exif", BLOCK_EXIF, true}, {"Raw profile type APP1", BLOCK_EXIF, true},
    {"Raw profile type iptc", BLOCK_IPTC, true}, {"Raw profile type 8bim", BLOCK_IPTC, true},
};

struct walk {
    struct container *container;
    struct inflater inflater;
};

/* Gives nothing if the stream is damaged or too large. */
static struct span decompress(struct inflater *inflater, struct span packed)
{
    if (inflater->chunks_left == 0)
        return (struct span){0};
    inflater->chunks_left--;
    struct buffer *out = &inflater->bytes;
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
    inflater->out_of_memory |= result == Z_MEM_ERROR;
    return result == Z_STREAM_END ? span_of_buffer(out) : (struct span){0};
}

/* The digits follow an empty line, a line with a name and a line with a size. */
bool png_chunk_read_hexadecimal(struct span text, struct buffer *out)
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

static void add_hexadecimal(struct container *container, enum block type, struct span text)
{
    struct buffer bytes;
    container->out_of_memory |= !png_chunk_read_hexadecimal(text, &bytes);
    container_add(container, type, span_of_buffer(&bytes));
    buffer_release(&bytes);
}

static const struct text_chunk *find_text_chunk(struct span keyword)
{
    for (size_t i = 0; i < COUNT_OF(text_chunks); i++)
        if (span_is(keyword, text_chunks[i].keyword))
            return &text_chunks[i];
    return NULL;
}

struct span png_chunk_read_text(struct inflater *inflater, uint8_t kind, struct span text)
{
    const bool is_compressed = kind == 'z' || (kind == 'i' && span_take_big_endian(&text, 1));
    if (kind != 't')
        span_take(&text, 1); /* the method of compression */
    for (int field = 0; kind == 'i' && field < 2; field++)
        span_take_through(&text, 0); /* the language, and the translated keyword */
    return is_compressed ? decompress(inflater, text) : text;
}

static void add_text(struct walk *walk, uint8_t kind, struct span text)
{
    const struct text_chunk *known = find_text_chunk(span_take_through(&text, 0));
    if (!known || !container_wants(walk->container, known->type) ||
        walk->container->blocks[known->type].size > 0)
        return;
    text = png_chunk_read_text(&walk->inflater, kind, text);
    if (known->is_hexadecimal)
        add_hexadecimal(walk->container, known->type, text);
    else
        container_add(walk->container, known->type, text);
}

static void add_chunk(struct walk *walk, struct span type, struct span data)
{
    if (span_is(type, "IDAT") || span_is(type, "fdAT")) {
        container_hash(walk->container, data); /* however it is split into chunks */
    } else if (span_is(type, "IHDR") || span_is(type, "PLTE") || span_is(type, "tRNS")) {
        container_hash(walk->container, type);
        container_hash(walk->container, data);
    } else if (span_is(type, "eXIf")) {
        container_add(walk->container, BLOCK_EXIF, data);
    } else if (span_is(type, "iCCP") && container_wants(walk->container, BLOCK_ICC)) {
        span_take_through(&data, 0);
        span_take(&data, 1);
        container_add(walk->container, BLOCK_ICC, decompress(&walk->inflater, data));
    } else if (span_is(type, "tEXt") || span_is(type, "zTXt") || span_is(type, "iTXt")) {
        add_text(walk, type.bytes[0], data);
    }
}

bool png_take_chunk(struct span *rest, struct span *type, struct span *data)
{
    const uint32_t size = span_take_big_endian(rest, 4);
    *type = span_take(rest, 4);
    *data = span_take(rest, span_is(*type, "IEND") ? 0 : size);
    span_take(rest, CHECKSUM_SIZE);
    return type->size == 4 && !span_is(*type, "IEND");
}

stipple_status png_parse(struct span file, struct container *container, stipple_error *error)
{
    (void)error;
    struct walk walk = {container, {.chunks_left = MOST_COMPRESSED_CHUNKS}};
    span_take(&file, PNG_SIGNATURE_SIZE);
    for (struct span type, data; png_take_chunk(&file, &type, &data);)
        add_chunk(&walk, type, data);
    container->out_of_memory |= walk.inflater.out_of_memory;
    buffer_release(&walk.inflater.bytes);
    return STIPPLE_OK;
}

/* PNG through libpng's classic interface, which leaves the stored levels alone, as JPEG decoders do. */

enum {
    MOST_INTERLACED_BYTES = 64 << 20
};

struct decoder {
    png_structp png;
    png_infop info;
    struct span unread;
    uint8_t *rows;
    bool out_of_memory;
    stipple_error *error;
};

static void escape(png_structp png, const char *message)
{
    const struct decoder *decoder = png_get_error_ptr(png);
    stipple_error_write(decoder->error, STIPPLE_DAMAGED, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

/* libpng's errors carry no code, so this records a failed allocation, to tell it from damage. */
static void *allocate(png_structp png, png_alloc_size_t size)
{
    void *memory = malloc(size);
    ((struct decoder *)png_get_mem_ptr(png))->out_of_memory |= !memory;
    return memory;
}

static void read_bytes(png_structp png, png_bytep out, size_t size)
{
    struct decoder *decoder = png_get_io_ptr(png);
    if (size > decoder->unread.size)
        png_error(png, "it is truncated: the file ends before the picture does");
    memcpy(out, span_take(&decoder->unread, size).bytes, size);
}

/*
 * Each pass of an interlaced file adds to every row. Where they are too many to hold, the odd rows, which
 * the last pass brings whole, stand in for the even ones too.
 */
static stipple_status read_rows(struct decoder *decoder, struct sink *sink, int passes, stipple_error *error)
{
    const size_t row_size = png_get_rowbytes(decoder->png, decoder->info);
    const size_t channels = png_get_channels(decoder->png, decoder->info);
    if ((channels != 3 && channels != 4) || row_size != sink->width * channels)
        return FAIL(error, STIPPLE_UNSUPPORTED, "this libpng cannot give the PNG as 8-bit RGB");
    const bool odd_only = passes > 1 && (uint64_t)row_size * sink->height > MOST_INTERLACED_BYTES &&
                          sink->resizer.image.height <= sink->height / 4;
    const size_t held = passes > 1 && !odd_only ? sink->height : 1;
    TRY(sink_reserve(sink, (uint64_t)held * row_size, error));
    if (!(decoder->rows = array_zeroed(held, row_size)))
        return FAIL_NO_MEMORY(error);

    for (int pass = 1; pass <= passes; pass++)
        for (size_t y = 0; y < sink->height; y++) {
            uint8_t *row = decoder->rows + y % held * row_size;
            png_read_row(decoder->png, row, NULL);
            if (pass == passes && odd_only && y == 1)
                sink_push_row(sink, row, channels);
            if (pass == passes && (!odd_only || y > 0))
                sink_push_row(sink, row, channels);
        }
    return STIPPLE_OK;
}

static stipple_status read_picture(struct decoder *decoder, struct sink *sink, stipple_error *error)
{
    png_structp png = decoder->png;
    png_set_read_fn(png, decoder, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);         /* the sink has its own */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skips all metadata */
#ifdef PNG_IGNORE_ADLER32 /* libpng 1.6.41 and later have it only if built to */
    png_set_option(png, PNG_IGNORE_ADLER32, PNG_OPTION_ON); /* each chunk has a checksum too */
#endif
    png_read_info(png, decoder->info);
    TRY(sink_set_size(sink, png_get_image_width(png, decoder->info), png_get_image_height(png, decoder->info),
                      error));
    TRY(sink_start(sink, sink->width, sink->height, 1, error));

    png_set_expand(png);
    png_set_scale_16(png);
    png_set_gray_to_rgb(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, decoder->info);
    return read_rows(decoder, sink, passes, error);
}

static stipple_status read_guarded(struct decoder *decoder, struct sink *sink, stipple_error *error)
{
    if (!decoder->info)
        return FAIL_NO_MEMORY(error);
    if (setjmp(png_jmpbuf(decoder->png)))
        return decoder->out_of_memory ? FAIL_NO_MEMORY(error) : STIPPLE_DAMAGED;
    return read_picture(decoder, sink, error);
}

static stipple_status decode(struct span file, struct sink *sink, stipple_error *error)
{
    struct decoder decoder = {.unread = file, .error = error};
    decoder.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &decoder, escape, ignore_warning, &decoder,
                                           allocate, NULL);
    decoder.info = png_create_info_struct(decoder.png);
    const stipple_status status = read_guarded(&decoder, sink, error);
    png_destroy_read_struct(&decoder.png, &decoder.info, NULL);
    free(decoder.rows);
    return status;
}

const struct reader reader_png = {png_parse, decode, NULL};

/* Writing PNG. */

enum {
    HEADER_SIZE = 33 /* the signature and IHDR */
};

/* A tEXt chunk with its size and checksum, since libpng's simple writer cannot add one. */
static const char maker[] = "\0\0\0\x10tEXtSoftware\0stipple\xa7\x41\x50\xf3";
#define MAKER_SIZE (sizeof maker - 1)

bool codec_is_own_png(const uint8_t *head, size_t size)
{
    return size >= HEADER_SIZE + MAKER_SIZE && memcmp(head + HEADER_SIZE, maker, MAKER_SIZE) == 0;
}

stipple_status codec_encode_png(const struct image *image, struct buffer *png, stipple_error *error)
{
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = image->width,
                        .height = image->height,
                        .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
    png->size = 0;
    TRY(buffer_reserve(png, size + MAKER_SIZE, error));
    if (!png_image_write_to_memory(&header, png->bytes + MAKER_SIZE, &size, 0, image->rgb, 0, NULL))
        return FAIL(error, STIPPLE_INVALID, "cannot write a PNG: %s", header.message);
    memmove(png->bytes, png->bytes + MAKER_SIZE, HEADER_SIZE);
    memcpy(png->bytes + HEADER_SIZE, maker, MAKER_SIZE);
    png->size = size + MAKER_SIZE;
    return STIPPLE_OK;
}
