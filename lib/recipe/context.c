#include "recipe/context.h"

#include "recipe/cafile.h"
#include "recipe/seams.h"
#include "recipe/stockkeys.h"
#include "recipe/subfolder.h"

char *img_context_part_name(const ImgPart *part)
{
    return g_strconcat(IMG_LOCAL "part:", part->id, "-", part->key, NULL);
}

static ImgContext *context_new(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                               const ImgFileSet *files)
{
    ImgContext *context = img_new(ImgContext, workspace, recipe, img_steps_new(), img_fileset_new(),
                                  .package_steps = g_ptr_array_new());
    if (files)
        img_fileset_add_all(context->files, files);
    return context;
}

void img_context_free(ImgContext *context)
{
    if (!context)
        return;
    img_array_free(context->steps);
    img_fileset_free(context->files);
    img_array_free(context->package_steps);
    g_free(context);
}

const ImgPackageSet *img_context_pins(const ImgContext *context, const ImgPackageStep *step)
{
    gboolean is_last = img_at(context->package_steps, context->package_steps->len - 1) == step;
    return is_last && context->only ? context->only : step->set;
}

static void take(ImgContext *context, const ImgStep *step)
{
    img_steps_share(context->steps, step);
    if (step->packages)
        g_ptr_array_add(context->package_steps, (ImgPackageStep *)step->packages);
    context->secrets = MAX(context->secrets, step->secrets);
    context->mounts_cache |= step->mounts_cache;
    context->records_activation |= step->records_activation;
}

static void take_first(ImgContext *context, const ImgSteps *steps, gsize count)
{
    for (gsize i = 0; i < count; i++)
        take(context, steps->pdata[i]);
}

/* Stands in for the recipe's first @count steps, which @image was built of. The engine's cache
 * would mostly find them too, but BuildKit loses sight of them while parts are made on the same
 * base. */
static void resume(ImgContext *context, const char *image, gsize count)
{
    img_steps_add(context->steps, IMG_STEP_FROM, NULL, image);
    img_foreach (const ImgStep *, step, context->recipe->steps) {
        if (step_index < count && step->kind == IMG_STEP_ARG)
            take(context, step);
    }
}

/* The `docker build` of a rendered parent tags its image with its name. */
static char *find_source(const ImgContext *context, const ImgPin *pin)
{
    if (context->is_standalone && pin->local)
        return g_strdup(pin->ref);
    return img_pin_source(context->workspace->settings, pin);
}

static void add_stage(ImgContext *context, const char *stage, const ImgPin *pin)
{
    g_autofree char *comment = g_strdup_printf("# %s\n", pin->ref);
    g_autofree char *source = find_source(context, pin);
    img_steps_add_text(context->steps, IMG_STEP_COMMENT, comment);
    img_steps_addf(context->steps, IMG_STEP_FROM, "%s AS %s", source, stage);
}

static void add_pinned_stage(ImgContext *context, const char *stage)
{
    const ImgPin *pin = img_map_find(context->recipe->pins, stage);
    if (pin)
        add_stage(context, stage, pin);
}

static void add_donors(ImgContext *context)
{
    img_map_each (context->recipe->donors, donor)
        add_stage(context, donor->key, donor->item);
}

static void add_made_parts(ImgContext *context)
{
    img_foreach (const ImgPart *, part, context->recipe->parts) {
        g_autofree char *name = img_context_part_name(part);
        img_steps_addf(context->steps, IMG_STEP_FROM, "%s AS part-%s", name, part->id);
    }
}

static void take_labelled(ImgContext *context, const ImgSteps *steps, const ImgMap *labels)
{
    take_first(context, steps, steps->len);
    img_steps_add_pairs(context->steps, IMG_STEP_LABEL, labels, NULL, context->recipe->escape);
}

/* The entry's `files` may be large. */
static void leave_out_added_files(ImgContext *context)
{
    img_list_each (context->recipe->added_files, path)
        img_fileset_remove(context->files, path);
}

