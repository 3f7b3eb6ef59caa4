/*
 * Normalising and hashing the tags of an inventory, so that a value matches however it was written.
 *
 * Every tag counts unless it is listed here as incidental. So if these tables miss a name, a duplicate may be
 * kept needlessly, but no metadata is lost.
 */
#include "codec/metadata_diff/tags.h"

#include "codec/format.h"
#include "codec/metadata/metadata.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>
#include <xxhash.h>

enum {
    MOST_TAGS = 1 << 14,
    MOST_NUMBERS = 16,
    MOST_DIGITS = 9, /* of a number, since more make a serial or an id that must match exactly */
    LARGE_CHUNK = 4096,
    LONGEST_SIGNATURE = 80,
    UNIQUE_ID_DIGITS = 32
};

#define NUMBER_TOLERANCE 1e-4 /* of a fraction's size, which writers round to other denominators */
#define DEGREE_TOLERANCE 1e-5 /* about a metre */
#define ALTITUDE_TOLERANCE 0.1
#define STOP_TOLERANCE 0.2 /* for settings, which ExifTool copies as it prints them */
#define SETTING_TOLERANCE 0.03
#define GAMUT_TOLERANCE 0.01F

static const char incidental[] =
    " ImageWidth ImageLength ImageHeight PixelXDimension PixelYDimension ExifImageWidth ExifImageLength"
    " RelatedImageWidth RelatedImageLength RelatedImageFileFormat XResolution YResolution ResolutionUnit"
    " Orientation BitsPerSample Compression CompressedBitsPerPixel PhotometricInterpretation SamplesPerPixel"
    " PlanarConfiguration FillOrder NewSubfileType RowsPerStrip StripOffsets StripByteCounts TileWidth"
    " TileLength YCbCrCoefficients YCbCrSubSampling YCbCrPositioning ReferenceBlackWhite TransferFunction"
    " WhitePoint PrimaryChromaticities Gamma ColorSpace ColorMode ICCProfile ComponentsConfiguration"
    " ExifVersion FlashpixVersion GPSVersionID InteroperabilityIndex InteroperabilityVersion ExifOffset"
    " GPSInfo InteroperabilityOffset JPEGInterchangeFormat JPEGInterchangeFormatLength Padding OffsetSchema"
    " Software ProcessingSoftware HostComputer CreatorTool Producer encoder format ModifyDate"
    " MetadataDate NativeDigest LegacyIPTCDigest EmbeddedXMPDigest Thumbnails HasExtendedXMP History"
    " DocumentAncestors DocumentID InstanceID OriginalDocumentID DerivedFrom Ingredients Pantry ";

static const struct synonyms {
    const char *name;
    const char *others;
} synonyms[] = {
    {"caption", " ImageDescription description title Headline UserComment comment XPTitle XPComment XPSubject"
                " ImageTitle "},
    {"creator", " Artist Author XPAuthor creator "},
    {"rights", " Copyright "},
    {"keyword", " subject Keywords XPKeywords "},
    {"path", " hierarchicalSubject "},
    {"slashed path", " TagsList LastKeywordXMP LastKeywordIPTC "},
    {"DateTimeOriginal", " DateCreated "},
    {"DateTimeDigitized", " CreateDate "},
    {"ISOSpeedRatings", " PhotographicSensitivity ISO "},
    {"BodySerialNumber", " SerialNumber CameraSerialNumber "},
    {"CameraOwnerName", " OwnerName "},
    {"LensModel", " Lens "},
    {"LensSpecification", " LensInfo "},
};

/* Patterns of the comments that encoders leave. Words that someone added to one make it a caption. */
static const char *const signatures[] = {
    "CREATOR: gd-jpeg v1.0 (using IJG JPEG v*), quality = *[0-9]",
    "CREATOR: gd-jpeg v1.0 (using IJG JPEG v*), default quality",
    "Lav[cf][0-9]*.*[0-9]",
    "CS=ITU601",
    "Created with GIMP",
    "Created with GIMP on a Mac",
    "Created with The GIMP",
    "File written by Adobe Photoshop*[0-9].[0-9]",
    "Optimized by JPEGmini [0-9]* 0x*[0-9a-f]",
    "Compressed by jpeg-recompress",
    "Intel(R) JPEG Library, version *[]0-9]",
    "Intel(R) IPP JPEG encoder * 20[0-9][0-9]",
    "LEAD Technologies Inc. V1.01",
    "Handmade Software, Inc. Image Alchemy v*[0-9]",
    "AppleMark",
    "ACD Systems Digital Imaging",
};

