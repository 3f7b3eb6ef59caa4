/* Orientation, date, camera and position from an EXIF block, through libexif. */
#include "codec/metadata/metadata.h"

#include <libexif/exif-data.h>
#include <math.h>

enum {
    MOST_BYTES_READ = 0x10000 /* by libexif, which keeps to the size of a JPEG segment */
};

/* libexif passes over what it cannot allocate, such as the orientation, and its allocators get no context. */
static _Thread_local bool ran_short;

static void *allocate(ExifLong size)
{
    void *memory = array_zeroed(size, 1);
    ran_short |= !memory;
    return memory;
}

static void *reallocate(void *memory, ExifLong size)
{
    void *moved = realloc(memory, size_max(size, 1));
    ran_short |= !moved;
    return moved;
}

static stipple_status load(struct span tiff, ExifData **data, stipple_error *error)
{
    const struct span prefix = SPAN_OF("Exif\0\0");
    const size_t size = prefix.size + size_min(tiff.size, MOST_BYTES_READ);
    uint8_t *block = array_new(size, 1);
    ran_short = false;
    ExifMem *memory = exif_mem_new(allocate, reallocate, free);
    *data = block && memory ? exif_data_new_mem(memory) : NULL;
    exif_mem_unref(memory);
    if (*data) {
        memcpy(block, prefix.bytes, prefix.size);
        memcpy(block + prefix.size, tiff.bytes, size - prefix.size);
        exif_data_unset_option(*data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION); /* which invents values */
        exif_data_unset_option(*data, EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);  /* which drops misplaced ones */
        exif_data_load_data(*data, block, (unsigned)size);
    }
    free(block);
    if (*data && !ran_short)
        return STIPPLE_OK;
    exif_data_unref(*data);
    return FAIL_NO_MEMORY(error);
}

static struct span find(ExifData *data, ExifIfd directory, int tag, ExifFormat format)
{
    const ExifEntry *entry = exif_content_get_entry(data->ifd[directory], (ExifTag)tag);
    return entry && entry->format == format ? (struct span){entry->data, entry->size} : (struct span){0};
}

stipple_status exif_read_orientation(struct span tiff, enum orientation *orientation, stipple_error *error)
{
    *orientation = ORIENTATION_UPRIGHT;
    if (tiff.size == 0)
        return STIPPLE_OK;
    ExifData *data;
    TRY(load(tiff, &data, error));
    const struct span narrow = find(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, EXIF_FORMAT_SHORT);
    const struct span wide = find(data, EXIF_IFD_0, EXIF_TAG_ORIENTATION, EXIF_FORMAT_LONG);
    const ExifByteOrder order = exif_data_get_byte_order(data);
    const uint32_t value = narrow.size >= 2 ? exif_get_short(narrow.bytes, order)
                           : wide.size >= 4 ? exif_get_long(wide.bytes, order)
                                            : 0;
    if (value >= ORIENTATION_UPRIGHT && value <= ORIENTATION_TURN_270)
        *orientation = (enum orientation)value;
    exif_data_unref(data);
    return STIPPLE_OK;
}

/* From degrees, minutes and seconds; NaN if they are missing. */
static double read_angle(ExifData *data, int tag, int hemisphere_tag, struct span negative)
{
    const size_t rational_size = exif_format_get_size(EXIF_FORMAT_RATIONAL);
    struct span parts = find(data, EXIF_IFD_GPS, tag, EXIF_FORMAT_RATIONAL);
    if (parts.size < 3 * rational_size)
        return NAN;
    double angle = 0;
    for (int divisor = 1; divisor <= 3600; divisor *= 60) {
        const ExifRational part =
            exif_get_rational(span_take(&parts, rational_size).bytes, exif_data_get_byte_order(data));
        if (part.numerator > 0)
            angle += part.denominator ? (double)part.numerator / part.denominator / divisor : (double)NAN;
    }
    return span_has_at(find(data, EXIF_IFD_GPS, hemisphere_tag, EXIF_FORMAT_ASCII), 0, negative) ? -angle
                                                                                                 : angle;
}

stipple_status exif_read(struct span tiff, struct metadata *metadata, stipple_error *error)
{
    if (tiff.size == 0)
        return STIPPLE_OK;
    ExifData *data;
    TRY(load(tiff, &data, error));
    fields_set_date(metadata, find(data, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_ORIGINAL, EXIF_FORMAT_ASCII));
    fields_set_date(metadata, find(data, EXIF_IFD_0, EXIF_TAG_DATE_TIME_ORIGINAL, EXIF_FORMAT_ASCII));
    fields_set_date(metadata, find(data, EXIF_IFD_EXIF, EXIF_TAG_DATE_TIME_DIGITIZED, EXIF_FORMAT_ASCII));
    fields_set_camera(metadata, find(data, EXIF_IFD_0, EXIF_TAG_MAKE, EXIF_FORMAT_ASCII),
                      find(data, EXIF_IFD_0, EXIF_TAG_MODEL, EXIF_FORMAT_ASCII));
    fields_set_position(metadata,
                        read_angle(data, EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF, SPAN_OF("S")),
                        read_angle(data, EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF, SPAN_OF("W")));
    exif_data_unref(data);
    return STIPPLE_OK;
}
