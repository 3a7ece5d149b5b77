#include "make/render.h"

#include "core/text.h"
#include "files/content.h"
#include "files/times.h"
#include "make/make.h"
#include "plan/labels.h"
#include "recipe/context.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECORD "# imgctl wrote, v1: "
#define FOLDER_ID "0" /* It stands where a file has its blob id. */

static char *docker_command(ImgHosts *hosts, const ImgTarget *target, const char *folder)
{
    const char *network = hosts->workspace->settings->build.network;
    g_autoptr(ImgList) words = img_list_of("docker", "build", "--platform",
                                           target->spec->platform_name, "-t", target->spec->name);
    if (network)
        img_list_addf(words, "--network=%s", network);
    img_map_each (target->recipe->arguments, argument)
        img_list_addf(words, "--build-arg=%s=%s", argument->key, argument->text);
    img_map_each (target->spec->entry->secrets, pair) {
        const ImgSecret *secret = pair->item;
        g_autofree char *path = img_secret_path(secret, hosts->workspace->home);
        img_list_addf(words, "--secret=id=%s,%s=%s", pair->key, path ? "src" : "env",
                      path ? path : secret->env);
    }
    img_list_add(words, folder);
    return img_list_for_shell(words);
}

static gboolean refuse(const char *path, GError **error)
{
    return img_fail(error, IMG_ERROR_INVALID,
                    "%s is not one that imgctl wrote, by the list at the end of the Dockerfile "
                    "there; remove it, or render into another folder",
                    path);
}

/* What earlier renders wrote in @folder: path -> blob id. */
static GHashTable *read_record(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "Dockerfile", NULL), *text = NULL;
    gboolean there = g_file_get_contents(path, &text, NULL, NULL);
    if (there && !strstr(text, "\n    imgctl.inputs=\"")) {
        refuse(path, error);
        return NULL;
    }
    GHashTable *record = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(GStrv) lines = g_strsplit(there ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = img_text_capture(RECORD "([0-9a-f]+) (\\S+)", *line);
        char *inner = parts ? g_uri_unescape_string(parts[1], NULL) : NULL;
        if (inner && !img_text_matches("(.*/)?\\.\\.(/.*)?", inner))
            g_hash_table_replace(record, g_strdup(inner), g_strdup(parts[0]));
        g_free(inner);
    }
    return record;
}

/* The id of the file, link or folder at @place; "" for anything else, and NULL for nothing. */
static char *identify(const char *place)
{
    struct stat status;
    if (lstat(place, &status) != 0)
        return NULL;
    if (S_ISDIR(status.st_mode))
        return g_strdup(FOLDER_ID);
    g_autofree char *target = g_file_read_link(place, NULL);
    if (target)
        return img_content_id_of_text(target);
    char *id = S_ISREG(status.st_mode) ? img_content_id(place, NULL) : NULL;
    return id ? id : g_strdup("");
}

/* Fails unless the folder @inner, and each above it, is a real one, absent, or ours to remove. */
static gboolean check_way(const char *folder, const char *inner, GHashTable *ours, GError **error)
{
    if (img_text_is(inner, "."))
        return TRUE;
    g_autofree char *place = g_build_filename(folder, inner, NULL);
    g_autofree char *above = g_path_get_dirname(inner);
    struct stat status;
    if (lstat(place, &status) == 0 && !S_ISDIR(status.st_mode) &&
        !g_hash_table_contains(ours, inner))
        return refuse(place, error);
    return check_way(folder, above, ours, error);
}

static gboolean is_no_longer_ours(gpointer inner, gpointer id, gpointer folder)
{
    g_autofree char *place = g_build_filename(folder, inner, NULL), *now = identify(place);
    return !img_text_is(now, id);
}

/* What of @context has to be written. A file that is there, and not ours, stays the user's. */
static ImgFileSet *choose_files(const ImgFileSet *context, const char *folder, GHashTable *ours,
                                GString *dockerfile, GError **error)
{
    g_autoptr(ImgFileSet) chosen = img_fileset_new();
    g_autoptr(ImgList) paths = img_fileset_paths(context, "");
    img_list_each (paths, inner) {
        const ImgFile *file = img_fileset_get(context, inner);
        gboolean is_folder = file->mode == IMG_MODE_FOLDER;
        g_autofree char *above = g_path_get_dirname(inner);
        if (!check_way(folder, is_folder ? inner : above, ours, error))
            return NULL;
        if (img_text_is(inner, "Dockerfile"))
            continue;
        g_autofree char *place = g_build_filename(folder, inner, NULL);
        g_autofree char *theirs = g_hash_table_contains(ours, inner) ? NULL : identify(place);
        const char *id = is_folder ? FOLDER_ID : file->blob;
        if (theirs && !img_text_is(theirs, id)) {
            refuse(place, error);
            return NULL;
        }
        if (theirs)
            continue;
        img_fileset_add(chosen, inner, file);
        g_autofree char *escaped = g_uri_escape_string(inner, "/", FALSE);
        g_string_append_printf(dockerfile, RECORD "%s %s\n", id, escaped);
    }
    return g_steal_pointer(&chosen);
}