/* Programs that give each file that they save an ImageUniqueID of its own. */
static const char *const editors[] = {"Picasa",  "Google", "Photoshop", "Lightroom", "GIMP",
                                      "digiKam", "ACDSee", "darktable", "Windows",   "Shotwell"};

/* The X, Y and Z of red, green and blue under D50, by the code point of the primaries. sRGB is first. */
static const struct gamut {
    uint32_t code;
    double colorants[9];
} gamuts[] = {
    {1, {0.436, 0.222, 0.014, 0.385, 0.717, 0.097, 0.143, 0.061, 0.714}},
    {9, {0.673, 0.279, -0.002, 0.166, 0.675, 0.030, 0.125, 0.046, 0.797}},
    {12, {0.515, 0.241, -0.001, 0.292, 0.692, 0.042, 0.157, 0.067, 0.784}},
};

bool is_listed(const char *word, const char *words)
{
    const size_t size = strlen(word);
    for (const char *at = words; size > 0 && (at = strcasestr(at + 1, word));)
        if (at[-1] == ' ' && at[size] == ' ')
            return !strchr(word, ' ');
    return false;
}

bool tags_is_incidental(const char *name)
{
    return is_listed(name, incidental);
}

static const char *usual_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (is_listed(name, synonyms[i].others))
            return synonyms[i].name;
    return name;
}

static bool is(const char *name, const char *wanted)
{
    return strcmp(name, wanted) == 0;
}

uint64_t tags_hash(uint64_t seed, struct span bytes)
{
    return XXH3_64bits_withSeed(bytes.bytes, bytes.size, seed);
}

static uint64_t hash_name(const char *name)
{
    return tags_hash(0, span_of_text(name));
}

void tags_add(struct tags *tags, struct inventory_tag tag)
{
    struct inventory *inventory = tags->inventory;
    if (inventory->count >= MOST_TAGS) {
        tags->overflow.hash += tags_hash(tag.hash, (struct span){(uint8_t *)&tag.number, sizeof(double)});
        tags->overflow.kind |= tag.kind;
    } else if (array_reserve(&inventory->tags, &tags->capacity, inventory->count + 1, sizeof tag)) {
        inventory->tags[inventory->count++] = tag;
    } else {
        tags->out_of_memory = true;
    }
}

void tags_add_bytes(struct tags *tags, unsigned kind, const char *name, struct span bytes)
{
    while (bytes.size > 0 && bytes.bytes[bytes.size - 1] == 0)
        bytes.size--;
    if (bytes.size > 0)
        tags_add(tags, (struct inventory_tag){.hash = tags_hash(hash_name(name), bytes), .kind = kind});
}

void tags_add_unknown(struct tags *tags, struct span bytes)
{
    tags_add_bytes(tags, bytes.size < LARGE_CHUNK ? LACKS_METADATA : LACKS_MEDIA, "payload", bytes);
}

static void add_number(struct tags *tags, unsigned kind, uint64_t hash, double number, double tolerance)
{
    tags_add(tags, (struct inventory_tag){
                       .hash = hash, .number = number, .tolerance = (float)tolerance, .kind = kind});
}

static void set_exposure_id(struct tags *tags, enum exposure_id id, uint64_t value)
{
    if (!tags->inventory->exposure_ids[id])
        tags->inventory->exposure_ids[id] = value;
}

static double tolerance_of(const char *name, double number)
{
    if (is(name, "GPSAltitude"))
        return ALTITUDE_TOLERANCE;
    if (is_listed(name, " ApertureValue MaxApertureValue ShutterSpeedValue ExposureBiasValue "))
        return STOP_TOLERANCE;
    if (is_listed(name, " ExposureTime FNumber FocalLength "))
        return fabs(number) * SETTING_TOLERANCE;
    return number == floor(number) ? 0 : fabs(number) * NUMBER_TOLERANCE;
}

