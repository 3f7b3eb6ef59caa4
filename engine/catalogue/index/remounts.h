/* Knowing a root that is offline when it turns up under another path. */
#ifndef STIPPLE_INDEX_REMOUNTS_H
#define STIPPLE_INDEX_REMOUNTS_H

#include "catalogue/index/rules.h"

/* A sample of the files of each offline root, taken on first use. Starts zeroed. */
struct remounts {
    bool is_sampled;
    struct sampled_file *files; /* a root's are together */
    size_t count;
    size_t capacity;
};

/* If a folder that is new to the catalogue holds an offline root's files, relocates it and counts them. */
stipple_status remounts_follow(struct remounts *remounts, struct store *store, const struct rules *rules,
                               const char *folder, uint64_t *moved, stipple_error *error);

void remounts_release(struct remounts *remounts);

#endif
