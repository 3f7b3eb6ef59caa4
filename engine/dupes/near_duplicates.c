/* Disjoint sets of images, which never bring together two that are known to differ. */
#include "dupes/near_duplicates.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "db/images.h"
#include "dupes/compare/candidates.h"
#include "dupes/dupes_sql.h"

/* A zeroed struct is empty. */
struct copy_sets {
    struct copy_set {
        uint32_t parent;
        uint32_t first_mark; /* from 1; this and the time hold for the set, if this is its root */
        int64_t taken;
    } * items;
    struct set_mark {
        int64_t decision;
        uint32_t next;
    } * marks;
    size_t mark_count;
    size_t mark_capacity;
};

static stipple_status copy_sets_start(struct copy_sets *sets, const struct image_facts *facts, size_t count,
                                      stipple_error *error)
{
    *sets = (struct copy_sets){.items = array_new(count, sizeof *sets->items)};
    if (!sets->items)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        sets->items[i] = (struct copy_set){.parent = (uint32_t)i, .taken = facts[i].taken};
    return STIPPLE_OK;
}

static stipple_status copy_sets_mark(struct copy_sets *sets, uint32_t image, int64_t decision,
                                     stipple_error *error)
{
    if (!array_reserve(&sets->marks, &sets->mark_capacity, sets->mark_count + 1, sizeof *sets->marks))
        return FAIL_NO_MEMORY(error);
    sets->marks[sets->mark_count++] = (struct set_mark){decision, sets->items[image].first_mark};
    sets->items[image].first_mark = (uint32_t)sets->mark_count;
    return STIPPLE_OK;
}

static uint32_t copy_sets_root(struct copy_sets *sets, uint32_t image)
{
    struct copy_set *items = sets->items;
    while (items[image].parent != image)
        image = items[image].parent = items[items[image].parent].parent;
    return image;
}

static bool copy_sets_can_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    const struct copy_set *first = &sets->items[copy_sets_root(sets, a)];
    const struct copy_set *second = &sets->items[copy_sets_root(sets, b)];
    if (first == second || times_tell_apart(first->taken, second->taken))
        return false;
    for (uint32_t i = first->first_mark; i; i = sets->marks[i - 1].next)
        for (uint32_t j = second->first_mark; j; j = sets->marks[j - 1].next)
            if (sets->marks[i - 1].decision == sets->marks[j - 1].decision)
                return false;
    return true;
}

static void copy_sets_join(struct copy_sets *sets, uint32_t a, uint32_t b)
{
    if (!copy_sets_can_join(sets, a, b))
        return;
    a = copy_sets_root(sets, a);
    b = copy_sets_root(sets, b);
    struct copy_set *kept = &sets->items[size_min(a, b)], *joined = &sets->items[size_max(a, b)];
    joined->parent = kept->parent;
    kept->taken = kept->taken ? kept->taken : joined->taken;
    uint32_t *end = &kept->first_mark;
    while (*end)
        end = &sets->marks[*end - 1].next;
    *end = joined->first_mark;
}

static void copy_sets_release(struct copy_sets *sets)
{
    free(sets->items);
    free(sets->marks);
    *sets = (struct copy_sets){0};
}

/*
 * Three sieves, each finer and dearer than the last: descriptors propose neighbours, sketches screen them,
 * and thumbnails decide. Every image has a fixed allowance at each, so only the first grows with the square.
 */

enum {
    BATCH = 512,
    MOST_FAILURES = 3, /* of an image's leads, which keeps a burst of near-identical frames cheap */
    SKETCHING_SIDE = 32
};

_Static_assert(THUMBNAIL_LONGEST_SIDE <= AREA_MOST_SIDE, "a thumbnail must fit an area table");

struct trial {
    uint32_t images[2];
    bool is_match;
};

struct sitter {
    struct image thumbnail;
    struct portrait portrait;
};

