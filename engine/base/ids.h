/* A growing list of row ids. A zeroed struct is empty. */
#ifndef STIPPLE_BASE_IDS_H
#define STIPPLE_BASE_IDS_H

#include "base/error.h"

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

/* For a list in rising order. */
bool id_list_has(const struct id_list *list, int64_t id);

void id_list_release(struct id_list *list);

#endif
