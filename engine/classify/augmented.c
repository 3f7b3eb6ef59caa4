/* Describing altered copies of the stored thumbnails, so that training needs none of the originals. */
#include "classify/training_set.h"

#include "base/memory.h"
#include "classify/unknown/augment.h"
#include "classify/unknown/profile.h"
#include "db/images.h"
#include "descriptors/describer.h"

enum {
    BATCH = 256,
    FEWEST_OF_A_CLASS = 2
};

struct editing {
    stipple_catalogue *catalogue;
    stipple_describer *describer;
    struct training_set *set;
    uint64_t first_seed;
    size_t count;
    struct copy {
        uint32_t source;
        struct buffer thumbnail;
        bool is_made;
    } copies[BATCH];
    int8_t *vectors;
};

/* A thumbnail that is missing or damaged only costs its copies. */
static stipple_status make_copy(void *context, size_t index, unsigned worker, stipple_error *error)
{
    (void)worker;
    struct editing *editing = context;
    struct copy *copy = &editing->copies[index];
    struct image thumbnail;
    const stipple_status read = codec_read_thumbnail(&copy->thumbnail, &thumbnail, error);
    copy->is_made = thumbnail.rgb != NULL;
    if (!copy->is_made)
        return read;
    struct image edited = {0};
    stipple_status status = edit_image(&thumbnail, editing->first_seed + index, &edited, error);
    if (status == STIPPLE_OK)
        status = describer_describe(editing->describer, &edited,
                                    editing->vectors + index * editing->set->examples.length, error);
    image_release(&edited);
    image_release(&thumbnail);
    return status;
}

static stipple_status make_batch(struct editing *editing, stipple_error *error)
{
    struct store *store = &editing->catalogue->store;
    struct training_set *set = editing->set;
    TRY(store_begin_read(store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < editing->count && status == STIPPLE_OK; i++)
        status = store_get_thumbnail(store, set->examples.items[editing->copies[i].source].image,
                                     &editing->copies[i].thumbnail, error);
    TRY(store_end(store, status, error));
    TRY(parallel_for(editing->catalogue->work.threads, editing->count, make_copy, editing, error));
    for (size_t i = 0; i < editing->count; i++)
        if (editing->copies[i].is_made)
            TRY(examples_add(&set->edited, set->examples.items[editing->copies[i].source],
                             editing->vectors + i * set->examples.length, error));
    editing->first_seed += editing->count;
    editing->count = 0;
    return STIPPLE_OK;
}

/* A class's examples lie together. */
static size_t class_end(const struct examples *examples, size_t start)
{
    size_t end = start;
    while (end < examples->count && examples->items[end].class_index == examples->items[start].class_index)
        end++;
    return end;
}

static stipple_status make_copies(struct editing *editing, size_t most, stipple_error *error)
{
    const struct examples *examples = &editing->set->examples;
    size_t classes = 0;
    for (size_t start = 0; start < examples->count; start = class_end(examples, start))
        classes++;
    for (size_t start = 0, end; start < examples->count; start = end) {
        end = class_end(examples, start);
        const size_t picks = size_max(size_min(most / classes, PROFILE_SAMPLE), FEWEST_OF_A_CLASS);
        for (size_t pick = 0; pick < picks; pick++)
            editing->copies[editing->count++].source =
                (uint32_t)(start + evenly_spaced(pick, picks, end - start));
        if (editing->count + picks > BATCH || end == examples->count) {
            TRY(work_report(&editing->catalogue->work, "rehearsing", start, examples->count, error));
            TRY(make_batch(editing, error));
        }
    }
    return STIPPLE_OK;
}

stipple_status training_set_edit(stipple_catalogue *catalogue, size_t most, uint32_t seed,
                                 struct training_set *set, stipple_error *error)
{
    set->edited = examples_like(&set->examples);
    if (!set->kind.parts[0].descriptor)
        return STIPPLE_OK;
    struct editing editing = {.catalogue = catalogue,
                              .set = set,
                              .first_seed = (uint64_t)seed << 32,
                              .vectors = array_new(BATCH, set->examples.length)};
    stipple_status status = editing.vectors ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(catalogue, set->kind.shape.name, &editing.describer, error);
    if (status == STIPPLE_OK)
        status = make_copies(&editing, most, error);
    for (size_t i = 0; i < BATCH; i++)
        buffer_release(&editing.copies[i].thumbnail);
    stipple_describer_destroy(editing.describer);
    free(editing.vectors);
    return status;
}
