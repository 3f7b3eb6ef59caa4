/* Keywords from IPTC's Information Interchange Model (version 4), bare or in Photoshop's resource blocks. */
#include "codec/metadata/blocks.h"
#include "codec/metadata/fields.h"

enum {
    IPTC_RESOURCE = 0x0404,
    KEYWORDS = 0x0219, /* record 2, dataset 25 */
    DATE_CREATED = 0x0237,
    EXTENDED_SIZE = 0x8000 /* the other bits then count the bytes of the real size */
};

static stipple_status read_records(struct span records, struct metadata *metadata, stipple_error *error)
{
    while (span_skip(&records, SPAN_OF("\x1c"))) {
        const uint32_t dataset = span_take_big_endian(&records, 2);
        uint32_t size = span_take_big_endian(&records, 2);
        if (size & EXTENDED_SIZE)
            size = span_take_big_endian(&records, size - EXTENDED_SIZE);
        if (size > records.size)
            break;
        const struct span value = span_take(&records, size);
        if (dataset == KEYWORDS)
            TRY(fields_add_keyword(&metadata->iptc_keywords, value, error));
        else if (dataset == DATE_CREATED)
            fields_set_date(metadata, value);
    }
    return STIPPLE_OK;
}

stipple_status iptc_read(struct span block, struct metadata *metadata, stipple_error *error)
{
    span_skip(&block, SPAN_OF("Photoshop 3.0\0"));
    TRY(read_records(block, metadata, error));
    while (span_skip(&block, SPAN_OF("8BIM"))) {
        /* The name, with its length byte, and the contents are each padded to an even size. */
        const uint32_t kind = span_take_big_endian(&block, 2);
        span_take(&block, span_take_big_endian(&block, 1) | 1);
        const struct span contents = span_take(&block, span_take_big_endian(&block, 4));
        span_take(&block, contents.size % 2);
        if (kind == IPTC_RESOURCE)
            TRY(read_records(contents, metadata, error));
    }
    fields_sort_keywords(&metadata->iptc_keywords);
    return STIPPLE_OK;
}
