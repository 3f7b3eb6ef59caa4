/* The photos that were found for a query, as text, as JSON and on a page. */
#include "cli/search/matches.h"

#include "cli/output.h"
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>

void match_set_photo(struct match *match, const stipple_photo *photo)
{
    const char **labels = or_exit(calloc(photo->label_count + 1, sizeof *labels));
    for (size_t i = 0; i < photo->label_count; i++)
        labels[i] = utf8_text(photo->labels[i]);
    match_release(match);
    match->photo = (stipple_photo){.image_id = photo->image_id,
                                   .path = or_exit(strdup(photo->path)),
                                   .state = photo->state,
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

void matches_release(struct match_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        match_release(&list->items[i]);
    free(list->items);
    *list = (struct match_list){0};
}

void match_print(const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    printf("%.4f  ", match->distance);
    print_text(stdout, photo->path);
    for (size_t i = 0; i < photo->label_count; i++) {
        fputs(i == 0 ? "  " : ", ", stdout);
        print_text(stdout, photo->labels[i]);
    }
    if (photo->state != STIPPLE_PRESENT)
        printf("  (%s)", stipple_state_name(photo->state));
    putchar('\n');
}

json_t *matches_json(const struct match_list *list)
{
    json_t *matches = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const stipple_photo *photo = &list->items[i].photo;
        json_array_append_new(matches, json_pack("{so sf so sI ss}", "path", json_text(photo->path),
                                                 "distance", list->items[i].distance, "labels",
                                                 json_labels(photo), "image_id", (json_int_t)photo->image_id,
                                                 "state", stipple_state_name(photo->state)));
    }
    return matches;
}

static void write_match(struct report *report, const struct match *match)
{
    const stipple_photo *photo = &match->photo;
    report_write(report, "<figure title=\"{}\">", photo->path);
    report_image(report, photo->image_id);
    report_printf(report, "<figcaption><span><b>%.3f</b>", match->distance);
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
    report_write(report, "<h3>{}</h3>", count > 0 ? heading : "Nothing to compare it with");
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
