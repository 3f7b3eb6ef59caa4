/* Turns libjpeg's errors, and the warnings that mean lost pixels, into a status and a longjmp. */
#ifndef STIPPLE_CODEC_JPEG_FAULTS_H
#define STIPPLE_CODEC_JPEG_FAULTS_H

#include "common/error.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

struct faults {
    struct jpeg_error_mgr manager;
    jmp_buf escape; /* for the caller to set */
    stipple_status status;
    stipple_error *error;
    bool ran_out; /* the file ended before its end marker */
};

/* Gives the value for a libjpeg object's `err`. */
struct jpeg_error_mgr *faults_start(struct faults *faults, stipple_error *error);

stipple_status faults_cut_short(stipple_error *error);

#endif
