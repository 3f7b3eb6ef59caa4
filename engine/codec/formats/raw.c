/* Camera RAW through LibRaw. Only the embedded preview is decoded, and never the sensor data. */
#include "base/library.h"
#include "codec/format.h"
#include "codec/formats/chunks.h"
#include "codec/metadata/metadata.h"

#include <libraw/libraw.h>
#include <time.h>

#define FUNCTIONS(each)                                                                                      \
    each(libraw_init) each(libraw_close) each(libraw_set_dataerror_handler) each(libraw_open_buffer)         \
        each(libraw_unpack_thumb) each(libraw_strerror)
DEFINE_LIBRARY(STIPPLE_RAW_LIBRARY, FUNCTIONS, NULL, 16);

enum {
    BLANK_SIDE = 128, /* at which a preview is looked at */
    BLANK_LEVELS = 1,
    TAG_STRIP_OFFSETS = 0x111,
    TAG_STRIP_SIZES = 0x117,
    TAG_TILE_OFFSETS = 0x144,
    TAG_TILE_SIZES = 0x145,
    PHOTOMETRIC_LINEAR_RAW = 34892,
    MOST_DIRECTORIES = 32
};

static stipple_status explain(int code, stipple_error *error)
{
    if (code == LIBRAW_SUCCESS)
        return STIPPLE_OK;
    if (code == LIBRAW_UNSUFFICIENT_MEMORY)
        return FAIL_NO_MEMORY(error);
    if (code == LIBRAW_TOO_BIG)
        return FAIL(error, STIPPLE_TOO_LARGE, "the RAW file is past a limit of LibRaw");
    if (code == LIBRAW_FILE_UNSUPPORTED)
        return FAIL(error, STIPPLE_UNSUPPORTED, "a TIFF, or a kind of RAW file that LibRaw does not know");
    if (code == LIBRAW_NO_THUMBNAIL || code == LIBRAW_UNSUPPORTED_THUMBNAIL)
        return FAIL(error, STIPPLE_UNSUPPORTED, "the RAW file has no preview that can be read");
    return FAIL(error, STIPPLE_DAMAGED, "damaged RAW file: %s", lib.libraw_strerror(code));
}

/* Close `raw` if it is set, even after a failure. */
static stipple_status open_raw(struct span file, libraw_data_t **raw, stipple_error *error)
{
    TRY(library_load(&library, error));
    if (!(*raw = lib.libraw_init(0)))
        return FAIL_NO_MEMORY(error);
    lib.libraw_set_dataerror_handler(*raw, NULL, NULL); /* the usual one prints */
    const int code = lib.libraw_open_buffer(*raw, (void *)file.bytes, file.size);
    return library_outcome(explain(code == LIBRAW_SUCCESS ? lib.libraw_unpack_thumb(*raw) : code, error),
                           error);
}

static struct span preview_of(const libraw_data_t *raw)
{
    return (struct span){(const uint8_t *)raw->thumbnail.thumb, raw->thumbnail.tlength};
}

static double to_degrees(const float parts[3], bool is_negative)
{
    return (is_negative ? -1 : 1) * ((double)parts[0] + (double)parts[1] / 60 + (double)parts[2] / 3600);
}

