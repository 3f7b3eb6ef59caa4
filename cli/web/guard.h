/* Who may ask: other web sites never, and other accounts and machines only with the token. */
#ifndef STIPPLE_CLI_WEB_GUARD_H
#define STIPPLE_CLI_WEB_GUARD_H

#include "cli/web/http.h"

#include <pthread.h>

enum {
    SECRET_SIZE = 33, /* 128 bits in hexadecimal */
    MOST_LOGINS = 256
};

/*
 * A browser sends its cookies to every port of a host, and so to other accounts' servers. So a cookie never
 * holds the token, but a secret that is good only from the address and the account that it was given to.
 */
struct login {
    struct peer peer;
    char secret[SECRET_SIZE];
};

struct guard {
    const char *token;
    const char *host; /* the address listened on, as a URL spells it */
    unsigned port;
    bool is_loopback;
    bool admits_owner; /* the server's own account needs no token */

    pthread_mutex_t lock;             /* over the rest */
    struct login logins[MOST_LOGINS]; /* login n is at n % MOST_LOGINS */
    size_t login_count;
};

/* False, with errno set, if the system has no random bytes to give. */
bool guard_make_secret(char secret[static SECRET_SIZE]);

/* Replies to a request that is not let in, and to one that trades the token for a cookie. */
void guard_admit(struct guard *guard, const struct http_request *request, struct http_reply *reply);

#endif
