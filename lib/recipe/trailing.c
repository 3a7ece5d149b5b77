#include "recipe/trailing.h"

#include "core/text.h"
#include "recipe/additions.h"
#include "recipe/dockerfile.h"

char *img_trailing_copy_line(const ImgPart *part)
{
    return g_strdup_printf("COPY --from=part-%s / /\n", part->id);
}

typedef struct {
    const ImgRecipe *recipe;
    GPtrArray *parts;
} Search;

static gboolean take_instruction(const ImgInstruction *instruction, void *data,
                                 G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    g_autofree char *text = g_strchomp(g_strdup(instruction->text));
    img_foreach (ImgPart *, part, search->recipe->parts) {
        g_autofree char *line = g_strchomp(img_trailing_copy_line(part));
        if (img_text_is(text, line)) {
            g_ptr_array_add(search->parts, part);
            return TRUE;
        }
    }
    if (!img_text_matches("(?i)\\s*((ARG|CMD|ENTRYPOINT|ENV|EXPOSE|LABEL|USER)\\s.*)?", text))
        g_ptr_array_set_size(search->parts, 0);
    return TRUE;
}

GPtrArray *img_trailing_parts(const ImgRecipe *recipe)
{
    Search search = {recipe, g_ptr_array_new()};
    g_autofree char *body = img_additions_leave_out(recipe);
    if (!img_dockerfile_each(body, take_instruction, &search, NULL))
        g_ptr_array_set_size(search.parts, 0);
    return search.parts;
}
