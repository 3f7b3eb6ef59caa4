/* `dupes --bursts`. */
#ifndef STIPPLE_CLI_BURSTS_H
#define STIPPLE_CLI_BURSTS_H

#include "cli/command.h"

enum exit_status bursts_run(const struct invocation *call);

#endif
