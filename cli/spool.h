/* Standard output and error that never keep a catalogue locked while their reader is slow. */
#ifndef STIPPLE_CLI_SPOOL_H
#define STIPPLE_CLI_SPOOL_H

#include <stipple/catalogue.h>

/* Replaces stdout and stderr, unless they are files. Call it before anything is written. */
void spool_start(void);

/* Output is set aside while this catalogue holds a lock. NULL before it is closed. */
void spool_watch(const stipple_catalogue *catalogue);

/* As fflush(stdout), and waits for what was set aside to be taken, unless a lock is held. */
int spool_flush(void);

#endif
