/*
 * Finding copies, and which of them are spare. A file is spare only if a file that stays holds everything
 * that it holds. Nothing here changes or deletes a photo; removal.h moves spares away.
 */
#ifndef STIPPLE_DUPES_H
#define STIPPLE_DUPES_H

#include <stipple/photos.h>

typedef struct stipple_dupes_options {
    const stipple_filter *filter; /* only these photos are compared with each other; may be NULL */
    bool exact_only;              /* much faster */
    /* Folders whose files are compared too and are never spare. They can hold files on other disks. */
    const char *const *kept_folders;
    size_t kept_folder_count;
    int64_t image_id; /* unless 0, only its copies are wanted */
} stipple_dupes_options;

/* What might be done with a file. Only the two kinds of spare could be removed. */
typedef enum stipple_role {
    STIPPLE_KEEP,
    STIPPLE_SPARE_EXACT,   /* a file that stays has the same bytes */
    STIPPLE_SPARE_EDITED,  /* one has all that it has, or a person gave it up for the keeper */
    STIPPLE_LINKED,        /* a symbolic link, its target, or one of several names of a file */
    STIPPLE_RAW_OR_MATE,   /* a camera RAW, or the file of the same name beside one */
    STIPPLE_CHANGED,       /* since it was indexed */
    STIPPLE_ABSENT,        /* not on the disk now */
    STIPPLE_OTHER_VERSION, /* it may have something that no other has */
    STIPPLE_BACKUP,        /* on another disk than the keeper */
    STIPPLE_PROTECTED      /* in a folder that is kept, or in another program's library */
} stipple_role;

/* "keep", "exact", "edited", "linked", "raw", "changed", "absent", "version", "backup" or "protected". */
STIPPLE_API const char *stipple_role_name(stipple_role role);

/* How a file differs from another. */
typedef enum stipple_difference {
    STIPPLE_SMALLER = 1 << 0,
    STIPPLE_LARGER = 1 << 1,
    STIPPLE_ENLARGED = 1 << 2, /* larger, with no more detail */
    STIPPLE_RECOMPRESSED = 1 << 3,
    STIPPLE_CROPPED = 1 << 4,
    STIPPLE_WIDER = 1 << 5, /* it shows more of the scene */
    STIPPLE_BORDERED = 1 << 6,
    STIPPLE_TURNED = 1 << 7,
    STIPPLE_MIRRORED = 1 << 8,
    STIPPLE_TONED = 1 << 9,
    STIPPLE_RECOLOURED = 1 << 10,
    STIPPLE_SHARPNESS = 1 << 11,
    STIPPLE_ALTERED = 1 << 12,    /* some part of it shows something else */
    STIPPLE_DEEPER = 1 << 13,     /* more bits, a wider gamut, or transparency */
    STIPPLE_MORE_MEDIA = 1 << 14, /* frames, video, or a gain or depth map */
    STIPPLE_MORE_METADATA = 1 << 15,
    STIPPLE_COMPANIONS = 1 << 16, /* a sidecar or video beside it */
    STIPPLE_MORE_LABELS = 1 << 17,
    STIPPLE_LESS_METADATA = 1 << 18,
    STIPPLE_LESS_MEDIA = 1 << 19,
    STIPPLE_NOT_COMPARED = 1 << 20, /* its pixels could not be */
    STIPPLE_LAST_DIFFERENCE = STIPPLE_NOT_COMPARED
} stipple_difference;

/* Such as "smaller" or "more metadata". */
STIPPLE_API const char *stipple_difference_name(stipple_difference difference);

/* Writes the names of a sum of differences, with commas between, and gives `text`. */
#define STIPPLE_DIFFERENCES_SIZE 320
STIPPLE_API const char *stipple_differences_text(unsigned differences, char text[STIPPLE_DIFFERENCES_SIZE]);

