/* The tags in IPTC's records and in Photoshop's other resources, under the names that XMP gives them. */
#include "codec/metadata/metadata.h"
#include "codec/metadata_diff/tags.h"

#include <stdio.h>

enum {
    APPLICATION_RECORD = 2,
    DATE_CREATED = 55,
    TIME_CREATED = 60,
    DATE_DIGITISED_SET = 62,
    TIME_DIGITISED_SET = 63,
    XMP_RESOURCE = 0x424
};

static const char *const names[] = {
    [5] = "title",         [10] = "Urgency",         [15] = "Category", [20] = "SupplementalCategories",
    [25] = "subject",      [40] = "Instructions",    [65] = "Software", [70] = "Software",
    [80] = "creator",      [85] = "AuthorsPosition", [90] = "City",     [92] = "Location",
    [95] = "State",        [100] = "CountryCode",    [101] = "Country", [103] = "TransmissionReference",
    [105] = "Headline",    [110] = "Credit",         [115] = "Source",  [116] = "rights",
    [120] = "description", [122] = "CaptionWriter",
};

/* Versions, the character set, the file's format, and a preview. */
static const char incidental_datasets[] = " 1:0 1:20 1:22 1:90 2:0 2:200 2:201 2:202 ";

/* Settings for printing and for the editor's window, resolution, thumbnails, versions and digests. */
static const char incidental_resources[] =
    " 3e9 3ea 3ed 3f2 3f3 3f4 3f5 3f7 3f8 400 402 406 408 409 40c 40d 40f 410 411 414 419 41a 41e 421 425 426"
    " 428 42d 42f 430 43a 43b 43c 43d 43e 2710 ";

/* From "20210304" and "050607+0100". */
static void list_date(struct tags *tags, const char *name, struct span date, struct span time)
{
    char text[40];
    const char *day = (const char *)date.bytes, *hour = (const char *)time.bytes;
    if (date.size == 8 && time.size >= 6 && time.size <= 12) {
        snprintf(text, sizeof text, "%.4s-%.2s-%.2sT%.2s:%.2s:%.*s", day, day + 4, day + 6, hour, hour + 2,
                 (int)time.size - 4, hour + 4);
        tags_add_text(tags, name, span_of_text(text));
    } else {
        tags_add_text(tags, name, date);
        tags_add_text(tags, "time", time);
    }
}

static void list_records(struct span records, struct tags *tags)
{
    struct span dates[TIME_DIGITISED_SET + 1] = {{0}};
    for (struct iptc_item record; iptc_take_record(&records, &record);) {
        const uint32_t number = record.kind >> 8 == APPLICATION_RECORD ? record.kind & 0xff : 0;
        char name[16];
        snprintf(name, sizeof name, "%u:%u", record.kind >> 8, record.kind & 0xff);
        if ((number == DATE_CREATED || number == TIME_CREATED || number == DATE_DIGITISED_SET ||
             number == TIME_DIGITISED_SET) &&
            dates[number].size == 0)
            dates[number] = record.value;
        else if (number < COUNT_OF(names) && names[number])
            tags_add_text(tags, names[number], record.value);
        else if (!is_listed(name, incidental_datasets))
            tags_add_bytes(tags, LACKS_METADATA, name, record.value);
    }
    list_date(tags, "DateTimeOriginal", dates[DATE_CREATED], dates[TIME_CREATED]);
    list_date(tags, "DateTimeDigitized", dates[DATE_DIGITISED_SET], dates[TIME_DIGITISED_SET]);
    tags_add_bytes(tags, LACKS_METADATA, "iptc", records);
}

void list_iptc(struct span block, struct tags *tags)
{
    span_skip(&block, SPAN_OF("Photoshop 3.0\0"));
    for (struct iptc_item resource; iptc_take_resource(&block, &resource);) {
        char name[16];
        snprintf(name, sizeof name, "%x", resource.kind);
        if (resource.kind == IPTC_RESOURCE)
            list_records(resource.value, tags);
        else if (resource.kind == XMP_RESOURCE)
            list_xmp(resource.value, tags);
        else if (!is_listed(name, incidental_resources))
            tags_add_bytes(tags, LACKS_METADATA, name, resource.value);
    }
    list_records(block, tags);
}
