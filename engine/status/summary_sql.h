/* Counts of what a catalogue holds. */
#ifndef STIPPLE_STATUS_SUMMARY_SQL_H
#define STIPPLE_STATUS_SUMMARY_SQL_H

#include "db/store.h"

#include <stipple/upkeep.h>

stipple_status store_summarise(struct store *store, stipple_summary *summary, stipple_error *error);
stipple_status store_tally(struct store *store, stipple_topic topic, stipple_tally_visitor *visit,
                           void *context, stipple_error *error);

#endif
