/* Lists the tags in EXIF's directories and maker notes, under the names that libexif gives them. */
#include "codec/metadata/metadata.h"
#include "codec/metadata_diff/tags.h"

#include <libexif/exif-data.h>
#include <math.h>
#include <stdio.h>

enum {
    MOST_NUMBERS = 16,
    DEEPEST = 3,
    MOST_READINGS = 4, /* of each byte on average, since entries may overlap */
    TYPE_DIRECTORY = 13,
    TAG_XMP = 0x2bc,
    TAG_IPTC = 0x83bb,
    TAG_PHOTOSHOP = 0x8649,
    TAG_PROFILE = 0x8773,
    TAG_MP_ENTRIES = 0xb002,
    MP_ENTRY_SIZE = 16,
    MP_LARGE_THUMBNAIL = 1,
    CANON_FILE_NUMBER = 0x8,
    NIKON_SHUTTER_COUNT = 0xa7
};

/* Those that libexif lacks, in some version. */
static const struct tag_name {
    uint32_t tag;
    const char *name;
} tag_names[] = {
    {0x000b, "ProcessingSoftware"},
    {0x013c, "HostComputer"},
    {0x0142, "TileWidth"},
    {0x0143, "TileLength"},
    {0x4746, "Rating"},
    {0x4749, "RatingPercent"},
    {0x9211, "ImageNumber"},
    {0xa430, "CameraOwnerName"},
    {0xa431, "BodySerialNumber"},
    {0xa434, "LensModel"},
    {0xa436, "ImageTitle"},
    {0xc62f, "CameraSerialNumber"},
    {0xea1c, "Padding"},
    {0xea1d, "OffsetSchema"},
    {0x5110, "ResolutionUnit"},
    {0x5111, "XResolution"},
    {0x5112, "YResolution"},
    {0x0301, "Gamma"},
    {0x0303, "ColorSpace"},
};

/* EXIF writes each date in three parts, under these tags. */
static const struct date_tags {
    const char *name;
    uint32_t parts[3];
} date_tags[DATE_KINDS] = {
    {"DateTimeOriginal", {0x9003, 0x9291, 0x9011}},
    {"DateTimeDigitized", {0x9004, 0x9292, 0x9012}},
    {"DateTime", {0x0132, 0x9290, 0x9010}},
};

struct reading {
    struct tags *tags;
    size_t bytes_left;
    bool is_damaged;
    struct span make;
    struct span dates[DATE_KINDS][3];
};

static bool spend(struct reading *reading, struct tiff_entry entry)
{
    const size_t cost = TIFF_ENTRY_SIZE + entry.value.size;
    reading->is_damaged |= cost > reading->bytes_left;
    reading->bytes_left -= size_min(cost, reading->bytes_left);
    return reading->bytes_left > 0;
}

static double take_number(struct tiff tiff, uint32_t type, struct span *values)
{
    const uint32_t first = tiff_take(tiff, values, size_min(tiff_type_size(type), 4));
    const uint32_t second = tiff_type_size(type) > 4 ? tiff_take(tiff, values, 4) : 0;
    switch (type) {
    case EXIF_FORMAT_RATIONAL:
        return second ? (double)first / second : 0;
    case EXIF_FORMAT_SRATIONAL:
        return second ? (double)(int32_t)first / (int32_t)second : 0;
    case EXIF_FORMAT_SSHORT:
        return (int16_t)first;
    case EXIF_FORMAT_SLONG:
        return (int32_t)first;
    default: /* floating-point numbers too, whose bits do as well */
        return first + ldexp(second, 32);
    }
}

static uint64_t hash_values(struct tiff tiff, struct tiff_entry entry, uint64_t hash)
{
    if (tiff_type_size(entry.type) <= 1) {
        while (entry.value.size > 0 && entry.value.bytes[entry.value.size - 1] == 0)
            entry.value.size--;
        return tags_hash(hash, entry.value);
    }
    while (entry.value.size > 0) {
        const double number = take_number(tiff, entry.type, &entry.value);
        hash = tags_hash(hash, (struct span){(const uint8_t *)&number, sizeof number});
    }
    return hash;
}

