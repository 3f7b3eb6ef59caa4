/*
 * What is on the disk now: the entries of a folder, and whether a catalogued path is present, missing or
 * offline. Names and paths here are catalogue text.
 */
#ifndef STIPPLE_INDEX_DISK_H
#define STIPPLE_INDEX_DISK_H

#include "index/rules.h"

enum entry_kind {
    ENTRY_FILE, /* or a link to one */
    ENTRY_SIDECAR,
    ENTRY_FOLDER,
    ENTRY_FOLDER_LINK,
    ENTRY_BROKEN, /* `cause` says why */
    ENTRY_SPECIAL /* a pipe or a device, which opening could hang */
};

struct entry {
    char *name;
    enum entry_kind kind;
    int cause; /* an errno */
    bool is_link;
    dev_t device;
    struct file_stamp stamp; /* all but `volume` and `rules_stamp` */
    char *sidecars;          /* their names with slashes between, or NULL */
};

struct listing {
    struct entry *entries; /* in byte order of their names */
    size_t count;
    size_t capacity;
    dev_t device;
    bool has_unstable_inodes; /* they may differ after the next mount */
    int cause;                /* the errno that kept the folder from being listed, or 0 */
};

#define SIDECAR_SUFFIX_SIZE 4

/* By its name alone. */
bool listing_is_sidecar(const char *name);

/* These fail only for lack of memory. Release the listing even then. */
stipple_status listing_of_folder(const char *folder, struct listing *listing, stipple_error *error);

/* One file and its sidecars, without reading the rest of its folder. Empty if there is no such file. */
stipple_status listing_of_file(const char *path, struct listing *listing, stipple_error *error);

/* The entry's index, or `count` if there is none. `guess` is tried first. */
size_t listing_find(const struct listing *listing, const char *name, size_t guess);

void listing_release(struct listing *listing);

/*
 * Whether a catalogued file or folder is there. What cannot be reached is offline, not missing: it is under
 * a folder that cannot be read, or under a root that is absent or empty, as an unplugged disk's is.
 */
stipple_state disk_state(const struct rules *rules, const char *path, bool was_folder);

/* Whether the very file that was catalogued is at `path`, and not a copy of it. */
bool disk_has_file(const char *path, const struct file_stamp *stamp);

struct catalogued_file {
    int64_t id;
    const char *path;
    stipple_state state;
    struct file_stamp stamp; /* all but `rules_stamp` and `sidecar_stamp` */
    uint8_t hash[CODEC_HASH_SIZE];
};

/* Setting `is_last` ends the visit. */
typedef stipple_status catalogued_file_visitor(void *context, const struct catalogued_file *file,
                                               bool *is_last, stipple_error *error);

#define ANY_VOLUME (-1)

/* Visits the files under a folder, of one volume or of any. No lock is held while the visitor runs. */
stipple_status catalogued_files_visit(struct store *store, const char *folder, int64_t volume,
                                      catalogued_file_visitor *visit, void *context, stipple_error *error);

/*
 * Which disks are under the roots now. A mount point that holds a stray file, or another disk, looks like a
 * folder whose photos were deleted. So a file is missing only if another of its volume is still in place.
 */
struct volumes {
    struct store *store;
    const struct rules *rules;
    int64_t new_volume; /* for a disk that has none of its root's files */
    struct cached_volume {
        char *root;
        int64_t asked;
        int64_t found;
    } cache[16];
    size_t next_cached;
};

/* A volume's number means something only under this root. It is borrowed from the rules, or is `folder`. */
const char *volumes_root(const struct volumes *volumes, const char *folder);

/* Whether that volume is mounted, for a file directly in `folder`. */
stipple_status volumes_is_here(struct volumes *volumes, const char *folder, int64_t volume, bool *is_here,
                               stipple_error *error);

/* The volume that a new file directly in `folder` belongs to. */
stipple_status volumes_current(struct volumes *volumes, const char *folder, int64_t *volume,
                               stipple_error *error);

/* Empties the cache. */
void volumes_release(struct volumes *volumes);

#endif
