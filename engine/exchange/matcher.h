/* Finds the photo that a name in somebody's table stands for, by the rules in stipple/import.h. */
#ifndef STIPPLE_EXCHANGE_MATCHER_H
#define STIPPLE_EXCHANGE_MATCHER_H

#include "base/text.h"
#include "db/store.h"

/* Set the first two, zero the rest, and release it after use. It knows the paths as they were at its first
 * need. */
struct matcher {
    struct store *store;
    const char *folder; /* may be NULL */
    bool is_loaded;
    struct text_list paths;
    struct ending *endings;
    size_t count;
    size_t capacity;
};

struct match {
    int64_t file_id; /* 0 if no photo fits */
    int64_t image_id;
};

/* Fails with STIPPLE_NOT_FOUND only if several images fit, or the name means a namesake that is not indexed.
 */
stipple_status matcher_find(struct matcher *matcher, const char *name, bool allows_stems, struct match *match,
                            stipple_error *error);
void matcher_release(struct matcher *matcher);

#endif
