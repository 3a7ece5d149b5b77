#include "engine/images.h"

#include "core/canonical.h"
#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "engine/fault.h"
#include "engine/wire.h"
#include "files/tar.h"
#include "http/retry.h"
#include "http/url.h"
#include "oci/ref.h"
#include "registry/credentials.h"

/* Podman reports nothing while a layer moves, so it is given longer. */
enum {
    SILENCE_LIMIT_S = 300,
    PODMAN_SILENCE_LIMIT_S = 1800,
    QUEUE_FACTOR = 12,
    CLEANUP_LIMIT_S = 60,
    STALLS = 2,
    LOGINS = 3
};

static GString *image_url(const char *image, const char *action)
{
    GString *url = g_string_new("/images/");
    g_string_append_uri_escaped(url, image, "/:@", FALSE);
    return g_string_append(url, action);
}

/* An engine also lists what only a container has, and gives null or "" for what is not set. */
static char *write_settings(const json_t *said)
{
    static const char *const keys[] = {"ArgsEscaped",  "Cmd",         "Entrypoint",  "Env",
                                       "ExposedPorts", "Healthcheck", "Labels",      "OnBuild",
                                       "Shell",        "StopSignal",  "StopTimeout", "User",
                                       "Volumes",      "WorkingDir"};
    json_t *config = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        json_t *value = img_json_get(said, "Config", keys[i]);
        if (value && !json_is_null(value) && !img_text_is(json_string_value(value), ""))
            json_object_set(config, keys[i], value);
    }
    g_autoptr(json_t) settings =
        json_pack("{ss* ss* ss* so}", "architecture", img_json_text(said, "Architecture"), "os",
                  img_json_text(said, "Os"), "variant",
                  img_text_or(img_json_text(said, "Variant"), NULL), "config", config);
    return img_json_dump(settings);
}

ImgLocalImage *img_image_inspect(ImgEngine *engine, ImgTask *task, const char *image,
                                 GError **error)
{
    g_autoptr(GString) url = image_url(image, "/json");
    g_autoptr(json_t) said = img_engine_call(engine, task, "GET", NULL, error, "%s", url->str);
    if (!said)
        return NULL;
    ImgLocalImage *found = g_new(ImgLocalImage, 1);
    gint64 tagged = img_clock_parse(img_json_text(said, "Metadata", "LastTagTime"));
    /* Tools that make the same bytes each time, such as crane, write the year 1. */
    gint64 created = img_clock_parse(img_json_text(said, "Created")), now = img_clock_now();
    found->made_at = CLAMP(created, 0, now);
    found->id = g_strdup(img_text_or(img_json_text(said, "Id"), "unknown"));
    found->size = json_object_get(said, "Size") ? img_json_int(said, "Size") : -1;
    found->architecture = img_json_dup(said, "Architecture");
    found->tagged_at = MAX(tagged, found->made_at);
    found->tags = img_json_to_list(json_object_get(said, "RepoTags"));
    found->config = img_image_config_read(json_object_get(said, "Config"));
    found->layers = img_json_to_list(img_json_get(said, "RootFS", "Layers"));
    g_autoptr(json_t) volumes = img_json_keys(img_json_get(said, "Config", "Volumes"));
    found->volumes = img_json_to_list(volumes);
    found->shell = img_json_to_list(img_json_get(said, "Config", "Shell"));
    found->has_triggers = json_array_size(img_json_get(said, "Config", "OnBuild")) > 0;
    found->settings = write_settings(said);
    return found;
}

gboolean img_local_image_is(const ImgLocalImage *image, const ImgManifest *manifest)
{
    return img_text_is(image->id, manifest->digest) ||
           (manifest->config && g_str_has_suffix(manifest->config->digest, image->id));
}

void img_local_image_free(ImgLocalImage *image)
{
    if (!image)
        return;
    g_free(image->id);
    g_free(image->architecture);
    img_array_free(image->tags);
    img_array_free(image->layers);
    img_array_free(image->volumes);
    img_array_free(image->shell);
    g_free(image->settings);
    img_image_config_clear(&image->config);
    g_free(image);
}

