/* What is in one folder now. Names here are catalogue text. */
#ifndef STIPPLE_INDEX_LISTING_H
#define STIPPLE_INDEX_LISTING_H

#include "db/files.h"

#include <sys/stat.h>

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
    bool has_passing_inodes; /* the file system's last only while it is mounted */
    int cause;               /* the errno that kept the folder from being listed, or 0 */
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

#endif
