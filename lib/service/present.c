#include "service/present.h"

#include "commands/result.h"
#include "core/counted.h"
#include "core/text.h"
#include "evidence/attestations.h"
#include "oci/ref.h"
#include "service/history.h"
#include "service/nightly.h"
#include "spec/spec.h"

enum { REGISTRY_LIMIT_S = 3, REST_FACTOR = 9 };

const char *const IMG_IMAGE_STATES[] = {"failing",     "stopped", "held", "candidate",
                                        "unpublished", "ok",      NULL};

static void image_free(ImgImageNow *image)
{
    char *texts[] = {image->name, image->error, image->reproduce, image->candidate,
                     image->tag,  image->ref,   image->digest,    image->held};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    img_array_free(image->packages);
    img_job_fleet_free(image->fleet);
    img_array_free(image->machines);
    g_free(image);
}

static void clear_present(gpointer data)
{
    ImgPresent *present = data;
    img_array_free(present->images);
    g_free(present->unknown);
    img_settings_unref(present->settings);
}

void img_present_unref(ImgPresent *present)
{
    img_counted_unref(present, clear_present);
}

/* The catalog that the nights build: that of `nightly.git`, else the workspace's, else its last
 * good one. */
static ImgWorkspace *open_workspace(ImgService *service, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgWorkspace) own = img_workspace_open(service->home, NULL, &cause);
    if (!own) {
        g_autofree char *good = img_service_good_copy(service);
        own = good ? img_workspace_open(service->home, good, NULL) : NULL;
    }
    if (!own)
        return img_pass_on_null(error, cause);
    g_autofree char *checkout = img_nightly_checkout(service, own->settings);
    ImgWorkspace *fetched = checkout ? img_workspace_open(checkout, NULL, NULL) : NULL;
    return fetched ? fetched : g_steal_pointer(&own);
}

static void take_standing(ImgImageNow *image, const ImgStanding *standing, const ImgJobImage *last)
{
    if (standing->error) {
        g_autoptr(ImgRef) ref = img_ref_parse(img_text_or(last->ref, ""), NULL);
        image->digest = g_strdup(last->latest);
        image->ref = ref && image->digest ? img_ref_format(ref->repository, image->digest) : NULL;
        image->held = g_strdup(last->held);
        image->promoted_at = last->promoted_at;
        return;
    }
    image->tag = g_strdup(standing->tag);
    image->ref = g_strdup(standing->ref);
    image->digest = g_strdup(standing->digest);
    image->held = g_strdup(standing->held);
    image->promoted_at = standing->promoted_at;
    image->by_rollback = standing->by_rollback;
    if (standing->state == IMG_STANDING_FAILED)
        image->flaw = "latest names a build that fails its checks";
    if (standing->state == IMG_STANDING_HELD)
        image->flaw = "latest names a build that is rolled back, with none to go back to";
    image->awaits_gpu = standing->state == IMG_STANDING_NO_GPU;
    if (standing->state == IMG_STANDING_FOREIGN) {
        image->flaw = "latest names an image that imgctl did not publish there";
        image->promoted_at = 0;
    }
}

/* The checks that failed `latest` in @result have been taken back. */
static gboolean is_forgiven(const ImgImageNow *image, ImgStandingState state,
                            const ImgJobImage *result)
{
    return state == IMG_STANDING_PASSED && result->verdict == IMG_VERDICT_FAILED &&
           img_text_is(result->digest, image->digest);
}

/* A run that was no job of ours, such as one in CI, may have put it right. */
static gboolean is_overtaken(const ImgImageNow *image, ImgStandingState state,
                             const ImgJobImage *last)
{
    if (is_forgiven(image, state, last))
        return TRUE;
    return !image->by_rollback && image->promoted_at > image->time;
}

/* Whether `latest` has moved on since the job of @pushed, which is then no news of its build. */
static gboolean is_promoted_since(const ImgImageNow *image, const ImgJobImage *pushed)
{
    if (!image->digest || image->by_rollback)
        return FALSE;
    if (pushed->is_candidate && img_text_is(pushed->digest, image->digest) &&
        !img_text_is(pushed->latest, image->digest))
        return TRUE;
    return image->promoted_at > pushed->finished;
}

static gboolean has_candidate(const ImgImageNow *image, const ImgJobImage *pushed)
{
    if (!pushed || pushed->verdict == IMG_VERDICT_FAILED)
        return FALSE;
    return pushed->is_candidate && !img_text_is(pushed->digest, image->digest);
}

static ImgImageState choose_state(const ImgImageNow *image, const ImgJobImage *last,
                                  const ImgJobImage *pushed, gboolean is_unpublished)
{
    if (image->flaw)
        return IMG_STATE_FAILING;
    if (last->status != IMG_STATUS_OK)
        return last->status == IMG_STATUS_UNAVAILABLE && last->verdict != IMG_VERDICT_FAILED
                   ? IMG_STATE_STOPPED
                   : IMG_STATE_FAILING;
    if (image->held)
        return IMG_STATE_HELD;
    if (image->awaits_gpu || has_candidate(image, pushed))
        return IMG_STATE_CANDIDATE;
    return is_unpublished || (!last->job && !image->digest) ? IMG_STATE_UNPUBLISHED : IMG_STATE_OK;
}

