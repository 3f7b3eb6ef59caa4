/* One two-class C-SVM problem at a time, solved by LIBSVM on kernel values that are computed here. */
#ifndef STIPPLE_CLASSIFY_SVM_SOLVER_H
#define STIPPLE_CLASSIFY_SVM_SOLVER_H

#include "classify/svm/model.h"

/* The most examples that LIBSVM is given at once: their kernel values take 20 n^2 bytes. */
#define SOLVER_CAPACITY 2400

/* Examples of a model, by index. The first `first_count` are of the first class. */
struct problem {
    const uint32_t *members;
    size_t count;
    size_t first_count;
    double costs[2];
};

/* The decision value is the sum of coefficient times kernel value over the members, less the offset. */
struct solution {
    double *coefficients; /* one a member, positive for the first class; the caller provides the room */
    double offset;
};

/* Working memory for one thread. */
struct solver;

/* For problems of up to `capacity` examples of a model that has its inputs. NULL if memory ran out. */
struct solver *solver_create(const struct model *model, size_t capacity);
void solver_destroy(struct solver *solver);
size_t solver_bytes(size_t capacity);

/* The problem has examples of both classes, and no more than the capacity. False if memory ran out. */
bool solver_solve(struct solver *solver, const struct problem *problem, struct solution *solution);

/* Takes a problem of any size, and solves it in parts of up to `capacity` examples. */
stipple_status solver_solve_large(struct solver *solver, size_t capacity, const struct problem *problem,
                                  struct solution *solution, stipple_error *error);

/* The decision values of any examples under a solution with no more members than the capacity. */
void solver_decide(struct solver *solver, const struct problem *solved, const struct solution *solution,
                   const uint32_t *examples, size_t count, double *decisions);

#endif
