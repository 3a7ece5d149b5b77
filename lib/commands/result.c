#include "commands/result.h"

#include "commands/reproduce.h"
#include "core/clock.h"
#include "core/text.h"
#include "engine/fault.h"
#include "evidence/verdict.h"
#include "ledger/stamp.h"
#include "verify/packages.h"

void img_result_set_error(json_t *result, const GError *error)
{
    if (!error)
        return;
    img_json_set(result, "error", error->message);
    json_object_set_new(result, "status", json_integer(img_error_status(error)));
}

json_t *img_result_of_error(const GError *error)
{
    json_t *result = json_object();
    img_result_set_error(result, error);
    return result;
}

void img_result_add_status(json_t *result, ImgStatus status)
{
    ImgStatus so_far = (ImgStatus)img_json_int(result, "status");
    json_object_set_new(result, "status", json_integer(img_status_combine(so_far, status)));
}

void img_result_add_statuses(json_t *result, const json_t *items)
{
    img_json_each (items, item)
        img_result_add_status(result, (ImgStatus)img_json_int(item, "status"));
}

void img_result_set_known(json_t *result, const char *key, const char *text)
{
    if (text)
        img_json_set(result, key, text);
}

void img_result_set_time(json_t *result, const char *key, gint64 time)
{
    g_autofree char *text = time ? img_clock_iso(time) : NULL;
    img_json_set(result, key, text);
}

void img_result_set_platform(json_t *result, const ImgPlatform *platform)
{
    g_autofree char *text = img_platform_format(platform);
    img_result_set_known(result, "platform", text);
}

json_t *img_result_of_problems(const GPtrArray *problems)
{
    json_t *all = json_array();
    img_foreach (const ImgProblem *, problem, problems)
        json_array_append_new(
            all, json_pack("{ss ss so}", "severity",
                           problem->severity == IMG_PROBLEM_ERROR ? "error" : "warning", "rule",
                           problem->rule, "message", img_json_string(problem->message)));
    return all;
}

static void set_shape(json_t *result, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    json_t *platforms = img_json_ensure(result, "platforms", json_array);
    img_foreach (const ImgPlatform *, platform, spec->platforms) {
        g_autofree char *text = img_platform_format(platform);
        img_json_add(platforms, text);
    }
    json_t *pieces = img_json_ensure(result, "toolkit", json_array);
    img_foreach (const ImgCudaPiece *, piece, spec->pieces)
        img_json_add(pieces, piece->piece);
    img_json_set(result, "flavour",
                 img_spec_has_cuda_base(spec) ? IMG_FLAVOURS[spec->flavour] : NULL);
    img_json_set(result, "from", spec->entry->from);
    json_object_set_new(result, "tags",
                        img_json_from_list(img_catalog_tags(workspace->catalog, spec->name)));
}

json_t *img_result_of_spec(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    json_t *result = json_object();
    img_json_set(result, "name", spec->name);
    img_json_set(result, "project", spec->project);
    img_json_set(result, "os", spec->system ? spec->system->os : NULL);
    img_json_set(result, "os_version", spec->system ? spec->system->version : NULL);
    img_json_set(result, "arch", spec->arch);
    img_json_set(result, "nvcc_host",
                 img_map_size(spec->nvcc_host) ? spec->entry->nvcc_host : NULL);
    for (const char *const *field = IMG_VERSION_FIELDS; *field; field++)
        img_json_set(result, *field, img_spec_version(spec, *field));
    g_autoptr(ImgList) components = img_map_keys(spec->versions);
    g_autoptr(ImgList) sorted = img_list_sorted(components, strcmp);
    json_object_set_new(result, "components", img_json_from_list(sorted));
    json_object_set_new(result, "versions", img_json_from_map(spec->versions));
    json_object_set_new(result, "labels", img_json_from_list(spec->labels));
    set_shape(result, workspace, spec);
    json_object_set_new(result, "problems", img_result_of_problems(spec->problems));
    return result;
}