/* A folder stays if it holds something of the user's. */
static void remove_ours(const char *folder, GHashTable *ours)
{
    g_autoptr(GList) earlier = g_list_sort(g_hash_table_get_keys(ours), (GCompareFunc)strcmp);
    for (const GList *each = g_list_last(earlier); each; each = each->prev) {
        g_autofree char *place = g_build_filename(folder, each->data, NULL);
        g_remove(place);
    }
    g_hash_table_remove_all(ours);
}

/* Whether the context holds an earlier render's @dockerfile, as when the folder is inside it. */
static gboolean holds_earlier_render(const ImgFileSet *context, const char *dockerfile)
{
    g_autofree char *real = realpath(dockerfile, NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(context, "");
    img_list_each (paths, path) {
        if (img_text_is(img_fileset_get(context, path)->origin, real))
            return TRUE;
    }
    return FALSE;
}

/* Somebody may have adopted a rendered Dockerfile as the entry's own. */
static gboolean is_the_source(const ImgWorkspace *workspace, const ImgTarget *target,
                              const char *dockerfile)
{
    const char *written = target->spec->entry->dockerfile;
    if (!written)
        return FALSE;
    g_autofree char *path = g_build_filename(workspace->home, written, NULL);
    g_autofree char *source = realpath(path, NULL), *real = realpath(dockerfile, NULL);
    return img_text_is(source, real);
}

static gboolean write_context(const ImgFileSet *context, const char *folder, GHashTable *ours,
                              GError **error)
{
    g_autoptr(GString) dockerfile = g_string_new(img_fileset_get(context, "Dockerfile")->text);
    g_autoptr(ImgFileSet) files = choose_files(context, folder, ours, dockerfile, error);
    if (!files)
        return FALSE;
    remove_ours(folder, ours);
    g_autofree char *path = g_build_filename(folder, "Dockerfile", NULL);
    if (!img_disk_write(path, dockerfile->str, -1, error))
        return FALSE;
    return img_fileset_write(files, folder, error);
}

static gboolean make_plan(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const char *name, ImgRendered *rendered, GError **error)
{
    img_plan_free(rendered->plan);
    rendered->plan = img_plan(hosts, task, inputs, name, IMG_PLAN_RECIPE);
    rendered->target = img_plan_chosen(inputs, rendered->plan, error);
    return rendered->target && img_error_pass_copy(rendered->target->error, error);
}

/* A compiled wheel is one of the files, and lies in @scratch. */
static ImgFileSet *gather_context(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                  const ImgMap *labels, const ImgScratch *scratch, GError **error)
{
    g_autoptr(ImgStocks) stocks = img_stocks_new(hosts, task, target, TRUE);
    g_autoptr(ImgMap) compiled = img_map_new_of(NULL);
    ImgTargetBuilder builder = {hosts, target, .stocks = stocks, .compiled = compiled};
    g_autoptr(ImgTarget) settled = img_make_settle(&builder, task, error);
    if (!settled)
        return NULL;
    const ImgRecipe *recipe = settled->recipe;
    g_autoptr(ImgFileSet) context = img_context_standalone(hosts->workspace, recipe, labels, error);
    if (!context || !img_builder_add_compiled(&builder, recipe->pip ? recipe->pip->set : NULL,
                                              scratch, context, error))
        return NULL;
    return g_steal_pointer(&context);
}

gboolean img_render(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                    const char *folder, ImgRendered *rendered, GError **error)
{
    g_autoptr(GHashTable) ours = read_record(folder, error);
    if (!ours || !make_plan(hosts, task, inputs, name, rendered, error))
        return FALSE;
    g_hash_table_foreach_remove(ours, is_no_longer_ours, (gpointer)folder);
    g_autofree char *dockerfile = g_build_filename(folder, "Dockerfile", NULL);
    if (is_the_source(hosts->workspace, rendered->target, dockerfile))
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s is what the image is built from; render into another folder",
                        dockerfile);
    if (holds_earlier_render(rendered->target->recipe->context, dockerfile)) {
        remove_ours(folder, ours);
        unlink(dockerfile);
        rmdir(folder);
        if (!make_plan(hosts, task, inputs, name, rendered, error))
            return FALSE;
    }

    const ImgTarget *target = rendered->target;
    rendered->command = docker_command(hosts, target, folder);
    g_autoptr(ImgMap) labels = img_labels_of_target(hosts->workspace, target, NULL);
    g_autoptr(ImgScratch) scratch = img_scratch_new(error);
    g_autoptr(ImgFileSet) context =
        scratch ? gather_context(hosts, task, target, labels, scratch, error) : NULL;
    if (!context)
        return FALSE;
    gint64 now = g_get_real_time() * 1000;
    ImgTimeSpan span = {target->parent_pin ? now : 0, now};
    g_autoptr(ImgFileSet) renewed = img_times_renew(context, span);
    return write_context(renewed, folder, ours, error);
}

void img_rendered_clear(ImgRendered *rendered)
{
    img_plan_free(rendered->plan);
    g_free(rendered->command);
}
