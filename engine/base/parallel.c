/* A pool of threads for one loop, which take its tasks in order from a shared counter. */
#include "base/parallel.h"

#include "base/memory.h"

#include <stipple/limits.h>

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct job {
    parallel_task *task;
    void *context;
    size_t count;
    atomic_size_t next_task;
    atomic_uint next_worker;
    atomic_int status;
    stipple_error *error;
};

unsigned parallel_threads(unsigned requested)
{
    if (requested == 0) {
        cpu_set_t cores;
        requested = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
    }
    return requested < STIPPLE_MAX_THREADS ? requested : STIPPLE_MAX_THREADS;
}

static void run_tasks(struct job *job, unsigned worker)
{
    stipple_error error;
    error.message[0] = '\0';
    error.remedy = STIPPLE_REMEDY_NONE;
    while (job->status == STIPPLE_OK) {
        const size_t index = job->next_task++;
        if (index >= job->count)
            return;
        const stipple_status status = job->task(job->context, index, worker, &error);
        int unfailed = STIPPLE_OK;
        if (status != STIPPLE_OK && atomic_compare_exchange_strong(&job->status, &unfailed, (int)status))
            error_pass_on(job->error, status, &error);
    }
}

static void *run_helper(void *argument)
{
    struct job *job = argument;
    run_tasks(job, ++job->next_worker);
    return NULL;
}

stipple_status parallel_for(unsigned threads, size_t count, parallel_task *task, void *context,
                            stipple_error *error)
{
    struct job job = {.task = task, .context = context, .count = count, .error = error};
    const size_t wanted = count > 1 ? size_min(parallel_threads(threads), count) : 1;

    /* A thread that cannot start only leaves more tasks for the others. */
    pthread_t helpers[STIPPLE_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, run_helper, &job) == 0)
        started++;
    run_tasks(&job, 0);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
    return (stipple_status)job.status;
}
