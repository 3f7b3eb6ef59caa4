#include "store/conditions.h"

#include "store/statement.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static stipple_status append(struct buffer *condition, const char *text, stipple_error *error)
{
    return buffer_append(condition, text, strlen(text), error);
}

stipple_status condition_for_images(const char *where, const struct id_list *images, struct buffer *condition,
                                    stipple_error *error)
{
    TRY(append(condition, "(", error));
    TRY(append(condition, where ? where : "1", error));
    TRY(append(condition, "\n) AND image_id IN (SELECT value FROM json_each('[", error));
    for (size_t i = 0; i < images->count; i++) {
        char number[32];
        snprintf(number, sizeof number, "%s%" PRId64, i ? "," : "", images->items[i]);
        TRY(append(condition, number, error));
    }
    return buffer_append(condition, "]'))", sizeof "]'))", error);
}

static bool is_letter(char character)
{
    return character == '_' || isalpha((unsigned char)character);
}

/*
 * The end of the quoted text at `at`, if it could name nothing, as '%/match/%' cannot; otherwise `at`. SQLite
 * takes a bare word in single quotes for a table's name.
 */
static const char *skip_quoted_text(const char *at)
{
    const char *end = *at == '\'' ? strchr(at + 1, '\'') : NULL;
    for (const char *inside = at + 1; end && inside < end; inside++)
        if (!is_letter(*inside) && !isdigit((unsigned char)*inside))
            return end;
    return at;
}

static bool has_word(const char *text, const char *word)
{
    /* After another kind of quote or a comment, an apostrophe may open no text. */
    bool knows_quotes = true, is_quoted = false;
    for (const char *at = text; *at && word[0]; at++) {
        const char *end = knows_quotes && !is_quoted ? skip_quoted_text(at) : at;
        if (end != at) {
            at = end;
            continue;
        }
        is_quoted ^= *at == '\'';
        knows_quotes &= !strchr("\"`[", *at) && strncmp(at, "--", 2) != 0 && strncmp(at, "/*", 2) != 0;
        if (strncasecmp(at, word, strlen(word)) == 0 && (at == text || !is_letter(at[-1])) &&
            !is_letter(at[strlen(word)]))
            return true;
    }
    return false;
}

stipple_status store_condition_is_plain(struct store *store, const char *condition, bool *is_plain,
                                        stipple_error *error)
{
    static const char *const lists[] = {"PRAGMA function_list", "PRAGMA module_list"};
    enum {
        NAME,
        IS_BUILT_IN,
        FLAGS = 5
    };
    *is_plain = true;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        struct rows rows = store_select(store, lists[list], NO_ARGS, error);
        while (rows_next(&rows))
            if (list > 0 || !rows_integer(&rows, IS_BUILT_IN) ||
                rows_integer(&rows, FLAGS) & SQLITE_DIRECTONLY)
                *is_plain &= !has_word(condition, rows_text(&rows, NAME));
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}
