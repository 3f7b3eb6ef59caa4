/*
 * Colour management through lcms2.
 *
 * Nearly every photo's profile is three tone curves and a matrix (ICC.1:2010, annex F.3). lcms2 takes
 * milliseconds to set up a transform, far longer than a small image takes to convert, so for those profiles
 * it only supplies the curves and the matrix, which are applied here.
 */
#include "codec/format.h"

#include <errno.h>
#include <lcms2_plugin.h>
#include <math.h>
#include <pthread.h>

enum {
    LEVELS = 256,
    LINEAR_BITS = 14,
    LINEAR_ONE = 1 << LINEAR_BITS,
    MATRIX_BITS = 12,
    MATRIX_ONE = 1 << MATRIX_BITS,
    MATRIX_MOST = 8, /* far above real profiles, and low enough that sums cannot overflow */
    SAME_MATRIX = MATRIX_ONE / 100,
    SAME_LEVEL = 2
};

/* sRGB's tone curve as ICC's fourth kind of formula, and its matrix from XYZ under D50. */
static const double srgb_curve[] = {2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
static const double xyz_to_srgb[3][3] = {
    {3.13386, -1.61687, -0.49061}, {-0.97877, 1.91614, 0.03345}, {0.07195, -0.22899, 1.40524}};

static const cmsTagSignature colorant_tags[] = {cmsSigRedColorantTag, cmsSigGreenColorantTag,
                                                cmsSigBlueColorantTag};

struct matrix_shaper {
    int32_t linear[3][LEVELS];
    int32_t matrix[3][3];
    uint8_t encoded[LINEAR_ONE + 1];
};

/*
 * lcms2 crashes if it cannot allocate a profile's mutex. No profile here is shared between threads, so ours
 * are made in a context whose mutexes do nothing.
 */
static cmsContext context_without_locks;

static void *create_no_mutex(cmsContext context)
{
    (void)context;
    return NULL;
}

static cmsBool lock_nothing(cmsContext context, void *mutex)
{
    (void)context, (void)mutex;
    return TRUE;
}

static void release_nothing(cmsContext context, void *mutex)
{
    (void)context, (void)mutex;
}

static void create_context(void)
{
    cmsPluginMutex plugin = {{cmsPluginMagicNumber, 2060, cmsPluginMutexSig, NULL},
                             create_no_mutex,
                             release_nothing,
                             lock_nothing,
                             release_nothing};
    context_without_locks = cmsCreateContext(&plugin, NULL);
}

static cmsContext own_context(void)
{
    static pthread_once_t created = PTHREAD_ONCE_INIT;
    pthread_once(&created, create_context);
    return context_without_locks;
}

/* NaN gives `least`. */
static int32_t to_fixed(double value, double least, double most, int32_t one)
{
    return (int32_t)lrint(fmin(fmax(value, least), most) * one);
}

static void fill_encoding(uint8_t *encoded)
{
    for (size_t level = 0, start = 0; level < LEVELS; level++) {
        const double top = ((double)level + 0.5) / (LEVELS - 1);
        const double linear = top < srgb_curve[4] ? top * srgb_curve[3]
                                                  : pow(top * srgb_curve[1] + srgb_curve[2], srgb_curve[0]);
        const size_t end = size_min((size_t)(linear * LINEAR_ONE), LINEAR_ONE) + 1;
        memset(encoded + start, (int)level, end - start);
        start = end;
    }
}

static bool read_shaper(cmsHPROFILE profile, struct matrix_shaper *shaper)
{
    static const cmsTagSignature curves[] = {cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
    const bool is_grey = cmsGetColorSpace(profile) == cmsSigGrayData;
    if (!cmsIsMatrixShaper(profile) || cmsGetPCS(profile) != cmsSigXYZData)
        return false;
    for (size_t from = 0; from < 3; from++) {
        const cmsToneCurve *curve = cmsReadTag(profile, is_grey ? cmsSigGrayTRCTag : curves[from]);
        const cmsCIEXYZ *xyz = is_grey ? NULL : cmsReadTag(profile, colorant_tags[from]);
        if (!curve || (!is_grey && !xyz))
            return false;
        for (size_t level = 0; level < LEVELS; level++)
            shaper->linear[from][level] =
                to_fixed(cmsEvalToneCurveFloat(curve, (float)level / (LEVELS - 1)), 0, 1, LINEAR_ONE);
        for (size_t to = 0; to < 3; to++) {
            const double *row = xyz_to_srgb[to];
            const double share = xyz ? row[0] * xyz->X + row[1] * xyz->Y + row[2] * xyz->Z : to == from;
            shaper->matrix[to][from] = to_fixed(share, -MATRIX_MOST, MATRIX_MOST, MATRIX_ONE);
        }
    }
    fill_encoding(shaper->encoded);
    return true;
}

static bool is_srgb(const struct matrix_shaper *shaper)
{
    for (size_t from = 0; from < 3; from++) {
        for (size_t to = 0; to < 3; to++)
            if (abs(shaper->matrix[to][from] - (to == from) * MATRIX_ONE) > SAME_MATRIX)
                return false;
        for (int level = 0; level < LEVELS; level++)
            if (abs(shaper->encoded[shaper->linear[from][level]] - level) > SAME_LEVEL)
                return false;
    }
    return true;
}

static void apply_shaper(const struct matrix_shaper *restrict shaper, uint8_t *restrict rgb, size_t count)
{
    for (; count > 0; count--, rgb += 3) {
        const int32_t red = shaper->linear[0][rgb[0]], green = shaper->linear[1][rgb[1]],
                      blue = shaper->linear[2][rgb[2]];
        for (size_t to = 0; to < 3; to++) {
            const int32_t *row = shaper->matrix[to];
            const int32_t sum = row[0] * red + row[1] * green + row[2] * blue + MATRIX_ONE / 2;
            rgb[to] = shaper->encoded[size_min((size_t)(sum > 0 ? sum : 0) >> MATRIX_BITS, LINEAR_ONE)];
        }
    }
}

/* Closes `profile`, which may be NULL. A coarse table is quick to make, and close enough. */
static cmsHTRANSFORM make_transform(cmsHPROFILE profile, cmsUInt32Number layout)
{
    cmsHPROFILE srgb = profile ? cmsCreate_sRGBProfileTHR(own_context()) : NULL;
    cmsHTRANSFORM transform = srgb ? cmsCreateTransform(profile, layout, srgb, TYPE_RGB_8, INTENT_PERCEPTUAL,
                                                        cmsFLAGS_LOWRESPRECALC)
                                   : NULL;
    cmsCloseProfile(srgb);
    cmsCloseProfile(profile);
    return transform;
}

/*
 * lcms2 gives no cause for a failure, so errno, cleared beforehand, tells lack of memory from a broken
 * profile.
 */
static stipple_status fail_if_short_of_memory(stipple_error *error)
{
    return errno == ENOMEM ? FAIL_NO_MEMORY(error) : STIPPLE_OK;
}

/* Closes `profile`, which may be NULL. */
static stipple_status apply(cmsHPROFILE profile, struct image *image, stipple_error *error)
{
    const uint32_t count = image->width * image->height;
    struct matrix_shaper shaper;
    if (profile && read_shaper(profile, &shaper)) {
        cmsCloseProfile(profile);
        if (!is_srgb(&shaper))
            apply_shaper(&shaper, image->rgb, count);
        return STIPPLE_OK;
    }
    if (errno == ENOMEM) {
        cmsCloseProfile(profile);
        return FAIL_NO_MEMORY(error);
    }
    cmsHTRANSFORM transform = make_transform(profile, TYPE_RGB_8);
    if (!transform)
        return fail_if_short_of_memory(error);
    cmsDoTransform(transform, image->rgb, image->rgb, count);
    cmsDeleteTransform(transform);
    return STIPPLE_OK;
}

static cmsHPROFILE open_profile(struct span profile)
{
    errno = 0;
    return profile.size
               ? cmsOpenProfileFromMemTHR(own_context(), profile.bytes, (cmsUInt32Number)profile.size)
               : NULL;
}

stipple_status colour_apply_profile(struct span profile, struct image *image, stipple_error *error)
{
    return apply(open_profile(profile), image, error);
}

bool colour_read_colorants(struct span profile, double colorants[9])
{
    cmsHPROFILE opened = open_profile(profile);
    size_t count = 0;
    for (const cmsCIEXYZ *xyz; opened && count < 9 && (xyz = cmsReadTag(opened, colorant_tags[count / 3]));) {
        colorants[count++] = xyz->X;
        colorants[count++] = xyz->Y;
        colorants[count++] = xyz->Z;
    }
    cmsCloseProfile(opened);
    return count == 9;
}

stipple_status colour_apply_primaries(const float xy[4][2], struct image *image, stipple_error *error)
{
    const cmsCIExyYTRIPLE primaries = {
        {xy[0][0], xy[0][1], 1}, {xy[1][0], xy[1][1], 1}, {xy[2][0], xy[2][1], 1}};
    const cmsCIExyY white = {xy[3][0], xy[3][1], 1};
    cmsToneCurve *curve = cmsBuildParametricToneCurve(NULL, 4, srgb_curve);
    if (!curve)
        return FAIL_NO_MEMORY(error);
    errno = 0;
    const stipple_status status = apply(
        cmsCreateRGBProfileTHR(own_context(), &white, &primaries, (cmsToneCurve *[]){curve, curve, curve}),
        image, error);
    cmsFreeToneCurve(curve);
    return status;
}

stipple_status cmyk_start(struct span profile, bool inverted, struct cmyk_converter *converter,
                          stipple_error *error)
{
    *converter = (struct cmyk_converter){
        make_transform(open_profile(profile), inverted ? TYPE_CMYK_8_REV : TYPE_CMYK_8), inverted};
    return converter->transform ? STIPPLE_OK : fail_if_short_of_memory(error);
}

void cmyk_convert(const struct cmyk_converter *converter, const uint8_t *cmyk, uint32_t width, uint8_t *rgb)
{
    if (converter->transform) {
        cmsDoTransform(converter->transform, cmyk, rgb, width);
        return;
    }
    const uint8_t flip = converter->inverted ? 0 : 255;
    for (size_t x = 0; x < width; x++, cmyk += 4)
        for (size_t channel = 0; channel < 3; channel++)
            *rgb++ = (uint8_t)(((cmyk[channel] ^ flip) * (cmyk[3] ^ flip) + 127) / 255);
}

void cmyk_release(struct cmyk_converter *converter)
{
    if (converter->transform)
        cmsDeleteTransform(converter->transform);
    *converter = (struct cmyk_converter){0};
}
