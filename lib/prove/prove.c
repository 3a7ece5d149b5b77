#include "prove/prove.h"

#include "core/counted.h"
#include "core/json.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "prove/baseline.h"
#include "recipe/context.h"
#include "verify/probe.h"

gboolean img_checks_require_gpu(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                                const ImgSpec *spec, GError **error)
{
    if (hosts->gpu_policy != IMG_GPU_REQUIRED)
        return TRUE;

    const ImgGpuAccess *gpu = img_hosts_gpu(hosts, task, IMG_TEST_ENGINE, platform, spec, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", gpu->why_not);
    return TRUE;
}

typedef struct {
    ImgHosts *hosts;
    const ImgChecksRequest *request;
} GpuNeed;

static const ImgGpuAccess *find_gpu(ImgTask *task, void *data, GError **error)
{
    const GpuNeed *need = data;
    const ImgChecksRequest *request = need->request;
    if (request->machine)
        return img_hosts_machine_gpu(need->hosts, task, request->machine, error);
    return img_hosts_gpu(need->hosts, task, request->role, request->platform, request->spec, error);
}

static ImgEngine *find_engine(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request,
                              GError **error)
{
    if (request->machine)
        return img_hosts_machine_engine(hosts, task, request->machine, error);
    return img_hosts_engine(hosts, task, request->role, request->platform, error);
}

ImgOutcome *img_checks_run(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request)
{
    if (!request->visit)
        img_task_say(task, IMG_EVENT_STAGE, "check");
    const ImgLocalImage *image = request->image;
    GError *cause = NULL;
    ImgEngine *engine = find_engine(hosts, task, request, &cause);
    if (!engine || !img_emulation_try(hosts, engine, task, image, &cause))
        return img_new(ImgOutcome, .error = cause);

    ImgVerify verify = {
        .workspace = hosts->workspace,
        .spec = request->spec,
        .engine = engine,
        .image = image,
        .owner = hosts->owner,
        .find_gpu = find_gpu,
        .data = &(GpuNeed){hosts, request},
        .gpu_required = request->final && hosts->gpu_policy == IMG_GPU_REQUIRED,
        .is_emulated = img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)),
        .containers = hosts->containers,
        .gpu_turns = request->machine ? NULL : hosts->gpu_turns,
        .leaves_gpu = request->leaves_gpu,
        .only_needs = request->only_needs,
        .visit = request->visit,
        .only = img_count(request->only) > 0 ? request->only : NULL,
        .left_out = request->left_out,
        .inventory = request->inventory,
        .recipe = request->recipe,
        .baseline = request->baseline,
        .is_baseline = request->is_baseline};
    return img_verify_run(task, &verify);
}

ImgProof *img_proof_of_error(GError *error)
{
    ImgProof *proof = img_counted_new(ImgProof, 0);
    proof->error = error;
    return proof;
}

static void proof_clear(ImgProof *proof)
{
    g_clear_pointer(&proof->outcome, img_outcome_free);
    img_array_free(proof->machines);
    img_array_free(proof->needs);
    img_map_free(proof->labels);
    g_free(proof->engine);
    g_clear_error(&proof->error);
}
IMG_DEFINE_COUNTED(ImgProof, img_proof, proof, proof_clear)

static void note_engine(ImgHosts *hosts, ImgTask *task, ImgEngineRole role, const ImgSpec *spec,
                        ImgProof *proof)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, role, spec->platform, NULL);
    if (!engine)
        return;
    proof->engine = g_strdup(img_engine_about(engine)->host);
    proof->is_emulated = img_emulation_is_needed(engine, task, spec->arch);
}

static ImgProof *run_checks(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request)
{
    gint64 start = g_get_monotonic_time();
    ImgOutcome *outcome = img_checks_run(hosts, task, request);
    ImgProof *proof = img_proof_of_error(img_error_copy(outcome->error));
    proof->verdict = outcome->verdict;
    proof->outcome = outcome;
    proof->needs = outcome->needs ? g_ptr_array_ref(outcome->needs) : NULL;
    proof->labels = img_map_copy(request->image->config.labels);
    proof->needs_gpu =
        !outcome->error && (outcome->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU || outcome->gpu);
    img_timings_add(&proof->timings, IMG_STAGE_CHECK, start);
    if (outcome->checks)
        note_engine(hosts, task, request->role, request->spec, proof);
    return proof;
}

static ImgProof *check_against_latest(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                      ImgChecksRequest request)
{
    g_autoptr(ImgBaseline) baseline = NULL;
    GError *cause = NULL;
    if (target->published && img_ledger_digest(target->published->ledger, IMG_LATEST) &&
        !img_baseline_find(hosts, task, target->published, request.platform, &baseline, &cause))
        return img_proof_of_error(cause);
    if (baseline)
        request.baseline = baseline;
    request.leaves_gpu = target->published && img_hosts_leave_gpu(hosts, target->spec);
    return run_checks(hosts, task, &request);
}

ImgProof *img_prove(ImgHosts *hosts, ImgTask *task, const ImgImage *image, ImgProveOptions options)
{
    const ImgSpec *spec = image->target->spec;
    if (!image->error)
        return check_against_latest(
            hosts, task, image->target,
            (ImgChecksRequest){IMG_BUILD_ENGINE, spec->platform, spec, image->local,
                               options.is_final, options.inventory, .baseline = options.baseline,
                               .recipe = image->settled->recipe});
    ImgProof *proof = img_proof_of_error(g_error_copy(image->error));
    if (img_error_status(image->error) == IMG_STATUS_FAILED) {
        proof->verdict = IMG_VERDICT_FAILED;
        note_engine(hosts, task, IMG_BUILD_ENGINE, spec, proof);
    }
    return proof;
}

