/* Identifying a format by its signature, or by its contents where several formats share a container. */
#include "codec/format.h"

#include "codec/metadata/metadata.h"

#ifdef STIPPLE_WEBP_LIBRARY
#define WEBP &reader_webp
#else
#define WEBP NULL
#endif
#ifdef STIPPLE_HEIF_LIBRARY
#define HEIF &reader_heif
#else
#define HEIF NULL
#endif
#ifdef STIPPLE_RAW_LIBRARY
#define RAW &reader_raw
#else
#define RAW NULL
#endif

#define TAG_DNG_VERSION 0xc612
#define PATTERN(literal) literal, sizeof(literal) - 1

/* In a pattern, a dot stands for any byte. */
struct signature {
    const char *pattern;
    size_t size;
    struct format format;
};

static const struct signature file_starts[] = {
    {PATTERN("\xff\xd8\xff"), {"jpeg", &reader_jpeg}},
    {PATTERN("\x89PNG"), {"png", &reader_png}},
    {PATTERN("........\0\0\0\rIHDR"), {"png", &reader_png}}, /* with a damaged signature */
    {PATTERN("RIFF....WEBP"), {"webp", WEBP}},
    {PATTERN("II*\0....CR\2"), {"raw", RAW}},  /* Canon CR2 */
    {PATTERN("II....HEAPCCDR"), {"raw", RAW}}, /* Canon CRW */
    {PATTERN("II*\0....IIII"), {"raw", RAW}},  /* Phase One */
    {PATTERN("FUJIFILMCCD-RAW"), {"raw", RAW}},
    {PATTERN("IIRO\x08\0"), {"raw", RAW}}, /* Olympus */
    {PATTERN("IIRS\x08\0"), {"raw", RAW}},
    {PATTERN("MMOR\0\0"), {"raw", RAW}},
    {PATTERN("IIU\0"), {"raw", RAW}}, /* Panasonic */
    {PATTERN("\0MRM"), {"raw", RAW}}, /* Minolta */
    {PATTERN("FOVb"), {"raw", RAW}},  /* Sigma */
    {PATTERN("II+\0"), {"tiff", NULL}},
    {PATTERN("MM\0+"), {"tiff", NULL}},
    {PATTERN("GIF8.a"), {"gif", NULL}},
    {PATTERN("BM.............\0\0\0"), {"bmp", NULL}},
    {PATTERN("\xff\x0a"), {"jpeg-xl", NULL}},
    {PATTERN("\0\0\0\x0cJXL "), {"jpeg-xl", NULL}},
    {PATTERN("\0\0\0\x0cjP  "), {"jpeg-2000", NULL}},
    {PATTERN("\xff\x4f\xff\x51"), {"jpeg-2000", NULL}},
    {PATTERN("II\xbc\x01"), {"jpeg-xr", NULL}},
    {PATTERN("8BPS\0"), {"psd", NULL}},
    {PATTERN("gimp xcf "), {"xcf", NULL}},
    {PATTERN("v/1\x01"), {"exr", NULL}},
    {PATTERN("#?RADIANCE"), {"hdr", NULL}},
    {PATTERN("qoif\0"), {"qoi", NULL}},
    {PATTERN("DDS |\0"), {"dds", NULL}},
    {PATTERN("\0\0\1\0.\0...\0.\0.\0"), {"ico", NULL}},
};

/* Videos share this container, and have none of these brands. The more particular come first. */
static const struct signature brands[] = {
    {PATTERN("crx "), {"raw", RAW}},   {PATTERN("avif"), {"avif", HEIF}}, {PATTERN("avis"), {"avif", HEIF}},
    {PATTERN("hei."), {"heic", HEIF}}, {PATTERN("mif1"), {"heif", HEIF}}, {PATTERN("msf1"), {"heif", HEIF}},
};

