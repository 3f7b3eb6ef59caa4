/* A growing list of row ids. A zeroed struct is empty. */
#ifndef STIPPLE_BASE_IDS_H
#define STIPPLE_BASE_IDS_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct id_list {
    int64_t *items;
    size_t count;
    size_t capacity;
};

stipple_status id_list_add(struct id_list *list, int64_t id, stipple_error *error);

/* Puts the ids in rising order, each once. */
void id_list_sort(struct id_list *list);

/* These are for a list in rising order. The place of an id that is absent is `count`. */
size_t id_list_find(const struct id_list *list, int64_t id);
bool id_list_has(const struct id_list *list, int64_t id);

void id_list_release(struct id_list *list);

#endif
