/*
 * Moving spare copies to the desktop's trash or to a folder, and bringing them back. No file is deleted or
 * replaced. These need a catalogue that is open for writing, and outside stipple_catalogue_begin.
 */
#ifndef STIPPLE_REMOVAL_H
#define STIPPLE_REMOVAL_H

#include <stipple/dupes.h>

typedef enum stipple_move_outcome {
    STIPPLE_MOVE_PLANNED,
    STIPPLE_MOVE_REMOVED,
    STIPPLE_MOVE_NOT_SPARE, /* on a closer look, or any longer */
    STIPPLE_MOVE_FAILED,    /* the file is where it was */
    STIPPLE_MOVE_RESTORED,
    STIPPLE_MOVE_ALREADY_BACK, /* only the catalogue had to follow */
    STIPPLE_MOVE_DEFERRED,     /* a later undo tries again */
    STIPPLE_MOVE_GONE          /* from the trash or the folder, for good */
} stipple_move_outcome;

/* "planned", "removed", "not_spare", "failed", "restored", "already_back", "deferred" or "gone". */
STIPPLE_API const char *stipple_move_outcome_name(stipple_move_outcome outcome);

/* What became of one file. It is valid during the visit. */
typedef struct stipple_move {
    stipple_move_outcome outcome;
    const char *path;
    const char *keeper;      /* NULL when it is brought back */
    const char *destination; /* may be NULL; in a plan, a trash stands for the name that it will give */
    const char *reason;      /* why it did not move, or NULL */
    uint64_t bytes;
    const char *const *withheld_labels; /* not passed on, as a person took them off the keeper */
    size_t withheld_count;
    stipple_remedy remedy; /* for the `reason` */
} stipple_move;

/* Called while the catalogue is not locked. */
typedef void stipple_move_visitor(void *context, const stipple_move *move);

typedef struct stipple_removal_options {
    bool edited_too;
    const char *folder; /* NULL for the trash; scans will pass it over, so it must hold no catalogued photo */
} stipple_removal_options;

typedef struct stipple_removal stipple_removal;

/* Takes the spares of `dupes`, which must outlive the removal. Changes nothing. */
STIPPLE_API stipple_status stipple_removal_create(stipple_catalogue *catalogue, const stipple_dupes *dupes,
                                                  const stipple_removal_options *options,
                                                  stipple_removal **removal, stipple_error *error);
STIPPLE_API void stipple_removal_destroy(stipple_removal *removal);

/* Tells what would become of each file. Those that are not planned are left out of a later run. */
STIPPLE_API stipple_status stipple_removal_preview(stipple_removal *removal, stipple_move_visitor *visit,
                                                   void *context, stipple_error *error);

/*
 * Confirms each spare, passes its labels to the file that stays, and moves it. A file that cannot be moved is
 * told to the visitor, and is no failure. It waits for any other removal from this catalogue.
 */
STIPPLE_API stipple_status stipple_removal_run(stipple_removal *removal, stipple_move_visitor *visit,
                                               void *context, stipple_error *error);

/* Brings back the files that an interrupted run was moving. Call it before looking for spares. */
STIPPLE_API stipple_status stipple_removal_recover(stipple_catalogue *catalogue, stipple_move_visitor *visit,
                                                   void *context, stipple_error *error);

/* Takes back the last removal. If only deferred files are left of it, and none can return, the one before. */
STIPPLE_API stipple_status stipple_removal_undo(stipple_catalogue *catalogue, stipple_move_visitor *visit,
                                                void *context, stipple_error *error);

#endif
