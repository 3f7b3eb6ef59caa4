/* A group of copies as JSON, for every interface that shows one. */
#ifndef STIPPLE_CLI_GROUPS_H
#define STIPPLE_CLI_GROUPS_H

#include <stipple/dupes.h>

#include <jansson.h>

json_t *group_json(const stipple_group *group);

#endif
