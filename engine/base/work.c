/* Reporting progress, by itself or from a parallel loop. */
#include "base/work.h"

enum {
    REPORTS = 200
};

struct run {
    const struct work *work;
    const char *stage;
    size_t count;
    size_t next_report;
    parallel_task *task;
    void *context;
};

stipple_status work_report(const struct work *work, const char *stage, uint64_t done, uint64_t total,
                           stipple_error *error)
{
    if (work->progress && !work->progress(work->progress_context, stage, done, total))
        return FAIL(error, STIPPLE_CANCELLED, "stopped");
    return STIPPLE_OK;
}

static stipple_status run_task(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct run *run = context;
    if (worker == 0 && index >= run->next_report) {
        run->next_report = index + run->count / REPORTS;
        TRY(work_report(run->work, run->stage, index, run->count, error));
    }
    return run->task(run->context, index, worker, error);
}

stipple_status work_run(const struct work *work, const char *stage, size_t count, parallel_task *task,
                        void *context, stipple_error *error)
{
    struct run run = {.work = work, .stage = stage, .count = count, .task = task, .context = context};
    return parallel_for(work->threads, count, run_task, &run, error);
}
