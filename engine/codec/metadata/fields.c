/* Cleaning and checking the date, camera, position and keywords that the metadata parsers find. */
#include "codec/metadata/metadata.h"

#include <math.h>
#include <stdio.h>
#include <stipple/limits.h>
#include <strings.h>
#include <time.h>

/* Writes the character that starts `text` as UTF-8, and gives its size. Other bytes are taken as Latin-1. */
static size_t take_character(struct span *text, char character[5])
{
    memset(character, 0, 5);
    memcpy(character, text->bytes, size_min(text->size, 4));
    const size_t size = text_character_size(character);
    const uint8_t first = *span_take(text, size_max(size, 1)).bytes;
    if (size > 0)
        return size;
    character[0] = (char)(0xc0 | first >> 6);
    character[1] = (char)(0x80 | (first & 0x3f));
    return 2;
}

static bool is_space_or_control(const char *character)
{
    const uint8_t *bytes = (const uint8_t *)character;
    return bytes[0] <= ' ' || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

size_t fields_clean(struct span text, char *out, size_t capacity)
{
    size_t length = 0;
    bool after_space = false;
    while (text.size > 0 && text.bytes[0] != 0) {
        char character[5];
        const size_t size = take_character(&text, character);
        if (is_space_or_control(character)) {
            after_space = length > 0;
            continue;
        }
        if (length + after_space + size >= capacity)
            break;
        if (after_space)
            out[length++] = ' ';
        memcpy(out + length, character, size);
        length += size;
        after_space = false;
    }
    out[length] = '\0';
    return length;
}

/* Reads `digits` digits, after one of `separators` if there is one. Gives -1, and stays put, on failure. */
static int take_number(const char **text, const char *separators, size_t digits)
{
    const char *at = *text + (**text && strchr(separators, **text));
    if (strspn(at, "0123456789") < digits)
        return -1;
    int value = 0;
    for (*text = at + digits; at < *text; at++)
        value = value * 10 + (*at - '0');
    return value;
}

void fields_set_date(struct metadata *metadata, struct span date)
{
    char text[40];
    fields_clean(date, text, sizeof text);
    const char *at = text;
    struct tm time = {.tm_year = take_number(&at, "", 4) - 1900};
    time.tm_mon = take_number(&at, ":-/.", 2) - 1;
    time.tm_mday = take_number(&at, ":-/.", 2);
    struct tm checked = time;
    timegm(&checked); /* carries 30 February into March */
    if (metadata->taken_at[0] || time.tm_year < -100 || checked.tm_mon != time.tm_mon)
        return;

    time.tm_hour = take_number(&at, " T", 2);
    time.tm_min = take_number(&at, ":.", 2);
    const int second = take_number(&at, ":.", 2);
    time.tm_sec = second < 0 ? 0 : second;
    if (time.tm_hour >= 0 && time.tm_hour < 24 && time.tm_min >= 0 && time.tm_min < 60 && second < 60)
        strftime(metadata->taken_at, sizeof metadata->taken_at, "%Y-%m-%dT%H:%M:%S", &time);
    else
        strftime(metadata->taken_at, sizeof metadata->taken_at, "%Y-%m-%d", &time);
}

void fields_set_camera(struct metadata *metadata, struct span make, struct span model)
{
    char maker[sizeof metadata->camera / 2], name[sizeof metadata->camera / 2];
    if (metadata->camera[0])
        return;
    fields_clean(make, maker, sizeof maker);
    fields_clean(model, name, sizeof name);

    /* "NIKON CORPORATION" and "NIKON D90" make "NIKON D90". */
    if (strncasecmp(maker, name, strcspn(maker, " ")) == 0)
        maker[0] = '\0';
    snprintf(metadata->camera, sizeof metadata->camera, "%s%s%s", maker, maker[0] && name[0] ? " " : "",
             name);
}

void fields_set_position(struct metadata *metadata, double latitude, double longitude)
{
    /* Cameras with no fix write zeros. */
    const bool is_place = fabs(latitude) <= 90 && fabs(longitude) <= 180 && (latitude != 0 || longitude != 0);
    if (metadata->has_position || !is_place)
        return;
    metadata->has_position = true;
    metadata->latitude = latitude;
    metadata->longitude = longitude;
}

stipple_status fields_add_keyword(struct text_list *keywords, struct span keyword, stipple_error *error)
{
    char text[STIPPLE_MAX_LABEL_BYTES + 1];
    const size_t length = fields_clean(keyword, text, sizeof text);
    return length > 0 ? text_list_add(keywords, text, length, error) : STIPPLE_OK;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void fields_sort_keywords(struct text_list *keywords)
{
    if (keywords->count == 0)
        return;
    qsort(keywords->items, keywords->count, sizeof *keywords->items, compare_texts);
    size_t kept = 1;
    for (size_t i = 1; i < keywords->count; i++) {
        if (strcmp(keywords->items[i], keywords->items[kept - 1]) == 0)
            free(keywords->items[i]);
        else
            keywords->items[kept++] = keywords->items[i];
    }
    keywords->count = kept;
}
