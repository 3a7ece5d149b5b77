#include "fuzz.h"
#include "pipeline/shelf.h"
#include "resolve/basetags.h"
#include "sync/filter.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(json_t) tags = img_text_words(text, "\n"),
                      job = json_pack("{sO*}", "versions", json_array_get(tags, 0));
    g_autoptr(ImgSpec) spec = img_spec_new(fuzz_workspace(), "a-linux-jammy-cuda12.4");
    json_decref(img_basetags_candidates(tags, spec));
    json_decref(img_basetags_nearest(tags, spec));
    json_decref(img_filter_tags(tags, job, NULL));
    g_autoptr(ImgShelf) shelf = img_shelf_new(fuzz_workspace(), "a", NULL);
    img_shelf_read(shelf, tags);
    img_stamp_time(img_json_text(json_array_get(shelf->builds, 0), "stamp"));
}