ImgContext *img_context_for_image(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const ImgMap *labels)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    add_pinned_stage(context, "base");
    add_made_parts(context);
    add_donors(context);
    take_labelled(context, recipe->steps, labels);
    return context;
}

ImgContext *img_context_for_draft(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const GPtrArray *left_out, const char *built, gsize length)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    add_pinned_stage(context, "base");
    if (img_count(left_out) < recipe->parts->len)
        add_made_parts(context);
    if (recipe->additions == IMG_ADDITIONS_INLINE)
        add_donors(context);
    gsize done = built && img_steps_can_resume(recipe->steps, length) ? length : 0;
    if (done > 0)
        resume(context, built, done);

    if (recipe->additions == IMG_ADDITIONS_APART)
        leave_out_added_files(context);
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (step_index < done || img_seams_place(recipe, step_index) != IMG_IN_DRAFT)
            continue;
        if (!left_out || !g_ptr_array_find((GPtrArray *)left_out, step->part, NULL))
            take(context, step);
    }
    return context;
}

/* Without finishing steps, @image has the last USER line behind it. */
ImgContext *img_context_for_wheels(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const char *image)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    leave_out_added_files(context);
    resume(context, image, recipe->wheels->end);
    if (!img_seams_has_finish(recipe))
        img_steps_add(context->steps, IMG_STEP_USER, NULL, "root");
    take(context, recipe->wheels->run);
    return context;
}

/* Takes a RUN of @words, with @flags, that sees @folder as the stage IMG_SHIPPED has it. A copy of
 * torch would take minutes. Returns the step, borrowed. */
static ImgStep *add_borrower(ImgContext *context, const ImgList *flags, const ImgList *words,
                             const char *folder)
{
    g_autoptr(ImgList) all = img_list_copy(flags);
    if (folder)
        img_list_addf(all, "--mount=type=bind,from=" IMG_SHIPPED ",source=%s,target=%s,rw", folder,
                      folder);
    ImgStep *step = img_steps_add_words(context->steps, IMG_STEP_RUN, all, words);
    step->borrows = folder;
    return step;
}

ImgContext *img_context_for_bench(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  const char *image, const char *twin)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    leave_out_added_files(context);
    if (twin)
        img_steps_addf(context->steps, IMG_STEP_FROM, "%s AS " IMG_SHIPPED, image);
    resume(context, twin ? twin : image, recipe->pip->end);
    img_steps_add(context->steps, IMG_STEP_LABEL, NULL, IMG_SCAFFOLD_LABEL);
    img_steps_add(context->steps, IMG_STEP_USER, NULL, "root");
    if (twin)
        img_steps_add_copy(context->steps, IMG_SHIPPED, "/opt/imgctl", "/opt/imgctl", NULL);
    const ImgStep *run = recipe->pip->run;
    const char *prefix = twin ? img_package_step_setting(recipe->pip, "PREFIX") : NULL;
    add_borrower(context, run->flags, run->words, prefix)->packages = recipe->pip;
    g_ptr_array_add(context->package_steps, (ImgPackageStep *)recipe->pip);
    context->secrets = run->secrets;
    return context;
}

ImgContext *img_context_for_compiling(const ImgContext *prepared, const char *bench,
                                      const char *name)
{
    ImgContext *context = context_new(prepared->workspace, prepared->recipe, NULL);
    context->is_offline = TRUE;
    const ImgStep *run = img_at(prepared->steps, prepared->steps->len - 1);
    if (run->borrows)
        img_steps_share(context->steps, prepared->steps->pdata[0]);
    img_steps_add(context->steps, IMG_STEP_FROM, NULL, bench);
    g_autoptr(ImgList) words = img_list_of("bash", "-p", "/compile/run", name);
    add_borrower(context, NULL, words, run->borrows);
    return context;
}

ImgContext *img_context_for_finish(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const char *image, gboolean with_wheels)
{
    ImgContext *context = with_wheels ? img_context_for_wheels(workspace, recipe, image)
                                      : context_new(workspace, recipe, recipe->context);
    if (!with_wheels) {
        leave_out_added_files(context);
        resume(context, image, recipe->finish);
    }
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (img_seams_place(recipe, step_index) == IMG_IN_FINISH)
            take(context, step);
    }
    return context;
}

