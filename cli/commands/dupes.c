#include "cli/bursts.h"
#include "cli/groups.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/removal.h"
#include "cli/report/report.h"

#include <stipple/dupes.h>

#include <glob.h>
#include <stdlib.h>
#include <string.h>

static void print_group(const stipple_group *group)
{
    char bytes[32];
    printf("%zu %s copies, %s to win\n", group->count, group->is_exact ? "exact" : "edited",
           format_bytes(group->spare_bytes, bytes));
    for (const stipple_copy *copy = group->copies; copy < group->copies + group->count; copy++) {
        printf("  %-7s %5ux%-5u %9s  ", stipple_role_name(copy->role), copy->width, copy->height,
               format_bytes(copy->bytes, bytes));
        print_text(stdout, copy->path);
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

/* xargs and the shell split "a.jpg copy" into words, drop quotes and expand patterns, and so may hit a
 * keeper. */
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
        else if (stipple_dupes_confirm(catalogue, group, i, edited_too, &error) != STIPPLE_OK)
            say("leaving out %s: %s", copy->path, error.message);
        else
            print_path(copy->path, is_nul_separated ? '\0' : '\n');
    }
}

static bool wants_spares(const struct invocation *call)
{
    return option_given(call, "paths") || option_given(call, "null");
}

static stipple_status find(const struct invocation *call, stipple_catalogue *catalogue,
                           const struct path_list *list, stipple_error *error)
{
    const stipple_filter filter = {.where = option_text(call, "where"),
                                   .label = option_text(call, "label"),
                                   .paths = list->paths,
                                   .path_count = list->count};
    const stipple_dupes_options options = {
        .filter = &filter,
        .exact_only = option_given(call, "exact") ||
                      ((wants_spares(call) || option_given(call, "remove")) && !option_given(call, "edited")),
    };
    if (option_given(call, "remove"))
        return removal_remove(call, catalogue, &options, error);
    if (option_given(call, "undo"))
        return removal_undo(call, catalogue, error);
    stipple_dupes dupes;
    const stipple_status status = stipple_dupes_find(catalogue, &options, &dupes, error);
    progress_clear();
    if (status == STIPPLE_OK && !call->json && !wants_spares(call))
        print_groups(&dupes);
    for (size_t i = 0; status == STIPPLE_OK && i < dupes.count; i++)
        if (call->json)
            print_json(group_json(&dupes.groups[i]));
        else if (wants_spares(call))
            print_spares(call, catalogue, &dupes.groups[i]);
    stipple_dupes_release(&dupes);
    return status;
}

static stipple_status decide(const struct invocation *call, stipple_catalogue *catalogue,
                             const struct path_list *list, stipple_error *error)
{
    const bool separates = option_given(call, "not-copies");
    int64_t *ids = or_exit(calloc(list->count + 1, sizeof *ids));
    stipple_status status = STIPPLE_OK;
    for (size_t i = 0; i < list->count && status == STIPPLE_OK; i++)
        status = stipple_photos_find(catalogue, list->paths[i], &ids[i], error);
    if (status == STIPPLE_OK)
        status = (separates ? stipple_dupes_separate : stipple_dupes_reconsider)(catalogue, ids, list->count,
                                                                                 error);
    free(ids);
    if (status == STIPPLE_OK && call->json)
        print_json(json_pack("{sI}", separates ? "not_copies" : "reconsidered", (json_int_t)list->count));
    else if (status == STIPPLE_OK)
        printf("%zu photo%s %s\n", list->count, plural(list->count),
               separates ? "marked as not copies" : "no longer marked as not copies");
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    if (!removal_check_usage(call))
        return EXIT_USAGE;
    if (option_given(call, "bursts"))
        return bursts_run(call);
    const bool decides = option_given(call, "not-copies") || option_given(call, "reconsider");
    if (call->json && wants_spares(call))
        return usage_error(call, "choose one of --json, --paths and -0");
    if (option_given(call, "exact") && option_given(call, "edited"))
        return usage_error(call, "choose one of --exact and --edited");
    if (decides &&
        (call->operand_count == 0 || wants_spares(call) || option_given(call, "where") ||
         option_given(call, "label") || option_given(call, "not-copies") == option_given(call, "reconsider")))
        return usage_error(call, "--not-copies or --reconsider takes the paths of photos, and nothing else");

    struct path_list list;
    stipple_catalogue *catalogue = NULL;
    enum exit_status result = EXIT_FAILED;
    if (path_list_gather(call, 0, &list))
        catalogue = open_catalogue(call, decides || removal_writes(call) ? STIPPLE_WRITE : STIPPLE_READ);
    stipple_error error;
    if (catalogue)
        result = conclude((decides ? decide : find)(call, catalogue, &list, &error), &error);
    close_catalogue(catalogue, true);
    path_list_release(&list);
    return result;
}

const struct command dupes_command = {
    .name = "dupes",
    .section = SECTION_ASK,
    .operands = "[PATH...]",
    .summary = "find exact and edited copies",
    .details = "Groups the files that show one picture, even if it was shrunk, recompressed,\n"
               "brightened, cropped, captioned, turned or mirrored, and suggests which to keep.\n"
               "It works with the disk unplugged, and deletes nothing.\n"
               "\n"
               "--paths and -0 print only spare files, each compared on the disk with one that\n"
               "stays. They never print a link, or a RAW or its JPEG that has no exact twin.",
    .example = "stipple dupes ~/Pictures\n"
               "stipple dupes --remove\n"
               "stipple dupes --not-copies a.jpg b.jpg",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("compare only these photos"),
            {"label", 0, "NAME", "compare only photos with this label"},
            {"exact", 0, NULL, "look only for exact copies, which is much faster"},
            {"paths", 0, NULL, "print only the spare files with the same bytes as another, one a line"},
            {"null", '0', NULL, "the same, each ended by a NUL byte"},
            {"edited", 0, NULL, "with --remove, --paths or -0, take edited copies too"},
            {"not-copies", 0, NULL, "remember that the photos named are not copies of each other"},
            {"reconsider", 0, NULL, "forget that, for the photos named"},
            {"bursts", 0, NULL, "group shots of one scene taken within moments, sharpest first"},
            REMOVAL_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
    .report = report_dupes,
};