/* A worker's memory. Freeing it after each trial would have the heap shrink and grow each time. */
struct studio {
    struct sitter sitters[2];
    struct overlay overlay;
    struct grey_thumbnail grey;
    float *sums;
    size_t sum_capacity;
};

struct hunt {
    stipple_catalogue *catalogue;
    const struct selection *selection;
    size_t count;
    struct image_facts *facts;
    size_t fact_capacity;
    struct proposal proposal;
    struct sketch *sketches;
    struct leads *leads;
    uint8_t *failures;
    struct copy_sets sets;
    struct studio *studios;
    size_t studio_count;

    size_t first; /* image of the batch */
    struct trial trials[BATCH];
    struct buffer thumbnails[2 * BATCH];
};

stipple_status cluster_list_add(struct cluster_list *list, int64_t root_id, int64_t image_id,
                                stipple_error *error)
{
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, sizeof *list->items))
        return FAIL_NO_MEMORY(error);
    list->items[list->count++] = (struct clustered_image){root_id, image_id};
    return STIPPLE_OK;
}

static stipple_status take_image(void *context, const struct image_facts *facts, const int8_t *vector,
                                 stipple_error *error)
{
    struct hunt *hunt = context;
    if (!selection_has_image(hunt->selection, facts->id))
        return STIPPLE_OK;
    if (!array_reserve(&hunt->facts, &hunt->fact_capacity, hunt->count + 1, sizeof *facts))
        return FAIL_NO_MEMORY(error);
    hunt->facts[hunt->count++] = *facts;
    return proposal_add(&hunt->proposal, vector, error);
}

static int compare_ids(const void *id, const void *facts)
{
    const int64_t wanted = *(const int64_t *)id, found = ((const struct image_facts *)facts)->id;
    return (wanted > found) - (wanted < found);
}

static stipple_status take_decision(void *context, int64_t decision, int64_t image_id, stipple_error *error)
{
    struct hunt *hunt = context;
    const struct image_facts *facts =
        bsearch(&image_id, hunt->facts, hunt->count, sizeof *facts, compare_ids);
    return facts ? copy_sets_mark(&hunt->sets, (uint32_t)(facts - hunt->facts), decision, error) : STIPPLE_OK;
}

static stipple_status propose(struct hunt *hunt, stipple_error *error)
{
    const size_t rounds = proposal_round_count(&hunt->proposal);
    for (size_t round = 0; round < rounds; round++) {
        TRY(work_report(&hunt->catalogue->work, "comparing", hunt->count * (uint64_t)round / rounds,
                        hunt->count, error));
        TRY(proposal_run_round(&hunt->proposal, round, hunt->catalogue->work.threads, error));
    }
    return STIPPLE_OK;
}

/* A thumbnail that is gone or damaged leaves the portrait empty, and matches nothing. */
static stipple_status portray(const struct buffer *jpeg, struct sitter *sitter, stipple_error *error)
{
    sitter->portrait.image = NULL;
    image_release(&sitter->thumbnail);
    TRY(codec_read_thumbnail(jpeg, &sitter->thumbnail, error));
    if (sitter->thumbnail.rgb &&
        portrait_draw(&sitter->thumbnail, &sitter->portrait, NULL) == STIPPLE_NO_MEMORY)
        return FAIL_NO_MEMORY(error);
    return STIPPLE_OK;
}

static void studio_release(struct studio *studio)
{
    for (size_t i = 0; i < COUNT_OF(studio->sitters); i++) {
        portrait_release(&studio->sitters[i].portrait);
        image_release(&studio->sitters[i].thumbnail);
    }
    buffer_release(&studio->grey.levels);
    free(studio->sums);
}

