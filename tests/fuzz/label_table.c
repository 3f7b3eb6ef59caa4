/* Tables of labels, as CSV and as JSON Lines. */
#include "importers/labels.h"

#include <stdlib.h>

static stipple_status check_row(void *context, const struct label_row *row, stipple_error *error)
{
    if (!row->name[0] || row->line == 0)
        abort();
    for (size_t i = 0; i < row->count; i++)
        if (!row->labels[i][0])
            abort();
    return STIPPLE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for (int is_csv = 0; is_csv < 2 && size > 0; is_csv++) {
        FILE *stream = fmemopen((void *)bytes, size, "rb");
        struct label_reader reader = {.take = check_row};
        stipple_error error;
        if (lines_open(&reader.lines, stream, NULL, &error) == STIPPLE_OK)
            (is_csv ? csv_read_labels : jsonl_read_labels)(&reader, &error);
        label_reader_release(&reader);
        fclose(stream);
    }
    return 0;
}
