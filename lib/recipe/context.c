#include "recipe/context.h"

#include "core/text.h"
#include "recipe/additions.h"
#include "recipe/apart.h"
#include "recipe/dockerfile.h"
#include "recipe/resume.h"
#include "recipe/stages.h"
#include "recipe/trailing.h"
#include "recipe/trust.h"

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

/* For a @dockerfile that ends before the entry's `files`, which may be large. */
static ImgFileSet *make_early_context(const ImgRecipe *recipe, const GString *dockerfile)
{
    ImgFileSet *context = make_context(recipe->context, IMG_DOCKERFILE, dockerfile);
    img_list_each (recipe->added_files, path)
        img_fileset_remove(context, path);
    return context;
}

static char *mount_of(const ImgPackageStep *step)
{
    return g_strconcat("RUN --mount=type=bind,source=" IMG_PACKAGES_FOLDER, step->id,
                       ",target=" IMG_PACKAGES_MOUNT, NULL);
}

gboolean img_context_runs(const ImgFileSet *context, const ImgPackageStep *step)
{
    g_autofree char *mount = mount_of(step);
    return strstr(img_fileset_get(context, IMG_DOCKERFILE)->text, mount) != NULL;
}

static void add_pins(ImgFileSet *context, const ImgPackageStep *step)
{
    g_autoptr(GString) text = g_string_new(NULL);
    img_foreach (const ImgPackagePin *, pin, step->set->pins) {
        img_package_pin_append_columns(pin, text);
        g_string_append_c(text, '\n');
    }
    g_autofree char *path = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/pins.tsv", NULL);
    img_fileset_add_text(context, path, text->str);
}

static gboolean supply_own(ImgFileSet *context, GString *dockerfile, const ImgWorkspace *workspace,
                           const ImgRecipe *recipe, const ImgContextUser *user, GError **error)
{
    gboolean is_apart = img_apart_set(context, recipe->context, dockerfile, user->has_triggers);
    if (!is_apart || !user->has_mounts)
        return TRUE;
    return img_trust_supply(workspace, context, dockerfile, TRUE, user->shells, error);
}

static gboolean supply(ImgFileSet *context, GString *dockerfile, const ImgWorkspace *workspace,
                       const ImgRecipe *recipe, const ImgContextUser *user, GError **error)
{
    img_foreach (const ImgPackageStep *, step, recipe->package_steps) {
        g_autofree char *mount = mount_of(step);
        if (!strstr(dockerfile->str, mount))
            continue;
        if (step->set)
            add_pins(context, step);
        g_autofree char *authorities = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/ca.crt", NULL);
        /* A plain base trusts nobody. */
        g_autofree char *pem = img_trust_authorities(workspace, error);
        if (!pem)
            return FALSE;
        img_fileset_add_text(context, authorities, pem);
        g_autofree char *copy = g_strconcat("COPY " IMG_PACKAGES_FOLDER, step->id,
                                            " " IMG_PACKAGES_MOUNT "\nRUN", NULL);
        if (!user->has_mounts)
            g_string_replace(dockerfile, mount, copy, 0);
    }
    return img_trust_supply(workspace, context, dockerfile, user->has_mounts, NULL, error);
}

gboolean img_context_supply(ImgFileSet *context, const ImgWorkspace *workspace,
                            const ImgRecipe *recipe, const ImgContextUser *user, GError **error)
{
    g_autoptr(GString) dockerfile = g_string_new(img_fileset_get(context, IMG_DOCKERFILE)->text);
    gboolean is_supplied = recipe->own_dockerfile
                               ? supply_own(context, dockerfile, workspace, recipe, user, error)
                               : supply(context, dockerfile, workspace, recipe, user, error);
    if (!is_supplied)
        return FALSE;
    img_fileset_add_text(context, IMG_DOCKERFILE, dockerfile->str);
    return TRUE;
}

static void append_made_parts(GString *text, const ImgRecipe *recipe)
{
    img_foreach (const ImgPart *, part, recipe->parts) {
        g_autofree char *name = img_context_part_name(part);
        g_string_append_printf(text, "FROM %s AS part-%s\n", name, part->id);
    }
}

ImgFileSet *img_context_for_solving(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                    const ImgPackageStep *step, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    if (step->part)
        append_stage(text, workspace, recipe, "micromamba");
    if (step->after_parts)
        append_made_parts(text, recipe);
    g_string_append_len(text, step->part ? step->part->stages : recipe->body, (gssize)step->end);
    /* Dockerfile.base need not name its stage. */
    g_autoptr(ImgStages) stages = img_stages_read(text->str, NULL, NULL, error);
    if (!stages)
        return NULL;
    g_string_append_printf(text,
                           "LABEL imgctl.scaffold=1\nFROM scratch\nCOPY --from=%u " IMG_SOLVED
                           " " IMG_SOLVED "\n",
                           stages->stages->len - 1);

    return make_context(step->part ? step->part->context : recipe->context, IMG_DOCKERFILE, text);
}

ImgFileSet *img_context_for_image(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const ImgMap *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    append_made_parts(text, recipe);
    append_body(text, workspace, recipe, labels);
    return make_context(recipe->context, IMG_DOCKERFILE, text);
}

ImgFileSet *img_context_for_draft(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const GPtrArray *left_out, const char *built, gsize length)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    if (img_count(left_out) < recipe->parts->len)
        append_made_parts(text, recipe);
    g_autofree char *steps = g_strndup(recipe->body, length);
    g_autofree char *resumed = built ? img_resume_from(steps, built) : NULL;
    g_string_append(text, resumed ? resumed : steps);
    g_autofree char *body = img_additions_leave_out(recipe);
    g_string_append(text, body + length);
    img_foreach (const ImgPart *, part, left_out) {
        g_autofree char *copy = img_trailing_copy_line(part);
        g_string_replace(text, copy, "", 0);
    }
    if (img_text_is(body, recipe->body))
        return make_context(recipe->context, IMG_DOCKERFILE, text);
    return make_early_context(recipe, text);
}

ImgFileSet *img_context_for_additions(const ImgRecipe *recipe, const char *image)
{
    g_autofree char *additions = img_additions_on(recipe, image);
    g_autoptr(GString) text = g_string_new(additions);
    return make_context(recipe->context, IMG_DOCKERFILE, text);
}

ImgFileSet *img_context_for_steps(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  gsize length)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    g_string_append_len(text, recipe->body, (gssize)length);
    return make_early_context(recipe, text);
}

ImgFileSet *img_context_for_part(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPart *part, const ImgMap *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_stage(text, workspace, recipe, "base");
    append_stage(text, workspace, recipe, "micromamba");
    g_string_append(text, part->stages);
    img_dockerfile_assign(text, "LABEL", labels, NULL);
    return make_context(part->context, IMG_DOCKERFILE, text);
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
    /* Without mounts any builder will do, and what steps are given stays in a lower layer. */
    gboolean needs_buildkit = strstr(text->str, "type=secret") ||
                              workspace->settings->build.builder == IMG_BUILDER_BUILDKIT;
    ImgContextUser user = {.has_mounts = needs_buildkit};
    if (!recipe->own_dockerfile && !supply(files, text, workspace, recipe, &user, error))
        return NULL;
    return make_context(files, "Dockerfile", text);
}
