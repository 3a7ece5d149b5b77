#include "verb.h"

enum { NAMES_SHOWN = 3, UNFIXED_SHOWN = 20, PACKAGES_SHOWN = 6 };

static char *name_some(const ImgList *names, gsize limit)
{
    g_autoptr(ImgList) first = img_list_new();
    img_list_each (names, name)
        img_list_add(first, name_index < limit ? name : NULL);
    g_autofree char *joined = img_list_join(first, ", ");
    if (names->len <= limit)
        return g_steal_pointer(&joined);
    return g_strdup_printf("%s and %zu more", joined, names->len - limit);
}

static void print_group(const json_t *group)
{
    const char *severity = img_json_text(group, "severity"), *until = img_json_text(group, "until");
    g_autofree char *head =
        g_strconcat(img_json_text(group, "id"), severity ? "  " : "", img_text_or(severity, ""),
                    "  ", img_json_text(group, "summary"), NULL);
    print_indented(stdout, "  ", g_strchomp(head));
    g_autofree char *packages = img_json_join(json_object_get(group, "packages"), "\n");
    print_indented(stdout, "    ", packages);
    g_autoptr(ImgList) images = img_json_to_list(json_object_get(group, "images"));
    g_autofree char *names = name_some(images, NAMES_SHOWN);
    print_indented(stdout, "    in ", names);
    g_autofree char *why =
        until ? g_strconcat(until, ": ", img_json_text(group, "reason"), NULL) : NULL;
    print_indented(
        stdout, img_json_is(group, "state", "accepted") ? "    until " : "    was accepted until ",
        why);
}

/* Returns how many there are. */
static gsize print_state(const json_t *result, const char *state, const char *heading, gsize limit)
{
    gsize count = 0;
    img_json_each (json_object_get(result, "advisories"), group) {
        if (!img_json_is(group, "state", state))
            continue;
        if (count == 0)
            puts(heading);
        if (count++ < limit)
            print_group(group);
    }
    if (count > limit)
        printf("  and %zu more; --json has each\n", count - limit);
    if (count > 0)
        putchar('\n');
    return count;
}

/* Returns whether there are any. */
static gboolean print_gaps(const json_t *images)
{
    g_autoptr(ImgMap) holders = img_map_new_of(img_array_free),
                      packages = img_map_new_of(img_map_free);
    img_json_each (images, image) {
        img_json_each (json_object_get(image, "not_covered"), gap) {
            const char *reason = img_json_text(gap, "reason");
            img_list_add_once(img_map_list(holders, reason), img_json_text(image, "name"));
            if (!img_map_find(packages, reason))
                img_map_put(packages, reason, img_map_new());
            img_json_each (json_object_get(gap, "packages"), name)
                img_map_set(img_map_find(packages, reason), json_string_value(name), "");
        }
    }
    if (img_map_size(holders) == 0)
        return FALSE;
    puts("Not covered, so nothing is known of these:");
    img_map_each (holders, gap) {
        g_autoptr(ImgList) all = img_map_keys(img_map_find(packages, gap->key));
        g_autofree char *some = name_some(all, PACKAGES_SHOWN),
                        *names = name_some(gap->item, NAMES_SHOWN);
        print_indented(stdout, "  ", gap->key);
        print_indented(stdout, "    ", img_text_or(some, NULL));
        print_indented(stdout, "    in ", names);
    }
    putchar('\n');
    return TRUE;
}

static void print_asides(const json_t *result)
{
    json_int_t most = 0;
    img_json_each (json_object_get(result, "images"), image)
        most = MAX(most, img_json_int(image, "kernel_headers"));
    if (most > 0)
        printf("Left out: up to %d for the kernel's headers, since an image runs no kernel.\n",
               (int)most);
    g_autoptr(ImgList) unpublished = img_json_to_list(json_object_get(result, "unpublished"));
    g_autofree char *names = name_some(unpublished, NAMES_SHOWN);
    print_indented(stdout, "Not published: ", img_text_or(names, NULL));
}

static void print(const json_t *result)
{
    const json_t *images = json_object_get(result, "images");
    if (!json_object_get(result, "databases"))
        return;
    gsize malicious = print_state(result, "malicious", "MALICIOUS:", G_MAXSIZE);
    gsize mendable = print_state(result, "mendable",
                                 "Can be mended, with 'imgctl update --security':", G_MAXSIZE);
    gsize unfixed = print_state(result, "unfixed", "No fix yet:", UNFIXED_SHOWN);
    gsize accepted = print_state(result, "accepted", "Accepted:", G_MAXSIZE);
    gboolean has_gaps = print_gaps(images);
    print_asides(result);
    printf("%zu image%s: ", json_array_size(images), json_array_size(images) == 1 ? "" : "s");
    if (malicious > 0)
        printf("%zu malicious, ", malicious);
    printf("%zu to mend, %zu with no fix, %zu accepted%s\n", mendable, unfixed, accepted,
           has_gaps ? "; some packages are not covered" : "");
    (void)fflush(stdout);
    print_databases(result);
}

const Verb verb_audit = {.print = print};
