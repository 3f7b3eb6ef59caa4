/*
 * A SQLite VFS for a file descriptor that is already open. SQLite opens files only by name, and an atomic
 * output has none. It takes no locks, and keeps no journal on the disk.
 */
#include "exchange/output.h"

#include "db/statement.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct fd_file {
    sqlite3_file base;
    int file; /* -1 while the connection opens, when it reads as empty */
};

static int file_of(sqlite3_file *handle)
{
    return ((struct fd_file *)handle)->file;
}

static int read_bytes(sqlite3_file *handle, void *bytes, int size, sqlite3_int64 offset)
{
    const ssize_t got = file_of(handle) < 0 ? 0 : pread(file_of(handle), bytes, (size_t)size, offset);
    if (got < 0)
        return SQLITE_IOERR_READ;
    memset((char *)bytes + got, 0, (size_t)(size - got));
    return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_bytes(sqlite3_file *handle, const void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, put; done < size; done += put)
        if ((put = pwrite(file_of(handle), (const char *)bytes + done, (size_t)(size - done),
                          offset + done)) <= 0)
            return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    return SQLITE_OK;
}

static int set_size(sqlite3_file *handle, sqlite3_int64 size)
{
    return ftruncate(file_of(handle), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int get_size(sqlite3_file *handle, sqlite3_int64 *size)
{
    struct stat status;
    if (fstat(file_of(handle), &status) != 0)
        return SQLITE_IOERR_FSTAT;
    *size = status.st_size;
    return SQLITE_OK;
}

/* SQLITE_OK is also the default for a sector's size and for a device's traits. */
static int do_nothing(sqlite3_file *handle)
{
    (void)handle;
    return SQLITE_OK;
}

static int do_nothing_at_level(sqlite3_file *handle, int level)
{
    (void)level;
    return do_nothing(handle);
}

static int find_no_writer(sqlite3_file *handle, int *has_writer)
{
    *has_writer = false;
    return do_nothing(handle);
}

static int refuse_control(sqlite3_file *handle, int operation, void *argument)
{
    (void)handle, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods methods = {
    .iVersion = 1,
    .xClose = do_nothing,
    .xRead = read_bytes,
    .xWrite = write_bytes,
    .xTruncate = set_size,
    .xSync = do_nothing_at_level,
    .xFileSize = get_size,
    .xLock = do_nothing_at_level,
    .xUnlock = do_nothing_at_level,
    .xCheckReservedLock = find_no_writer,
    .xFileControl = refuse_control,
    .xSectorSize = do_nothing,
    .xDeviceCharacteristics = do_nothing,
};

static sqlite3_vfs vfs, *system_vfs;

/* Temporary files, which have no name, are the system's. */
static int open_file(sqlite3_vfs *self, const char *name, sqlite3_file *handle, int flags, int *granted)
{
    (void)self;
    if (!name)
        return system_vfs->xOpen(system_vfs, name, handle, flags, granted);
    *(struct fd_file *)handle = (struct fd_file){{flags & SQLITE_OPEN_MAIN_DB ? &methods : NULL}, -1};
    if (granted)
        *granted = flags;
    return handle->pMethods ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int delete_nothing(sqlite3_vfs *self, const char *name, int syncs)
{
    (void)self, (void)name, (void)syncs;
    return SQLITE_OK;
}

static int find_nothing(sqlite3_vfs *self, const char *name, int flags, int *is_found)
{
    *is_found = false;
    return delete_nothing(self, name, flags);
}

static int keep_name(sqlite3_vfs *self, const char *name, int size, char *full_name)
{
    (void)self;
    sqlite3_snprintf(size, full_name, "%s", name);
    return SQLITE_OK;
}

static void register_vfs(void)
{
    vfs = *system_vfs;
    vfs.zName = "stipple-unnamed";
    vfs.szOsFile += (int)sizeof(struct fd_file);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_nothing;
    vfs.xAccess = find_nothing;
    vfs.xFullPathname = keep_name;
    sqlite3_vfs_register(&vfs, false);
}

/* Not pthread_once, since SQLite can lack the memory to start, and have it later. */
static bool have_vfs(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    if (!system_vfs && (system_vfs = sqlite3_vfs_find(NULL)))
        register_vfs();
    const bool has_it = system_vfs != NULL;
    pthread_mutex_unlock(&mutex);
    return has_it;
}

stipple_status fd_vfs_open(struct store *store, int file, const char *name, stipple_error *error)
{
    *store = (struct store){.copied_from = strdup(name)};
    if (!store->copied_from || !have_vfs() ||
        sqlite3_open_v2("unnamed", &store->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        vfs.zName) != SQLITE_OK)
        return FAIL_NO_MEMORY(error);
    struct fd_file *handle;
    sqlite3_file_control(store->connection, "main", SQLITE_FCNTL_FILE_POINTER, &handle);
    handle->file = file;
    sqlite3_db_config(store->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    return store_script(store, "PRAGMA journal_mode = MEMORY", error);
}