json_t *img_result_of_base(const ImgPlan *plan)
{
    const ImgTarget *target = &plan->target;
    if (!target->pins)
        return json_null();
    const ImgPin *base = target->parent ? target->parent : target->pins->base;
    return json_pack("{ss ss? sb}", "ref", base->ref, "digest", base->digest, "locked",
                     target->locked);
}

json_t *img_result_of_plan(const ImgPlan *plan)
{
    json_t *result = json_pack("{si}", "status", IMG_STATUS_OK);
    img_json_set(result, "name", plan->spec->name);
    img_json_set(result, "key", img_text_or(plan->run.key, NULL));
    img_json_set(result, "checks_hash", img_text_or(plan->run.checks, NULL));
    img_result_set_known(result, "source_hash", img_text_or(plan->run.source, NULL));
    img_json_set(result, "action", img_action_name(plan->decision.action));
    img_json_set(result, "reason", plan->reason);
    json_object_set_new(result, "problems", img_result_of_problems(plan->problems));
    json_object_set_new(result, "base", img_result_of_base(plan));
    if (plan->run.is_member)
        img_result_set_platform(result, plan->spec->platform);
    img_foreach (const ImgPlan *, member, plan->members)
        json_array_append_new(img_json_ensure(result, "members", json_array),
                              img_result_of_plan(member));
    const ImgBuild *held = img_plan_held(plan);
    if (held)
        img_json_set(result, "held", held->id);
    img_result_set_error(result, plan->error);
    return result;
}

static json_t *result_of_check(const ImgCheckResult *check)
{
    json_t *findings = json_array();
    img_foreach (const ImgFinding *, finding, check->findings)
        json_array_append_new(findings, json_pack("{ss so so so so}", "status",
                                                  img_check_status_name(finding->status), "found",
                                                  img_json_string(finding->found), "file",
                                                  img_json_string(finding->file), "later",
                                                  img_json_string(finding->later), "fix",
                                                  img_json_string(finding->fix)));
    json_t *result = json_pack(
        "{ss ss so so sf}", "id", check->id, "status", img_check_status_name(check->status),
        "detail", img_json_string(check->detail), "findings", findings, "seconds", check->seconds);
    img_result_set_known(result, "waiver", check->waiver);
    img_result_set_known(result, "output", check->output);
    return result;
}

static json_t *result_of_packages(const GPtrArray *packages)
{
    json_t *all = json_array();
    img_foreach (const ImgPackage *, package, packages)
        json_array_append_new(all, json_pack("{ss ss ss ss}", "kind", package->kind, "name",
                                             package->name, "version", package->version, "place",
                                             package->place));
    return all;
}

GPtrArray *img_result_read_packages(const json_t *packages)
{
    GPtrArray *all = img_packages_new();
    img_json_each (packages, package)
        img_packages_add(all, img_json_text(package, "kind"), img_json_text(package, "name"),
                         img_json_text(package, "version"), img_json_text(package, "place"));
    return all;
}

json_t *img_result_of_changes(const GPtrArray *package_changes)
{
    json_t *all = json_array();
    img_foreach (const ImgPackageChange *, change, package_changes) {
        json_t *item = json_pack("{ss ss ss? ss?}", "kind", change->kind, "name", change->name,
                                 "before", change->before, "after", change->after);
        img_result_set_platform(item, change->platform);
        json_array_append_new(all, item);
    }
    return all;
}

void img_result_set_outcome(json_t *result, const ImgOutcome *outcome)
{
    img_json_set(result, "verdict", img_verdict_name(outcome->verdict));
    if (outcome->checks) {
        json_t *checks = json_array();
        img_foreach (const ImgCheckResult *, check, outcome->checks)
            json_array_append_new(checks, result_of_check(check));
        json_object_set_new(result, "checks", checks);
    }
    if (outcome->gpu)
        json_object_set_new(result, "gpu", img_verdict_write_gpu(outcome->gpu));
    if (outcome->packages)
        json_object_set_new(result, "packages", result_of_packages(outcome->packages));
}

