/* Copying rows from one catalogue's connection to another's, for the files of store/. */
#ifndef STIPPLE_EXCHANGE_TRANSFER_H
#define STIPPLE_EXCHANGE_TRANSFER_H

#include "db/statement.h"

/* The columns of each row that `select` gives become the values of `insert`. */
struct transfer {
    const char *select;
    const char *insert;
};

#define TRANSFER_MOST_COLUMNS 16

struct transfer_row {
    struct argument values[TRANSFER_MOST_COLUMNS];
    size_t count;
};

/* Borrows the present row. */
void transfer_read(const struct rows *rows, struct transfer_row *row);

static inline struct arguments transfer_arguments(const struct transfer_row *row)
{
    return (struct arguments){row->values, row->count};
}

/* Runs each transfer in turn, with the same values for each `select`. */
stipple_status transfer_all(struct store *from, struct store *to, const struct transfer *transfers,
                            size_t count, struct arguments arguments, stipple_error *error);

#endif