static stipple_status sketch_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct hunt *hunt = context;
    struct studio *studio = &hunt->studios[worker];
    struct grey_thumbnail *seen = &studio->grey;
    const stipple_status status = codec_decode_grey(&hunt->thumbnails[index], SKETCHING_SIDE, seen, NULL);
    if (status != STIPPLE_OK)
        return status == STIPPLE_NO_MEMORY ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
    if (!array_reserve(&studio->sums, &studio->sum_capacity, ((size_t)seen->columns + 1) * (seen->rows + 1),
                       sizeof *studio->sums))
        return FAIL_NO_MEMORY(error);
    const struct area_table table =
        grid_sum_areas(seen->levels.bytes, seen->columns, seen->rows, studio->sums);
    sketch_draw(&table, seen->width, seen->height, &hunt->sketches[hunt->first + index]);
    return STIPPLE_OK;
}

static stipple_status sketch_all(struct hunt *hunt, stipple_error *error)
{
    struct store *store = &hunt->catalogue->store;
    for (hunt->first = 0; hunt->first < hunt->count; hunt->first += COUNT_OF(hunt->thumbnails)) {
        const size_t count = size_min(COUNT_OF(hunt->thumbnails), hunt->count - hunt->first);
        TRY(work_report(&hunt->catalogue->work, "sketching", hunt->first, hunt->count, error));
        TRY(store_begin_read(store, error));
        stipple_status status = STIPPLE_OK;
        for (size_t i = 0; i < count && status == STIPPLE_OK; i++)
            status = store_get_thumbnail(store, hunt->facts[hunt->first + i].id, &hunt->thumbnails[i], error);
        TRY(store_end(store, status, error));
        TRY(parallel_for(hunt->catalogue->work.threads, count, sketch_one, hunt, error));
    }
    return STIPPLE_OK;
}

static stipple_status screen_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)error;
    struct hunt *hunt = context;
    const struct screening screening = {hunt->facts, hunt->proposal.shortlists, hunt->sketches};
    const uint32_t image = (uint32_t)(hunt->first + index);
    hunt->leads[image] = screening_find_leads(&screening, image, &hunt->studios[worker].overlay);
    return STIPPLE_OK;
}

static stipple_status screen_all(struct hunt *hunt, stipple_error *error)
{
    const size_t batch = 4 * (size_t)BATCH;
    for (hunt->first = 0; hunt->first < hunt->count; hunt->first += batch) {
        TRY(work_report(&hunt->catalogue->work, "screening", hunt->first, hunt->count, error));
        TRY(parallel_for(hunt->catalogue->work.threads, size_min(batch, hunt->count - hunt->first),
                         screen_one, hunt, error));
    }
    return STIPPLE_OK;
}

static stipple_status try_one(void *context, size_t index, unsigned worker, stipple_error *error)
{
    struct hunt *hunt = context;
    struct trial *trial = &hunt->trials[index];
    struct sitter *a = hunt->studios[worker].sitters, *b = a + 1;
    TRY(portray(&hunt->thumbnails[2 * index], a, error));
    TRY(portray(&hunt->thumbnails[2 * index + 1], b, error));
    const enum likeness likeness =
        likeness_of(&hunt->facts[trial->images[0]], &hunt->facts[trial->images[1]]);
    trial->is_match = a->portrait.image && b->portrait.image &&
                      portraits_match(&a->portrait, &b->portrait, likeness, &hunt->studios[worker].overlay);
    return STIPPLE_OK;
}

/* Takes the image's next lead that could still teach something, and strikes it from the other's list too. */
static bool take_lead(struct hunt *hunt, uint32_t image, uint32_t *other)
{
    struct leads *leads = &hunt->leads[image];
    while (leads->count > 0 && hunt->failures[image] < MOST_FAILURES) {
        *other = leads->images[0];
        leads_strike(leads, *other);
        leads_strike(&hunt->leads[*other], image);
        if (copy_sets_can_join(&hunt->sets, image, *other))
            return true;
    }
    return false;
}

