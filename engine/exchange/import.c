/* Labels are matched first, in short read transactions, and written at the end. Vectors are too many for
 * that. */
#include <stipple/import.h>

#include "base/memory.h"
#include "db/files.h"
#include "descriptors/kinds.h"
#include "exchange/import_sql.h"
#include "exchange/matcher.h"
#include "labels/labels_sql.h"

#include <stipple/limits.h>
#include <stipple/search.h>

#include <string.h>
#include <xxhash.h>

enum {
    ROWS_A_SLICE = 1024,
    HASH_DIGITS = 2 * CODEC_HASH_SIZE
};

struct stipple_import {
    stipple_catalogue *catalogue;
    struct matcher matcher;
    char *folder;
    enum {
        IDLE,
        READING,
        WRITING
    } transaction;
    struct buffer labels; /* to be given: an image's id, and then the text with its NUL */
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
    stipple_import *made = calloc(1, sizeof *made);
    if (!made || (folder && !(made->folder = strdup(folder)))) {
        free(made);
        return FAIL_NO_MEMORY(error);
    }
    made->catalogue = catalogue;
    made->matcher = (struct matcher){.store = &catalogue->store, .folder = made->folder};
    *import = made;
    return STIPPLE_OK;
}

static stipple_status stop_reading(stipple_import *import, stipple_status status, stipple_error *error)
{
    if (import->transaction != READING)
        return status;
    import->transaction = IDLE;
    return store_end(&import->catalogue->store, status, error);
}

static stipple_status start_writing(stipple_import *import, stipple_error *error)
{
    if (import->transaction == WRITING)
        return STIPPLE_OK;
    TRY(stop_reading(import, STIPPLE_OK, error));
    TRY(store_begin_bulk(&import->catalogue->store, error));
    import->transaction = WRITING;
    return STIPPLE_OK;
}

static stipple_status give_labels(stipple_import *import, stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    TRY(start_writing(import, error));
    for (size_t at = 0; at < import->labels.size;) {
        int64_t image_id;
        memcpy(&image_id, import->labels.bytes + at, sizeof image_id);
        const char *label = (const char *)import->labels.bytes + at + sizeof image_id;
        at += sizeof image_id + strlen(label) + 1;
        bool is_there = true, is_new;
        TRY(store_give_label(store, image_id, label, &is_new, error));
        if (!is_new)
            TRY(store_has_image(store, image_id, &is_there, error));
        if (!is_there)
            return FAIL(error, STIPPLE_BUSY, "%s: photos were removed from it meanwhile; try again",
                        store_path(store));
        import->counts.labels += is_new;
    }
    return STIPPLE_OK;
}

stipple_status stipple_import_end(stipple_import *import, stipple_status status,
                                  stipple_import_counts *counts, stipple_error *error)
{
    status = stop_reading(import, status, error);
    if (status == STIPPLE_OK && import->labels.size > 0)
        status = give_labels(import, error);
    if (status == STIPPLE_OK && import->kind.id)
        status = stipple_search_pack(import->catalogue, error);
    if (import->transaction == WRITING)
        status = store_end_bulk(&import->catalogue->store, status, error);
    *counts = status == STIPPLE_OK ? import->counts : (stipple_import_counts){0};
    matcher_release(&import->matcher);
    buffer_release(&import->labels);
    buffer_release(&import->has_vector);
    free(import->folder);
    free(import);
    return status;
}

static stipple_status start_row(stipple_import *import, const char *name, stipple_error *error)
{
    if (name[0] == '\0' || !text_is_utf8(name))
        return FAIL(error, STIPPLE_INVALID, "a name must be UTF-8 text, and not empty");
    if (import->rows++ % ROWS_A_SLICE == 0) {
        TRY(stop_reading(import, STIPPLE_OK, error));
        TRY(work_report(&import->catalogue->work, "Importing", import->rows, 0, error));
    }
    if (import->transaction == IDLE) {
        TRY(store_begin_read(&import->catalogue->store, error));
        import->transaction = READING;
    }
    return STIPPLE_OK;
}

