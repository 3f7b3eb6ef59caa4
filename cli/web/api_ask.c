/* "What looks like this?", "where else is this?" and "what is this?", of an upload or a catalogued image. */
#include "cli/camera/camera.h"
#include "cli/classify/answers.h"
#include "cli/output.h"
#include "cli/web/api.h"

#include <stipple/search.h>

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MATCHES = 10,
    MOST_MATCHES = 10000
};

/* Gives the id of the image that a GET asks about, or 0 for a POST, which must have a body. */
static stipple_status read_image_id(struct api_call *call, int64_t *image_id, stipple_error *error)
{
    *image_id = 0;
    if (strcmp(call->request->method, "POST") == 0)
        return call->request->body_size > 0
                   ? STIPPLE_OK
                   : FAIL(error, STIPPLE_INVALID, "send the image's bytes as the body");
    TRY(api_number(call, "image", INT64_MAX, image_id, error));
    return *image_id ? STIPPLE_OK : FAIL(error, STIPPLE_INVALID, "give an 'image' id, or POST a picture");
}

static stipple_status describe_upload(const struct http_request *request, const stipple_describer *describer,
                                      void *vector, stipple_error *error)
{
    stipple_picture *picture;
    stipple_status status = stipple_picture_decode(request->body, request->body_size, &picture, error);
    if (status == STIPPLE_OK)
        status = stipple_describe(describer, picture, vector, error);
    stipple_picture_destroy(picture);
    return status;
}

static json_t *query_name(const struct api_call *call)
{
    const char *name = http_parameter(call->request, "name");
    return json_text(name ? name : "-");
}

stipple_status api_similar(struct api_call *call, stipple_error *error)
{
    const char *kind = http_parameter(call->request, "descriptor");
    int64_t k = DEFAULT_MATCHES, image_id = 0;
    stipple_describer *describer = NULL;
    void *vector = NULL;
    stipple_status status = api_number(call, "k", MOST_MATCHES, &k, error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(call->catalogue, kind, &describer, error);
    if (status == STIPPLE_OK)
        status = read_image_id(call, &image_id, error);
    if (status == STIPPLE_OK) {
        const stipple_kind *shape = stipple_describer_kind(describer);
        vector = or_exit(calloc(1, shape->size));
        status = image_id ? stipple_image_vector(call->catalogue, image_id, shape->name, vector, error)
                          : describe_upload(call->request, describer, vector, error);
    }

    const stipple_filter filter = {.label = http_parameter(call->request, "label")};
    const stipple_search search = {
        .kind = kind, .vectors = vector, .count = 1, .k = (size_t)k, .filter = &filter};
    json_object_set_new(call->result, "query", query_name(call));
    struct match_list matches = {0};
    if (status == STIPPLE_OK)
        status = stipple_search_photos(call->catalogue, &search, matches_gather, &matches, error);
    json_object_set_new(call->result, "matches", matches_json(&matches));
    matches_release(&matches);
    stipple_describer_destroy(describer);
    free(vector);
    return status;
}

stipple_status api_find(struct api_call *call, stipple_error *error)
{
    const char *crop = http_parameter(call->request, "crop");
    const stipple_filter filter = {.label = http_parameter(call->request, "label")};
    stipple_find_options options = {.filter = &filter};
    int64_t k = 0, image_id;
    TRY(api_number(call, "k", MOST_MATCHES, &k, error));
    TRY(read_image_id(call, &image_id, error));
    if (crop && !crop_parse(crop, &options.crop))
        return FAIL(error, STIPPLE_INVALID, "'crop' takes X,Y,W,H, such as 160,120,320,240");
    options.k = (size_t)k;
    struct match_list matches = {0};
    const stipple_status status = stipple_find(call->catalogue, call->request->body, call->request->body_size,
                                               &options, findings_gather, &matches, error);
    json_object_set_new(call->result, "query", query_name(call));
    json_object_set_new(call->result, "matches", matches_json(&matches));
    matches_release(&matches);
    return status;
}

stipple_status api_classify(struct api_call *call, stipple_error *error)
{
    const char *model = http_parameter(call->request, "model");
    int64_t image_id;
    TRY(session_use_model(call->session, model ? model : STIPPLE_DEFAULT_MODEL, error));
    TRY(read_image_id(call, &image_id, error));
    const stipple_recogniser *recogniser = call->session->recogniser;
    const stipple_frame upload = {.bytes = call->request->body, .size = call->request->body_size};
    stipple_recognition recognition;
    TRY(image_id ? stipple_recognise_image(recogniser, image_id, &recognition, error)
                 : stipple_recognise_frame(recogniser, &upload, &recognition, error));
    json_object_set_new(call->result, "path", query_name(call));
    struct answer answer;
    const stipple_status status = answer_look_up(&answer, call->catalogue, &recognition, error);
    answer_json(call->result, &answer);
    answer_release(&answer);
    return status;
}
