#include "db/catalogue.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

const char *stipple_version(void)
{
    return STIPPLE_VERSION;
}

static stipple_status keep_if_opened(stipple_catalogue **catalogue, stipple_status status)
{
    if (status != STIPPLE_OK) {
        stipple_catalogue_close(*catalogue);
        *catalogue = NULL;
    }
    return status;
}

stipple_status stipple_catalogue_open_with_notice(const char *path, stipple_access access,
                                                  stipple_lock_notice *notice, void *context,
                                                  stipple_catalogue **catalogue, stipple_error *error)
{
    *catalogue = calloc(1, sizeof **catalogue);
    if (!*catalogue)
        return FAIL_NO_MEMORY(error);
    (*catalogue)->store.wait = (struct lock_wait){.notify = notice, .context = context};
    return keep_if_opened(catalogue, store_open(&(*catalogue)->store, path, access, error));
}

stipple_status stipple_catalogue_open(const char *path, stipple_access access, stipple_catalogue **catalogue,
                                      stipple_error *error)
{
    return stipple_catalogue_open_with_notice(path, access, NULL, NULL, catalogue, error);
}

stipple_status catalogue_borrow(sqlite3 *connection, stipple_catalogue **catalogue, stipple_error *error)
{
    *catalogue = calloc(1, sizeof **catalogue);
    if (!*catalogue)
        return FAIL_NO_MEMORY(error);
    return keep_if_opened(catalogue, store_borrow(&(*catalogue)->store, connection, error));
}

void stipple_catalogue_close(stipple_catalogue *catalogue)
{
    if (!catalogue)
        return;
    if (catalogue->search_cache.contents)
        catalogue->search_cache.destroy(catalogue->search_cache.contents);
    store_close(&catalogue->store);
    free(catalogue);
}

void stipple_catalogue_abandon(stipple_catalogue *catalogue)
{
    if (catalogue)
        store_remove_if_unused(&catalogue->store);
    stipple_catalogue_close(catalogue);
}

const char *stipple_catalogue_path(const stipple_catalogue *catalogue)
{
    return store_path(&catalogue->store);
}

stipple_status stipple_catalogue_schema_version(stipple_catalogue *catalogue, int64_t *version,
                                                stipple_error *error)
{
    return store_schema_version(&catalogue->store, version, error);
}

void stipple_catalogue_set_waiting(stipple_catalogue *catalogue, bool waits_for_writers)
{
    catalogue->store.wait.patience = waits_for_writers ? WAIT_FULLY : WAIT_NEVER;
}

void stipple_catalogue_set_threads(stipple_catalogue *catalogue, unsigned threads)
{
    catalogue->work.threads = threads;
}

void stipple_catalogue_set_progress(stipple_catalogue *catalogue, stipple_progress *progress, void *context)
{
    catalogue->work.progress = progress;
    catalogue->work.progress_context = context;
}

stipple_status stipple_catalogue_begin(stipple_catalogue *catalogue, stipple_error *error)
{
    return store_begin(&catalogue->store, error);
}

stipple_status stipple_catalogue_end(stipple_catalogue *catalogue, stipple_status status,
                                     stipple_error *error)
{
    return store_end(&catalogue->store, status, error);
}

bool stipple_catalogue_holds_lock(const stipple_catalogue *catalogue)
{
    return store_holds_lock(&catalogue->store);
}

char *stipple_path_text(const char *path)
{
    return text_from_path(path);
}

char *stipple_path_bytes(const char *text)
{
    char *path = strdup(text);
    if (path)
        text_to_path(path);
    return path;
}
