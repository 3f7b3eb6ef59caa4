/* Resolves the names of kinds, and reads and writes their vectors. */
#include "descriptors/kinds.h"

#include "base/memory.h"

#include <stipple/photos.h>

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum {
    VECTORS_IN_A_SLICE = 4096
};

struct stored_kind kind_row(const struct descriptor *descriptor, const void *vocabulary)
{
    const uint32_t hash = vocabulary ? (uint32_t)XXH3_64bits(vocabulary, descriptor->vocabulary_size) : 0;
    struct stored_kind kind = {
        .version = (int64_t)hash << KIND_CODE_VERSION_BITS | descriptor->version,
        .shape = {.type = descriptor->type,
                  .metric = descriptor->metric,
                  .length = descriptor->length,
                  .size = descriptor->length * (descriptor->type == STIPPLE_FLOAT32 ? sizeof(float) : 1)},
    };
    snprintf(kind.shape.name, sizeof kind.shape.name, "%s", descriptor->name);
    return kind;
}

static int64_t code_version(const struct descriptor *descriptor, const struct stored_kind *stored)
{
    return descriptor->is_learnt ? stored->version % (1 << KIND_CODE_VERSION_BITS) : stored->version;
}

bool kind_is_current(const struct descriptor *descriptor, const struct stored_kind *stored)
{
    return code_version(descriptor, stored) == descriptor->version &&
           stored->shape.type == descriptor->type && stored->shape.metric == descriptor->metric &&
           stored->shape.length == descriptor->length;
}

stipple_status kind_check_origin(const stipple_catalogue *catalogue, const struct kind_part *part,
                                 stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    if (stored_kind_is_imported(&part->stored) && descriptor->is_always_stored)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s: its %s vectors were imported, but stipple needs that name for its own; rename the "
                    "kind in `descriptor_kinds`",
                    stipple_catalogue_path(catalogue), descriptor->name);
    if (code_version(descriptor, &part->stored) > descriptor->version)
        return FAIL(error, STIPPLE_UNSUPPORTED,
                    "%s: a newer stipple made its %s descriptors; upgrade stipple to use them",
                    stipple_catalogue_path(catalogue), descriptor->name);
    return STIPPLE_OK;
}

static const struct planned_kind *find_staged(const stipple_catalogue *catalogue,
                                              const struct descriptor *descriptor)
{
    for (size_t i = 0; catalogue && catalogue->upgrade && i < catalogue->upgrade->count; i++)
        if (catalogue->upgrade->kinds[i].part.descriptor == descriptor)
            return &catalogue->upgrade->kinds[i];
    return NULL;
}

static stipple_status refuse_unlearnt(const struct descriptor *descriptor, stipple_error *error)
{
    stipple_error_write(error, STIPPLE_NOT_FOUND, "%s has to be learnt from a catalogue first",
                        descriptor->name);
    error_ask_for_descriptor(error, descriptor->name);
    return STIPPLE_NOT_FOUND;
}

stipple_status kind_load_vocabulary(stipple_catalogue *catalogue, const struct kind_part *part,
                                    struct buffer *vocabulary, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    if (!catalogue)
        return refuse_unlearnt(descriptor, error);
    const struct planned_kind *staged = find_staged(catalogue, descriptor);
    TRY(staged ? buffer_append(vocabulary, staged->vocabulary, descriptor->vocabulary_size, error)
               : store_get_vocabulary(&catalogue->store, part->stored.id, vocabulary, error));
    if (vocabulary->size != descriptor->vocabulary_size ||
        kind_row(descriptor, vocabulary->bytes).version != part->stored.version)
        return FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_INDEX,
                         "%s: its %s vocabulary is damaged; the next scan learns it again",
                         stipple_catalogue_path(catalogue), descriptor->name);
    return STIPPLE_OK;
}

static stipple_status refuse_unknown(const stipple_catalogue *catalogue, const char *name,
                                     stipple_error *error)
{
    char known[512] = "";
    const size_t count = registry_count(catalogue);
    for (size_t i = 0, size = 0; i < count && size < sizeof known; i++)
        size += (size_t)snprintf(known + size, sizeof known - size, "%s%s",
                                 i == 0          ? ""
                                 : i + 1 < count ? ", "
                                                 : " or ",
                                 registry_at(catalogue, i)->name);
    return FAIL(error, STIPPLE_NOT_FOUND, "there is no descriptor called '%s'; try %s", name, known);
}

/* The catalogue's row decides what a name means, so an imported kind hides a descriptor of its name. */
static stipple_status resolve_part(stipple_catalogue *catalogue, const char *name, bool is_planned,
                                   struct kind_part *part, bool *is_computed, stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor = registry_find(catalogue, name);
    const struct planned_kind *staged = find_staged(catalogue, descriptor);
    if (staged)
        part->stored = staged->part.stored;
    else if (catalogue)
        TRY(stored_kind_find(&catalogue->store, name, &part->stored, error));

    const bool is_stored = part->stored.id != 0;
    if (!is_stored && !descriptor)
        return refuse_unknown(catalogue, name, error);
    if (is_stored && descriptor)
        TRY(kind_check_origin(catalogue, part, error));
    *is_computed = descriptor && !stored_kind_is_imported(&part->stored);
    if (!*is_computed)
        part->descriptor = NULL;
    else if (is_planned || !catalogue || (!is_stored && !descriptor->is_learnt))
        part->stored = kind_row(descriptor, NULL);
    else if (!is_stored)
        return refuse_unlearnt(descriptor, error);
    else if (!kind_is_current(descriptor, &part->stored))
        return FAIL_WITH(error, STIPPLE_UNSUPPORTED, STIPPLE_REMEDY_INDEX,
                         "%s: an older stipple made its %s descriptors; the next scan makes them again",
                         stipple_catalogue_path(catalogue), name);
    return STIPPLE_OK;
}