static ImgList *list_tags(ImgEngine *engine, ImgTask *task, const char *url, GError **error)
{
    g_autoptr(json_t) images = img_engine_call(engine, task, "GET", NULL, error, "%s", url);
    if (!images)
        return NULL;
    ImgList *tags = img_list_new();
    img_json_each (images, image) {
        img_json_each (json_object_get(image, "RepoTags"), tag)
            img_list_add(tags, json_string_value(tag));
    }
    return tags;
}

ImgList *img_image_list_tags(ImgEngine *engine, ImgTask *task, GError **error)
{
    return list_tags(engine, task, "/images/json", error);
}

ImgList *img_image_list_named(ImgEngine *engine, ImgTask *task, const char *glob, GError **error)
{
    g_autoptr(json_t) filters = json_pack("{s[s]}", "reference", glob);
    g_autofree char *text = img_json_dump(filters);
    g_autoptr(GString) url = g_string_new("/images/json");
    img_url_add(url, "filters", text);
    return list_tags(engine, task, url->str, error);
}

/* URL-safe base64 with its padding. The engine takes anything else as anonymous, without a word. */
static char *auth_header(ImgTask *task, const char *repository, GError **error)
{
    g_autofree char *host = img_ref_host(repository);
    g_autoptr(ImgCredentials) credentials = img_credentials_find(task, host, error);
    if (!credentials)
        return NULL;
    g_autofree char *text =
        img_canonical("{?'identitytoken':%s,?'password':%s,?'serveraddress':%s,?'username':%s}",
                      credentials->identity_token, credentials->password, credentials->server,
                      credentials->username);
    g_autofree char *encoded = g_base64_encode((guchar *)text, strlen(text));
    return g_strconcat("X-Registry-Auth: ", g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_'),
                       NULL);
}

typedef struct {
    ImgTask *task; /* Its time limit is the limit on silence. */
    gint64 limit, queue_limit;
    const char *verb;
    json_t *layers; /* id -> its last progressDetail */
    json_t *said;   /* id -> its last message */
    char *digest;
} Transfer;

/* The classic store moves a few layers at a time, and those may all be other clients'. */
static gboolean is_queued(const Transfer *transfer)
{
    gboolean waiting = FALSE;
    img_json_each_member (transfer->said, layer, message) {
        const char *status = img_json_text(message, "status");
        if (img_text_matches("Downloading|Pulling fs layer|Pushing|Preparing", status))
            return FALSE;
        waiting |= img_text_is(status, "Waiting");
    }
    return waiting;
}

static void take_message(const json_t *message, void *data)
{
    Transfer *transfer = data;
    const char *status = img_json_text(message, "status"), *layer = img_json_text(message, "id");
    /* The containerd store repeats itself several times a second while nothing moves. */
    const json_t *before = json_object_get(transfer->said, img_text_or(layer, ""));
    gboolean is_news = !img_json_is(before, "status", status) ||
                       img_json_int(before, "progressDetail", "current") !=
                           img_json_int(message, "progressDetail", "current");
    json_object_set(transfer->said, img_text_or(layer, ""), (json_t *)message);
    if (is_news)
        img_task_restart_limit(transfer->task,
                               is_queued(transfer) ? transfer->queue_limit : transfer->limit);
    if (layer && (img_text_is(status, "Downloading") || img_text_is(status, "Pushing"))) {
        json_object_set(transfer->layers, layer, json_object_get(message, "progressDetail"));
        gint64 done = 0, total = 0;
        img_json_each_member (transfer->layers, id, detail) {
            gint64 current = CLAMP(img_json_int(detail, "current"), 0, (gint64)1 << 40);
            done += current;
            total += CLAMP(img_json_int(detail, "total"), current, (gint64)1 << 40);
        }
        img_task_progress(transfer->task, transfer->verb, done, total);
        return;
    }
    /* The containerd store gives the digest in the status line only. */
    g_auto(GStrv) line = img_text_capture(".*digest: (" IMG_DIGEST_PATTERN ") size: .*", status);
    const char *digest = line ? line[0] : img_json_text(message, "aux", "Digest");
    if (img_digest_is_valid(digest))
        img_text_assign(&transfer->digest, digest);
}

