/* The descriptors that a catalogue handle knows, and those that it holds open. */
#include "descriptors/kinds.h"

#include "base/memory.h"

#include <stipple/limits.h>

/* The default comes first. */
static const struct descriptor *const built_in[] = {&sdpf2_descriptor, &sdpf_descriptor, &pca_bow_descriptor,
                                                    &pca_bow_dog_descriptor};

/* One for each version that was used. It stays open as long as the catalogue, so describers borrow it. */
struct open_descriptor {
    const struct descriptor *descriptor;
    int64_t version;
    void *state;
};

struct registry {
    const struct descriptor **added;
    size_t added_count, added_capacity;
    struct open_descriptor *open;
    size_t open_count, open_capacity;
};

static void destroy(void *contents)
{
    struct registry *registry = contents;
    for (size_t i = 0; i < registry->open_count; i++)
        registry->open[i].descriptor->close(registry->open[i].state);
    free(registry->open);
    free((void *)registry->added);
    free(registry);
}

/* NULL for lack of memory. */
static struct registry *registry_in(struct catalogue_cache *cache)
{
    if (!cache->contents)
        *cache = (struct catalogue_cache){calloc(1, sizeof(struct registry)), destroy};
    return cache->contents;
}

stipple_status registry_share(stipple_catalogue *owner, stipple_catalogue *borrower, stipple_error *error)
{
    borrower->registry = (struct catalogue_cache){.contents = registry_in(&owner->registry)};
    return borrower->registry.contents ? STIPPLE_OK : FAIL_NO_MEMORY(error);
}

size_t registry_count(const stipple_catalogue *catalogue)
{
    const struct registry *registry = catalogue ? catalogue->registry.contents : NULL;
    return COUNT_OF(built_in) + (registry ? registry->added_count : 0);
}

const struct descriptor *registry_at(const stipple_catalogue *catalogue, size_t index)
{
    if (index < COUNT_OF(built_in))
        return built_in[index];
    const struct registry *registry = catalogue->registry.contents;
    return registry->added[index - COUNT_OF(built_in)];
}

const struct descriptor *registry_find(const stipple_catalogue *catalogue, const char *name)
{
    const struct registry *registry = catalogue ? catalogue->registry.contents : NULL;
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(name, built_in[i]->name) == 0)
            return built_in[i];
    for (size_t i = 0; registry && i < registry->added_count; i++)
        if (strcmp(name, registry->added[i]->name) == 0)
            return registry->added[i];
    return NULL;
}

static bool is_between(size_t value, size_t least, size_t most)
{
    return value >= least && value <= most;
}

static bool is_valid(const struct descriptor *it)
{
    return is_between(strlen(it->name), 1, sizeof(stipple_kind){0}.name - 1) && !strchr(it->name, '+') &&
           is_between((size_t)it->version, 1, (1U << KIND_CODE_VERSION_BITS) - 1) &&
           is_between(it->length, 1, STIPPLE_MAX_VECTOR_LENGTH) && it->input.side > 0 &&
           is_between(it->batch_size, 1, DESCRIPTOR_LARGEST_BATCH) && it->open && it->close && it->describe &&
           (it->scale == 0 || (it->scale > 0 && it->type == STIPPLE_INT8 && it->metric == STIPPLE_L2)) &&
           (!it->is_learnt || (it->learn && it->vocabulary_size > 0 && !it->is_always_stored));
}

stipple_status registry_add(stipple_catalogue *catalogue, const struct descriptor *descriptor,
                            stipple_error *error)
{
    if (!is_valid(descriptor))
        return FAIL(error, STIPPLE_INVALID, "the descriptor '%s' is incomplete or inconsistent",
                    descriptor->name);
    if (registry_find(catalogue, descriptor->name))
        return FAIL(error, STIPPLE_INVALID, "there is already a descriptor called '%s'", descriptor->name);
    struct registry *registry = registry_in(&catalogue->registry);
    if (!registry || !array_reserve((void *)&registry->added, &registry->added_capacity,
                                    registry->added_count + 1, sizeof(const struct descriptor *)))
        return FAIL_NO_MEMORY(error);
    registry->added[registry->added_count++] = descriptor;
    return STIPPLE_OK;
}

stipple_status registry_open(struct catalogue_cache *cache, stipple_catalogue *catalogue,
                             const struct kind_part *part, void **state, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    struct registry *registry = registry_in(cache);
    if (!registry)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < registry->open_count; i++)
        if (registry->open[i].descriptor == descriptor && registry->open[i].version == part->stored.version) {
            *state = registry->open[i].state;
            return STIPPLE_OK;
        }
    if (!array_reserve(&registry->open, &registry->open_capacity, registry->open_count + 1,
                       sizeof *registry->open))
        return FAIL_NO_MEMORY(error);

    struct buffer vocabulary = {0};
    stipple_status status =
        descriptor->is_learnt ? kind_load_vocabulary(catalogue, part, &vocabulary, error) : STIPPLE_OK;
    if (status == STIPPLE_OK)
        status = descriptor->open(descriptor, vocabulary.bytes, state, error);
    if (status == STIPPLE_OK)
        registry->open[registry->open_count++] =
            (struct open_descriptor){descriptor, part->stored.version, *state};
    buffer_release(&vocabulary);
    return status;
}
