/*
 * Times each stage of the papers' descriptors, beside libjpeg-turbo's decoding of the same files.
 *
 *     bench_stages FILE...      JPEG files of 128x128
 *
 * Prints a stage a line: its name, a tab, and its mean seconds for one picture in the best of several rounds.
 */
#include "base/file.h"
#include "base/memory.h"
#include "descriptors/pca_bow/pca_bow.h"
#include "descriptors/sdpf/sdpf.h"

#include <stdio.h>
#include <time.h>

#include <jpeglib.h>

enum {
    ROUNDS = 3,
    MOST_STAGES = 16
};

struct stopwatch {
    double last;
    size_t stage;
    const char *names[MOST_STAGES];
    double totals[MOST_STAGES];
};

static uint8_t rgb[3 * PCA_AREA + 4];

/* libjpeg-turbo is slower to write aligned rows. */
static const struct image square = {SQUARE_SIDE, SQUARE_SIDE, rgb + 4};
static _Alignas(64) struct pca_vocabulary vocabulary;
static int8_t vector[PCA_WORDS];

/* Ends a stage, or with NULL only starts the next. */
static void lap(struct stopwatch *watch, const char *name)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + (double)time.tv_nsec / 1e9;
    if (name) {
        watch->names[watch->stage] = name;
        watch->totals[watch->stage++] += now - watch->last;
    }
    watch->last = now;
}

static void decode_square(const struct buffer *file)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file->bytes, file->size);
    jpeg_read_header(&jpeg, TRUE);
    if (jpeg.image_width != SQUARE_SIDE || jpeg.image_height != SQUARE_SIDE || jpeg.num_components != 3)
        exit(2);
    jpeg_start_decompress(&jpeg);
    for (uint8_t *row = square.rgb; jpeg.output_scanline < SQUARE_SIDE; row += 3 * SQUARE_SIDE)
        jpeg_read_scanlines(&jpeg, &row, 1);
    jpeg_destroy_decompress(&jpeg);
}

static void time_sdpf(struct stopwatch *watch, struct sdpf_stages *stages)
{
    const struct kernels *kernels = kernels_get();
    kernels->sdpf_dither->dither(square.rgb, &sdpf_dither_shares, stages->colours);
    lap(watch, "dither");
    kernels->sdpf->sort_patterns(stages->colours, &stages->patterns);
    lap(watch, "sort");
    kernels->sdpf->hessian(&stages->patterns, &stages->dissimilarities, stages->strengths);
    lap(watch, "hessian");
    const size_t count = kernels->sdpf->suppress(stages->strengths, stages->places);
    lap(watch, "suppress");
    stages->frame = sdpf_find_frame(stages->places, count);
    lap(watch, "frame");
    sdpf_count_votes(&stages->frame, stages->places, &stages->patterns, stages->counts);
    kernels->sdpf->root_shares(stages->counts, SDPF_LENGTH, 4 * size_max(count, 1), DESCRIPTOR_SCALE, vector);
    lap(watch, "histogram");
}

static void time_picture(struct stopwatch *watch, const struct buffer *file, void *scratch)
{
    const struct descriptor *const whole[] = {&sdpf_descriptor, &sdpf2_descriptor, &pca_bow_descriptor,
                                              &pca_bow_dog_descriptor};
    watch->stage = 0;
    lap(watch, NULL);
    decode_square(file);
    lap(watch, "decode");
    time_sdpf(watch, scratch);
    for (size_t i = 0; i < COUNT_OF(whole); i++) {
        whole[i]->describe(&(struct descriptor_batch){&vocabulary, &square, 1, scratch, vector}, NULL);
        lap(watch, whole[i]->name);
    }
}

int main(int argc, char **argv)
{
    /* The search takes as long whatever the words are, so the vocabulary is left empty. */
    void *scratch = descriptor_memory(sdpf2_descriptor.scratch_size + pca_bow_descriptor.scratch_size);
    struct buffer file = {0};
    struct stopwatch watches[ROUNDS] = {0};
    for (size_t round = 0; round < ROUNDS; round++)
        for (int i = 1; i < argc; i++) {
            if (!scratch || file_read(argv[i], 1 << 20, &file, NULL) != STIPPLE_OK)
                exit(1);
            time_picture(&watches[round], &file, scratch);
        }
    for (size_t stage = 0; stage < watches[0].stage; stage++) {
        double best = watches[0].totals[stage];
        for (size_t round = 1; round < ROUNDS; round++)
            best = watches[round].totals[stage] < best ? watches[round].totals[stage] : best;
        printf("%s\t%g\n", watches[0].names[stage], best / (argc - 1));
    }
    buffer_release(&file);
    free(scratch);
    return 0;
}
