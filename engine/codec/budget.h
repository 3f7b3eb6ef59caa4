/* The memory that all of a process's threads may hold for images at once. */
#ifndef STIPPLE_CODEC_BUDGET_H
#define STIPPLE_CODEC_BUDGET_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A share of a budget. A zeroed struct is empty. */
struct reservation {
    struct budget *budget;
    uint64_t bytes;
};

/*
 * Each gives back what `reservation` held, and waits until other threads leave room. A thread holds at most
 * one reservation of each kind, and makes the one for the file first, so that no two can wait for each other.
 */
stipple_status budget_reserve_file(struct reservation *reservation, uint64_t bytes, stipple_error *error);
stipple_status budget_reserve_decoding(struct reservation *reservation, uint64_t bytes, stipple_error *error);
void budget_release(struct reservation *reservation);

/* How many of the threads fit the budget for decoding if each holds `bytes_each`; at least one. */
unsigned budget_threads(unsigned wanted, uint64_t bytes_each);

/* Whether allocations can fail while the machine still has memory, as under `ulimit -v`. */
bool budget_has_rlimit(void);

#endif