static gint64 silence_limit(ImgEngine *engine, ImgRegistry *registry, const char *repository)
{
    gint64 timeout = img_registry_settings(registry, repository)->timeout;
    gint64 limit = timeout < 0 ? img_engine_patience(SILENCE_LIMIT_S) : timeout;
    if (img_engine_about(engine)->podman)
        return MAX(limit, img_engine_patience(PODMAN_SILENCE_LIMIT_S));
    return limit;
}

/* Returns the digest that the engine named, or "". */
static char *try_transfer(ImgEngine *engine, ImgTask *parent, const char *verb, ImgRequest *request,
                          gint64 limit, GError **error)
{
    const ImgEngineInfo *info = img_engine_info(engine, parent, NULL);
    gboolean has_queue = !info || !info->uses_containerd;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, limit);
    g_autoptr(json_t) layers = json_object(), said = json_object();
    Transfer state = {task, limit,       has_queue ? QUEUE_FACTOR * limit : limit, verb, layers,
                      said, g_strdup("")};
    img_engine_bear_silence(engine, request);
    if (img_engine_follow(engine, task, request, take_message, &state, error))
        return state.digest;
    g_free(state.digest);
    (*error)->code = (int)img_fault_of_transfer(*error);
    return NULL;
}

/* Whether a refused login had run out: its helper now gives another than @refused. */
static gboolean has_new_login(ImgTask *task, const char *repository, const char *refused)
{
    g_autofree char *now = auth_header(task, repository, NULL);
    return now && !img_text_is(now, refused);
}

static char *transfer(ImgEngine *engine, ImgRegistry *registry, ImgTask *task, const char *verb,
                      const char *repository, const char *url, GError **error)
{
    gint64 limit = silence_limit(engine, registry, repository);
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    int stalls = 0, logins = 0;
    do {
        g_autofree char *auth = auth_header(task, repository, error);
        if (!auth)
            return NULL;
        ImgRequest request = {"POST", url, .headers = {auth}};
        char *digest = try_transfer(engine, task, verb, &request, limit, &cause);
        if (digest)
            return digest;
        if (img_error_is(cause, IMG_ERROR_TIMEOUT) && img_task_check(task, NULL)) {
            g_clear_error(&cause);
            g_set_error(&cause, IMG_ERROR,
                        ++stalls < STALLS ? IMG_ERROR_TRANSIENT : IMG_ERROR_UNAVAILABLE,
                        "it stalled for %d s, the registry's `timeout`", (int)limit);
        } else if (img_error_is(cause, IMG_ERROR_DENIED) && ++logins < LOGINS &&
                   has_new_login(task, repository, auth)) {
            cause->code = IMG_ERROR_TRANSIENT;
        }
    } while (img_retry_again(&retry, task, &cause));
    g_autofree char *host = img_ref_host(repository);
    if (img_error_is(cause, IMG_ERROR_DENIED))
        img_error_append(
            &cause, "; check 'docker login %s', and that the repository exists and has room", host);
    g_prefix_error(&cause, "cannot %s %s: ", verb, repository);
    return img_pass_on_null(error, cause);
}

ImgLocalImage *img_image_obtain(ImgEngine *engine, ImgRegistry *registry, ImgTask *task,
                                const char *image, const ImgPlatform *platform, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ImgLocalImage *found = img_image_inspect(engine, task, image, &cause);
    if (found)
        return found;
    if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    g_autoptr(ImgRef) ref = img_ref_parse(image, error);
    if (!ref)
        return NULL;
    g_autoptr(GString) url = g_string_new("/images/create");
    img_url_add(url, "fromImage", ref->repository);
    img_url_add(url, "tag", img_ref_version(ref));
    g_autofree char *wanted = img_platform_format(platform);
    img_url_add(url, "platform", wanted);
    img_task_say(task, IMG_EVENT_STEP, "pull %s", image);
    g_autofree char *digest =
        transfer(engine, registry, task, "pull", ref->repository, url->str, error);
    if (!digest)
        return NULL;
    return img_image_inspect(engine, task, image, error);
}

