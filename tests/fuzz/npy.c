/* NPY files, from which only finite values may come. */
#include "importers/npy.h"

#include <math.h>
#include <stdlib.h>

static void read_rows(struct npy *npy, stipple_value_type type)
{
    float *vector = calloc(npy->length, sizeof *vector);
    stipple_error error;
    for (uint64_t row = 0; row < npy->rows && npy_read_row(npy, type, vector, &error) == STIPPLE_OK; row++)
        for (size_t i = 0; type == STIPPLE_FLOAT32 && i < npy->length; i++)
            if (!isfinite(vector[i]))
                abort();
    free(vector);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    for (int type = STIPPLE_INT8; type <= STIPPLE_FLOAT32 && size > 0; type++) {
        FILE *stream = fmemopen((void *)bytes, size, "rb");
        struct npy npy;
        stipple_error error;
        if (npy_open(&npy, stream, &error) == STIPPLE_OK)
            read_rows(&npy, type);
        npy_close(&npy);
        fclose(stream);
    }
    return 0;
}
