/* An HTTP server with a thread for each connection, which knows who is at the other end. */
#ifndef STIPPLE_CLI_WEB_HTTP_H
#define STIPPLE_CLI_WEB_HTTP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define UNKNOWN_ACCOUNT ((uid_t)(-1))

struct peer {
    struct in6_addr address; /* IPv4 is mapped */
    uid_t account;           /* unknown on another machine, and wherever there is any doubt */
};

struct peer peer_identify(int connection);

struct http_request {
    const char *method;
    const char *path;
    char *body;
    size_t body_size;
    const struct peer *peer;
    void *connection;
};

/* NULL where the request has none. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_parameter(const struct http_request *request, const char *name);

struct http_reply {
    unsigned status; /* 0 for no reply yet */
    const char *type;
    void *body;
    size_t size;
    bool is_body_static; /* otherwise it is freed once sent */
    bool may_be_cached;
    char cookie[512]; /* a Set-Cookie value, which also sends the browser on to "/"; or empty */
};

struct http_handlers {
    /* Sees the headers before any body is taken in. Replying here refuses the request. */
    void (*admit)(void *context, const struct http_request *request, struct http_reply *reply);
    void (*answer)(void *context, const struct http_request *request, struct http_reply *reply);
    void *context;
};

/* Sets a JSON reply of the form {"error": message}. */
void http_refuse(struct http_reply *reply, unsigned status, const char *message);

struct http_server;

/* Takes over a listening socket. `handlers` must outlive the server. NULL once it has said why not. */
struct http_server *http_start(int listener, const struct http_handlers *handlers);

/* Waits for the requests that are being answered. */
void http_stop(struct http_server *server);

#endif
