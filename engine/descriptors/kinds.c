/* Resolves the names of kinds, and reads and writes their vectors. */
#include "descriptors/kinds.h"

#include "base/memory.h"

#include <stipple/photos.h>

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

enum {
    VECTORS_IN_A_SLICE = 4096,
    CODE_VERSION_BITS = 16 /* of a kind's version; above them is a hash of what it has learnt */
};

static const struct descriptor *const built_in[] = {&sdpf2_descriptor, &sdpf_descriptor, &pca_bow_descriptor,
                                                    &pca_bow_dog_descriptor};

_Static_assert(COUNT_OF(built_in) <= KIND_MOST_PARTS, "STANDARD_KINDS can stand for all of them");

const struct descriptor *kind_built_in(size_t index)
{
    return index < COUNT_OF(built_in) ? built_in[index] : NULL;
}

struct stored_kind kind_row(const struct descriptor *descriptor, const void *learnt)
{
    const uint32_t hash = learnt ? (uint32_t)XXH3_64bits(learnt, descriptor->learnt_size) : 0;
    struct stored_kind kind = {
        .version = (int64_t)hash << CODE_VERSION_BITS | descriptor->version,
        .shape = {.type = STIPPLE_INT8,
                  .metric = STIPPLE_L2,
                  .length = descriptor->length,
                  .size = descriptor->length},
    };
    snprintf(kind.shape.name, sizeof kind.shape.name, "%s", descriptor->name);
    return kind;
}

static int64_t code_version(const struct descriptor *descriptor, const struct stored_kind *stored)
{
    return descriptor->learn ? stored->version % (1 << CODE_VERSION_BITS) : stored->version;
}

bool kind_is_current(const struct descriptor *descriptor, const struct stored_kind *stored)
{
    return code_version(descriptor, stored) == descriptor->version && stored->shape.type == STIPPLE_INT8 &&
           stored->shape.length == descriptor->length;
}

stipple_status kind_refuse_newer(const stipple_catalogue *catalogue, const struct kind_part *part,
                                 stipple_error *error)
{
    if (code_version(part->descriptor, &part->stored) <= part->descriptor->version)
        return STIPPLE_OK;
    return FAIL(error, STIPPLE_UNSUPPORTED,
                "%s: a newer stipple made its %s descriptors; upgrade stipple to use them",
                stipple_catalogue_path(catalogue), part->descriptor->name);
}

static const struct renewal *find_renewal(const stipple_catalogue *catalogue,
                                          const struct descriptor *descriptor)
{
    for (size_t i = 0; catalogue && catalogue->upgrade && i < catalogue->upgrade->count; i++)
        if (catalogue->upgrade->renewals[i].part.descriptor == descriptor)
            return &catalogue->upgrade->renewals[i];
    return NULL;
}

static stipple_status refuse_unlearnt(const struct descriptor *descriptor, stipple_error *error)
{
    return FAIL_WITH(error, STIPPLE_NOT_FOUND, STIPPLE_REMEDY_DESCRIBE,
                     "%s has to be learnt from a catalogue first; index with that descriptor",
                     descriptor->name);
}

stipple_status kind_load_learnt(stipple_catalogue *catalogue, const struct kind_part *part, void **learnt,
                                stipple_error *error)
{
    const struct descriptor *descriptor = part->descriptor;
    *learnt = NULL;
    if (!catalogue)
        return refuse_unlearnt(descriptor, error);
    struct buffer data = {0};
    const struct renewal *renewal = find_renewal(catalogue, descriptor);
    stipple_status status = renewal ? buffer_append(&data, renewal->learnt, descriptor->learnt_size, error)
                                    : store_get_vocabulary(&catalogue->store, part->stored.id, &data, error);
    if (status == STIPPLE_OK && (data.size != descriptor->learnt_size ||
                                 kind_row(descriptor, data.bytes).version != part->stored.version))
        status = FAIL_WITH(error, STIPPLE_DAMAGED, STIPPLE_REMEDY_INDEX,
                           "%s: its %s vocabulary is damaged; the next scan learns it again",
                           stipple_catalogue_path(catalogue), descriptor->name);
    if (status == STIPPLE_OK && !(*learnt = descriptor_memory(data.size)))
        status = FAIL_NO_MEMORY(error);
    if (status == STIPPLE_OK)
        memcpy(*learnt, data.bytes, data.size);
    buffer_release(&data);
    return status;
}

