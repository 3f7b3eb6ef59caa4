#include "index/job.h"

#include "base/file.h"
#include "codec/picture.h"

#include <stipple/limits.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Points `text` at a copy that the job owns. */
static stipple_status keep_text(struct job *job, const char **text, stipple_error *error)
{
    if (!*text)
        return STIPPLE_OK;
    TRY(text_list_add(&job->texts, *text, strlen(*text), error));
    *text = job->texts.items[job->texts.count - 1];
    return STIPPLE_OK;
}

stipple_status job_create(struct job *job, const struct chore *chore, stipple_error *error)
{
    *job = (struct job){.chore = *chore, .has_likely_hash = chore->likely_hash != NULL};
    if (chore->likely_hash)
        memcpy(job->described.row.hash, chore->likely_hash, CODEC_HASH_SIZE);
    job->chore.likely_hash = NULL;
    TRY(keep_text(job, &job->chore.path, error));
    TRY(keep_text(job, &job->chore.sidecars, error));
    return keep_text(job, &job->chore.reason, error);
}

void job_release(struct job *job)
{
    text_list_release(&job->texts);
    described_image_release(&job->described);
    metadata_release(&job->metadata);
    text_list_release(&job->sidecar_keywords);
    text_list_release(&job->sidecar_problems);
}

static stipple_status describe_contents(struct job *job, const stipple_describer *describer,
                                        const struct buffer *contents, stipple_error *error)
{
    uint8_t hash[CODEC_HASH_SIZE];
    TRY(codec_hash(contents->bytes, contents->size, hash, error));
    TRY(codec_read_metadata(contents->bytes, contents->size, &job->metadata, error));
    if (job->has_likely_hash && memcmp(hash, job->described.row.hash, sizeof hash) == 0)
        return STIPPLE_OK;

    memcpy(job->described.row.hash, hash, sizeof hash);
    struct picture picture;
    TRY(codec_decode(contents->bytes, contents->size, SQUARE_SIDE, &picture, error));
    const stipple_status status = described_image_make(describer, &picture, &job->described, error);
    image_release(&picture.image);
    return status;
}

static stipple_status read_image(struct job *job, const stipple_describer *describer, struct buffer *contents,
                                 stipple_error *error)
{
    char *path = stipple_path_bytes(job->chore.path);
    if (!path)
        return FAIL_NO_MEMORY(error);
    stipple_error problem;
    struct reservation reservation = {0};
    job->outcome = picture_read_file(path, contents, &reservation, &job->format, &problem);
    free(path);
    const bool is_read = job->outcome == STIPPLE_OK;
    if (is_read)
        job->outcome = describe_contents(job, describer, contents, &problem);
    /* What LibRaw refuses is no matter of plugins, and is too large to read in every scan. */
    job->lacks_decoder = job->outcome == STIPPLE_UNSUPPORTED && !(is_read && strcmp(job->format, "raw") == 0);
    if (reservation.bytes > 0) /* a small file's buffer is used again */
        picture_release_file(contents, &reservation);
    if (job->outcome == STIPPLE_OK)
        return STIPPLE_OK;

    char *reason = text_from_path(problem.message);
    job->chore.reason = reason;
    const stipple_status status = reason ? keep_text(job, &job->chore.reason, error) : FAIL_NO_MEMORY(error);
    free(reason);
    return status;
}

char *job_next_sidecar(const struct job *job, const char **names)
{
    const char *path = job->chore.path;
    const int size = (int)strcspn(*names, "/");
    char *sidecar;
    if (asprintf(&sidecar, "%.*s%.*s", (int)(path_name(path) - path), path, size, *names) < 0)
        return NULL;
    *names += size + ((*names)[size] == '/');
    return sidecar;
}

static stipple_status read_sidecars(struct job *job, struct buffer *contents, stipple_error *error)
{
    for (const char *names = job->chore.sidecars; names && *names;) {
        char *path = job_next_sidecar(job, &names);
        if (!path)
            return FAIL_NO_MEMORY(error);
        text_to_path(path);
        stipple_error problem;
        stipple_status status = file_read(path, STIPPLE_MAX_METADATA_BYTES, contents, &problem);
        free(path);
        if (status == STIPPLE_OK)
            status = codec_read_sidecar(contents->bytes, contents->size, &job->sidecar_keywords, &problem);
        /* A stamp that matches nothing has the next scan try again. */
        if (status == STIPPLE_IO || status == STIPPLE_NO_MEMORY)
            job->chore.stamp.sidecar_stamp = 1;
        const char *message = status == STIPPLE_OK ? "" : problem.message;
        TRY(text_list_add(&job->sidecar_problems, message, strlen(message), error));
    }
    return STIPPLE_OK;
}

stipple_status job_read(struct job *job, const stipple_describer *describer, struct buffer *contents,
                        stipple_error *error)
{
    if (job->chore.kind == CHORE_READ)
        TRY(read_image(job, describer, contents, error));
    if (job->outcome == STIPPLE_OK)
        TRY(read_sidecars(job, contents, error));
    job->is_read = true;
    return STIPPLE_OK;
}
