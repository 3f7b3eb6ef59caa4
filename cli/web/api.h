/* The JSON API of docs/browser.md, and the page that uses it. */
#ifndef STIPPLE_CLI_WEB_API_H
#define STIPPLE_CLI_WEB_API_H

#include "cli/web/guard.h"
#include "cli/web/sessions.h"
#include "common/error.h"

#include <stipple/labels.h>

#include <jansson.h>

#define UNDO_DEPTH 64

struct undoable {
    stipple_label_snapshot *snapshot; /* NULL once it is undone */
    struct generation generation;
};

struct site {
    struct guard guard;
    struct sessions sessions;
    bool is_read_only;
    char run[32]; /* differs each time the server starts */

    pthread_mutex_t lock; /* over the rest; never held while the catalogue is used */
    struct {
        bool is_running; /* one long job runs at a time */
        char stage[64];
        uint64_t done, total;
    } job;
    struct undoable undoable[UNDO_DEPTH]; /* edit n is at n % UNDO_DEPTH */
    int64_t edit_count;
};

/* The two halves of struct http_handlers, with a site for their context. */
void api_admit(void *context, const struct http_request *request, struct http_reply *reply);
void api_answer(void *context, const struct http_request *request, struct http_reply *reply);

struct api_call {
    struct site *site;
    const struct http_request *request;
    struct session *session;
    stipple_catalogue *catalogue; /* the session's */
    char run[72];   /* the site's, and the generation: browsers keep a thumbnail for as long as it lasts */
    json_t *body;   /* of a route that takes JSON */
    json_t *result; /* an object to fill in */
    struct http_reply *reply; /* to set instead, for what is not JSON */
};

typedef stipple_status api_handler(struct api_call *call, stipple_error *error);
api_handler api_status, api_images, api_photos, api_thumbnail, api_similar, api_find, api_classify,
    api_labels, api_undo, api_train, api_suggestions, api_dupes, api_not_copies;

/* A whole-number parameter from 1 to `highest`. Leaves `value` alone if it is absent. */
stipple_status api_number(const struct api_call *call, const char *name, int64_t highest, int64_t *value,
                          stipple_error *error);

/* Points the filter at a copy, for the caller to free, of a JSON array of image ids. */
stipple_status api_image_ids(const json_t *array, stipple_filter *filter, stipple_error *error);

/* A new list under `key` in the result, which owns it. */
json_t *api_add_list(struct api_call *call, const char *key);

#endif
