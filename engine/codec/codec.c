/* The steps of decoding, hashing and reading metadata that are the same for every format. */
#include "codec/codec.h"
#include "codec/format.h"
#include "codec/formats/jpeg_internal.h"
#include "codec/metadata/metadata.h"

#include <stipple/limits.h>

enum {
    WHITE = 255,
    BLACK = 0,
    NEARLY_WHITE = 232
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

static stipple_status finish_image(const struct container *container, struct resizer *resizer,
                                   struct image *image, stipple_error *error)
{
    TRY(colour_apply_profile(span_of_buffer(&container->blocks[BLOCK_ICC]), &resizer->image, error));
    if (container->orientation != ORIENTATION_UPRIGHT)
        return image_orient(&resizer->image, container->orientation, image, error);
    *image = resizer_take_image(resizer);
    return STIPPLE_OK;
}

static stipple_status decode(struct span file, struct container *container, struct sink *sink,
                             struct picture *picture, stipple_error *error)
{
    struct format format;
    TRY(find_appearance(file, &format, container, error));
    picture->format = format.name;
    sink->profile = span_of_buffer(&container->blocks[BLOCK_ICC]);
    TRY(decode_on_backdrop(file, format.reader, sink, error));
    const bool swaps = container->orientation >= ORIENTATION_TRANSPOSE,
               lacks_detail = sink_lacks_detail(sink);
    picture->width = swaps ? sink->height : sink->width;
    picture->height = swaps ? sink->width : sink->height;
    TRY(finish_image(container, &sink->resizer, &picture->image, error));
    if (lacks_detail) {
        sink->short_side = detail_short_side(sink->detail, sink->width, sink->height);
        sink->detail = DETAIL_NONE;
        TRY(decode_on_backdrop(file, format.reader, sink, error));
        return finish_image(container, &sink->resizer, &picture->detail, error);
    }
    return sink->detail_resizer.image.rgb
               ? finish_image(container, &sink->detail_resizer, &picture->detail, error)
               : STIPPLE_OK;
}

stipple_status codec_decode_detail(const uint8_t *bytes, size_t size, uint32_t short_side, enum detail detail,
                                   struct picture *picture, stipple_error *error)
{
    *picture = (struct picture){0};
    if (short_side == 0)
        return FAIL(error, STIPPLE_INVALID, "a picture needs at least one pixel on its short side");
    struct container container = {0};
    struct sink sink = {.short_side = short_side, .detail = detail};
    const stipple_status status = decode((struct span){bytes, size}, &container, &sink, picture, error);
    sink_release(&sink);
    container_release(&container);
    if (status != STIPPLE_OK)
        picture_release(picture);
    return status;
}

stipple_status codec_decode(const uint8_t *bytes, size_t size, uint32_t short_side, struct picture *picture,
                            stipple_error *error)
{
    return codec_decode_detail(bytes, size, short_side, DETAIL_NONE, picture, error);
}

void picture_release(struct picture *picture)
{
    image_release(&picture->image);
    image_release(&picture->detail);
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
