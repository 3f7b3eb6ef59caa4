/* `dupes --bursts`: each burst with its sharpest shot first, as text, as JSON or as a page. */
#include "cli/dupes/dupes.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"

#include <stipple/bursts.h>

#include <inttypes.h>
#include <string.h>

static json_t *burst_json(const stipple_burst *burst)
{
    json_t *paths = or_exit(json_array()), *files = or_exit(json_array());
    for (const stipple_shot *shot = burst->shots; shot < burst->shots + burst->count; shot++) {
        json_array_append_new(paths, json_text(shot->path));
        json_array_append_new(
            files, or_exit(json_pack("{so sI sI sI sI so sI}", "path", json_text(shot->path), "image_id",
                                     (json_int_t)shot->image_id, "width", (json_int_t)shot->width, "height",
                                     (json_int_t)shot->height, "bytes", (json_int_t)shot->bytes, "taken_at",
                                     json_text(shot->taken_at), "sharpness", (json_int_t)shot->sharpness)));
    }
    return json_pack("{ss so so si so}", "kind", "burst", "keep", json_text(burst->shots[0].path), "paths",
                     paths, "spare_bytes", 0, "files", files);
}

static void print_bursts(const stipple_bursts *bursts)
{
    size_t photos = 0;
    for (const stipple_burst *burst = bursts->groups; burst < bursts->groups + bursts->count; burst++) {
        printf("a burst of %zu photos, at ", burst->count);
        print_text(stdout, burst->shots[0].taken_at);
        putchar('\n');
        for (const stipple_shot *shot = burst->shots; shot < burst->shots + burst->count; shot++) {
            printf("  %-8s %5" PRId64 "  ", shot == burst->shots ? "sharpest" : "", shot->sharpness);
            print_text(stdout, shot->path);
            putchar('\n');
        }
        putchar('\n');
        photos += burst->count;
    }
    if (bursts->count == 0)
        puts("no bursts found");
    else
        printf("%zu burst%s, with %zu photos\n", bursts->count, plural(bursts->count), photos);
}

static void write_shot(struct report *report, const stipple_shot *shot, bool is_first)
{
    report_write(report, "<figure>");
    report_image(report, shot->image_id);
    report_write(report, is_first ? "<figcaption><b class=\"good\">sharpest</b>" : "<figcaption>");
    report_printf(report, "<span>sharpness %" PRId64 "</span>", shot->sharpness);
    report_write(report, "<span class=\"faint\">{}</span></figcaption></figure>\n", shot->path);
}

static void write_bursts(struct report *report, const stipple_bursts *bursts)
{
    report_printf(report, "<p>%zu burst%s.</p>\n", bursts->count, plural(bursts->count));
    for (const stipple_burst *burst = bursts->groups; burst < bursts->groups + bursts->count; burst++) {
        report_printf(report, "<section class=\"card\"><h2>%zu photos", burst->count);
        report_write(report, " <span class=\"faint\">{}</span></h2><div class=\"gallery\">\n",
                     burst->shots[0].taken_at);
        for (size_t i = 0; i < burst->count; i++)
            write_shot(report, &burst->shots[i], i == 0);
        report_write(report, "</div></section>\n");
    }
}

static stipple_status find(const struct invocation *call, stipple_catalogue *catalogue,
                           const struct path_list *list, stipple_error *error)
{
    stipple_filter filter = {.paths = list->paths, .path_count = list->count};
    filter.where = option_text(call, "where");
    filter.label = option_text(call, "label");
    stipple_bursts bursts;
    const stipple_status status = stipple_bursts_find(catalogue, &filter, &bursts, error);
    progress_clear();
    if (status == STIPPLE_OK && prints_text(call))
        print_bursts(&bursts);
    if (status == STIPPLE_OK && call->report)
        write_bursts(call->report, &bursts);
    for (size_t i = 0; status == STIPPLE_OK && call->json && i < bursts.count; i++)
        print_json(burst_json(&bursts.groups[i]));
    stipple_bursts_release(&bursts);
    return status;
}

/* The other options of `dupes` are about copies, and some would list or move files. */
static bool suits_bursts(const char *option)
{
    static const char *const suitable[] = {"bursts", "where", "label", "html", "force"};
    for (size_t i = 0; i < sizeof suitable / sizeof *suitable; i++)
        if (strcmp(option, suitable[i]) == 0)
            return true;
    return false;
}

enum exit_status bursts_run(const struct invocation *call)
{
    for (const struct option_spec *option = call->command->options; option->name; option++)
        if (option_given(call, option->name) && !suits_bursts(option->name))
            return usage_error(call,
                               "--bursts does not go with --%s: it ranks shots, and none of them is a spare",
                               option->name);
    struct path_list list;
    stipple_catalogue *catalogue =
        path_list_gather(call, 0, &list) ? open_catalogue(call, STIPPLE_WRITE) : NULL;
    stipple_error error;
    const enum exit_status result =
        catalogue ? conclude(find(call, catalogue, &list, &error), &error) : EXIT_FAILED;
    close_catalogue(catalogue, true);
    path_list_release(&list);
    return result;
}
