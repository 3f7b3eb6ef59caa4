/* Checking labels and the names of their sources, and finding the stored spelling of a label. */
#include "db/label_rules.h"

#include "base/text.h"
#include "db/statement.h"

#include <stipple/limits.h>

#include <string.h>

static bool is_control(char character)
{
    return (unsigned char)character < ' ' || character == 0x7f;
}

void label_replace_controls(char *text)
{
    for (; *text; text++)
        if (is_control(*text))
            *text = ' ';
}

stipple_status stipple_label_check(const char *label, stipple_error *error)
{
    if (text_is_blank(label))
        return FAIL(error, STIPPLE_INVALID, "a label cannot be blank");
    if (strlen(label) > STIPPLE_MAX_LABEL_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "a label can have at most %d bytes", STIPPLE_MAX_LABEL_BYTES);
    if (!text_is_utf8(label))
        return FAIL(error, STIPPLE_INVALID, "a label must be UTF-8 text");
    for (const char *at = label; *at; at++)
        if (is_control(*at))
            return FAIL(error, STIPPLE_INVALID,
                        "a label cannot hold a tab, a line break or another control character");
    return STIPPLE_OK;
}

stipple_status store_resolve_label(struct store *store, const char *label, char **stored,
                                   stipple_error *error)
{
    int64_t is_known = 0;
    *stored = NULL;
    TRY(store_integer(
        store,
        "SELECT 1 FROM image_labels WHERE label = ?1 UNION ALL SELECT 1 FROM file_labels WHERE label = ?1",
        ARGS(TEXT(label)), &is_known, error));
    *stored = is_known ? strdup(label) : text_tidied(label);
    return *stored ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

/* The last two names stand for several sources. Users can add sources of their own through SQL. */
#define OWN_SOURCES "'user, folder, pattern, accepted, xmp, iptc, sidecar, keywords, all'"

static stipple_status check_source(struct store *store, const char *name, stipple_error *error)
{
    // clang-format off
    static const char finding[] =
        "SELECT 1 WHERE " SQL_LISTS_SOURCE(OWN_SOURCES, "?1")
        " UNION ALL SELECT 1 FROM image_labels WHERE " SQL_SOURCE_KEY("source") " = " SQL_SOURCE_KEY("?1");
    static const char listing[] =
        "SELECT " OWN_SOURCES " || coalesce(', ' || group_concat(source, ', '), '')"
        " FROM (SELECT DISTINCT source FROM image_labels ORDER BY 1)"
        " WHERE NOT " SQL_LISTS_SOURCE(OWN_SOURCES, "source");
    // clang-format on
    int64_t is_known = 0;
    TRY(store_integer(store, finding, ARGS(TEXT(name)), &is_known, error));
    if (is_known)
        return STIPPLE_OK;
    struct rows rows = store_select(store, listing, NO_ARGS, error);
    if (rows_next(&rows))
        rows.status = FAIL(error, STIPPLE_INVALID, "there is no source of labels called '%s'; there are %s",
                           name, rows_text(&rows, 0));
    return rows_finish(&rows);
}

stipple_status store_check_sources(struct store *store, const char *sources, stipple_error *error)
{
    for (const char *rest = sources; rest && *(rest += strspn(rest, ", ")); rest += strcspn(rest, ",")) {
        char *name = strndup(rest, strcspn(rest, ","));
        const stipple_status status = name ? check_source(store, name, error) : FAIL_NO_MEMORY(error);
        free(name);
        TRY(status);
    }
    return STIPPLE_OK;
}