enum hash_state {
    NO_HASH,
    HASH_FOUND,
    HASH_GONE /* no photo has it, and the match is by name */
};

static stipple_status find_labelled(stipple_import *import, const char *name, const char *hash,
                                    struct match *match, bool *is_renamed, enum hash_state *state,
                                    stipple_error *error)
{
    const bool has_hash =
        hash && strlen(hash) == HASH_DIGITS && strspn(hash, "0123456789abcdefABCDEF") == HASH_DIGITS;
    int64_t image_id = 0;
    if (has_hash)
        TRY(store_find_held_image(&import->catalogue->store, hash, &image_id, error));
    *state = !has_hash ? NO_HASH : image_id ? HASH_FOUND : HASH_GONE;
    const stipple_status status = matcher_find(&import->matcher, name, true, match, error);
    if (image_id && (status == STIPPLE_NOT_FOUND || (status == STIPPLE_OK && match->image_id != image_id))) {
        *is_renamed = status == STIPPLE_OK && match->file_id;
        *match = (struct match){.image_id = image_id};
        return STIPPLE_OK;
    }
    if (status == STIPPLE_OK && !match->file_id)
        return FAIL(error, STIPPLE_NOT_FOUND,
                    "'%s' is not in the catalogue: it is not indexed, or has another name", name);
    return status;
}

stipple_status stipple_import_labels_by_hash(stipple_import *import, const char *name, const char *hash,
                                             const char *const *labels, size_t count,
                                             stipple_row_changes *changes, stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    *changes = (stipple_row_changes){0};
    for (size_t i = 0; i < count; i++)
        if (!text_is_blank(labels[i]))
            TRY(stipple_label_check(labels[i], error));
    TRY(start_row(import, name, error));
    struct match match;
    enum hash_state state;
    TRY(find_labelled(import, name, hash, &match, &changes->is_renamed, &state, error));
    for (size_t i = 0; i < count; i++) {
        /* A folder's label, a keyword or an accepted guess does not become a person's by being listed. */
        bool is_needless = text_is_blank(labels[i]);
        if (!is_needless)
            TRY(store_shows_label(store, match.image_id, match.file_id, labels[i], &is_needless, error));
        if (!is_needless && state == HASH_FOUND) {
            TRY(store_label_is_outdated(store, match.image_id, match.file_id, name, labels[i], &is_needless,
                                        error));
            changes->outdated = is_needless ? labels[i] : changes->outdated;
        }
        if (is_needless)
            continue;
        if (state == HASH_GONE)
            return FAIL(error, STIPPLE_NOT_FOUND,
                        "'%s' has changed since the export; to label what it holds now, clear the row's hash",
                        name);
        const size_t size = strlen(labels[i]) + 1;
        TRY(buffer_reserve(&import->labels, sizeof match.image_id + size, error));
        TRY(buffer_append(&import->labels, &match.image_id, sizeof match.image_id, error));
        TRY(buffer_append(&import->labels, labels[i], size, error));
    }
    return STIPPLE_OK;
}

stipple_status stipple_import_labels(stipple_import *import, const char *name, const char *const *labels,
                                     size_t count, stipple_error *error)
{
    stipple_row_changes changes;
    return stipple_import_labels_by_hash(import, name, NULL, labels, count, &changes, error);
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
    TRY(start_writing(import, error));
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
    TRY(start_row(import, name, error));
    TRY(matcher_find(&import->matcher, name, false, &match, error));
    *(match.file_id ? &import->counts.attached : &import->counts.added) += 1;
    if (!match.file_id)
        TRY(add_row(import, name, &match, error));
    TRY(note_vector(&import->has_vector, name, match.file_id, error));
    return store_put_vector(&import->catalogue->store, &import->kind, match.image_id, vector, error);
}