/* A build of an earlier recipe cannot be asked for what only the present one installs: its list of
 * packages, a new component, or another version of one. */
static ImgList *list_not_promised(const ImgTarget *target, const ImgLocalImage *image)
{
    ImgList *ids = img_list_new();
    if (!target->recipe ||
        img_text_is(img_map_get(image->config.labels, IMG_LABEL_KEY), target->run.key))
        return ids;
    g_autoptr(ImgMap) then =
        img_json_text_to_map(img_map_get(image->config.labels, IMG_LABEL_INPUTS));
    if (!then)
        return ids;
    const ImgMap *now = target->recipe->inputs;
    img_list_add(ids, "packages");
    gboolean same_versions = img_text_is(img_map_get(then, "entry"), img_map_get(now, "entry"));
    img_map_each (target->spec->versions, wanted) {
        g_autofree char *input = g_strconcat("component ", wanted->key, NULL);
        const char *was = img_map_get(then, input), *is = img_map_get(now, input);
        gboolean is_other_version = *wanted->text && !same_versions && !img_text_is(was, is);
        if (is && (!was || is_other_version))
            img_list_add(ids, wanted->key);
    }
    return ids;
}

/* What is pulled for a test is filed as if it had been built here, so that `prune` can free it. */
static ImgLocalImage *pull(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request,
                           const ImgArtifact *artifact, GError **error)
{
    const ImgSpec *spec = request->spec;
    ImgEngine *engine = find_engine(hosts, task, request, error);
    if (!engine)
        return NULL;
    ImgLocalImage *present = img_image_inspect(engine, task, artifact->ref, NULL);
    if (present)
        return present;

    ImgLocalImage *image =
        img_image_obtain(engine, hosts->registry, task, artifact->ref, spec->platform, error);
    if (!image && hosts->packing.compression == IMG_ZSTD && !img_engine_reads_zstd(engine, task))
        img_error_append(
            error, "; with `compression: zstd`, the engine that tests needs Docker 23 or newer");
    g_autofree char *local = g_strconcat(IMG_LOCAL, spec->name, NULL);
    if (image && img_image_tag(engine, task, artifact->ref, local, artifact->build, NULL))
        img_image_remove(engine, task, artifact->ref);
    return image;
}

/* An earlier build, which `latest` may go back to, owes nothing to what came after it. */
static gboolean is_newer_than_latest(const ImgTarget *target, const ImgArtifact *artifact)
{
    const ImgBuild *latest =
        target->published ? img_ledger_latest(target->published->ledger) : NULL;
    return latest && strcmp(artifact->build + IMG_KEY_LENGTH + 1, latest->stamp) > 0;
}

ImgProof *img_prove_published(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgArtifact *artifact)
{
    const ImgSpec *spec = target->spec;
    GError *cause = NULL;
    ImgChecksRequest request = {
        IMG_TEST_ENGINE, spec->platform,    spec,
        .final = TRUE,   .inventory = TRUE, .leaves_gpu = img_hosts_leave_gpu(hosts, spec)};
    g_autoptr(ImgLocalImage) image = pull(hosts, task, &request, artifact, &cause);
    if (!image)
        return img_proof_of_error(cause);
    g_autoptr(ImgList) left_out = list_not_promised(target, image);
    request.image = image;
    request.left_out = left_out;
    if (img_text_is(img_map_get(image->config.labels, IMG_LABEL_KEY), target->run.key))
        request.recipe = target->recipe;
    if (is_newer_than_latest(target, artifact))
        return check_against_latest(hosts, task, target, request);
    return run_checks(hosts, task, &request);
}

/* Only its config is read. */
static ImgOutcome *visit_by_carrier(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                    const ImgArtifact *artifact, const ImgVisit *visit)
{
    GError *cause = NULL;
    g_autoptr(ImgStack) stack =
        img_registry_stack(hosts->registry, task, target->published->destination->repository,
                           artifact->digest, NULL, &cause);
    g_autoptr(json_t) config =
        stack ? img_json_parse(stack->config, artifact->ref, IMG_ERROR_UNAVAILABLE, &cause) : NULL;
    if (!config)
        return img_new(ImgOutcome, .error = cause);
    g_auto(ImgImageConfig) settings = img_image_config_read(json_object_get(config, "config"));
    ImgLocalImage image = {.architecture = (char *)img_json_text(config, "architecture"),
                           .config = settings};
    return img_verify_run(
        task, &(ImgVerify){hosts->workspace, target->spec, .image = &image, .visit = visit});
}

ImgOutcome *img_prove_visit(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                            const ImgArtifact *artifact, const ImgVisit *visit,
                            const ImgMachine *machine)
{
    if (visit->carrier)
        return visit_by_carrier(hosts, task, target, artifact, visit);
    ImgChecksRequest request = {IMG_TEST_ENGINE, target->spec->platform, target->spec,
                                .visit = visit, .machine = machine};
    GError *cause = NULL;
    const ImgGpuAccess *gpu = find_gpu(task, &(GpuNeed){hosts, &request}, &cause);
    if (gpu && gpu->why_not)
        g_set_error(&cause, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "no GPU can be attached (%s)",
                    gpu->why_not);
    g_autoptr(ImgLocalImage) image = cause ? NULL : pull(hosts, task, &request, artifact, &cause);
    if (!image)
        return img_new(ImgOutcome, .error = cause);
    request.image = image;
    return img_checks_run(hosts, task, &request);
}

gboolean img_prove_suffices(const ImgHosts *hosts, const ImgTarget *target, ImgVerdict verdict)
{
    if (target->parent && target->parent->is_unproven)
        return FALSE;
    return verdict == IMG_VERDICT_PASSED || hosts->gpu_policy == IMG_GPU_OFF;
}
