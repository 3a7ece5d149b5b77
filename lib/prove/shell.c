#include "prove/shell.h"

#include "core/text.h"
#include "make/builder.h"
#include "make/make.h"
#include "make/supplied.h"
#include "oci/ref.h"
#include "plan/plan.h"
#include "prove/examine.h"
#include "recipe/context.h"
#include "verify/batch.h"
#include "verify/probe.h"
#include "verify/variables.h"

/* Last on PATH, so that it hides nothing. */
#define FOLDER IMG_CHECKS_FOLDER "/shell"
#define PROBE "/" IMG_CHECKS_FOLDER "/imgprobe"

typedef struct {
    ImgLocalImage *local;
    ImgEngineRole role; /* Of the engine that has it. */
    const ImgPlatform *platform;
    const ImgSpec *spec;
    char *origin; /* Which image it is, in words. */
    ImgFailedStep
        *failed_step; /* If its build failed, it is the state before this step. Else NULL. */

    ImgPlan *plan; /* Private: what holds the spec. */
    ImgSpec *own_spec;
} ShellImage;

static void image_clear(ShellImage *found)
{
    img_local_image_free(found->local);
    g_free(found->origin);
    img_failed_step_free(found->failed_step);
    g_clear_pointer(&found->plan, img_plan_free);
    img_spec_free(found->own_spec);
}

static gboolean inspect(ImgHosts *hosts, ImgTask *task, const char *image, ShellImage *found,
                        GError **error)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, found->role, found->platform, error);
    if (engine)
        found->local = img_image_inspect(engine, task, image, error);
    return found->local != NULL;
}

static gboolean find_foreign(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                             const char *image, const char *as, ShellImage *found, GError **error)
{
    g_auto(ImgExamination) examination = {0};
    if (!img_examine_obtain(hosts, task, inputs, image, as, &examination, error))
        return FALSE;
    found->role = IMG_TEST_ENGINE;
    found->platform = img_at(inputs->platforms, 0);
    found->spec = found->own_spec = g_steal_pointer(&examination.spec);
    found->origin = g_strdup(examination.source);
    return inspect(hosts, task, examination.image->id, found, error);
}

/* Sets *@build to the engine's newest of the target's key, if it has any. */
static gboolean find_in_engine(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                               char **build, GError **error)
{
    ImgEngine *engine =
        img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, target->spec->platform, error);
    g_autoptr(ImgList) tags = engine ? img_image_list_tags(engine, task, error) : NULL;
    g_autofree char *start = g_strconcat(IMG_LOCAL, target->spec->name, ":", target->run.key, NULL);
    img_list_each (tags, tag) {
        const char *id = g_str_has_prefix(tag, start) ? strrchr(tag, ':') + 1 : NULL;
        if (img_tag_is_build(id) && g_strcmp0(id, *build) > 0)
            img_text_assign(build, id);
    }
    return tags != NULL;
}

static gboolean build_now(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                          ShellImage *found, GError **error)
{
    img_task_say(task, IMG_EVENT_STAGE, "build");
    g_autoptr(ImgImage) image =
        img_make(hosts, task, target, (ImgMakeOptions){.failed_step = &found->failed_step});
    if (found->failed_step)
        return inspect(hosts, task, found->failed_step->image, found, error);
    if (!img_error_pass_copy(image->error, error))
        return FALSE;
    g_autofree char *build = img_target_build(target);
    found->origin = g_strconcat("the new build ", build, NULL);
    return inspect(hosts, task, image->local->id, found, error);
}

static gboolean pull(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, const char *build,
                     ShellImage *found, GError **error)
{
    const ImgBuild *known =
        target->published ? img_ledger_build(target->published->ledger, build) : NULL;
    if (!known)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "%s has no published build %s",
                        target->spec->name, build);
    const char *repository = target->published->destination->repository;
    g_autofree char *tag = img_published_tag(target->published, known->tag);
    g_autofree char *ref = img_ref_format(repository, img_text_or(known->digest, tag));
    found->role = IMG_TEST_ENGINE;
    found->origin = g_strconcat("the published build ", build, NULL);
    const ImgLocalImage *image =
        img_hosts_pull(hosts, task, found->role, ref, found->platform, error);
    return image && inspect(hosts, task, image->id, found, error);
}

static gboolean find_build(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           ShellImage *found, GError **error)
{
    if (target->is_rebuilt)
        return build_now(hosts, task, target, found, error);
    g_autofree char *local = NULL;
    if (!find_in_engine(hosts, task, target, &local, error))
        return FALSE;

    const ImgBuild *published =
        target->published ? img_ledger_newest(target->published->ledger, target->run.key) : NULL;
    int order = g_strcmp0(local, published ? published->id : NULL);
    gboolean is_outdated = published && target->decision.action == IMG_ACTION_BUILD &&
                           target->decision.reason != IMG_REASON_FAILED;
    if ((!local && !published) || (is_outdated && order <= 0))
        return build_now(hosts, task, target, found, error);
    if (published &&
        (order < 0 || (order == 0 && img_hosts_test_elsewhere(hosts, found->platform))))
        return pull(hosts, task, target, published->id, found, error);
    g_autofree char *tag = g_strconcat(IMG_LOCAL, target->spec->name, ":", local, NULL);
    found->origin = g_strconcat("the build ", local, NULL);
    return inspect(hosts, task, tag, found, error);
}

