/* A few open catalogue handles, lent to one request at a time. */
#ifndef STIPPLE_CLI_WEB_SESSIONS_H
#define STIPPLE_CLI_WEB_SESSIONS_H

#include "cli/camera/recogniser.h"

#include <pthread.h>

/* Enough that training and a search for copies leave some for the grid. */
#define MOST_SESSIONS 4

struct session {
    stipple_catalogue *catalogue;
    struct recogniser recogniser;
    char *model; /* the recogniser's, or NULL while it is not open */
    bool is_lent;
};

struct sessions {
    struct session all[MOST_SESSIONS];
    pthread_mutex_t lock;
    pthread_cond_t returned;
};

/* Close them even on failure. */
stipple_status sessions_open(struct sessions *sessions, const char *path, stipple_access access,
                             unsigned threads, stipple_error *error);
void sessions_close(struct sessions *sessions);

/* Waits for a free one. The first is preferred, so that one set of caches stays warm. */
struct session *sessions_borrow(struct sessions *sessions);
void sessions_return(struct sessions *sessions, struct session *session);

/* Makes `session->recogniser` use the named model, with the catalogue's present labels. */
stipple_status session_use_model(struct session *session, const char *model, stipple_error *error);

#endif
