#include "store/conditions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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
