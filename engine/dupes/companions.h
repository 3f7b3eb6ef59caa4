/* What lies around a photo on the disk: the files that belong with it, and any library that owns it. */
#ifndef STIPPLE_DUPES_COMPANIONS_H
#define STIPPLE_DUPES_COMPANIONS_H

#include "common/error.h"

#include <pthread.h>
#include <stdbool.h>

/* The folders that were looked at, for any number of threads. Paths here are bytes. */
struct folder_cache {
    pthread_mutex_t mutex;
    void *tree;
};

void folder_cache_release(struct folder_cache *cache);

/* Whether another program keeps the file, and would miss it. */
stipple_status companions_is_managed(struct folder_cache *cache, const char *path, bool *is_managed,
                                     stipple_error *error);

/* Whether each sidecar, video or RAW beside `path` has a twin beside `holder`. Not if that cannot be told. */
stipple_status companions_are_held(struct folder_cache *cache, const char *holder, const char *path,
                                   bool *are_held, stipple_error *error);

#endif
