#include "store/backup.h"

#include "catalogue/catalogue.h"
#include "catalogue/exchange/output.h"

#include <stipple/upkeep.h>

#include <sys/stat.h>

stipple_status stipple_backup(stipple_catalogue *catalogue, const char *path, bool may_replace,
                              stipple_error *error)
{
    stipple_output *output;
    TRY(output_open_database(catalogue, path, may_replace, &output, error));
    /* A copy is no more public than its original. Disks that have no permissions refuse, harmlessly. */
    struct stat original;
    if (stat(store_path(&catalogue->store), &original) == 0)
        fchmod(fileno(output->stream), (original.st_mode & 0666) | S_IWUSR);
    const stipple_status status = store_copy_to(&catalogue->store, output->draft, path, error);
    return stipple_output_close(&output, 1, status, error);
}
