/* Loading an optional library with dlopen, and checking first that there is memory for it. */
#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum {
    WORKING_ROOM = 4 << 20 /* for small allocations, which each of these libraries can crash without */
};

/* The check maps the memory for a moment, so threads take turns, or each could make the other's fail. */
bool library_has_room(uint64_t bytes)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const size_t size = bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
    pthread_mutex_lock(&lock);
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool has_room = room != MAP_FAILED && munmap(room, size) == 0;
    pthread_mutex_unlock(&lock);
    return has_room;
}

/* The loader gives no code for a failure. */
static stipple_status explain(const struct library *library, stipple_error *error)
{
    const bool ran_short = errno == ENOMEM;
    const char *cause = dlerror(); /* NOLINT(concurrency-mt-unsafe): each thread has its own */
    if (!cause ||
        (!strstr(cause, strerror(ENOENT)) && (ran_short || !library_has_room(library->room_mib << 20))))
        return FAIL_NO_MEMORY(error);
    return FAIL(error, STIPPLE_UNSUPPORTED,
                "this format needs %s, which could not be loaded; install it (%s)", library->file, cause);
}

/* The library stays loaded for the life of the process. */
static stipple_status load(const struct library *library, stipple_error *error)
{
    if (!library_has_room(library->room_mib << 20))
        return FAIL_NO_MEMORY(error);
    errno = 0;
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return explain(library, error);
    for (size_t i = 0; i < library->function_count; i++) {
        void *address = dlsym(handle, library->functions[i].name);
        if (!address)
            return explain(library, error);
        memcpy(library->functions[i].pointer, &address, sizeof address);
    }
    if (library->prepare)
        library->prepare();
    return STIPPLE_OK;
}

stipple_status library_load(struct library *library, stipple_error *error)
{
    pthread_mutex_lock(&library->lock);
    if (!library->is_tried)
        library->status = load(library, &library->error);
    const stipple_status status = library->status;
    library->is_tried = status != STIPPLE_NO_MEMORY;
    if (status != STIPPLE_OK)
        stipple_error_write(error, status, "%s", library->error.message);
    pthread_mutex_unlock(&library->lock);
    if (status == STIPPLE_OK && !library_has_room(WORKING_ROOM))
        return FAIL_NO_MEMORY(error);
    errno = 0;
    return status;
}

stipple_status library_outcome(stipple_status status, stipple_error *error)
{
    const bool blames_the_file = status == STIPPLE_DAMAGED || status == STIPPLE_UNSUPPORTED;
    return blames_the_file && errno == ENOMEM ? FAIL_NO_MEMORY(error) : status;
}
