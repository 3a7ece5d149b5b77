#include "recipe/finish.h"

#include "config/inputs.h"
#include "core/text.h"
#include "recipe/dockerfile.h"
#include "recipe/runner.h"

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
        return img_count(spec->entry->dnf) > 0 &&
               img_text_matches("/etc/(yum\\.repos\\.d|dnf|pki/rpm-gpg)(/.*)?", target);
    return img_count(spec->entry->apt) > 0 && is_under(target, "/etc/apt");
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
static gboolean add_file(const ImgDraft *draft, const ImgPair *pair, const char *owner,
                         ImgMap *copied, GString *body, GError **error)
{
    g_autofree char *hash = img_canonical_hash(IMG_INPUT_HASH_LENGTH, "%s", pair->key);
    g_autofree char *place = g_strconcat("files/", hash, NULL);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    g_autofree char *source = g_canonicalize_filename(pair->text, "/");
    const char *path = img_text_or(source + 1, ".");
    if (!img_workspace_add_path(draft->workspace, files, path, pair->text, error) ||
        !img_draft_refuse_secrets(draft, files, ".", error)) {
        g_prefix_error(error, "files: %s: ", pair->key);
        return FALSE;
    }
    mend_script(files, path);
    img_fileset_add_under(draft->recipe->context, place, files);
    g_autoptr(ImgList) added = img_fileset_paths(draft->recipe->context, place);
    if (!is_for_apt(draft->spec, pair->key))
        img_list_extend(draft->recipe->added_files, added);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    img_map_put(copied, pair->key, img_canonical("%m", ids));

    g_autofree char *whole = g_build_filename(place, path, NULL);
    img_dockerfile_copy(body, whole, pair->key, owner);
    return TRUE;
}

gboolean img_finish_add_apt_files(const ImgDraft *draft, GString *body, GError **error)
{
    g_autoptr(ImgMap) copied = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(draft->spec->entry->files);
    img_foreach (const ImgPair *, pair, sorted) {
        if (is_for_apt(draft->spec, pair->key) && !add_file(draft, pair, NULL, copied, body, error))
            return FALSE;
    }
    if (img_map_size(copied) > 0)
        img_draft_add_input(draft, IMG_APT_FILES_INPUT, "%m", copied);
    return TRUE;
}

static gboolean add_files(const ImgDraft *draft, const char *user, const ImgList *owned,
                          GString *body, GError **error)
{
    const ImgEntry *entry = draft->spec->entry;
    g_autoptr(ImgList) users_folders = img_list_copy(owned);
    img_list_addf(users_folders,
                  img_text_is(user, "jenkins") && !entry->user.name ? "/var/lib/%s" : "/home/%s",
                  user);
    img_list_add(users_folders, entry->workdir);
    g_autoptr(ImgMap) copied = img_map_new();
    g_autoptr(GPtrArray) sorted = img_map_sorted(entry->files);
    img_foreach (const ImgPair *, pair, sorted) {
        gboolean is_users = FALSE;
        img_list_each (users_folders, folder)
            is_users |= is_under(pair->key, folder);
        if (!is_for_apt(draft->spec, pair->key) &&
            !add_file(draft, pair, is_users ? user : NULL, copied, body, error))
            return FALSE;
    }
    if (img_map_size(copied) > 0)
        img_draft_add_input(draft, "files", "%m", copied);
    return TRUE;
}

static void add_commands(const ImgDraft *draft, const char *user, const ImgList *owned,
                         GString *body)
{
    const ImgEntry *entry = draft->spec->entry;
    g_autoptr(GString) run = g_string_new("RUN ");
    img_runner_mount_secrets(entry, TRUE, run);
    img_list_each (entry->run, command) {
        g_autoptr(ImgList) words = img_list_new();
        if (img_map_find(entry->secrets, IMG_NETRC)) {
            img_list_add(words, "env");
            img_list_add(words, "NETRC=/run/secrets/" IMG_NETRC);
        }
        g_autoptr(ImgList) shell = img_list_of("bash", "-eo", "pipefail", "-c", command);
        img_list_extend(words, shell);
        img_dockerfile_exec(body, run->str, words);
    }
    img_draft_add_input(draft, "run", "%l", entry->run);

    if (owned->len == 0)
        return;
    g_autoptr(ImgList) words =
        img_list_of("sh", "-c", "find \"$@\" ! -user \"${0%:*}\" -exec chown -h \"$0\" {} +", user);
    img_list_extend(words, owned);
    img_dockerfile_exec(body, "RUN ", words);
}

gboolean img_finish_add_contents(const ImgDraft *draft, const char *user, const ImgList *owned,
                                 GString *body, GError **error)
{
    const ImgEntry *entry = draft->spec->entry;
    if (img_map_size(entry->files) + img_count(entry->run) == 0 && !entry->workdir)
        return TRUE;
    g_string_append(body, "USER root\n");
    if (entry->workdir) {
        g_autoptr(ImgList) words =
            img_list_of("sh", "-c", "[ -d \"$1\" ] || { mkdir -p \"$1\" && chown \"$0\" \"$1\"; }",
                        user, entry->workdir);
        img_dockerfile_exec(body, "RUN ", words);
    }
    img_draft_add_workdir(draft, body);
    if (!add_files(draft, user, owned, body, error))
        return FALSE;
    if (img_count(entry->run) > 0)
        add_commands(draft, user, owned, body);
    g_string_append_printf(body, "USER %s\n", user);
    return TRUE;
}
