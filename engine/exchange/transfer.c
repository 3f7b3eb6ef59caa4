#include "exchange/transfer.h"

static struct argument read_value(const struct rows *rows, int column)
{
    size_t size;
    const void *bytes;
    switch (sqlite3_column_type(rows->statement, column)) {
    case SQLITE_INTEGER:
        return INTEGER(rows_integer(rows, column));
    case SQLITE_FLOAT:
        return REAL(rows_real(rows, column));
    case SQLITE_TEXT:
        return TEXT(rows_text(rows, column));
    case SQLITE_BLOB:
        bytes = rows_blob(rows, column, &size);
        return BLOB(bytes ? bytes : "", size);
    default:
        return NULL_VALUE;
    }
}

void transfer_read(const struct rows *rows, struct transfer_row *row)
{
    *row = (struct transfer_row){
        .count = size_min((size_t)sqlite3_column_count(rows->statement), TRANSFER_MOST_COLUMNS)};
    for (size_t i = 0; i < row->count; i++)
        row->values[i] = read_value(rows, (int)i);
}

stipple_status transfer_all(struct store *from, struct store *to, const struct transfer *transfers,
                            size_t count, struct arguments arguments, stipple_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct rows rows = store_select(from, transfers[i].select, arguments, error);
        while (rows_next(&rows)) {
            struct transfer_row row;
            transfer_read(&rows, &row);
            rows.status = store_run(to, transfers[i].insert, transfer_arguments(&row), error);
        }
        TRY(rows_finish(&rows));
    }
    return STIPPLE_OK;
}
