/*
 * TCP carries no credentials, but Linux tells who owns each socket: see sock_diag(7) and proc_net(5). A
 * client on this machine has a socket whose two ends are the server's, reversed.
 */
#include "cli/web/http.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    USUAL_OVERFLOW_UID = 65534
};

struct endpoint {
    struct in6_addr address;
    in_port_t port; /* in network order */
};

/* Gives false once the connection has been reset. */
static bool get_endpoint(int connection, bool is_remote, struct endpoint *end)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {.v6 = {0}};
    socklen_t size = sizeof name;
    if ((is_remote ? getpeername(connection, &name.any, &size) : getsockname(connection, &name.any, &size)))
        return false;
    if (name.any.sa_family == AF_INET6) {
        *end = (struct endpoint){name.v6.sin6_addr, name.v6.sin6_port};
    } else {
        *end = (struct endpoint){.address.s6_addr = {[10] = 0xff, 0xff}, .port = name.v4.sin_port};
        end->address.s6_addr32[3] = name.v4.sin_addr.s_addr;
    }
    return true;
}

/* A socket that its program has closed lingers with no inode, and may be shown as root's. */
static uid_t owner_if_open(unsigned long uid, unsigned long inode)
{
    return inode ? (uid_t)uid : UNKNOWN_ACCOUNT;
}

/* One lookup in the kernel's hash table. Gives false if that found no socket, or is not on offer. */
static bool ask_sock_diag(const struct endpoint *client, const struct endpoint *server, uid_t *account)
{
    const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&client->address);
    const size_t skipped = is_v4 ? 12 : 0;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {.nlmsg_len = sizeof question, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = is_v4 ? AF_INET : AF_INET6,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = ~0U,
         .id = {.idiag_sport = client->port,
                .idiag_dport = server->port,
                .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    memcpy(question.body.id.idiag_src, client->address.s6_addr + skipped, sizeof client->address - skipped);
    memcpy(question.body.id.idiag_dst, server->address.s6_addr + skipped, sizeof server->address - skipped);

    const int link = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
    if (link < 0)
        return false;
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer;
    /* Once connected, it hears the kernel alone, which has answered by the time that `send` returns. */
    const struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    const bool is_answered = connect(link, (const struct sockaddr *)&kernel, sizeof kernel) == 0 &&
                             send(link, &question, sizeof question, 0) == (ssize_t)sizeof question &&
                             recv(link, &answer, sizeof answer, 0) == (ssize_t)sizeof answer;
    close(link);
    /* For want of a connected socket, the kernel gives any that listens on the client's port. */
    if (!is_answered || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
        answer.body.id.idiag_dport != server->port)
        return false;
    *account = owner_if_open(answer.body.idiag_uid, answer.body.idiag_inode);
    return true;
}

/* As the tables in /proc/net write it: the last `words` of the address, each as it lies in memory. */
static void spell_endpoint(const struct endpoint *end, size_t words, char text[static 40])
{
    for (size_t i = 0; i < words; i++)
        snprintf(text + 8 * i, 9, "%08X", (unsigned)end->address.s6_addr32[4 - words + i]);
    snprintf(text + 8 * words, 6, ":%04X", (unsigned)ntohs(end->port));
}

/* Slower, as the kernel lists every socket. But it works under QEMU, and in sandboxes that forbid netlink. */
static bool search_table(const char *path, size_t words, const struct endpoint *client,
                         const struct endpoint *server, uid_t *account)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    char from[40], to[40], line[256], local[40], remote[40], uid[24], inode[24];
    spell_endpoint(client, words, from);
    spell_endpoint(server, words, to);
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, table))
        is_found =
            sscanf(line, "%*s %39s %39s %*s %*s %*s %*s %23s %*s %23s", local, remote, uid, inode) == 4 &&
            strcmp(local, from) == 0 && strcmp(remote, to) == 0;
    fclose(table);
    if (is_found)
        *account = owner_if_open(strtoul(uid, NULL, 10), strtoul(inode, NULL, 10));
    return is_found;
}

/* The number in a column of a file's first line, or `otherwise`. */
static unsigned long read_number(const char *path, size_t column, unsigned long otherwise)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    char text[24];
    bool is_read = true;
    for (size_t i = 0; is_read && i <= column; i++)
        is_read = fscanf(file, "%23s", text) == 1;
    fclose(file);
    return is_read ? strtoul(text, NULL, 10) : otherwise;
}

/* In a user namespace, every account that it does not map is shown under one id. */
static bool may_be_anyone(uid_t account)
{
    return account == read_number("/proc/sys/kernel/overflowuid", 0, USUAL_OVERFLOW_UID) &&
           read_number("/proc/self/uid_map", 2, 0) != UINT32_MAX;
}

static uid_t find_owner(const struct endpoint *client, const struct endpoint *server)
{
    const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&client->address);
    const bool is_local = IN6_ARE_ADDR_EQUAL(&client->address, &server->address) ||
                          (is_v4 && client->address.s6_addr[12] == IN_LOOPBACKNET);
    uid_t account = UNKNOWN_ACCOUNT;
    /* An IPv6 socket can speak IPv4, and is then listed with mapped addresses. */
    if (is_local && !ask_sock_diag(client, server, &account) &&
        !(is_v4 && search_table("/proc/net/tcp", 1, client, server, &account)))
        search_table("/proc/net/tcp6", 4, client, server, &account);
    return account;
}

struct peer peer_identify(int connection)
{
    struct endpoint client = {0}, server;
    uid_t account = UNKNOWN_ACCOUNT;
    if (get_endpoint(connection, true, &client) && get_endpoint(connection, false, &server))
        account = find_owner(&client, &server);
    /* If the connection was reset meanwhile, the socket found may be a later one on the same port. */
    if (!get_endpoint(connection, true, &client) || may_be_anyone(account))
        account = UNKNOWN_ACCOUNT;
    return (struct peer){client.address, account};
}
