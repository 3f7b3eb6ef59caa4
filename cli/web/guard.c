#include "cli/web/guard.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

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

/* Takes as long for a near miss as for a wild one. */
static bool is_token(const char *given, const char *token)
{
    if (!given || strlen(given) != strlen(token))
        return false;
    volatile int difference = 0;
    for (size_t i = 0; token[i]; i++)
        difference |= given[i] ^ token[i];
    return difference == 0;
}

static void check_token(const struct guard *guard, const struct http_request *request,
                        struct http_reply *reply)
{
    /* Browsers share cookies between the ports of a host. */
    char cookie[32];
    snprintf(cookie, sizeof cookie, "stipple-%u", guard->port);
    if (strcmp(request->path, "/") == 0 && is_token(http_parameter(request, "token"), guard->token)) {
        *reply = (struct http_reply){.status = 303, .is_body_static = true};
        snprintf(reply->cookie, sizeof reply->cookie, "%s=%s; Path=/; HttpOnly; SameSite=Lax", cookie,
                 guard->token);
    } else if (!is_token(after(http_header(request, "Authorization"), "Bearer "), guard->token) &&
               !is_token(http_cookie(request, cookie), guard->token)) {
        http_refuse(reply, 401,
                    "this server needs its token: open /?token=TOKEN, or send Authorization: Bearer TOKEN");
    }
}

void guard_admit(const struct guard *guard, const struct http_request *request, struct http_reply *reply)
{
    /* A server on the network goes by names that it cannot know, and relies on its token. */
    const char *host = http_header(request, "Host");
    if (!host || (guard->is_loopback && !is_own_host(guard, host)))
        http_refuse(reply, 403, "the Host header does not name this server; use localhost");
    else if (comes_from_another_site(request, host))
        http_refuse(reply, 403, "requests from other web sites are refused");
    else if (guard->token)
        check_token(guard, request, reply);
}
