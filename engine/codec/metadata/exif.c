/*
 * TIFF directories (TIFF 6.0, section 2), and the orientation, date, camera and position in those of an EXIF
 * block. libexif supplies only the numbers of tags and types. Its parser silently skips damaged and repeated
 * entries, which a comparison of copies must see.
 */
#include "codec/metadata/metadata.h"

#include <libexif/exif-data.h>
#include <math.h>

enum {
    MOST_BYTES_READ = 0xfff8 /* about a JPEG segment; reading further could change a stored hash */
};

bool tiff_has_signature(struct span bytes)
{
    return span_has_at(bytes, 0, SPAN_OF("II*\0")) || span_has_at(bytes, 0, SPAN_OF("MM\0*"));
}

bool tiff_open(struct span bytes, struct tiff *tiff)
{
    *tiff = (struct tiff){bytes, span_has_at(bytes, 0, SPAN_OF("MM"))};
    return bytes.size >= 8 && (tiff->is_big_endian || span_has_at(bytes, 0, SPAN_OF("II")));
}

uint32_t tiff_take(struct tiff tiff, struct span *span, size_t size)
{
    return tiff.is_big_endian ? span_take_big_endian(span, size) : span_take_little_endian(span, size);
}

uint32_t tiff_number_at(struct tiff tiff, size_t offset, size_t size)
{
    struct span rest = span_from(tiff.bytes, offset);
    return tiff_take(tiff, &rest, size);
}

bool tiff_directory(struct tiff tiff, size_t offset, struct span *entries)
{
    struct span rest = span_from(tiff.bytes, offset);
    const bool has_count = rest.size >= 2;
    const size_t size = (size_t)tiff_take(tiff, &rest, 2) * TIFF_ENTRY_SIZE;
    *entries = span_take(&rest, size);
    return has_count && entries->size == size;
}

size_t tiff_type_size(uint32_t type)
{
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : type == TIFF_TYPE_UTF8;
}

struct tiff_entry tiff_take_entry(struct tiff tiff, struct span *entries)
{
    struct span rest = span_take(entries, TIFF_ENTRY_SIZE);
    struct tiff_entry entry = {.tag = tiff_take(tiff, &rest, 2)};
    entry.type = tiff_take(tiff, &rest, 2);
    const uint32_t count = tiff_take(tiff, &rest, 4);
    const uint64_t size = (uint64_t)count * tiff_type_size(entry.type);
    entry.offset = tiff_take(tiff, &(struct span){rest.bytes, rest.size}, 4);
    if (size > 4)
        rest = span_from(tiff.bytes, entry.offset);
    entry.is_whole = size <= rest.size && (size > 0 || count == 0);
    entry.value = span_take(&rest, entry.is_whole ? (size_t)size : 0);
    return entry;
}

struct tiff_entry tiff_find(struct tiff tiff, struct span entries, uint32_t tag)
{
    struct tiff_entry found = {0};
    while (entries.size > 0 && found.value.size == 0) {
        const struct tiff_entry entry = tiff_take_entry(tiff, &entries);
        if (entry.tag == tag)
            found = entry;
    }
    return found;
}

uint32_t tiff_take_integer(struct tiff tiff, struct tiff_entry *entry)
{
    return tiff_take(tiff, &entry->value, entry->type == EXIF_FORMAT_SHORT ? 2 : 4);
}

/* Leaves out an entry that is cut in two. */
static struct span whole_entries(struct tiff tiff, size_t offset)
{
    struct span entries;
    tiff_directory(tiff, offset, &entries);
    return span_take(&entries, entries.size / TIFF_ENTRY_SIZE * TIFF_ENTRY_SIZE);
}

/* Gives the entries of the first directory, or none if the block is not TIFF. */
static struct span open_exif(struct span block, struct tiff *tiff)
{
    const bool is_tiff =
        tiff_open(span_take(&block, MOST_BYTES_READ), tiff) && tiff_has_signature(tiff->bytes);
    return is_tiff ? whole_entries(*tiff, tiff_number_at(*tiff, 4, 4)) : (struct span){0};
}

static struct span subdirectory(struct tiff tiff, struct span entries, uint32_t pointer_tag)
{
    const uint32_t offset = tiff_find(tiff, entries, pointer_tag).offset;
    return offset ? whole_entries(tiff, offset) : (struct span){0};
}

static struct span find_text(struct tiff tiff, struct span entries, uint32_t tag)
{
    const struct tiff_entry entry = tiff_find(tiff, entries, tag);
    return entry.type == EXIF_FORMAT_ASCII ? entry.value : (struct span){0};
}

enum orientation exif_read_orientation(struct span block)
{
    struct tiff tiff;
    const struct span first = open_exif(block, &tiff);
    struct tiff_entry entry = tiff_find(tiff, first, EXIF_TAG_ORIENTATION);
    const bool is_integer = entry.type == EXIF_FORMAT_SHORT || entry.type == EXIF_FORMAT_LONG;
    const uint32_t value = is_integer ? tiff_take_integer(tiff, &entry) : 0;
    return value > ORIENTATION_UPRIGHT && value <= ORIENTATION_TURN_270 ? (enum orientation)value
                                                                        : ORIENTATION_UPRIGHT;
}

/* Adds up degrees, minutes and seconds, and gives NaN if they are missing. */
static double read_angle(struct tiff tiff, struct span gps, uint32_t tag, uint32_t hemisphere_tag,
                         const char *negative)
{
    struct tiff_entry entry = tiff_find(tiff, gps, tag);
    if (entry.type != EXIF_FORMAT_RATIONAL || entry.value.size < 3 * tiff_type_size(entry.type))
        return NAN;
    double angle = 0;
    for (int divisor = 1; divisor <= 3600; divisor *= 60) {
        const uint32_t numerator = tiff_take(tiff, &entry.value, 4);
        const uint32_t denominator = tiff_take(tiff, &entry.value, 4);
        if (numerator > 0)
            angle += denominator ? (double)numerator / denominator / divisor : (double)NAN;
    }
    return span_has_at(find_text(tiff, gps, hemisphere_tag), 0, span_of_text(negative)) ? -angle : angle;
}

/* Some programs put the date, or the pointer to the position, in the wrong directory. */
void exif_read(struct span block, struct metadata *metadata)
{
    struct tiff tiff;
    const struct span first = open_exif(block, &tiff),
                      exif = subdirectory(tiff, first, EXIF_TAG_EXIF_IFD_POINTER);
    struct span gps = subdirectory(tiff, exif, EXIF_TAG_GPS_INFO_IFD_POINTER);
    if (gps.size == 0)
        gps = subdirectory(tiff, first, EXIF_TAG_GPS_INFO_IFD_POINTER);
    fields_set_date(metadata, find_text(tiff, exif, EXIF_TAG_DATE_TIME_ORIGINAL));
    fields_set_date(metadata, find_text(tiff, first, EXIF_TAG_DATE_TIME_ORIGINAL));
    fields_set_date(metadata, find_text(tiff, exif, EXIF_TAG_DATE_TIME_DIGITIZED));
    fields_set_camera(metadata, find_text(tiff, first, EXIF_TAG_MAKE),
                      find_text(tiff, first, EXIF_TAG_MODEL));
    fields_set_position(metadata,
                        read_angle(tiff, gps, EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF, "S"),
                        read_angle(tiff, gps, EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF, "W"));
}
