#include "recipe/context.h"

#include "core/text.h"
#include "http/http.h"
#include "recipe/dockerfile.h"

char *img_context_part_name(const ImgPart *part)
{
    return g_strconcat(IMG_LOCAL "part:", part->id, "-", part->key, NULL);
}

static void append_stage(GString *text, const ImgWorkspace *workspace, const ImgRecipe *recipe,
                         const char *stage)
{
    const ImgPin *pin = img_map_find(recipe->pins, stage);
    if (!pin)
        return;
    g_autofree char *source = img_pin_source(workspace->settings, pin);
    g_string_append_printf(text, "# %s\nFROM %s AS %s\n", pin->ref, source, stage);
}

static void append_body(GString *text, const ImgWorkspace *workspace, const ImgRecipe *recipe,
                        const ImgMap *labels)
{
    g_string_append(text, recipe->body);
    img_map_each (recipe->own_dockerfile ? recipe->pins : NULL, stand_in) {
        g_autofree char *source = img_pin_source(workspace->settings, stand_in->item);
        g_string_replace(text, stand_in->key, source, 0);
    }
    img_dockerfile_assign(text, "LABEL", labels, NULL);
}

static ImgFileSet *make_context(const ImgFileSet *files, const char *name,
                                const GString *dockerfile)
{
    ImgFileSet *context = img_fileset_new();
    img_fileset_add_all(context, files);
    img_fileset_add_text(context, name, dockerfile->str);
    return context;
}

/* Parts copy all of runtime/, and only /out is kept of them. Steps copy step.sh alone. A plain base
 * trusts nobody, so a part is given the authorities that this machine trusts. */
static gboolean add_authorities(ImgFileSet *context, const ImgWorkspace *workspace, GError **error)
{
    const char *file = workspace->settings->build.ca_file;
    g_autofree char *own = NULL;
    if (file)
        own = img_text_load(file, error);
    if (file && !own) {
        g_prefix_error(error, "build.ca_file: ");
        return FALSE;
    }
    g_autofree char *pem = img_http_authorities(img_text_or(own, ""));
    if (*pem)
        img_fileset_add_text(context, "runtime/ca.crt", pem);
    return TRUE;
}

ImgFileSet *img_context_for_image(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const ImgMap *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    img_foreach (const ImgPart *, part, recipe->parts) {
        g_autofree char *name = img_context_part_name(part);
        g_string_append_printf(text, "FROM %s AS part-%s\n", name, part->id);
    }
    append_body(text, workspace, recipe, labels);
    return make_context(recipe->context, IMG_DOCKERFILE, text);
}

ImgFileSet *img_context_for_steps(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  gsize length)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    g_string_append_len(text, recipe->body, (gssize)length);
    return make_context(recipe->context, IMG_DOCKERFILE, text);
}

ImgFileSet *img_context_for_part(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPart *part, const ImgMap *labels, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    append_stage(text, workspace, recipe, "micromamba");
    g_string_append(text, part->stages);
    img_dockerfile_assign(text, "LABEL", labels, NULL);
    g_autoptr(ImgFileSet) context = make_context(part->context, IMG_DOCKERFILE, text);
    if (!add_authorities(context, workspace, error))
        return NULL;
    return g_steal_pointer(&context);
}

ImgFileSet *img_context_standalone(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const ImgMap *labels, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_fileset_add_all(files, recipe->context);
    append_stage(text, workspace, recipe, "base");
    append_stage(text, workspace, recipe, "micromamba");
    img_foreach (const ImgPart *, part, recipe->parts) {
        g_string_append_printf(text, "\n%s", part->stages);
        img_fileset_add_all(files, part->context);
    }
    if (text->len > 0)
        g_string_append_c(text, '\n');
    append_body(text, workspace, recipe, labels);
    if (recipe->parts->len > 0 && !add_authorities(files, workspace, error))
        return NULL;
    return make_context(files, "Dockerfile", text);
}
