/* Keywords from IPTC's Information Interchange Model (version 4), bare or in Photoshop's resource blocks. */
#include "codec/metadata/metadata.h"

enum {
    KEYWORDS = 0x0219, /* record 2, dataset 25 */
    DATE_CREATED = 0x0237,
    EXTENDED_SIZE = 0x8000 /* the other bits then count the bytes of the real size */
};

bool iptc_take_record(struct span *records, struct iptc_item *record)
{
    struct span rest = *records;
    if (!span_skip(&rest, SPAN_OF("\x1c")))
        return false;
    record->kind = span_take_big_endian(&rest, 2);
    uint32_t size = span_take_big_endian(&rest, 2);
    if (size & EXTENDED_SIZE)
        size = span_take_big_endian(&rest, size - EXTENDED_SIZE);
    if (size > rest.size)
        return false;
    record->value = span_take(&rest, size);
    *records = rest;
    return true;
}

/* The name, with its length byte, and the contents are each padded to an even size. */
bool iptc_take_resource(struct span *block, struct iptc_item *resource)
{
    if (!span_skip(block, SPAN_OF("8BIM")))
        return false;
    resource->kind = span_take_big_endian(block, 2);
    span_take(block, span_take_big_endian(block, 1) | 1);
    resource->value = span_take(block, span_take_big_endian(block, 4));
    span_take(block, resource->value.size % 2);
    return true;
}

static stipple_status read_records(struct span records, struct metadata *metadata, stipple_error *error)
{
    for (struct iptc_item record; iptc_take_record(&records, &record);) {
        if (record.kind == KEYWORDS)
            TRY(fields_add_keyword(&metadata->iptc_keywords, record.value, error));
        else if (record.kind == DATE_CREATED)
            fields_set_date(metadata, record.value);
    }
    return STIPPLE_OK;
}

stipple_status iptc_read(struct span block, struct metadata *metadata, stipple_error *error)
{
    span_skip(&block, SPAN_OF("Photoshop 3.0\0"));
    TRY(read_records(block, metadata, error));
    for (struct iptc_item resource; iptc_take_resource(&block, &resource);)
        if (resource.kind == IPTC_RESOURCE)
            TRY(read_records(resource.value, metadata, error));
    fields_sort_keywords(&metadata->iptc_keywords);
    return STIPPLE_OK;
}
