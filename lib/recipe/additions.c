#include "recipe/additions.h"

#include "config/inputs.h"
#include "core/text.h"
#include "recipe/activation.h"

#include <sys/stat.h>

enum { SCRIPT_LIMIT = 1 << 20 };

static gboolean is_under(const char *path, const char *folder)
{
    g_autofree char *prefix = folder ? g_canonicalize_filename(folder, "/") : NULL;
    return prefix && g_str_has_prefix(path, prefix) &&
           (!path[strlen(prefix)] || path[strlen(prefix)] == '/');
}

static gboolean is_for_apt(const ImgSpec *spec, const char *target)
{
    if (spec->system->rpm)
        return img_count(spec->entry->dnf) > 0 && img_text_matches(IMG_FOR_DNF, target);
    return img_count(spec->entry->apt) > 0 && img_text_matches(IMG_FOR_APT, target);
}

/* A script that was saved on Windows would not start: it has CRLF, and no right to be run. */
static void mend_script(ImgFileSet *files, const char *path)
{
    const ImgFile *file = img_fileset_get(files, path);
    struct stat status;
    if (!file || stat(file->origin, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > SCRIPT_LIMIT)
        return;
    g_autofree char *text = img_text_load(file->origin, NULL);
    if (text && g_str_has_prefix(text, "#!"))
        img_fileset_add_script(files, path, text);
}

/* Adds what it copies to @copied. @owner may be NULL. */
static gboolean add_file(const ImgComposer *composer, const ImgPair *pair, const char *owner,
                         ImgMap *copied, GError **error)
{
    g_autofree char *hash = img_canonical_hash(IMG_INPUT_HASH_LENGTH, "%s", pair->key);
    g_autofree char *place = g_strconcat("files/", hash, NULL);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    g_autofree char *source = g_canonicalize_filename(pair->text, "/");
    const char *path = img_text_or(source + 1, ".");
    if (!img_workspace_add_path(composer->workspace, files, path, pair->text, error) ||
        !img_composer_refuse_secrets(composer, files, ".", error)) {
        g_prefix_error(error, "files: %s: ", pair->key);
        return FALSE;
    }
    mend_script(files, path);
    img_fileset_add_under(composer->recipe->context, place, files);
    g_autoptr(ImgList) added = img_fileset_paths(composer->recipe->context, place);
    if (!is_for_apt(composer->spec, pair->key))
        img_list_extend(composer->recipe->added_files, added);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    img_map_put(copied, pair->key, img_canonical("%m", ids));

    g_autofree char *whole = g_build_filename(place, path, NULL);
    img_steps_add_copy(composer->recipe->steps, NULL, whole, pair->key, owner);
    return TRUE;
}

gboolean img_additions_add_apt_files(const ImgComposer *composer, GError **error)
{
    g_autoptr(ImgMap) copied = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(composer->spec->entry->files);
    img_foreach (const ImgPair *, pair, sorted) {
        if (is_for_apt(composer->spec, pair->key) && !add_file(composer, pair, NULL, copied, error))
            return FALSE;
    }
    if (img_map_size(copied) > 0)
        img_composer_add_input(composer, IMG_APT_FILES_INPUT, "%m", copied);
    return TRUE;
}

/* Whether what goes to @target is to belong to @user. */
static gboolean is_users(const ImgComposer *composer, const char *target, const char *user,
                         const ImgList *owned)
{
    const ImgEntry *entry = composer->spec->entry;
    g_autoptr(ImgList) users_folders = img_list_copy(owned);
    img_list_addf(users_folders,
                  img_text_is(user, "jenkins") && !entry->user.name ? "/var/lib/%s" : "/home/%s",
                  user);
    img_list_add(users_folders, entry->workdir);
    img_list_each (users_folders, folder) {
        if (is_under(target, folder))
            return TRUE;
    }
    return FALSE;
}

/* A file would otherwise keep its donor's uid, which may be somebody else's here. */
static void add_copies(const ImgComposer *composer, const char *user, const ImgList *owned)
{
    ImgRecipe *recipe = composer->recipe;
    g_autoptr(ImgMap) copied = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(composer->spec->entry->copy);
    img_foreach (const ImgPair *, pair, sorted) {
        const ImgCopy *copy = pair->item;
        const char *path = img_text_or(copy->path, pair->key);
        g_autofree char *stage = g_strconcat("from-", copy->from, NULL);
        img_map_put(recipe->donors, stage,
                    img_pin_ref(img_composer_take_donor(composer, copy->from)));
        img_steps_add_copy(recipe->steps, stage, path, pair->key,
                           is_users(composer, pair->key, user, owned) ? user : "0:0");
        img_map_setf(copied, pair->key, "%s %s", copy->from, path);
    }
    if (img_map_size(copied) > 0)
        img_composer_add_input(composer, "copy", "%m", copied);
}

static gboolean add_files(const ImgComposer *composer, const char *user, const ImgList *owned,
                          GError **error)
{
    g_autoptr(ImgMap) copied = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(composer->spec->entry->files);
    img_foreach (const ImgPair *, pair, sorted) {
        const char *owner = is_users(composer, pair->key, user, owned) ? user : NULL;
        if (!is_for_apt(composer->spec, pair->key) &&
            !add_file(composer, pair, owner, copied, error))
            return FALSE;
    }
    if (img_map_size(copied) > 0)
        img_composer_add_input(composer, "files", "%m", copied);
    return TRUE;
}

static void add_run(const ImgComposer *composer, const ImgList *activation, ImgSecretsNeed secrets,
                    const ImgList *command)
{
    g_autoptr(ImgList) words = img_list_copy(activation);
    if (secrets != IMG_SECRETS_UNUSED && img_map_find(composer->spec->entry->secrets, IMG_NETRC)) {
        img_list_add(words, "env");
        img_list_add(words, "NETRC=/run/secrets/" IMG_NETRC);
    }
    img_list_extend(words, command);
    img_composer_add_run(composer, composer->recipe->steps, NULL, secrets, words);
}

static void add_commands(const ImgComposer *composer, const char *user, const ImgList *owned,
                         const ImgList *activation)
{
    const ImgEntry *entry = composer->spec->entry;
    img_list_each (entry->run, command) {
        g_autoptr(ImgList) words = img_list_of("bash", "-eo", "pipefail", "-c", command);
        add_run(composer, activation, IMG_SECRETS_REQUIRED, words);
    }
    img_composer_add_input(composer, "run", "%l", entry->run);

    if (owned->len == 0)
        return;
    g_autoptr(ImgList) words =
        img_list_of("sh", "-c", "find \"$@\" ! -user \"${0%:*}\" -exec chown -h \"$0\" {} +", user);
    img_list_extend(words, owned);
    add_run(composer, activation, IMG_SECRETS_UNUSED, words);
}

static gboolean add_as_root(const ImgComposer *composer, const char *user, const ImgList *owned,
                            const ImgList *activation, GError **error)
{
    const ImgEntry *entry = composer->spec->entry;
    guint first = composer->recipe->steps->len;
    img_steps_add(composer->recipe->steps, IMG_STEP_USER, NULL, "root");
    if (entry->workdir) {
        g_autoptr(ImgList) words =
            img_list_of("sh", "-c", "[ -d \"$1\" ] || { mkdir -p \"$1\" && chown \"$0\" \"$1\"; }",
                        user, entry->workdir);
        add_run(composer, activation, IMG_SECRETS_UNUSED, words);
    }
    img_composer_add_workdir(composer);
    gboolean is_in_part = entry->workdir && is_under(entry->workdir, "/opt");
    for (guint i = first; !is_in_part && i < composer->recipe->steps->len; i++)
        ((ImgStep *)composer->recipe->steps->pdata[i])->stands_alone = TRUE;
    add_copies(composer, user, owned);
    if (!add_files(composer, user, owned, error))
        return FALSE;
    if (img_count(entry->run) > 0)
        add_commands(composer, user, owned, activation);
    img_steps_add(composer->recipe->steps, IMG_STEP_USER, NULL, user);
    return TRUE;
}

gboolean img_additions_add(const ImgComposer *composer, const char *user, const ImgList *owned,
                           const ImgList *activation, GError **error)
{
    const ImgEntry *entry = composer->spec->entry;
    ImgRecipe *recipe = composer->recipe;
    gsize first = recipe->steps->len;
    gboolean has_additions =
        img_map_size(entry->copy) + img_map_size(entry->files) + img_count(entry->run) > 0;
    if ((has_additions || entry->workdir) && !add_as_root(composer, user, owned, activation, error))
        return FALSE;
    /* A command may install what has a script for the activation. */
    if (activation)
        img_activation_record(activation, user, recipe->steps);
    if (!has_additions)
        return TRUE;

    img_foreach (ImgStep *, step, recipe->steps)
        step->is_addition = step_index >= first;
    recipe->additions =
        img_steps_can_resume(recipe->steps, first) ? IMG_ADDITIONS_APART : IMG_ADDITIONS_INLINE;
    return TRUE;
}
