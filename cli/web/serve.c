/* Starting the server: its socket, its token, and waiting for Ctrl-C. */
#include "cli/web/serve.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/web/api.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

/* Whether standard output is a file, such as a log, that other accounts can open. */
static bool is_output_public(void)
{
    struct stat info;
    if (fstat(STDOUT_FILENO, &info) != 0 || !S_ISREG(info.st_mode) || !(info.st_mode & (S_IRGRP | S_IROTH)))
        return false;
    char path[PATH_MAX];
    if (!realpath("/proc/self/fd/1", path))
        return info.st_nlink > 0;
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (stat(path, &info) == 0 && !(info.st_mode & (S_IXGRP | S_IXOTH)))
            return false;
    }
    return true;
}

/* A token that was made here is kept apart from the address, which ends up on a browser's command line. */
static void announce(const struct invocation *call, const struct guard *guard)
{
    const char *token = guard->admits_owner && !is_output_public() ? guard->token : NULL;
    json_t *url = json_sprintf("http://%s:%u/", guard->host, guard->port);
    if (call->json)
        print_json(json_pack("{sO ss*}", "url", url, "token", token));
    else
        printf("%s%s\n", json_string_value(url), guard->admits_owner ? "" : "?token=YOUR-TOKEN");
    if (token && !call->json)
        printf("Only your account gets in, unless the address ends with ?token=%s\n", token);
    json_decref(url);
    output_flush();
    if (guard->admits_owner && !token)
        say("others can read the output, so the token is left out; to let them in, set $STIPPLE_TOKEN");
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

/* Copies the token that the user chose, or else makes one. */
static enum exit_status choose_token(const struct invocation *call, struct guard *guard,
                                     char token[static LONGEST_TOKEN + 1])
{
    char *argument = (char *)option_text(call, "token");
    const char *chosen = argument ? argument : getenv("STIPPLE_TOKEN");
    guard->token = token;
    /* Whoever chooses a token may have a proxy, through which everyone would come as the owner. */
    guard->admits_owner = !chosen;
    if (!chosen && !guard->is_loopback)
        return usage_error(call, "other machines can reach %s, so set a secret in $STIPPLE_TOKEN or --token",
                           guard->host);
    if (chosen && !is_fit_token(chosen))
        return usage_error(call, "a token has %d to %d letters, digits or the marks - . _ ~", SHORTEST_TOKEN,
                           LONGEST_TOKEN);
    if (chosen) {
        snprintf(token, LONGEST_TOKEN + 1, "%s", chosen);
    } else if (!guard_make_secret(token)) {
        say("cannot make a token: %s; set one in $STIPPLE_TOKEN", strerror(errno));
        return EXIT_FAILED;
    }
    if (argument)
        memset(argument, '*', strlen(argument)); /* for the process list */
    return EXIT_DONE;
}

static enum exit_status open_site(const struct invocation *call, const char *host, unsigned port,
                                  const struct addrinfo *address)
{
    struct site site = {
        .guard = {.host = host,
                  .port = port,
                  .is_loopback = is_loopback(address->ai_addr),
                  .lock = PTHREAD_MUTEX_INITIALIZER},
        .is_read_only = option_given(call, "read-only") || access(call->database, W_OK) != 0,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    char token[LONGEST_TOKEN + 1];
    enum exit_status result = choose_token(call, &site.guard, token);
    if (result != EXIT_DONE)
        return result;
    snprintf(site.run, sizeof site.run, "%llx-%x", (unsigned long long)time(NULL), (unsigned)getpid());
    stipple_error error;
    result = conclude(sessions_open(&site.sessions, call->database,
                                    site.is_read_only ? STIPPLE_READ : STIPPLE_WRITE, call->threads, &error),
                      &error);
    if (result == EXIT_DONE)
        result = run_site(call, &site, address);
    sessions_close(&site.sessions);
    for (size_t i = 0; i < UNDO_DEPTH; i++)
        stipple_label_snapshot_destroy(site.undoable[i].snapshot);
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
    const enum exit_status result = open_site(call, host, (unsigned)port, address);
    freeaddrinfo(address);
    return result;
}
