#include "service/why.h"

#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/git.h"
#include "service/history.h"
#include "service/nightly.h"
#include "service/suspects.h"

#define OUTCOME                                                                                    \
    "SELECT job, submitted, detail_json, packages_json FROM outcomes JOIN jobs ON job = id WHERE " \
    "name = ?1 "

static GPtrArray *find_commits(ImgService *service, const ImgJobImage *good, const ImgJobImage *bad)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, NULL, NULL);
    g_autoptr(ImgSettings) last_good = img_service_settings(service);
    g_autofree char *checkout =
        img_nightly_checkout(service, workspace ? workspace->settings : last_good);
    GPtrArray *commits = checkout ? img_suspects_find(checkout, bad->name, good, bad) : NULL;
    if (commits)
        return commits;
    return img_suspects_find(service->home, bad->name, good, bad);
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
