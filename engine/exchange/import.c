/*
 * Importing labels and vectors by the names of their photos, in one transaction. Labels are matched first, in
 * short read transactions, and written at the end. Vectors are too many to hold, so they are written at once.
 */
#include "base/file.h"
#include "base/memory.h"
#include "db/files.h"
#include "db/images.h"
#include "db/statement.h"
#include "descriptors/kinds.h"
#include "exchange/exchange.h"
#include "labels/labels.h"

#include <stipple/import.h>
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
        TRY(label_give(store, image_id, label, &is_new, error));
        if (!is_new)
            TRY(image_exists(store, image_id, &is_there, error));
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

static int digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10;
}

/* The id is 0 unless some file holds the image with that hash, which is in hexadecimal. */
static stipple_status find_by_hash(struct store *store, const char *hash, int64_t *image_id,
                                   stipple_error *error)
{
    uint8_t bytes[CODEC_HASH_SIZE];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(digit_value(hash[2 * i]) << 4 | digit_value(hash[2 * i + 1]));
    return store_integer(
        store, "SELECT image_id FROM images CROSS JOIN files ON image_id = images.id WHERE hash = ?",
        ARGS(BLOB(bytes, sizeof bytes)), image_id, error);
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
        TRY(find_by_hash(&import->catalogue->store, hash, &image_id, error));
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

/* From any source, as it is spelt or tidied. Where the match has no file, any file of the image will do. */
static stipple_status has_label(struct store *store, struct match match, const char *label, bool *has,
                                stipple_error *error)
{
#define GIVEN_OR "SELECT 1 FROM image_labels WHERE image_id = ?1 AND label = ?3 UNION ALL SELECT 1 FROM "
    const char *sql = match.file_id ? GIVEN_OR "file_labels WHERE file_id = ?2 AND label = ?3"
                                    : GIVEN_OR
                          "files CROSS JOIN file_labels ON file_id = id WHERE image_id = ?1 AND label = ?3";
    int64_t found = 0;
    stipple_status status = store_integer(
        store, sql, ARGS(INTEGER(match.image_id), INTEGER(match.file_id), TEXT(label)), &found, error);
    *has = found != 0;
    if (status != STIPPLE_OK || found)
        return status;
    char *tidy = text_tidied(label);
    if (!tidy)
        return FAIL_NO_MEMORY(error);
    if (strcmp(tidy, label) != 0)
        status = store_integer(store, sql, ARGS(INTEGER(match.image_id), INTEGER(match.file_id), TEXT(tidy)),
                               &found, error);
    free(tidy);
    *has = found != 0;
    return status;
}

/*
 * For a label that the photo lacks, and that an export listed beside `path`: whether it was read from the
 * file or that path, and has since been replaced or removed. The match has no file if the photo has left the
 * path.
 */
static stipple_status label_is_outdated(struct store *store, struct match match, const char *path,
                                        const char *label, bool *is_outdated, stipple_error *error)
{
#define NAMES_FOLDER "(?3 = ?4 OR ?3 = (SELECT new_label FROM renamed_labels WHERE old_label = ?4))"
    static const char sql[] =
        "SELECT 1 FROM files CROSS JOIN file_labels ON file_id = id WHERE image_id = ?1 AND (?2 = 0 OR id = "
        "?2)"
        " AND (label = (SELECT new_label FROM renamed_labels WHERE old_label = ?3)"
        "  OR source = 'folder' AND " NAMES_FOLDER
        " OR source = 'pattern' AND instr(?5, ?3) AND NOT instr(?5, label))"
        " UNION ALL SELECT 1 FROM removed_labels WHERE image_id = ?1 AND label = ?3 AND " NAMES_FOLDER;
    const char *name = path_name(path);
    char *parent = strndup(path, name > path ? (size_t)(name - path - 1) : 0);
    char *folder = parent ? text_tidied(path_name(parent)) : NULL;
    int64_t found = 0;
    const stipple_status status = folder ? store_integer(store, sql,
                                                         ARGS(INTEGER(match.image_id), INTEGER(match.file_id),
                                                              TEXT(label), TEXT(folder), TEXT(name)),
                                                         &found, error)
                                         : FAIL_NO_MEMORY(error);
    free(folder);
    free(parent);
    *is_outdated = found != 0;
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
        /* A folder's label, a keyword or an accepted guess must not become a user's label by being listed. */
        bool is_skipped = text_is_blank(labels[i]);
        if (!is_skipped)
            TRY(has_label(store, match, labels[i], &is_skipped, error));
        if (!is_skipped && state == HASH_FOUND) {
            TRY(label_is_outdated(store, match, name, labels[i], &is_skipped, error));
            changes->outdated = is_skipped ? labels[i] : changes->outdated;
        }
        if (is_skipped)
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

static const char *shape_words(const stipple_kind *shape)
{
    static const char *const words[2][2] = {{"int8 values under l2", "int8 values under cosine"},
                                            {"float32 values under l2", "float32 values under cosine"}};
    return words[shape->type == STIPPLE_FLOAT32][shape->metric == STIPPLE_COSINE];
}

stipple_status import_find_or_add_kind(struct store *store, const stipple_kind *shape,
                                       struct stored_kind *kind, stipple_error *error)
{
    TRY(stored_kind_find(store, shape->name, kind, error));
    if (kind->id == 0) {
        TRY(stored_kind_put(store, &(struct stored_kind){.shape = *shape}, error));
        return stored_kind_find(store, shape->name, kind, error);
    }
    const stipple_kind *old = &kind->shape;
    if (!stored_kind_is_imported(kind))
        return FAIL(
            error, STIPPLE_INVALID,
            "its '%s' vectors were imported, but those in %s were computed; use another name for one of them",
            shape->name, store_path(store));
    if (old->length != shape->length || old->type != shape->type || old->metric != shape->metric)
        return FAIL(
            error, STIPPLE_INVALID,
            "its '%s' vectors have %zu %s, but those in %s have %zu %s; use another name for one of them",
            shape->name, shape->length, shape_words(shape), store_path(store), old->length, shape_words(old));
    return STIPPLE_OK;
}

static stipple_status check_kind(const stipple_catalogue *catalogue, const stipple_kind *kind,
                                 stipple_error *error)
{
    if (stipple_label_check(kind->name, NULL) != STIPPLE_OK || strpbrk(kind->name, "+()"))
        return FAIL(error, STIPPLE_INVALID, "a descriptor's name must be text without '+' or brackets");
    if (registry_find(catalogue, kind->name))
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
    TRY(check_kind(import->catalogue, kind, error));
    TRY(start_writing(import, error));
    struct stored_kind stored;
    TRY(import_find_or_add_kind(store, kind, &stored, error));
    import->kind = stored;
    import->has_vector.size = 0;
    return STIPPLE_OK;
}

/* A vector with no photo gets the hash of its name, so that merging catalogues matches it by that name. */
static stipple_status add_row(stipple_import *import, const char *name, struct match *match,
                              stipple_error *error)
{
    struct store *store = &import->catalogue->store;
    /* An absolute name stands for a file that has yet to be indexed. */
    const bool is_file = name[0] == '/';
    int64_t folder_id = is_file ? 0 : import->nameless_folder_id;
    if (!folder_id)
        TRY(store_put_folder_of(store, is_file ? name : NULL, &folder_id, error));
    if (!is_file)
        import->nameless_folder_id = folder_id;
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(name, strlen(name)));
    TRY(store_run(store, "INSERT OR IGNORE INTO images (hash) VALUES (?)",
                  ARGS(BLOB(hash.digest, CODEC_HASH_SIZE)), error));
    match->image_id = store_last_id(store);
    if (store_changes(store) == 0)
        TRY(store_find_image(store, hash.digest, &match->image_id, error));
    TRY(store_run(store,
                  "INSERT OR FAIL INTO files (path, folder_id, image_id, origin, state)"
                  " VALUES (?, ?, ?, ?, 'offline')",
                  ARGS(TEXT(name), INTEGER(folder_id), INTEGER(match->image_id),
                       TEXT(origin_name(is_file ? ORIGIN_FILE : ORIGIN_VECTOR))),
                  error));
    match->file_id = store_last_id(store);
    return STIPPLE_OK;
}

static stipple_status mark_has_vector(struct buffer *bits, const char *name, int64_t file_id,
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
    TRY(mark_has_vector(&import->has_vector, name, match.file_id, error));
    return stored_kind_put_vector(&import->catalogue->store, &import->kind, match.image_id, vector, error);
}
