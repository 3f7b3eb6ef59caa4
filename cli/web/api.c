/* Routes requests, and turns results and failures into replies. */
#include "cli/web/api.h"

#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "embedded.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

extern const struct embedded_file page_files[];

enum {
    WRITES = 1,
    TAKES_JSON = 2,
    IS_LONG = 4
};

static const struct route {
    const char *method;
    const char *path;
    api_handler *handler;
    unsigned traits;
} routes[] = {
    {"GET", "/api/status", api_status, 0},
    {"GET", "/api/images", api_images, 0},
    {"GET", "/api/photos", api_photos, 0},
    {"GET", "/api/thumbnail", api_thumbnail, 0},
    {"GET", "/api/similar", api_similar, 0},
    {"POST", "/api/similar", api_similar, 0},
    {"POST", "/api/find", api_find, 0},
    {"GET", "/api/classify", api_classify, 0},
    {"POST", "/api/classify", api_classify, 0},
    {"POST", "/api/labels", api_labels, WRITES | TAKES_JSON},
    {"POST", "/api/undo", api_undo, WRITES | TAKES_JSON},
    {"POST", "/api/train", api_train, WRITES | IS_LONG},
    {"GET", "/api/suggestions", api_suggestions, 0},
    {"GET", "/api/dupes", api_dupes, IS_LONG},
    {"POST", "/api/not-copies", api_not_copies, WRITES | TAKES_JSON},
};

stipple_status api_number(const struct api_call *call, const char *name, int64_t highest, int64_t *value,
                          stipple_error *error)
{
    const char *text = http_parameter(call->request, name);
    if (!text)
        return STIPPLE_OK;
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno == 0 && *end == '\0' && *value >= 1 && *value <= highest)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_INVALID, "'%s' takes a whole number from 1 to %lld", name, (long long)highest);
}

stipple_status api_image_ids(const json_t *array, stipple_filter *filter, stipple_error *error)
{
    int64_t *ids = or_exit(calloc(json_array_size(array) + 1, sizeof *ids));
    filter->image_ids = ids;
    filter->image_count = json_array_size(array);
    bool is_valid = json_is_array(array);
    for (size_t i = 0; is_valid && i < filter->image_count; i++)
        is_valid = (ids[i] = json_integer_value(json_array_get(array, i))) > 0;
    return is_valid ? STIPPLE_OK : FAIL(error, STIPPLE_INVALID, "'images' must be a list of image ids");
}

json_t *api_add_list(struct api_call *call, const char *key)
{
    json_t *list = json_array();
    json_object_set_new(call->result, key, list);
    return list;
}

static unsigned status_code(stipple_status status)
{
    static const unsigned codes[] = {
        [STIPPLE_INVALID] = 400,   [STIPPLE_NOT_FOUND] = 404,   [STIPPLE_TOO_LARGE] = 413,
        [STIPPLE_NOT_IMAGE] = 415, [STIPPLE_UNSUPPORTED] = 415, [STIPPLE_DAMAGED] = 422,
        [STIPPLE_BUSY] = 503,      [STIPPLE_CANCELLED] = 503,   [STIPPLE_NO_MEMORY] = 500,
        [STIPPLE_IO] = 500,
    };
    return codes[status];
}

static void reply_json(struct http_reply *reply, json_t *value)
{
    *reply = (struct http_reply){.status = 200, .type = "application/json"};
    reply->body = json_line(value, &reply->size);
}

static bool note_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
    struct site *site = context;
    pthread_mutex_lock(&site->lock);
    snprintf(site->job.stage, sizeof site->job.stage, "%s", stage);
    site->job.done = done;
    site->job.total = total;
    pthread_mutex_unlock(&site->lock);
    return !interrupt_seen();
}

/* Gives whether a job was running before. */
static bool set_job_running(struct site *site, bool is_running)
{
    pthread_mutex_lock(&site->lock);
    const bool was_running = site->job.is_running;
    site->job.is_running = is_running;
    if (!was_running) {
        site->job.stage[0] = '\0';
        site->job.done = site->job.total = 0;
    }
    pthread_mutex_unlock(&site->lock);
    return was_running;
}

