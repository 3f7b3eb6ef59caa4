#include "db/label_rules.h"

#include "base/text.h"
#include "db/statement.h"

#include <stipple/limits.h>

#include <string.h>

stipple_status stipple_label_check(const char *label, stipple_error *error)
{
    if (text_is_blank(label))
        return FAIL(error, STIPPLE_INVALID, "a label cannot be blank");
    if (strlen(label) > STIPPLE_MAX_LABEL_BYTES)
        return FAIL(error, STIPPLE_TOO_LARGE, "a label can have at most %d bytes", STIPPLE_MAX_LABEL_BYTES);
    if (!text_is_utf8(label))
        return FAIL(error, STIPPLE_INVALID, "a label must be UTF-8 text");
    for (const char *at = label; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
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