static bool matches(struct span bytes, const struct signature *signature)
{
    if (bytes.size < signature->size)
        return false;
    for (size_t i = 0; i < signature->size; i++)
        if (signature->pattern[i] != '.' && (uint8_t)signature->pattern[i] != bytes.bytes[i])
            return false;
    return true;
}

static struct format identify_by_brand(struct span head)
{
    const struct span box = {head.bytes,
                             size_min(head.size, span_take_big_endian(&(struct span){head.bytes, 4}, 4))};
    for (size_t i = 0; i < COUNT_OF(brands); i++)
        for (struct span rest = box; rest.size > 0;)
            if (matches(span_take(&rest, 4), &brands[i]))
                return brands[i].format;
    return (struct format){0};
}

/*
 * A RAW file's first directory holds sensor data, or points to more directories. If the head ends before the
 * directory does, the file may still be RAW, and so the rest must be read.
 */
static struct format identify_tiff(struct span file)
{
    struct tiff tiff;
    struct span entries;
    tiff_open(file, &tiff);
    tiff_directory(tiff, tiff_number_at(tiff, 4, 4), &entries);
    struct tiff_entry photometric = tiff_find(tiff, entries, TIFF_TAG_PHOTOMETRIC);
    if (tiff_find(tiff, entries, TAG_DNG_VERSION).tag ||
        tiff_find(tiff, entries, TIFF_TAG_SUBDIRECTORIES).tag ||
        tiff_take_integer(tiff, &photometric) == TIFF_PHOTOMETRIC_SENSOR)
        return (struct format){"raw", RAW};
    const bool is_cut_off =
        file.size == CODEC_HEAD_SIZE && entries.bytes + entries.size == file.bytes + file.size;
    return (struct format){"tiff", is_cut_off ? RAW : NULL};
}

static bool is_netpbm(struct span head)
{
    return head.size > 3 && head.bytes[0] == 'P' && head.bytes[1] >= '1' && head.bytes[1] <= '6' &&
           head.bytes[2] == '\n' && (head.bytes[3] == '#' || (head.bytes[3] >= '1' && head.bytes[3] <= '9'));
}

/* The first element must be the drawing, or a web page that holds one would count. */
static bool is_svg(struct span head)
{
    span_skip(&head, SPAN_OF("\xef\xbb\xbf"));
    if (!span_has_at(head, 0, SPAN_OF("<")))
        return false;
    for (span_take_through(&head, '<'); span_skip(&head, SPAN_OF("?")) || span_skip(&head, SPAN_OF("!"));)
        span_take_through(&head, '<');
    return span_skip(&head, SPAN_OF("svg"));
}

static struct format identify(struct span file)
{
    const struct span head = {file.bytes, size_min(file.size, CODEC_HEAD_SIZE)};
    if (span_has_at(head, 4, SPAN_OF("ftyp")))
        return identify_by_brand(head);
    for (size_t i = 0; i < COUNT_OF(file_starts); i++)
        if (matches(head, &file_starts[i]))
            return file_starts[i].format;
    if (tiff_has_signature(head))
        return identify_tiff(file);
    return (struct format){is_netpbm(head) ? "pnm" : is_svg(head) ? "svg" : NULL, NULL};
}

static const char *optional_library(const char *format)
{
    static const char *const libraries[][2] = {{"webp", "libwebp"},
                                               {"heic", "libheif"},
                                               {"heif", "libheif"},
                                               {"avif", "libheif"},
                                               {"raw", "LibRaw"}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (strcmp(format, libraries[i][0]) == 0)
            return libraries[i][1];
    return NULL;
}

stipple_status format_identify(struct span file, struct format *format, stipple_error *error)
{
    *format = identify(file);
    if (!format->name)
        return FAIL(error, STIPPLE_NOT_IMAGE, "%s", file.size ? "not an image" : "the file is empty");
    if (!format->reader && optional_library(format->name))
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported image format: %s; install a build that uses %s",
                    format->name, optional_library(format->name));
    if (!format->reader)
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported image format: %s", format->name);
    return STIPPLE_OK;
}
