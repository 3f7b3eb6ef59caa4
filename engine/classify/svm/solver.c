/*
 * Solving two-class problems with LIBSVM.
 *
 * LIBSVM (Chang and Lin, 2011) spends nearly all of its time in a sparse, scalar kernel function. Here the
 * kernel matrix comes from the vector kernels, with the same rounding, so LIBSVM takes the same steps to the
 * same solution.
 */
#include "classify/svm/solver.h"

#include "base/memory.h"
#include "base/random.h"

#include <libsvm/svm.h>

#include <pthread.h>
#include <string.h>

enum {
    STRIP = 12 /* rows of the kernel matrix that are computed together */
};

struct solver {
    const struct model *model;
    const struct kernels *cpu;
    int8_t *inputs; /* the members', packed, with room for a strip of queries after them */
    uint32_t *norms;
    int32_t *dots;
    uint32_t *distances;
    double *values;
    double *sides;
    struct svm_node **rows;
    struct svm_node *nodes;
};

static void print_nothing(const char *text)
{
    (void)text;
}

static void silence_libsvm(void)
{
    svm_set_print_string_function(print_nothing);
}

struct solver *solver_create(const struct model *model, size_t capacity)
{
    static pthread_once_t silenced = PTHREAD_ONCE_INIT;
    pthread_once(&silenced, silence_libsvm);

    struct solver *solver = malloc(sizeof *solver);
    if (!solver)
        return NULL;
    *solver = (struct solver){
        .model = model,
        .cpu = kernels_get(),
        .inputs = array_new(capacity + STRIP, model->header->length),
        .norms = array_new(capacity, sizeof(uint32_t)),
        .dots = array_new(capacity, STRIP * sizeof(int32_t)),
        .distances = array_new(capacity, sizeof(uint32_t)),
        .values = array_new(capacity, sizeof(double)),
        .sides = array_new(capacity, sizeof(double)),
        .rows = array_new(capacity, sizeof(struct svm_node *)),
        .nodes = array_zeroed(capacity * (capacity + 1), sizeof(struct svm_node)),
    };
    if (solver->inputs && solver->norms && solver->dots && solver->distances && solver->values &&
        solver->sides && solver->rows && solver->nodes)
        return solver;
    solver_destroy(solver);
    return NULL;
}

void solver_destroy(struct solver *solver)
{
    if (!solver)
        return;
    free(solver->inputs);
    free(solver->norms);
    free(solver->dots);
    free(solver->distances);
    free(solver->values);
    free(solver->sides);
    free(solver->rows);
    free(solver->nodes);
    free(solver);
}

/* LIBSVM copies the values that it uses into a cache of floats. */
size_t solver_bytes(size_t capacity)
{
    return capacity * (capacity + 1) * (sizeof(struct svm_node) + sizeof(float));
}

static void pack(const struct model *model, const uint32_t *examples, size_t count, int8_t *inputs)
{
    const size_t length = model->header->length;
    for (size_t i = 0; i < count; i++)
        memcpy(inputs + i * length, model->inputs + examples[i] * length, length);
}

static void load_members(struct solver *solver, const struct problem *problem)
{
    pack(solver->model, problem->members, problem->count, solver->inputs);
    for (size_t i = 0; i < problem->count; i++)
        solver->norms[i] = solver->model->norms[problem->members[i]];
}

/* Sets `values` to the kernel between an example and the first `count` members. */
static void compute_values(struct solver *solver, const int32_t *dots, uint32_t example, size_t count)
{
    const struct kernel *kernel = &solver->model->header->kernel;
    if (kernel->gaussian)
        solver->cpu->svm->distances(dots, solver->norms, solver->model->norms[example], count,
                                    solver->distances);
    kernel_values(kernel, solver->cpu, dots, solver->distances, count, solver->values);
}

