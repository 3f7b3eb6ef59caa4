/* The threads that long work may use, and where it reports its progress. */
#ifndef STIPPLE_BASE_WORK_H
#define STIPPLE_BASE_WORK_H

#include "base/parallel.h"

#include <stipple/catalogue.h>

/* A zeroed struct uses every core and reports nothing. */
struct work {
    unsigned threads;
    stipple_progress *progress;
    void *progress_context;
};

/* Call it from the thread that began the work. Gives STIPPLE_CANCELLED if the work should stop. */
stipple_status work_report(const struct work *work, const char *stage, uint64_t done, uint64_t total,
                           stipple_error *error);

/* parallel_for, with progress. */
stipple_status work_run(const struct work *work, const char *stage, size_t count, parallel_task *task,
                        void *context, stipple_error *error);

#endif
