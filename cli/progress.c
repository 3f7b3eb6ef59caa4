/* The progress bar on a terminal, and stopping on Ctrl-C. */
#include "cli/progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 24
};
static const double redraw_seconds = 0.15;

static atomic_bool is_interrupted;
static struct {
    char stage[32];
    double began;
    double drawn;
    atomic_bool is_visible; /* any thread can say that it waits for a lock */
} bar;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void draw(uint64_t done, uint64_t total, double elapsed)
{
    fprintf(stderr, "\r\033[K%s ", bar.stage);
    if (total == 0) {
        fprintf(stderr, "%llu", (unsigned long long)done);
    } else {
        const double share = done < total ? (double)done / (double)total : 1;
        fputc('[', stderr);
        for (int i = 0; i < BAR_WIDTH; i++)
            fputc(i < share * BAR_WIDTH ? '#' : ' ', stderr);
        fprintf(stderr, "] %llu/%llu", (unsigned long long)done, (unsigned long long)total);
        if (done > 0) {
            const long long left = (long long)(elapsed * (1 - share) / share + 0.5);
            fprintf(stderr, ", %lld:%02lld:%02lld left", left / 3600, left / 60 % 60, left % 60);
        }
    }
    fflush(stderr);
    bar.is_visible = true;
}

bool progress_show(void *unused, const char *stage, uint64_t done, uint64_t total)
{
    (void)unused;
    const double now = seconds_now();
    if (strncmp(stage, bar.stage, sizeof bar.stage - 1) != 0) {
        snprintf(bar.stage, sizeof bar.stage, "%s", stage);
        bar.began = bar.drawn = now;
    }
    if (now - bar.drawn >= redraw_seconds) {
        bar.drawn = now;
        if (isatty(STDERR_FILENO))
            draw(done, total, now - bar.began);
    }
    if (total > 0 && done >= total)
        progress_clear();
    return !is_interrupted;
}

void progress_clear(void)
{
    if (!bar.is_visible)
        return;
    fputs("\r\033[K", stderr);
    fflush(stderr);
    bar.is_visible = false;
}

static void note_interrupt(int signal)
{
    (void)signal;
    is_interrupted = true;
}

void interrupt_catch(void)
{
    const struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool interrupt_seen(void)
{
    return is_interrupted;
}
