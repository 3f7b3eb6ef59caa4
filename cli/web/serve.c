#include "cli/web/serve.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/web/api.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_PORT = 8470,
    SHORTEST_TOKEN = 8,
    LONGEST_TOKEN = 256
};

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)(const void *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr) >> 24 ==
           IN_LOOPBACKNET;
}

/* These characters need no escaping in a URL, a header or a cookie. */
static bool is_fit_token(const char *token)
{
    const size_t size = strspn(token, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~");
    return token[size] == '\0' && size >= SHORTEST_TOKEN && size <= LONGEST_TOKEN;
}

/* Gives the socket, and the port that it got; or -1 once it has said why not. */
static int listen_on(const struct addrinfo *address, struct guard *guard)
{
    const int listener = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    struct sockaddr_in6 bound = {0}; /* the port lies at the same place in both families */
    socklen_t size = sizeof bound;
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, address->ai_addr, address->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&bound, &size) == 0) {
        guard->port = ntohs(bound.sin6_port);
        return listener;
    }
    say("cannot listen on %s:%u: %s%s", guard->host, guard->port, strerror(errno),
        errno == EADDRINUSE ? "; choose another with --port" : "");
    if (listener >= 0)
        close(listener);
    return -1;
}

static void announce(const struct invocation *call, const struct guard *guard)
{
    json_t *url = json_sprintf("http://%s:%u/", guard->host, guard->port);
    if (call->json)
        print_json(json_pack("{sO}", "url", url));
    else
        printf("%s%s\n", json_string_value(url), guard->token ? "?token=YOUR-TOKEN" : "");
    json_decref(url);
    output_flush();
}

static enum exit_status run_site(const struct invocation *call, struct site *site,
                                 const struct addrinfo *address)
{
    /* The server's threads inherit the mask, so that the signal comes to this one. */
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    interrupt_catch();

    const struct http_handlers handlers = {api_admit, api_answer, site};
    const int listener = listen_on(address, &site->guard);
    struct http_server *server = listener < 0 ? NULL : http_start(listener, &handlers);
    if (!server)
        return EXIT_FAILED;
    announce(call, &site->guard);
    while (!interrupt_seen())
        sigsuspend(&before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    http_stop(server);
    return EXIT_DONE;
}

static enum exit_status open_site(const struct invocation *call, struct guard guard,
                                  const struct addrinfo *address)
{
    if (!guard.is_loopback && !guard.token)
        return usage_error(call, "other machines can reach %s, so set a secret in $STIPPLE_TOKEN or --token",
                           guard.host);
    if (guard.token && !is_fit_token(guard.token))
        return usage_error(call, "a token has %d to %d letters, digits or the marks - . _ ~", SHORTEST_TOKEN,
                           LONGEST_TOKEN);

    struct site site = {
        .guard = guard,
        .is_read_only = option_given(call, "read-only") || access(call->database, W_OK) != 0,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    snprintf(site.run, sizeof site.run, "%llx-%x", (unsigned long long)time(NULL), (unsigned)getpid());
    stipple_error error;
    enum exit_status result =
        conclude(sessions_open(&site.sessions, call->database,
                               site.is_read_only ? STIPPLE_READ : STIPPLE_WRITE, call->threads, &error),
                 &error);
    if (result == EXIT_DONE)
        result = run_site(call, &site, address);
    sessions_close(&site.sessions);
    for (size_t i = 0; i < UNDO_DEPTH; i++)
        stipple_label_snapshot_destroy(site.undoable[i]);
    return result;
}

enum exit_status serve(const struct invocation *call)
{
    int64_t port = DEFAULT_PORT;
    if (!option_integer(call, "port", 0, UINT16_MAX, &port))
        return EXIT_USAGE;
    const char *name = option_text(call, "host");
    if (!name || strcmp(name, "localhost") == 0)
        name = "127.0.0.1";
    char service[8], host[128];
    snprintf(service, sizeof service, "%u", (unsigned)port);
    snprintf(host, sizeof host, strchr(name, ':') ? "[%s]" : "%s", name);

    struct addrinfo *address;
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(name, service, &hints, &address) != 0)
        return usage_error(call, "--host takes an IP address of this machine, not '%s'", name);
    const char *token = option_given(call, "token") ? option_text(call, "token") : getenv("STIPPLE_TOKEN");
    const struct guard guard = {token, host, (unsigned)port, is_loopback(address->ai_addr)};
    const enum exit_status result = open_site(call, guard, address);
    freeaddrinfo(address);
    return result;
}
