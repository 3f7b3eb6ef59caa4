/* Text that is safe to store and print: valid UTF-8. */
#ifndef STIPPLE_BASE_TEXT_H
#define STIPPLE_BASE_TEXT_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Owned strings. A zeroed struct is empty. */
struct text_list {
    char **items;
    size_t count;
    size_t capacity;
};

/* Adds a copy of the first `size` bytes of `text`. */
stipple_status text_list_add(struct text_list *list, const char *text, size_t size, stipple_error *error);
void text_list_release(struct text_list *list);

/* The place of a text among others in byte order, or `count` if it is absent. */
size_t text_find(char *const *texts, size_t count, const char *text);

/* The length of the valid UTF-8 character that starts the string, or 0 if none does. */
size_t text_character_size(const char *text);

bool text_is_utf8(const char *text);

/* A copy in Unicode's composed form (NFC), to be freed; NULL if memory ran out. */
char *text_composed(const char *text);

/* The same, without spaces of any width at its ends, so that labels which look alike are alike. */
char *text_tidied(const char *text);
bool text_is_blank(const char *text);

/*
 * File names are any bytes, but SQL and JSON need UTF-8. A byte that is not valid there becomes the private
 * character U+EF00 plus its value, and so does each byte of such a character in a real name, so nothing is
 * lost. The caller frees the result, which is NULL if memory ran out.
 */
char *text_from_path(const char *path);

/* The reverse, in place, since a path is never longer than its text. */
void text_to_path(char *text);

#endif
