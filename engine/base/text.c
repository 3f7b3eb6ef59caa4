/* Lists of strings, checking and normalising UTF-8, and turning paths into text without loss. */
#include "base/text.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

stipple_status text_list_add(struct text_list *list, const char *text, size_t size, stipple_error *error)
{
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return FAIL_NO_MEMORY(error);
    list->items[list->count] = strndup(text, size);
    if (!list->items[list->count])
        return FAIL_NO_MEMORY(error);
    list->count++;
    return STIPPLE_OK;
}

void text_list_release(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct text_list){0};
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t text_find(char *const *texts, size_t count, const char *text)
{
    char *const *found = count ? bsearch(&text, texts, count, sizeof *texts, compare_texts) : NULL;
    return found ? (size_t)(found - texts) : count;
}

size_t text_character_size(const char *text)
{
    if ((uint8_t)text[0] < 0x80)
        return text[0] != '\0';
    utf8proc_int32_t character;
    const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text, -1, &character);
    return size > 0 ? (size_t)size : 0;
}

bool text_is_utf8(const char *text)
{
    for (size_t size; (size = text_character_size(text)) > 0;)
        text += size;
    return *text == '\0';
}

char *text_composed(const char *text)
{
    /* Nearly every path is ASCII, which is much quicker to copy. */
    const char *at = text;
    while (*at && (uint8_t)*at < 0x80)
        at++;
    return *at && text_is_utf8(at) ? (char *)utf8proc_NFC((const uint8_t *)text) : strdup(text);
}

static bool is_space(const char *character)
{
    utf8proc_int32_t code = 0;
    utf8proc_iterate((const uint8_t *)character, -1, &code);
    return code == 0x200b || code == 0xfeff || (code > 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_ZS);
}

static const char *after_spaces(const char *text)
{
    while (is_space(text))
        text += text_character_size(text);
    return text;
}

bool text_is_blank(const char *text)
{
    return *after_spaces(text) == '\0';
}

char *text_tidied(const char *text)
{
    char *tidy = text_composed(after_spaces(text)), *end = tidy;
    for (char *at = tidy; at && *at;) {
        const bool counts = !is_space(at);
        at += size_max(text_character_size(at), 1);
        end = counts ? at : end;
    }
    if (end)
        *end = '\0';
    return tidy;
}

/* U+EF80 to U+EFFF. */
static bool is_escape(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    return bytes[0] == 0xee && (bytes[1] & 0xfe) == 0xbe && (bytes[2] & 0xc0) == 0x80;
}

char *text_from_path(const char *path)
{
    if (!strchr(path, 0xee) && text_is_utf8(path))
        return strdup(path);
    char *text = array_new(strlen(path) + 1, 3);
    if (!text)
        return NULL;
    char *out = text;
    while (*path) {
        size_t size = is_escape(path) ? 0 : text_character_size(path);
        if (size == 0) {
            const uint8_t byte = (uint8_t)*path++;
            *out++ = (char)0xee;
            *out++ = (char)(0xbc | byte >> 6);
            *out++ = (char)(0x80 | (byte & 0x3f));
        }
        for (; size > 0; size--)
            *out++ = *path++;
    }
    *out = '\0';
    return text;
}

void text_to_path(char *text)
{
    char *out = text;
    while (*text) {
        if (is_escape(text)) {
            *out++ = (char)((text[1] & 3) << 6 | (text[2] & 0x3f));
            text += 3;
        } else {
            *out++ = *text++;
        }
    }
    *out = '\0';
}
