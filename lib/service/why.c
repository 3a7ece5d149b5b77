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

static json_t *find_commits(ImgService *service, const char *name, const json_t *good,
                            const json_t *bad)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, NULL, NULL);
    g_autoptr(ImgSettings) last_good = img_service_settings(service);
    g_autofree char *checkout =
        img_nightly_checkout(service, workspace ? workspace->settings : last_good);
    g_autoptr(GPtrArray) commits = NULL;
    if (checkout)
        commits = img_suspects_find(checkout, name, good, bad);
    if (!commits)
        commits = img_suspects_find(service->home, name, good, bad);
    if (!commits)
        return NULL;
    json_t *described = json_array();
    img_foreach (const ImgCommit *, commit, commits)
        json_array_append_new(described, json_pack("{ss so so}", "commit", commit->id, "summary",
                                                   img_json_string(commit->summary), "author",
                                                   img_json_string(commit->author)));
    return described;
}

/* A night that built nothing has listed no packages, so this goes back to the last that did. */
static json_t *compare_packages(ImgService *service, const char *name, const json_t *bad)
{
    g_autoptr(json_t) listed =
        img_db_row(service->db,
                   OUTCOME "AND outcomes.status = 0 AND job < ?2 AND packages_json IS NOT NULL "
                           "ORDER BY job DESC LIMIT 1",
                   json_pack("[sI]", name, img_json_int(bad, "job")), NULL);
    if (!listed || !json_is_array(json_object_get(bad, "packages")))
        return NULL;
    g_autoptr(GPtrArray) before = img_result_read_packages(json_object_get(listed, "packages"));
    g_autoptr(GPtrArray) after = img_result_read_packages(json_object_get(bad, "packages"));
    /* An older list has no system, CUDA and cuDNN, which are then not taken to be new. */
    gboolean has_system =
        img_json_find(json_object_get(listed, "packages"), "kind", IMG_KIND_SYSTEM) != NULL;
    for (guint i = after->len; !has_system && i-- > 0;) {
        const ImgPackage *package = after->pdata[i];
        if (img_text_matches(IMG_KIND_SYSTEM "|" IMG_KIND_NVIDIA, package->kind))
            g_ptr_array_remove_index(after, i);
    }
    g_autoptr(GPtrArray) changes = img_packages_diff(before, after);
    return img_result_of_changes(changes);
}

/* Of two outcomes' own bases or, for an index, of the first platform whose base has moved. */
static json_t *compare_bases(const json_t *before, const json_t *after)
{
    img_json_each (json_object_get(after, "members"), member) {
        const json_t *earlier = img_json_find(json_object_get(before, "members"), "platform",
                                              img_json_text(member, "platform"));
        json_t *moved = compare_bases(earlier, member);
        if (moved)
            return moved;
    }
    json_t *was = json_object_get(before, "base"), *is = json_object_get(after, "base");
    const char *digest = img_json_text(is, "digest");
    if (!digest || !img_json_text(was, "digest") || img_json_is(was, "digest", digest))
        return NULL;
    return json_pack("{sO sO}", "before", was, "after", is);
}

static json_t *find_changes(ImgService *service, const char *name, const json_t *good,
                            const json_t *bad)
{
    json_t *before = json_object_get(good, "detail"), *after = json_object_get(bad, "detail");
    g_autoptr(ImgMap) old_inputs = img_json_to_map(json_object_get(before, "inputs"));
    g_autoptr(ImgMap) new_inputs = img_json_to_map(json_object_get(after, "inputs"));
    g_autofree char *recipe = NULL;
    if (img_map_size(new_inputs) > 0)
        recipe = img_recipe_explain_change(old_inputs, new_inputs);
    return json_pack("{so? ss? so? so?}", "base", compare_bases(before, after), "recipe",
                     img_text_or(recipe, NULL), "commits",
                     find_commits(service, name, before, after), "packages",
                     compare_packages(service, name, bad));
}

json_t *img_why_find(ImgService *service, const char *written, gint64 job, GError **error)
{
    g_autofree char *folded = img_catalog_fold(written), *name = g_utf8_make_valid(folded, -1);
    if (!img_history_knows(service, name, error))
        return NULL;
    g_autoptr(json_t) newest = job ? NULL : img_history_newest(service, name);
    g_autoptr(json_t) last = img_db_row(
        service->db, OUTCOME "AND ?2 IN (0, job) ORDER BY job DESC LIMIT 1",
        json_pack("[sI]", name, job ? (json_int_t)job : img_json_int(newest, "job")), NULL);
    if (!last)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "job %d did not have %s", (int)job, name);
    json_t *why = json_pack("{ss sO sO sn sn}", "name", name, "job", json_object_get(last, "job"),
                            "outcome", json_object_get(last, "detail"), "last_pass", "changes");
    g_autoptr(json_t) good = img_db_row(service->db,
                                        OUTCOME "AND outcomes.status = 0 AND verdict IS NOT NULL "
                                                "AND job <= ?2 ORDER BY job DESC LIMIT 1",
                                        json_pack("[sI]", name, img_json_int(last, "job")), NULL);
    if (!good)
        return why;
    g_autofree char *when = img_clock_iso(img_json_int(good, "submitted"));
    json_object_set_new(why, "last_pass",
                        json_pack("{sO ss sO? sO?}", "job", json_object_get(good, "job"), "time",
                                  when, "key", img_json_get(good, "detail", "key"), "commit",
                                  img_json_get(good, "detail", "commit")));
    if (img_json_int(good, "job") != img_json_int(last, "job"))
        json_object_set_new(why, "changes", find_changes(service, name, good, last));
    return why;
}