gboolean img_image_tag(ImgEngine *engine, ImgTask *task, const char *image, const char *repository,
                       const char *tag, GError **error)
{
    g_autoptr(GString) url = image_url(image, "/tag");
    img_url_add(url, "repo", repository);
    img_url_add(url, "tag", tag);
    g_autoptr(json_t) answer = img_engine_call(engine, task, "POST", NULL, error, "%s", url->str);
    return answer != NULL;
}

char *img_image_push(ImgEngine *engine, ImgRegistry *registry, ImgTask *task,
                     const char *repository, const char *tag, GError **error)
{
    g_autoptr(GString) url = image_url(repository, "/push");
    img_url_add(url, "tag", tag);
    g_autofree char *digest = transfer(engine, registry, task, "push", repository, url->str, error);
    if (digest && !*digest)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "cannot push %s: the engine ended without naming a digest",
                             repository);
    return g_steal_pointer(&digest);
}

gboolean img_image_remove(ImgEngine *engine, ImgTask *task, const char *image)
{
    g_autoptr(ImgTask) own = img_task_child(task, NULL, task ? 0 : CLEANUP_LIMIT_S);
    g_autoptr(GString) url = image_url(image, "");
    g_autoptr(json_t) answer = img_engine_call(engine, own, "DELETE", NULL, NULL, "%s", url->str);
    return answer != NULL;
}

void img_image_prune(ImgEngine *engine, ImgTask *task, const char *label, gint64 min_age)
{
    g_autofree char *until = g_strdup_printf("%" G_GINT64_FORMAT "s", min_age);
    g_autofree char *filters =
        img_canonical("{'dangling':['true'],'label':[%s],'until':[%s]}", label, until);
    g_autoptr(GString) url = g_string_new("/images/prune");
    img_url_add(url, "filters", filters);
    json_decref(img_engine_call(engine, task, "POST", NULL, NULL, "%s", url->str));
}

gboolean img_image_make_empty(ImgEngine *engine, ImgTask *task, const char *name, GError **error)
{
    g_autoptr(GString) url = g_string_new("/images/create?fromSrc=-");
    img_url_add(url, "repo", name);
    g_autoptr(ImgFileSet) nothing = img_fileset_new();
    g_autoptr(ImgTar) tar = img_tar_new(nothing);
    ImgRequest request = img_engine_tar_request("POST", url->str, img_tar_stream(tar));
    return img_engine_follow(engine, task, &request, NULL, NULL, error);
}

/* The containerd store says this as it says how far it is, and leaves an image that cannot run. */
static void find_failure(const json_t *message, void *failure)
{
    const char *text =
        img_text_or(img_json_text(message, "stream"), img_json_text(message, "status"));
    if (img_text_matches("Error unpacking image.*", text))
        img_text_assign(failure, text);
}

gboolean img_image_load(ImgEngine *engine, ImgTask *task, ImgStream archive, GError **error)
{
    ImgRequest request = img_engine_tar_request("POST", "/images/load?quiet=1", archive);
    img_engine_bear_silence(engine, &request);
    g_autofree char *failure = NULL;
    if (!img_engine_follow(engine, task, &request, find_failure, &failure, error))
        return FALSE;
    if (failure)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", g_strchomp(failure));
    return TRUE;
}

gboolean img_image_save(ImgEngine *engine, ImgTask *task, const char *id, ImgStreamFunc take,
                        void *data, GError **error)
{
    g_autofree char *url = g_strconcat("/images/", id, "/get", NULL);
    ImgRequest request = {.url = url};
    img_engine_bear_silence(engine, &request);
    g_autoptr(ImgResponse) response = img_engine_open(engine, task, &request, error);
    if (!response)
        return FALSE;
    return take(img_engine_stream(response), data, error);
}
