/* Access control for the server: checks a request's host, origin, account, token and cookie. */
#include "cli/web/guard.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

/* Another site can point a name of its own at this machine, but not one of these. Tunnels change the port. */
static bool is_own_host(const struct guard *guard, const char *host)
{
    const char *const names[] = {"localhost", "127.0.0.1", "[::1]", guard->host};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        const size_t size = strlen(names[i]);
        if (strncasecmp(host, names[i], size) == 0 &&
            (host[size] == '\0' ||
             (host[size] == ':' && host[size + 1 + strspn(host + size + 1, "0123456789")] == '\0')))
            return true;
    }
    return false;
}

static const char *after(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool comes_from_another_site(const struct http_request *request, const char *host)
{
    const char *origin = http_header(request, "Origin");
    const char *origin_host = after(origin, "http://") ? after(origin, "http://") : after(origin, "https://");
    if (origin && !(origin_host && strcasecmp(origin_host, host) == 0))
        return true;
    /* Images and scripts are fetched with no Origin. A link to the page itself is harmless. */
    const char *site = http_header(request, "Sec-Fetch-Site");
    return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0 &&
           strcmp(request->path, "/") != 0;
}

bool guard_make_secret(char secret[static SECRET_SIZE])
{
    unsigned char bytes[SECRET_SIZE / 2];
    if (getentropy(bytes, sizeof bytes) != 0)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

/* `given` runs up to any of `ends`. It compares in constant time, against timing attacks. */
static bool is_secret(const char *given, const char *ends, const char *secret)
{
    if (!given || strcspn(given, ends) != strlen(secret))
        return false;
    volatile int difference = 0;
    for (size_t i = 0; secret[i]; i++)
        difference |= given[i] ^ secret[i];
    return difference == 0;
}

/* Gives whether the peer has logged in. With `may_add`, one that has not does so now. */
static bool find_login(struct guard *guard, const struct peer *peer, bool may_add, struct login *found)
{
    *found = (struct login){.peer = *peer};
    pthread_mutex_lock(&guard->lock);
    for (size_t i = 0; i < guard->login_count && i < MOST_LOGINS; i++)
        if (guard->logins[i].peer.account == peer->account &&
            IN6_ARE_ADDR_EQUAL(&guard->logins[i].peer.address, &peer->address))
            *found = guard->logins[i];
    if (!found->secret[0] && may_add && guard_make_secret(found->secret))
        guard->logins[guard->login_count++ % MOST_LOGINS] = *found;
    pthread_mutex_unlock(&guard->lock);
    return found->secret[0] != '\0';
}

/*
 * Other programs on the host set cookies too, some with JSON or spaces in them, at which libmicrohttpd 1.0
 * stops parsing. They can even use this name, so each cookie that has it is tried.
 */
static bool has_cookie(const struct http_request *request, const char *prefix, const char *secret)
{
    for (const char *rest = http_header(request, "Cookie"); rest; rest = strchr(rest, ';')) {
        rest += strspn(rest, "; \t");
        if (is_secret(after(rest, prefix), "; \t", secret))
            return true;
    }
    return false;
}

static void check_identity(struct guard *guard, const struct http_request *request, struct http_reply *reply)
{
    const bool is_owner = guard->admits_owner && request->peer->account == geteuid();
    const char *offered = strcmp(request->path, "/") == 0 ? http_parameter(request, "token") : NULL;
    char prefix[32];
    snprintf(prefix, sizeof prefix, "stipple-%u=", guard->port);
    struct login login;

    if (is_secret(offered, "", guard->token) && find_login(guard, request->peer, true, &login)) {
        *reply = (struct http_reply){.status = 303, .is_body_static = true};
        snprintf(reply->cookie, sizeof reply->cookie, "%s%s; Path=/; HttpOnly; SameSite=Lax", prefix,
                 login.secret);
    } else if (!is_owner &&
               !is_secret(after(http_header(request, "Authorization"), "Bearer "), "", guard->token) &&
               !has_cookie(request, prefix, guard->token) &&
               !(find_login(guard, request->peer, false, &login) &&
                 has_cookie(request, prefix, login.secret))) {
        http_refuse(
            reply, 401,
            guard->admits_owner
                ? "only the account that started this server gets in without the token that it "
                  "printed: open /?token=TOKEN, or send Authorization: Bearer TOKEN"
                : "this server needs its token: open /?token=TOKEN, or send Authorization: Bearer TOKEN");
    }
}

void guard_admit(struct guard *guard, const struct http_request *request, struct http_reply *reply)
{
    /* A server on the network goes by names that it cannot know, and relies on its token. */
    const char *host = http_header(request, "Host");
    if (!host || (guard->is_loopback && !is_own_host(guard, host)))
        http_refuse(reply, 403, "the Host header does not name this server; use localhost");
    else if (comes_from_another_site(request, host))
        http_refuse(reply, 403, "requests from other web sites are refused");
    else
        check_identity(guard, request, reply);
}
