/* The HTTP server, on libmicrohttpd, which is loaded only when it starts. */
#include "cli/web/http.h"

#include "cli/output.h"

#include <stipple/limits.h>

#include <dlfcn.h>
#include <microhttpd.h>
#include <stdlib.h>

enum {
    MOST_CONNECTIONS = 128,
    IDLE_SECONDS = 60
};

static struct {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_lookup_connection_value) *lookup_connection_value;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
} mhd;

static bool load_library(void)
{
    void *library = dlopen(STIPPLE_HTTP_LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define LOAD(name) (*(void **)&mhd.name = dlsym(library, "MHD_" #name))
    if (library && LOAD(start_daemon) && LOAD(stop_daemon) && LOAD(get_connection_info) &&
        LOAD(lookup_connection_value) && LOAD(create_response_from_buffer) && LOAD(add_response_header) &&
        LOAD(queue_response) && LOAD(destroy_response))
        return true;
    say("serve needs libmicrohttpd; install it: %s", dlerror());
    return false;
}

const char *http_header(const struct http_request *request, const char *name)
{
    return mhd.lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const struct http_request *request, const char *name)
{
    const char *value = mhd.lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return value && value[0] ? value : NULL;
}

void http_refuse(struct http_reply *reply, unsigned status, const char *message)
{
    *reply = (struct http_reply){.status = status, .type = "application/json"};
    reply->body = json_line(json_pack("{so}", "error", json_text(message)), &reply->size);
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const struct http_reply *reply)
{
    const char *const headers[][2] = {
        {"Content-Type", reply->type},
        {"Cache-Control", reply->may_be_cached ? "private, max-age=31536000, immutable" : "no-store"},
        {"Content-Security-Policy",
         "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self';"
         " frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Set-Cookie", reply->cookie[0] ? reply->cookie : NULL},
        {"Location", reply->cookie[0] ? "/" : NULL},
        {"WWW-Authenticate", reply->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
    };
    struct MHD_Response *response = or_exit(mhd.create_response_from_buffer(
        reply->size, reply->body, reply->is_body_static ? MHD_RESPMEM_PERSISTENT : MHD_RESPMEM_MUST_FREE));
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; i < sizeof headers / sizeof headers[0] && result == MHD_YES; i++)
        if (headers[i][1])
            result = mhd.add_response_header(response, headers[i][0], headers[i][1]);
    if (result == MHD_YES)
        result = mhd.queue_response(connection, reply->status, response);
    mhd.destroy_response(response);
    return result;
}

/* What is kept from one request on a connection to the next. */
struct client {
    bool is_identified;
    struct peer peer;
};

static void on_connection(void *unused, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)unused, (void)connection;
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = or_exit(calloc(1, sizeof(struct client)));
    else
        free(*client);
}

/* Left until the first request, so that the thread that accepts connections is not held up. */
static const struct peer *peer_of(struct MHD_Connection *connection)
{
    struct client *client =
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client->is_identified)
        client->peer =
            peer_identify(mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    client->is_identified = true;
    return &client->peer;
}

struct exchange {
    struct http_request request;
    FILE *upload; /* writes the request's body */
    size_t received;
};

static void refuse_as_too_large(struct http_reply *reply)
{
    char message[64];
    snprintf(message, sizeof message, "the upload is past the limit of %d MiB",
             STIPPLE_MAX_UPLOAD_BYTES >> 20);
    http_refuse(reply, 413, message);
}

static enum MHD_Result begin_exchange(const struct http_handlers *handlers,
                                      const struct http_request *request)
{
    struct http_reply reply = {0};
    handlers->admit(handlers->context, request, &reply);
    const char *length = http_header(request, "Content-Length");
    if (!reply.status && length && strtoull(length, NULL, 10) > STIPPLE_MAX_UPLOAD_BYTES)
        refuse_as_too_large(&reply);
    return reply.status ? send_reply(request->connection, &reply) : MHD_YES;
}

/* An upload that never said its length cannot be answered until it ends, so the excess is dropped. */
static enum MHD_Result take_in(struct exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->received > STIPPLE_MAX_UPLOAD_BYTES ||
        (exchange->received += size) > STIPPLE_MAX_UPLOAD_BYTES)
        return MHD_YES;
    if (!exchange->upload)
        exchange->upload = open_memstream(&exchange->request.body, &exchange->request.body_size);
    return exchange->upload && fwrite(bytes, 1, size, exchange->upload) == size ? MHD_YES : MHD_NO;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes, size_t *size,
                                  void **state)
{
    (void)version;
    const struct http_handlers *handlers = context;
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = or_exit(calloc(1, sizeof *exchange));
        exchange->request = (struct http_request){
            .method = method, .path = path, .peer = peer_of(connection), .connection = connection};
        return begin_exchange(handlers, &exchange->request);
    }
    if (*size > 0) {
        const size_t taken = *size;
        *size = 0;
        return take_in(exchange, bytes, taken);
    }
    if (exchange->upload && fflush(exchange->upload) != 0)
        return MHD_NO;

    struct http_reply reply = {0};
    if (exchange->received > STIPPLE_MAX_UPLOAD_BYTES)
        refuse_as_too_large(&reply);
    else
        handlers->answer(handlers->context, &exchange->request, &reply);
    return send_reply(connection, &reply);
}

static void on_completion(void *unused, struct MHD_Connection *connection, void **state,
                          enum MHD_RequestTerminationCode code)
{
    (void)unused, (void)connection, (void)code;
    struct exchange *exchange = *state;
    if (exchange && exchange->upload) {
        fclose(exchange->upload);
        free(exchange->request.body);
    }
    free(exchange);
    *state = NULL;
}

struct http_server *http_start(int listener, const struct http_handlers *handlers)
{
    if (!load_library())
        return NULL;
    struct MHD_Daemon *daemon = mhd.start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, on_request,
        (void *)handlers, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, on_completion,
        NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!daemon)
        say("the HTTP server could not start");
    return (struct http_server *)daemon;
}

void http_stop(struct http_server *server)
{
    mhd.stop_daemon((struct MHD_Daemon *)server);
}
