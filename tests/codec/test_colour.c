/* ICC profiles, against lcms2's own unoptimised transforms. */
#include "codec/format.h"
#include "decoding.h"

#include <lcms2.h>

static const float display_p3[4][2] = {{0.68f, 0.32f}, {0.265f, 0.69f}, {0.15f, 0.06f}, {0.3127f, 0.329f}};

/* Closes the profile. */
static struct buffer saved(cmsHPROFILE profile)
{
    struct buffer bytes = {0};
    cmsUInt32Number size;
    assert_true(cmsSaveProfileToMem(profile, NULL, &size));
    assert_ok(buffer_reserve(&bytes, size, NULL));
    assert_true(cmsSaveProfileToMem(profile, bytes.bytes, &size));
    bytes.size = size;
    cmsCloseProfile(profile);
    return bytes;
}

static cmsHPROFILE wide_profile(cmsToneCurve *curve)
{
    const cmsCIExyYTRIPLE primaries = {{0.68, 0.32, 1}, {0.265, 0.69, 1}, {0.15, 0.06, 1}};
    return cmsCreateRGBProfile(&(cmsCIExyY){0.3127, 0.329, 1}, &primaries,
                               (cmsToneCurve *[]){curve, curve, curve});
}

static struct image scene_stored_in(cmsHPROFILE profile)
{
    struct image image = pictures_scene(1, 160, 120);
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform =
        cmsCreateTransform(srgb, TYPE_RGB_8, profile, TYPE_RGB_8, INTENT_PERCEPTUAL, cmsFLAGS_NOOPTIMIZE);
    cmsDoTransform(transform, image.rgb, image.rgb, image.width * image.height);
    cmsDeleteTransform(transform);
    cmsCloseProfile(srgb);
    return image;
}

/* In two pieces, the second first. Releases the profile. */
static void embed(struct buffer *jpeg, struct buffer profile)
{
    for (size_t piece = 0, half = profile.size / 2; piece < 2; piece++) {
        struct buffer payload = {0};
        assert_ok(buffer_append(&payload, piece ? "ICC_PROFILE\0\2\2" : "ICC_PROFILE\0\1\2", 14, NULL));
        assert_ok(
            buffer_append(&payload, profile.bytes + piece * half, piece ? profile.size - half : half, NULL));
        pictures_add_segment(jpeg, 0xe2, payload.bytes, payload.size);
        buffer_release(&payload);
    }
    buffer_release(&profile);
}

static void a_wide_gamut_original_matches_its_srgb_copy(void **state)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, 1.8);
    cmsHPROFILE profile = wide_profile(curve);
    struct image image = scene_stored_in(profile);
    struct buffer original = pictures_jpeg(&image, (struct jpeg_style){.quality = 100});
    struct buffer copy = jpeg_of_scene(1, 160, 120, (struct jpeg_style){.quality = 100});
    assert_true(square_difference(original, copy) > 10);
    embed(&original, saved(profile));
    assert_near(square_difference(original, copy), 0, 1.5);
    struct picture pictures[2];
    assert_ok(codec_decode_detail(original.bytes, original.size, 32, DETAIL_TO_STORE, &pictures[0], NULL));
    assert_ok(codec_decode_detail(copy.bytes, copy.size, 32, DETAIL_TO_STORE, &pictures[1], NULL));
    assert_int_equal(pictures[0].detail.width, image.width);
    assert_near(pictures_difference(&pictures[0].detail, &pictures[1].detail), 0, 2);
    picture_release(&pictures[0]);
    picture_release(&pictures[1]);
    buffer_release(&copy);
    buffer_release(&original);
    image_release(&image);
    cmsFreeToneCurve(curve);
}

static void named_primaries_are_converted(void **state)
{
    cmsHPROFILE srgb = cmsCreate_sRGBProfile(), profile = wide_profile(cmsReadTag(srgb, cmsSigRedTRCTag));
    struct image image = scene_stored_in(profile), expected = pictures_scene(1, 160, 120);
    assert_true(pictures_difference(&image, &expected) > 3);
    assert_ok(colour_apply_primaries(display_p3, &image, NULL));
    assert_near(pictures_difference(&image, &expected), 0, 0.5);
    image_release(&expected);
    image_release(&image);
    cmsCloseProfile(profile);
    cmsCloseProfile(srgb);
}