/* A maker note's directory, where it has one that can be found. */
struct maker_note {
    struct tiff tiff;
    size_t start;
    uint64_t hash;
    uint32_t counter_tag; /* of the camera's count of exposures, or 0 */
};

static bool is_directory(struct tiff tiff, size_t start, struct span within)
{
    struct span entries;
    if (!tiff_directory(tiff, start, &entries) || entries.size == 0 || entries.size > within.size)
        return false;
    size_t inside = 0, outside = 0;
    while (entries.size > 0) {
        const struct tiff_entry entry = tiff_take_entry(tiff, &entries);
        if (entry.type > 0 && tiff_type_size(entry.type) == 0)
            return false;
        if (entry.value.size > 4 || !entry.is_whole)
            ++*(entry.is_whole && entry.value.bytes >= within.bytes &&
                        entry.value.bytes + entry.value.size <= within.bytes + within.size
                    ? &inside
                    : &outside);
    }
    return outside * 8 <= inside; /* a preview may lie elsewhere */
}

/* Makers differ in the header before the directory, in byte order, and in where offsets count from. */
static bool find_note(struct tiff outer, struct span bytes, struct maker_note *note)
{
    static const size_t headers[] = {0, 6, 8, 10, 12, 14, 16, 18};
    struct span nikon = bytes;
    if (span_has_at(span_take(&nikon, 10), 0, SPAN_OF("Nikon\0\2")) && tiff_open(nikon, &note->tiff)) {
        note->start = tiff_number_at(note->tiff, 4, 4);
        note->counter_tag = NIKON_SHUTTER_COUNT;
        return is_directory(note->tiff, note->start, bytes);
    }
    for (size_t i = 0; i < COUNT_OF(headers) * 4; i++) {
        note->tiff = (struct tiff){i & 1 ? bytes : outer.bytes, outer.is_big_endian != !!(i & 2)};
        note->start = (size_t)(bytes.bytes - note->tiff.bytes.bytes) + headers[i / 4];
        if (is_directory(note->tiff, note->start, bytes))
            return true;
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void list_note_entries(struct reading *reading, const struct maker_note *note, size_t start,
                              uint64_t path, size_t depth)
{
    struct span entries;
    tiff_directory(note->tiff, start, &entries);
    while (entries.size > 0) {
        struct tiff_entry entry = tiff_take_entry(note->tiff, &entries);
        if (!spend(reading, entry))
            return;
        const uint64_t name = path << 16 | entry.tag;
        const bool is_one_long = entry.value.size == 4 && tiff_type_size(entry.type) == 4;
        if (!is_one_long) { /* which may be an offset, and says little without the rest */
            tags_add(reading->tags,
                     (struct inventory_tag){.hash = hash_values(note->tiff, entry, name),
                                            .source = note->hash,
                                            .kind = entry.value.size ? LACKS_METADATA : IMPLIED});
        } else if (entry.type == TYPE_DIRECTORY && depth < DEEPEST) {
            list_note_entries(reading, note, tiff_take(note->tiff, &entry.value, 4), name, depth + 1);
        } else if (depth == 0 && note->counter_tag && entry.tag == note->counter_tag) {
            reading->tags->inventory->exposure_ids[EXPOSURE_MAKER_NUMBER] =
                tiff_take(note->tiff, &entry.value, 4);
        }
    }
}

/*
 * Some programs move a maker note's bytes unchanged and some correct its offsets, so it matches either by its
 * bytes or by its entries.
 */
static void list_note(struct reading *reading, struct tiff outer, struct span bytes)
{
    struct maker_note note = {.hash = tags_hash(EXIF_TAG_MAKER_NOTE, bytes)};
    if (span_has_at(reading->make, 0, SPAN_OF("Canon")))
        note.counter_tag = CANON_FILE_NUMBER;
    const bool is_found = find_note(outer, bytes, &note);
    tags_add(reading->tags,
             (struct inventory_tag){.hash = note.hash, .kind = is_found ? IMPLIED : LACKS_METADATA});
    if (is_found) {
        tags_add(
            reading->tags,
            (struct inventory_tag){.hash = EXIF_TAG_MAKER_NOTE, .kind = LACKS_METADATA, .source = note.hash});
        list_note_entries(reading, &note, note.start, 1, 0);
    }
}

static void list_utf16(struct tags *tags, const char *name, struct tiff text)
{
    uint8_t *utf8 = array_new(text.bytes.size / 2 + 1, 4);
    tags->out_of_memory |= !utf8;
    size_t size = 0;
    while (utf8 && text.bytes.size >= 2) {
        uint32_t code = tiff_take(text, &text.bytes, 2);
        text.is_big_endian ^= code == 0xfffe;
        if (code == 0xfeff || code == 0xfffe)
            continue;
        if (code >> 10 == 0xd800 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (tiff_take(text, &text.bytes, 2) & 0x3ff));
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        utf8[size++] = (uint8_t)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more-- > 0)
            utf8[size++] = (uint8_t)(0x80 | (code >> 6 * more & 0x3f));
    }
    tags_add_text(tags, name, (struct span){utf8, size});
    free(utf8);
}

/* Eight bytes name the encoding, though some programs leave them out. */
static void list_coded_text(struct tags *tags, const char *name, struct tiff text)
{
    if (span_skip(&text.bytes, SPAN_OF("UNICODE\0"))) {
        /* Programs that change the block's byte order often leave this text in the old one. */
        if (text.bytes.size >= 2 && !text.bytes.bytes[0] != !text.bytes.bytes[1])
            text.is_big_endian = !text.bytes.bytes[0];
        list_utf16(tags, name, text);
    } else {
        span_skip(&text.bytes, SPAN_OF("ASCII\0"));
        tags_add_text(tags, name, text.bytes);
    }
}

static const char *name_tag(uint32_t tag, ExifIfd directory, char unknown[32])
{
    for (size_t i = 0; i < COUNT_OF(tag_names) && directory != EXIF_IFD_GPS; i++)
        if (tag_names[i].tag == tag)
            return tag_names[i].name;
    const char *name = exif_tag_get_name_in_ifd((ExifTag)tag, directory);
    if (!name && directory != EXIF_IFD_GPS) /* tags are often misplaced */
        name = exif_tag_get_name_in_ifd((ExifTag)tag, directory == EXIF_IFD_0 ? EXIF_IFD_EXIF : EXIF_IFD_0);
    snprintf(unknown, 32, "%s %x", directory == EXIF_IFD_GPS ? "GPS" : "tag", tag);
    return name ? name : unknown;
}

static void list_value(struct tags *tags, const char *name, struct tiff tiff, struct tiff_entry entry)
{
    double numbers[MOST_NUMBERS];
    size_t count = 0;
    if (strncmp(name, "XP", 2) == 0) {
        list_utf16(tags, name, (struct tiff){entry.value, false});
    } else if (is_listed(name, " UserComment GPSProcessingMethod GPSAreaInformation ")) {
        list_coded_text(tags, name, (struct tiff){entry.value, tiff.is_big_endian});
    } else if (entry.type == EXIF_FORMAT_ASCII || entry.type == TIFF_TYPE_UTF8) {
        tags_add_text(tags, name, entry.value);
    } else if (entry.value.size <= MOST_NUMBERS * tiff_type_size(entry.type)) {
        while (entry.value.size > 0)
            numbers[count++] = take_number(tiff, entry.type, &entry.value);
        tags_add_numbers(tags, name, numbers, count);
    } else if (!tags_is_incidental(name)) {
        tags_add(tags,
                 (struct inventory_tag){.hash = hash_values(tiff, entry, entry.tag), .kind = LACKS_METADATA});
    }
}

static bool keep_date_part(struct reading *reading, struct tiff_entry entry)
{
    for (size_t date = 0; date < DATE_KINDS; date++)
        for (size_t part = 0; part < 3; part++)
            if (date_tags[date].parts[part] == entry.tag) {
                struct span *kept = &reading->dates[date][part];
                if (kept->size > 0 && part == 0)
                    tags_add_text(reading->tags, date_tags[date].name, *kept);
                *kept = span_take_through(&entry.value, 0);
                return true;
            }
    return false;
}

static void list_dates(const struct reading *reading)
{
    for (size_t date = 0; date < DATE_KINDS; date++) {
        struct buffer text = {0};
        for (size_t i = 0; i < 3 && reading->dates[date][0].size > 0; i++) {
            struct span part = reading->dates[date][i];
            while (span_skip(&part, SPAN_OF(" ")))
                continue;
            if (part.size > 0 && (buffer_append(&text, ".", i == 1, NULL) != STIPPLE_OK ||
                                  buffer_append(&text, part.bytes, part.size, NULL) != STIPPLE_OK))
                reading->tags->out_of_memory = true;
        }
        tags_add_text(reading->tags, date_tags[date].name, span_of_buffer(&text));
        buffer_release(&text);
    }
}

static void list_entry(struct reading *reading, struct tiff tiff, ExifIfd directory, struct tiff_entry entry)
{
    char unknown[32];
    if (entry.tag == EXIF_TAG_MAKE)
        reading->make = entry.value;
    if (entry.value.size == 0 || keep_date_part(reading, entry))
        return;
    if (entry.tag == EXIF_TAG_MAKER_NOTE)
        list_note(reading, tiff, entry.value);
    else if (entry.tag == TAG_XMP)
        list_xmp(entry.value, reading->tags);
    else if (entry.tag == TAG_IPTC || entry.tag == TAG_PHOTOSHOP)
        list_iptc(entry.value, reading->tags);
    else if (entry.tag == TAG_PROFILE)
        tags_add_profile(reading->tags, entry.value);
    else
        list_value(reading->tags, name_tag(entry.tag, directory, unknown), tiff, entry);
}

/* The directory that follows the first is the thumbnail's, and is not read. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void list_directory(struct reading *reading, struct tiff tiff, size_t start, ExifIfd directory,
                           size_t depth)
{
    struct span entries;
    reading->is_damaged |= !tiff_directory(tiff, start, &entries) || depth > DEEPEST;
    while (entries.size > 0 && depth <= DEEPEST) {
        struct tiff_entry entry = tiff_take_entry(tiff, &entries);
        reading->is_damaged |= !entry.is_whole;
        if (!spend(reading, entry))
            return;
        if (entry.tag != EXIF_TAG_EXIF_IFD_POINTER && entry.tag != EXIF_TAG_GPS_INFO_IFD_POINTER) {
            if (entry.tag != EXIF_TAG_INTEROPERABILITY_IFD_POINTER)
                list_entry(reading, tiff, directory, entry);
            continue;
        }
        const uint32_t below = tiff_take(tiff, &entry.value, 4);
        if (below)
            list_directory(reading, tiff, below,
                           entry.tag == EXIF_TAG_EXIF_IFD_POINTER ? EXIF_IFD_EXIF : EXIF_IFD_GPS, depth + 1);
    }
}

void list_exif(struct span bytes, struct tags *tags)
{
    while (span_skip(&bytes, SPAN_OF("Exif\0\0")))
        continue;
    struct tiff tiff;
    struct reading reading = {
        .tags = tags, .bytes_left = MOST_READINGS * bytes.size, .is_damaged = !tiff_open(bytes, &tiff)};
    if (!reading.is_damaged)
        list_directory(&reading, tiff, tiff_number_at(tiff, 4, 4), EXIF_IFD_0, 0);
    list_dates(&reading);
    if (reading.is_damaged)
        tags_add_bytes(tags, LACKS_METADATA, "exif", bytes);
}

/* An editor that moves the pictures may leave their offsets behind, so the size can identify one too. */
bool mpf_is_preview(struct span index, struct span picture)
{
    struct tiff tiff;
    struct span entries;
    if (!tiff_open(index, &tiff) || !tiff_directory(tiff, tiff_number_at(tiff, 4, 4), &entries))
        return false;
    struct span pictures = tiff_find(tiff, entries, TAG_MP_ENTRIES).value;
    while (pictures.size >= MP_ENTRY_SIZE) {
        const struct tiff row = {span_take(&pictures, MP_ENTRY_SIZE), tiff.is_big_endian};
        if (tiff_number_at(row, 4, 4) == picture.size ||
            tiff_number_at(row, 8, 4) == (size_t)(picture.bytes - index.bytes))
            return (tiff_number_at(row, 0, 4) >> 16 & 0xff) == MP_LARGE_THUMBNAIL;
    }
    return false;
}
