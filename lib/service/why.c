#include "service/why.h"

#include "plan/order.h"

#include "commands/result.h"
#include "config/inputs.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/git.h"
#include "files/revision.h"
#include "service/history.h"
#include "service/nightly.h"
#include "spec/spec.h"

#define OUTCOME                                                                                    \
    "SELECT job, submitted, detail_json, packages_json FROM outcomes JOIN jobs ON job = id WHERE " \
    "name = ?1 "

enum { SUSPECTS_LIMIT = 20 };

static gboolean lock_has_moved(const ImgMap *before, const ImgMap *after)
{
    img_map_each (after, input) {
        if (img_text_matches("base image|parent|image .*|locked packages of .*", input->key) &&
            !img_text_is(img_map_get(before, input->key), input->text))
            return TRUE;
    }
    return img_map_size(after) == 0; /* It was refused, perhaps for its lock. */
}

static void add_components(ImgList *paths, const ImgMap *inputs)
{
    img_map_each (inputs, input) {
        g_auto(GStrv) component = img_text_capture("component (.+?)(?:-r?[0-9].*)?", input->key);
        if (component)
            img_list_addf(paths, IMG_COMPONENTS_FOLDER "%s", component[0]);
    }
}

/* What its entry and those of the images that it needs name, and their components. */
static void add_lineage(ImgList *paths, const ImgWorkspace *workspace, const char *name)
{
    g_autoptr(ImgList) own = img_list_of(name), names = img_order_implied(workspace, own);
    img_list_add(names, name);
    img_list_each (names, each) {
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, each);
        g_autoptr(GPtrArray) inputs = img_workspace_inputs_of(workspace, spec->name);
        img_foreach (const ImgInput *, input, inputs)
            img_list_add(paths, input->path);
        img_map_each (spec->versions, component)
            img_list_addf(paths, IMG_COMPONENTS_FOLDER "%s", component->key);
    }
}

/* All that the image reads, but the catalog. */
static ImgList *list_paths(const char *home, const ImgJobImage *good, const ImgJobImage *bad)
{
    ImgList *paths = img_list_new();
    for (const char *const *path = IMG_RECIPE_PATHS; *path; path++) {
        if (!img_text_is(*path, "images/components"))
            img_list_add(paths, *path);
    }
    add_components(paths, good->inputs);
    add_components(paths, bad->inputs);
    if (lock_has_moved(good->inputs, bad->inputs))
        img_list_add(paths, IMG_LOCK_PATH);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(home, NULL, NULL);
    if (workspace)
        add_lineage(paths, workspace, bad->name);
    else
        img_list_add(paths, ".");
    return paths;
}

/* What the catalog at @revision says of the image; NULL if it cannot be read. */
static char *read_excerpt(const char *home, const char *revision, const char *name)
{
    g_autoptr(ImgRevision) files = img_revision_open(home, revision, NULL);
    g_autoptr(ImgScratch) scratch = files ? img_scratch_new(NULL) : NULL;
    if (!scratch)
        return NULL;
    g_autofree char *path = g_build_filename(scratch->path, "catalog.yaml", NULL);
    g_autoptr(GHashTable) gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    img_revision_export(files, IMG_CATALOG_PATH, IMG_EXPORT_SOURCES, path, gaps, NULL);
    g_autofree char *text = img_text_load(path, NULL), *installed = img_workspace_installed();
    g_autofree char *schema = g_build_filename(installed, IMG_CATALOG_SCHEMA, NULL);
    g_autoptr(ImgCatalog) catalog = text ? img_catalog_parse(text, path, schema, home, NULL) : NULL;
    return catalog ? img_catalog_excerpt(catalog, name) : NULL;
}

static gboolean changes_entry(const char *home, const ImgCommit *commit, const char *name)
{
    g_autofree char *parent = g_strconcat(commit->id, "^", NULL);
    g_autofree char *before = read_excerpt(home, parent, name);
    g_autofree char *after = read_excerpt(home, commit->id, name);
    return !img_text_is(before, after);
}

/* Of ImgCommit, newest first: the oldest 20 commits that changed something which the image reads,
 * between its results @good and @bad. NULL if git in the workspace @home does not have both. */
static GPtrArray *find_suspects(const char *home, const ImgJobImage *good, const ImgJobImage *bad)
{
    const char *from = good->commit, *to = bad->commit;
    if (!from || !to)
        return NULL;
    g_autoptr(ImgList) paths = list_paths(home, good, bad);
    g_autoptr(GPtrArray) of_files = img_git_log(home, from, to, paths, NULL);
    g_autoptr(ImgMap) certain = img_map_new();
    img_foreach (const ImgCommit *, commit, of_files)
        img_map_set(certain, commit->id, "");

    img_list_add(paths, IMG_CATALOG_PATH);
    GPtrArray *commits = img_git_log(home, from, to, paths, NULL);
    guint kept = 0;
    for (guint i = img_count(commits); i-- > 0;) {
        const ImgCommit *commit = commits->pdata[i];
        if (kept < SUSPECTS_LIMIT &&
            (img_map_get(certain, commit->id) || changes_entry(home, commit, bad->name)))
            kept++;
        else
            g_ptr_array_remove_index(commits, i);
    }
    return commits;
}

