#include "published/pulled.h"

#include "core/text.h"
#include "oci/ref.h"
#include "published/survey.h"
#include "registry/registry.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgSyncFilter *filter;
    ImgMap *found;
    ImgMap *owners; /* place:tag -> the name whose image it is */
} Search;

static void pulled_free(ImgPulled *pulled)
{
    g_free(pulled->place);
    img_map_free(pulled->tags);
    g_free(pulled);
}

/* Borrowed from @repository: its path under the catalog's `registry`, or else under its host.
 * @name is published in @own. */
static const char *place_of(const char *repository, const ImgDestination *own, const char *name)
{
    if (*own->prefix)
        return img_text_is(repository, own->repository) ? "" : img_ref_path(repository);
    gsize root = strlen(own->repository) - strlen(name);
    if (strncmp(repository, own->repository, root) == 0)
        return repository + root;
    return img_ref_path(repository);
}

/* Repositories on two hosts may have one place, where a tag can name only one image. */
static gboolean add_tag(const Search *search, const ImgDestination *own, const char *name,
                        const ImgRef *tag, GError **error)
{
    const char *place = place_of(tag->repository, own, name);
    g_autofree char *copy = img_ref_format(place, tag->tag);
    const char *owner = img_map_get(search->owners, copy);
    if (img_text_is(owner, name))
        return TRUE;
    if (owner)
        return img_fail(error, IMG_ERROR_INVALID,
                        "a tag of %s and one of %s would both be copied to %s; leave it out with "
                        "--exclude, and sync their repositories one by one",
                        owner, name, copy);
    img_map_set(search->owners, copy, name);

    ImgPulled *pulled = img_map_find(search->found, tag->repository);
    if (!pulled) {
        pulled = img_new(ImgPulled, g_strdup(place), img_map_new());
        img_map_put(search->found, tag->repository, pulled);
    }
    img_map_set(pulled->tags, tag->tag, tag->tag);
    return TRUE;
}

/* `latest` and each <key> keep their names, and so their place in a shared repository. */
static gboolean add_promoted(const Search *search, const ImgPublished *published, const char *name,
                             GError **error)
{
    const ImgLedger *ledger = published->ledger;
    g_autoptr(ImgList) taken = img_filter_tags(ledger->tags, search->filter, error);
    img_list_each (taken, tag) {
        if (!img_text_is(tag, IMG_LATEST) && !img_ledger_newest(ledger, tag))
            continue;
        g_autofree char *whole = img_published_tag(published, tag);
        ImgRef ref = {published->destination->repository, .tag = whole};
        if (!add_tag(search, published->destination, name, &ref, error))
            return FALSE;
    }
    return taken != NULL;
}

/* A tag that the catalog has gained since the last build is not there yet. */
static gboolean add_follower(const Search *search, const ImgPublished *published, const char *name,
                             const char *whole, GError **error)
{
    g_autoptr(ImgRef) ref = img_ref_parse(whole, NULL);
    g_autoptr(ImgList) one = img_list_of(ref->tag);
    g_autoptr(ImgList) taken = img_filter_tags(one, search->filter, error);
    if (img_count(taken) == 0)
        return taken != NULL;
    g_autoptr(GError) cause = NULL;
    g_free(
        img_registry_digest(published->registry, search->task, ref->repository, ref->tag, &cause));
    if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return add_tag(search, published->destination, name, ref, error);
    img_task_say(search->task, IMG_EVENT_NOTE,
                 "%s is not there to copy: 'imgctl build --push %s' writes it", whole, name);
    return TRUE;
}

static gboolean add_name(const Search *search, const char *name, GError **error)
{
    g_autoptr(ImgPublished) published =
        img_published_find(search->hosts, search->task, name, error);
    if (!published)
        return FALSE;
    /* The list may be older than a first promotion. */
    if (!img_ledger_has_tag(published->ledger, IMG_LATEST) &&
        !img_survey_tag(&(ImgSurvey){search->task, published, NULL}, IMG_LATEST, error))
        return FALSE;
    if (!add_promoted(search, published, name, error))
        return FALSE;
    if (!img_ledger_has_tag(published->ledger, IMG_LATEST)) {
        img_task_say(search->task, IMG_EVENT_NOTE,
                     "%s has no `latest` to copy: it has not been promoted", name);
        return TRUE;
    }
    img_list_each (img_catalog_tags(search->hosts->workspace->catalog, name), whole) {
        if (!add_follower(search, published, name, whole, error))
            return FALSE;
    }
    return TRUE;
}

ImgMap *img_pulled_find(ImgHosts *hosts, ImgTask *task, const ImgSyncFilter *filter, GError **error)
{
    g_autoptr(ImgMap) found = img_map_new_of(pulled_free), owners = img_map_new();
    Search search = {hosts, task, filter, found, owners};
    img_list_each (hosts->workspace->catalog->names, name) {
        if (!add_name(&search, name, error))
            return NULL;
    }
    return g_steal_pointer(&found);
}
