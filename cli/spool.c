/*
 * Spooling output while the catalogue is locked. What a pipe or terminal will not take at once goes to a
 * temporary file, and is sent once the lock is released.
 * Otherwise `stipple sql -0 ... | xargs -0 stipple label add x` would wait for itself.
 */
#include "cli/output.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = 1 << 16
};

struct spool {
    int target;
    int file; /* -1 until it is needed */
    off_t sent;
    off_t size;
};

static struct spool output = {.target = STDOUT_FILENO, .file = -1};
static struct spool messages = {.target = STDERR_FILENO, .file = -1};
static const stipple_catalogue *watched;

/* Gives the bytes that the target took, or -1. A pipe that has any room has room for PIPE_BUF. */
static ssize_t send_bytes(const struct spool *spool, const char *bytes, size_t size, bool may_wait)
{
    size_t sent = 0;
    while (sent < size) {
        if (!may_wait && poll(&(struct pollfd){.fd = spool->target, .events = POLLOUT}, 1, 0) < 1)
            break;
        const size_t wanted = may_wait || size - sent < PIPE_BUF ? size - sent : PIPE_BUF;
        const ssize_t taken = write(spool->target, bytes + sent, wanted);
        if (taken < 0)
            return -1;
        sent += (size_t)taken;
    }
    return (ssize_t)sent;
}

static bool send_backlog(struct spool *spool, bool may_wait)
{
    while (spool->sent < spool->size) {
        char block[BLOCK_SIZE];
        const ssize_t size = pread(spool->file, block, may_wait ? sizeof block : PIPE_BUF, spool->sent);
        const ssize_t taken = size > 0 ? send_bytes(spool, block, (size_t)size, may_wait) : -1;
        if (taken < 0)
            return false;
        spool->sent += taken;
        if (taken < size)
            break;
    }
    return true;
}

static bool set_aside(struct spool *spool, const char *bytes, size_t size)
{
    const char *folder = getenv("TMPDIR");
    if (spool->file < 0)
        spool->file = open(folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spool->file < 0) /* as on a board whose storage is all read-only */
        spool->file = memfd_create("stipple", MFD_CLOEXEC);
    if (pwrite(spool->file, bytes, size, spool->size) == (ssize_t)size) {
        spool->size += (off_t)size;
        return true;
    }
    /* With no room there either, waiting is better than failing. */
    return (spool->file < 0 || ftruncate(spool->file, spool->size) == 0) && send_backlog(spool, true) &&
           send_bytes(spool, bytes, size, true) >= 0;
}

static bool is_locked(void)
{
    return watched && stipple_catalogue_holds_lock(watched);
}

static ssize_t write_or_set_aside(void *cookie, const char *bytes, size_t size)
{
    struct spool *spool = cookie;
    /* Messages are short, and can come from threads that must not ask the catalogue. */
    const bool may_wait = spool == &output && !is_locked();
    if (!send_backlog(spool, may_wait))
        return 0;
    const ssize_t sent = spool->sent == spool->size ? send_bytes(spool, bytes, size, may_wait) : 0;
    if (sent < 0 || ((size_t)sent < size && !set_aside(spool, bytes + sent, size - (size_t)sent)))
        return 0;
    return (ssize_t)size;
}

static FILE *wrap(FILE *stream, struct spool *spool)
{
    struct stat status;
    if (fstat(spool->target, &status) != 0 || S_ISREG(status.st_mode))
        return stream;
    FILE *wrapped = fopencookie(spool, "w", (cookie_io_functions_t){.write = write_or_set_aside});
    return wrapped ? wrapped : stream;
}

static void send_messages(void)
{
    flockfile(stderr);
    fflush(stderr);
    send_backlog(&messages, true);
    funlockfile(stderr);
}

void spool_start(void)
{
    stdout = wrap(stdout, &output);
    stderr = wrap(stderr, &messages);
    setvbuf(stderr, NULL, _IOLBF, 0);
    if (isatty(STDOUT_FILENO))
        setvbuf(stdout, NULL, _IOLBF, 0);
    /* A wrapped stream would otherwise take a mutex for each character. */
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);
    atexit(send_messages);
}

void spool_watch(const stipple_catalogue *catalogue)
{
    watched = catalogue;
}

int spool_flush(void)
{
    const bool may_wait = !is_locked();
    if (fflush(stdout) != 0 || !send_backlog(&output, may_wait))
        return EOF;
    if (may_wait)
        send_messages();
    return 0;
}
