/* Catalogue handles, each lent to one request at a time. */
#ifndef STIPPLE_CLI_WEB_SESSIONS_H
#define STIPPLE_CLI_WEB_SESSIONS_H

#include <stipple/recognise.h>

#include <pthread.h>

/* Enough that thumbnails are still served during a search for copies and an upload. */
#define MOST_SESSIONS 4

/* Changes when a backup is restored. Ids from before then may come to mean other images and models. */
struct generation {
    uint64_t inode;
    int64_t schema_version;
};

struct session {
    stipple_catalogue *catalogue;
    struct generation generation;
    stipple_recogniser *recogniser;
    char *model; /* the recogniser's, or NULL while it is not open */
    bool is_lent;
};

struct sessions {
    const char *path;
    stipple_access access;
    unsigned threads;
    struct session all[MOST_SESSIONS]; /* for requests that only read */
    pthread_mutex_t lock;
    pthread_cond_t returned;
};

/* Checks that the catalogue opens. `path` must outlive them. Close them even on failure. */
stipple_status sessions_open(struct sessions *sessions, const char *path, stipple_access access,
                             unsigned threads, stipple_error *error);
void sessions_close(struct sessions *sessions);

/* Waits for a free one. The first is preferred, so that one set of caches stays warm. */
struct session *sessions_borrow(struct sessions *sessions);
void sessions_return(struct sessions *sessions, struct session *session);

/* Opens a session that is zeroed, or whose catalogue has been replaced. Call it before each use. */
stipple_status session_refresh(const struct sessions *sessions, struct session *session,
                               stipple_error *error);
void session_close(struct session *session);

/* Makes `session->recogniser` use the named model, with the catalogue's present labels. */
stipple_status session_use_model(struct session *session, const char *model, stipple_error *error);

#endif
