#include "evidence/verdict.h"

#include "core/clock.h"
#include "core/release.h"
#include "core/text.h"

static json_t *start(const ImgVerdictHeading *heading, ImgVerdict verdict)
{
    g_autofree char *time = img_clock_iso_exact(heading->time);
    return json_pack("{ss ss ss ss ss? ss ss s[]}", "name", heading->name, "build", heading->build,
                     "checks_hash", heading->checks_hash, "time", time, "verdict",
                     img_verdict_name(verdict), "imgctl", IMG_RELEASE_VERSION, "imgctl_commit",
                     IMG_RELEASE_COMMIT, "checks");
}

json_t *img_verdict_write_gpu(const ImgOutcome *outcome)
{
    const ImgTestedGpu *gpu = outcome->gpu;
    if (!gpu || outcome->unsuited)
        return json_null();
    g_autofree char *driver = g_strdup_printf("%s%sfor CUDA %s", img_text_or(gpu->driver, ""),
                                              gpu->driver ? " " : "", img_text_or(gpu->cuda, "?"));
    return json_pack("{ss ss ss? ss? ss? ss? ss?}", "name", gpu->name, "driver", driver,
                     "driver_version", gpu->driver, "cuda", gpu->cuda, "arch", gpu->arch, "libcuda",
                     gpu->libcuda, "route",
                     gpu->route == IMG_ROUTE_AUTO ? NULL : IMG_GPU_ROUTES[gpu->route]);
}

/* What a check printed stays in the log: whoever pulls the image can read this. */
static json_t *write_checks(const ImgOutcome *outcome)
{
    json_t *checks = json_array();
    img_foreach (const ImgCheckResult *, check, outcome->checks)
        json_array_append_new(checks, json_pack("{ss ss so}", "id", check->id, "status",
                                                img_check_status_name(check->status), "detail",
                                                img_json_string(check->detail)));
    return checks;
}

json_t *img_verdict_write(const ImgVerdictHeading *heading, const ImgPlatform *platform,
                          gboolean is_emulated, const ImgOutcome *outcome)
{
    json_t *document = start(heading, outcome->verdict);
    g_autofree char *platform_name = img_platform_format(platform);
    img_json_set(document, "platform", platform_name);
    json_object_set_new(document, "emulated", json_boolean(is_emulated));
    json_object_set_new(document, "gpu", img_verdict_write_gpu(outcome));
    json_object_set_new(document, "checks", write_checks(outcome));
    json_object_set_new(document, "needs",
                        outcome->needs ? img_needs_write(outcome->needs) : json_null());
    json_t *worked = img_json_ensure(document, "worked", json_object);
    img_map_each (outcome->worked, check)
        json_object_set_new(worked, check->key, img_json_from_list(check->item));
    return document;
}

json_t *img_verdict_write_machine(const ImgMachine *machine, gint64 time, const ImgOutcome *outcome)
{
    g_autofree char *when = img_clock_iso_exact(time);
    return json_pack("{ss ss ss so so}", "machine", machine->name, "time", when, "verdict",
                     img_verdict_name(outcome->verdict), "gpu", img_verdict_write_gpu(outcome),
                     "checks", write_checks(outcome));
}

json_t *img_verdict_add_machines(const ImgVerdictHeading *heading, const json_t *first,
                                 const json_t *machines)
{
    gboolean has_failed = img_json_find(machines, "verdict", "failed") != NULL;
    json_t *document = start(heading, has_failed ? IMG_VERDICT_FAILED : IMG_VERDICT_PASSED);
    g_autoptr(json_t) on_gpu = json_array();
    img_json_each (machines, machine) {
        json_t *own = json_deep_copy(machine);
        img_json_each (json_object_get(own, "checks"), check) {
            img_json_set(check, "machine", img_json_text(machine, "machine"));
            json_array_append(on_gpu, check);
        }
        json_object_del(own, "checks");
        json_array_append_new(img_json_ensure(document, "machines", json_array), own);
        if (!json_object_get(document, "gpu"))
            json_object_set(document, "gpu", json_object_get(machine, "gpu"));
    }
    json_t *checks = json_object_get(document, "checks");
    img_json_each (json_object_get(first, "checks"), check) {
        if (!img_json_find(on_gpu, "id", img_json_text(check, "id")))
            json_array_append(checks, check);
    }
    json_array_extend(checks, on_gpu);
    json_object_update_missing(document, (json_t *)first);
    return document;
}

ImgList *img_verdict_read_waived(const json_t *document)
{
    ImgList *ids = img_list_new();
    img_json_each (json_object_get(document, "checks"), check) {
        if (img_json_is(check, "status", img_check_status_name(IMG_CHECK_WAIVED)))
            img_list_add(ids, img_json_text(check, "id"));
    }
    return ids;
}

ImgMap *img_verdict_read_worked(const json_t *document)
{
    const json_t *written = json_object_get(document, "worked");
    ImgMap *worked = json_is_object(written) ? img_map_new_of(img_array_free) : NULL;
    img_json_each_member (written, id, uses)
        img_map_put(worked, id, img_json_to_list(uses));
    return worked;
}

static ImgVerdict read_word(const char *word)
{
    for (ImgVerdict verdict = IMG_VERDICT_PASSED; verdict < IMG_VERDICT_FAILED; verdict++) {
        if (img_text_is(word, img_verdict_name(verdict)))
            return verdict;
    }
    return IMG_VERDICT_FAILED;
}

gboolean img_verdict_is_pass(const char *word)
{
    return read_word(word) != IMG_VERDICT_FAILED;
}

json_t *img_verdict_join(const ImgVerdictHeading *heading, const json_t *platforms)
{
    ImgVerdict worst = IMG_VERDICT_NONE;
    img_json_each (platforms, platform)
        worst = MAX(worst, read_word(img_json_text(platform, "verdict")));
    json_t *document = start(heading, worst);
    img_json_each (platforms, platform) {
        json_t *own = json_deep_copy(platform);
        img_json_each (json_object_get(own, "checks"), check) {
            img_json_set(check, "platform", img_json_text(platform, "platform"));
            json_array_append(json_object_get(document, "checks"), check);
        }
        json_object_del(own, "checks");
        json_object_del(own, "worked");
        json_array_append_new(img_json_ensure(document, "members", json_array), own);
    }
    return document;
}
