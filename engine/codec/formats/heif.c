/* HEIC and AVIF through libheif, from the embedded thumbnail where that is large enough. */
#include "base/library.h"
#include "codec/format.h"
#include "codec/formats/heif_items.h"

#include <libheif/heif.h>
#include <stipple/limits.h>

#define FUNCTIONS(each)                                                                                      \
    each(heif_context_alloc) each(heif_context_free) each(heif_context_read_from_memory_without_copy) each(  \
        heif_context_get_primary_image_handle) each(heif_image_handle_release)                               \
        each(heif_image_handle_get_width) each(heif_image_handle_get_height) each(                           \
            heif_image_handle_has_alpha_channel) each(heif_image_handle_get_list_of_thumbnail_IDs)           \
            each(heif_image_handle_get_thumbnail) each(heif_image_handle_get_list_of_metadata_block_IDs)     \
                each(heif_image_handle_get_metadata_type) each(heif_image_handle_get_metadata_size)          \
                    each(heif_image_handle_get_metadata) each(heif_image_handle_get_raw_color_profile_size)  \
                        each(heif_image_handle_get_raw_color_profile)                                        \
                            each(heif_image_handle_get_nclx_color_profile)                                   \
                                each(heif_nclx_color_profile_free) each(heif_decoding_options_alloc)         \
                                    each(heif_decoding_options_free) each(heif_decode_image)                 \
                                        each(heif_image_release) each(heif_image_get_width)                  \
                                            each(heif_image_get_height) each(heif_image_get_plane_readonly)  \
                                                each(heif_have_decoder_for_format)                           \
                                                    each(heif_context_set_max_decoding_threads)              \
                                                        each(heif_image_handle_get_luma_bits_per_pixel)
static void register_decoders(void);
DEFINE_LIBRARY(STIPPLE_HEIF_LIBRARY, FUNCTIONS, register_decoders, 64);

enum {
    ERROR_NO_PLUGIN = 11,     /* heif_error_Plugin_loading_error, which libheif 1.12 lacks */
    MOST_ITEMS = 8,           /* thumbnails, or blocks of metadata, that are looked at */
    TILE_THREADS = 4,         /* libheif's default */
    PICTURE_BYTES = 7,        /* a pixel of 8 bits, for libheif's copies as it joins, turns and converts */
    TILE_BYTES = 3,           /* and for the decoder's own */
    AV1_TILE_BYTES = 9,       /* with libaom; dav1d takes less */
    THREAD_STACKS = 32 << 20, /* address space for a decoder's threads */
    THREAD_HEAP = 64 << 20,   /* which glibc sets aside for one only where twice as much is free */
    SHAPE_TOLERANCE = 50      /* a thumbnail's shape may be off by one part in this many */
};

struct heif {
    struct heif_context *context;
    struct heif_image_handle *primary;
    struct buffer blocks[MOST_ITEMS];
    struct items items;
};

/* libheif registers its decoders when it makes its first context, so one thread does that before the rest. */
static void register_decoders(void)
{
    lib.heif_context_free(lib.heif_context_alloc());
}

/* Newer versions of libheif leave each decoder to a plugin, which is packaged apart. */
static stipple_status check_decoder(bool is_hevc, bool is_av1, stipple_error *error)
{
    if (is_hevc && !lib.heif_have_decoder_for_format(heif_compression_HEVC))
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "libheif has no decoder for HEIC; install libheif-plugin-libde265");
    if (is_av1 && !lib.heif_have_decoder_for_format(heif_compression_AV1))
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "libheif has no decoder for AVIF; install libheif-plugin-dav1d");
    return STIPPLE_OK;
}

static stipple_status load(const char *format, stipple_error *error)
{
    TRY(library_load(&library, error));
    return check_decoder(strcmp(format, "heic") == 0, strcmp(format, "avif") == 0, error);
}

