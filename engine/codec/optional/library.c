#include "codec/optional/library.h"

#include <dlfcn.h>
#include <string.h>

/* The library stays loaded for the life of the process. */
static bool load(const struct library *library)
{
    void *handle = dlopen(library->file, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return false;
    for (size_t i = 0; i < library->function_count; i++) {
        void *address = dlsym(handle, library->functions[i].name);
        if (!address)
            return false;
        memcpy(library->functions[i].pointer, &address, sizeof address);
    }
    if (library->prepare)
        library->prepare();
    return true;
}

stipple_status library_load(struct library *library, stipple_error *error)
{
    pthread_mutex_lock(&library->lock);
    if (!library->is_tried)
        library->is_loaded = load(library);
    library->is_tried = true;
    const bool is_loaded = library->is_loaded;
    pthread_mutex_unlock(&library->lock);
    if (!is_loaded)
        return FAIL(error, STIPPLE_UNSUPPORTED, "this format needs %s, which could not be loaded; install it",
                    library->file);
    return STIPPLE_OK;
}