void tags_add_numbers(struct tags *tags, const char *name, const double *numbers, size_t count)
{
    if (count == 0 || tags_is_incidental(name))
        return;
    name = usual_name(name);
    const double first = numbers[0];
    if (first == 0 && is_listed(name, " Rating RatingPercent GPSAltitudeRef ImageNumber BodySerialNumber "))
        return; /* the default, so it is the same as no tag */
    if (first > 0 && first <= UINT32_MAX && is_listed(name, " ImageNumber BodySerialNumber "))
        set_exposure_id(tags, is(name, "ImageNumber") ? EXPOSURE_NUMBER : EXPOSURE_CAMERA_SERIAL,
                        (uint64_t)first);

    if (is(name, "RatingPercent")) { /* Windows writes 1, 25, 50, 75 and 99 for the stars */
        add_number(tags, LACKS_METADATA, hash_name("Rating"), round(first / 25) + 1, 0);
    } else if (is_listed(name, " GPSLatitude GPSLongitude GPSDestLatitude GPSDestLongitude ") && count <= 3) {
        const double degrees =
            first + (count > 1 ? numbers[1] / 60 : 0) + (count > 2 ? numbers[2] / 3600 : 0);
        add_number(tags, LACKS_METADATA, hash_name(name), degrees, DEGREE_TOLERANCE);
    } else {
        for (size_t i = 0; i < count; i++)
            add_number(tags, LACKS_METADATA, hash_name(name) + i, numbers[i], tolerance_of(name, numbers[i]));
    }
}

/* Reads digits with perhaps a point, whatever the locale. Gives NaN if there are none. */
static double take_decimal(const char **text)
{
    const char *start = *text;
    double value = 0, scale = 1;
    for (; isdigit((uint8_t) * *text) && *text - start <= MOST_DIGITS; ++*text)
        value = value * 10 + (**text - '0');
    if (*text == start || *text - start > MOST_DIGITS)
        return NAN;
    if (**text == '.')
        for (++*text; isdigit((uint8_t) * *text); ++*text)
            value += (**text - '0') * (scale /= 10);
    return value;
}

/* Takes text such as "28/10", "24/1 70/1" or "48,51.5N", and says whether it was of that form. */
static bool add_as_numbers(struct tags *tags, const char *name, const char *text)
{
    double numbers[MOST_NUMBERS];
    size_t count = 0;
    const bool is_angle = strstr(name, "Latitude") || strstr(name, "Longitude");
    for (; *text && !(is_angle && count > 0 && !text[1] && strchr("NSEW", *text));
         text += strspn(text, ", ")) {
        const double sign = *text == '-' ? -1 : 1;
        text += *text == '-' || *text == '+';
        double number = sign * take_decimal(&text);
        if (*text == '/') {
            text++;
            const double denominator = take_decimal(&text);
            number = denominator == 0 ? 0 : number / denominator;
        }
        if (!isfinite(number) || count == MOST_NUMBERS || (*text && !strchr(", NSEW", *text)))
            return false;
        numbers[count++] = number;
    }
    char reference[64];
    snprintf(reference, sizeof reference, "%sRef", name);
    tags_add_bytes(tags, LACKS_METADATA, reference, span_of_text(text));
    tags_add_numbers(tags, name, numbers, count);
    return true;
}

/* Reads what follows the minutes: ":07.25+01:00" or any part of it. */
static void read_rest_of_time(const char *rest, struct timestamp *stamp)
{
    stamp->has_seconds = *rest == ':';
    rest += strspn(rest, ":0123456789");
    if (*rest == '.') {
        const size_t digits = strspn(++rest, "0123456789");
        memcpy(stamp->fraction, rest, size_min(digits, sizeof stamp->fraction - 1));
        rest += digits;
    }
    rest += strspn(rest, " ");
    struct tm zone = {0};
    stamp->has_zone = strptime(rest, "%z", &zone) != NULL;
    stamp->zone = (int32_t)zone.tm_gmtoff;
}

/* Adds a date, and its less precise forms as implied tags. False if the text is not a date. */
static bool add_date(struct tags *tags, enum date date, unsigned kind, const char *text)
{
    struct metadata parsed = {0};
    fields_set_date(&parsed, span_of_text(text));
    const size_t day = strlen("2000-01-01"), minute = strlen("2000-01-01T00:00");
    const struct span whole = span_of_text(parsed.taken_at);
    if (whole.size == 0)
        return strspn(text, "0:-+. ") == strlen(text); /* as from a clock that was never set */
    tags->has_date |= kind != IMPLIED;
    tags_add_bytes(tags, whole.size == day ? kind : IMPLIED, "date", (struct span){whole.bytes, day});
    struct tm time = {0};
    if (!strptime(parsed.taken_at, "%Y-%m-%dT%H:%M:%S", &time))
        return true;

    struct timestamp stamp = {.is_known = true, .seconds = timegm(&time)};
    if (strlen(text) > minute && text[day + 3] == ':')
        read_rest_of_time(text + minute, &stamp);
    stamp.has_seconds |= time.tm_sec > 0;
    tags_add_bytes(tags, IMPLIED, "date", (struct span){whole.bytes, minute});
    tags_add_bytes(tags, kind, "date", (struct span){whole.bytes, stamp.has_seconds ? whole.size : minute});
    struct span digits = span_of_text(stamp.fraction);
    while (digits.size > 0 && digits.bytes[digits.size - 1] == '0')
        digits.size--;
    for (size_t size = 1; size <= digits.size; size++)
        tags_add_bytes(tags, size == digits.size ? kind : IMPLIED, parsed.taken_at,
                       (struct span){digits.bytes, size});
    if (stamp.has_zone)
        add_number(tags, kind, hash_name("zone") + (uint64_t)(stamp.seconds / 60), stamp.zone, 0);

    struct timestamp *kept = &tags->dates[date];
    if (!kept->is_known || (kept->seconds == stamp.seconds && !kept->fraction[0] && stamp.fraction[0]))
        *kept = stamp;
    return true;
}

