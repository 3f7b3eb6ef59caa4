/* What the recogniser answered, as text, as JSON and on a page. */
#include "cli/classify/answers.h"

#include "cli/output.h"
#include "cli/report/report.h"

#include <math.h>

/* Runners-up below this would print as 0%. */
#define LEAST_SHOWN 0.005

/* Of an image's files, the first that is present stands for it, or else the first of all. */
static stipple_status choose_photo(void *context, const stipple_photo *photo, stipple_error *error)
{
    (void)error;
    struct match *example = context;
    if (!example->photo.path || (photo->state == STIPPLE_PRESENT && example->photo.state != STIPPLE_PRESENT))
        match_set_photo(example, photo);
    return STIPPLE_OK;
}

stipple_status answer_look_up(struct answer *answer, stipple_catalogue *catalogue,
                              const stipple_recognition *recognition, stipple_error *error)
{
    *answer = (struct answer){.recognition = recognition};
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < recognition->answer.nearest_count; i++) {
        const struct stipple_example *near = &recognition->answer.nearest[i];
        const stipple_filter filter = {.image_ids = &near->image_id, .image_count = 1};
        answer->examples[i] = (struct match){.photo.image_id = near->image_id, .distance = near->distance};
        if (status == STIPPLE_OK)
            status = stipple_photos_each(catalogue, &filter, choose_photo, &answer->examples[i], error);
    }
    return status;
}

void answer_release(struct answer *answer)
{
    for (size_t i = 0; i < STIPPLE_MOST_NEAREST; i++)
        match_release(&answer->examples[i]);
}

/* How many of the candidates a person is shown. */
static size_t shown_candidates(const stipple_answer *answer)
{
    size_t count = answer->candidate_count > 0;
    while (count < answer->candidate_count && answer->candidates[count].confidence >= LEAST_SHOWN)
        count++;
    return count;
}

/* The first object of the answer's label goes without saying. */
static void print_other_objects(const stipple_recognition *recognition)
{
    const char *said = recognition->answer.label, *separator = said ? "; also " : "; in view: ";
    for (size_t i = 0; i < recognition->object_count; i++) {
        const stipple_object *object = &recognition->objects[i];
        if (object->label == said) {
            said = NULL;
            continue;
        }
        fputs(separator, stdout);
        separator = ", ";
        print_text(stdout, object->label);
        printf(" (%.0f%%)", 100 * object->confidence);
    }
}

void answer_print_line(const char *name, const stipple_recognition *recognition)
{
    const stipple_answer *answer = &recognition->answer;
    const bool is_empty = recognition->sighting.sight == STIPPLE_EMPTY;
    print_text(stdout, name);
    fputs(is_empty ? ": nothing there" : answer->label ? ": " : ": unknown", stdout);
    for (size_t shown = 0; shown < shown_candidates(answer); shown++) {
        const struct stipple_candidate *candidate = &answer->candidates[shown];
        if (shown > 0 || !answer->label)
            fputs(shown > 0 ? ", or " : "; most like ", stdout);
        print_text(stdout, candidate->label);
        printf(" (%.0f%%)", 100 * candidate->confidence);
    }
    print_other_objects(recognition);
    putchar('\n');
}

void answer_print(const char *name, const struct answer *answer)
{
    const stipple_answer *found = &answer->recognition->answer;
    answer_print_line(name, answer->recognition);
    for (size_t i = 0; i < found->nearest_count; i++) {
        const char *path = answer->examples[i].photo.path;
        printf("  %.4f  ", found->nearest[i].distance);
        print_text(stdout, found->nearest[i].label);
        fputs("  ", stdout);
        print_text(stdout, path ? path : "");
        putchar('\n');
    }
}

static json_t *example_json(const struct stipple_example *near, const stipple_photo *photo)
{
    json_t *example =
        or_exit(json_pack("{so sf so sI}", "path", json_text(photo->path), "distance", near->distance,
                          "label", json_text(near->label), "image_id", (json_int_t)near->image_id));
    if (photo->path)
        json_object_update_new(example, json_pack("{so sb}", "labels", json_labels(photo), "present",
                                                  photo->state == STIPPLE_PRESENT));
    return example;
}

