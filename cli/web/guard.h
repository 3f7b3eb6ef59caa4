/* Who may ask: other web sites never, and other machines only with the token. */
#ifndef STIPPLE_CLI_WEB_GUARD_H
#define STIPPLE_CLI_WEB_GUARD_H

#include "cli/web/http.h"

struct guard {
    const char *token; /* NULL for none */
    const char *host;  /* the address listened on, as a URL spells it */
    unsigned port;
    bool is_loopback;
};

/* Replies to a request that is not let in, and to one that trades the token for a cookie. */
void guard_admit(const struct guard *guard, const struct http_request *request, struct http_reply *reply);

#endif
