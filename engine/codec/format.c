/* Tells formats apart by their signatures. */
#include "codec/format.h"

#define SIGNATURE(offset, literal)                                                                           \
    offset,                                                                                                  \
    {                                                                                                        \
        (const uint8_t *)(literal), sizeof(literal) - 1                                                      \
    }

static const struct {
    size_t offset;
    struct span signature;
    struct format format;
} signatures[] = {
    {SIGNATURE(0, "\xff\xd8\xff"), {"jpeg", &reader_jpeg}},
    {SIGNATURE(0, "\x89PNG"), {"png", &reader_png}},
    {SIGNATURE(8, "\0\0\0\rIHDR"), {"png", &reader_png}}, /* one whose signature is damaged */
    {SIGNATURE(0, "GIF87a"), {"gif", NULL}},
    {SIGNATURE(0, "GIF89a"), {"gif", NULL}},
};

stipple_status format_identify(struct span file, struct format *format, stipple_error *error)
{
    *format = (struct format){0};
    for (size_t i = 0; i < COUNT_OF(signatures) && !format->name; i++)
        if (span_has_at(file, signatures[i].offset, signatures[i].signature))
            *format = signatures[i].format;
    if (!format->name)
        return FAIL(error, STIPPLE_NOT_IMAGE, "%s", file.size ? "not an image" : "the file is empty");
    if (!format->reader)
        return FAIL(error, STIPPLE_UNSUPPORTED, "unsupported image format: %s", format->name);
    return STIPPLE_OK;
}
