/* Looking after a catalogue. Text given to a visitor is valid only during the call. */
#ifndef STIPPLE_UPKEEP_H
#define STIPPLE_UPKEEP_H

#include <stipple/backup.h>
#include <stipple/photos.h>

typedef struct stipple_summary {
    uint64_t photos;
    uint64_t images;
    uint64_t offline;
    uint64_t missing;
    uint64_t labels;
    uint64_t labelled; /* photos */
    uint64_t problems;
    uint64_t bytes;                 /* of the catalogue's file */
    uint64_t unplaced;              /* labels of pictures that no file holds */
    uint64_t without_keypoints;     /* images that the next scan will give them */
    uint64_t provisional_keypoints; /* images whose keypoints were found in a thumbnail */
} stipple_summary;

STIPPLE_API stipple_status stipple_summarise(stipple_catalogue *catalogue, stipple_summary *summary,
                                             stipple_error *error);

/* The instruction set in use: "scalar", "avx2" and so on. */
STIPPLE_API const char *stipple_cpu_level(void);

typedef enum stipple_topic {
    STIPPLE_ROOTS,          /* each folder that was indexed, and its photos */
    STIPPLE_FOLDERS,        /* each folder that holds photos, and those directly in it */
    STIPPLE_KINDS,          /* each kind of descriptor, and the images that have it */
    STIPPLE_PROBLEM_CAUSES, /* each format and, as the detail, cause of failure, and its files */
    STIPPLE_PROBLEMS        /* each file that could not be read and, as the detail, why */
} stipple_topic;

typedef stipple_status stipple_tally_visitor(void *context, const char *name, const char *detail,
                                             uint64_t count, stipple_error *error);

STIPPLE_API stipple_status stipple_tally(stipple_catalogue *catalogue, stipple_topic topic,
                                         stipple_tally_visitor *visit, void *context, stipple_error *error);

typedef void stipple_fault_visitor(void *context, const char *fault);

/* Reads the whole catalogue, but no original. Gives STIPPLE_DAMAGED after visiting the faults, if any. */
STIPPLE_API stipple_status stipple_check(stipple_catalogue *catalogue, stipple_fault_visitor *visit,
                                         void *context, stipple_error *error);

/* `remedy` and `descriptor` are as in a stipple_error. */
typedef void stipple_fault_remedy_visitor(void *context, const char *fault, stipple_remedy remedy,
                                          const char *descriptor);

/* The same, but each fault comes with its remedy, if it has one. */
STIPPLE_API stipple_status stipple_check_with_remedies(stipple_catalogue *catalogue,
                                                       stipple_fault_remedy_visitor *visit, void *context,
                                                       stipple_error *error);

/* Zeroed, it takes missing files, and spares every image that a person labelled. */
typedef struct stipple_prune_options {
    stipple_filter filter; /* narrows what is considered */
    bool offline;          /* take offline files too, though never a camera's frames */
    bool labelled;         /* take images that a person labelled too */
    bool forget;           /* take all that the filter picks in any state, and stop rescanning its paths */
} stipple_prune_options;

typedef struct stipple_prune_counts {
    uint64_t photos;
    uint64_t images;   /* those left with no file, overwritten pictures among them */
    uint64_t spared;   /* photos kept for their labels */
    uint64_t unplaced; /* labels that go with overwritten pictures */
} stipple_prune_counts;

/* Visits the photos that stipple_prune would remove. Changes nothing. */
STIPPLE_API stipple_status stipple_prune_preview(stipple_catalogue *catalogue,
                                                 const stipple_prune_options *options,
                                                 stipple_photo_visitor *visit, void *context,
                                                 stipple_prune_counts *counts, stipple_error *error);

/*
 * Removes rows from the catalogue, and never a file from a disk. Given the counts of a preview, it does
 * nothing and gives STIPPLE_BUSY if they no longer hold; `previewed` may be NULL.
 */
STIPPLE_API stipple_status stipple_prune(stipple_catalogue *catalogue, const stipple_prune_options *options,
                                         const stipple_prune_counts *previewed, stipple_error *error);

#endif