static stipple_status resolve_part(stipple_catalogue *catalogue, const char *name, struct kind_part *part,
                                   stipple_error *error)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(name, built_in[i]->name) == 0)
            part->descriptor = built_in[i];
    const struct descriptor *descriptor = part->descriptor;
    const struct renewal *renewal = find_renewal(catalogue, descriptor);
    if (renewal)
        part->stored = renewal->part.stored;
    else if (catalogue)
        TRY(stored_kind_find(&catalogue->store, name, &part->stored, error));

    if (part->stored.id != 0 && descriptor)
        TRY(kind_refuse_newer(catalogue, part, error));
    if (part->stored.id != 0 && descriptor && !kind_is_current(descriptor, &part->stored))
        return FAIL_WITH(error, STIPPLE_UNSUPPORTED, STIPPLE_REMEDY_INDEX,
                         "%s: an older stipple made its %s descriptors; the next scan makes them again",
                         stipple_catalogue_path(catalogue), name);
    if (part->stored.id != 0)
        return STIPPLE_OK;
    if (!descriptor)
        return FAIL(error, STIPPLE_NOT_FOUND,
                    "there is no descriptor called '%s'; try sdpf2, sdpf, pca-bow or pca-bow-dog", name);
    if (catalogue && descriptor->learn)
        return refuse_unlearnt(descriptor, error);
    part->stored = kind_row(descriptor, NULL);
    return STIPPLE_OK;
}

static stipple_status add_part(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                               stipple_error *error)
{
    if (kind->part_count == KIND_MOST_PARTS)
        return FAIL(error, STIPPLE_INVALID, "at most %d descriptors can be combined", KIND_MOST_PARTS);
    struct kind_part *part = &kind->parts[kind->part_count++];
    TRY(resolve_part(catalogue, name, part, error));
    if (kind->part_count > 1 && (!part->descriptor || !kind->parts[0].descriptor))
        return FAIL(error, STIPPLE_INVALID, "%s: imported vectors cannot be combined", kind->shape.name);

    part->offset = kind->shape.size;
    kind->shape.type = part->stored.shape.type;
    kind->shape.metric = part->stored.shape.metric;
    kind->shape.length += part->stored.shape.length;
    kind->shape.size += part->stored.shape.size;
    return STIPPLE_OK;
}

static stipple_status resolve_standard(stipple_catalogue *catalogue, struct kind *kind, stipple_error *error)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        struct stored_kind stored = {0};
        int64_t basis = 0;
        if (catalogue && built_in[i]->learn)
            TRY(stored_kind_find(&catalogue->store, built_in[i]->name, &stored, error));
        if (stored.id != 0)
            TRY(store_get_vocabulary_basis(&catalogue->store, stored.id, &basis, error));
        if (!built_in[i]->learn || basis >= KIND_SETTLED_PICTURES)
            TRY(add_part(catalogue, built_in[i]->name, kind, error));
    }
    return STIPPLE_OK;
}

stipple_status kind_resolve(stipple_catalogue *catalogue, const char *name, struct kind *kind,
                            stipple_error *error)
{
    *kind = (struct kind){0};
    char names[sizeof kind->shape.name];
    if ((size_t)snprintf(names, sizeof names, "%s", name ? name : STIPPLE_DEFAULT_KIND) >= sizeof names)
        return FAIL(error, STIPPLE_TOO_LARGE, "a descriptor's name can have at most %zu bytes",
                    sizeof names - 1);
    memcpy(kind->shape.name, names, strlen(names));
    if (strcmp(names, STANDARD_KINDS) == 0)
        return resolve_standard(catalogue, kind, error);
    for (char *rest = names; rest;)
        TRY(add_part(catalogue, strsep(&rest, "+"), kind, error));
    return STIPPLE_OK;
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

stipple_status kind_put_vector(stipple_catalogue *catalogue, const struct kind *kind, int64_t image_id,
                               const void *vector, stipple_error *error)
{
    for (const struct kind_part *part = kind->parts; part < kind->parts + kind->part_count; part++)
        TRY(stored_kind_put_vector(&catalogue->store, &part->stored, image_id,
                                   (const uint8_t *)vector + part->offset, error));
    return STIPPLE_OK;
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
