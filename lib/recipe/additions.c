#include "recipe/additions.h"

#include "recipe/resume.h"

void img_additions_mark(const ImgDraft *draft, gsize start, gsize end)
{
    const ImgEntry *entry = draft->spec->entry;
    if (img_map_size(entry->files) + img_count(entry->run) == 0)
        return;
    draft->recipe->additions_start = start;
    draft->recipe->additions_end = end;
}

gboolean img_additions_exist(const ImgRecipe *recipe)
{
    return recipe->additions_end > recipe->additions_start;
}

char *img_additions_on(const ImgRecipe *recipe, const char *image)
{
    if (!img_additions_exist(recipe))
        return NULL;
    g_autofree char *before = g_strndup(recipe->body, recipe->additions_start);
    g_autofree char *start = img_resume_from(before, image);
    g_autofree char *additions = g_strndup(recipe->body + recipe->additions_start,
                                           recipe->additions_end - recipe->additions_start);
    return start ? g_strconcat(start, additions, NULL) : NULL;
}

char *img_additions_leave_out(const ImgRecipe *recipe)
{
    GString *body = g_string_new(recipe->body);
    g_autofree char *apart = img_additions_on(recipe, "base");
    if (apart)
        g_string_erase(body, (gssize)recipe->additions_start,
                       (gssize)(recipe->additions_end - recipe->additions_start));
    return g_string_free(body, FALSE);
}
