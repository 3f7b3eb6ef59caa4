/* A pool of catalogue handles for the server, each with the recogniser that it last used. */
#include "cli/web/sessions.h"

#include "cli/command.h"
#include "cli/output.h"

#include <stipple/sql.h>

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

stipple_status sessions_open(struct sessions *sessions, const char *path, stipple_access access,
                             unsigned threads, stipple_error *error)
{
    *sessions = (struct sessions){path, access, threads, .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .returned = PTHREAD_COND_INITIALIZER};
    return session_refresh(sessions, &sessions->all[0], error);
}

static void drop_model(struct session *session)
{
    stipple_recogniser_close(session->recogniser);
    free(session->model);
    session->recogniser = NULL;
    session->model = NULL;
}

void session_close(struct session *session)
{
    drop_model(session);
    stipple_catalogue_close(session->catalogue);
    session->catalogue = NULL;
}

void sessions_close(struct sessions *sessions)
{
    for (size_t i = 0; i < MOST_SESSIONS; i++)
        session_close(&sessions->all[i]);
}

stipple_status session_refresh(const struct sessions *sessions, struct session *session, stipple_error *error)
{
    struct stat file;
    struct generation now = {.inode = stat(sessions->path, &file) == 0 ? file.st_ino : 0};
    if (session->catalogue && now.inode == session->generation.inode) {
        const stipple_status status =
            stipple_catalogue_schema_version(session->catalogue, &now.schema_version, error);
        if (status != STIPPLE_OK || now.schema_version == session->generation.schema_version)
            return status;
    }
    session_close(session);
    stipple_status status = stipple_catalogue_open_with_notice(
        sessions->path, sessions->access, announce_wait, NULL, &session->catalogue, error);
    if (status == STIPPLE_OK)
        status = stipple_sql_enable(session->catalogue, error);
    if (status == STIPPLE_OK)
        status = stipple_catalogue_schema_version(session->catalogue, &now.schema_version, error);
    if (status == STIPPLE_OK)
        stipple_catalogue_set_threads(session->catalogue, sessions->threads);
    else
        session_close(session);
    session->generation = now;
    return status;
}

struct session *sessions_borrow(struct sessions *sessions)
{
    pthread_mutex_lock(&sessions->lock);
    struct session *session = sessions->all;
    while (session->is_lent) {
        if (++session == sessions->all + MOST_SESSIONS) {
            pthread_cond_wait(&sessions->returned, &sessions->lock);
            session = sessions->all;
        }
    }
    session->is_lent = true;
    pthread_mutex_unlock(&sessions->lock);
    return session;
}

void sessions_return(struct sessions *sessions, struct session *session)
{
    pthread_mutex_lock(&sessions->lock);
    session->is_lent = false;
    pthread_cond_signal(&sessions->returned);
    pthread_mutex_unlock(&sessions->lock);
}

stipple_status session_use_model(struct session *session, const char *model, stipple_error *error)
{
    /* If the catalogue cannot be asked just now, the old recogniser answers. */
    bool is_current;
    if (session->model && strcmp(session->model, model) == 0 &&
        (stipple_recogniser_is_current(session->recogniser, &is_current, NULL) != STIPPLE_OK || is_current))
        return STIPPLE_OK;
    drop_model(session);
    const stipple_status status =
        stipple_recogniser_open(session->catalogue, model, NULL, &session->recogniser, error);
    if (status == STIPPLE_OK)
        session->model = or_exit(strdup(model));
    return status;
}
