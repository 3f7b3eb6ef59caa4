/* Who is at the other end of a TCP connection. */
#ifndef STIPPLE_CLI_WEB_PEER_H
#define STIPPLE_CLI_WEB_PEER_H

#include <netinet/in.h>
#include <sys/types.h>

#define UNKNOWN_ACCOUNT ((uid_t)(-1))

struct peer {
    struct in6_addr address; /* IPv4 is mapped */
    uid_t account;           /* unknown on another machine, and wherever there is any doubt */
};

struct peer peer_identify(int connection);

#endif
