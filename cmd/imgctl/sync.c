#include "sync/layout.h"
#include "verb.h"

static const char *advise_on_missing(const json_t *tags)
{
    img_json_each (tags, tag) {
        if (img_json_is(tag, "action", "failed") &&
            img_layout_is_address(img_json_text(tag, "from")))
            return "If this export was made --without another, import that one first.";
    }
    return "The source registry has lost blobs that its manifests name; push those images again.";
}

static void print(const json_t *result)
{
    const json_t *tags = json_object_get(result, "tags");
    img_json_each (tags, tag) {
        if (img_json_is(tag, "action", "pending"))
            printf("to copy: %s:%s\n", img_json_text(tag, "to"), img_json_text(tag, "tag"));
    }
    (void)fflush(stdout);
    img_json_each (tags, tag) {
        g_autofree char *label = g_strdup_printf("%s:%s: ", img_json_text(tag, "to"),
                                                 img_text_or(img_json_text(tag, "tag"), "*"));
        print_indented(stderr, label, img_json_text(tag, "error"));
    }
    img_json_each (json_object_get(result, "missing"), digest)
        print_indented(stderr, "missing at both ends: ", json_string_value(digest));
    if (json_array_size(json_object_get(result, "missing")) > 0)
        print_indented(stderr, "", advise_on_missing(tags));
    if (!tags)
        return;
    g_autofree char *size = g_format_size(img_json_int(result, "bytes"));
    printf("%d copied, %d unchanged, %d failed", (int)img_json_int(result, "copied"),
           (int)img_json_int(result, "unchanged"), (int)img_json_int(result, "failed"));
    if (img_json_int(result, "skipped") > 0)
        printf(", %d without those platforms", (int)img_json_int(result, "skipped"));
    if (img_json_int(result, "pending") > 0)
        printf(", %d to copy", (int)img_json_int(result, "pending"));
    printf("; %s in %d blobs, %d more mounted\n", size, (int)img_json_int(result, "blobs"),
           (int)img_json_int(result, "mounted"));
}

const Verb verb_sync = {.print = print};
