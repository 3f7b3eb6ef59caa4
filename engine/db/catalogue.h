/* The inside of a catalogue handle. */
#ifndef STIPPLE_DB_CATALOGUE_H
#define STIPPLE_DB_CATALOGUE_H

#include "base/work.h"
#include "db/selection.h"
#include "db/store.h"

#include <stipple/catalogue.h>

/* Something that is kept between calls to save loading it again, and destroyed with the catalogue. */
struct catalogue_cache {
    void *contents;
    void (*destroy)(void *contents); /* NULL if they are another handle's */
};

static inline void catalogue_cache_release(struct catalogue_cache *cache)
{
    if (cache->contents && cache->destroy)
        cache->destroy(cache->contents);
    cache->contents = NULL;
}

struct stipple_catalogue {
    struct store store;
    struct work work;
    struct catalogue_cache search_cache;
    struct catalogue_cache registry;   /* the descriptors that were added to this handle, and the open ones */
    sql_function_adder *add_functions; /* what gave the connection stipple's functions, or NULL */
    const struct upgrade *upgrade;     /* the staged kinds that this handle sees meanwhile, or NULL */
};

/* A catalogue on a connection that someone else owns. Close it with stipple_catalogue_close. */
stipple_status catalogue_borrow(sqlite3 *connection, stipple_catalogue **catalogue, stipple_error *error);

#endif