/* What was never pushed can be looked into while the registry is down. */
static ImgPlan *make_plan(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const char *name)
{
    if (!img_destination_is_set(hosts->workspace->settings))
        return img_plan(hosts, task, inputs, name, IMG_PLAN_RECIPE);
    g_autoptr(ImgPlan) plan = img_plan(hosts, task, inputs, name, IMG_PLAN_CONFIRMED);
    if (img_error_status(plan->error) != IMG_STATUS_UNAVAILABLE)
        return g_steal_pointer(&plan);
    img_task_say(task, IMG_EVENT_NOTE, "what is published is not looked at: %s",
                 plan->error->message);
    return img_plan(hosts, task, inputs, name, IMG_PLAN_RECIPE);
}

/* For a name: the newest build of its present key, in the engine or the registry, whether or not it
 * passed. If there is none, or a run would build another, it is built now. Any other image is
 * taken as `test` takes it. Fills @found, which must be zeroed, also if it fails. */
static gboolean find_image(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const ImgShellRequest *request, ShellImage *found, GError **error)
{
    const char *image = request->image, *as = request->as;
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(inputs, &platform, error))
        return FALSE;
    g_autofree char *name = img_catalog_fold(image);
    if (as || !img_catalog_is_bare_name(name))
        return find_foreign(hosts, task, inputs, image, as, found, error);
    found->plan = make_plan(hosts, task, inputs, name);
    if (!img_error_pass_copy(found->plan->error, error))
        return FALSE;
    const ImgTarget *target = img_plan_chosen(inputs, found->plan, error);
    if (!target)
        return FALSE;
    found->platform = target->spec->platform;
    found->spec = target->spec;
    if (request->build)
        return pull(hosts, task, target, request->build, found, error);
    return find_build(hosts, task, target, found, error);
}

struct ImgShell {
    ImgHosts *hosts;
    const ImgShellRequest *request;
    ShellImage image;
    ImgEngine *engine;
    ImgMap *environment;
    ImgFileSet *files;
    const ImgGpuAccess *gpu;
};

void img_shell_free(ImgShell *shell)
{
    image_clear(&shell->image);
    img_map_free(shell->environment);
    img_fileset_free(shell->files);
    g_free(shell);
}

static void offer_again(const ImgShell *shell, const char *script)
{
    g_autofree char *whole = g_strconcat("#!/bin/sh\n", script, NULL);
    img_fileset_add_script(shell->files, FOLDER "/again", whole);
    img_map_set(shell->environment, "IMGCTL_AGAIN", "/" FOLDER);
}

static gboolean is_emulated(const ImgShell *shell, ImgTask *task)
{
    return img_emulation_is_needed(shell->engine, task,
                                   img_probe_arch(shell->image.local->architecture));
}

static GBytes *choose_probe(const ImgShell *shell, ImgTask *task, GError **error)
{
    if (is_emulated(shell, task))
        return img_probe_for_image(shell->engine, task,
                                   img_probe_arch(shell->image.local->architecture), error);
    return img_probe_for_engine(shell->engine, task, error);
}

static void furnish_for_step(ImgShell *shell, ImgTask *task, GBytes *probe)
{
    const ImgCut *step = shell->image.failed_step->cut;
    shell->environment = img_supplied_proxies();
    shell->files = img_fileset_new();
    img_fileset_add_program(shell->files, IMG_CHECKS_FOLDER "/imgprobe", probe);
    img_list_each (step->folders, folder) {
        g_autofree char *plain = g_canonicalize_filename(folder, "/");
        if (plain[1])
            img_fileset_add_scratch(shell->files, plain + 1);
    }
    img_task_say(task, IMG_EVENT_NOTE, "%s", shell->image.failed_step->failure);
    img_task_say(task, IMG_EVENT_NOTE, "this is the state just before that step:\n%s",
                 step->instruction);
    if (step->lacks_secrets)
        img_task_say(task, IMG_EVENT_NOTE, "its secrets are not mounted here");
    if (!step->script)
        return;
    offer_again(shell, step->script);
    img_task_say(task, IMG_EVENT_NOTE, "`again` runs it");
}

static gboolean attach_gpu(ImgShell *shell, ImgTask *task, GError **error)
{
    const ShellImage *image = &shell->image;
    const ImgGpuAccess *gpu =
        img_hosts_gpu(shell->hosts, task, image->role, image->platform, image->spec, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not && shell->hosts->gpu_policy == IMG_GPU_REQUIRED && shell->hosts->options.gpu)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", gpu->why_not);
    shell->gpu = gpu->why_not ? NULL : gpu;
    return TRUE;
}