/* Plain EXIF goes first, so that a RAW file names its camera as its JPEG does. LibRaw fills in the rest. */
static void add_metadata(struct span file, const libraw_data_t *raw, struct metadata *metadata)
{
    exif_read(file, metadata);
    fields_set_camera(metadata, span_of_text(raw->idata.make), span_of_text(raw->idata.model));
    const libraw_gps_info_t *gps = &raw->other.parsed_gps;
    fields_set_position(metadata, to_degrees(gps->latitude, gps->latref == 'S'),
                        to_degrees(gps->longitude, gps->longref == 'W'));

    struct tm local; /* LibRaw reads the camera's clock as local time */
    char date[sizeof metadata->taken_at];
    if (raw->other.timestamp > 0 && localtime_r(&raw->other.timestamp, &local) &&
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", &local))
        fields_set_date(metadata, span_of_text(date));
}

static stipple_status draw(const libraw_data_t *raw, struct sink *sink, stipple_error *error)
{
    const libraw_thumbnail_t *preview = &raw->thumbnail;
    const struct raster raster = {preview_of(raw).bytes, preview->twidth, preview->theight, 3,
                                  (size_t)preview->twidth * 3};
    if (preview->tformat == LIBRAW_THUMBNAIL_JPEG)
        TRY(reader_jpeg.decode(preview_of(raw), sink, error));
    else if (preview->tformat == LIBRAW_THUMBNAIL_BITMAP &&
             preview->tlength >= (uint64_t)raster.stride * raster.height)
        TRY(sink_push_raster(sink, &raster, error));
    else
        return library_outcome(explain(LIBRAW_UNSUPPORTED_THUMBNAIL, error), error);
    return sink_set_size(sink, raw->sizes.width, raw->sizes.height, error);
}

static bool is_one_colour(const struct image *image)
{
    for (size_t i = 0; i < (size_t)image->width * image->height * 3; i++)
        if (abs(image->rgb[i] - image->rgb[i % 3]) > BLANK_LEVELS)
            return false;
    return true;
}

/* Hashes strips or tiles. They may overlap, so it stops once `hashed` reaches the file's size. */
static void hash_pieces(struct tiff tiff, struct tiff_entry offsets, struct tiff_entry sizes,
                        struct container *container, size_t *hashed)
{
    while (offsets.value.size > 0 && *hashed < tiff.bytes.size) {
        struct span rest = span_from(tiff.bytes, tiff_take_integer(tiff, &offsets));
        const struct span piece = span_take(&rest, tiff_take_integer(tiff, &sizes));
        container_hash(container, piece);
        *hashed += piece.size;
    }
}

/* Gives false if no TIFF directory marks any sensor data. */
static bool hash_sensor_data(struct span file, struct container *container)
{
    struct tiff tiff;
    if (!tiff_has_signature(file) || !tiff_open(file, &tiff))
        return false;
    uint32_t offsets[MOST_DIRECTORIES] = {tiff_number_at(tiff, 4, 4)};
    size_t hashed = 0;
    for (size_t i = 0, count = 1; i < count; i++) {
        struct span entries;
        tiff_directory(tiff, offsets[i], &entries);
        struct tiff_entry entry = tiff_find(tiff, entries, TIFF_TAG_PHOTOMETRIC);
        const uint32_t photometric = tiff_take_integer(tiff, &entry);
        if (photometric == TIFF_PHOTOMETRIC_SENSOR || photometric == PHOTOMETRIC_LINEAR_RAW) {
            hash_pieces(tiff, tiff_find(tiff, entries, TAG_STRIP_OFFSETS),
                        tiff_find(tiff, entries, TAG_STRIP_SIZES), container, &hashed);
            hash_pieces(tiff, tiff_find(tiff, entries, TAG_TILE_OFFSETS),
                        tiff_find(tiff, entries, TAG_TILE_SIZES), container, &hashed);
        }
        entry = tiff_find(tiff, entries, TIFF_TAG_SUBDIRECTORIES);
        while (entry.value.size > 0 && count < MOST_DIRECTORIES)
            offsets[count++] = tiff_take_integer(tiff, &entry);
        const uint32_t next = tiff_number_at(tiff, (size_t)(entries.bytes - file.bytes) + entries.size, 4);
        if (next && count < MOST_DIRECTORIES)
            offsets[count++] = next;
    }
    return hashed > 0;
}

/* Some programs write the same blank preview into every file, so only the sensor data tells them apart. */
static stipple_status hash_sensor_if_blank(struct span file, const libraw_data_t *raw,
                                           struct container *container, stipple_error *error)
{
    if (raw->thumbnail.tformat == LIBRAW_THUMBNAIL_JPEG && !jpeg_may_be_blank(preview_of(raw)))
        return STIPPLE_OK;
    struct sink sink = {.short_side = BLANK_SIDE};
    const stipple_status status = draw(raw, &sink, error);
    if (status == STIPPLE_OK && is_one_colour(&sink.resizer.image) && !hash_sensor_data(file, container))
        container_hash(container, file);
    sink_release(&sink);
    return status == STIPPLE_NO_MEMORY ? status : STIPPLE_OK;
}

static stipple_status gather(struct span file, const libraw_data_t *raw, struct container *container,
                             stipple_error *error)
{
    static const enum orientation by_flip[] = {
        ORIENTATION_UPRIGHT,   ORIENTATION_MIRROR,   ORIENTATION_FLIP,    ORIENTATION_TURN_180,
        ORIENTATION_TRANSPOSE, ORIENTATION_TURN_270, ORIENTATION_TURN_90, ORIENTATION_TRANSVERSE};
    container->orientation = by_flip[(unsigned)raw->sizes.flip % COUNT_OF(by_flip)];
    container_add(container, BLOCK_XMP,
                  (struct span){(const uint8_t *)raw->idata.xmpdata, raw->idata.xmplen});

    /* The sensor's size sets the RAW file apart from a copy of its preview. */
    const uint16_t sensor[] = {raw->sizes.raw_width, raw->sizes.raw_height};
    container_hash(container, (struct span){(const uint8_t *)sensor, sizeof sensor});
    if (raw->thumbnail.tformat == LIBRAW_THUMBNAIL_JPEG)
        TRY(reader_jpeg.parse(preview_of(raw), container, error));
    else
        container_hash(container, preview_of(raw));
    if (container->metadata)
        add_metadata(file, raw, container->metadata);
    return container->picture ? hash_sensor_if_blank(file, raw, container, error) : STIPPLE_OK;
}

static stipple_status parse(struct span file, struct container *container, stipple_error *error)
{
    libraw_data_t *raw = NULL;
    stipple_status status = open_raw(file, &raw, error);
    if (status == STIPPLE_OK)
        status = gather(file, raw, container, error);
    if (raw)
        lib.libraw_close(raw);
    return status;
}

static stipple_status decode(struct span file, struct sink *sink, stipple_error *error)
{
    libraw_data_t *raw = NULL;
    stipple_status status = open_raw(file, &raw, error);
    if (status == STIPPLE_OK)
        status = draw(raw, sink, error);
    if (raw)
        lib.libraw_close(raw);
    return status;
}

static stipple_status load(const char *format, stipple_error *error)
{
    (void)format;
    return library_load(&library, error);
}

const struct reader reader_raw = {parse, decode, load};
