/* Groups of copies: as text, as JSON, as a page, and as a list of spare files. */
#include "cli/dupes/dupes.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static json_t *copy_json(const stipple_group *group, const stipple_copy *copy)
{
    json_t *differences = or_exit(json_array());
    for (unsigned one = 1; one <= STIPPLE_LAST_DIFFERENCE; one *= 2)
        if (copy->differences & one)
            json_array_append_new(differences, json_string(stipple_difference_name((stipple_difference)one)));
    const bool is_spare = copy->role == STIPPLE_SPARE_EXACT || copy->role == STIPPLE_SPARE_EDITED;
    return or_exit(json_pack("{so ss sI sI sI sI so so}", "path", json_text(copy->path), "role",
                             stipple_role_name(copy->role), "image_id", (json_int_t)copy->image_id, "width",
                             (json_int_t)copy->width, "height", (json_int_t)copy->height, "bytes",
                             (json_int_t)copy->bytes, "differences", differences, "held_by",
                             json_text(is_spare ? group->copies[copy->twin].path : NULL)));
}

json_t *group_json(const stipple_group *group)
{
    json_t *paths = or_exit(json_array()), *files = or_exit(json_array());
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
        json_array_append_new(paths, json_text(copy->path));
        json_array_append_new(files, copy_json(group, copy));
    }
    const char *keep = group->copies[0].role == STIPPLE_KEEP ? group->copies[0].path : NULL;
    return json_pack("{ss so so so sI so}", "kind", group->is_exact ? "exact" : "edited", "keep",
                     json_text(keep), "why", json_text(group->why), "paths", paths, "spare_bytes",
                     (json_int_t)group->spare_bytes, "files", files);
}

static void write_copy(struct report *report, const stipple_copy *copy, const char *why)
{
    char size[32], differences[STIPPLE_DIFFERENCES_SIZE];
    report_write(report, "<figure>");
    report_image(report, copy->image_id);
    report_write(report, "<figcaption><b class=\"{}\">{}</b>", copy->role == STIPPLE_KEEP ? "good" : "",
                 stipple_role_name(copy->role));
    report_printf(report, "<span>%u &times; %u &middot; %s</span>", copy->width, copy->height,
                  format_bytes(copy->bytes, size));
    report_write(report, "<span>{}{}</span><span class=\"faint\">{}</span></figcaption></figure>\n", why,
                 copy->differences ? stipple_differences_text(copy->differences, differences) : NULL,
                 copy->path);
}

static void write_groups(struct report *report, const stipple_dupes *dupes)
{
    char size[32];
    uint64_t spare = 0;
    for (size_t i = 0; i < dupes->count; i++)
        spare += dupes->groups[i].spare_bytes;
    report_printf(report, "<p>%zu group%s of copies, with %s to be won.</p>\n", dupes->count,
                  plural(dupes->count), format_bytes(spare, size));

    for (const stipple_group *group = dupes->groups; group < dupes->groups + dupes->count; group++) {
        report_printf(
            report,
            "<section class=\"card\"><h2>%zu %s copies <span class=\"faint\">%s to be won</span></h2>"
            "<div class=\"gallery\">\n",
            group->count, group->is_exact ? "exact" : "edited", format_bytes(group->spare_bytes, size));
        for (size_t i = 0; i < group->count; i++)
            write_copy(report, &group->copies[i], i == 0 ? group->why : NULL);
        report_write(report, "</div></section>\n");
    }
}

static void print_group(const stipple_group *group)
{
    char bytes[32], text[STIPPLE_DIFFERENCES_SIZE];
    if (group->is_exact || group->spare_bytes > 0)
        printf("%zu %s copies, %s to win\n", group->count, group->is_exact ? "exact" : "edited",
               format_bytes(group->spare_bytes, bytes));
    else
        printf("%zu similar files, none of them spare\n", group->count);
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
        printf("  %-9s %5ux%-5u %9s  ", stipple_role_name(copy->role), copy->width, copy->height,
               format_bytes(copy->bytes, bytes));
        print_text(stdout, copy->path);
        if (copy->role == STIPPLE_KEEP || copy->differences)
            printf("  (%s)", copy->role == STIPPLE_KEEP ? group->why
                                                        : stipple_differences_text(copy->differences, text));
        if (copy->twin != 0) {
            fputs("  held by ", stdout);
            print_text(stdout, group->copies[copy->twin].path);
        }
        putchar('\n');
    }
    putchar('\n');
}

