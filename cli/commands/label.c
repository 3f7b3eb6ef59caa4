#include "cli/operands.h"
#include "cli/output.h"

#include <stipple/labels.h>

#include <string.h>

enum action {
    ADD,
    REMOVE,
    RENAME,
    LIST,
    ACTION_COUNT
};

static const struct {
    const char *name;
    size_t label_count;
} actions[] = {[ADD] = {"add", 1}, [REMOVE] = {"remove", 1}, [RENAME] = {"rename", 2}, [LIST] = {"list", 0}};

static stipple_status print_label(void *context, const char *label, uint64_t photos, stipple_error *error)
{
    (void)error;
    const struct invocation *call = context;
    if (call->json) {
        print_json(json_pack("{so sI}", "label", json_text(label), "photos", (json_int_t)photos));
    } else {
        printf("%7llu  ", (unsigned long long)photos);
        print_text(stdout, label);
        putchar('\n');
    }
    return STIPPLE_OK;
}

static enum exit_status act(const struct invocation *call, stipple_catalogue *catalogue, enum action action,
                            const stipple_filter *filter)
{
    const char *const *labels = call->operands + 1;
    stipple_error error;
    if (action == LIST)
        return conclude(stipple_labels_each(catalogue, filter, print_label, (void *)call, &error), &error);

    uint64_t images = 0;
    const stipple_status status =
        action == ADD      ? stipple_label_add(catalogue, labels[0], filter, &images, &error)
        : action == REMOVE ? stipple_label_remove(catalogue, labels[0], filter, &images, &error)
                           : stipple_label_rename(catalogue, labels[0], labels[1], filter, &images, &error);
    if (status != STIPPLE_OK)
        return conclude(status, &error);
    if (action == RENAME && images == 0) {
        say("no photo%s has the label '%s'", filter->where || filter->paths ? " of those chosen" : "",
            labels[0]);
        return EXIT_FAILED;
    }
    if (call->json)
        print_json(json_pack("{sI}", "changed", (json_int_t)images));
    else
        printf("%llu image%s changed\n", (unsigned long long)images, plural(images));
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *call)
{
    enum action action = ADD;
    while (action < ACTION_COUNT &&
           (call->operand_count == 0 || strcmp(call->operands[0], actions[action].name) != 0))
        action++;
    if (action == ACTION_COUNT)
        return usage_error(call, "say add, remove, rename or list");
    const size_t first_path = 1 + actions[action].label_count;
    if (call->operand_count < first_path)
        return usage_error(call, action == RENAME ? "give the old label and the new one" : "give the label");
    if (action == ADD && !operand_is_label(call, call->operands[1]))
        return EXIT_USAGE;
    stipple_filter filter = {.where = option_text(call, "where")};
    const bool has_paths = call->operand_count > first_path;
    if ((action == ADD || action == REMOVE) && !has_paths && !filter.where && !option_given(call, "all"))
        return usage_error(call, "choose the photos, by their paths, --where or --all");

    struct path_list list;
    stipple_catalogue *catalogue = path_list_gather(call, first_path, &list)
                                       ? open_catalogue(call, action == LIST ? STIPPLE_READ : STIPPLE_WRITE)
                                       : NULL;
    filter.paths = list.paths;
    filter.path_count = list.count;
    const enum exit_status result = catalogue ? act(call, catalogue, action, &filter) : EXIT_FAILED;
    close_catalogue(catalogue, true);
    path_list_release(&list);
    return result;
}

const struct command label_command = {
    .name = "label",
    .section = SECTION_ADD,
    .operands = "add|remove|rename|list ...",
    .summary = "add, remove, rename or list labels",
    .details = "  label add NAME [PATH...]\n"
               "  label remove NAME [PATH...]\n"
               "  label rename OLD NEW [PATH...]\n"
               "  label list [PATH...]\n"
               "\n"
               "A PATH is a catalogued file or folder, or \"-\" for a list on standard input.\n"
               "Labels follow an image when its file moves, and rescans never undo an edit.",
    .example = "stipple label add mug kitchen/001.jpg kitchen/002.jpg\n"
               "stipple label add 'summer 2024' --where \"taken_at LIKE '2024-07%'\"",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("only these photos"),
            {"all", 0, NULL, "every photo"},
            {0},
        },
    .run = run,
};
