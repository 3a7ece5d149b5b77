#include "commands/night.h"

#include "commands/built.h"
#include "commands/handlers.h"
#include "commands/nightupdate.h"
#include "commands/nightwatch.h"
#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "ledger/stamp.h"
#include "published/signer.h"

/* NULL without a @message. */
static GError *error_of_status(ImgStatus status, const char *message)
{
    ImgErrorCode code = IMG_ERROR_FAILED;
    if (status == IMG_STATUS_WRONG)
        code = IMG_ERROR_INVALID;
    else if (status > IMG_STATUS_WRONG)
        code = status == IMG_STATUS_CANCELLED ? IMG_ERROR_CANCELLED : IMG_ERROR_UNAVAILABLE;
    return message ? g_error_new_literal(IMG_ERROR, (int)code, message) : NULL;
}

/* Returns the step's own result, and adds its failure and warnings to the night's. */
static json_t *run_step(const ImgNight *night, json_t *result, const char *what, ImgHandler handler,
                        const ImgCommand *command)
{
    json_t *own = img_call_run(handler, command, &night->site, night->task);
    const json_t *failed_tag = img_json_find(json_object_get(own, "tags"), "action", "failed");
    const char *message =
        img_text_or(img_json_text(own, "error"), img_json_text(failed_tag, "error"));
    g_autoptr(ImgList) words = img_list_of("imgctl");
    g_auto(GStrv) step = g_strsplit(what, " ", 2);
    img_list_add(words, step[0]);
    img_list_add(words, command->apply ? "--apply" : step[1]);
    g_autofree char *reproduce = img_list_for_shell(words);
    g_autoptr(GError) failure = error_of_status((ImgStatus)img_json_int(own, "status"), message);
    if (failure)
        img_result_add_failure(result, what, failure, NULL, reproduce);
    json_array_extend(json_object_get(result, "warnings"), json_object_get(own, "warnings"));
    return own;
}

/* One clock can be wrong for every image, so it is said once. */
static void add_warnings(json_t *result, const GPtrArray *builds)
{
    gboolean clock_told = FALSE;
    img_foreach (const ImgBuildResult *, built, builds) {
        const char *name = built->plan->spec->name;
        img_list_each (built->warnings, warning)
            img_result_warn(result, "%s: %s", name, warning);
        img_foreach (const ImgProblem *, problem, built->promotion->problems) {
            if (clock_told || !img_text_is(problem->rule, "future-stamp"))
                continue;
            img_result_warn(result, "%s: %s", name, problem->message);
            clock_told = TRUE;
        }
    }
}

static gboolean was_tested(const ImgBuildResult *image)
{
    img_foreach (const ImgRecord *, record, image->records) {
        if (record && record->proofs->len > 0)
            return TRUE;
    }
    return image->promotion->proof != NULL;
}

static void set_counts(json_t *result, const GPtrArray *results)
{
    int built = 0, tested = 0, unchanged = 0, failed = 0;
    img_foreach (const ImgBuildResult *, image, results) {
        if (image->promotion->error)
            failed++;
        else if (image->plan->decision.action == IMG_ACTION_BUILD)
            built++;
        else if (was_tested(image))
            tested++;
        else
            unchanged++;
    }
    json_object_set_new(result, "counts",
                        json_pack("{si si si si}", "built", built, "tested", tested, "unchanged",
                                  unchanged, "failed", failed));
}

/* A layer that several images have counts for each, since a runner may keep only one of them. */
static void set_cost(json_t *result, const GPtrArray *results)
{
    ImgCost sum = {0};
    img_foreach (const ImgBuildResult *, image, results) {
        if (image->figures.cost.compressed < 0)
            continue;
        sum.compressed += image->figures.cost.compressed;
        sum.to_pull += image->figures.cost.to_pull;
        sum.to_pull_classic += image->figures.cost.to_pull_classic;
    }
    if (sum.compressed > 0)
        img_result_set_cost(result, &sum);
}