static stipple_status run_trials(struct hunt *hunt, size_t count, stipple_error *error)
{
    struct store *store = &hunt->catalogue->store;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < 2 * count && status == STIPPLE_OK; i++)
        status = store_get_thumbnail(store, hunt->facts[hunt->trials[i / 2].images[i % 2]].id,
                                     &hunt->thumbnails[i], error);
    TRY(store_end(store, status, error));
    TRY(parallel_for(hunt->catalogue->work.threads, count, try_one, hunt, error));
    for (const struct trial *trial = hunt->trials; trial < hunt->trials + count; trial++)
        if (trial->is_match)
            copy_sets_join(&hunt->sets, trial->images[0], trial->images[1]);
        else
            hunt->failures[trial->images[0]]++;
    return STIPPLE_OK;
}

/* Each pass follows one lead of each image, so most leads are known to be true before their turn comes. */
static stipple_status try_all(struct hunt *hunt, stipple_error *error)
{
    for (size_t pass = 0; pass < MOST_LEADS; pass++)
        for (uint32_t image = 0; image < hunt->count;) {
            /* The first pass does about half of the work, and each other one half of what is left. */
            const uint64_t done = hunt->count - ((2 * (uint64_t)hunt->count - image) >> (pass + 1));
            TRY(work_report(&hunt->catalogue->work, "verifying", done, hunt->count, error));
            size_t count = 0;
            for (uint32_t other; image < hunt->count && count < BATCH; image++)
                if (take_lead(hunt, image, &other))
                    hunt->trials[count++] = (struct trial){.images = {image, other}};
            TRY(run_trials(hunt, count, error));
        }
    return STIPPLE_OK;
}

static stipple_status run_hunt(struct hunt *hunt, struct cluster_list *found, stipple_error *error)
{
    struct store *store = &hunt->catalogue->store;
    TRY(store_visit_described(store, BRIEF_VALUES, take_image, hunt, error));
    if (hunt->count < 2)
        return STIPPLE_OK;
    TRY(copy_sets_start(&hunt->sets, hunt->facts, hunt->count, error));
    TRY(store_visit_decisions(store, take_decision, hunt, error));
    hunt->sketches = array_zeroed(hunt->count, sizeof *hunt->sketches);
    hunt->leads = array_new(hunt->count, sizeof *hunt->leads);
    hunt->failures = array_zeroed(hunt->count, sizeof *hunt->failures);
    hunt->studio_count = parallel_threads(hunt->catalogue->work.threads);
    hunt->studios = array_zeroed(hunt->studio_count, sizeof *hunt->studios);
    if (!hunt->sketches || !hunt->leads || !hunt->failures || !hunt->studios)
        return FAIL_NO_MEMORY(error);

    TRY(propose(hunt, error));
    TRY(sketch_all(hunt, error));
    TRY(screen_all(hunt, error));
    TRY(try_all(hunt, error));
    for (uint32_t image = 0; image < hunt->count; image++) {
        const uint32_t root = copy_sets_root(&hunt->sets, image);
        if (root != image)
            TRY(cluster_list_add(found, hunt->facts[root].id, hunt->facts[image].id, error));
    }
    return STIPPLE_OK;
}

stipple_status near_duplicates_find(stipple_catalogue *catalogue, const struct selection *selection,
                                    struct cluster_list *found, stipple_error *error)
{
    struct hunt *hunt = array_zeroed(1, sizeof *hunt);
    if (!hunt)
        return FAIL_NO_MEMORY(error);
    hunt->catalogue = catalogue;
    hunt->selection = selection;
    const stipple_status status = run_hunt(hunt, found, error);
    for (size_t i = 0; i < COUNT_OF(hunt->thumbnails); i++)
        buffer_release(&hunt->thumbnails[i]);
    proposal_release(&hunt->proposal);
    copy_sets_release(&hunt->sets);
    free(hunt->facts);
    free(hunt->sketches);
    free(hunt->leads);
    free(hunt->failures);
    for (size_t i = 0; hunt->studios && i < hunt->studio_count; i++)
        studio_release(&hunt->studios[i]);
    free(hunt->studios);
    free(hunt);
    return status;
}
