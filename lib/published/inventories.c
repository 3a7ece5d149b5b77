#include "published/inventories.h"

#include "core/text.h"
#include "evidence/attestations.h"
#include "published/published.h"
#include "registry/registry.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgList *names;
    gboolean every_build;
    ImgInventoriedFunc take;
    void *data;
} Search;

/* Hands over the image under @tag, and returns whether there is one. */
static gboolean search_tag(const Search *search, gsize position, const ImgDestination *destination,
                           const char *tag)
{
    const char *repository = destination->repository;
    g_autofree char *whole = g_strconcat(destination->prefix, tag, NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *digest =
        img_registry_digest(search->hosts->registry, search->task, repository, whole, &cause);
    /* Artifactory refuses what it lacks. A true refusal comes again when the tags are listed. */
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND) ||
        (img_error_is(cause, IMG_ERROR_DENIED) && img_text_is(tag, IMG_LATEST)))
        return FALSE;
    g_autoptr(GPtrArray) packages = NULL;
    if (digest)
        img_attestations_read_packages(
            &(ImgSubject){search->hosts->registry, search->task, repository, digest}, &packages,
            &cause);
    search->take(&(ImgInventoried){search->names->pdata[position], repository, whole, digest,
                                   packages, cause},
                 position, search->data);
    return TRUE;
}

static void search_name(gsize position, void *data)
{
    const Search *search = data;
    const char *name = search->names->pdata[position];
    /* A name that suits no repository cannot have been published. */
    g_autoptr(ImgDestination) destination =
        img_destination_new(search->hosts->workspace->settings, name, NULL);
    if (!destination)
        return;
    img_registry_note_own(search->hosts->registry, destination->repository);
    if (!search->every_build && search_tag(search, position, destination, IMG_LATEST))
        return;

    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgPublished) published =
        img_published_find(search->hosts, search->task, name, &cause);
    if (!published) {
        search->take(&(ImgInventoried){name, destination->repository, .error = cause}, position,
                     search->data);
        return;
    }
    img_foreach (const ImgBuild *, build, published->ledger->builds) {
        if (search_tag(search, position, destination, build->tag) && !search->every_build)
            return;
    }
}

gboolean img_inventories_each(ImgHosts *hosts, ImgTask *task, const ImgList *names,
                              gboolean every_build, ImgInventoriedFunc take, void *data,
                              GError **error)
{
    g_autoptr(ImgDestination) any = img_destination_new(hosts->workspace->settings, "any", error);
    if (!any)
        return FALSE;
    img_parallel(names->len, img_hosts_connections(hosts), search_name,
                 &(Search){hosts, task, names, every_build, take, data});
    return img_task_check(task, error);
}

const char *img_inventoried_why_unknown(const ImgInventoried *image)
{
    if (image->error)
        return image->error->message;
    return "it has no inventory; it gets one when it is next built or checked anew";
}
