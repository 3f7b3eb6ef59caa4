/* The progress bar, and stopping on Ctrl-C. */
#ifndef STIPPLE_CLI_PROGRESS_H
#define STIPPLE_CLI_PROGRESS_H

#include <stipple/catalogue.h>

/* A stipple_progress. Draws only on a terminal, and only once the work has taken a moment. */
bool progress_show(void *unused, const char *stage, uint64_t done, uint64_t total);

/* Rubs the bar out, so that something else can be printed. */
void progress_clear(void);

/* From now on, Ctrl-C or SIGTERM makes progress_show stop the work. A second one ends the program. */
void interrupt_catch(void);
bool interrupt_seen(void);

#endif
