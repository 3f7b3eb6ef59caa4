/* The steps that are the same for every format. */
#include "codec/codec.h"
#include "codec/colour.h"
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

static stipple_status find_parts(struct span file, struct format *format, struct parts *parts,
                                 stipple_error *error)
{
    TRY(format_identify(file, format, error));
    TRY(format->reader->find_parts(file, parts, error));
    return parts->out_of_memory ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

static stipple_status find_appearance(struct span file, struct format *format, struct parts *parts,
                                      stipple_error *error)
{
    TRY(find_parts(file, format, parts, error));
    if (parts->orientation)
        return STIPPLE_OK;
    return exif_read_orientation(span_of_buffer(&parts->blocks[PART_EXIF]), &parts->orientation, error);
}

static bool is_blank(const struct image *image)
{
    for (size_t i = 0; i < (size_t)image->width * image->height * 3; i++)
        if (image->rgb[i] < NEARLY_WHITE)
            return false;
    return true;
}

/* Transparency shows white, as on paper, unless that would hide a white drawing. */
static stipple_status paint(struct span file, const struct reader *reader, struct canvas *canvas,
                            stipple_error *error)
{
    canvas->backdrop = WHITE;
    TRY(reader->decode(file, canvas, error));
    if (!canvas->has_alpha || !is_blank(&canvas->resizer.image))
        return STIPPLE_OK;
    canvas->backdrop = BLACK;
    return reader->decode(file, canvas, error);
}

static stipple_status decode(struct span file, struct parts *parts, struct canvas *canvas,
                             struct picture *picture, stipple_error *error)
{
    struct format format;
    TRY(find_appearance(file, &format, parts, error));
    picture->format = format.name;
    canvas->profile = span_of_buffer(&parts->blocks[PART_ICC]);
    TRY(paint(file, format.reader, canvas, error));
    TRY(colour_apply_profile(canvas->profile, &canvas->resizer.image, error));

    const bool swaps = parts->orientation >= ORIENTATION_TRANSPOSE;
    picture->width = swaps ? canvas->height : canvas->width;
    picture->height = swaps ? canvas->width : canvas->height;
    if (parts->orientation != ORIENTATION_UPRIGHT)
        return image_orient(&canvas->resizer.image, parts->orientation, &picture->image, error);
    picture->image = resizer_take_image(&canvas->resizer);
    return STIPPLE_OK;
}

stipple_status codec_decode(const uint8_t *bytes, size_t size, uint32_t short_side, struct picture *picture,
                            stipple_error *error)
{
    *picture = (struct picture){0};
    if (short_side == 0)
        return FAIL(error, STIPPLE_INVALID, "a picture needs at least one pixel on its short side");
    struct parts parts = {0};
    struct canvas canvas = {.short_side = short_side};
    const stipple_status status = decode((struct span){bytes, size}, &parts, &canvas, picture, error);
    canvas_release(&canvas);
    parts_release(&parts);
    return status;
}

static stipple_status decode_planes(struct span file, unsigned manner, struct parts *parts,
                                    struct canvas *canvas, struct planes *planes, stipple_error *error)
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
    TRY(find_appearance(file, &format, parts, error));
    canvas->profile = span_of_buffer(&parts->blocks[PART_ICC]);
    const bool converts = (manner & PLANES_IN_SRGB) && canvas->profile.size > 0;
    planes->orientation = turns[parts->orientation];
    planes->profile = canvas->profile.size ? XXH3_64bits(canvas->profile.bytes, canvas->profile.size) : 0;
    if (format.reader == &reader_jpeg)
        TRY(jpeg_read_planes(file, !converts, canvas, planes, error));
    if (planes->luma.levels)
        return STIPPLE_OK;

    canvas->backdrop = BLACK;
    TRY(manner & PLANES_ON_BLACK ? format.reader->decode(file, canvas, error)
                                 : paint(file, format.reader, canvas, error));
    planes->is_transparent = canvas->is_transparent;
    if (converts)
        TRY(colour_apply_profile(canvas->profile, &canvas->resizer.image, error));
    return planes_set_pixels(planes, &canvas->resizer.image, error);
}

stipple_status codec_decode_planes(const uint8_t *bytes, size_t size, unsigned manner, struct planes *planes,
                                   stipple_error *error)
{
    *planes = (struct planes){0};
    struct parts parts = {0};
    struct canvas canvas = {.short_side = CODEC_FULL_SIZE};
    const stipple_status status =
        decode_planes((struct span){bytes, size}, manner, &parts, &canvas, planes, error);
    canvas_release(&canvas);
    parts_release(&parts);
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
    struct parts parts = {.picture = XXH3_createState()};
    if (!parts.picture)
        return FAIL_NO_MEMORY(error);
    XXH3_128bits_reset(parts.picture);
    const stipple_status status = find_appearance((struct span){bytes, size}, &format, &parts, error);
    if (status == STIPPLE_OK) {
        const uint8_t orientation = (uint8_t)parts.orientation;
        parts_add_picture(&parts, span_of_buffer(&parts.blocks[PART_ICC]));
        parts_add_picture(&parts, (struct span){&orientation, 1});
        XXH128_canonical_t canonical;
        XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(parts.picture));
        memcpy(hash, canonical.digest, CODEC_HASH_SIZE);
    }
    XXH3_freeState(parts.picture);
    parts_release(&parts);
    return status;
}

static stipple_status read_blocks(const struct buffer *blocks, struct metadata *metadata,
                                  stipple_error *error)
{
    TRY(exif_read(span_of_buffer(&blocks[PART_EXIF]), metadata, error));
    for (enum part part = PART_XMP; part <= PART_EXTENDED_XMP; part++)
        if (blocks[part].size && xmp_read(span_of_buffer(&blocks[part]), metadata, NULL) == STIPPLE_NO_MEMORY)
            return FAIL_NO_MEMORY(error);
    return iptc_read(span_of_buffer(&blocks[PART_IPTC]), metadata, error);
}

stipple_status codec_read_metadata(const uint8_t *bytes, size_t size, struct metadata *metadata,
                                   stipple_error *error)
{
    *metadata = (struct metadata){0};
    struct format format;
    struct parts parts = {.metadata = metadata};
    stipple_status status = find_parts((struct span){bytes, size}, &format, &parts, error);
    if (status == STIPPLE_OK)
        status = read_blocks(parts.blocks, metadata, error);
    parts_release(&parts);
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

bool parts_want(const struct parts *parts, enum part part)
{
    return part == PART_EXIF || (part == PART_ICC) == !parts->metadata;
}

void parts_add(struct parts *parts, enum part part, struct span bytes)
{
    struct buffer *block = &parts->blocks[part];
    if (!parts_want(parts, part) || bytes.size > STIPPLE_MAX_METADATA_BYTES - block->size)
        return;
    if (part == PART_EXIF)
        span_skip(&bytes, SPAN_OF("Exif\0\0"));
    if (buffer_append(block, bytes.bytes, bytes.size, NULL) != STIPPLE_OK)
        parts->out_of_memory = true;
}

void parts_add_picture(struct parts *parts, struct span bytes)
{
    if (parts->picture)
        XXH3_128bits_update(parts->picture, bytes.bytes, bytes.size);
}

void parts_release(struct parts *parts)
{
    for (size_t part = 0; part < PART_KINDS; part++)
        buffer_release(&parts->blocks[part]);
}