static void srgb_and_broken_profiles_change_nothing(void **state)
{
    struct image image = pictures_noise(2, 50, 50), expected = pictures_noise(2, 50, 50);
    struct buffer profile = saved(cmsCreate_sRGBProfile());
    for (size_t cut = 0; cut < profile.size; cut += 7)
        assert_ok(colour_apply_profile((struct span){profile.bytes, profile.size - cut}, &image, NULL));
    assert_near(pictures_difference(&image, &expected), 0, 0);
    buffer_release(&profile);
    image_release(&expected);
    image_release(&image);
}

static void a_linear_grey_is_brightened(void **state)
{
    cmsToneCurve *curve = cmsBuildGamma(NULL, 1);
    struct buffer profile = saved(cmsCreateGrayProfile(cmsD50_xyY(), curve));
    struct image image = {1, 1, (uint8_t[]){128, 128, 128}};
    assert_ok(colour_apply_profile(span_of_buffer(&profile), &image, NULL));
    assert_memory_equal(image.rgb, ((uint8_t[]){188, 188, 188}), 3);
    buffer_release(&profile);
    cmsFreeToneCurve(curve);
}

/* A neutral grey whose L* follows the first channel, down for an ink. */
static int sample_lightness(const cmsUInt16Number *in, cmsUInt16Number *out, void *context)
{
    const bool is_ink = *(cmsColorSpaceSignature *)context == cmsSigCmykData;
    cmsFloat2LabEncoded(out, &(cmsCIELab){100.0 * (is_ink ? 65535 - in[0] : in[0]) / 65535, 0, 0});
    return 1;
}

static struct buffer table_profile(cmsColorSpaceSignature space)
{
    cmsHPROFILE profile = cmsCreateProfilePlaceholder(NULL);
    cmsSetProfileVersion(profile, 2.4);
    cmsSetDeviceClass(profile, cmsSigInputClass);
    cmsSetColorSpace(profile, space);
    cmsSetPCS(profile, cmsSigLabData);
    cmsPipeline *pipeline = cmsPipelineAlloc(NULL, cmsChannelsOf(space), 3);
    cmsStage *table = cmsStageAllocCLut16bit(NULL, 2, cmsChannelsOf(space), 3, NULL);
    assert_true(cmsStageSampleCLut16bit(table, sample_lightness, &space, 0));
    assert_true(cmsPipelineInsertStage(pipeline, cmsAT_END, table));
    assert_true(cmsWriteTag(profile, cmsSigAToB0Tag, pipeline));
    cmsPipelineFree(pipeline);
    return saved(profile);
}

/* A fifth of full red, which is four fifths of full cyan, is L* 20, or level 48. */
static void table_profiles_apply_to_rgb_and_cmyk(void **state)
{
    struct image image = pictures_plain(51, 200, 20, 8, 8);
    for (int cmyk = 0; cmyk < 2; cmyk++) {
        struct buffer jpeg = pictures_jpeg(&image, (struct jpeg_style){.quality = 100, .cmyk = cmyk});
        embed(&jpeg, table_profile(cmyk ? cmsSigCmykData : cmsSigRgbData));
        struct picture picture = decoded(jpeg, SQUARE_SIDE);
        for (size_t channel = 0; channel < 3; channel++)
            assert_near(picture.image.rgb[channel], 48, 3);
        image_release(&picture.image);
        buffer_release(&jpeg);
    }
    image_release(&image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wide_gamut_original_matches_its_srgb_copy),
        cmocka_unit_test(named_primaries_are_converted),
        cmocka_unit_test(srgb_and_broken_profiles_change_nothing),
        cmocka_unit_test(a_linear_grey_is_brightened),
        cmocka_unit_test(table_profiles_apply_to_rgb_and_cmyk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
