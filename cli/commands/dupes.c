#include "cli/dupes/dupes.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/report/report.h"

#include <stipple/dupes.h>

#include <glob.h>
#include <stdlib.h>
#include <string.h>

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
        else if (copy->differences & STIPPLE_MORE_LABELS)
            say("leaving out %s: it has labels that the file which stays lacks; --remove passes them on",
                copy->path);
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

static stipple_status list_groups(const struct invocation *call, stipple_catalogue *catalogue,
                                  const stipple_dupes_options *options, stipple_error *error)
{
    stipple_dupes dupes;
    const stipple_status status = stipple_dupes_find(catalogue, options, &dupes, error);
    progress_clear();
    if (status == STIPPLE_OK && !call->json && !wants_spares(call))
        print_groups(&dupes);
    for (size_t i = 0; status == STIPPLE_OK && i < dupes.count; i++)
        if (call->json)
            print_json(group_json(&dupes.groups[i]));
        else if (wants_spares(call))
            print_spares(call, catalogue, &dupes.groups[i]);
    /* A catalogue that cannot be written can still be asked. */
    stipple_error unstored;
    if (status == STIPPLE_OK && !wants_spares(call) && output_flush() &&
        stipple_dupes_store(catalogue, &dupes, &unstored) != STIPPLE_OK)
        say("the view `dupes` was left as it was: %s", unstored.message);
    stipple_dupes_release(&dupes);
    return status;
}

static stipple_status find(const struct invocation *call, stipple_catalogue *catalogue,
                           const struct path_list *list, stipple_error *error)
{
    const stipple_filter filter = {.where = option_text(call, "where"),
                                   .label = option_text(call, "label"),
                                   .paths = list->paths,
                                   .path_count = list->count};
    const bool takes_spares = wants_spares(call) || option_given(call, "remove");
    stipple_dupes_options options = {
        .filter = &filter,
        .exact_only = option_given(call, "exact") || (takes_spares && !option_given(call, "edited")),
    };
    const char **kept = option_all(call, "keep", &options.kept_folder_count);
    options.kept_folders = kept;
    const stipple_status status =
        option_given(call, "remove") ? removal_remove(call, catalogue, &options, error)
        : option_given(call, "undo") ? removal_undo(call, catalogue, error)
                                     : list_groups(call, catalogue, &options, error);
    free(kept);
    return status;
}

static enum exit_status run(const struct invocation *call)
{
    if (!removal_check_usage(call))
        return EXIT_USAGE;
    if (option_given(call, "bursts"))
        return bursts_run(call);
    if (!decisions_check_usage(call))
        return EXIT_USAGE;
    if (call->json && wants_spares(call))
        return usage_error(call, "choose one of --json, --paths and -0");
    if (option_given(call, "exact") && option_given(call, "edited"))
        return usage_error(call, "choose one of --exact and --edited");

    struct path_list list;
    stipple_catalogue *catalogue =
        path_list_gather(call, 0, &list) ? open_catalogue(call, STIPPLE_WRITE) : NULL;
    enum exit_status result = EXIT_FAILED;
    stipple_error error;
    if (catalogue)
        result = conclude((decisions_are_asked(call) ? decisions_run : find)(call, catalogue, &list, &error),
                          &error);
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
               "brightened, cropped, captioned, turned or mirrored, and says which to keep.\n"
               "\n"
               "A file is spare only if a file that stays, on the same disk, holds all that it\n"
               "holds: its picture, its metadata, and its sidecars or video. Others are versions,\n"
               "which stay until you --choose among them. Nothing is ever deleted.",
    .example = "stipple dupes ~/Pictures\n"
               "stipple dupes --remove --edited\n"
               "stipple dupes --remove --keep ~/Pictures /media/card\n"
               "stipple dupes --not-copies a.jpg b.jpg",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("compare only these photos"),
            {"label", 0, "NAME", "compare only photos with this label"},
            {"exact", 0, NULL, "look only for exact copies, which is much faster"},
            {"paths", 0, NULL, "print only the spare files with the same bytes as another, one a line"},
            {"null", '0', NULL, "the same, each ended by a NUL byte"},
            {"edited", 0, NULL, "with --remove, --paths or -0, take edited copies too"},
            {"keep", 0, "FOLDER",
             "nothing in it is spare, and its copies on other disks are; can be repeated"},
            DECISION_OPTIONS,
            {"bursts", 0, NULL, "group shots of one scene taken within moments, sharpest first"},
            REMOVAL_OPTIONS,
            HTML_OPTION,
            {0},
        },
    .run = run,
    .report = report_dupes,
};