static GPtrArray *find_commits(ImgService *service, const ImgJobImage *good, const ImgJobImage *bad)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, NULL, NULL);
    g_autoptr(ImgSettings) last_good = img_service_settings(service);
    g_autofree char *checkout =
        img_nightly_checkout(service, workspace ? workspace->settings : last_good);
    GPtrArray *commits = checkout ? find_suspects(checkout, good, bad) : NULL;
    if (commits)
        return commits;
    return find_suspects(service->home, good, bad);
}

/* A night that built nothing has listed no packages, so this goes back to the last that did. */
static GPtrArray *compare_packages(ImgService *service, const ImgJobImage *bad)
{
    g_autoptr(ImgJobImage) listed = img_job_image_first(
        service->db,
        OUTCOME "AND outcomes.status = 0 AND job < ?2 AND packages_json IS NOT NULL "
                "ORDER BY job DESC LIMIT 1",
        json_pack("[sI]", bad->name, (json_int_t)bad->job));
    if (!listed || !bad->packages)
        return NULL;
    /* An older list has no system, CUDA and cuDNN, which are then not taken to be new. */
    gboolean has_system = FALSE;
    img_foreach (const ImgPackage *, package, listed->packages)
        has_system |= img_text_is(package->kind, IMG_KIND_SYSTEM);
    g_autoptr(GPtrArray) after = g_ptr_array_new();
    img_foreach (ImgPackage *, package, bad->packages) {
        if (has_system || !img_text_matches(IMG_KIND_SYSTEM "|" IMG_KIND_NVIDIA, package->kind))
            g_ptr_array_add(after, package);
    }
    return img_packages_diff(listed->packages, after);
}

/* For an image of several platforms, takes the first whose base has moved. */
static void compare_bases(ImgWhy *why, const ImgJobImage *before, const ImgJobImage *after)
{
    img_foreach (const ImgJobImage *, later, after->platforms) {
        img_foreach (const ImgJobImage *, earlier, before->platforms) {
            if (img_text_is(earlier->platform, later->platform))
                compare_bases(why, earlier, later);
        }
    }
    if (why->old_base || !before->base_digest || !after->base_digest ||
        img_text_is(before->base_digest, after->base_digest))
        return;
    why->old_base = before;
    why->new_base = after;
}

gboolean img_why_find(ImgService *service, const char *written, gint64 job, ImgWhy *why,
                      GError **error)
{
    g_autofree char *folded = img_catalog_fold(written), *name = g_utf8_make_valid(folded, -1);
    if (!img_history_knows(service, name, error))
        return FALSE;
    g_autoptr(ImgJobImage) newest = job ? NULL : img_history_newest(service, name);
    why->result =
        img_job_image_first(service->db, OUTCOME "AND ?2 IN (0, job) ORDER BY job DESC LIMIT 1",
                            json_pack("[sI]", name, (json_int_t)(newest ? newest->job : job)));
    if (!why->result)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "job %d did not have %s", (int)job, name);
    why->last_pass = img_job_image_first(service->db,
                                         OUTCOME "AND outcomes.status = 0 AND verdict IS NOT NULL "
                                                 "AND job <= ?2 ORDER BY job DESC LIMIT 1",
                                         json_pack("[sI]", name, (json_int_t)why->result->job));
    const ImgJobImage *good = why->last_pass, *bad = why->result;
    why->is_compared = good && good->job != bad->job;
    if (!why->is_compared)
        return TRUE;
    compare_bases(why, good, bad);
    if (img_map_size(bad->inputs) > 0)
        why->recipe = img_recipe_explain_change(good->inputs, bad->inputs);
    why->commits = find_commits(service, good, bad);
    why->packages = compare_packages(service, bad);
    return TRUE;
}

void img_why_clear(ImgWhy *why)
{
    img_job_image_free(why->result);
    img_job_image_free(why->last_pass);
    g_free(why->recipe);
    img_array_free(why->commits);
    img_array_free(why->packages);
}

static json_t *write_changes(const ImgWhy *why)
{
    json_t *base = NULL, *commits = why->commits ? json_array() : NULL;
    if (why->old_base)
        base = json_pack("{sO sO}", "before", json_object_get(why->old_base->stored, "base"),
                         "after", json_object_get(why->new_base->stored, "base"));
    img_foreach (const ImgCommit *, commit, why->commits)
        json_array_append_new(commits, json_pack("{ss so so}", "commit", commit->id, "summary",
                                                 img_json_string(commit->summary), "author",
                                                 img_json_string(commit->author)));
    return json_pack("{so? ss? so? so?}", "base", base, "recipe", img_text_or(why->recipe, NULL),
                     "commits", commits, "packages",
                     why->packages ? img_result_of_changes(why->packages) : NULL);
}

json_t *img_why_write(const ImgWhy *why)
{
    const ImgJobImage *good = why->last_pass;
    json_t *last_pass = NULL;
    if (good) {
        g_autofree char *time = img_clock_iso(good->submitted);
        last_pass = json_pack("{sI ss ss? ss?}", "job", (json_int_t)good->job, "time", time, "key",
                              good->key, "commit", good->commit);
    }
    return json_pack("{ss sI sO so? so?}", "name", why->result->name, "job",
                     (json_int_t)why->result->job, "outcome", why->result->stored, "last_pass",
                     last_pass, "changes", why->is_compared ? write_changes(why) : NULL);
}
