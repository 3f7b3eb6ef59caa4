/* The server's entry point, which is built only where libmicrohttpd is found. */
#ifndef STIPPLE_CLI_WEB_SERVE_H
#define STIPPLE_CLI_WEB_SERVE_H

#include "cli/command.h"

/* Runs `stipple serve` until Ctrl-C. */
enum exit_status serve(const struct invocation *call);

#endif
