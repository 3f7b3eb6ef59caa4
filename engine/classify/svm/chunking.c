/*
 * Two-class problems that are too large for one kernel matrix.
 *
 * Chunking (Boser, Guyon and Vapnik, 1992): solve a sample, keep its support vectors, add examples that fall
 * inside the margin, and repeat until none does. That is the solution of the whole problem.
 *
 * Where the classes overlap so much that the support vectors alone fill the matrix, the examples are instead
 * dealt into shards, and the shards' solutions are averaged. That uses every example in linear time, but only
 * approximates the whole problem's solution.
 */
#include "classify/svm/solver.h"

#include "base/memory.h"
#include "base/random.h"

#include <string.h>

enum {
    MOST_ROUNDS = 20
};

#define MARGIN 0.998 /* 1, less the slack in LIBSVM's stopping rule */

struct chunking {
    struct solver *solver;
    size_t capacity;
    const struct problem *whole;
    uint32_t *shuffled; /* positions in the whole problem, each class in a seeded order */
    bool *chosen;       /* by position */
    double *decisions;
    uint32_t *members;
    struct solution part;
    bool lacked_memory;
};

static size_t side_size(const struct problem *problem, size_t side)
{
    return side ? problem->count - problem->first_count : problem->first_count;
}

/* The shards that a class must be dealt into, to leave the other class its share of `room`. */
static size_t shards_needed(const struct problem *problem, size_t side, size_t room)
{
    const size_t own_room = room - size_min(side_size(problem, !side), room / 2);
    return (side_size(problem, side) + own_room - 1) / own_room;
}

/* A class with fewer shards than the other goes round again. */
static void choose_shard(struct chunking *chunking, size_t shard, size_t room)
{
    const struct problem *whole = chunking->whole;
    memset(chunking->chosen, 0, whole->count * sizeof *chunking->chosen);
    for (size_t side = 0; side < 2; side++) {
        const size_t shards = shards_needed(whole, side, room);
        for (size_t i = shard % shards; i < side_size(whole, side); i += shards)
            chunking->chosen[chunking->shuffled[side * whole->first_count + i]] = true;
    }
}

/* Solves the chosen examples, and adds `share` of their solution to `total`. */
static struct problem solve_chosen(struct chunking *chunking, const double costs[2], double share,
                                   struct solution *total)
{
    const struct problem *whole = chunking->whole;
    struct problem part = {.members = chunking->members, .costs = {costs[0], costs[1]}};
    for (size_t i = 0; i < whole->count; i++)
        if (chunking->chosen[i]) {
            chunking->members[part.count++] = whole->members[i];
            part.first_count += i < whole->first_count;
        }
    chunking->lacked_memory |= !solver_solve(chunking->solver, &part, &chunking->part);
    for (size_t i = 0, member = 0; i < whole->count; i++)
        if (chunking->chosen[i])
            total->coefficients[i] += share * chunking->part.coefficients[member++];
    total->offset += share * chunking->part.offset;
    return part;
}

static void clear(struct solution *solution, size_t count)
{
    memset(solution->coefficients, 0, count * sizeof *solution->coefficients);
    solution->offset = 0;
}

/* How far an example lies on its own side of the boundary; the margin is at 1. */
static double clearance(const struct chunking *chunking, size_t position)
{
    return position < chunking->whole->first_count ? chunking->decisions[position]
                                                   : -chunking->decisions[position];
}

/* False if the support vectors do not fit. */
static bool solve_by_chunking(struct chunking *chunking, struct solution *solution)
{
    const struct problem *whole = chunking->whole;
    choose_shard(chunking, 0, chunking->capacity / 2);
    for (int round = 0; round < MOST_ROUNDS && !chunking->lacked_memory; round++) {
        clear(solution, whole->count);
        const struct problem part = solve_chosen(chunking, whole->costs, 1, solution);
        solver_decide(chunking->solver, &part, &chunking->part, whole->members, whole->count,
                      chunking->decisions);
        size_t kept = 0, violators = 0;
        for (size_t i = 0; i < whole->count; i++) {
            violators += !chunking->chosen[i] && clearance(chunking, i) < MARGIN;
            /* Those just outside the margin stay, or they would come and go for many rounds. */
            chunking->chosen[i] &= solution->coefficients[i] != 0 || clearance(chunking, i) < 1.05;
            kept += chunking->chosen[i];
        }
        if (!violators)
            return true;
        if (kept > chunking->capacity * 9 / 10)
            return false;
        const size_t stride = violators / (chunking->capacity - kept) + 1;
        for (size_t i = 0, seen = 0; i < whole->count; i++)
            if (!chunking->chosen[i] && clearance(chunking, i) < MARGIN)
                chunking->chosen[i] = ++seen % stride == 0;
    }
    return false;
}

/* An example in a shard stands for those left out, so its cost rises to keep the classes' balance. */
static void solve_by_shards(struct chunking *chunking, struct solution *solution)
{
    const struct problem *whole = chunking->whole;
    const size_t first = shards_needed(whole, 0, chunking->capacity);
    const size_t second = shards_needed(whole, 1, chunking->capacity);
    const size_t shards = size_max(first, second);
    const double fewest = (double)size_min(first, second);
    const double costs[] = {whole->costs[0] * (double)first / fewest,
                            whole->costs[1] * (double)second / fewest};
    clear(solution, whole->count);
    for (size_t shard = 0; shard < shards && !chunking->lacked_memory; shard++) {
        choose_shard(chunking, shard, chunking->capacity);
        solve_chosen(chunking, costs, 1 / (double)shards, solution);
    }
}

stipple_status solver_solve_large(struct solver *solver, size_t capacity, const struct problem *problem,
                                  struct solution *solution, stipple_error *error)
{
    struct chunking chunking = {
        .solver = solver,
        .capacity = capacity,
        .whole = problem,
        .shuffled = array_new(problem->count, sizeof(uint32_t)),
        .chosen = array_new(problem->count, sizeof(bool)),
        .decisions = array_new(problem->count, sizeof(double)),
        .members = array_new(capacity, sizeof(uint32_t)),
        .part.coefficients = array_new(capacity, sizeof(double)),
    };
    const bool allocated = chunking.shuffled && chunking.chosen && chunking.decisions && chunking.members &&
                           chunking.part.coefficients;
    if (allocated) {
        struct random random = {1};
        for (size_t i = 0; i < problem->count; i++)
            chunking.shuffled[i] = (uint32_t)i;
        random_shuffle(&random, chunking.shuffled, problem->first_count);
        random_shuffle(&random, chunking.shuffled + problem->first_count, side_size(problem, 1));
        if (!solve_by_chunking(&chunking, solution))
            solve_by_shards(&chunking, solution);
    }
    free(chunking.shuffled);
    free(chunking.chosen);
    free(chunking.decisions);
    free(chunking.members);
    free(chunking.part.coefficients);
    return allocated && !chunking.lacked_memory ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}