static stipple_status explain(struct heif_error cause, stipple_error *error)
{
    if (cause.code == heif_error_Ok)
        return STIPPLE_OK;
    const int line = (int)strcspn(cause.message, "\n");
    if (cause.subcode == heif_suberror_Security_limit_exceeded)
        return FAIL(error, STIPPLE_TOO_LARGE, "the HEIF file is past a limit of libheif: %.*s", line,
                    cause.message);
    if (cause.code == heif_error_Memory_allocation_error)
        return FAIL_NO_MEMORY(error);
    if ((int)cause.code == ERROR_NO_PLUGIN || cause.subcode == heif_suberror_Unsupported_codec)
        return FAIL(error, STIPPLE_UNSUPPORTED, "install a libheif plugin for this kind of HEIF file: %.*s",
                    line, cause.message);
    if (cause.code == heif_error_Unsupported_feature || cause.code == heif_error_Unsupported_filetype)
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported kind of HEIF file: %.*s", line, cause.message);
    return library_outcome(FAIL(error, STIPPLE_DAMAGED, "damaged HEIF file: %.*s", line, cause.message),
                           error);
}

static stipple_status open_heif(struct span file, struct heif *heif, stipple_error *error)
{
    TRY(library_load(&library, error));
    TRY(items_read(file, &heif->items, error));
    if (!(heif->context = lib.heif_context_alloc()))
        return FAIL_NO_MEMORY(error);
    TRY(explain(lib.heif_context_read_from_memory_without_copy(heif->context, file.bytes, file.size, NULL),
                error));
    return explain(lib.heif_context_get_primary_image_handle(heif->context, &heif->primary), error);
}

static void close_heif(struct heif *heif)
{
    for (size_t i = 0; i < MOST_ITEMS; i++)
        buffer_release(&heif->blocks[i]);
    items_release(&heif->items);
    if (heif->primary)
        lib.heif_image_handle_release(heif->primary);
    if (heif->context)
        lib.heif_context_free(heif->context);
}

/* Metadata is stored among the coded pixels. libheif does not say where, so it is found by its bytes. */
static void add_all_but_metadata(const struct heif *heif, struct span data, struct container *container)
{
    const uint8_t *places[MOST_ITEMS] = {0};
    for (size_t i = 0; i < MOST_ITEMS && data.size > 0; i++)
        if (heif->blocks[i].size > 0)
            places[i] = memmem(data.bytes, data.size, heif->blocks[i].bytes, heif->blocks[i].size);
    while (data.size > 0) {
        size_t before = data.size, skipped = 0;
        for (size_t i = 0; i < MOST_ITEMS; i++)
            if (places[i] && places[i] >= data.bytes && places[i] < data.bytes + before) {
                before = (size_t)(places[i] - data.bytes);
                skipped = heif->blocks[i].size;
            }
        container_hash(container, span_take(&data, before));
        span_take(&data, skipped);
    }
}

/*
 * Hashes the coded pixels, and the properties, which hold the size, the rotation and the colour. Existing
 * catalogues hold hashes of plain files that were made this way, so those must not change.
 */
static stipple_status add_picture(const struct heif *heif, struct span file, struct container *container,
                                  stipple_error *error)
{
    if (heif->items.count == 0) { /* as in the minimised form, which has none of these boxes */
        container_hash(container, file);
        return STIPPLE_OK;
    }
    if (!items_are_plain(&heif->items))
        return items_add_pictures(&heif->items, container, error);
    container_hash(container, heif->items.property_boxes);
    add_all_but_metadata(heif, heif->items.inline_data, container);
    while (file.size > 0) {
        const struct box box = box_take(&file);
        if (span_is(box.type, "mdat"))
            add_all_but_metadata(heif, box.contents, container);
    }
    return STIPPLE_OK;
}

static stipple_status add_metadata(struct heif *heif, struct container *container, stipple_error *error)
{
    heif_item_id items[MOST_ITEMS];
    const int count =
        lib.heif_image_handle_get_list_of_metadata_block_IDs(heif->primary, NULL, items, MOST_ITEMS);
    for (int i = 0; i < count; i++) {
        const size_t size = lib.heif_image_handle_get_metadata_size(heif->primary, items[i]);
        TRY(buffer_reserve(&heif->blocks[i], size, error));
        if (!size || lib.heif_image_handle_get_metadata(heif->primary, items[i], heif->blocks[i].bytes).code)
            continue;
        heif->blocks[i].size = size;
        struct span block = span_of_buffer(&heif->blocks[i]);
        const char *type = lib.heif_image_handle_get_metadata_type(heif->primary, items[i]);
        if (strcmp(type, "Exif") == 0) {
            span_take(&block, span_take_big_endian(&block, 4));
            container_add(container, BLOCK_EXIF, block);
        } else if (strcmp(type, "mime") == 0) {
            container_add(container, container->blocks[BLOCK_XMP].size ? BLOCK_EXTENDED_XMP : BLOCK_XMP,
                          block);
        } else if (strcmp(type, "iptc") == 0) {
            container_add(container, BLOCK_IPTC, block);
        }
    }
    return STIPPLE_OK;
}