static ImgImageNow *describe(ImgService *service, const ImgStanding *standing, gboolean publishes)
{
    g_autoptr(ImgJobImage) newest = img_history_newest(service, standing->name);
    g_autoptr(ImgJobImage) pushed = img_history_newest_pushed(service, standing->name);
    static const ImgJobImage none;
    const ImgJobImage *last = newest ? newest : &none;
    ImgImageNow *image =
        img_new(ImgImageNow, g_strdup(standing->name), .job = last->job, .time = last->finished);
    take_standing(image, standing, last);
    if (image->digest && is_overtaken(image, standing->state, last))
        last = &none;
    if (pushed && (is_promoted_since(image, pushed) || is_forgiven(image, standing->state, pushed)))
        g_clear_pointer(&pushed, img_job_image_free);
    if (pushed)
        image->fleet = img_job_fleet_read(service->db, pushed->job, pushed->stored);
    image->state =
        choose_state(image, last, pushed, publishes && !standing->error && !image->digest);
    if (image->state == IMG_STATE_CANDIDATE && has_candidate(image, pushed))
        image->candidate = g_strdup(pushed->ref);
    if (image->state <= IMG_STATE_STOPPED) {
        const char *said = last->error;
        image->error = image->flaw && said
                           ? g_strdup_printf("%s; the last job said: %s", image->flaw, said)
                           : g_strdup(img_text_or(said, img_text_or(image->flaw, "it failed")));
        image->reproduce = g_strdup(last->reproduce);
        image->since = last->failing_since;
    }
    return image;
}

static ImgList *list_machines(const ImgWorkspace *workspace, const char *name)
{
    if (img_count(workspace->settings->fleet) == 0)
        return NULL;
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    if (!spec->system || !img_spec_has_gpu_code(spec))
        return NULL;
    ImgList *names = img_list_new();
    img_foreach (const ImgMachine *, machine, spec->fleet)
        img_list_add(names, machine->name);
    return names;
}

static void read_packages(ImgHosts *hosts, ImgTask *task, ImgImageNow *image)
{
    g_autoptr(ImgRef) ref = image->ref ? img_ref_parse(image->ref, NULL) : NULL;
    if (ref)
        img_attestations_read_packages(
            &(ImgSubject){hosts->registry, task, ref->repository, image->digest}, &image->packages,
            NULL);
}

static ImgList *choose_names(ImgService *service, const ImgWorkspace *workspace, const char *name,
                             GError **error)
{
    g_autoptr(ImgList) names = img_list_copy(workspace->catalog->names);
    if (name && !img_list_has(names, name) && !img_history_knows(service, name, error))
        return NULL;
    if (name)
        return img_list_of(name);
    g_autoptr(ImgList) recent = img_history_recent_names(service);
    img_list_each (recent, each) {
        if (!img_list_has(workspace->catalog->names, each))
            img_list_add(names, each);
    }
    return g_steal_pointer(&names);
}

ImgPresent *img_present_find(ImgService *service, const char *name, GError **error)
{
    g_autoptr(ImgWorkspace) workspace = open_workspace(service, error);
    if (!workspace)
        return NULL;
    g_autoptr(ImgList) names = choose_names(service, workspace, name, error);
    if (!names)
        return NULL;
    g_autoptr(ImgHosts) hosts = img_hosts_new(workspace, &(ImgHostsOptions){0});
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, REGISTRY_LIMIT_S);
    g_autoptr(GPtrArray) standings = img_standing_find(hosts, task, names);

    g_autoptr(ImgPresent) present =
        img_counted_new(ImgPresent, .images = img_array_new(image_free),
                        .settings = img_settings_ref(workspace->settings));
    img_foreach (const ImgStanding *, standing, standings) {
        ImgImageNow *image =
            describe(service, standing, img_destination_is_set(workspace->settings));
        image->machines = list_machines(workspace, image->name);
        g_ptr_array_add(present->images, image);
        if (standing->error && !present->unknown)
            present->unknown = g_strdup(standing->error->message);
    }
    if (name && !present->unknown)
        read_packages(hosts, task, present->images->pdata[0]);
    return g_steal_pointer(&present);
}

ImgPresent *img_present_recall(ImgService *service, ImgPresentCache *cache, gint64 max_age,
                               GError **error)
{
    IMG_LOCKED(&cache->mutex);
    guint jobs_ended = service->jobs_ended;
    gint64 start = g_get_monotonic_time();
    gboolean is_fresh = start - cache->found < MAX(max_age, REST_FACTOR * cache->took);
    if (cache->present && is_fresh && jobs_ended == cache->jobs_ended)
        return img_counted_ref(cache->present);
    ImgPresent *present = img_present_find(service, NULL, error);
    if (!present)
        return NULL;
    img_present_unref(cache->present);
    cache->present = present;
    cache->jobs_ended = jobs_ended;
    cache->found = g_get_monotonic_time();
    cache->took = cache->found - start;
    return img_counted_ref(present);
}

void img_present_cache_clear(ImgPresentCache *cache)
{
    img_present_unref(cache->present);
}

json_t *img_present_write(const ImgPresent *present)
{
    json_t *images = json_array();
    img_foreach (const ImgImageNow *, image, present->images) {
        json_t *item =
            json_pack("{ss ss so? ss? ss? ss? ss?}", "name", image->name, "state",
                      IMG_IMAGE_STATES[image->state], "job",
                      image->job ? json_integer(image->job) : NULL, "ref", image->ref, "digest",
                      image->digest, "held", image->held, "candidate", image->candidate);
        json_object_set_new(item, "awaits_gpu", json_boolean(image->awaits_gpu));
        json_object_set_new(item, "awaits",
                            img_json_from_list(image->fleet ? image->fleet->awaits : NULL));
        img_result_set_time(item, "promoted_at", image->promoted_at);
        img_result_set_time(item, "failing_since", image->since);
        img_result_set_known(item, "error", image->error);
        img_result_set_known(item, "reproduce", image->reproduce);
        json_array_append_new(images, item);
    }
    return json_pack("{so so}", "images", images, "registry_error",
                     img_json_string(present->unknown));
}
