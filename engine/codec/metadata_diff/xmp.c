/*
 * The tags in an XMP packet. A simple value is one tag, and so is each item of a list. A structure, such as
 * a face with its name and place, is the sum of its fields' hashes, whatever their order and RDF's spelling.
 */
#include "codec/metadata/metadata.h"
#include "codec/metadata_diff/tags.h"

#include <stdio.h>

#define RDF "http://www.w3.org/1999/02/22-rdf-syntax-ns# "

enum {
    DEEPEST = 32,
    LONGEST_NAME = 256
};

/* These share their names with EXIF, IPTC and each other. */
static const char common_namespaces[] =
    " http://purl.org/dc/elements/1.1/ http://ns.adobe.com/xap/1.0/ http://ns.adobe.com/xap/1.0/mm/"
    " http://ns.adobe.com/tiff/1.0/ http://ns.adobe.com/exif/1.0/ http://ns.adobe.com/exif/1.0/aux/"
    " http://cipa.jp/exif/1.0/ http://ns.adobe.com/photoshop/1.0/ http://ns.adobe.com/lightroom/1.0/"
    " http://ns.adobe.com/pdf/1.3/ http://ns.adobe.com/xmp/note/ http://www.digikam.org/ns/1.0/"
    " http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/ http://ns.microsoft.com/photo/1.0/"
    " http://ns.microsoft.com/photo/1.0 http://ns.adobe.com/xap/1.0/rights/ ";
static const char incidental_namespaces[] = " adobe:ns:meta/ http://www.gimp.org/xmp/ ";

/* The fields of exif:Flash, with the lowest bit that each has in EXIF's number. */
static const struct flash_field {
    const char *name;
    unsigned shift;
} flash_fields[] = {{"Fired", 0}, {"Return", 1}, {"Mode", 3}, {"Function", 5}, {"RedEyeMode", 6}};

struct reading {
    struct tags *tags;
    struct buffer text;
    size_t depth;
    bool is_too_deep;
    uint64_t paths[DEEPEST + 1]; /* at each depth, the hash of the fields that lead there; 0 for none */

    char property[LONGEST_NAME];
    size_t property_depth; /* 0 outside a property */
    size_t item_depth;     /* of the outermost list item, or 0 */
    uint64_t sum;          /* of the fields outside list items */
    uint64_t item_sum;
    struct buffer numbers; /* the items of a list that EXIF has as one value */
    unsigned flash;
};

static bool is_rdf(const char *name)
{
    return strncmp(name, RDF, strlen(RDF)) == 0;
}

static bool is_syntax(const char *name)
{
    return is_rdf(name) || strncmp(name, "http://www.w3.org/XML/", strlen("http://www.w3.org/XML/")) == 0;
}

static const char *local_name(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space ? space + 1 : name;
}

static bool is_in(const char *name, const char *namespaces)
{
    char namespace[LONGEST_NAME];
    snprintf(namespace, sizeof namespace, "%.*s", (int)strcspn(name, " "), name);
    return is_listed(namespace, namespaces);
}

static void name_property(struct reading *reading, const char *name)
{
    const char *usual = is_in(name, common_namespaces) ? local_name(name) : name;
    if (is_in(name, incidental_namespaces) || strcmp(name, "about") == 0)
        usual = "Software";
    else if (strcmp(usual, "DateTime") == 0)
        usual = "ModifyDate";
    else if (strcmp(usual, "Rating") == 0 && strstr(name, "microsoft"))
        usual = "RatingPercent";
    snprintf(reading->property, sizeof reading->property, "%s", usual);
}

static void append(struct reading *reading, struct buffer *buffer, struct span text)
{
    reading->tags->out_of_memory |= buffer_append(buffer, text.bytes, text.size, NULL) != STIPPLE_OK;
}

static void add_value(struct reading *reading, struct span text)
{
    const char *name = reading->property;
    if (strstr(name, "ns.google.com/photos") && is_listed(local_name(name), " Data Confidence ")) {
        tags_add_bytes(reading->tags, LACKS_MEDIA, name, text); /* a depth map, a picture or a sound */
    } else if (reading->item_depth && is_listed(name, " LensSpecification SubjectArea SubjectLocation ")) {
        append(reading, &reading->numbers, text);
        append(reading, &reading->numbers, SPAN_OF(" "));
    } else {
        tags_add_text(reading->tags, name, text);
    }
}

