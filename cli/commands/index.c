/* `stipple index`: adding folders to the catalogue, and rescanning them. */
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/progress.h"

#include <stipple/index.h>

#include <stdlib.h>

static void print_counts(const struct invocation *call, const stipple_index_counts *counts)
{
    const struct {
        const char *key;
        const char *words;
        uint64_t count;
    } fields[] = {
        {"added", "added", counts->added},
        {"changed", "changed", counts->changed},
        {"moved", "moved", counts->moved},
        {"unchanged", "unchanged", counts->unchanged},
        {"missing", "missing", counts->missing},
        {"offline", "offline", counts->offline},
        {"problems", "unreadable", counts->problems},
        {"ignored", "not pictures", counts->ignored},
        {"excluded", "left out by name", counts->excluded},
    };
    json_t *line = call->json ? json_object() : NULL;
    progress_clear();
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++) {
        if (line)
            json_object_set_new(line, fields[i].key, json_integer((json_int_t)fields[i].count));
        else if (i == 0 || fields[i].count > 0)
            printf("%s%llu %s", i > 0 ? ", " : "", (unsigned long long)fields[i].count, fields[i].words);
    }
    if (line)
        print_json(line);
    else
        putchar('\n');
    output_flush();
    if (counts->new_problems > 0)
        say("%llu%s file%s could not be read; `stipple status --problems` says why",
            (unsigned long long)counts->new_problems, counts->problems > counts->new_problems ? " more" : "",
            plural(counts->new_problems));
    if (counts->carried > 0)
        say("labels carried over to %llu edited photo%s", (unsigned long long)counts->carried,
            plural(counts->carried));
    if (counts->unplaced > 0)
        say("another picture has replaced %llu labelled photo%s; `stipple label unplaced` lists the labels, "
            "and `stipple label attach` puts them back",
            (unsigned long long)counts->unplaced, plural(counts->unplaced));
}

static enum exit_status index_paths(const struct invocation *call, const stipple_index_options *options)
{
    stipple_index_counts counts = {0};
    if (call->operand_count > 0 && options->path_count == 0) {
        print_counts(call, &counts);
        return EXIT_DONE;
    }
    stipple_error error;
    if (stipple_index_check_options(options, &error) != STIPPLE_OK)
        return usage_error(call, "%s", with_hint(&error).text);
    stipple_catalogue *catalogue =
        open_catalogue(call, options->path_count > 0 ? STIPPLE_CREATE : STIPPLE_WRITE);
    if (!catalogue)
        return EXIT_FAILED;

    interrupt_catch();
    const stipple_status status = stipple_index(catalogue, options, &counts, &error);
    close_catalogue(catalogue, status == STIPPLE_OK);
    if (status == STIPPLE_OK || counts.added + counts.changed > 0)
        print_counts(call, &counts);
    if (status != STIPPLE_CANCELLED)
        return conclude(status, &error);
    say("stopped; what was indexed is saved, and `stipple index` goes on from there");
    return EXIT_FAILED;
}

static enum exit_status run(const struct invocation *call)
{
    int label_from = -1;
    if (!option_choice(call, "label-from", (const char *const[]){"folder", "none", NULL}, &label_from))
        return EXIT_USAGE;
    stipple_index_options options = {
        .label_from_folder = label_from < 0    ? STIPPLE_AS_BEFORE
                             : label_from == 0 ? STIPPLE_ON
                                               : STIPPLE_OFF,
        .label_pattern = option_text(call, "label-pattern"),
        .descriptor = option_text(call, "descriptor"),
        .retry = option_given(call, "retry"),
        .reread = option_given(call, "reread"),
    };
    const char **labels = option_all(call, "label", &options.label_count);
    const char **excludes = option_all(call, "exclude", &options.exclude_count);
    if (option_given(call, "no-label") && !labels)
        labels = or_exit(calloc(1, sizeof *labels));
    options.labels = labels;
    options.excludes = excludes;

    struct path_list list;
    const bool has_paths = path_list_gather(call, 0, &list);
    options.paths = list.paths;
    options.path_count = list.count;
    const enum exit_status result = has_paths ? index_paths(call, &options) : EXIT_FAILED;
    path_list_release(&list);
    free(labels);
    free(excludes);
    return result;
}

const struct command index_command = {
    .name = "index",
    .section = SECTION_ADD,
    .operands = "[PATH...]",
    .summary = "add files and folders, or rescan the known ones",
    .details = "With no PATH, it rescans everything indexed before. \"-\" reads paths from standard\n"
               "input, one a line or separated by NULs. A path remembers its label and exclude\n"
               "options until they are given again. Originals are only ever read.",
    .example = "stipple index ~/Pictures --exclude 'Screenshot*'\n"
               "stipple index parts --label-from folder\n"
               "stipple index scans --label-pattern '^([a-z]+)_[0-9]+'",
    .options =
        (const struct option_spec[]){
            {"label", 0, "NAME", "give every image this label; can be repeated"},
            {"no-label", 0, NULL, "stop giving new images the --label from before"},
            {"label-from", 0, "SOURCE",
             "'folder' labels each file with its folder's name; 'none' undoes that"},
            {"label-pattern", 0, "RE",
             "label with the first group of this POSIX regular expression on the file name"},
            {"exclude", 0, "GLOB", "leave out matching files and folders; can be repeated"},
            {"descriptor", 0, "NAME", "compute this kind too, such as pca-bow"},
            {"retry", 0, NULL, "try unreadable files again, though they have not changed"},
            {"reread", 0, NULL, "read every file again, though it has not changed"},
            {0},
        },
    .run = run,
};
