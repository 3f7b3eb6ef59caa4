/*
 * Deciding which files of a cluster stay, and which are spare. It works on the disk alone, and never on the
 * catalogue. One file *holds* another if it has all of that one's pixels, metadata and companions.
 */
#ifndef STIPPLE_DUPES_KEEPERS_KEEPERS_H
#define STIPPLE_DUPES_KEEPERS_KEEPERS_H

#include "codec/codec.h"
#include "codec/metadata_diff/inventory.h"
#include "common/error.h"
#include "dupes/compare/compare.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/stat.h>

/* companions.c: the files that belong with a photo, and any library that owns it. */

/* The folders that were looked at, for any number of threads. Paths here are bytes. */
struct folder_cache {
    pthread_mutex_t mutex;
    void *tree;
};

void folder_cache_release(struct folder_cache *cache);

/* Whether another program keeps the file, and would miss it. */
stipple_status companions_is_managed(struct folder_cache *cache, const char *path, bool *is_managed,
                                     stipple_error *error);

/* Whether each sidecar, video or RAW beside `path` has a twin beside `holder`. Not if that cannot be told. */
stipple_status companions_are_held(struct folder_cache *cache, const char *holder, const char *path,
                                   bool *are_held, stipple_error *error);

/* files.c: one file of a group of copies, and whether it holds all that another does. */

enum presence {
    REAL_FILE,
    SYMBOLIC_LINK,
    CHANGED_FILE,
    NO_FILE
};

struct group_file {
    stipple_copy copy;             /* owns its path until a group takes it */
    uint8_t hash[CODEC_HASH_SIZE]; /* its image's */
    int64_t modified;
    int64_t keeper_id; /* its own id if a person chose it, or that of the file it was given up for; else 0 */
    bool is_raw;
    bool is_beside_raw; /* a RAW's path is the same up to the last dot */
    struct text_list labels;
    bool is_left_out; /* by the filter or a person; as a link it still protects its target */
    bool is_in_kept_folder;

    /* From the disk. */
    char *path; /* in bytes */
    enum presence presence;
    struct stat status; /* of what the path leads to */
    bool is_linked;
    bool is_managed;

    /* From its contents. */
    bool is_read;
    uint8_t contents_hash[CODEC_HASH_SIZE];
    struct inventory inventory;
    struct preview *preview; /* NULL unless its pixels have been decoded */

    /* From keepers.c. */
    struct group_file *holder;              /* NULL if it stays */
    const struct group_file *compared_with; /* what the copy's differences are from */
    size_t held_count;
    size_t exposure;
};

void group_file_release(struct group_file *file);

/* Sets its presence and status. */
stipple_status group_file_stat(struct group_file *file, struct folder_cache *folders, stipple_error *error);

enum {
    DECODED_PICTURES = 8,
    KNOWN_PAIRS = 16
};

/* One thread's decoded pictures and comparisons. Set `folders`, zero the rest, and clear it after use. */
struct compare_cache {
    struct folder_cache *folders;
    bool needs_pixels; /* the group has several images */
    struct decoded {
        int64_t image_id;
        uint64_t used_at;
        struct planes planes;
    } pictures[DECODED_PICTURES];
    uint64_t clock;
    struct known_pair {
        int64_t images[2];
        struct containment containment;
    } pairs[KNOWN_PAIRS];
    size_t pair_count;
};

void compare_cache_clear(struct compare_cache *cache);

/* About the most memory that a compare_cache takes at once for these files. */
uint64_t compare_cache_bytes(const struct group_file *files, size_t count);

/* Reads the file once. One that cannot be read, or no longer holds its image, becomes a CHANGED_FILE. */
stipple_status group_file_read(struct compare_cache *cache, struct group_file *file, stipple_error *error);

/* Whether `holder` has all that `file` has, but perhaps for labels; and how `file` differs from it. */
stipple_status group_file_compare(struct compare_cache *cache, struct group_file *holder,
                                  struct group_file *file, bool *is_held, unsigned *differences,
                                  stipple_error *error);

/* Both must have been read. */
bool group_files_have_same_bytes(const struct group_file *a, const struct group_file *b);

/* Whether two names may be of one file. A disk that is mounted twice shows it on two devices. */
bool may_be_one_file(const struct stat *a, const struct stat *b);

/* Differs once a file has been written or replaced. */
uint64_t stamp_of(const struct stat *status);

/* keepers.c: making groups from the files of some images: which stay, and which are spare. */

/* An order for qsort. */
#define RISING(a, b) (((a) > (b)) - ((a) < (b)))

/* The files of images whose thumbnails match. A zeroed struct is empty. */
struct cluster {
    struct group_file *files;
    size_t count;
    size_t capacity;
    stipple_dupes found; /* a group for each exposure among them that has copies */
};

/* Works on the disk alone, and so on any thread. */
stipple_status cluster_make_groups(struct cluster *cluster, struct compare_cache *cache,
                                   stipple_error *error);

void cluster_release(struct cluster *cluster);

#endif
