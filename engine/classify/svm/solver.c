/*
 * LIBSVM (Chang and Lin, 2011) spends nearly all of its time in a sparse, scalar kernel function. Here the
 * kernel matrix comes from the vector kernels, with the same rounding, so LIBSVM takes the same steps to the
 * same solution.
 */
#include "classify/svm/solver.h"

#include "base/memory.h"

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

/* A precomputed row holds its own number, counted from 1, and then the values, which are found by position.
 */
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
