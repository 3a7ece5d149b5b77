/* `gc`: deleting old builds from the registry. */
#include "core/text.h"
#include "core/units.h"
#include "files/git.h"
#include "manage/manage.h"
#include "manage/retention.h"
#include "pipeline/produce.h"
#include "registry/registry.h"

enum { KEEP = 10, MIN_AGE_S = 14 * 86400 };

static void add_pins(json_t *in_use, const json_t *record, const char *user)
{
    g_autoptr(json_t) pins = img_manage_pins(record);
    img_json_each (pins, pin) {
        img_json_setf(in_use, img_json_text(pin, "digest"), "a base in %s", user);
        img_json_setf(in_use, img_json_text(pin, "manifest"), "a base in %s", user);
    }
}

/* What the session's catalog and lock point at. @unknown gets the names whose key is not to be had.
 */
static gboolean add_in_use(ImgSession *session, ImgTask *task, const char *user, json_t *in_use,
                           json_t *unknown, GError **error)
{
    g_autoptr(json_t) names = img_json_keys(session->workspace->catalog->entries);
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, task, names, session->lock, IMG_PLAN_RECIPE);
    img_json_each_member (session->lock, name, record)
        add_pins(in_use, record, user);
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        if (img_error_status(plan->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, plan->error->code, "cannot tell what %s uses: %s", user,
                            plan->error->message);
        if (plan->error) {
            img_json_setf(unknown, plan->spec->name, "its key in %s cannot be worked out", user);
            continue;
        }
        img_json_setf(in_use, plan->recipe->key, "used by %s", user);
        for (guint part = 0; part < plan->recipe->parts->len; part++)
            img_json_setf(in_use, ((ImgPart *)plan->recipe->parts->pdata[part])->key, "used by %s",
                          user);
        g_autofree char *pair = g_strconcat(plan->recipe->key, "-", plan->checks, NULL);
        g_autofree char *gpu_pair = g_strconcat(plan->recipe->key, "-", plan->gpu_checks, NULL);
        img_json_setf(in_use, pair, "used by %s", user);
        img_json_setf(in_use, gpu_pair, "used by %s", user);
        add_pins(in_use, plan->record, user);
    }
    return TRUE;
}

static gboolean add_branch(const ImgSession *session, ImgTask *task, const char *branch,
                           json_t *in_use, json_t *unknown, GError **error)
{
    g_autofree char *remote = g_strconcat("origin/", branch, NULL),
                    *user = g_strconcat("the branch ", branch, NULL);
    const char *spellings[] = {branch, remote};
    gboolean found = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *commit = img_git_commit(session->workspace->home, spellings[i], NULL);
        if (!commit)
            continue;
        g_autoptr(ImgWorkspace) workspace =
            img_workspace_open_revision(session->workspace->home, spellings[i], error);
        g_autoptr(ImgSession) there =
            workspace ? img_session_new(workspace, session->request, NULL, error) : NULL;
        if (!there || !add_in_use(there, task, user, in_use, unknown, error))
            return FALSE;
        found = TRUE;
    }
    return found ||
           img_fail(error, IMG_ERROR_INVALID,
                    "gc.branches: git knows no branch '%s' here, so what it uses cannot be kept",
                    branch);
}

/* What a repository's tags point at. */
typedef struct {
    ImgSession *session;
    ImgTask *task;
    const char *repository;
    json_t *digests, *children;
} View;

typedef struct {
    const View *view;
    const char *tag;
    char *digest;
    json_t *children;
    GError *error;
} Probe;

static void probe_tag(gsize index, void *data)
{
    Probe *probe = (Probe *)data + index;
    const View *view = probe->view;
    const char *known = img_json_text(view->digests, probe->tag);
    gboolean fixed = img_retention_is_fixed(probe->tag);
    probe->digest = known && fixed
                        ? g_strdup(known)
                        : img_registry_digest(view->session->registry, view->task, view->repository,
                                              probe->tag, &probe->error);
    if (!probe->digest || fixed || json_object_get(view->children, probe->digest))
        return;
    g_autoptr(ImgManifest) manifest = img_registry_manifest(
        view->session->registry, view->task, view->repository, probe->digest, &probe->error);
    probe->children = json_array();
    img_json_each (manifest ? img_manifest_children(manifest) : NULL, child)
        json_array_append(probe->children, json_object_get(child, "digest"));
}

