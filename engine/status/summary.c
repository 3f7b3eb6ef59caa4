#include "status/summary_sql.h"

#include "db/catalogue.h"
#include "kernels/kernels.h"

stipple_status stipple_summarise(stipple_catalogue *catalogue, stipple_summary *summary, stipple_error *error)
{
    TRY(store_begin_read(&catalogue->store, error));
    return store_end(&catalogue->store, store_summarise(&catalogue->store, summary, error), error);
}

stipple_status stipple_tally(stipple_catalogue *catalogue, stipple_topic topic, stipple_tally_visitor *visit,
                             void *context, stipple_error *error)
{
    return store_tally(&catalogue->store, topic, visit, context, error);
}

const char *stipple_cpu_level(void)
{
    return kernels_get()->level;
}
