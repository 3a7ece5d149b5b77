#include "commands/result.h"

#include "core/clock.h"
#include "core/text.h"
#include "evidence/verdict.h"
#include "resolve/changes.h"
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

void img_result_warn(json_t *result, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *warning = g_strdup_vprintf(format, args);
    va_end(args);
    img_json_add(json_object_get(result, "warnings"), warning);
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

json_t *img_result_of_base(const ImgTarget *target)
{
    if (!target || !target->pins)
        return json_null();
    const ImgPin *base = target->parent_pin ? target->parent_pin : target->pins->base;
    return json_pack("{ss ss? sb}", "ref", base->ref, "digest", base->digest, "locked",
                     target->locked);
}

static json_t *result_of_decision(const char *name, const ImgRun *run, ImgAction action,
                                  const char *reason, const GPtrArray *problems)
{
    json_t *result = json_pack("{si}", "status", IMG_STATUS_OK);
    img_json_set(result, "name", name);
    img_json_set(result, "key", img_text_or(run->key, NULL));
    img_json_set(result, "checks_hash", img_text_or(run->checks, NULL));
    img_result_set_known(result, "source_hash", img_text_or(run->source, NULL));
    img_json_set(result, "action", img_action_name(action));
    img_json_set(result, "reason", reason);
    json_object_set_new(result, "problems", img_result_of_problems(problems));
    return result;
}

static void add_awaits(json_t *result, const ImgTarget *target)
{
    json_t *awaits = img_json_ensure(result, "awaits", json_array);
    img_foreach (const ImgMachine *, machine, target->awaits)
        img_json_add(awaits, machine->name);
}

static json_t *result_of_target(const ImgTarget *target)
{
    json_t *result = result_of_decision(target->spec->name, &target->run, target->decision.action,
                                        target->reason, target->problems);
    json_object_set_new(result, "base", img_result_of_base(target));
    img_result_set_platform(result, target->spec->platform);
    img_result_set_known(result, "held", target->held ? target->held->id : NULL);
    add_awaits(result, target);
    img_result_set_error(result, target->error);
    return result;
}

json_t *img_result_of_plan(const ImgPlan *plan)
{
    json_t *result = result_of_decision(plan->spec->name, &plan->run, plan->decision.action,
                                        plan->reason, plan->problems);
    gboolean has_index = img_plan_has_index(plan);
    json_object_set_new(result, "base",
                        img_result_of_base(has_index ? NULL : plan->targets->pdata[0]));
    img_foreach (const ImgTarget *, target, has_index ? plan->targets : NULL)
        json_array_append_new(img_json_ensure(result, "members", json_array),
                              result_of_target(target));
    img_foreach (const ImgTarget *, target, plan->targets)
        add_awaits(result, target);
    img_result_set_known(result, "held", plan->held ? plan->held->id : NULL);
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

void img_result_add_changes(json_t *list, const GPtrArray *changes, gsize group)
{
    img_foreach (const ImgChange *, change, changes) {
        json_t *item = json_pack("{ss so so so}", "kind", change->kind, "package",
                                 img_json_string(change->package), "from",
                                 img_json_string(change->from), "to", img_json_string(change->to));
        if (group > 0)
            json_object_set_new(item, "group", json_integer((json_int_t)group));
        json_array_append_new(list, item);
    }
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
    if (outcome->gpu && !outcome->unsuited)
        json_object_set_new(result, "gpu", img_verdict_write_gpu(outcome));
    img_result_set_known(result, "unsuited", outcome->unsuited);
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

void img_result_add_failure(json_t *result, const char *subject, const GError *error,
                            const char *log, const char *reproduce)
{
    ImgStatus status = img_error_status(error);
    g_autofree char *detail = g_utf8_make_valid(error->message, -1);
    g_autofree char *cause = img_text_first_line(detail);
    json_t *failures = img_json_ensure(result, "failures", json_array);
    /* One step installs other packages in each image, so its first line tells no two failures
     * apart. */
    gboolean of_packages = img_error_is(error, IMG_ERROR_ENTRY_PACKAGES) ||
                           img_error_is(error, IMG_ERROR_PACKAGE_CONFLICT) ||
                           img_error_is(error, IMG_ERROR_PACKAGE_SERVER);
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