static stipple_status gather(struct span file, struct heif *heif, struct container *container,
                             stipple_error *error)
{
    if (!box_find(file, "mdat").is_whole)
        return FAIL(error, STIPPLE_DAMAGED, "the HEIF file is truncated: it ends before the picture does");
    TRY(open_heif(file, heif, error));
    TRY(add_metadata(heif, container, error));
    /* libheif rotates the pixels, and EXIF only repeats that rotation. */
    container->orientation = ORIENTATION_UPRIGHT;
    if (container->picture)
        TRY(add_picture(heif, file, container, error));

    struct buffer *profile = &container->blocks[BLOCK_ICC];
    const size_t size = lib.heif_image_handle_get_raw_color_profile_size(heif->primary);
    TRY(buffer_reserve(profile, size, error));
    if (size && !lib.heif_image_handle_get_raw_color_profile(heif->primary, profile->bytes).code)
        profile->size = size;
    return STIPPLE_OK;
}

static stipple_status parse(struct span file, struct container *container, stipple_error *error)
{
    struct heif heif = {0};
    const stipple_status status = gather(file, &heif, container, error);
    close_heif(&heif);
    return status;
}

static uint64_t bytes_to_decode(const struct heif_image_handle *handle, struct decode_cost cost)
{
    const uint64_t tile_bytes = span_is(cost.coding, "av01") ? AV1_TILE_BYTES : TILE_BYTES;
    const uint64_t tiles_at_once = cost.tiles < TILE_THREADS ? cost.tiles : TILE_THREADS;
    const uint64_t bytes = cost.pixels * PICTURE_BYTES + tiles_at_once * cost.tile_pixels * tile_bytes;
    return (lib.heif_image_handle_has_alpha_channel(handle) ? bytes / 3 * 4 : bytes) *
           (lib.heif_image_handle_get_luma_bits_per_pixel(handle) > 8 ? 2 : 1);
}

/* libheif and its decoders crash on many an allocation that fails, so they start only where there is room. */
static stipple_status make_room(const struct heif *heif, const struct heif_image_handle *handle,
                                heif_item_id id, struct sink *sink, stipple_error *error)
{
    struct decode_cost cost;
    TRY(items_decode_cost(&heif->items, id, &cost, error));
    if (cost.tiles == 0) {
        cost.pixels = cost.tile_pixels = (uint64_t)sink->width * sink->height;
        cost.tiles = 1;
    }
    TRY(check_decoder(span_is(cost.coding, "hvc1"), span_is(cost.coding, "av01"), error));
    if (cost.pixels > STIPPLE_MAX_PIXELS)
        return FAIL(error, STIPPLE_TOO_LARGE, "a picture in the HEIF file is past the limit of %d megapixels",
                    STIPPLE_MAX_PIXELS / 1000000);
    const uint64_t bytes = bytes_to_decode(handle, cost);
    TRY(sink_reserve(sink, bytes, error));
    if (budget_has_rlimit())
        lib.heif_context_set_max_decoding_threads(heif->context, 0);
    const uint64_t room = bytes + THREAD_STACKS;
    return library_has_room(room > THREAD_HEAP ? room + THREAD_HEAP : room) ? STIPPLE_OK
                                                                            : FAIL_NO_MEMORY(error);
}

static stipple_status draw(const struct heif *heif, const struct heif_image_handle *handle, heif_item_id id,
                           struct sink *sink, stipple_error *error)
{
    TRY(make_room(heif, handle, id, sink, error));
    const bool has_alpha = lib.heif_image_handle_has_alpha_channel(handle);
    struct heif_decoding_options *options = lib.heif_decoding_options_alloc();
    options->convert_hdr_to_8bit = true;
    struct heif_image *image = NULL;
    const struct heif_error cause = lib.heif_decode_image(
        handle, &image, heif_colorspace_RGB,
        has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options);
    lib.heif_decoding_options_free(options);
    TRY(explain(cause, error));
    if (!image)
        return FAIL_NO_MEMORY(error);