typedef struct stipple_copy {
    int64_t image_id;
    char *path;
    uint32_t width;
    uint32_t height;
    uint64_t bytes;
    stipple_role role;
    bool is_raw_or_mate;  /* even if it has another role */
    bool is_given_up;     /* a spare only by a person's choice */
    size_t twin;          /* for a spare, the index of the file that stays and holds it; for any other, 0 */
    unsigned differences; /* from that file: a sum of stipple_difference */
    int64_t file_id;
    uint64_t stamp; /* of the file on the disk when it was compared */
} stipple_copy;

/* The files of one picture. The first is the keeper, unless no real file is present now. */
typedef struct stipple_group {
    stipple_copy *copies;
    size_t count;
    bool is_exact;        /* all hold one image, though their metadata may differ */
    uint64_t exact_bytes; /* in its exact spares */
    uint64_t spare_bytes; /* in its spares of both kinds */
    const char *why;      /* static words on why the first is the keeper; NULL if it is not */
} stipple_group;

/* The most spare bytes first. A zeroed struct is empty. */
typedef struct stipple_dupes {
    stipple_group *groups;
    size_t count;
} stipple_dupes;

/*
 * Groups photos by their stored thumbnails, and then compares the files of each group that are on the disk.
 * It holds the catalogue's lock for moments at a time. `options` may be NULL. Release the result even on
 * failure.
 */
STIPPLE_API stipple_status stipple_dupes_find(stipple_catalogue *catalogue,
                                              const stipple_dupes_options *options, stipple_dupes *dupes,
                                              stipple_error *error);
STIPPLE_API void stipple_dupes_release(stipple_dupes *dupes);

/* Replaces the rows of the view `dupes`, unless the catalogue is read-only. */
STIPPLE_API stipple_status stipple_dupes_store(stipple_catalogue *catalogue, const stipple_dupes *dupes,
                                               stipple_error *error);

/*
 * A last look at the disk before a spare is removed. STIPPLE_OK means that the file which stays has the same
 * bytes now or, if `edited_too`, that neither has changed since they were compared. Any other status comes
 * with the reason. A spare with STIPPLE_MORE_LABELS loses them, unless removal.h removes it.
 */
STIPPLE_API stipple_status stipple_dupes_confirm(stipple_catalogue *catalogue, const stipple_group *group,
                                                 size_t index, bool edited_too, stipple_error *error);

/* Remembers that no two of these images are copies of each other. Repeats count once, and two must differ. */
STIPPLE_API stipple_status stipple_dupes_separate(stipple_catalogue *catalogue, const int64_t *image_ids,
                                                  size_t count, stipple_error *error);

/* Remembers that the chosen photos belong to no group. */
STIPPLE_API stipple_status stipple_dupes_take_out(stipple_catalogue *catalogue, const stipple_filter *filter,
                                                  stipple_error *error);

/* Remembers that a copy is its group's keeper, and that the group's other versions are given up for it. */
STIPPLE_API stipple_status stipple_dupes_choose(stipple_catalogue *catalogue, const stipple_group *group,
                                                size_t index, stipple_error *error);

/* A choice leaves out a file that is away or changed, and a RAW or its JPEG. */
STIPPLE_API bool stipple_dupes_can_give_up(const stipple_copy *copy);

/* Forgets each of those three kinds of decision about these images and their files. */
STIPPLE_API stipple_status stipple_dupes_reconsider(stipple_catalogue *catalogue, const int64_t *image_ids,
                                                    size_t count, stipple_error *error);

/* `kind` is "not copies", "taken out" or "chosen". The keeper of the last comes first. */
typedef stipple_status stipple_decision_visitor(void *context, const char *kind, const char *const *paths,
                                                size_t count, stipple_error *error);
STIPPLE_API stipple_status stipple_dupes_decisions_each(stipple_catalogue *catalogue,
                                                        stipple_decision_visitor *visit, void *context,
                                                        stipple_error *error);

#endif