/* A precomputed row holds its own number, counted from 1, and then the values by position. */
static void fill_matrix(struct solver *solver, const struct problem *problem)
{
    const size_t count = problem->count, length = solver->model->header->length;
    for (size_t first = 0; first < count; first += STRIP) {
        const size_t end = size_min(first + STRIP, count);
        solver->cpu->vector->dots(solver->inputs + first * length, end - first, solver->inputs, end, length,
                                  solver->dots);
        for (size_t i = first; i < end; i++) {
            struct svm_node *row = solver->rows[i] = solver->nodes + i * (count + 1);
            row[0].value = (double)(i + 1);
            compute_values(solver, solver->dots + (i - first) * end, problem->members[i], i + 1);
            for (size_t j = 0; j <= i; j++)
                row[j + 1].value = solver->rows[j][i + 1].value = solver->values[j];
        }
    }
}

/* LIBSVM never checks its allocations, so the memory for its cache and its arrays is asked for here first. */
static bool libsvm_has_room(size_t count)
{
    void *volatile room = array_new(count, count * sizeof(float) + 256);
    const bool has_room = room != NULL;
    free(room);
    return has_room;
}

bool solver_solve(struct solver *solver, const struct problem *problem, struct solution *solution)
{
    load_members(solver, problem);
    fill_matrix(solver, problem);
    for (size_t i = 0; i < problem->count; i++) {
        solver->sides[i] = i >= problem->first_count;
        solution->coefficients[i] = 0;
    }
    const struct svm_problem posed = {.l = (int)problem->count, .y = solver->sides, .x = solver->rows};
    const struct svm_parameter parameters = {
        .svm_type = C_SVC,
        .kernel_type = PRECOMPUTED,
        .cache_size = 32,
        .eps = 0.001,
        .shrinking = 1,
        .C = 1,
        .nr_weight = 2,
        .weight_label = (int[]){0, 1},
        .weight = (double[]){problem->costs[0], problem->costs[1]},
    };
    if (!libsvm_has_room(problem->count))
        return false;
    struct svm_model *solved = svm_train(&posed, &parameters);
    for (int i = 0; i < solved->l; i++)
        solution->coefficients[solved->sv_indices[i] - 1] = solved->sv_coef[0][i];
    solution->offset = solved->rho[0];
    svm_free_and_destroy_model(&solved);
    return true;
}

void solver_decide(struct solver *solver, const struct problem *solved, const struct solution *solution,
                   const uint32_t *examples, size_t count, double *decisions)
{
    const size_t length = solver->model->header->length;
    int8_t *queries = solver->inputs + solved->count * length;
    load_members(solver, solved);
    for (size_t first = 0; first < count; first += STRIP) {
        const size_t strip = size_min(STRIP, count - first);
        pack(solver->model, examples + first, strip, queries);
        solver->cpu->vector->dots(queries, strip, solver->inputs, solved->count, length, solver->dots);
        for (size_t i = 0; i < strip; i++) {
            compute_values(solver, solver->dots + i * solved->count, examples[first + i], solved->count);
            decisions[first + i] =
                solver->cpu->svm->weigh_exact(solution->coefficients, solver->values, solved->count) -
                solution->offset;
        }
    }
}

/*
 * Two-class problems that are too large for one kernel matrix.
 *
 * Chunking (Boser, Guyon and Vapnik, 1992): solve a sample, keep its support vectors, add examples that fall
 * inside the margin, and repeat until none does. That is the solution of the whole problem.
 *
 * Where the classes overlap so much that the support vectors alone fill the matrix, the examples are instead
 * split into shards, and the shards' solutions are averaged. That uses every example in linear time, but only
 * approximates the whole problem's solution.
 */

enum {
    MOST_ROUNDS = 20
};

#define MARGIN 0.998 /* 1, less the tolerance of LIBSVM's stopping rule */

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

/* The shards that a class must be split into, to leave the other class its share of `room`. */
static size_t shards_needed(const struct problem *problem, size_t side, size_t room)
{
    const size_t own_room = room - size_min(side_size(problem, !side), room / 2);
    return (side_size(problem, side) + own_room - 1) / own_room;
}

/* A class with fewer shards than the other uses them again. */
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
