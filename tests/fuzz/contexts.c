#include "fuzz.h"
#include "recipe/features.h"
#include "recipe/ignore.h"
#include "recipe/stages.h"
#include "recipe/subfolder.h"

static char *keep(const ImgSource *source, G_GNUC_UNUSED void *data, G_GNUC_UNUSED GError **error)
{
    return g_strdup(source->name);
}

/* As a .dockerignore, and as a Dockerfile. */
void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgIgnore) ignore = img_ignore_parse(text, "file", NULL);
    if (ignore)
        img_ignore_filter("src/a/b.c", ignore);
    g_autoptr(ImgStages) stages = img_stages_read(text, NULL, NULL, NULL);
    g_autoptr(ImgSteps) needed = img_stages_prune(stages);
    g_array_unref(img_features_find(needed, NULL));
    g_autoptr(ImgSteps) rewritten = img_stages_rewrite(stages, needed, keep, NULL, NULL);
    g_autoptr(ImgFileSet) own = img_fileset_new(), files = img_fileset_new();
    img_array_free(img_subfolder_move(rewritten, own, files));
}
