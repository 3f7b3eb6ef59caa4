/* HEIC and AVIF through libheif, from the embedded thumbnail where that is large enough. */
#include "codec/colour.h"
#include "codec/format.h"
#include "codec/optional/library.h"

#include <libheif/heif.h>

#define FUNCTIONS(each)                                                                                      \
    each(heif_context_alloc) each(heif_context_free) each(heif_context_read_from_memory_without_copy)        \
        each(heif_context_get_primary_image_handle) each(heif_image_handle_release)                          \
            each(heif_image_handle_get_width) each(heif_image_handle_get_height) each(                       \
                heif_image_handle_has_alpha_channel) each(heif_image_handle_get_list_of_thumbnail_IDs)       \
                each(heif_image_handle_get_thumbnail) each(heif_image_handle_get_list_of_metadata_block_IDs) \
                    each(heif_image_handle_get_metadata_type) each(heif_image_handle_get_metadata_size)      \
                        each(heif_image_handle_get_metadata)                                                 \
                            each(heif_image_handle_get_raw_color_profile_size)                               \
                                each(heif_image_handle_get_raw_color_profile)                                \
                                    each(heif_image_handle_get_nclx_color_profile)                           \
                                        each(heif_nclx_color_profile_free) each(heif_decoding_options_alloc) \
                                            each(heif_decoding_options_free) each(heif_decode_image)         \
                                                each(heif_image_release) each(heif_image_get_width)          \
                                                    each(heif_image_get_height)                              \
                                                        each(heif_image_get_plane_readonly)
static void register_decoders(void);
DEFINE_LIBRARY(STIPPLE_HEIF_LIBRARY, FUNCTIONS, register_decoders);

enum {
    MOST_ITEMS = 8,      /* thumbnails, or blocks of metadata, that are looked at */
    SHAPE_TOLERANCE = 50 /* a thumbnail's shape may be off by one part in this many */
};

struct heif {
    struct heif_context *context;
    struct heif_image_handle *primary;
    struct buffer blocks[MOST_ITEMS];
};

/* libheif does this for its first context, which is best made by one thread alone. */
static void register_decoders(void)
{
    lib.heif_context_free(lib.heif_context_alloc());
}

static stipple_status explain(struct heif_error fault, stipple_error *error)
{
    if (fault.code == heif_error_Ok)
        return STIPPLE_OK;
    const int line = (int)strcspn(fault.message, "\n");
    if (fault.subcode == heif_suberror_Security_limit_exceeded)
        return FAIL(error, STIPPLE_TOO_LARGE, "the HEIF file is past a limit of libheif: %.*s", line,
                    fault.message);
    if (fault.code == heif_error_Memory_allocation_error)
        return FAIL_NO_MEMORY(error);
    if (fault.code == heif_error_Unsupported_feature || fault.code == heif_error_Unsupported_filetype)
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported kind of HEIF file: %.*s", line, fault.message);
    return FAIL(error, STIPPLE_DAMAGED, "damaged HEIF file: %.*s", line, fault.message);
}

static stipple_status open_heif(struct span file, struct heif *heif, stipple_error *error)
{
    TRY(library_load(&library, error));
    heif->context = lib.heif_context_alloc();
    TRY(explain(lib.heif_context_read_from_memory_without_copy(heif->context, file.bytes, file.size, NULL),
                error));
    return explain(lib.heif_context_get_primary_image_handle(heif->context, &heif->primary), error);
}

static void close_heif(struct heif *heif)
{
    for (size_t i = 0; i < MOST_ITEMS; i++)
        buffer_release(&heif->blocks[i]);
    if (heif->primary)
        lib.heif_image_handle_release(heif->primary);
    if (heif->context)
        lib.heif_context_free(heif->context);
}

/* A box of the container (ISO/IEC 14496-12, section 4.2). */
struct box {
    struct span type;
    struct span contents;
    bool is_whole;
};

static struct box take_box(struct span *rest)
{
    const size_t available = rest->size;
    uint64_t size = span_take_big_endian(rest, 4);
    struct box box = {.type = span_take(rest, 4)};
    if (size == 1) {
        size = (uint64_t)span_take_big_endian(rest, 4) << 32;
        size |= span_take_big_endian(rest, 4);
    }
    const size_t header = available - rest->size;
    box.is_whole = size <= available;
    box.contents = span_take(rest, size >= header && box.is_whole ? (size_t)size - header : rest->size);
    return box;
}

static struct box find_box(struct span boxes, const char *type)
{
    while (boxes.size > 0) {
        const struct box box = take_box(&boxes);
        if (span_is(box.type, type))
            return box;
    }
    return (struct box){.is_whole = true};
}

/* Metadata is stored among the coded pixels. libheif does not say where, so it is found by its bytes. */
static void add_all_but_metadata(const struct heif *heif, struct span data, struct parts *parts)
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
        parts_add_picture(parts, span_take(&data, before));
        span_take(&data, skipped);
    }
}