void img_result_set_artifact(json_t *result, const ImgArtifact *artifact)
{
    img_json_set(result, "ref", artifact->ref);
    img_json_set(result, "digest", artifact->digest);
    img_result_set_known(result, "build", artifact->build);
}

void img_result_set_cost(json_t *result, const ImgCost *cost)
{
    json_object_update_new(result,
                           json_pack("{sI sI sI}", "compressed", (json_int_t)cost->compressed,
                                     "to_pull", (json_int_t)cost->to_pull, "to_pull_classic",
                                     (json_int_t)cost->to_pull_classic));
}

static void set_work(json_t *result, const ImgBuildResult *built)
{
    static const char *const stages[IMG_STAGES] = {[IMG_STAGE_BUILD] = "build",
                                                   [IMG_STAGE_SPLIT] = "split",
                                                   [IMG_STAGE_LOAD] = "load",
                                                   [IMG_STAGE_CHECK] = "check",
                                                   [IMG_STAGE_PUSH] = "push"};
    for (ImgStage stage = 0; stage < IMG_STAGES; stage++) {
        if (built->stages[stage].ran)
            json_object_set_new(img_json_ensure(result, "seconds", json_object), stages[stage],
                                json_real(built->stages[stage].seconds));
    }
    img_result_set_known(result, "id", built->image_id);
    if (built->image_size >= 0)
        json_object_set_new(result, "size", json_integer(built->image_size));
    if (built->cost.compressed >= 0)
        img_result_set_cost(result, &built->cost);
    img_foreach (const ImgOutcome *, outcome, built->outcomes)
        img_result_set_outcome(result, outcome);
    img_result_set_known(result, "log", built->log);
    if (built->engine)
        json_object_update_new(result,
                               json_pack("{so sb}", "engine", img_json_string(built->engine),
                                         "emulated", built->is_emulated));
}

static void set_promotion(json_t *result, const ImgBuildResult *built)
{
    if (built->promoted)
        json_object_set_new(result, "promoted", json_true());
    g_autofree char *when =
        built->promo_stamp ? img_clock_iso(img_stamp_time(built->promo_stamp)) : NULL;
    img_json_set(result, "promoted_at", when);
    img_json_set(result, "latest", built->latest);
    json_object_set_new(result, "candidate", json_boolean(built->is_candidate));
    if (built->is_held && !img_decision_is_held(&built->plan->decision))
        img_json_setf(result, "reason", "%s; held by a rollback", built->plan->reason);
    json_object_del(result, "held");
    img_result_set_known(result, "held", built->held);
    if (built->warnings->len > 0)
        json_object_set_new(result, "warnings", img_json_from_list(built->warnings));
}

static json_t *result_of_build(const ImgBuildResult *built, const char *commit);

/* What reads an image's checks and packages gets those of all its platforms. */
static void set_members(json_t *result, const ImgBuildResult *built, const char *commit)
{
    img_foreach (const ImgBuildResult *, member, built->members) {
        if (!member)
            continue;
        json_t *own = result_of_build(member, commit);
        img_json_each (json_object_get(own, "checks"), check) {
            img_result_set_platform(check, member->plan->spec->platform);
            json_array_append(img_json_ensure(result, "checks", json_array), check);
        }
        if (json_object_get(own, "packages"))
            json_array_extend(img_json_ensure(result, "packages", json_array),
                              json_object_get(own, "packages"));
        json_object_del(own, "packages");
        json_array_set_new(json_object_get(result, "members"), member_index, own);
    }
}

static json_t *result_of_build(const ImgBuildResult *built, const char *commit)
{
    json_t *result = img_result_of_plan(built->plan);
    img_json_set(result, "commit", commit);
    img_json_set(result, "digest", NULL);
    if (!built->plan->error) {
        img_json_set(result, "checks_hash", built->run.checks);
        json_object_set_new(result, "problems", img_result_of_problems(built->problems));
        g_autoptr(ImgMap) inputs = img_plan_inputs(built->plan);
        json_object_set_new(result, "inputs", img_json_from_map(inputs));
        set_members(result, built, commit);
        set_work(result, built);
        if (!built->plan->run.is_member)
            set_promotion(result, built);
    }
    img_json_set(result, "verdict", img_verdict_name(built->verdict));
    if (built->artifact)
        img_result_set_artifact(result, built->artifact);
    img_result_set_error(result, built->error);
    return result;
}