static gboolean look(View *view, GError **error)
{
    g_autoptr(json_t) tags =
        img_registry_tags(view->session->registry, view->task, view->repository, error);
    if (!tags)
        return FALSE;
    gsize count = json_array_size(tags);
    g_autofree Probe *probes = g_new(Probe, count);
    for (gsize i = 0; i < count; i++)
        probes[i] = (Probe){view, .tag = json_string_value(json_array_get(tags, i))};
    img_parallel(count, img_registry_connections(view->session->registry, view->repository),
                 probe_tag, probes);
    json_object_clear(view->digests);
    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++) {
        if (probes[i].digest)
            img_json_set(view->digests, probes[i].tag, probes[i].digest);
        if (probes[i].children)
            json_object_set_new(view->children, probes[i].digest, probes[i].children);
        if (img_error_is(probes[i].error, IMG_ERROR_NOT_FOUND))
            g_clear_error(&probes[i].error);
        img_error_keep_first(&first, probes[i].error);
        g_free(probes[i].digest);
    }
    return !first || img_pass_on(error, first);
}

static gboolean collect(ImgSession *session, ImgTask *task, const ImgRetention *policy,
                        const GPtrArray *shelves, json_t *builds, GError **error)
{
    g_autoptr(json_t) digests = json_object(), children = json_object();
    View view = {session, task, ((ImgShelf *)shelves->pdata[0])->repository, digests, children};
    if (!look(&view, error))
        return FALSE;
    g_autoptr(json_t) planned = img_retention_judge(policy, shelves, digests, children);
    json_array_extend(builds, planned);
    img_json_each (planned, build)
        img_json_set(build, "action", img_json_text(build, "kept") ? "keep" : "delete");
    img_json_each (img_json_flag(session->request, "apply") ? planned : NULL, build) {
        if (img_json_text(build, "kept"))
            continue;
        if (!look(&view, error))
            return FALSE;
        g_autoptr(json_t) fresh = img_retention_judge(policy, shelves, digests, children);
        json_t *now = img_json_find(fresh, "build", img_json_text(build, "build"));
        json_object_update(build, now);
        if (now && !img_json_text(now, "kept") &&
            !img_registry_delete(session->registry, task, view.repository,
                                 img_json_text(now, "digest"), json_object_get(now, "tags"),
                                 error)) {
            return FALSE;
        }
        img_json_set(build, "action", img_json_text(now, "kept") ? "keep" : "deleted");
    }
    return TRUE;
}

static ImgRetention read_policy(const ImgSession *session, const json_t *in_use)
{
    const json_t *settings = json_object_get(session->workspace->settings, "gc");
    const char *min_age =
        img_text_or(img_json_text(session->request, "min_age"), img_json_text(settings, "min_age"));
    json_int_t keep = img_json_int(session->request, "keep");
    return (ImgRetention){session->started, img_units_seconds(min_age, MIN_AGE_S) * G_USEC_PER_SEC,
                          keep > 0 ? keep : img_units_number(img_json_text(settings, "keep"), KEEP),
                          json_object_get(settings, "protect"), in_use};
}

gboolean img_command_gc(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *builds = img_json_ensure(result, "builds", json_array);
    g_autoptr(json_t) names = img_command_names(session, error), in_use = json_object(),
                      unknown = json_object();
    if (!names || !add_in_use(session, task, "the catalog", in_use, unknown, error))
        return FALSE;
    img_json_each (img_json_get(session->workspace->settings, "gc", "branches"), branch) {
        if (!add_branch(session, task, json_string_value(branch), in_use, unknown, error))
            return FALSE;
    }
    if (!img_command_argument(session, 0) && json_object_size(unknown) == 0)
        img_json_add(names, IMG_PARTS_SHELF);
    ImgRetention policy = read_policy(session, in_use);
    gboolean shared = img_json_text(session->workspace->settings, "repository") != NULL;
    g_autoptr(GPtrArray) shelves = g_ptr_array_new_with_free_func((GDestroyNotify)img_shelf_free);
    img_json_each (names, each) {
        const char *name = json_string_value(each), *why_not = img_json_text(unknown, name);
        if (why_not) {
            img_task_say(task, "note", "%s is left alone: %s", name, why_not);
            continue;
        }
        ImgShelf *shelf = img_shelf_new(session->workspace, name, error);
        if (!shelf)
            return FALSE;
        if (!shared)
            g_ptr_array_set_size(shelves, 0);
        g_ptr_array_add(shelves, shelf);
        if (!shared && !collect(session, task, &policy, shelves, builds, error))
            return FALSE;
    }
    return !shared || shelves->len == 0 || collect(session, task, &policy, shelves, builds, error);
}
