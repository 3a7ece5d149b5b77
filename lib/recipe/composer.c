#include "recipe/composer.h"

#include "core/text.h"

ImgMap *img_composer_paths(const ImgComposer *composer)
{
    g_autofree char *folders = img_list_join(composer->spec->entry->path, ":");
    ImgMap *paths = img_map_new();
    img_map_set(paths, "PATH", img_text_or(folders, NULL));
    return paths;
}

const ImgPin *img_composer_take_donor(const ImgComposer *composer, const char *name)
{
    const ImgPin *pin = img_map_find(composer->sources->donors, name);
    if (!pin)
        return NULL;
    g_autofree char *input = g_strconcat("image ", name, NULL);
    img_composer_add_input(composer, input, "%s", img_pin_identity(pin));
    return pin;
}

void img_composer_add_workdir(const ImgComposer *composer)
{
    const char *folder = composer->spec->entry->workdir;
    if (!folder)
        return;
    img_steps_add_workdir(composer->recipe->steps, folder, composer->recipe->escape);
    img_composer_add_input(composer, "workdir", "%s", folder);
}

static void add_command(const ImgComposer *composer, ImgStepKind kind, const char *field,
                        const ImgList *words)
{
    if (!words)
        return;
    img_steps_add_words(composer->recipe->steps, kind, NULL, words);
    img_composer_add_input(composer, field, "%l", words);
}

static void add_number(ImgList *flags, const char *name, gint64 number, const char *unit)
{
    if (number > 0)
        img_list_addf(flags, "--%s=%" G_GINT64_FORMAT "%s", name, number, unit);
}

static void add_healthcheck(const ImgComposer *composer, const ImgHealthcheck *check)
{
    g_autoptr(ImgList) flags = img_list_new();
    add_number(flags, "interval", check->interval, "s");
    add_number(flags, "timeout", check->timeout, "s");
    add_number(flags, "start-period", check->start_period, "s");
    add_number(flags, "retries", check->retries, "");
    img_steps_add_healthcheck(composer->recipe->steps, flags, check->run);
    img_composer_add_input(composer, "healthcheck", "[%l,%l]", flags, check->run);
}

void img_composer_add_start(const ImgComposer *composer)
{
    const ImgEntry *entry = composer->spec->entry;
    ImgRecipe *recipe = composer->recipe;
    add_command(composer, IMG_STEP_ENTRYPOINT, "entrypoint", entry->entrypoint);
    add_command(composer, IMG_STEP_CMD, "cmd", entry->cmd);
    if (img_count(entry->expose) > 0) {
        g_autofree char *ports = img_list_join(entry->expose, " ");
        img_steps_add(recipe->steps, IMG_STEP_EXPOSE, NULL, ports);
        img_composer_add_input(composer, "expose", "%s", ports);
    }
    if (entry->healthcheck.run)
        add_healthcheck(composer, &entry->healthcheck);
    img_steps_add_pairs(recipe->steps, IMG_STEP_LABEL, entry->image_labels, NULL, recipe->escape);
    if (img_map_size(entry->image_labels) > 0)
        img_composer_add_input(composer, "image_labels", "%m", entry->image_labels);
}

static gboolean is_among(const ImgSecret *secret, const char *home, const ImgFileSet *files,
                         const char *path)
{
    g_autofree char *place = img_secret_path(secret, home);
    g_autofree char *top = g_canonicalize_filename(path, home);
    g_autofree char *folder = g_strconcat(top, "/", NULL);
    return place && g_str_has_prefix(place, folder) &&
           img_fileset_get(files, place + strlen(folder));
}

gboolean img_composer_refuse_secrets(const ImgComposer *composer, const ImgFileSet *files,
                                     const char *path, GError **error)
{
    const char *home = composer->workspace->home;
    g_autofree char *found = NULL;
    img_map_each (composer->spec->entry->secrets, secret) {
        if (!found && is_among(secret->item, home, files, path))
            found = g_strdup_printf("the secret '%s'", secret->key);
    }
    if (is_among(&composer->workspace->settings->signing_key, home, files, path))
        img_text_assign(&found, "the signing key");
    if (found)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s is among the files of '%s', which go to the builder and into the key; "
                        "keep it elsewhere",
                        found, path);
    return TRUE;
}

ImgStep *img_composer_add_run(const ImgComposer *composer, ImgSteps *steps, const ImgList *flags,
                              ImgSecretsNeed secrets, const ImgList *words)
{
    const ImgMap *mounted = secrets == IMG_SECRETS_UNUSED ? NULL : composer->spec->entry->secrets;
    g_autoptr(GPtrArray) sorted = img_map_sorted(mounted);
    g_autoptr(ImgList) all = img_list_copy(flags);
    img_foreach (const ImgPair *, secret, sorted)
        img_list_addf(all, "--mount=type=secret,id=%s%s", secret->key,
                      secrets == IMG_SECRETS_REQUIRED ? ",required=true" : "");
    ImgStep *step = img_steps_add_words(steps, IMG_STEP_RUN, all, words);
    if (img_map_size(mounted) > 0)
        step->secrets = secrets;
    return step;
}