static const ImgCheck *find_check(const GPtrArray *checks, const char *id, GError **error)
{
    const ImgCheck *check = img_suite_find(checks, id);
    if (check)
        return check;
    g_autoptr(ImgList) ids = img_list_new();
    img_foreach (const ImgCheck *, each, checks)
        img_list_add(ids, each->id);
    g_autofree char *all = img_list_join(ids, ", ");
    return img_fail_null(error, IMG_ERROR_INVALID, "this image has no check named '%s'; it has %s",
                         id, all);
}

/* A check that needs no GPU was given none. */
static gboolean furnish_for_checks(ImgShell *shell, ImgTask *task, GBytes *probe, GError **error)
{
    static const ImgCheck none = {.id = "shell"};
    const ImgWorkspace *workspace = shell->hosts->workspace;
    const ShellImage *image = &shell->image;
    g_autoptr(GPtrArray) checks = img_suite_list(workspace, image->spec, error);
    if (!checks)
        return FALSE;
    const char *id = shell->request->check;
    const ImgCheck *check = id ? find_check(checks, id, error) : &none;
    if (!check || ((!id || check->gpu) && !attach_gpu(shell, task, error)))
        return FALSE;
    shell->files = img_suite_files(workspace, check, probe, error);
    if (!shell->files)
        return FALSE;

    g_autoptr(ImgMap) variables = img_variables_make(workspace, image->spec, image->local, 1);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    ImgCheckRun run = {.check = check};
    g_ptr_array_add(runs, &run);
    ImgVerify verify = {.image = image->local, .is_emulated = is_emulated(shell, task)};
    ImgBatch batch = {&verify, probe, variables, shell->gpu, runs};
    shell->environment = img_batch_environment(&batch);
    img_task_say(task, IMG_EVENT_NOTE, "this is %s, with %s GPU and %s network", image->origin,
                 shell->gpu ? "the" : "no", shell->request->online ? "a" : "no");
    if (!id)
        return TRUE;

    const char *runner = img_fileset_text(workspace->files, "images/checks/again.sh", error);
    if (!runner)
        return FALSE;
    g_autoptr(ImgList) command = img_batch_command(&batch);
    g_ptr_array_remove_index(command, 0);
    g_autofree char *words = img_list_for_shell(command);
    g_autofree char *script = g_strconcat("set -- ", words, "\n", runner, NULL);
    offer_again(shell, script);
    img_task_say(task, IMG_EVENT_NOTE, "`again` runs the check '%s'", id);
    return TRUE;
}

static gboolean furnish(ImgShell *shell, ImgTask *task, GError **error)
{
    shell->engine =
        img_hosts_engine(shell->hosts, task, shell->image.role, shell->image.platform, error);
    if (!shell->engine ||
        !img_emulation_try(shell->hosts, shell->engine, task, shell->image.local, error))
        return FALSE;
    g_autoptr(GBytes) probe = choose_probe(shell, task, error);
    if (!probe)
        return FALSE;
    if (!shell->image.failed_step)
        return furnish_for_checks(shell, task, probe, error);
    furnish_for_step(shell, task, probe);
    return TRUE;
}

ImgShell *img_shell_prepare(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                            const ImgShellRequest *request, GError **error)
{
    g_autoptr(ImgShell) shell = img_new(ImgShell, hosts, .request = request);
    g_autoptr(ImgTask) task = img_task_child(parent, request->image, 0);
    gboolean is_ready = find_image(hosts, task, inputs, request, &shell->image, error) &&
                        furnish(shell, task, error);
    img_task_say(task, IMG_EVENT_DONE, is_ready ? "ready" : "stopped");
    return is_ready ? g_steal_pointer(&shell) : NULL;
}

int img_shell_run(const ImgShell *shell, ImgTask *task, const ImgTerminal *terminal, GError **error)
{
    const ImgShellRequest *request = shell->request;
    gboolean is_step = shell->image.failed_step != NULL;
    g_autoptr(ImgList) command = img_list_of(PROBE, "shell", is_step ? "plain" : "started");
    img_list_extend(command, request->command);
    g_autoptr(ImgMap) environment = img_map_copy(shell->environment);
    img_map_set(environment, "TERM", terminal->window ? "xterm" : NULL);
    ImgContainer container = {.image = shell->image.local->id,
                              .owner = shell->hosts->owner,
                              .command = command,
                              .environment = environment,
                              .devices = shell->gpu ? &shell->gpu->devices : NULL,
                              .user = request->user,
                              .files = shell->files};
    if (!request->user)
        img_batch_confine(&(ImgCheck){.id = request->check}, &container);
    const char *network = img_text_or(shell->hosts->workspace->settings->build.network, "");
    gboolean had_network = is_step && !shell->image.failed_step->is_offline;
    return img_terminal_run(shell->engine, task, &container,
                            had_network || request->online ? network : NULL, terminal, error);
}