static struct span trimmed(struct span text)
{
    span_skip(&text, SPAN_OF(" "));
    text.size -= text.size > 0 && text.bytes[text.size - 1] == ' ';
    return text;
}

static void add_each(struct tags *tags, unsigned kind, const char *name, const char *text, char separator)
{
    for (struct span rest = span_of_text(text); rest.size > 0;)
        tags_add_bytes(tags, kind, name, trimmed(span_take_through(&rest, (uint8_t)separator)));
}

/* A hierarchical keyword holds each of its levels, and the path to each. */
static void add_path(struct tags *tags, char *path, char separator)
{
    for (char *at = path; (at = strchr(at, separator));)
        *at++ = '|';
    add_each(tags, IMPLIED, "keyword", path, '|');
    size_t levels = 0;
    for (const char *at = path; (at = strchr(at, '|')) && levels++ < MOST_NUMBERS; at++)
        tags_add_bytes(tags, IMPLIED, "keyword", (struct span){(uint8_t *)path, (size_t)(at - path)});
    tags_add_bytes(tags, LACKS_METADATA, "keyword", span_of_text(path));
}

static bool is_signature(const char *comment)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (strlen(comment) <= LONGEST_SIGNATURE && fnmatch(signatures[i], comment, 0) == 0)
            return true;
    return false;
}

static void add_words(struct tags *tags, const char *name, const char *text)
{
    const uint64_t hash = tags_hash(0, span_of_text(text));
    if (is(name, "BodySerialNumber") && strpbrk(text, "123456789"))
        set_exposure_id(tags, EXPOSURE_CAMERA_SERIAL, hash);

    /* Some phones write the model of their sensor here, which is shorter than EXIF's 128 bits. */
    if (is(name, "ImageUniqueID") && strspn(text, "0123456789abcdefABCDEF") == UNIQUE_ID_DIGITS &&
        strspn(text, "0") < UNIQUE_ID_DIGITS)
        set_exposure_id(tags, EXPOSURE_UNIQUE_ID, hash);
    else
        tags_add_bytes(tags, LACKS_METADATA, name, span_of_text(text));
}

static void add_clean_text(struct tags *tags, const char *name, char *text)
{
    if (is(name, "caption")) {
        if (!is_signature(text))
            tags_add_bytes(tags, LACKS_METADATA, name, span_of_text(text));
    } else if (is(name, "keyword") || is(name, "creator")) {
        add_each(tags, LACKS_METADATA, name, text, ';');
    } else if (is(name, "path") || is(name, "slashed path")) {
        add_path(tags, text, is(name, "path") ? '|' : '/');
    } else if (is(name, "DateTime") && add_date(tags, DATE_MODIFIED, IMPLIED, text)) {
        tags->out_of_memory |= buffer_append(&tags->last_changes, text, strlen(text) + 1, NULL) != STIPPLE_OK;
    } else if (is(name, "DateTimeOriginal") || is(name, "DateTimeDigitized")) {
        if (!add_date(tags, is(name, "DateTimeOriginal") ? DATE_TAKEN : DATE_DIGITISED, LACKS_METADATA, text))
            add_words(tags, name, text);
    } else if (strchr(name, ' ') || !add_as_numbers(tags, name, text)) { /* a space follows a namespace */
        add_words(tags, name, text);
    }
}

static void note_program(struct tags *tags, struct span program)
{
    for (size_t i = 0; i < COUNT_OF(editors); i++)
        tags->is_edited |= memmem(program.bytes, program.size, editors[i], strlen(editors[i])) != NULL;
}

void tags_add_text(struct tags *tags, const char *name, struct span text)
{
    if (text.size > 0 && is_listed(name, " Software ProcessingSoftware CreatorTool "))
        note_program(tags, text);
    if (text.size == 0 || tags_is_incidental(name))
        return;
    const size_t capacity = 2 * text.size + 1; /* since Latin-1 grows */
    char *clean = array_new(capacity, 1);
    tags->out_of_memory |= !clean;
    while (clean && text.size > 0)
        if (fields_clean(span_take_through(&text, 0), clean, capacity) > 0)
            add_clean_text(tags, usual_name(name), clean);
    free(clean);
}

