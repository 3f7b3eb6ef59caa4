/* One chore on its way through the indexer: copied from the list, read on any thread, then recorded. */
#ifndef STIPPLE_INDEX_JOB_H
#define STIPPLE_INDEX_JOB_H

#include "descriptors/describer.h"
#include "index/scan.h"

struct job {
    struct chore chore; /* its text is held by `texts` */
    struct text_list texts;
    bool has_likely_hash; /* in the described image's row, until the file's own replaces it */
    bool is_read;

    stipple_status outcome; /* of a CHORE_READ; the chore's `reason` explains a failure */
    bool lacks_decoder;     /* which may be installed before the next scan */
    const char *format;
    struct described_image described;
    struct metadata metadata;
    struct text_list sidecar_keywords;
    struct text_list sidecar_problems; /* one a sidecar, in order; empty where there was none */
};

/* Release the job even on failure. */
stipple_status job_create(struct job *job, const struct chore *chore, stipple_error *error);
void job_release(struct job *job);

/* Does the chore's work on files, using `contents` as working space. A bad file is no failure. */
stipple_status job_read(struct job *job, const stipple_describer *describer, struct buffer *contents,
                        stipple_error *error);

/* The path of the job's next sidecar, as text to free, and `*names` moved past it. NULL if memory ran out. */
char *job_next_sidecar(const struct job *job, const char **names);

/* Writes the outcome to the catalogue, inside the caller's transaction. */
stipple_status job_record(const struct job *job, struct scan *scan, stipple_error *error);

#endif