ImgContext *img_context_for_additions(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                      const char *image)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    add_donors(context);
    resume(context, image, recipe->steps->len);
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (step->is_addition)
            take(context, step);
    }
    return context;
}

ImgContext *img_context_for_steps(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                  gsize length)
{
    ImgContext *context = context_new(workspace, recipe, recipe->context);
    leave_out_added_files(context);
    add_pinned_stage(context, "base");
    take_first(context, recipe->steps, length);
    return context;
}

ImgContext *img_context_for_part(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPart *part, const ImgMap *labels)
{
    ImgContext *context = context_new(workspace, recipe, part->context);
    add_pinned_stage(context, "base");
    add_pinned_stage(context, "micromamba");
    take_labelled(context, part->steps, labels);
    return context;
}

ImgContext *img_context_for_step(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                 const ImgPackageStep *step)
{
    const ImgPart *part = step->part;
    ImgContext *context = context_new(workspace, recipe, part ? part->context : recipe->context);
    add_pinned_stage(context, "base");
    if (part)
        add_pinned_stage(context, "micromamba");
    if (step->after_parts)
        add_made_parts(context);
    take_first(context, part ? part->steps : recipe->steps, step->end);
    return context;
}

void img_context_order(ImgContext *context, const ImgPackageStep *step, const char *name,
                       const char *text)
{
    g_autofree char *path = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/", name, NULL);
    img_fileset_add_text(context->files, path, text);
}

void img_context_keep_solution(ImgContext *context)
{
    /* Dockerfile.base need not name its stage. */
    guint stages = 0;
    img_foreach (const ImgStep *, taken, context->steps)
        stages += taken->kind == IMG_STEP_FROM;
    g_autofree char *last_stage = g_strdup_printf("%u", stages - 1);
    img_steps_add(context->steps, IMG_STEP_LABEL, NULL, IMG_SCAFFOLD_LABEL);
    img_steps_add(context->steps, IMG_STEP_FROM, NULL, "scratch");
    img_steps_add_copy_from(context->steps, last_stage, IMG_SOLVED " " IMG_SOLVED);
}

ImgContext *img_context_for_variables(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                      const char *image, const ImgMap *variables)
{
    ImgContext *context = context_new(workspace, recipe, NULL);
    img_steps_add(context->steps, IMG_STEP_FROM, NULL, image);
    img_steps_add_pairs(context->steps, IMG_STEP_ENV, variables, NULL, recipe->escape);
    return context;
}

static void add_pins(ImgFileSet *files, const ImgPackageStep *step, const ImgPackageSet *set)
{
    g_autoptr(GString) text = g_string_new(NULL);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        img_package_pin_append_columns(pin, text);
        g_string_append_c(text, '\n');
    }
    g_autofree char *path = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/pins.tsv", NULL);
    img_fileset_add_text(files, path, text->str);
}

/* Adds @run to @steps, with a COPY in place of each mount. A step that only borrows follows one
 * that has made its copy. */
static void add_unmounted(ImgSteps *steps, const ImgStep *run)
{
    g_autoptr(ImgList) flags = img_list_copy(run->flags);
    if (run->borrows)
        g_ptr_array_remove_index(flags, flags->len - 1);
    if (run->borrows && run->packages)
        img_steps_add_copy(steps, IMG_SHIPPED, run->borrows, run->borrows, NULL);
    if (run->packages) {
        g_ptr_array_remove_index(flags, 0);
        img_steps_addf(steps, IMG_STEP_COPY, IMG_PACKAGES_FOLDER "%s " IMG_PACKAGES_MOUNT,
                       run->packages->id);
    }
    img_steps_add_words(steps, IMG_STEP_RUN, flags, run->words);
}

