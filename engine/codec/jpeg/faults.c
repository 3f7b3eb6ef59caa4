#include "codec/jpeg/faults.h"

#include "codec/jpeg/segments.h"

stipple_status faults_cut_short(stipple_error *error)
{
    return FAIL(error, STIPPLE_DAMAGED, "the JPEG is truncated: the file ends before the picture does");
}

static stipple_status explain(j_common_ptr jpeg, const struct faults *faults)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY || jpeg->err->msg_code == JERR_NO_BACKING_STORE)
        return FAIL_NO_MEMORY(faults->error);
    if (!jpeg->is_decompressor)
        return FAIL(faults->error, STIPPLE_INVALID, "cannot write a JPEG: %s", message);
    if (faults->ran_out)
        return faults_cut_short(faults->error);
    if (jpeg->err->msg_code == JERR_SOF_UNSUPPORTED && jpeg->err->msg_parm.i[0] == MARKER_LOSSLESS_FRAME)
        return FAIL(faults->error, STIPPLE_UNSUPPORTED, "a lossless JPEG needs a build with libjpeg-turbo 3");
    switch (jpeg->err->msg_code) {
    case JERR_IMAGE_TOO_BIG:
        return FAIL(faults->error, STIPPLE_TOO_LARGE, "the JPEG is past a limit of libjpeg: %s", message);
    case JERR_NOTIMPL:
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
#if JPEG_LIB_VERSION < 70
    case JERR_ARITH_NOTIMPL:
#endif
    case JERR_CONVERSION_NOTIMPL:
    case JERR_FRACT_SAMPLE_NOTIMPL:
        return FAIL(faults->error, STIPPLE_UNSUPPORTED, "unsupported kind of JPEG: %s", message);
    default:
        return FAIL(faults->error, STIPPLE_DAMAGED, "damaged JPEG: %s", message);
    }
}

static void escape(j_common_ptr jpeg)
{
    struct faults *faults = (struct faults *)jpeg->err;
    faults->status = explain(jpeg, faults);
    longjmp(faults->escape, 1);
}

/* Running out of bytes is harmless until a block needs them, which is a warning of its own. */
static void hear_warning(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    (void)level;
    if (code == JWRN_JPEG_EOF)
        ((struct faults *)jpeg->err)->ran_out = true;
    if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_ARITH_BAD_CODE)
        escape(jpeg);
}

struct jpeg_error_mgr *faults_start(struct faults *faults, stipple_error *error)
{
    jpeg_std_error(&faults->manager);
    faults->manager.error_exit = escape;
    faults->manager.emit_message = hear_warning;
    faults->error = error;
    faults->ran_out = false;
    return &faults->manager;
}
