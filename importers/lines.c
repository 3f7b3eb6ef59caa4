/* Reading a text file line by line, converted from its encoding to UTF-8. */
#include "importers/lines.h"

#include <stipple/limits.h>

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    BLOCK_SIZE = 16384
};

struct decoder {
    FILE *stream;
    const char *encoding;
    iconv_t converter;
    bool has_converter;
    size_t raw_size;
    size_t at; /* in `decoded` */
    size_t decoded_size;
    char raw[BLOCK_SIZE];
    char decoded[BLOCK_SIZE];
    char line[STIPPLE_MAX_LINE_BYTES + 1];
};

static stipple_status read_raw(struct decoder *decoder, stipple_error *error)
{
    decoder->raw_size +=
        fread(decoder->raw + decoder->raw_size, 1, BLOCK_SIZE - decoder->raw_size, decoder->stream);
    return ferror(decoder->stream) ? FAIL(error, STIPPLE_IO, "cannot be read: %s", strerror(errno))
                                   : STIPPLE_OK;
}

static bool starts_with(const struct decoder *decoder, const char *mark, size_t size)
{
    return decoder->raw_size >= size && memcmp(decoder->raw, mark, size) == 0;
}

stipple_status lines_open(struct lines *lines, FILE *stream, const char *encoding, stipple_error *error)
{
    struct decoder *decoder = calloc(1, sizeof *decoder);
    *lines = (struct lines){.decoder = decoder};
    if (!decoder)
        return FAIL_NO_MEMORY(error);
    decoder->stream = stream;
    TRY(read_raw(decoder, error));
    if (starts_with(decoder, "PK\3\4", 4) || starts_with(decoder, "\xd0\xcf\x11\xe0", 4))
        return FAIL(error, STIPPLE_UNSUPPORTED, "this is a workbook or an archive; save the sheet as CSV");

    decoder->encoding = starts_with(decoder, "\xff\xfe", 2)        ? "UTF-16LE"
                        : starts_with(decoder, "\xfe\xff", 2)      ? "UTF-16BE"
                        : starts_with(decoder, BYTE_ORDER_MARK, 3) ? "UTF-8"
                        : encoding                                 ? encoding
                                                                   : "UTF-8";
#ifdef STIPPLE_STATIC
    /* iconv would load the system's converter, which is safe only with the system's own C library. */
    if (strcasecmp(decoder->encoding, "UTF-8") != 0 && strcasecmp(decoder->encoding, "UTF8") != 0)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "this one-file build reads only UTF-8; convert the file with `iconv -f %s -t UTF-8`",
                    decoder->encoding);
#endif
    decoder->converter = iconv_open("UTF-8", decoder->encoding);
    decoder->has_converter = (intptr_t)decoder->converter != -1;
    /* UTF-8 is built in, and glibc reports some failed allocations as an unknown encoding. */
    if (!decoder->has_converter && (errno == ENOMEM || strcmp(decoder->encoding, "UTF-8") == 0))
        return FAIL_NO_MEMORY(error);
    if (!decoder->has_converter)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "this system cannot read the encoding %s; `iconv -l` lists those that it can",
                    decoder->encoding);
    return STIPPLE_OK;
}

static stipple_status refuse_encoding(const struct lines *lines, stipple_error *error)
{
    return FAIL(
        error, STIPPLE_INVALID,
        "line %llu is not %s text; save it as UTF-8, or say what it is, as in --encoding windows-1252",
        (unsigned long long)lines->number, lines->decoder->encoding);
}

/* Leaves nothing decoded at the end of the file. A bad byte fails only once all before it has been used. */
static stipple_status decode_more(struct lines *lines, stipple_error *error)
{
    struct decoder *decoder = lines->decoder;
    if (decoder->at < decoder->decoded_size)
        return STIPPLE_OK;
    TRY(read_raw(decoder, error));
    char *in = decoder->raw, *out = decoder->decoded;
    size_t room = BLOCK_SIZE;
    iconv(decoder->converter, &in, &decoder->raw_size, &out, &room);
    memmove(decoder->raw, in, decoder->raw_size);
    decoder->at = 0;
    decoder->decoded_size = BLOCK_SIZE - room;
    return decoder->decoded_size == 0 && decoder->raw_size > 0 ? refuse_encoding(lines, error) : STIPPLE_OK;
}

/* Gives the byte that ended the line, or EOF. */
static stipple_status gather(struct lines *lines, int *stop, stipple_error *error)
{
    struct decoder *decoder = lines->decoder;
    for (size_t size = 0; size <= STIPPLE_MAX_LINE_BYTES; size++) {
        TRY(decode_more(lines, error));
        *stop = decoder->decoded_size ? (unsigned char)decoder->decoded[decoder->at++] : EOF;
        if (*stop == '\0')
            return refuse_encoding(lines, error);
        const bool is_end = *stop == EOF || *stop == '\n' || *stop == '\r';
        decoder->line[size] = (char)(is_end ? 0 : *stop);
        if (is_end)
            return STIPPLE_OK;
    }
    return FAIL(error, STIPPLE_TOO_LARGE, "line %llu is longer than the limit of %d bytes",
                (unsigned long long)lines->number, STIPPLE_MAX_LINE_BYTES);
}

stipple_status lines_next(struct lines *lines, stipple_error *error)
{
    struct decoder *decoder = lines->decoder;
    lines->number++;
    int stop = EOF;
    TRY(gather(lines, &stop, error));
    /* Files that were joined end to end have a byte-order mark on later lines too. */
    char *text = decoder->line;
    while (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        text += 3;
    lines->text = stop == EOF && !text[0] ? NULL : text;
    lines->ending = stop == EOF ? "" : stop == '\n' ? "\n" : "\r";
    if (stop != '\r')
        return STIPPLE_OK;
    TRY(decode_more(lines, error));
    if (decoder->decoded_size && decoder->decoded[decoder->at] == '\n') {
        decoder->at++;
        lines->ending = "\r\n";
    }
    return STIPPLE_OK;
}

void lines_close(struct lines *lines)
{
    if (lines->decoder && lines->decoder->has_converter)
        iconv_close(lines->decoder->converter);
    free(lines->decoder);
    *lines = (struct lines){0};
}

void lines_name_error(stipple_error *error, uint64_t number)
{
    char name[32];
    snprintf(name, sizeof name, "line %llu", (unsigned long long)number);
    error_name(error, name);
}