/* Adds to @files what the steps of a recipe of components are given. Returns the steps to build. */
static ImgSteps *supply(const ImgContext *context, gboolean has_mounts, ImgFileSet *files,
                        GError **error)
{
    img_foreach (const ImgPackageStep *, step, context->package_steps) {
        if (step->set)
            add_pins(files, step, img_context_pins(context, step));
        /* A plain base trusts nobody. */
        g_autofree char *pem = img_cafile_authorities(context->workspace, error);
        if (!pem)
            return NULL;
        g_autofree char *path = g_strconcat(IMG_PACKAGES_FOLDER, step->id, "/ca.crt", NULL);
        img_fileset_add_text(files, path, pem);
    }
    g_autoptr(ImgSteps) steps = img_steps_new();
    img_foreach (const ImgStep *, step, context->steps) {
        if ((step->packages || step->borrows) && !has_mounts)
            add_unmounted(steps, step);
        else
            img_steps_share(steps, step);
    }
    return img_cafile_supply(context->workspace, steps, has_mounts, NULL, files, error);
}

/* Arranges @files for the steps of an own Dockerfile. Returns the steps to build. Whatever is added
 * to the context could end up in the image, if an ONBUILD reads that. */
static ImgSteps *supply_own(const ImgContext *context, const ImgBuilderTraits *traits,
                            ImgFileSet *files, GError **error)
{
    if (traits->has_triggers || img_subfolder_is_barred(context->steps))
        return g_ptr_array_ref(context->steps);
    g_autoptr(ImgSteps) steps = img_subfolder_move(context->steps, context->recipe->context, files);
    if (!traits->has_mounts)
        return g_steal_pointer(&steps);
    return img_cafile_supply(context->workspace, steps, TRUE, traits->shells, files, error);
}

/* Here steps become a Dockerfile, and an own one's images get their places. */
static void add_dockerfile(const ImgContext *context, const ImgSteps *steps, const char *name,
                           ImgFileSet *files)
{
    g_autofree char *written = img_steps_text(steps, steps->len);
    g_autoptr(GString) text = g_string_new(written);
    img_map_each (context->recipe->own_dockerfile ? context->recipe->pins : NULL, stand_in) {
        g_autofree char *source = find_source(context, stand_in->item);
        g_string_replace(text, stand_in->key, source, 0);
    }
    img_fileset_add_text(files, name, text->str);
}

ImgFileSet *img_context_write(const ImgContext *context, const ImgBuilderTraits *traits,
                              GError **error)
{
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_fileset_add_all(files, context->files);
    g_autoptr(ImgSteps) steps = NULL;
    if (context->recipe->own_dockerfile)
        steps = supply_own(context, traits, files, error);
    else
        steps = supply(context, traits->has_mounts, files, error);
    if (!steps)
        return NULL;
    add_dockerfile(context, steps, IMG_DOCKERFILE, files);
    return g_steal_pointer(&files);
}

ImgFileSet *img_context_standalone(const ImgWorkspace *workspace, const ImgRecipe *recipe,
                                   const ImgMap *labels, GError **error)
{
    g_autoptr(ImgContext) context = context_new(workspace, recipe, recipe->context);
    context->is_standalone = TRUE;
    add_pinned_stage(context, "base");
    add_pinned_stage(context, "micromamba");
    add_donors(context);
    img_foreach (const ImgPart *, part, recipe->parts) {
        img_steps_add_text(context->steps, IMG_STEP_COMMENT, "\n");
        take_first(context, part->steps, part->steps->len);
        img_fileset_add_all(context->files, part->context);
    }
    if (context->steps->len > 0)
        img_steps_add_text(context->steps, IMG_STEP_COMMENT, "\n");
    take_labelled(context, recipe->steps, labels);

    /* Without mounts any builder will do, and what steps are given stays in a lower layer. */
    gboolean needs_buildkit = context->secrets != IMG_SECRETS_UNUSED ||
                              workspace->settings->build.builder == IMG_BUILDER_BUILDKIT;
    g_autoptr(ImgSteps) steps = NULL;
    if (recipe->own_dockerfile)
        steps = g_ptr_array_ref(context->steps);
    else
        steps = supply(context, needs_buildkit, context->files, error);
    if (!steps)
        return NULL;
    add_dockerfile(context, steps, "Dockerfile", context->files);
    return g_steal_pointer(&context->files);
}
