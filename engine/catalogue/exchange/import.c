#include <stipple/import.h>

#include "base/memory.h"
#include "catalogue/exchange/matcher.h"
#include "catalogue/kinds.h"
#include "store/files.h"
#include "store/imports.h"
#include "store/labels.h"

#include <stipple/limits.h>
#include <stipple/search.h>

#include <string.h>
#include <xxhash.h>

enum {
    ROWS_BETWEEN_REPORTS = 1024
};

struct stipple_import {
    stipple_catalogue *catalogue;
    struct matcher matcher;
    char *folder;
    struct stored_kind kind;
    int64_t nameless_folder_id;
    struct buffer has_vector; /* a bit for each file id */
    uint64_t rows;
    stipple_import_counts counts;
};

stipple_status stipple_import_begin(stipple_catalogue *catalogue, const char *folder, stipple_import **import,
                                    stipple_error *error)
{
    *import = NULL;
    TRY(store_begin_bulk(&catalogue->store, error));
    stipple_import *made = calloc(1, sizeof *made);
    if (!made || (folder && !(made->folder = strdup(folder)))) {
        free(made);
        return store_end_bulk(&catalogue->store, FAIL_NO_MEMORY(error), error);
    }
    made->catalogue = catalogue;
    made->matcher = (struct matcher){.store = &catalogue->store, .folder = made->folder};
    *import = made;
    return STIPPLE_OK;
}

stipple_status stipple_import_end(stipple_import *import, stipple_status status,
                                  stipple_import_counts *counts, stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    if (status == STIPPLE_OK && import->kind.id)
        status = stipple_search_pack(import->catalogue, error);
    status = store_end_bulk(store, status, error);
    *counts = status == STIPPLE_OK ? import->counts : (stipple_import_counts){0};
    matcher_release(&import->matcher);
    buffer_release(&import->has_vector);
    free(import->folder);
    free(import);
    return status;
}

static stipple_status find(stipple_import *import, const char *name, bool allows_stems, struct match *match,
                           stipple_error *error)
{
    if (name[0] == '\0' || !text_is_utf8(name))
        return FAIL(error, STIPPLE_INVALID, "a name must be UTF-8 text, and not empty");
    if (import->rows++ % ROWS_BETWEEN_REPORTS == 0)
        TRY(catalogue_report(import->catalogue, "Importing", import->rows, 0, error));
    return matcher_find(&import->matcher, name, allows_stems, match, error);
}

stipple_status stipple_import_labels(stipple_import *import, const char *name, const char *const *labels,
                                     size_t count, stipple_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!text_is_blank(labels[i]))
            TRY(stipple_label_check(labels[i], error));
    struct match match;
    TRY(find(import, name, true, &match, error));
    if (!match.file_id)
        return FAIL(error, STIPPLE_NOT_FOUND, "'%s' is not in the catalogue", name);
    for (size_t i = 0; i < count; i++) {
        bool is_new = false;
        if (!text_is_blank(labels[i]))
            TRY(store_give_label(&import->catalogue->store, match.image_id, labels[i], &is_new, error));
        import->counts.labels += is_new;
    }
    return STIPPLE_OK;
}

static stipple_status check_kind(const stipple_kind *kind, stipple_error *error)
{
    if (stipple_label_check(kind->name, NULL) != STIPPLE_OK || strpbrk(kind->name, "+()"))
        return FAIL(error, STIPPLE_INVALID, "a descriptor's name must be text without '+' or brackets");
    for (size_t i = 0; kind_built_in(i); i++)
        if (strcmp(kind->name, kind_built_in(i)->name) == 0)
            return FAIL(error, STIPPLE_INVALID,
                        "stipple computes %s itself; import under another name, such as my-%s", kind->name,
                        kind->name);
    if (kind->length < 1 || kind->length > STIPPLE_MAX_VECTOR_LENGTH)
        return FAIL(error, STIPPLE_TOO_LARGE, "a vector can have 1 to %d values", STIPPLE_MAX_VECTOR_LENGTH);
    return STIPPLE_OK;
}

stipple_status stipple_import_kind(stipple_import *import, const stipple_kind *kind, stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    TRY(check_kind(kind, error));
    struct stored_kind stored;
    TRY(store_adopt_kind(store, kind, &stored, error));
    import->kind = stored;
    import->has_vector.size = 0;
    return STIPPLE_OK;
}

/* Its name is all that identifies it, in this catalogue and in any that it is merged with. */
static stipple_status add_row(stipple_import *import, const char *name, struct match *match,
                              stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    int64_t folder_id = name[0] == '/' ? 0 : import->nameless_folder_id;
    if (!folder_id)
        TRY(store_put_folder_of(store, name, &folder_id, error));
    if (name[0] != '/')
        import->nameless_folder_id = folder_id;
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(name, strlen(name)));
    return store_add_named_row(store, name, hash.digest, folder_id, &match->file_id, &match->image_id, error);
}

static stipple_status note_vector(struct buffer *bits, const char *name, int64_t file_id,
                                  stipple_error *error)
{
    if (file_id < 0 || file_id > UINT32_MAX)
        return FAIL(error, STIPPLE_DAMAGED, "the catalogue gives '%s' an impossible id", name);
    const size_t byte = (size_t)(file_id / 8);
    if (byte >= bits->size) {
        TRY(buffer_reserve(bits, byte + 1 - bits->size, error));
        memset(bits->bytes + bits->size, 0, byte + 1 - bits->size);
        bits->size = byte + 1;
    }
    const uint8_t bit = (uint8_t)(1U << (file_id % 8));
    if (bits->bytes[byte] & bit)
        return FAIL(error, STIPPLE_INVALID, "'%s' is named twice, and can have only one vector", name);
    bits->bytes[byte] |= bit;
    return STIPPLE_OK;
}

stipple_status stipple_import_vector(stipple_import *import, const char *name, const void *vector,
                                     stipple_error *error)
{
    if (!import->kind.id)
        return FAIL(error, STIPPLE_INVALID, "choose the kind before importing vectors");
    struct match match;
    TRY(find(import, name, false, &match, error));
    *(match.file_id ? &import->counts.attached : &import->counts.added) += 1;
    if (!match.file_id)
        TRY(add_row(import, name, &match, error));
    TRY(note_vector(&import->has_vector, name, match.file_id, error));
    return store_put_vector(&import->catalogue->store, &import->kind, match.image_id, vector, error);
}
