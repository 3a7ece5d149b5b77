#include "pipeline/test.h"

#include "core/text.h"
#include "engine/images.h"
#include "oci/ref.h"
#include "pipeline/command.h"
#include "pipeline/plan.h"
#include "verify/verify.h"

gboolean img_test_require_gpu(ImgSession *session, ImgTask *task, const ImgSpec *spec,
                              GError **error)
{
    if (!img_text_is(session->gpu_policy, "required"))
        return TRUE;
    const json_t *gpu = img_session_gpu(session, task, IMG_TEST_ENGINE, spec, error);
    const char *why_not = img_json_text(gpu, "why_not");
    if (why_not)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", why_not);
    return gpu != NULL;
}

static gboolean fail_with_checks(const json_t *result, GError **error)
{
    g_autoptr(GString) message = g_string_new(NULL);
    img_json_each (json_object_get(result, "checks"), check) {
        if (img_json_is(check, "status", "failed"))
            g_string_append_printf(message, "%sthe check '%s' failed: %s", message->len ? "\n" : "",
                                   img_json_text(check, "id"), img_json_text(check, "detail"));
    }
    return img_fail(error, IMG_ERROR_FAILED, "%s", message->str);
}

typedef struct {
    ImgSession *session;
    ImgEngineRole role;
    const ImgSpec *spec;
} GpuNeed;

static const json_t *find_gpu(ImgTask *task, void *data, GError **error)
{
    const GpuNeed *need = data;
    return img_session_gpu(need->session, task, need->role, need->spec, error);
}

gboolean img_test_image(ImgSession *session, ImgTask *task, ImgEngineRole role, const ImgSpec *spec,
                        const json_t *image, gboolean final, json_t *result, GError **error)
{
    img_task_say(task, IMG_EVENT_STAGE, "check");
    ImgEngine *engine = img_session_engine(session, task, role, error);
    if (!engine)
        return FALSE;
    const json_t *only = json_object_get(session->request, "only");
    ImgVerify verify = {.workspace = session->workspace,
                        .spec = spec,
                        .engine = engine,
                        .image = image,
                        .owner = session->owner,
                        .find_gpu = find_gpu,
                        .data = &(GpuNeed){session, role, spec},
                        .gpu_required = final && img_text_is(session->gpu_policy, "required"),
                        .containers = session->containers,
                        .gpu_turns = session->gpu_turns,
                        .only = json_array_size(only) ? only : NULL,
                        .inventory = img_json_flag(session->request, "inventory")};
    if (!img_verify_run(task, &verify, result, error))
        return FALSE;
    return !img_json_is(result, "verdict", "failed") || fail_with_checks(result, error);
}

static ImgSpec *choose_spec(const ImgSession *session, const char *reference, const json_t *image)
{
    const ImgWorkspace *workspace = session->workspace;
    const char *labelled = img_json_text(image, "Config", "Labels", "imgctl.name");
    const char *given = img_json_text(session->request, "as");
    g_autoptr(ImgRef) ref = img_ref_parse(reference, NULL);
    const char *name =
        img_text_or(given, img_text_or(labelled, ref ? strrchr(ref->repository, '/') + 1 : ""));
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    spec->foreign = TRUE;
    /* What does not suit is for the checks to find; only a name that cannot be read is an obstacle.
     */
    for (gsize i = json_array_size(spec->problems); i-- > 0;) {
        if (!img_text_matches("name|entry|needs|unknown-(os|token)",
                              img_json_text(json_array_get(spec->problems, i), "rule")))
            json_array_remove(spec->problems, i);
    }
    return given || img_spec_accept(spec, NULL) ? g_steal_pointer(&spec)
                                                : img_spec_new_blank(workspace);
}

static gboolean is_published_name(ImgSession *session, ImgTask *task, const char *given)
{
    if (strpbrk(given, "/:@") || !img_shelf_is_configured(session->workspace))
        return FALSE;
    g_autoptr(ImgSpec) spec = img_spec_new(session->workspace, given);
    ImgEngine *engine =
        spec->system ? img_session_engine(session, task, IMG_TEST_ENGINE, NULL) : NULL;
    g_autoptr(json_t) local = engine ? img_image_inspect(engine, task, given, NULL) : NULL;
    return engine && !local;
}

char *img_test_reference(ImgSession *session, ImgTask *task, GError **error)
{
    const char *given = img_command_argument(session, 0);
    if (!is_published_name(session, task, given))
        return g_strdup(given);
    g_autoptr(ImgPlan) plan = img_plan_new(session, task, given, session->lock, IMG_PLAN_CONFIRMED);
    if (plan->error)
        return img_pass_on_null(error, plan->error);
    const json_t *newest = img_shelf_newest(plan->shelf, plan->recipe->key);
    const char *digest =
        newest && !img_json_flag(newest, "held")
            ? img_shelf_known_digest(plan->shelf, "build", img_json_text(newest, "build"))
            : img_shelf_known_digest(plan->shelf, "latest", NULL);
    if (!digest)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND,
                             "%s is neither in the engine nor published in %s; build it first",
                             given, plan->shelf->repository);
    return img_ref_format(plan->shelf->repository, digest);
}

gboolean img_command_test(ImgSession *session, ImgTask *parent, json_t *result, GError **error)
{
    const char *reference = img_command_argument(session, 0);
    g_autoptr(json_t) unknown =
        json_pack("{so sn s[]}", "image", img_json_string(reference), "verdict", "checks");
    json_object_update(result, unknown);
    g_autoptr(ImgSpec) named = choose_spec(session, reference, NULL);
    g_autoptr(ImgTask) task = img_task_child(parent, reference, 0);
    if (!img_spec_accept(named, error))
        return FALSE;
    if (img_spec_needs_gpu(named) && !img_test_require_gpu(session, task, named, error))
        return FALSE;
    g_autofree char *source = img_test_reference(session, task, error);
    if (!source)
        return FALSE;
    if (!img_text_is(source, reference)) {
        img_task_say(task, IMG_EVENT_NOTE, "testing the published %s", source);
        img_json_set(result, "ref", source);
    }
    const json_t *image = img_session_pull(session, task, IMG_TEST_ENGINE, source, NULL, error);
    if (!image)
        return FALSE;
    g_autoptr(ImgSpec) spec = choose_spec(session, reference, image);
    img_json_set(result, "name", spec->name);
    json_object_set(result, "id", json_object_get(image, "Id"));
    img_session_start_log(session, task, reference, result);
    gboolean passed =
        img_test_image(session, task, IMG_TEST_ENGINE, spec, image, TRUE, result, error);
    const char *labelled = img_json_text(image, "Config", "Labels", "imgctl.name");
    /* A Dockerfile cannot remove a label, only empty it. */
    if (labelled && *labelled && !spec->name)
        json_array_append_new(
            json_object_get(result, "checks"),
            json_pack(
                "{ss ss so s[]}", "id", "name", "status", "warned", "detail",
                json_sprintf(
                    "this workspace cannot read the image's name, %s, so no version was compared "
                    "with it. Fix: run this in the image's workspace, or give --as NAME",
                    labelled),
                "findings"));
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 img_text_or(img_json_text(result, "verdict"), "no verdict"));
    return passed;
}
