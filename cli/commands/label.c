/* `stipple label`: adding, removing, renaming and listing labels. */
#include "cli/operands.h"
#include "cli/output.h"

#include <stipple/labels.h>

#include <string.h>

enum action {
    ADD,
    REMOVE,
    RENAME,
    ATTACH,
    DROP_RULE,
    LIST, /* this and those after it only read */
    RULES,
    UNPLACED,
    ACTION_COUNT
};

static const struct {
    const char *name;
    size_t label_count;
    bool takes_photos;
    bool needs_photos;
} actions[] = {
    [ADD] = {"add", 1, true, true},
    [REMOVE] = {"remove", 1, true, true},
    [RENAME] = {"rename", 2, true, false},
    [ATTACH] = {"attach", 0, true, true},
    [DROP_RULE] = {"drop-rule", 1, false, false},
    [LIST] = {"list", 0, true, false},
    [RULES] = {"rules", 0, false, false},
    [UNPLACED] = {"unplaced", 0, false, false},
};

static stipple_status print_rule(void *context, const char *old_label, const char *new_label,
                                 stipple_error *error)
{
    (void)error;
    const struct invocation *call = context;
    if (call->json) {
        print_json(json_pack("{so so}", "old", json_text(old_label), "new", json_text(new_label)));
    } else {
        print_text(stdout, old_label);
        fputs(" -> ", stdout);
        print_text(stdout, new_label);
        putchar('\n');
    }
    return STIPPLE_OK;
}

static stipple_status print_unplaced(void *context, int64_t image_id, const char *path, const char *label,
                                     stipple_error *error)
{
    (void)error;
    const struct invocation *call = context;
    if (call->json) {
        print_json(json_pack("{sI so so}", "image_id", (json_int_t)image_id, "path", json_text(path), "label",
                             json_text(label)));
    } else {
        printf("image %-7lld ", (long long)image_id);
        print_text(stdout, path ? path : "(its place is not known)");
        fputs(": ", stdout);
        print_text(stdout, label);
        putchar('\n');
    }
    return STIPPLE_OK;
}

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

static stipple_status perform(const struct invocation *call, stipple_catalogue *catalogue, enum action action,
                              const stipple_filter *filter, int64_t from, uint64_t *images,
                              stipple_error *error)
{
    const char *const *labels = call->operands + 1;
    switch (action) {
    case ADD:
        return stipple_label_add(catalogue, labels[0], filter, images, error);
    case REMOVE:
        return stipple_label_remove(catalogue, labels[0], filter, images, error);
    case RENAME:
        return stipple_label_rename(catalogue, labels[0], labels[1], filter, images, error);
    case ATTACH:
        return stipple_labels_attach(catalogue, filter, from, images, error);
    case DROP_RULE:
        return stipple_label_rule_drop(catalogue, labels[0], error);
    case LIST:
        return stipple_labels_each(catalogue, filter, print_label, (void *)call, error);
    case RULES:
        return stipple_label_rules_each(catalogue, print_rule, (void *)call, error);
    default:
        return stipple_labels_unplaced_each(catalogue, print_unplaced, (void *)call, error);
    }
}

static enum exit_status act(const struct invocation *call, stipple_catalogue *catalogue, enum action action,
                            const stipple_filter *filter, int64_t from)
{
    const char *const *labels = call->operands + 1;
    stipple_error error;
    uint64_t images = 0;
    const stipple_status status = perform(call, catalogue, action, filter, from, &images, &error);
    if (status != STIPPLE_OK || action >= LIST)
        return conclude(status, &error);
    if (action == DROP_RULE) {
        if (!call->json)
            puts("dropped; the next `stipple index` gives files their own label back");
        return EXIT_DONE;
    }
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
        return usage_error(call, "say add, remove, rename, list, unplaced, attach, rules or drop-rule");
    const size_t first_path = 1 + actions[action].label_count;
    if (call->operand_count < first_path)
        return usage_error(call, action == RENAME ? "give the old label and the new one" : "give the label");
    if (action == ADD && !operand_is_label(call, call->operands[1]))
        return EXIT_USAGE;
    stipple_filter filter = {.where = option_text(call, "where")};
    const bool has_paths = call->operand_count > first_path;
    if (!actions[action].takes_photos && (has_paths || filter.where))
        return usage_error(call, "%s is for the whole catalogue, and takes no photos", actions[action].name);
    int64_t from = 0;
    if (!option_integer(call, "from", 1, INT64_MAX, &from))
        return EXIT_USAGE;
    if (from != 0 && action != ATTACH)
        return usage_error(call, "--from is for attach");
    if (actions[action].needs_photos && !has_paths && !filter.where && !option_given(call, "all"))
        return usage_error(call, "choose the photos, by their paths, --where or --all");

    struct path_list list;
    stipple_catalogue *catalogue = path_list_gather(call, first_path, &list)
                                       ? open_catalogue(call, action >= LIST ? STIPPLE_READ : STIPPLE_WRITE)
                                       : NULL;
    filter.paths = list.paths;
    filter.path_count = list.count;
    const enum exit_status result = catalogue ? act(call, catalogue, action, &filter, from) : EXIT_FAILED;
    close_catalogue(catalogue, true);
    path_list_release(&list);
    return result;
}

const struct command label_command = {
    .name = "label",
    .section = SECTION_ADD,
    .operands = "ACTION ...",
    .summary = "add, remove, rename or list labels",
    .details = "  label add NAME [PATH...]\n"
               "  label remove NAME [PATH...]\n"
               "  label rename OLD NEW [PATH...]\n"
               "  label list [PATH...]\n"
               "  label unplaced          labels whose picture was overwritten by another\n"
               "  label attach [PATH...]  gives those to the photos now in their places\n"
               "  label rules             the renames that later scans apply\n"
               "  label drop-rule OLD\n"
               "\n"
               "A PATH is a catalogued file or folder, or \"-\" for a list on standard input.\n"
               "Labels follow an image when its file moves, and rescans never undo an edit.",
    .example = "stipple label add mug kitchen/001.jpg kitchen/002.jpg\n"
               "stipple label add 'summer 2024' --where \"taken_at LIKE '2024-07%'\"",
    .options =
        (const struct option_spec[]){
            WHERE_OPTION("only these photos"),
            {"all", 0, NULL, "every photo"},
            {"from", 0, "IMAGE_ID", "attach this picture's unplaced labels, to one photo"},
            {0},
        },
    .run = run,
};
