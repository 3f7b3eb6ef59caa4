/*
 * Limiting the memory that threads use for images. There is one budget for the bytes of files, and one for
 * decoding them. Reservations are granted in order of arrival, so that a large one cannot starve. One that is
 * larger than its whole budget runs alone.
 */
#include "codec/budget.h"

#include <stipple/limits.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIB = 1 << 20
};

struct budget {
    uint64_t uncounted; /* smaller requests never wait, so ordinary photos overtake a large one */
    uint64_t most;
    unsigned share; /* it is at most one part in this many of the machine's memory */
    uint64_t used;
    uint64_t arrivals;
    uint64_t grants;
};

static struct budget files = {.uncounted = 32 * MIB, .most = STIPPLE_MAX_FILE_BYTES, .share = 8};
static struct budget decoding = {.uncounted = 4 * MIB, .most = STIPPLE_MAX_DECODING_BYTES, .share = 4};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t rlimit_bytes(void)
{
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return UINT64_MAX;
    const uint64_t bytes = least(space.rlim_cur, data.rlim_cur);
    return bytes == RLIM_INFINITY ? UINT64_MAX : bytes;
}

/* The file holds "max" where there is no limit. */
static uint64_t container_memory(void)
{
    char text[32] = "";
    const int file = open("/sys/fs/cgroup/memory.max", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UINT64_MAX;
    const uint64_t bytes = read(file, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
    close(file);
    return bytes ? bytes : UINT64_MAX;
}

static uint64_t machine_memory(void)
{
    return least((uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE), container_memory());
}

static uint64_t in_mib(uint64_t bytes)
{
    return (bytes + MIB - 1) / MIB;
}

static uint64_t size_of(const struct budget *budget, uint64_t memory)
{
    return least(budget->most, least(memory, rlimit_bytes()) / budget->share);
}

static stipple_status take(struct budget *budget, struct reservation *reservation, uint64_t bytes,
                           stipple_error *error)
{
    budget_release(reservation);
    if (bytes <= budget->uncounted)
        return STIPPLE_OK;
    /* Linux would grant more than it has, and then kill the process. */
    const uint64_t memory = machine_memory();
    if (bytes > memory / 4 * 3)
        return FAIL(error, STIPPLE_NO_MEMORY,
                    "out of memory: the image needs %" PRIu64 " MiB, and this machine has %" PRIu64 " in all",
                    in_mib(bytes), in_mib(memory));
    const uint64_t size = size_of(budget, memory);

    pthread_mutex_lock(&lock);
    const uint64_t turn = budget->arrivals++;
    while (turn != budget->grants || (budget->used > 0 && budget->used + bytes > size))
        pthread_cond_wait(&changed, &lock);
    budget->grants++;
    budget->used += bytes;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    *reservation = (struct reservation){budget, bytes};
    return STIPPLE_OK;
}

stipple_status budget_reserve_file(struct reservation *reservation, uint64_t bytes, stipple_error *error)
{
    return take(&files, reservation, bytes, error);
}

stipple_status budget_reserve_decoding(struct reservation *reservation, uint64_t bytes, stipple_error *error)
{
    if (bytes > decoding.most)
        return FAIL(error, STIPPLE_TOO_LARGE,
                    "decoding it would take %" PRIu64 " MiB of memory, past the limit of %" PRIu64 " MiB",
                    in_mib(bytes), in_mib(decoding.most));
    return take(&decoding, reservation, bytes, error);
}

unsigned budget_threads(unsigned wanted, uint64_t bytes_each)
{
    const uint64_t room = size_of(&decoding, machine_memory()) / (bytes_each + 1);
    return room > 0 ? (unsigned)least(wanted, room) : 1;
}

void budget_release(struct reservation *reservation)
{
    if (!reservation->budget)
        return;
    pthread_mutex_lock(&lock);
    reservation->budget->used -= reservation->bytes;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    *reservation = (struct reservation){0};
}

bool budget_has_rlimit(void)
{
    return rlimit_bytes() != UINT64_MAX;
}
