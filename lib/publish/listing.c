#include "publish/listing.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "ledger/stamp.h"
#include "oci/referrer.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "task/parallel.h"

typedef struct {
    const ImgListing *listing;
    const char *tag;
    gboolean unlisted;
    char *digest, *created;
    ImgList *children;
    GError *error;
} Probe;

ImgListing img_listing_start(ImgRegistry *registry, ImgTask *task, const char *repository)
{
    img_registry_note_own(registry, repository);
    return (ImgListing){registry,
                        task,
                        repository,
                        {img_map_new(), img_map_new_of(img_array_free), img_map_new()},
                        img_map_new_of(img_array_free),
                        .gone = img_map_new()};
}

void img_listing_clear(ImgListing *listing)
{
    img_map_free(listing->contents.digests);
    img_map_free(listing->contents.children);
    img_map_free(listing->contents.created);
    img_map_free(listing->attached);
    img_map_free(listing->gone);
}

static gboolean is_mark(const char *tag)
{
    ImgMark mark;
    return img_mark_parse_after_name(tag, &mark);
}

/* `latest` and <key>, which only ever move to a build of their own name. */
static gboolean is_promoted_tag(const char *tag)
{
    return img_text_matches("(.*-linux-.*-)?(latest|[0-9a-f]{16})", tag);
}

/* NULL unless @probe is of a build whose stamp is in the future. */
static char *read_created(const Probe *probe)
{
    ImgMark mark;
    if (!probe->digest || !img_mark_parse_after_name(probe->tag, &mark) ||
        mark.kind != IMG_MARK_BUILD ||
        img_stamp_time(mark.build + IMG_KEY_LENGTH + 1) <= img_clock_now())
        return NULL;
    const ImgListing *listing = probe->listing;
    g_autoptr(ImgRemoteImage) image = img_registry_image(
        listing->registry, listing->task, listing->repository, probe->digest, NULL, NULL);
    return g_strdup(img_remote_image_label(image, IMG_LABEL_CREATED));
}

static void probe_tag(gsize index, void *data)
{
    Probe *probe = (Probe *)data + index;
    const ImgListing *listing = probe->listing;
    gboolean may_be_index = FALSE;
    probe->digest = img_registry_head(listing->registry, listing->task, listing->repository,
                                      probe->tag, &may_be_index, &probe->error);
    probe->created = read_created(probe);
    ImgMark mark;
    gboolean is_plain = img_mark_parse_after_name(probe->tag, &mark) &&
                        (mark.kind != IMG_MARK_BUILD || !may_be_index);
    if (!probe->digest || is_plain || img_map_find(listing->contents.children, probe->digest))
        return;
    g_autoptr(ImgManifest) manifest = img_registry_manifest(
        listing->registry, listing->task, listing->repository, probe->digest, &probe->error);
    probe->children = img_list_new();
    img_foreach (const ImgDescriptor *, child, manifest ? manifest->children : NULL)
        img_list_add(probe->children, child->digest);
}

/* Takes what @probe holds. */
static void record(ImgListing *listing, Probe *probe, gboolean *changed, GError **first)
{
    const char *known = img_map_get(listing->contents.digests, probe->tag);
    /* Artifactory refuses what it lacks. */
    gboolean refused = probe->unlisted && img_error_is(probe->error, IMG_ERROR_DENIED);
    gboolean absent =
        !probe->digest && (refused || img_error_is(probe->error, IMG_ERROR_NOT_FOUND));
    if (absent || img_error_is(probe->error, IMG_ERROR_NOT_FOUND))
        g_clear_error(&probe->error);
    *changed |= g_strcmp0(known, probe->digest) != 0;
    img_map_set(listing->contents.digests, probe->tag, probe->digest);
    if (absent)
        img_listing_forget(listing, probe->tag);
    if (probe->created)
        img_map_put(listing->contents.created, probe->digest, probe->created);
    if (probe->children)
        img_map_put(listing->contents.children, probe->digest, probe->children);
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
    if (first)
        return img_pass_on(error, first);
    return TRUE;
}

gboolean img_listing_refresh(ImgListing *listing, gboolean *changed, GError **error)
{
    guint pages = 0;
    g_autoptr(ImgList) tags = img_registry_tags_counted(listing->registry, listing->task,
                                                        listing->repository, &pages, error);
    if (!tags)
        return FALSE;
    listing->cost = pages;
    listing->length = tags->len;
    /* The marks go first: a manifest that they name is fetched only if it may be an index. */
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(Probe));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(Probe));
    img_list_each (tags, tag) {
        g_autofree char *subject = img_referrers_subject(tag);
        if (subject) {
            img_list_add_once(img_map_list(listing->attached, subject), tag);
            continue;
        }
        Probe probe = {listing, .tag = tag};
        gboolean is_ours = is_mark(tag) || is_promoted_tag(probe.tag);
        listing->cost += !is_ours;
        if (is_ours && (img_map_find(listing->contents.digests, probe.tag) ||
                        img_map_find(listing->gone, probe.tag)))
            continue;
        g_array_append_val(is_mark(tag) ? marks : others, probe);
    }
    if (!probe_all(listing, marks, changed, error))
        return FALSE;
    for (guint i = 0; i < marks->len; i++) {
        const char *digest =
            img_map_get(listing->contents.digests, g_array_index(marks, Probe, i).tag);
        if (digest)
            img_map_list(listing->contents.children, digest);
    }
    return probe_all(listing, others, changed, error);
}

gboolean img_listing_ask(ImgListing *listing, const ImgList *tags, gboolean *changed,
                         GError **error)
{
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(Probe));
    img_list_each (tags, tag) {
        Probe probe = {listing, tag, .unlisted = !img_map_find(listing->contents.digests, tag)};
        g_array_append_val(probes, probe);
    }
    return probe_all(listing, probes, changed, error);
}

/* Taking a tag out of the map would cost a search through all of it. */
void img_listing_forget(ImgListing *listing, const char *tag)
{
    img_map_put(listing->contents.digests, tag, NULL);
    img_map_set(listing->gone, tag, "");
}
