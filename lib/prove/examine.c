#include "prove/examine.h"

#include "config/named.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "oci/ref.h"
#include "plan/plan.h"
#include "prove/prove.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "spec/platforms.h"

static ImgLocalImage *find_local(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                 const char *reference, const ImgPlatform *platform)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, role, platform, NULL);
    return engine ? img_image_inspect(engine, task, reference, NULL) : NULL;
}

const ImgLocalImage *img_reference_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                        const char *reference, const ImgPlatform *platform,
                                        GError **error)
{
    g_autoptr(ImgLocalImage) local =
        platform ? find_local(hosts, task, role, reference, platform) : NULL;
    if (!platform || (local && img_platforms_find(local->architecture) == platform))
        return img_hosts_pull(hosts, task, role, reference, platform, error);
    if (local && !img_text_matches("[^/]+/.*", reference))
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is for linux/%s", reference,
                             local->architecture);

    g_autoptr(ImgRef) ref = img_ref_parse(reference, error);
    g_autofree char *digest = ref ? img_registry_digest(hosts->registry, task, ref->repository,
                                                        img_ref_version(ref), error)
                                  : NULL;
    if (!digest)
        return NULL;
    g_autoptr(ImgRemoteImage) image =
        img_registry_image(hosts->registry, task, ref->repository, digest, platform, error);
    if (!image)
        return NULL;
    g_autofree char *own = img_ref_format(ref->repository, image->manifest);
    return img_hosts_pull(hosts, task, role, own, platform, error);
}

/* The platform that the config of a plain image states. */
static const ImgPlatform *platform_of(ImgHosts *hosts, ImgTask *task, const char *repository,
                                      const char *digest)
{
    g_autoptr(ImgStack) stack =
        img_registry_stack(hosts->registry, task, repository, digest, NULL, NULL);
    return stack ? img_platforms_find(stack->platform.architecture) : NULL;
}

GPtrArray *img_reference_platforms(ImgHosts *hosts, ImgTask *task, const char *reference)
{
    g_autoptr(ImgRef) ref = strchr(reference, '/') ? img_ref_parse(reference, NULL) : NULL;
    g_autoptr(ImgLocalImage) local =
        ref && !ref->digest ? find_local(hosts, task, IMG_BUILD_ENGINE, reference, NULL) : NULL;
    if (!ref || local)
        return NULL;
    ImgRegistry *registry = hosts->registry;
    g_autoptr(ImgManifest) manifest =
        img_registry_manifest(registry, task, ref->repository, img_ref_version(ref), NULL);
    if (!manifest || (manifest->children && !img_map_get(manifest->annotations, IMG_LABEL_BUILD)))
        return NULL;

    g_autoptr(GPtrArray) platforms = g_ptr_array_new();
    if (!manifest->children)
        g_ptr_array_add(platforms,
                        (gpointer)platform_of(hosts, task, ref->repository, manifest->digest));
    img_foreach (const ImgDescriptor *, child, manifest->children)
        g_ptr_array_add(platforms, (gpointer)img_platforms_find(child->platform.architecture));
    return platforms->len == 0 || g_ptr_array_find(platforms, NULL, NULL)
               ? NULL
               : g_steal_pointer(&platforms);
}

/* @labelled is the name in the image's label, or NULL. */
static ImgSpec *choose_spec(const ImgWorkspace *workspace, const char *reference, const char *given,
                            const char *labelled, const ImgPlatform *platform)
{
    g_autoptr(ImgRef) ref = img_ref_parse(reference, NULL);
    const char *own = img_text_or(labelled, ref ? strrchr(ref->repository, '/') + 1 : "");
    g_autoptr(ImgSpec) spec = img_spec_new_foreign(workspace, img_text_or(given, own), platform);
    if (given || img_spec_accept(spec, NULL))
        return g_steal_pointer(&spec);
    return img_spec_new_blank(workspace);
}

/* The published build that a name's present key is tested on, or else its `latest`. */
static char *find_newest(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const char *reference, GError **error)
{
    g_autoptr(ImgPlan) plan = img_plan(hosts, task, inputs, reference, IMG_PLAN_CONFIRMED);
    if (!img_error_pass_copy(plan->error, error))
        return NULL;

    const ImgLedger *ledger = plan->published->ledger;
    const char *repository = plan->published->destination->repository;
    const ImgBuild *newest = img_ledger_newest(ledger, plan->run.key);
    const char *digest =
        newest && !newest->held ? newest->digest : img_ledger_digest(ledger, IMG_LATEST);
    if (!digest)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND,
                             "%s is neither in the engine nor published in %s; build it first",
                             reference, repository);
    return img_ref_format(repository, digest);
}

static char *find_tagged(ImgHosts *hosts, ImgTask *task, const char *reference, GError **error)
{
    g_autoptr(ImgRef) ref = img_named_parse(hosts->workspace->settings, reference, error);
    if (!ref)
        return NULL;
    g_autofree char *digest =
        img_registry_digest(hosts->registry, task, ref->repository, img_ref_version(ref), error);
    return digest ? img_ref_format(ref->repository, digest) : NULL;
}

