/* Teaching objects and backgrounds. What is learnt counts at once, with no training. */
#ifndef STIPPLE_LEARN_H
#define STIPPLE_LEARN_H

#include <stipple/scene.h>

/* Told of each file or frame that is skipped because it cannot be read. The message names it. */
typedef void stipple_skip_visitor(void *context, const char *message);

typedef struct stipple_learn_options {
    const char *label; /* NULL learns a background, in place of any of the same place */
    stipple_scene_options scene;
    size_t frames;  /* of a stream. 0 is 20 for a background, 30 from a live source, and otherwise 1,000 */
    double seconds; /* from a stream's first frame; 0 sets no limit */
    stipple_skip_visitor *skip; /* may be NULL */
    void *skip_context;
} stipple_learn_options;

/* Of files or frames. Filled in even after a failure, when `learnt` is what was saved. */
typedef struct stipple_learn_counts {
    size_t learnt;
    size_t elsewhere; /* of those, the ones taken whole because they show none of the backgrounds */
    size_t warm_up;
    size_t repeated; /* too like one that was learnt */
    size_t empty;
    size_t unreadable;
    int64_t capture_id; /* 0 if no frame or cut-out was stored */
    bool ran_out_of_time;
    size_t left_out; /* examples that the default model's condition, labels or sources do not pick */
    size_t labelled_otherwise; /* photos that have another label too */
} stipple_learn_counts;

/*
 * Skips the camera's warm-up, keeps distinct frames, and commits them in batches. If the catalogue's progress
 * function asks to stop, what was gathered is saved. Having nothing to learn is no failure.
 */
STIPPLE_API stipple_status stipple_learn_stream(stipple_catalogue *catalogue, stipple_stream *stream,
                                                const stipple_learn_options *options,
                                                stipple_learn_counts *counts, stipple_error *error);

/* Learns pictures that are in memory, as one capture. */
STIPPLE_API stipple_status stipple_learn_frames(stipple_catalogue *catalogue, const stipple_frame *frames,
                                                size_t count, const stipple_learn_options *options,
                                                stipple_learn_counts *counts, stipple_error *error);

/*
 * Indexes files and folders, and labels their photos. Where only a crop or an object counts, that is stored
 * and labelled instead. A background is learnt from files alone, and they are not indexed.
 */
STIPPLE_API stipple_status stipple_learn_files(stipple_catalogue *catalogue, const char *const *paths,
                                               size_t count, const stipple_learn_options *options,
                                               stipple_learn_counts *counts, stipple_error *error);

STIPPLE_API stipple_status stipple_backgrounds_forget(stipple_catalogue *catalogue, size_t *count,
                                                      stipple_error *error);

#endif