    int stride = 0;
    const uint8_t *pixels = lib.heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    const struct raster raster = {pixels, (uint32_t)lib.heif_image_get_width(image, heif_channel_interleaved),
                                  (uint32_t)lib.heif_image_get_height(image, heif_channel_interleaved),
                                  has_alpha ? 4 : 3, (size_t)stride};
    const stipple_status status = sink_push_raster(sink, &raster, error);
    lib.heif_image_release(image);
    return status;
}

static bool can_stand_in(const struct heif_image_handle *thumbnail, const struct sink *sink)
{
    const int64_t width = lib.heif_image_handle_get_width(thumbnail);
    const int64_t height = lib.heif_image_handle_get_height(thumbnail);
    return width >= sink->short_side && height >= sink->short_side && width < sink->width &&
           llabs(width * sink->height - height * sink->width) <= width * sink->height / SHAPE_TOLERANCE;
}

/*
 * A thumbnail that cannot be decoded is skipped, except for lack of memory: that is passed on, since it must
 * not change which picture is described.
 */
static stipple_status draw_thumbnail(const struct heif *heif, struct sink *sink, bool *is_drawn,
                                     stipple_error *error)
{
    heif_item_id items[MOST_ITEMS];
    const int count = lib.heif_image_handle_get_list_of_thumbnail_IDs(heif->primary, items, MOST_ITEMS);
    for (int i = 0; i < count && !*is_drawn; i++) {
        struct heif_image_handle *thumbnail;
        if (lib.heif_image_handle_get_thumbnail(heif->primary, items[i], &thumbnail).code)
            continue;
        const stipple_status status =
            can_stand_in(thumbnail, sink) ? draw(heif, thumbnail, items[i], sink, NULL) : STIPPLE_INVALID;
        lib.heif_image_handle_release(thumbnail);
        if (status == STIPPLE_NO_MEMORY)
            return FAIL_NO_MEMORY(error);
        *is_drawn = status == STIPPLE_OK;
    }
    return STIPPLE_OK;
}

/* A file with no ICC profile may name its primaries instead. */
static stipple_status apply_primaries(const struct heif *heif, struct image *image, stipple_error *error)
{
    struct heif_color_profile_nclx *named;
    if (lib.heif_image_handle_get_nclx_color_profile(heif->primary, &named).code)
        return STIPPLE_OK;
    const float xy[4][2] = {{named->color_primary_red_x, named->color_primary_red_y},
                            {named->color_primary_green_x, named->color_primary_green_y},
                            {named->color_primary_blue_x, named->color_primary_blue_y},
                            {named->color_primary_white_x, named->color_primary_white_y}};
    lib.heif_nclx_color_profile_free(named);
    return xy[3][1] > 0 ? colour_apply_primaries(xy, image, error) : STIPPLE_OK;
}

static stipple_status read_picture(struct span file, struct heif *heif, struct sink *sink,
                                   stipple_error *error)
{
    TRY(open_heif(file, heif, error));
    TRY(sink_set_size(sink, (uint32_t)lib.heif_image_handle_get_width(heif->primary),
                      (uint32_t)lib.heif_image_handle_get_height(heif->primary), error));
    bool is_drawn = false;
    if (!lib.heif_image_handle_has_alpha_channel(heif->primary))
        TRY(draw_thumbnail(heif, sink, &is_drawn, error));
    if (!is_drawn)
        TRY(draw(heif, heif->primary, heif->items.primary, sink, error));
    if (sink->profile.size > 0)
        return STIPPLE_OK;
    if (sink->detail_resizer.image.rgb)
        TRY(apply_primaries(heif, &sink->detail_resizer.image, error));
    return apply_primaries(heif, &sink->resizer.image, error);
}

static stipple_status decode(struct span file, struct sink *sink, stipple_error *error)
{
    struct heif heif = {0};
    const stipple_status status = read_picture(file, &heif, sink, error);
    close_heif(&heif);
    return status;
}

const struct reader reader_heif = {parse, decode, load};
