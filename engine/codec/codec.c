/*
 * The steps of decoding, hashing and reading metadata that are the same for every format, and the container
 * and sink that each format fills.
 */
#include "codec/codec.h"
#include "codec/format.h"
#include "codec/formats/jpeg_internal.h"
#include "codec/metadata/metadata.h"
#include "kernels/families/image.h"

#include <stipple/limits.h>

enum {
    WHITE = 255,
    BLACK = 0,
    NEARLY_WHITE = 232,
    WORKING_ROWS = 16
};

stipple_status codec_identify(const uint8_t *head, size_t size, const char **format, stipple_error *error)
{
    struct format found;
    const stipple_status status = format_identify((struct span){head, size}, &found, error);
    *format = found.name;
    return status == STIPPLE_OK && found.reader->load ? found.reader->load(found.name, error) : status;
}

static stipple_status parse(struct span file, struct format *format, struct container *container,
                            stipple_error *error)
{
    TRY(format_identify(file, format, error));
    TRY(format->reader->parse(file, container, error));
    return container->out_of_memory ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

static stipple_status find_appearance(struct span file, struct format *format, struct container *container,
                                      stipple_error *error)
{
    TRY(parse(file, format, container, error));
    if (!container->orientation)
        container->orientation = exif_read_orientation(span_of_buffer(&container->blocks[BLOCK_EXIF]));
    return STIPPLE_OK;
}

static bool is_blank(const struct image *image)
{
    for (size_t i = 0; i < (size_t)image->width * image->height * 3; i++)
        if (image->rgb[i] < NEARLY_WHITE)
            return false;
    return true;
}

/* Transparency shows white, as on paper, unless that would hide a white drawing. */
static stipple_status decode_on_backdrop(struct span file, const struct reader *reader, struct sink *sink,
                                         stipple_error *error)
{
    sink->backdrop = WHITE;
    TRY(reader->decode(file, sink, error));
    if (!sink->has_alpha || !is_blank(&sink->resizer.image))
        return STIPPLE_OK;
    sink->backdrop = BLACK;
    return reader->decode(file, sink, error);
}

static stipple_status decode(struct span file, struct container *container, struct sink *sink,
                             struct picture *picture, stipple_error *error)
{
    struct format format;
    TRY(find_appearance(file, &format, container, error));
    picture->format = format.name;
    sink->profile = span_of_buffer(&container->blocks[BLOCK_ICC]);
    TRY(decode_on_backdrop(file, format.reader, sink, error));
    TRY(colour_apply_profile(sink->profile, &sink->resizer.image, error));

    const bool swaps = container->orientation >= ORIENTATION_TRANSPOSE;
    picture->width = swaps ? sink->height : sink->width;
    picture->height = swaps ? sink->width : sink->height;
    if (container->orientation != ORIENTATION_UPRIGHT)
        return image_orient(&sink->resizer.image, container->orientation, &picture->image, error);
    picture->image = resizer_take_image(&sink->resizer);
    return STIPPLE_OK;
}

stipple_status codec_decode(const uint8_t *bytes, size_t size, uint32_t short_side, struct picture *picture,
                            stipple_error *error)
{
    *picture = (struct picture){0};
    if (short_side == 0)
        return FAIL(error, STIPPLE_INVALID, "a picture needs at least one pixel on its short side");
    struct container container = {0};
    struct sink sink = {.short_side = short_side};
    const stipple_status status = decode((struct span){bytes, size}, &container, &sink, picture, error);
    sink_release(&sink);
    container_release(&container);
    return status;
}

static stipple_status decode_planes(struct span file, unsigned flags, struct container *container,
                                    struct sink *sink, struct planes *planes, stipple_error *error)
{
    static const unsigned turns[] = {
        [ORIENTATION_MIRROR] = FLIP_ACROSS,
        [ORIENTATION_TURN_180] = FLIP_ACROSS | FLIP_DOWN,
        [ORIENTATION_FLIP] = FLIP_DOWN,
        [ORIENTATION_TRANSPOSE] = SWAP_AXES,
        [ORIENTATION_TURN_90] = FLIP_DOWN | SWAP_AXES,
        [ORIENTATION_TRANSVERSE] = FLIP_ACROSS | FLIP_DOWN | SWAP_AXES,
        [ORIENTATION_TURN_270] = FLIP_ACROSS | SWAP_AXES,
    };
    struct format format;
    TRY(find_appearance(file, &format, container, error));
    sink->profile = span_of_buffer(&container->blocks[BLOCK_ICC]);
    const bool converts = (flags & PLANES_IN_SRGB) && sink->profile.size > 0;
    planes->orientation = turns[container->orientation];
    planes->profile = sink->profile.size ? XXH3_64bits(sink->profile.bytes, sink->profile.size) : 0;
    if (format.reader == &reader_jpeg)
        TRY(jpeg_read_planes(file, !converts, sink, planes, error));
    if (planes->luma.levels)
        return STIPPLE_OK;

    sink->backdrop = BLACK;
    TRY(flags & PLANES_ON_BLACK ? format.reader->decode(file, sink, error)
                                : decode_on_backdrop(file, format.reader, sink, error));
    planes->is_transparent = sink->is_transparent;
    if (converts)
        TRY(colour_apply_profile(sink->profile, &sink->resizer.image, error));
    return planes_set_pixels(planes, &sink->resizer.image, error);
}

stipple_status codec_decode_planes(const uint8_t *bytes, size_t size, unsigned flags, struct planes *planes,
                                   stipple_error *error)
{
    *planes = (struct planes){0};
    struct container container = {0};
    struct sink sink = {.short_side = CODEC_FULL_SIZE};
    const stipple_status status =
        decode_planes((struct span){bytes, size}, flags, &container, &sink, planes, error);
    sink_release(&sink);
    container_release(&container);
    return status;
}

stipple_status codec_read_thumbnail(const struct buffer *jpeg, struct image *image, stipple_error *error)
{
    struct picture picture = {0};
    const stipple_status status =
        jpeg->size > 0 ? codec_decode(jpeg->bytes, jpeg->size, SQUARE_SIDE, &picture, NULL) : STIPPLE_OK;
    *image = picture.image;
    return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

stipple_status codec_hash(const uint8_t *bytes, size_t size, uint8_t hash[CODEC_HASH_SIZE],
                          stipple_error *error)
{
    struct format format;
    struct container container = {.picture = XXH3_createState()};
    if (!container.picture)
        return FAIL_NO_MEMORY(error);
    XXH3_128bits_reset(container.picture);
    const stipple_status status = find_appearance((struct span){bytes, size}, &format, &container, error);
    if (status == STIPPLE_OK) {
        const uint8_t orientation = (uint8_t)container.orientation;
        container_hash(&container, span_of_buffer(&container.blocks[BLOCK_ICC]));
        container_hash(&container, (struct span){&orientation, 1});
        XXH128_canonical_t canonical;
        XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(container.picture));
        memcpy(hash, canonical.digest, CODEC_HASH_SIZE);
    }
    XXH3_freeState(container.picture);
    container_release(&container);
    return status;
}

static stipple_status read_blocks(const struct buffer *blocks, struct metadata *metadata,
                                  stipple_error *error)
{
    exif_read(span_of_buffer(&blocks[BLOCK_EXIF]), metadata);
    for (enum block type = BLOCK_XMP; type <= BLOCK_EXTENDED_XMP; type++)
        if (blocks[type].size && xmp_read(span_of_buffer(&blocks[type]), metadata, NULL) == STIPPLE_NO_MEMORY)
            return FAIL_NO_MEMORY(error);
    return iptc_read(span_of_buffer(&blocks[BLOCK_IPTC]), metadata, error);
}

stipple_status codec_read_metadata(const uint8_t *bytes, size_t size, struct metadata *metadata,
                                   stipple_error *error)
{
    *metadata = (struct metadata){0};
    struct format format;
    struct container container = {.metadata = metadata};
    stipple_status status = parse((struct span){bytes, size}, &format, &container, error);
    if (status == STIPPLE_OK)
        status = read_blocks(container.blocks, metadata, error);
    container_release(&container);
    return status;
}

void metadata_release(struct metadata *metadata)
{
    text_list_release(&metadata->xmp_keywords);
    text_list_release(&metadata->iptc_keywords);
}

stipple_status codec_read_sidecar(const uint8_t *bytes, size_t size, struct text_list *keywords,
                                  stipple_error *error)
{
    struct metadata metadata = {.xmp_keywords = *keywords};
    const stipple_status status = xmp_read((struct span){bytes, size}, &metadata, error);
    *keywords = metadata.xmp_keywords;
    return status;
}

bool container_wants(const struct container *container, enum block type)
{
    return type == BLOCK_EXIF || (type == BLOCK_ICC) == !container->metadata;
}

void container_add(struct container *container, enum block type, struct span bytes)
{
    struct buffer *block = &container->blocks[type];
    if (!container_wants(container, type) || bytes.size > STIPPLE_MAX_METADATA_BYTES - block->size)
        return;
    if (type == BLOCK_EXIF)
        span_skip(&bytes, SPAN_OF("Exif\0\0"));
    if (buffer_append(block, bytes.bytes, bytes.size, NULL) != STIPPLE_OK)
        container->out_of_memory = true;
}

void container_hash(struct container *container, struct span bytes)
{
    if (container->picture)
        XXH3_128bits_update(container->picture, bytes.bytes, bytes.size);
}

void container_release(struct container *container)
{
    for (size_t type = 0; type < BLOCK_TYPES; type++)
        buffer_release(&container->blocks[type]);
}

stipple_status sink_set_size(struct sink *sink, uint32_t width, uint32_t height, stipple_error *error)
{
    if ((uint64_t)width * height > STIPPLE_MAX_PIXELS || size_max(width, height) > STIPPLE_MAX_IMAGE_SIDE)
        return FAIL(error, STIPPLE_TOO_LARGE,
                    "the image is %ux%u, past the limit of %d megapixels and %d pixels a side", width, height,
                    STIPPLE_MAX_PIXELS / 1000000, STIPPLE_MAX_IMAGE_SIDE);
    if (!width || !height)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    sink->width = width;
    sink->height = height;
    return STIPPLE_OK;
}

static uint32_t reduced_side(uint64_t side, uint64_t shortest, uint64_t short_side)
{
    const uint64_t scaled = shortest > short_side ? (side * short_side + shortest / 2) / shortest : side;
    const uint64_t longest = short_side * CODEC_LONGEST_SHAPE;
    return (uint32_t)(scaled < longest ? scaled : longest);
}

/* The resizer holds the input for two rows of output, and a decoder some rows of its own. */
stipple_status sink_reserve(struct sink *sink, uint64_t bytes, stipple_error *error)
{
    const size_t shortest = size_min(sink->width, sink->height);
    const uint64_t width = reduced_side(sink->width, shortest, sink->short_side);
    const uint64_t height = reduced_side(sink->height, shortest, sink->short_side);
    const uint64_t rows = 2 * (sink->height / height) + WORKING_ROWS;
    return budget_reserve_decoding(&sink->reservation, bytes + 3 * (rows * sink->width + width * height),
                                   error);
}

stipple_status sink_start(struct sink *sink, uint32_t width, uint32_t height, uint32_t reduction,
                          stipple_error *error)
{
    const size_t shortest = size_min(width, height);
    resizer_release(&sink->resizer);
    return resizer_start(&sink->resizer, width, height, reduction,
                         reduced_side(width, shortest, sink->short_side),
                         reduced_side(height, shortest, sink->short_side), error);
}

void sink_push_row(struct sink *sink, const uint8_t *row, size_t channels)
{
    struct resizer *resizer = &sink->resizer;
    if (channels == 4) {
        sink->has_alpha = true;
        for (size_t x = 0; sink->short_side == CODEC_FULL_SIZE && x < resizer->row_size / 3; x++)
            sink->is_transparent |= row[4 * x + 3] < UINT8_MAX;
        kernels_get()->image->flatten(row, resizer->row_size / 3, sink->backdrop, resizer_next_row(resizer));
    } else {
        memcpy(resizer_next_row(resizer), row, resizer->row_size);
    }
    resizer_push_row(resizer);
}

stipple_status sink_push_raster(struct sink *sink, const struct raster *raster, stipple_error *error)
{
    if (!raster->pixels || raster->stride < (uint64_t)raster->width * raster->channels)
        return FAIL(error, STIPPLE_DAMAGED, "the image has no pixels");
    TRY(sink_start(sink, raster->width, raster->height, 1, error));
    for (size_t y = 0; y < raster->height; y++)
        sink_push_row(sink, raster->pixels + y * raster->stride, raster->channels);
    return STIPPLE_OK;
}

void sink_release(struct sink *sink)
{
    resizer_release(&sink->resizer);
    budget_release(&sink->reservation);
}
