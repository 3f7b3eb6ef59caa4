/* The photos that were found for a query, as text, as JSON and on a page. */
#ifndef STIPPLE_CLI_SEARCH_MATCHES_H
#define STIPPLE_CLI_SEARCH_MATCHES_H

#include "cli/command.h"

#include <stipple/find.h>

#include <jansson.h>

/* clang-format off */
#define PATHS_OPTIONS                                                                                        \
    {"paths", 0, NULL, "print only the paths, one a line"},                                                  \
    {"null", '0', NULL, "print only the paths, each ended by a NUL byte"}
/* clang-format on */

/* Checks the operands and the choice of output, and reads -k and --crop. False once it has reported wrong
 * usage. */
bool matches_read_options(const struct invocation *call, int64_t *k, stipple_crop *crop);

struct match {
    stipple_photo photo; /* only its image id, state, size, path and labels. The path is NULL for no photo. */
    double distance;
    bool is_finding; /* and so has a finding in place of a distance */
    stipple_finding finding;
};

struct match_list {
    struct match *items;
    size_t count;
    size_t capacity;
};

/* Copies the photo, in place of any that the match held. */
void match_set_photo(struct match *match, const stipple_photo *photo);
void match_release(struct match *match);

/* A visitor for stipple_search_photos. `lists` is an array of struct match_list, with one for each query. */
stipple_status matches_gather(void *lists, size_t query, const stipple_photo *photo, double distance,
                              stipple_error *error);
stipple_finding_visitor findings_gather; /* its context is one list */
void matches_release(struct match_list *list);

/* Prints the matches of a query as the call asks: as lines, as bare paths or as JSON. */
void matches_show(const struct invocation *call, const char *query, const struct match_list *list);
json_t *matches_json(const struct match_list *list);

/* A card on a page shows a query beside its matches. Markup between these calls goes above the matches. */
void query_card_begin(struct report *report, const char *path);
void query_card_end(struct report *report, const char *heading, const struct match *matches, size_t count);

/* Ends what query_card_begin would write, for a caller that has begun the card and its figure itself. */
void query_card_caption(struct report *report, const char *path);

/* Reports a query that could not be read: as a message, and in the JSON and on the page if there are any. */
void query_show_error(const struct invocation *call, const char *path_key, const char *path,
                      const stipple_error *error);

#endif
