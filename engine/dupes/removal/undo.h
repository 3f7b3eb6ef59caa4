/* What removing and bringing back have in common. */
#ifndef STIPPLE_DUPES_REMOVAL_UNDO_H
#define STIPPLE_DUPES_REMOVAL_UNDO_H

#include "db/catalogue.h"
#include "dupes/removal/removal_sql.h"

#include <stipple/removal.h>

/* A batch shares its syncs and transactions, and is what Ctrl-C waits for. */
enum {
    BATCH_FILES = 500,
    BATCH_BYTES = 256 << 20
};

struct mover {
    stipple_catalogue *catalogue;
    stipple_move_visitor *visit; /* may be NULL */
    void *context;
};

typedef stipple_status mover_work(const struct mover *mover, void *argument, stipple_error *error);

/* Does the work while no other program moves this catalogue's files. */
stipple_status mover_take_turn(const struct mover *mover, mover_work *work, void *argument,
                               stipple_error *error);

/* Brings back the files that are marked as moving. Takes no argument. */
mover_work mover_recover;

#endif
