#include "daemon.h"

static json_t *run(const Invocation *invocation, GError **error)
{
    return daemon_ask(invocation, "GET", "/v1/images/*/why", error);
}

static void print_changes(const json_t *changes)
{
    const json_t *base = json_object_get(changes, "base"),
                 *packages = json_object_get(changes, "packages");
    if (img_json_text(base, "before", "digest"))
        printf("  base: %s at %.19s, now %s at %.19s\n", img_json_text(base, "before", "ref"),
               img_json_text(base, "before", "digest"), img_json_text(base, "after", "ref"),
               img_json_text(base, "after", "digest"));
    else
        puts("  base: the same");
    print_indented(stdout, "  recipe: ", img_text_or(img_json_text(changes, "recipe"), "the same"));
    img_json_each (json_object_get(changes, "commits"), commit) {
        g_autofree char *line = g_strdup_printf("%.12s %s (%s)", img_json_text(commit, "commit"),
                                                img_text_or(img_json_text(commit, "summary"), ""),
                                                img_json_text(commit, "author"));
        print_indented(stdout, "  commit: ", line);
    }
    if (json_array_size(packages) == 0)
        puts(json_is_array(packages)
                 ? "  packages: the same"
                 : "  packages: not known, since there was no image to look into");
    print_table(packages, "kind name before after", TRUE);
}

static void print(const json_t *result)
{
    const json_t *outcome = json_object_get(result, "outcome");
    if (!outcome)
        return;
    const char *failure = img_json_int(outcome, "status") == IMG_STATUS_UNAVAILABLE
                              ? "was stopped by the host"
                              : "failed";
    if (img_json_int(outcome, "status") == IMG_STATUS_CANCELLED)
        failure = "was cancelled";
    printf("%s %s in job %d\n", img_json_text(result, "name"),
           img_json_text(outcome, "error") ? failure : "was fine",
           (int)img_json_int(result, "job"));
    print_indented(stdout, "  ",
                   img_text_or(img_json_text(outcome, "error"), img_json_text(outcome, "reason")));
    print_indented(stdout, "  the whole log: ", img_json_text(outcome, "log"));
    if (!img_json_text(result, "last_pass", "time"))
        puts("\nIt has no pass in the history to compare with.");
    if (json_is_object(json_object_get(result, "changes"))) {
        printf("\nSince its last pass, in job %d at %s:\n",
               (int)img_json_int(result, "last_pass", "job"),
               img_json_text(result, "last_pass", "time"));
        print_changes(json_object_get(result, "changes"));
    }
    print_indented(stdout, "\nreproduce: ", img_json_text(outcome, "reproduce"));
}

const Verb verb_why = {.run = run, .print = print};
