/* "What looks like this?" and "what is this?", of an uploaded picture or a catalogued image. */
#include "cli/output.h"
#include "cli/web/api.h"

#include <stipple/search.h>

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MATCHES = 10,
    MOST_MATCHES = 10000
};

static bool is_upload(const struct api_call *call)
{
    return strcmp(call->request->method, "POST") == 0;
}

/* Fetches the stored vector that a GET asks about. For a POST, it only checks that there is a body. */
static stipple_status prepare_vector(struct api_call *call, const stipple_kind *kind, void **vector,
                                     stipple_error *error)
{
    *vector = or_exit(calloc(1, kind->size));
    if (is_upload(call))
        return call->request->body_size > 0
                   ? STIPPLE_OK
                   : FAIL(error, STIPPLE_INVALID, "send the image's bytes as the body");

    int64_t image_id = 0;
    const stipple_status status = api_number(call, "image", INT64_MAX, &image_id, error);
    if (status == STIPPLE_OK && image_id == 0)
        return FAIL(error, STIPPLE_INVALID, "give an 'image' id, or POST a picture");
    return status == STIPPLE_OK ? stipple_image_vector(call->catalogue, image_id, kind->name, *vector, error)
                                : status;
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

static stipple_status add_match(void *matches, size_t query, const stipple_photo *photo, double distance,
                                stipple_error *error)
{
    (void)query, (void)error;
    json_array_append_new(matches, json_match(photo, distance));
    return STIPPLE_OK;
}

stipple_status api_similar(struct api_call *call, stipple_error *error)
{
    const char *kind = http_parameter(call->request, "descriptor");
    int64_t k = DEFAULT_MATCHES;
    stipple_describer *describer = NULL;
    void *vector = NULL;
    stipple_status status = api_number(call, "k", MOST_MATCHES, &k, error);
    if (status == STIPPLE_OK)
        status = stipple_describer_create(call->catalogue, kind, &describer, error);
    if (status == STIPPLE_OK)
        status = prepare_vector(call, stipple_describer_kind(describer), &vector, error);
    if (status == STIPPLE_OK && is_upload(call))
        status = describe_upload(call->request, describer, vector, error);

    const stipple_filter filter = {.label = http_parameter(call->request, "label")};
    const stipple_search search = {
        .kind = kind, .vectors = vector, .count = 1, .k = (size_t)k, .filter = &filter};
    json_object_set_new(call->result, "query", query_name(call));
    if (status == STIPPLE_OK)
        status =
            stipple_search_photos(call->catalogue, &search, add_match, api_add_list(call, "matches"), error);
    stipple_describer_destroy(describer);
    free(vector);
    return status;
}

stipple_status api_classify(struct api_call *call, stipple_error *error)
{
    const char *model = http_parameter(call->request, "model");
    const struct recogniser *recogniser = &call->session->recogniser;
    const stipple_frame upload = {.bytes = call->request->body, .size = call->request->body_size};
    struct recognition recognition = {0};
    void *vector = NULL;
    stipple_status status = session_use_model(call->session, model ? model : STIPPLE_DEFAULT_MODEL, error);
    if (status == STIPPLE_OK)
        status = prepare_vector(call, stipple_classifier_kind(recogniser->classifier), &vector, error);
    if (status == STIPPLE_OK && is_upload(call))
        status = stipple_scene_describe(recogniser->scene, recogniser->describer, &upload, vector,
                                        &recognition.sighting, error);
    if (status == STIPPLE_OK)
        status = stipple_classify(recogniser->classifier, vector, 1, 1, &recognition.answer, error);
    if (status == STIPPLE_OK)
        stipple_scene_settle(recogniser->scene, &recognition.sighting, &recognition.answer);

    json_object_set_new(call->result, "path", query_name(call));
    if (status == STIPPLE_OK)
        status = recogniser_add_json(recogniser, call->result, &recognition, error);
    free(vector);
    return status;
}