void img_result_add_failure(json_t *result, const char *subject, const char *message,
                            ImgStatus status, const char *log, const char *reproduce)
{
    g_autofree char *detail = g_utf8_make_valid(message, -1);
    g_autofree char *cause = img_text_first_line(detail);
    json_t *failures = img_json_ensure(result, "failures", json_array);
    /* One step installs other packages in each image, so its first line tells no two failures
     * apart. */
    gboolean of_packages = strstr(cause, "install entry-") ||
                           img_fault_is(IMG_FAULT_PACKAGE_CONFLICT, detail) ||
                           img_fault_is(IMG_FAULT_PACKAGE_SERVER, detail);
    json_t *group =
        img_json_find(failures, of_packages ? "detail" : "cause", of_packages ? detail : cause);
    if (!group) {
        group = json_pack("{ss ss ss s[]}", "cause", cause, "detail", detail, "fault",
                          status >= IMG_STATUS_UNAVAILABLE ? "host" : "image", "images");
        json_array_append_new(failures, group);
    }
    img_json_add(json_object_get(group, "images"), subject);
    if (!json_object_get(group, "log"))
        img_result_set_known(group, "log", log);
    if (!json_object_get(group, "reproduce") && status != IMG_STATUS_CANCELLED)
        img_result_set_known(group, "reproduce", reproduce);
    img_result_add_status(result, status);
}

void img_result_set_builds(json_t *result, const ImgBuildReport *report, const ImgCommandCall *call)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    /* They share no group with what failed earlier in a night. */
    g_autoptr(json_t) own = json_object();
    img_foreach (const ImgBuildResult *, built, report->results) {
        json_t *image = result_of_build(built, call->inputs.workspace->commit);
        g_autofree char *reproduce = img_reproduce_build(call, built);
        img_result_set_known(image, "reproduce", reproduce);
        json_array_append_new(images, image);
        if (built->error)
            img_result_add_failure(own, built->plan->spec->name, built->error->message,
                                   img_error_status(built->error), built->log, reproduce);
    }
    json_array_extend(img_json_ensure(result, "failures", json_array),
                      json_object_get(own, "failures"));
    img_result_add_statuses(result, images);
}

json_t *img_result_of_sync(const ImgSyncResult *synced)
{
    static const char *const actions[IMG_SYNC_ACTIONS] = {[IMG_SYNC_FAILED] = "failed",
                                                          [IMG_SYNC_COPIED] = "copied",
                                                          [IMG_SYNC_UNCHANGED] = "unchanged",
                                                          [IMG_SYNC_SKIPPED] = "skipped",
                                                          [IMG_SYNC_PENDING] = "pending"};
    json_t *tags = json_array();
    img_foreach (const ImgSyncedTag *, tag, synced->tags) {
        json_t *item = json_pack("{so so ss? ss? ss ss*}", "from", img_json_string(tag->from), "to",
                                 img_json_string(tag->to), "source", tag->source, "tag", tag->tag,
                                 "action", actions[tag->action], "digest", tag->digest);
        img_result_set_error(item, tag->error);
        json_array_append_new(tags, item);
    }
    const ImgCopyTotals *totals = &synced->totals;
    json_t *result =
        json_pack("{si so sI sI sI so}", "status", synced->status, "tags", tags, "blobs",
                  (json_int_t)totals->blobs, "mounted", (json_int_t)totals->mounted, "bytes",
                  (json_int_t)totals->bytes, "missing", img_json_from_list(totals->missing));
    for (ImgSyncAction action = 0; action < IMG_SYNC_ACTIONS; action++)
        json_object_set_new(result, actions[action],
                            json_integer((json_int_t)synced->counts[action]));
    return result;
}
