#include "codec/tiff.h"

enum {
    ENTRY_SIZE = 12,
    TYPE_SHORT = 3,
    TAG_PHOTOMETRIC = 0x106,
    TAG_STRIP_OFFSETS = 0x111,
    TAG_STRIP_SIZES = 0x117,
    TAG_TILE_OFFSETS = 0x144,
    TAG_TILE_SIZES = 0x145,
    TAG_SUBDIRECTORIES = 0x14a,
    TAG_DNG_VERSION = 0xc612,
    PHOTOMETRIC_SENSOR = 32803,
    PHOTOMETRIC_LINEAR_RAW = 34892,
    MOST_DIRECTORIES = 32
};

/* A tag's values, read as whole numbers. */
struct field {
    bool is_present;
    struct span values;
    size_t value_size;
};

static uint32_t take(struct span file, struct span *span, size_t size)
{
    return file.bytes[0] == 'M' ? span_take_big_endian(span, size) : span_take_little_endian(span, size);
}

static struct span from_offset(struct span file, uint32_t offset)
{
    span_take(&file, offset);
    return file;
}

static struct span take_directory(struct span file, struct span *rest)
{
    return span_take(rest, (size_t)take(file, rest, 2) * ENTRY_SIZE);
}

static uint32_t first_offset(struct span file)
{
    struct span header = from_offset(file, 4);
    return take(file, &header, 4);
}

static struct field find(struct span file, struct span directory, uint32_t tag)
{
    while (directory.size > 0) {
        struct span entry = span_take(&directory, ENTRY_SIZE);
        if (take(file, &entry, 2) != tag)
            continue;
        const size_t value_size = take(file, &entry, 2) == TYPE_SHORT ? 2 : 4;
        const size_t size = size_min(take(file, &entry, 4), file.size / value_size) * value_size;
        if (size > 4)
            entry = from_offset(file, take(file, &entry, 4));
        return (struct field){true, span_take(&entry, size), value_size};
    }
    return (struct field){.value_size = 4};
}

static uint32_t take_value(struct span file, struct field *field)
{
    return take(file, &field->values, field->value_size);
}

static uint32_t photometric_of(struct span file, struct span directory)
{
    struct field field = find(file, directory, TAG_PHOTOMETRIC);
    return take_value(file, &field);
}

/* A RAW file's first directory holds sensor data, or points to more directories. */
enum tiff_kind tiff_identify(struct span file)
{
    struct span rest = from_offset(file, first_offset(file));
    const struct span directory = take_directory(file, &rest);
    if (find(file, directory, TAG_DNG_VERSION).is_present ||
        find(file, directory, TAG_SUBDIRECTORIES).is_present ||
        photometric_of(file, directory) == PHOTOMETRIC_SENSOR)
        return TIFF_RAW;
    return rest.size == 0 ? TIFF_CUT_OFF : TIFF_PLAIN;
}

/* Pieces that overlap stop counting once they add up to the file's size. */
static void add_pieces(struct span file, struct field offsets, struct field sizes,
                       struct container *container, size_t *added)
{
    while (offsets.values.size > 0 && *added < file.size) {
        struct span rest = from_offset(file, take_value(file, &offsets));
        const struct span piece = span_take(&rest, take_value(file, &sizes));
        container_hash(container, piece);
        *added += piece.size;
    }
}

bool tiff_add_sensor_data(struct span file, struct container *container)
{
    if (!span_has_at(file, 0, SPAN_OF("II*\0")) && !span_has_at(file, 0, SPAN_OF("MM\0*")))
        return false;
    uint32_t offsets[MOST_DIRECTORIES] = {first_offset(file)};
    size_t added = 0;
    for (size_t i = 0, count = 1; i < count; i++) {
        struct span rest = from_offset(file, offsets[i]);
        const struct span directory = take_directory(file, &rest);
        const uint32_t photometric = photometric_of(file, directory), next = take(file, &rest, 4);
        if (photometric == PHOTOMETRIC_SENSOR || photometric == PHOTOMETRIC_LINEAR_RAW) {
            add_pieces(file, find(file, directory, TAG_STRIP_OFFSETS), find(file, directory, TAG_STRIP_SIZES),
                       container, &added);
            add_pieces(file, find(file, directory, TAG_TILE_OFFSETS), find(file, directory, TAG_TILE_SIZES),
                       container, &added);
        }
        for (struct field below = find(file, directory, TAG_SUBDIRECTORIES);
             below.values.size > 0 && count < MOST_DIRECTORIES;)
            offsets[count++] = take_value(file, &below);
        if (next && count < MOST_DIRECTORIES)
            offsets[count++] = next;
    }
    return added > 0;
}
