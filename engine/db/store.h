/* A connection to a catalogue, for one thread at a time. */
#ifndef STIPPLE_DB_STORE_H
#define STIPPLE_DB_STORE_H

#include "common/error.h"

#include <stipple/catalogue.h>

#include <sys/stat.h>

/* The library calls SQLite directly, and the loadable extension calls it through its host's table. */
#ifdef STIPPLE_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif

#define STORE_CACHED_STATEMENTS 32

#define SQL_USUAL_CACHE "PRAGMA cache_size = -8192"

/* Without it, a power cut can bring back the journal of a transaction that was reported as saved. */
#define SQL_DURABLE "PRAGMA synchronous = EXTRA"

/* How long a statement waits for another program's lock. */
enum wait_policy {
    WAIT_FULLY,   /* except in a write transaction, where waiting holds back readers */
    WAIT_BRIEFLY, /* for one that holds back readers meanwhile */
    WAIT_ALWAYS,  /* for a write that cannot be undone and tried again */
    WAIT_NEVER
};

struct lock_wait {
    stipple_lock_notice *notify; /* may be NULL */
    void *context;
    enum wait_policy policy;
    int64_t began; /* in milliseconds */
    bool is_cancelled;
    bool has_no_locks;
};

struct store {
    sqlite3 *connection;
    char *copied_from; /* the path of an older, read-only catalogue, of which this is an upgraded copy */
    struct lock_wait wait;
    bool is_borrowed;
    bool is_new;                  /* there was no file before it was opened */
    bool lost_a_column;           /* memory ran out while reading text; rows_finish reports it */
    unsigned depth;               /* of nested store_begin calls */
    sqlite3_stmt *pin;            /* holds a borrowed connection's read lock */
    stipple_error function_error; /* the last failure of a SQL function, whose remedy SQLite cannot carry */
    unsigned next_eviction;
    struct cached_statement {
        const char *sql;
        sqlite3_stmt *statement;
    } cache[STORE_CACHED_STATEMENTS];
};

void store_close(struct store *store);

/* The file's absolute path. */
const char *store_path(const struct store *store);

/* What SQLite adds to a database's name for the files that it keeps beside it. */
#define STORE_JOURNAL_SUFFIXES "-journal", "-wal", "-shm"

/* Where the catalogue is now. Taken once, it serves for testing many paths. */
struct own_files {
    const char *path;
    bool exists;
    dev_t device;
    ino_t inode;
};

enum own_file {
    NOT_OWN_FILE,
    OWN_DATABASE, /* under any name; never open it, since closing it would drop SQLite's locks */
    OWN_JOURNAL   /* whether or not it exists at present */
};

struct own_files store_own_files(const struct store *store);

/*
 * Whether a path is one of the catalogue's own files. A journal is known only by its absolute path. `found`
 * gives the path's device and inode, or is NULL to have them looked up.
 */
enum own_file own_files_match(struct own_files own, const char *path, const struct stat *found);

stipple_status store_schema_version(struct store *store, int64_t *version, stipple_error *error);

/* Has the connection wait for locks as its `wait` says. */
void store_handle_locks(struct store *store);
bool store_holds_lock(const struct store *store);

/* Whether results can be kept, which they cannot on read-only storage or with STIPPLE_READ. */
stipple_status store_is_writable(struct store *store, bool *is_writable, stipple_error *error);

/*
 * Transactions nest. store_begin shuts all other programs out, and store_begin_read keeps writers waiting. So
 * compute outside them, and write only inside store_begin.
 */
stipple_status store_begin(struct store *store, stipple_error *error);
stipple_status store_begin_read(struct store *store, stipple_error *error);

/* Commits if `status` is STIPPLE_OK, and otherwise rolls back. Gives the first failure. */
stipple_status store_end(struct store *store, stipple_status status, stipple_error *error);

/* Turns SQLite's last error into a message with the file, the cause and the remedy. Never STIPPLE_OK. */
stipple_status store_fail(const struct store *store, stipple_error *error);

/* If SQLite's last error is the failure of one of stipple's functions, gives `error` the remedy of that. */
void store_recall_remedy(const struct store *store, stipple_error *error);

/* A write transaction whose page cache may grow enough for the indexes of a million rows. */
stipple_status store_begin_bulk(struct store *store, stipple_error *error);
stipple_status store_end_bulk(struct store *store, stipple_status status, stipple_error *error);

/* Gives STIPPLE_DAMAGED, with the remedy. */
stipple_status store_fail_damaged(const struct store *store, stipple_error *error);

/* Words to follow SQLite's message about a user's SQL, if its quotes may be the cause; otherwise "". */
const char *store_quoting_hint(const struct store *store, const char *sql);

/*
 * Fails unless the file is a catalogue of the present format or an older one. Writes nothing. The extension
 * cannot upgrade its host's file, so its functions read only what every released format has.
 */
stipple_status migrate_verify(struct store *store, stipple_error *error);

/*
 * Brings an older catalogue, or with `may_create` an empty file, to the present format, all or nothing. Sets
 * `is_older` if it found the first, whether or not it then failed.
 */
stipple_status migrate_apply(struct store *store, bool may_create, bool *is_older, stipple_error *error);

stipple_status migrate_is_older(struct store *store, bool *is_older, stipple_error *error);

/* A read-only connection to a temporary copy in the present format, for a file that must not be written. */
stipple_status migrate_copy(struct store *store, sqlite3 **connection, stipple_error *error);

/*
 * Call before a connection's first statement. A journal that cannot be its file's gets ".stale" after its
 * name, so that SQLite does not play it. Where there is any doubt, nothing is done.
 */
void journal_set_aside_if_stale(sqlite3 *connection);

#endif
