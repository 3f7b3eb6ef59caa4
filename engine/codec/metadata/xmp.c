/* Walking an XMP packet with expat, and reading its keywords and date. */
#include "codec/metadata/metadata.h"

#include <expat.h>
#include <stipple/limits.h>

/* Expat joins a namespace and a name with this. */
#define JOINER ' '
#define LIST_ITEM "http://www.w3.org/1999/02/22-rdf-syntax-ns# li"

struct property {
    const char *name;
    bool is_date;
    char level_separator; /* in a hierarchical keyword */
};

static const struct property properties[] = {
    {"http://purl.org/dc/elements/1.1/ subject", false, 0},
    {"http://ns.adobe.com/lightroom/1.0/ hierarchicalSubject", false, '|'},
    {"http://www.digikam.org/ns/1.0/ TagsList", false, '/'},
    {"http://ns.microsoft.com/photo/1.0/ LastKeywordXMP", false, '/'},
    {"http://ns.adobe.com/exif/1.0/ DateTimeOriginal", true, 0},
    {"http://ns.adobe.com/photoshop/1.0/ DateCreated", true, 0},
};

struct reading {
    struct metadata *metadata;
    const struct property *property; /* the one that is open, if any */
    struct buffer text;
    stipple_status status;
};

struct walk {
    XML_Parser parser;
    const struct xmp_visitor *visitor;
    size_t depth;
    bool has_document_type;
    bool is_complete;
};

static const struct property *find_property(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (strcmp(name, properties[i].name) == 0)
            return &properties[i];
    return NULL;
}

static void keep_status(struct reading *reading, stipple_status status)
{
    if (status != STIPPLE_OK)
        reading->status = status;
}

static void add_text(void *context, const char *text, int size)
{
    struct reading *reading = context;
    if (reading->property)
        keep_status(reading, buffer_append(&reading->text, text, (size_t)size, NULL));
}

/*
 * A hierarchy gives its last level, and its whole path. Paths are spelt as Lightroom spells them, so that
 * each program's copy gives the same keyword.
 */
static stipple_status add_keyword(struct buffer *path, char separator, struct text_list *keywords)
{
    size_t last_level = 0;
    for (size_t i = 0; i < path->size; i++)
        if (separator && path->bytes[i] == (uint8_t)separator) {
            path->bytes[i] = '|';
            last_level = i + 1;
        }
    struct span keyword = span_of_buffer(path);
    TRY(fields_add_keyword(keywords, keyword, NULL));
    span_take(&keyword, last_level);
    return last_level > 0 ? fields_add_keyword(keywords, keyword, NULL) : STIPPLE_OK;
}

static void use_text(struct reading *reading)
{
    if (reading->property->is_date)
        fields_set_date(reading->metadata, span_of_buffer(&reading->text));
    else
        keep_status(reading, add_keyword(&reading->text, reading->property->level_separator,
                                         &reading->metadata->xmp_keywords));
    reading->text.size = 0;
}

static void start_element(void *context, const char *name, const char **attributes)
{
    struct reading *reading = context;
    reading->text.size = 0;
    if (reading->property)
        return;

    /* A simple value may be written as an attribute. */
    for (; *attributes; attributes += 2) {
        reading->property = find_property(attributes[0]);
        add_text(reading, attributes[1], (int)strlen(attributes[1]));
        if (reading->property)
            use_text(reading);
    }
    reading->property = find_property(name);
}

static void end_element(void *context, const char *name)
{
    struct reading *reading = context;
    const bool closes = reading->property && strcmp(name, reading->property->name) == 0;
    if (closes || (reading->property && strcmp(name, LIST_ITEM) == 0))
        use_text(reading);
    if (closes)
        reading->property = NULL;
}

static void pass_start(void *context, const char *name, const char **attributes)
{
    struct walk *walk = context;
    walk->depth++;
    walk->visitor->start(walk->visitor->context, name, attributes);
}

static void pass_text(void *context, const char *text, int size)
{
    const struct walk *walk = context;
    walk->visitor->text(walk->visitor->context, text, size);
}

static void pass_end(void *context, const char *name)
{
    struct walk *walk = context;
    walk->visitor->end(walk->visitor->context, name);

    /* Writers pad packets with all sorts of bytes, so what follows the root is not read. */
    walk->is_complete = --walk->depth == 0;
    if (walk->is_complete)
        XML_StopParser(walk->parser, XML_FALSE);
}

/* XMP allows no document type, and with none there are no entities to expand. */
static void refuse_document_type(void *context, const char *name, const char *system, const char *public,
                                 int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    struct walk *walk = context;
    walk->has_document_type = true;
    XML_StopParser(walk->parser, XML_FALSE);
}

/* Expat 2.9 deprecates the old name. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

static stipple_status explain(const struct walk *walk, stipple_error *error)
{
    const enum XML_Error cause = XML_GetErrorCode(walk->parser);
    if (cause == XML_ERROR_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    if (walk->is_complete)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_DAMAGED, "damaged XMP, at line %lu: %s",
                (unsigned long)XML_GetCurrentLineNumber64(walk->parser),
                walk->has_document_type ? "a DOCTYPE is not allowed" : XML_ErrorString(cause));
}

stipple_status xmp_walk(struct span packet, const struct xmp_visitor *visitor, stipple_error *error)
{
    if (packet.size > STIPPLE_MAX_METADATA_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "the XMP is past the limit of %d MiB",
                    STIPPLE_MAX_METADATA_BYTES >> 20);
    while (span_skip(&packet, SPAN_OF("\n")) || span_skip(&packet, SPAN_OF("\r")) ||
           span_skip(&packet, SPAN_OF(" ")))
        continue; /* expat allows nothing before an XML declaration */
    struct walk walk = {.parser = XML_ParserCreateNS(NULL, JOINER), .visitor = visitor};
    if (!walk.parser)
        return FAIL_NO_MEMORY(error);
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, pass_start, pass_end);
    XML_SetCharacterDataHandler(walk.parser, pass_text);
    XML_SetStartDoctypeDeclHandler(walk.parser, refuse_document_type);
    XML_Parse(walk.parser, (const char *)packet.bytes, (int)packet.size, XML_TRUE);

    const stipple_status status = explain(&walk, error);
    XML_ParserFree(walk.parser);
    return status;
}

stipple_status xmp_read(struct span packet, struct metadata *metadata, stipple_error *error)
{
    struct reading reading = {.metadata = metadata};
    const stipple_status status =
        xmp_walk(packet, &(struct xmp_visitor){&reading, start_element, add_text, end_element}, error);
    buffer_release(&reading.text);
    fields_sort_keywords(&metadata->xmp_keywords);
    return reading.status == STIPPLE_OK ? status : FAIL_NO_MEMORY(error);
}
