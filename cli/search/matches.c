/* The photos that were found for a query, as text, as JSON and on a page. */
#include "cli/search/matches.h"

#include "cli/camera/camera.h"
#include "cli/output.h"
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>

bool matches_read_options(const struct invocation *call, int64_t *k, stipple_crop *crop)
{
    if (call->operand_count == 0)
        return !usage_error(call, "name at least one image");
    if (!prints_text(call) && (option_given(call, "paths") || option_given(call, "null")))
        return !usage_error(call, "choose one of --json, --paths and -0");
    return option_integer(call, "count", 1, INT32_MAX, k) && option_crop(call, crop);
}

void match_set_photo(struct match *match, const stipple_photo *photo)
{
    const char **labels = or_exit(calloc(photo->label_count + 1, sizeof *labels));
    for (size_t i = 0; i < photo->label_count; i++)
        labels[i] = utf8_text(photo->labels[i]);
    match_release(match);
    match->photo = (stipple_photo){.image_id = photo->image_id,
                                   .path = or_exit(strdup(photo->path)),
                                   .state = photo->state,
                                   .width = photo->width,
                                   .height = photo->height,
                                   .labels = labels,
                                   .label_count = photo->label_count};
}

void match_release(struct match *match)
{
    for (size_t i = 0; i < match->photo.label_count; i++)
        free((void *)match->photo.labels[i]);
    free((void *)match->photo.labels);
    free((void *)match->photo.path);
    match->photo = (stipple_photo){0};
}

stipple_status matches_gather(void *lists, size_t query, const stipple_photo *photo, double distance,
                              stipple_error *error)
{
    (void)error;
    struct match_list *list = (struct match_list *)lists + query;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 16;
        list->items = or_exit(reallocarray(list->items, list->capacity, sizeof *list->items));
    }
    list->items[list->count] = (struct match){.distance = distance};
    match_set_photo(&list->items[list->count++], photo);
    return STIPPLE_OK;
}

stipple_status findings_gather(void *context, const stipple_photo *photo, const stipple_finding *finding,
                               stipple_error *error)
{
    struct match_list *list = context;
    const stipple_status status = matches_gather(list, 0, photo, 0, error);
    list->items[list->count - 1].is_finding = true;
    list->items[list->count - 1].finding = *finding;
    return status;
}

void matches_release(struct match_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        match_release(&list->items[i]);
    free(list->items);
    *list = (struct match_list){0};
}

static void match_print(const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    if (match->is_finding)
        printf("%5.1f  ", match->finding.score);
    else
        printf("%.4f  ", match->distance);
    print_text(stdout, photo->path);
    for (size_t i = 0; i < photo->label_count; i++) {
        fputs(i == 0 ? "  " : ", ", stdout);
        print_text(stdout, photo->labels[i]);
    }
    if (photo->state != STIPPLE_PRESENT)
        printf("  (%s)", stipple_state_name(photo->state));
    if (match->is_finding && !match->finding.is_verified)
        fputs("  (not verified)", stdout);
    putchar('\n');
}

static json_t *match_json(const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    const stipple_finding *finding = &match->finding;
    json_t *object = or_exit(
        match->is_finding
            ? json_pack("{so sf so}", "path", json_text(photo->path), "score", finding->score, "corners",
                        finding->is_verified ? json_corners(finding->corners) : json_null())
            : json_pack("{so sf}", "path", json_text(photo->path), "distance", match->distance));
    json_object_update_new(object,
                           json_pack("{so sI ss}", "labels", json_labels(photo), "image_id",
                                     (json_int_t)photo->image_id, "state", stipple_state_name(photo->state)));
    return object;
}

json_t *matches_json(const struct match_list *list)
{
    json_t *matches = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(matches, match_json(&list->items[i]));
    return matches;
}

void matches_show(const struct invocation *call, const char *query, const struct match_list *list)
{
    if (call->json)
        print_json(json_pack("{so so}", "query", json_text(query), "matches", matches_json(list)));
    if (!prints_text(call))
        return;
    const bool is_nul_separated = option_given(call, "null");
    const bool is_bare = is_nul_separated || option_given(call, "paths");
    const bool has_heading = !is_bare && call->operand_count > 1;
    if (has_heading) {
        print_text(stdout, query);
        puts(":");
    }
    for (size_t i = 0; i < list->count; i++) {
        if (has_heading)
            fputs("  ", stdout);
        if (is_bare)
            print_path(list->items[i].photo.path, is_nul_separated ? '\0' : '\n');
        else
            match_print(&list->items[i]);
    }
}

/* The drawing is fitted into the same square as the thumbnail, and is cut off at the photo's edges. */
static void write_outlined_image(struct report *report, const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    report_write(report, "<div class=\"scene\" style=\"--shape: 1\">");
    report_image(report, photo->image_id);
    report_printf(report, "<svg viewBox=\"0 0 %u %u\"><svg width=\"%u\" height=\"%u\">", photo->width,
                  photo->height, photo->width, photo->height);
    report_outline(report, match->finding.corners);
    report_write(report, "</svg></svg></div>");
}

static void write_match(struct report *report, const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    report_write(report, "<figure title=\"{}\">", photo->path);
    if (match->finding.is_verified)
        write_outlined_image(report, match);
    else
        report_image(report, photo->image_id);
    report_printf(report, "<figcaption><span><b>%.*f</b>", match->is_finding ? 1 : 3,
                  match->is_finding ? match->finding.score : match->distance);
    for (size_t i = 0; i < photo->label_count; i++)
        report_write(report, i == 0 ? " {}" : ", {}", photo->labels[i]);
    report_write(report, "</span><span class=\"faint\">{}</span></figcaption></figure>\n",
                 report_name(photo->path));
}

static void end_with_gallery(struct report *report, const struct match *matches, size_t count)
{
    report_write(report, "<div class=\"gallery\">\n");
    for (size_t i = 0; i < count; i++)
        write_match(report, &matches[i]);
    report_write(report, "</div></div></section>\n");
}

void query_card_caption(struct report *report, const char *path)
{
    report_write(report, "<figcaption class=\"faint\" title=\"{}\">{}</figcaption></figure>\n<div>", path,
                 report_name(path));
}

void query_card_begin(struct report *report, const char *path)
{
    report_write(report, "<section class=\"card query\">\n<figure>");
    report_file(report, path);
    query_card_caption(report, path);
}

void query_card_end(struct report *report, const char *heading, const struct match *matches, size_t count)
{
    report_write(report, "<h3>{}</h3>", heading);
    end_with_gallery(report, matches, count);
}

void query_show_error(const struct invocation *call, const char *path_key, const char *path,
                      const stipple_error *error)
{
    const struct hinted shown = with_hint(error);
    output_flush();
    say("%s", shown.text);
    if (call->json)
        print_json(json_pack("{so so}", path_key, json_text(path), "error", json_text(shown.text)));
    if (call->report) {
        query_card_begin(call->report, path);
        report_write(call->report, "<p class=\"bad\">{}</p>", shown.text);
        end_with_gallery(call->report, NULL, 0);
    }
}