char *img_examine_source(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         ImgEngineRole role, const char *reference, GError **error)
{
    if (!img_named_is(reference))
        return g_strdup(reference);
    const ImgPlatform *platform = img_at(inputs->platforms, 0);
    ImgEngine *engine = img_hosts_engine(hosts, task, role, platform, error);
    if (!engine)
        return NULL;
    g_autoptr(ImgLocalImage) local = img_image_inspect(engine, task, reference, NULL);
    if (local && (!platform || img_platforms_find(local->architecture) == platform))
        return g_strdup(reference);
    if (!img_destination_is_set(hosts->workspace->settings))
        return img_fail_null(
            error, IMG_ERROR_NOT_FOUND,
            "%s is not in the engine%s, and the catalog has no `registry` where it "
            "could be published; build it first",
            reference, local ? " for that platform" : "");

    gboolean is_bare = !strpbrk(reference, ":@");
    if (is_bare && role == IMG_TEST_ENGINE)
        return find_newest(hosts, task, inputs, reference, error);
    g_autoptr(GError) cause = NULL;
    char *source = find_tagged(hosts, task, reference, &cause);
    if (is_bare && img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return find_newest(hosts, task, inputs, reference, error);
    return source ? source : img_pass_on_null(error, cause);
}

/* What can be refused before anything is pulled. */
static gboolean check_name(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *reference, const char *name, GError **error)
{
    g_autoptr(ImgSpec) spec =
        choose_spec(hosts->workspace, reference, name, NULL, img_at(inputs->platforms, 0));
    if (!img_spec_accept(spec, error))
        return FALSE;
    if (!img_spec_needs_gpu(spec))
        return TRUE;
    return img_checks_require_gpu(hosts, task, img_at(inputs->platforms, 0), spec, error);
}

gboolean img_examine_obtain(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                            const char *reference, const char *name, ImgExamination *examination,
                            GError **error)
{
    const ImgPlatform *platform = img_at(inputs->platforms, 0);
    examination->source =
        img_examine_source(hosts, task, inputs, IMG_TEST_ENGINE, reference, error);
    if (!examination->source)
        return FALSE;
    if (!img_text_is(examination->source, reference))
        img_task_say(task, IMG_EVENT_NOTE, "testing the published %s", examination->source);
    examination->image =
        img_reference_pull(hosts, task, IMG_TEST_ENGINE, examination->source, platform, error);
    if (!examination->image)
        return FALSE;

    /* A Dockerfile cannot remove a label, only empty it. */
    const char *labelled =
        img_text_or(img_map_get(examination->image->config.labels, IMG_LABEL_NAME), NULL);
    examination->spec = choose_spec(hosts->workspace, reference, name, labelled,
                                    img_platforms_find(examination->image->architecture));
    examination->unread_name = examination->spec->name ? NULL : labelled;
    return img_spec_accept(examination->spec, error);
}

/* A name stands for its `latest`, as it does in `diff`. An image that fails its checks will do. */
static ImgBaseline *examine_other(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                                  const char *reference, GError **error)
{
    g_autofree char *source =
        img_examine_source(hosts, task, inputs, IMG_BUILD_ENGINE, reference, error);
    g_auto(ImgExamination) other = {0};
    if (!source || !img_examine_obtain(hosts, task, inputs, source, NULL, &other, error))
        return NULL;
    img_task_say(task, IMG_EVENT_STEP, "find what works in %s", reference);
    other.outcome =
        img_checks_run(hosts, task,
                       &(ImgChecksRequest){IMG_TEST_ENGINE, img_at(inputs->platforms, 0),
                                           other.spec, other.image, .is_baseline = TRUE});
    if (other.outcome->verdict == IMG_VERDICT_NONE) {
        img_error_pass_copy(other.outcome->error, error);
        return NULL;
    }
    return img_new(ImgBaseline, g_strdup(reference),
                   .worked = g_steal_pointer(&other.outcome->worked));
}

gboolean img_examine(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                     const ImgExamineRequest *request, ImgExamination *examination, GError **error)
{
    const char *reference = request->reference, *name = request->name;
    g_autoptr(ImgTask) task = img_task_child(parent, reference, 0);
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(inputs, &platform, error) ||
        !check_name(hosts, task, inputs, reference, name, error))
        return FALSE;
    if (!img_examine_obtain(hosts, task, inputs, reference, name, examination, error))
        return FALSE;
    examination->log = img_hosts_start_log(hosts, task, reference);
    g_autoptr(ImgBaseline) baseline =
        request->against ? examine_other(hosts, task, inputs, request->against, error) : NULL;
    if (request->against && !baseline) {
        g_prefix_error(error, "--against: ");
        return FALSE;
    }
    ImgChecksRequest checks = {IMG_TEST_ENGINE,     platform,      examination->spec,
                               examination->image,  .final = TRUE, .only = request->only,
                               .baseline = baseline};
    examination->outcome = img_checks_run(hosts, task, &checks);

    const ImgOutcome *outcome = examination->outcome;
    img_task_say(task, IMG_EVENT_DONE, "%s",
                 img_text_or(img_verdict_name(outcome->verdict), "no verdict"));
    return img_error_pass_copy(outcome->error, error);
}

void img_examination_clear(ImgExamination *examination)
{
    g_free(examination->source);
    img_spec_free(examination->spec);
    g_free(examination->log);
    g_clear_pointer(&examination->outcome, img_outcome_free);
}