static void add_gamut(struct tags *tags, const double colorants[9])
{
    bool is_srgb = true;
    for (size_t i = 0; i < 9; i++)
        is_srgb &= fabs(colorants[i] - gamuts[0].colorants[i]) <= 2 * (double)GAMUT_TOLERANCE;
    for (size_t i = 0; i < 9 && !is_srgb; i++)
        add_number(tags, LACKS_DEPTH, hash_name("gamut") + i, colorants[i], (double)GAMUT_TOLERANCE);
}

void tags_add_profile(struct tags *tags, struct span profile)
{
    double colorants[9];
    if (profile.size == 0 || span_has_at(profile, 16, SPAN_OF("GRAY")))
        return;
    if (colour_read_colorants(profile, colorants))
        add_gamut(tags, colorants);
    else
        tags_add_bytes(tags, LACKS_DEPTH, "profile", profile);
}

void tags_add_code_points(struct tags *tags, uint32_t primaries, uint32_t transfer)
{
    enum {
        LAST_LIKE_SRGB = 7,
        NTSC_1953 = 4,
        PERCEPTUAL_QUANTISER = 16,
        HYBRID_LOG_GAMMA = 18
    };
    if (transfer == PERCEPTUAL_QUANTISER || transfer == HYBRID_LOG_GAMMA)
        add_number(tags, LACKS_DEPTH, hash_name("transfer"), transfer, 0);
    for (size_t i = 0; i < COUNT_OF(gamuts); i++)
        if (gamuts[i].code == primaries) {
            add_gamut(tags, gamuts[i].colorants);
            return;
        }
    if (primaries > LAST_LIKE_SRGB || primaries == NTSC_1953)
        add_number(tags, LACKS_DEPTH, hash_name("primaries"), primaries, 0);
}

static int compare_tags(const void *first, const void *second)
{
    const struct inventory_tag *a = first, *b = second;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/*
 * An ImageUniqueID that an editor wrote does not identify the exposure, and need not be kept. It stays as an
 * implied tag, to match a copy that has the id but has lost the editor's name.
 */
static void settle_unique_id(struct tags *tags)
{
    uint64_t *id = &tags->inventory->exposure_ids[EXPOSURE_UNIQUE_ID];
    if (*id)
        tags_add(tags,
                 (struct inventory_tag){.hash = *id, .kind = tags->is_edited ? IMPLIED : LACKS_METADATA});
    if (tags->is_edited)
        *id = 0;
}

stipple_status tags_finish(struct tags *tags, stipple_error *error)
{
    struct inventory *inventory = tags->inventory;
    for (struct span rest = span_of_buffer(&tags->last_changes); !tags->has_date && rest.size > 0;)
        add_date(tags, DATE_MODIFIED, LACKS_METADATA, (const char *)span_take_through(&rest, 0).bytes);
    buffer_release(&tags->last_changes);
    inventory->taken = tags->dates[tags->dates[DATE_TAKEN].is_known ? DATE_TAKEN : DATE_DIGITISED];
    inventory->modified = tags->dates[DATE_MODIFIED];
    settle_unique_id(tags);
    if (tags->overflow.kind) {
        struct inventory_tag overflow = tags->overflow, last = inventory->tags[--inventory->count];
        overflow.hash += last.hash;
        overflow.number = last.number;
        overflow.kind |= last.kind;
        tags_add(tags, overflow);
    }
    if (tags->out_of_memory) {
        inventory_release(inventory);
        return FAIL_NO_MEMORY(error);
    }
    if (inventory->count > 0)
        qsort(inventory->tags, inventory->count, sizeof *inventory->tags, compare_tags);
    return STIPPLE_OK;
}

static bool has(const struct inventory *holder, uint64_t hash, double number, double tolerance)
{
    const struct inventory_tag least = {.hash = hash, .number = number - tolerance};
    size_t low = 0;
    for (size_t high = holder->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_tags(&holder->tags[middle], &least) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < holder->count && holder->tags[low].hash == hash &&
           holder->tags[low].number <= number + tolerance;
}

bool tag_is_held(const struct inventory_tag *tag, const struct inventory *holder)
{
    return has(holder, tag->hash, tag->number, (double)tag->tolerance) ||
           (tag->source && has(holder, tag->source, 0, 0));
}