/* Distances add up only between unit vectors of one scale, and a picture is fitted once for all the parts. */
static bool can_join(const struct descriptor *a, const struct descriptor *b)
{
    return a->scale > 0 && a->scale == b->scale && a->input.side == b->input.side &&
           a->input.fit == b->input.fit;
}

static stipple_status add_part(stipple_catalogue *catalogue, const char *name, bool is_planned,
                               struct kind *kind, stipple_error *error)
{
    if (kind->part_count == KIND_MOST_PARTS)
        return FAIL(error, STIPPLE_INVALID, "at most %d descriptors can be combined", KIND_MOST_PARTS);
    struct kind_part *part = &kind->parts[kind->part_count++];
    bool is_computed = false;
    TRY(resolve_part(catalogue, name, is_planned, part, &is_computed, error));
    kind->is_computed &= is_computed;
    if (kind->part_count > 1 && !kind->is_computed)
        return FAIL(error, STIPPLE_INVALID, "%s: imported vectors cannot be combined", kind->shape.name);
    if (kind->part_count > 1 && !can_join(kind->parts[0].descriptor, part->descriptor))
        return FAIL(error, STIPPLE_INVALID,
                    "%s: only descriptors with the same scale and input can be combined", kind->shape.name);

    /* Imported vectors are there to be searched, so they are packed. */
    static const struct descriptor imported = {.is_packed = true};
    const struct descriptor *traits = is_computed ? part->descriptor : &imported;
    kind->scale = traits->scale;
    kind->is_always_stored &= traits->is_always_stored;
    kind->is_packed &= traits->is_packed;
    kind->is_augmented &= traits->is_augmented;
    part->offset = kind->shape.size;
    kind->shape.type = part->stored.shape.type;
    kind->shape.metric = part->stored.shape.metric;
    kind->shape.length += part->stored.shape.length;
    kind->shape.size += part->stored.shape.size;
    return STIPPLE_OK;
}

static stipple_status resolve(stipple_catalogue *catalogue, const char *name, bool is_planned,
                              struct kind *kind, stipple_error *error)
{
    *kind =
        (struct kind){.is_computed = true, .is_always_stored = true, .is_packed = true, .is_augmented = true};
    char names[sizeof kind->shape.name];
    if ((size_t)snprintf(names, sizeof names, "%s", name ? name : STIPPLE_DEFAULT_KIND) >= sizeof names)
        return FAIL(error, STIPPLE_TOO_LARGE, "a descriptor's name can have at most %zu bytes",
                    sizeof names - 1);
    memcpy(kind->shape.name, names, strlen(names));
    for (char *rest = names; rest;)
        TRY(add_part(catalogue, strsep(&rest, "+"), is_planned, kind, error));
    return STIPPLE_OK;
}

stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error)
{
    return resolve(catalogue, name, false, kind, error);
}

stipple_status kind_resolve_planned(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                                    stipple_error *error)
{
    return resolve(catalogue, name, true, kind, error);
}

stipple_status kind_get_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               void *vector, stipple_error *error)
{
    for (const struct kind_part *part = kind->parts; part < kind->parts + kind->part_count; part++)
        TRY(store_get_vector(&catalogue->store, &part->stored, image_id, (uint8_t *)vector + part->offset,
                             error));
    return STIPPLE_OK;
}

stipple_status stipple_image_vector(stipple_catalogue *catalogue, int64_t image_id, const char *kind,
                                    void *vector, stipple_error *error)
{
    struct kind resolved;
    TRY(kind_resolve(catalogue, kind, &resolved, error));
    return kind_get_vector(catalogue, &resolved, image_id, vector, error);
}

static stipple_status check_unchanged(stipple_catalogue *catalogue, const struct stored_kind *then,
                                      stipple_error *error)
{
    struct stored_kind now;
    TRY(stored_kind_find(&catalogue->store, then->shape.name, &now, error));
    if (then->is_staged || (now.id == then->id && (now.id == 0 || now.version == then->version)))
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_BUSY, "%s: another program replaced its %s descriptors meanwhile; try again",
                stipple_catalogue_path(catalogue), then->shape.name);
}

stipple_status kind_begin_read(stipple_catalogue *catalogue, const struct kind *kind, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < kind->part_count && status == STIPPLE_OK; i++)
        status = check_unchanged(catalogue, &kind->parts[i].stored, error);
    return status == STIPPLE_OK ? status : store_end(&catalogue->store, status, error);
}

stipple_status kind_visit_vectors(stipple_catalogue *catalogue, const struct kind *kind,
                                  struct image_ids images, listed_vector_visitor *visit, void *context,
                                  stipple_error *error)
{
    void *vector = array_new(kind->shape.size, 1);
    stipple_status status = vector ? STIPPLE_OK : FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < images.count && status == STIPPLE_OK;) {
        if ((status = kind_begin_read(catalogue, kind, error)) != STIPPLE_OK)
            break;
        for (const size_t end = size_min(i + VECTORS_IN_A_SLICE, images.count);
             i < end && status == STIPPLE_OK; i++) {
            int64_t image_id;
            memcpy(&image_id, (const uint8_t *)images.first + i * images.stride, sizeof image_id);
            status = kind_get_vector(catalogue, kind, image_id, vector, error);
            if (status == STIPPLE_OK)
                status = visit(context, i, vector, error);
        }
        status = store_end(&catalogue->store, status, error);
    }
    free(vector);
    return status;
}
