#include "fuzz.h"
#include "recipe/features.h"
#include "recipe/ignore.h"
#include "recipe/stages.h"
#include "recipe/subfolder.h"

/* As a .dockerignore, and as a Dockerfile. */
void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgIgnore) ignore = img_ignore_parse(text, "file", NULL);
    if (ignore)
        img_ignore_filter("src/a/b.c", ignore);
    g_autoptr(ImgStages) stages = img_stages_read(text, NULL, NULL, NULL);
    g_autoptr(ImgSteps) needed = img_stages_prune(stages);
    g_array_unref(img_features_find(needed, NULL));
    img_foreach (ImgSource *, source, stages->sources)
        source->stand_in = source->is_image ? g_strdup(source->name) : NULL;
    g_autoptr(ImgSteps) rewritten = img_steps_new();
    img_foreach (const ImgStep *, step, needed)
        img_stages_rewrite(stages, step, rewritten);
    g_autoptr(ImgFileSet) own = img_fileset_new(), files = img_fileset_new();
    img_array_free(img_subfolder_move(rewritten, own, files));
}