static void print_groups(const stipple_dupes *dupes)
{
    uint64_t exact = 0, spare = 0;
    for (const stipple_group *group = dupes->groups; group < dupes->groups + dupes->count; group++) {
        print_group(group);
        exact += group->exact_bytes;
        spare += group->spare_bytes;
    }
    char exact_text[32], edited_text[32];
    if (dupes->count == 0)
        puts("no copies found");
    else
        printf("%zu group%s: %s to win from exact copies, and %s more from edited ones\n", dupes->count,
               plural(dupes->count), format_bytes(exact, exact_text),
               format_bytes(spare - exact, edited_text));
}

static bool names_another_file(const char *word, const char *path)
{
    glob_t found;
    bool is_another = false;
    if (glob(word, GLOB_MARK, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *name = found.gl_pathv[i];
            is_another = is_another || (name[strlen(name) - 1] != '/' && strcmp(name, path) != 0);
        }
    globfree(&found);
    return is_another;
}

/*
 * xargs and the shell split "a.jpg copy" into words, drop quotes and expand patterns, and so may hit a
 * keeper.
 */
static bool is_safe_on_a_line(const char *text)
{
    if (!strpbrk(text, " \t\n'\"\\*?["))
        return true;
    char *path = or_exit(stipple_path_bytes(text)), *words = or_exit(strdup(path)), *end = words, *rest;
    for (const char *next = path; *next; next++)
        if (*next != '\'' && *next != '"')
            *end++ = *next;
    *end = '\0';
    bool is_safe = !strchr(path, '\n') && !names_another_file(words, path);
    for (char *word = strtok_r(words, " \t", &rest); word && is_safe; word = strtok_r(NULL, " \t", &rest))
        is_safe = !names_another_file(word, path);
    free(words);
    free(path);
    return is_safe;
}

static void print_spares(const struct invocation *call, stipple_catalogue *catalogue,
                         const stipple_group *group)
{
    const bool edited_too = option_given(call, "edited"), is_nul_separated = option_given(call, "null");
    for (size_t i = 0; i < group->count; i++) {
        const stipple_copy *copy = &group->copies[i];
        stipple_error error;
        if (copy->role != STIPPLE_SPARE_EXACT && !(edited_too && copy->role == STIPPLE_SPARE_EDITED))
            continue;
        if (!is_nul_separated && !is_safe_on_a_line(copy->path))
            say("leaving out %s: on a line, it could be taken for another file; use -0", copy->path);
        else if (copy->differences & STIPPLE_MORE_LABELS)
            say("leaving out %s: it has labels that the file which stays lacks; --remove passes them on",
                copy->path);
        else if (stipple_dupes_confirm(catalogue, group, i, edited_too, &error) != STIPPLE_OK)
            say("leaving out %s: %s", copy->path, with_hint(&error).text);
        else
            print_path(copy->path, is_nul_separated ? '\0' : '\n');
    }
}

bool spares_are_asked(const struct invocation *call)
{
    return option_given(call, "paths") || option_given(call, "null");
}

stipple_status groups_list(const struct invocation *call, stipple_catalogue *catalogue,
                           const stipple_dupes_options *options, stipple_error *error)
{
    stipple_dupes dupes;
    const stipple_status status = stipple_dupes_find(catalogue, options, &dupes, error);
    progress_clear();
    if (status == STIPPLE_OK && prints_text(call) && !spares_are_asked(call))
        print_groups(&dupes);
    for (size_t i = 0; status == STIPPLE_OK && i < dupes.count; i++)
        if (call->json)
            print_json(group_json(&dupes.groups[i]));
        else if (spares_are_asked(call))
            print_spares(call, catalogue, &dupes.groups[i]);
    /* Failing to store the groups is only a warning, so that a read-only catalogue can be searched. */
    stipple_error unstored;
    if (status == STIPPLE_OK && !spares_are_asked(call) && output_flush() &&
        stipple_dupes_store(catalogue, &dupes, &unstored) != STIPPLE_OK)
        say("the view `dupes` was left as it was: %s", with_hint(&unstored).text);
    if (status == STIPPLE_OK && call->report)
        write_groups(call->report, &dupes);
    stipple_dupes_release(&dupes);
    return status;
}