static json_t *job_json(struct site *site)
{
    pthread_mutex_lock(&site->lock);
    json_t *job = json_pack("{sb ss sI sI}", "running", site->job.is_running, "stage", site->job.stage,
                            "done", (json_int_t)site->job.done, "total", (json_int_t)site->job.total);
    pthread_mutex_unlock(&site->lock);
    return job;
}

static stipple_status run_handler(const struct route *route, struct api_call *call, stipple_error *error)
{
    struct site *site = call->site;
    const stipple_status status = session_refresh(&site->sessions, call->session, error);
    if (status != STIPPLE_OK)
        return status;
    const struct generation *generation = &call->session->generation;
    snprintf(call->run, sizeof call->run, "%s-%llx-%llx", site->run, (unsigned long long)generation->inode,
             (unsigned long long)generation->schema_version);
    call->catalogue = call->session->catalogue;
    stipple_catalogue_set_progress(call->catalogue, route->traits & IS_LONG ? note_progress : NULL, site);
    return route->handler(call, error);
}

static void run_route(struct site *site, const struct route *route, const struct http_request *request,
                      struct http_reply *reply)
{
    struct api_call call = {.site = site, .request = request, .reply = reply};
    if (route->traits & TAKES_JSON && !(call.body = json_loadb(request->body, request->body_size, 0, NULL))) {
        http_refuse(reply, 400, "the body must be a JSON object");
        return;
    }
    call.result = json_object();
    /* A writer may wait long for another program's readers, so it takes no session from the pool. */
    struct session own = {0};
    call.session = route->traits & WRITES ? &own : sessions_borrow(&site->sessions);
    stipple_error error;
    const stipple_status status = run_handler(route, &call, &error);
    if (call.session == &own)
        session_close(&own);
    else
        sessions_return(&site->sessions, call.session);

    if (status != STIPPLE_OK)
        http_refuse(reply, status_code(status), with_hint(&error).text);
    else if (!reply->status)
        reply_json(reply, json_incref(call.result));
    json_decref(call.result);
    json_decref(call.body);
}

static void send_page_file(const char *path, struct http_reply *reply)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *name = path[0] != '/' ? "" : path[1] ? path + 1 : "index.html";
    const struct embedded_file *file = page_files;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    for (size_t i = 0; file->name && i < sizeof types / sizeof types[0]; i++)
        if (strcmp(strrchr(file->name, '.'), types[i][0]) == 0)
            *reply = (struct http_reply){200, types[i][1], (void *)file->bytes, file->size,
                                         .is_body_static = true};
    if (!reply->status)
        http_refuse(reply, 404, "there is no such page");
}

void api_admit(void *context, const struct http_request *request, struct http_reply *reply)
{
    guard_admit(&((struct site *)context)->guard, request, reply);
    /* A person gets a form to put the token in. */
    const char *accepted = http_header(request, "Accept");
    if (reply->status == 401 && strcmp(request->path, "/") == 0 && accepted &&
        strstr(accepted, "text/html")) {
        free(reply->body);
        send_page_file("/token.html", reply);
        reply->status = 401;
    }
}

void api_answer(void *context, const struct http_request *request, struct http_reply *reply)
{
    struct site *site = context;
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    const struct route *route = routes, *const end = routes + sizeof routes / sizeof routes[0];
    bool is_known_path = false;
    for (; route < end; route++) {
        const bool is_its_path = strcmp(route->path, request->path) == 0;
        is_known_path = is_known_path || is_its_path;
        if (is_its_path && strcmp(route->method, method) == 0)
            break;
    }

    if (route == end && (is_known_path || strcmp(method, "GET") != 0)) {
        http_refuse(reply, is_known_path ? 405 : 404, "that path does not take this method");
    } else if (route == end && strcmp(request->path, "/api/progress") == 0) {
        reply_json(reply, job_json(site));
    } else if (route == end) {
        send_page_file(request->path, reply);
    } else if (route->traits & WRITES && site->is_read_only) {
        http_refuse(reply, 403, "this server is read-only");
    } else if (route->traits & IS_LONG && set_job_running(site, true)) {
        http_refuse(reply, 409, "training or a search for copies is under way; try again when it ends");
    } else {
        run_route(site, route, request, reply);
        if (route->traits & IS_LONG)
            set_job_running(site, false);
    }
}