/* The properties hold the size, the turns and the colour. */
static void add_picture(const struct heif *heif, struct span file, struct parts *parts)
{
    struct span meta = find_box(file, "meta").contents;
    span_take(&meta, 4); /* its version and flags */
    parts_add_picture(parts, find_box(find_box(meta, "iprp").contents, "ipco").contents);
    add_all_but_metadata(heif, find_box(meta, "idat").contents, parts);
    while (file.size > 0) {
        const struct box box = take_box(&file);
        if (span_is(box.type, "mdat"))
            add_all_but_metadata(heif, box.contents, parts);
    }
}

static stipple_status add_metadata(struct heif *heif, struct parts *parts, stipple_error *error)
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
            parts_add(parts, PART_EXIF, block);
        } else if (strcmp(type, "mime") == 0) {
            parts_add(parts, parts->blocks[PART_XMP].size ? PART_EXTENDED_XMP : PART_XMP, block);
        } else if (strcmp(type, "iptc") == 0) {
            parts_add(parts, PART_IPTC, block);
        }
    }
    return STIPPLE_OK;
}

static stipple_status gather(struct span file, struct heif *heif, struct parts *parts, stipple_error *error)
{
    if (!find_box(file, "mdat").is_whole)
        return FAIL(error, STIPPLE_DAMAGED, "the HEIF file is truncated: it ends before the picture does");
    TRY(open_heif(file, heif, error));
    TRY(add_metadata(heif, parts, error));
    parts->orientation = ORIENTATION_UPRIGHT; /* libheif turns the pixels, and EXIF only repeats the turn */
    if (parts->picture)
        add_picture(heif, file, parts);

    struct buffer *profile = &parts->blocks[PART_ICC];
    const size_t size = lib.heif_image_handle_get_raw_color_profile_size(heif->primary);
    TRY(buffer_reserve(profile, size, error));
    if (size && !lib.heif_image_handle_get_raw_color_profile(heif->primary, profile->bytes).code)
        profile->size = size;
    return STIPPLE_OK;
}

static stipple_status find_parts(struct span file, struct parts *parts, stipple_error *error)
{
    struct heif heif = {0};
    const stipple_status status = gather(file, &heif, parts, error);
    close_heif(&heif);
    return status;
}

static stipple_status draw(const struct heif_image_handle *handle, struct canvas *canvas,
                           stipple_error *error)
{
    const bool has_alpha = lib.heif_image_handle_has_alpha_channel(handle);
    struct heif_decoding_options *options = lib.heif_decoding_options_alloc();
    options->convert_hdr_to_8bit = true;
    struct heif_image *image;
    const struct heif_error fault = lib.heif_decode_image(
        handle, &image, heif_colorspace_RGB,
        has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options);
    lib.heif_decoding_options_free(options);
    TRY(explain(fault, error));

    int stride = 0;
    const uint8_t *pixels = lib.heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    const struct raster raster = {pixels, (uint32_t)lib.heif_image_get_width(image, heif_channel_interleaved),
                                  (uint32_t)lib.heif_image_get_height(image, heif_channel_interleaved),
                                  has_alpha ? 4 : 3, (size_t)stride};
    const stipple_status status = canvas_draw(canvas, &raster, error);
    lib.heif_image_release(image);
    return status;
}

static bool can_stand_in(const struct heif_image_handle *thumbnail, const struct canvas *canvas)
{
    const int64_t width = lib.heif_image_handle_get_width(thumbnail);
    const int64_t height = lib.heif_image_handle_get_height(thumbnail);
    return width >= canvas->short_side && height >= canvas->short_side && width < canvas->width &&
           llabs(width * canvas->height - height * canvas->width) <= width * canvas->height / SHAPE_TOLERANCE;
}

static bool draw_thumbnail(const struct heif *heif, struct canvas *canvas)
{
    heif_item_id items[MOST_ITEMS];
    const int count = lib.heif_image_handle_get_list_of_thumbnail_IDs(heif->primary, items, MOST_ITEMS);
    bool is_drawn = false;
    for (int i = 0; i < count && !is_drawn; i++) {
        struct heif_image_handle *thumbnail;
        if (lib.heif_image_handle_get_thumbnail(heif->primary, items[i], &thumbnail).code)
            continue;
        is_drawn = can_stand_in(thumbnail, canvas) && draw(thumbnail, canvas, NULL) == STIPPLE_OK;
        lib.heif_image_handle_release(thumbnail);
    }
    return is_drawn;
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

static stipple_status read_picture(struct span file, struct heif *heif, struct canvas *canvas,
                                   stipple_error *error)
{
    TRY(open_heif(file, heif, error));
    TRY(canvas_set_size(canvas, (uint32_t)lib.heif_image_handle_get_width(heif->primary),
                        (uint32_t)lib.heif_image_handle_get_height(heif->primary), error));
    if (lib.heif_image_handle_has_alpha_channel(heif->primary) || !draw_thumbnail(heif, canvas))
        TRY(draw(heif->primary, canvas, error));
    return canvas->profile.size == 0 ? apply_primaries(heif, &canvas->resizer.image, error) : STIPPLE_OK;
}

static stipple_status decode(struct span file, struct canvas *canvas, stipple_error *error)
{
    struct heif heif = {0};
    const stipple_status status = read_picture(file, &heif, canvas, error);
    close_heif(&heif);
    return status;
}

const struct reader reader_heif = {find_parts, decode};