/* An image that has never been promoted counts from the first night that saw it. */
static void find_unpromoted(const ImgNight *night, const GPtrArray *builds, ImgList *warnings)
{
    gint64 limit = night->settings->nightly.stale_after;
    if (limit < 0)
        return;
    img_foreach (const ImgBuildResult *, built, builds) {
        const char *name = built->plan->spec->name;
        gint64 since = img_stamp_time(built->promotion->promo_stamp);
        if (!since)
            since = night->first_seen(name, night->data);
        gint64 seconds = (img_clock_now() - since) / G_USEC_PER_SEC;
        g_autofree char *age = img_units_duration(seconds);
        if (since && seconds > limit)
            img_list_addf(warnings, "%s has not been promoted for %s", name, age);
    }
}

static gboolean build(const ImgNight *night, json_t *result, ImgList *unpromoted, GError **error)
{
    g_autoptr(ImgCommandCall) call = img_call_new(night->command, &night->site, night->task, error);
    if (!call)
        return FALSE;
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names || !img_signer_key(call->hosts, night->task, NULL, error))
        return FALSE;
    g_autoptr(GPtrArray) builds = img_build_all(call->hosts, night->task, &call->inputs, names,
                                                &(ImgBuildOptions){.push = TRUE});
    img_built_add_all(result, builds, call);
    set_counts(result, builds);
    set_cost(result, builds);
    add_warnings(result, builds);
    find_unpromoted(night, builds, unpromoted);
    return TRUE;
}

/* A job with a schedule of its own keeps to that. */
static void run_sync_jobs(const ImgNight *night, json_t *result)
{
    img_foreach (const ImgSyncJob *, job, night->settings->sync) {
        if (job->when.schedule)
            continue;
        g_autofree char *what = g_strconcat("sync ", job->name, NULL);
        g_autoptr(ImgList) arguments = img_list_of(job->name);
        ImgCommand command = *night->command;
        command.arguments = arguments;
        json_t *synced = run_step(night, result, what, img_command_sync, &command);
        json_object_del(synced, "tags");
        json_object_set_new(img_json_ensure(result, "sync", json_object), job->name, synced);
    }
}

static void work(const ImgNight *night, json_t *result)
{
    /* An old catalog cannot tell what is still needed. */
    gboolean may_delete = !night->command->stale_because;
    if (may_delete && night->settings->nightly.prune)
        json_object_set_new(result, "prune",
                            run_step(night, result, "prune", img_command_prune, night->command));

    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) unpromoted = img_list_new();
    gboolean has_built = build(night, result, unpromoted, &cause);
    if (!has_built)
        img_result_add_failure(result, "the catalog", cause, NULL, "imgctl nightly");
    if (img_json_int(result, "status") == IMG_STATUS_CANCELLED)
        return;

    if (has_built && night->settings->advisories)
        img_night_audit(night, result);
    img_night_look_at_bases(night, result);
    img_list_each (unpromoted, warning)
        img_result_warn(result, "%s", warning);
    run_sync_jobs(night, result);
    if (may_delete && night->settings->nightly.gc) {
        ImgCommand command = *night->command;
        command.arguments = NULL;
        command.apply = TRUE;
        json_object_set_new(result, "gc", run_step(night, result, "gc", img_command_gc, &command));
    }
    if (has_built && !night->command->stale_because)
        img_night_update(night, result);
}

json_t *img_night_run(const ImgNight *night, const GError *obstacle)
{
    json_t *result =
        json_pack("{si s[] s[] s[]}", "status", IMG_STATUS_OK, "images", "failures", "warnings");
    set_counts(result, NULL);
    if (night->stale_because)
        img_result_warn(result, "the catalog is broken, so the last good one was used: %s",
                        night->stale_because);
    if (night->settings)
        img_json_set(result, "commit", night->commit);
    if (obstacle)
        img_result_add_failure(result, "the catalog", obstacle, NULL, "imgctl nightly");
    else if (night->settings)
        work(night, result);
    return result;
}
