#include "cli/web/sessions.h"

#include "cli/output.h"

#include <stdlib.h>
#include <string.h>

stipple_status sessions_open(struct sessions *sessions, const char *path, stipple_access access,
                             unsigned threads, stipple_error *error)
{
    *sessions = (struct sessions){.lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER};
    for (struct session *session = sessions->all; session < sessions->all + MOST_SESSIONS; session++) {
        const stipple_status status = stipple_catalogue_open(path, access, &session->catalogue, error);
        if (status != STIPPLE_OK)
            return status;
        stipple_catalogue_set_threads(session->catalogue, threads);
    }
    return STIPPLE_OK;
}

static void drop_model(struct session *session)
{
    recogniser_close(&session->recogniser);
    free(session->model);
    session->recogniser = (struct recogniser){0};
    session->model = NULL;
}

void sessions_close(struct sessions *sessions)
{
    for (struct session *session = sessions->all; session < sessions->all + MOST_SESSIONS; session++) {
        drop_model(session);
        stipple_catalogue_close(session->catalogue);
    }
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
    if (session->model && strcmp(session->model, model) == 0 && recogniser_is_current(&session->recogniser))
        return STIPPLE_OK;
    drop_model(session);
    const stipple_status status =
        recogniser_open_model(&session->recogniser, session->catalogue, model, NULL, error);
    if (status == STIPPLE_OK)
        session->model = or_exit(strdup(model));
    return status;
}
