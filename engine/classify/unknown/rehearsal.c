#include "classify/unknown/rehearsal.h"

#include "base/memory.h"

enum {
    MOST_KNOWN = 3000,
    MOST_STRANGERS = 1500,
    MOST_SCRAMBLED = 48,
    SCRAMBLING_SHIFT = 7 /* few places, since the spread of values may fall along a vector */
};

#define NO_EVIDENCE UINT32_MAX

enum role {
    KNOWN,
    STRANGER,
    SCRAMBLED
};

struct act {
    const struct model *model;
    struct examples queries;
    enum role role;
    struct evidence *items; /* a known query's comes with its residual */
};

/* Other labels of the very same picture are hidden too. */
static struct evidence pose_as_stranger(struct scan *scan, uint32_t own)
{
    const uint32_t class_count = scan->model->header->class_count;
    uint32_t *distances = scan->class_distances, nearest = own;
    distances[own] = SCAN_ABSENT;
    for (uint32_t c = 0; c < class_count; c++) {
        if (distances[c] == 0)
            distances[c] = SCAN_ABSENT;
        if (distances[c] < distances[nearest])
            nearest = c;
    }
    return nearest == own ? (struct evidence){.class_index = NO_EVIDENCE}
                          : evidence_gather(scan, nearest, distances, class_count);
}

static stipple_status pose_batch(void *context, size_t batch, unsigned worker, stipple_error *error)
{
    (void)worker;
    const struct act *act = context;
    const size_t first = batch * SCAN_BATCH, count = size_min(SCAN_BATCH, act->queries.count - first);
    struct scan scan;
    const stipple_status status = scan_create(&scan, act->model, count, error);
    if (status == STIPPLE_OK)
        scan_load(&scan, examples_vector(&act->queries, first), count);
    for (size_t q = first; q < first + count && status == STIPPLE_OK; q++) {
        const uint32_t own = act->queries.items[q].class_index;
        scan_focus(&scan, q - first, false);
        const double held_out_residual = act->items[q].residual;
        act->items[q] = act->role == STRANGER ? pose_as_stranger(&scan, own)
                                              : evidence_gather(&scan, own, scan.class_distances,
                                                                act->model->header->class_count);
        if (act->role == KNOWN)
            act->items[q].residual = held_out_residual;
    }
    scan_release(&scan);
    return status;
}

/* Releases the act's queries. */
static stipple_status perform(struct act *act, stipple_status status, unsigned threads,
                              struct rehearsed *rehearsed, stipple_error *error)
{
    if (status == STIPPLE_OK)
        status =
            parallel_for(threads, (act->queries.count + SCAN_BATCH - 1) / SCAN_BATCH, pose_batch, act, error);
    for (size_t q = 0; q < act->queries.count && status == STIPPLE_OK; q++)
        if (act->items[q].class_index != NO_EVIDENCE)
            rehearsed->items[rehearsed->count++] = act->items[q];
    examples_release(&act->queries);
    return status;
}

static stipple_status draw_known(struct act *act, const struct held_out *held, stipple_error *error)
{
    const size_t rows = act->model->header->profile_rows, places = rows * act->model->header->class_count;
    uint64_t used = 0, seen = 0;
    for (size_t place = 0; place < places; place++)
        used += held[place].vector != NULL;
    for (size_t place = 0; place < places && used; place++) {
        if (!held[place].vector || seen++ * MOST_KNOWN % used >= MOST_KNOWN)
            continue;
        act->items[act->queries.count].residual = held[place].residual;
        TRY(examples_add(&act->queries, (struct example){.class_index = (uint32_t)(place / rows)},
                         held[place].vector, error));
    }
    return STIPPLE_OK;
}

static stipple_status draw_examples(struct act *act, const struct examples *examples, size_t most,
                                    stipple_error *error)
{
    const size_t count = size_min(examples->count, most), length = examples->length;
    for (size_t q = 0; q < count; q++) {
        const size_t e = evenly_spaced(q, count, examples->count);
        TRY(examples_copy(&act->queries, examples, e, error));
        for (size_t i = 0; act->role == SCRAMBLED && i < length; i++)
            act->queries.vectors[q * length + i] =
                examples_vector(examples, e)[(i + SCRAMBLING_SHIFT) % length];
    }
    return STIPPLE_OK;
}

stipple_status rehearse(const struct model *model, const struct examples *examples,
                        const struct held_out *held, unsigned threads, struct rehearsal *rehearsal,
                        stipple_error *error)
{
    *rehearsal = (struct rehearsal){.known.items = array_zeroed(MOST_KNOWN, sizeof(struct evidence)),
                                    .strangers.items = array_zeroed(MOST_STRANGERS, sizeof(struct evidence)),
                                    .scrambled.items = array_zeroed(MOST_SCRAMBLED, sizeof(struct evidence))};
    if (!rehearsal->known.items || !rehearsal->strangers.items || !rehearsal->scrambled.items)
        return FAIL_NO_MEMORY(error);
    struct act act = {model, examples_like(examples), KNOWN, rehearsal->known.items};
    TRY(perform(&act, draw_known(&act, held, error), threads, &rehearsal->known, error));
    act = (struct act){model, examples_like(examples), STRANGER, rehearsal->strangers.items};
    TRY(perform(&act, draw_examples(&act, examples, MOST_STRANGERS, error), threads, &rehearsal->strangers,
                error));
    act = (struct act){model, examples_like(examples), SCRAMBLED, rehearsal->scrambled.items};
    return perform(&act, draw_examples(&act, examples, MOST_SCRAMBLED, error), threads, &rehearsal->scrambled,
                   error);
}

void rehearsal_release(struct rehearsal *rehearsal)
{
    free(rehearsal->known.items);
    free(rehearsal->strangers.items);
    free(rehearsal->scrambled.items);
    *rehearsal = (struct rehearsal){0};
}