static json_t *objects_json(const stipple_recognition *recognition)
{
    json_t *objects = json_array();
    for (size_t i = 0; i < recognition->object_count; i++) {
        const stipple_object *object = &recognition->objects[i];
        json_array_append_new(objects,
                              json_pack("{so sf so}", "label", json_text(object->label), "confidence",
                                        object->confidence, "corners", json_corners(object->corners)));
    }
    return objects;
}

json_t *answer_json(json_t *object, const struct answer *answer)
{
    const stipple_recognition *recognition = answer->recognition;
    const stipple_answer *found = &recognition->answer;
    json_t *candidates = json_array(), *nearest = json_array();
    for (size_t i = 0; i < found->candidate_count; i++)
        json_array_append_new(candidates, json_pack("{so sf}", "label", json_text(found->candidates[i].label),
                                                    "confidence", found->candidates[i].confidence));
    for (size_t i = 0; i < found->nearest_count; i++)
        json_array_append_new(nearest, example_json(&found->nearest[i], &answer->examples[i].photo));
    json_object_update_new(
        object, or_exit(json_pack("{so so so so}", "label", json_text(found->label), "objects",
                                  objects_json(recognition), "candidates", candidates, "nearest", nearest)));
    const stipple_sighting *seen = &recognition->sighting;
    if (seen->sight == STIPPLE_EMPTY)
        json_object_set_new(object, "empty", json_true());
    if (seen->sight == STIPPLE_OBJECT)
        json_object_set_new(object, "box",
                            json_pack("{si si si si}", "x", (int)seen->left, "y", (int)seen->top, "width",
                                      (int)seen->width, "height", (int)seen->height));
    return object;
}

/* In the middle of the part of the outline that is in the picture. */
static void report_label(struct report *report, const stipple_recognition *recognition,
                         const stipple_object *object)
{
    double x = 0, y = 0;
    for (size_t i = 0; i < 4; i++) {
        x += fmin(fmax(object->corners[i].x, 0), recognition->width) / 4;
        y += fmin(fmax(object->corners[i].y, 0), recognition->height) / 4;
    }
    report_printf(report, "<text x=\"%.1f\" y=\"%.1f\">", x, y);
    report_write(report, "{}", object->label);
    report_printf(report, "<tspan x=\"%.1f\" dy=\"1.2em\">%.0f%%</tspan></text>", x,
                  100 * object->confidence);
}

/* Begins a card whose picture is large, and has the objects drawn over it. */
static void begin_outlined_card(struct report *report, const char *path,
                                const stipple_recognition *recognition)
{
    const unsigned width = recognition->width, height = recognition->height;
    report_printf(
        report,
        "<section class=\"card query outlined\">\n<figure><div class=\"scene\" style=\"--shape: %u / %u\">",
        width, height);
    report_large_file(report, path);
    report_printf(report, "<svg viewBox=\"0 0 %u %u\" font-size=\"%.1f\">", width, height,
                  fmax(width, height) / 40);
    for (size_t i = 0; i < recognition->object_count; i++)
        report_outline(report, recognition->objects[i].corners);
    for (size_t i = 0; i < recognition->object_count; i++)
        report_label(report, recognition, &recognition->objects[i]);
    report_write(report, "</svg></div>");
    query_card_caption(report, path);
}

void answer_report(struct report *report, const char *path, const struct answer *answer)
{
    const stipple_recognition *recognition = answer->recognition;
    const stipple_answer *found = &recognition->answer;
    const bool is_empty = recognition->sighting.sight == STIPPLE_EMPTY;
    if (recognition->object_count > 0)
        begin_outlined_card(report, path, recognition);
    else
        query_card_begin(report, path);
    report_write(report, "<h2 class=\"{}\">{}</h2><p class=\"candidates\">", found->label ? "good" : "",
                 found->label ? found->label
                 : is_empty   ? "Nothing there"
                              : "Unknown");
    for (size_t i = 0; i < shown_candidates(found); i++) {
        report_write(report, "<span>{}", found->candidates[i].label);
        report_printf(report, " <b>%.0f%%</b></span>", 100 * found->candidates[i].confidence);
    }
    report_write(report, "</p>\n");
    query_card_end(report, found->nearest_count ? "Nearest examples" : "Nothing to compare it with",
                   answer->examples, found->nearest_count);
}
