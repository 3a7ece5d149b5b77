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

json_t *img_verdict_write_gpu(const ImgTestedGpu *gpu)
{
    if (!gpu)
        return json_null();
    return json_pack("{ss ss? ss? ss? ss?}", "name", gpu->name, "driver", gpu->driver, "arch",
                     gpu->arch, "libcuda", gpu->libcuda, "route",
                     gpu->route == IMG_ROUTE_AUTO ? NULL : IMG_GPU_ROUTES[gpu->route]);
}

/* What a check printed stays in the log: whoever pulls the image can read this. */
json_t *img_verdict_write(const ImgVerdictHeading *heading, const ImgPlatform *platform,
                          gboolean is_emulated, const ImgOutcome *outcome)
{
    json_t *document = start(heading, outcome->verdict);
    g_autofree char *platform_name = img_platform_format(platform);
    img_json_set(document, "platform", platform_name);
    json_object_set_new(document, "emulated", json_boolean(is_emulated));
    json_object_set_new(document, "gpu", img_verdict_write_gpu(outcome->gpu));
    img_foreach (const ImgCheckResult *, check, outcome->checks)
        json_array_append_new(json_object_get(document, "checks"),
                              json_pack("{ss ss so}", "id", check->id, "status",
                                        img_check_status_name(check->status), "detail",
                                        img_json_string(check->detail)));
    json_t *worked = img_json_ensure(document, "worked", json_object);
    img_map_each (outcome->worked, check)
        json_object_set_new(worked, check->key, img_json_from_list(check->item));
    return document;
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