static void add_field(struct reading *reading, const char *name, uint64_t path, struct span text)
{
    for (size_t i = 0; i < COUNT_OF(flash_fields) && strcmp(reading->property, "Flash") == 0; i++)
        if (strcmp(local_name(name), flash_fields[i].name) == 0) {
            const uint8_t first = text.bytes[0];
            reading->flash |= (first == 'T' || first == 't' ? 1U
                               : first <= '3'               ? first & 3U
                                                            : 0)
                              << flash_fields[i].shift;
        }
    uint64_t *sum = reading->item_depth ? &reading->item_sum : &reading->sum;
    /* The items of an inner list, such as the points of a curve, keep their order. */
    *sum += tags_hash(is_rdf(name) ? path + *sum : path, text);
}

static void add_leaf(struct reading *reading, const char *name, uint64_t path, struct span text)
{
    while (text.size > 0 && text.bytes[0] <= ' ')
        span_take(&text, 1);
    if (text.size > 0 && path)
        add_field(reading, name, path, text);
    else if (text.size > 0)
        add_value(reading, text);
}

static void end_structure(struct reading *reading, uint64_t *sum)
{
    if (*sum && strcmp(reading->property, "Flash") == 0)
        tags_add_numbers(reading->tags, "Flash", &(double){reading->flash}, 1);
    else if (*sum && !tags_is_incidental(reading->property))
        tags_add(reading->tags,
                 (struct inventory_tag){.hash = tags_hash(*sum, span_of_text(reading->property)),
                                        .kind = LACKS_METADATA});
    *sum = reading->flash = 0;
}

static void add_attribute(struct reading *reading, const char *name, struct span value)
{
    const uint64_t path = reading->paths[reading->depth];
    if (!reading->property_depth && !is_syntax(name)) {
        name_property(reading, name);
        add_value(reading, value);
    } else if (!is_syntax(name)) {
        add_leaf(reading, name, tags_hash(path, span_of_text(name)), value);
    } else if (reading->property_depth && is_rdf(name) && is_listed(local_name(name), " resource value ")) {
        add_leaf(reading, name, path, value);
    }
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct reading *reading = context;
    reading->text.size = 0;
    reading->is_too_deep |= ++reading->depth > DEEPEST;
    if (reading->is_too_deep)
        return;
    uint64_t *path = &reading->paths[reading->depth];
    *path = path[-1];
    if (reading->property_depth && !is_rdf(name)) {
        *path = tags_hash(*path, span_of_text(name));
    } else if (reading->property_depth && !reading->item_depth && strcmp(name, RDF "li") == 0) {
        reading->item_depth = reading->depth;
    } else if (!is_rdf(name) && !is_in(name, " adobe:ns:meta/ ")) {
        name_property(reading, name);
        reading->property_depth = reading->depth;
    }
    for (; *attributes; attributes += 2)
        add_attribute(reading, attributes[0], span_of_text(attributes[1]));
}

static void add_text(void *context, const char *text, int size)
{
    struct reading *reading = context;
    append(reading, &reading->text, (struct span){(const uint8_t *)text, (size_t)size});
}

static void end_element(void *context, const char *name)
{
    struct reading *reading = context;
    const size_t depth = reading->depth--;
    if (reading->is_too_deep || !reading->property_depth)
        return;
    add_leaf(reading, name, reading->paths[depth], span_of_buffer(&reading->text));
    reading->text.size = 0;
    if (depth == reading->item_depth) {
        end_structure(reading, &reading->item_sum);
        reading->item_depth = 0;
    } else if (depth == reading->property_depth) {
        end_structure(reading, &reading->sum);
        tags_add_text(reading->tags, reading->property, span_of_buffer(&reading->numbers));
        reading->numbers.size = reading->property_depth = 0;
    }
}

void list_xmp(struct span packet, struct tags *tags)
{
    struct reading reading = {.tags = tags};
    const stipple_status status =
        xmp_walk(packet, &(struct xmp_visitor){&reading, start_element, add_text, end_element}, NULL);
    tags->out_of_memory |= status == STIPPLE_NO_MEMORY;
    if (status != STIPPLE_OK || reading.is_too_deep)
        tags_add_bytes(tags, LACKS_METADATA, "xmp", packet);
    buffer_release(&reading.text);
    buffer_release(&reading.numbers);
}
