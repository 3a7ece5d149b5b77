#include "manage/listing.h"

#include "core/text.h"
#include "manage/retention.h"
#include "registry/registry.h"
#include "task/parallel.h"

typedef struct {
    const ImgListing *listing;
    const char *tag;
    gboolean unlisted;
    char *digest;
    json_t *children;
    GError *error;
} Probe;

ImgListing img_listing_start(ImgRegistry *registry, ImgTask *task, const char *repository)
{
    img_registry_note_own(registry, repository);
    return (ImgListing){registry, task, repository, json_object(), json_object(), json_object(), 0};
}

void img_listing_clear(ImgListing *listing)
{
    json_decref(listing->digests);
    json_decref(listing->children);
    json_decref(listing->gone);
}

/* `latest` and <key>, which only ever move to a build of their own name. */
static gboolean is_promoted_tag(const char *tag)
{
    return img_text_matches("(.*-linux-.*-)?(latest|[0-9a-f]{16})", tag);
}

static void probe_tag(gsize index, void *data)
{
    Probe *probe = (Probe *)data + index;
    const ImgListing *listing = probe->listing;
    probe->digest = img_registry_digest(listing->registry, listing->task, listing->repository,
                                        probe->tag, &probe->error);
    if (!probe->digest || img_retention_is_fixed(probe->tag) ||
        json_object_get(listing->children, probe->digest))
        return;
    g_autoptr(ImgManifest) manifest = img_registry_manifest(
        listing->registry, listing->task, listing->repository, probe->digest, &probe->error);
    probe->children = json_array();
    img_json_each (manifest ? img_manifest_children(manifest) : NULL, child)
        json_array_append(probe->children, json_object_get(child, "digest"));
}

/* Takes what @probe holds. */
static void record(ImgListing *listing, Probe *probe, gboolean *changed, GError **first)
{
    const char *known = img_json_text(listing->digests, probe->tag);
    /* Artifactory refuses what it lacks. */
    gboolean refused = probe->unlisted && img_error_is(probe->error, IMG_ERROR_DENIED);
    gboolean absent =
        !probe->digest && (refused || img_error_is(probe->error, IMG_ERROR_NOT_FOUND));
    if (absent || img_error_is(probe->error, IMG_ERROR_NOT_FOUND))
        g_clear_error(&probe->error);
    *changed |= g_strcmp0(known, probe->digest) != 0;
    if (probe->digest)
        img_json_set(listing->digests, probe->tag, probe->digest);
    if (absent) {
        json_object_del(listing->digests, probe->tag);
        json_object_set_new(listing->gone, probe->tag, json_true());
    }
    if (probe->children)
        json_object_set_new(listing->children, probe->digest, probe->children);
    img_error_keep_first(first, probe->error);
    g_free(probe->digest);
}

static gboolean probe_all(ImgListing *listing, GArray *probes, gboolean *changed, GError **error)
{
    img_parallel(probes->len, img_registry_connections(listing->registry, listing->repository),
                 probe_tag, probes->data);
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < probes->len; i++)
        record(listing, &g_array_index(probes, Probe, i), changed, &first);
    return !first || img_pass_on(error, first);
}

gboolean img_listing_refresh(ImgListing *listing, gboolean *changed, GError **error)
{
    guint pages = 0;
    g_autoptr(json_t) tags = img_registry_tags_counted(listing->registry, listing->task,
                                                       listing->repository, &pages, error);
    if (!tags)
        return FALSE;
    listing->cost = pages;
    /* The fixed tags go first: the manifests that they name are images, and need no fetching. */
    g_autoptr(GArray) fixed = g_array_new(FALSE, FALSE, sizeof(Probe));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(Probe));
    img_json_each (tags, each) {
        Probe probe = {listing, .tag = json_string_value(each)};
        gboolean is_fixed = img_retention_is_fixed(probe.tag);
        gboolean is_ours = is_fixed || is_promoted_tag(probe.tag);
        listing->cost += !is_ours;
        if (is_ours && (json_object_get(listing->digests, probe.tag) ||
                        json_object_get(listing->gone, probe.tag)))
            continue;
        g_array_append_val(is_fixed ? fixed : others, probe);
    }
    if (!probe_all(listing, fixed, changed, error))
        return FALSE;
    for (guint i = 0; i < fixed->len; i++) {
        const char *digest = img_json_text(listing->digests, g_array_index(fixed, Probe, i).tag);
        if (digest)
            img_json_ensure(listing->children, digest, json_array);
    }
    return probe_all(listing, others, changed, error);
}

gboolean img_listing_ask(ImgListing *listing, const char *tag, gboolean *changed, GError **error)
{
    g_autoptr(GArray) one = g_array_new(FALSE, FALSE, sizeof(Probe));
    Probe probe = {listing, tag, .unlisted = !json_object_get(listing->digests, tag)};
    g_array_append_val(one, probe);
    return probe_all(listing, one, changed, error);
}

void img_listing_forget(ImgListing *listing, const json_t *tags)
{
    img_json_each (tags, tag) {
        json_object_del(listing->digests, json_string_value(tag));
        json_object_set_new(listing->gone, json_string_value(tag), json_true());
    }
}
