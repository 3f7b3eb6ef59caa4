/* Running independent tasks on several threads. */
#ifndef STIPPLE_BASE_PARALLEL_H
#define STIPPLE_BASE_PARALLEL_H

#include "common/error.h"

#include <stddef.h>

/* `worker` is below the thread count, and no two running tasks share it, so it can index scratch space. */
typedef stipple_status parallel_task(void *context, size_t index, unsigned worker, stipple_error *error);

/* The threads to use when `requested` were asked for; 0 asks for one a core. */
unsigned parallel_threads(unsigned requested);

/*
 * Runs tasks 0 to count - 1 on up to parallel_threads(threads) threads, the caller's among them as worker 0.
 * The first failure stops new tasks from starting, and is returned.
 */
stipple_status parallel_for(unsigned threads, size_t count, parallel_task *task, void *context,
                            stipple_error *error);

#endif
