#include "published/find.h"

#include "core/text.h"
#include "evidence/attestations.h"
#include "published/published.h"
#include "registry/registry.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgList *names;
    const ImgPackageQuery *query;
    gboolean every_build;
    GPtrArray **found; /* For each name, of ImgSearched. */
} Search;

static void searched_free(ImgSearched *image)
{
    g_free(image->name);
    g_free(image->repository);
    g_free(image->tag);
    g_free(image->digest);
    img_array_free(image->packages);
    g_clear_error(&image->error);
    g_free(image);
}

static ImgSearched *searched_new(const char *name, const ImgDestination *destination,
                                 const char *tag)
{
    return img_new(ImgSearched, .name = g_strdup(name),
                   .repository = g_strdup(destination->repository),
                   .tag = tag ? g_strconcat(destination->prefix, tag, NULL) : NULL);
}

static void read_inventory(const Search *search, ImgSearched *image)
{
    ImgSubject subject = {search->hosts->registry, search->task, image->repository, image->digest};
    img_attestations_read_packages(&subject, &image->packages, &image->error);
    for (gsize i = img_count(image->packages); i-- > 0;) {
        const ImgPackage *package = image->packages->pdata[i];
        if (!img_query_matches(search->query, package->name, package->version))
            g_ptr_array_remove_index(image->packages, i);
    }
}

/* Adds the image under @tag to @found, and returns whether there is one. */
static gboolean search_tag(const Search *search, const char *name,
                           const ImgDestination *destination, const char *tag, GPtrArray *found)
{
    ImgSearched *image = searched_new(name, destination, tag);
    image->digest = img_registry_digest(search->hosts->registry, search->task, image->repository,
                                        image->tag, &image->error);
    /* Artifactory refuses what it lacks. A true refusal comes again when the tags are listed. */
    if (img_error_is(image->error, IMG_ERROR_NOT_FOUND) ||
        (img_error_is(image->error, IMG_ERROR_DENIED) && img_text_is(tag, IMG_LATEST))) {
        searched_free(image);
        return FALSE;
    }
    if (image->digest)
        read_inventory(search, image);
    g_ptr_array_add(found, image);
    return TRUE;
}

static void search_name(gsize index, void *data)
{
    const Search *search = data;
    const char *name = search->names->pdata[index];
    GPtrArray *found = search->found[index] = g_ptr_array_new();
    /* A name that suits no repository cannot have been published. */
    g_autoptr(ImgDestination) destination =
        img_destination_new(search->hosts->workspace->settings, name, NULL);
    if (!destination)
        return;
    img_registry_note_own(search->hosts->registry, destination->repository);
    if (!search->every_build && search_tag(search, name, destination, IMG_LATEST, found))
        return;

    GError *cause = NULL;
    g_autoptr(ImgPublished) published =
        img_published_find(search->hosts, search->task, name, &cause);
    if (!published) {
        ImgSearched *image = searched_new(name, destination, NULL);
        image->error = cause;
        g_ptr_array_add(found, image);
        return;
    }
    img_foreach (const ImgBuild *, build, published->ledger->builds) {
        if (search_tag(search, name, destination, build->tag, found) && !search->every_build)
            return;
    }
}

GPtrArray *img_find_package(ImgHosts *hosts, ImgTask *task, const ImgList *names,
                            const ImgPackageQuery *query, gboolean every_build, GError **error)
{
    g_autoptr(ImgDestination) any = img_destination_new(hosts->workspace->settings, "any", error);
    if (!any)
        return NULL;
    g_autofree GPtrArray **found = g_new(GPtrArray *, names->len);
    img_parallel(names->len, img_hosts_connections(hosts), search_name,
                 &(Search){hosts, task, names, query, every_build, found});
    GPtrArray *all = img_array_new(searched_free);
    for (guint i = 0; i < names->len; i++)
        g_ptr_array_extend_and_steal(all, found[i]);
    return all;
}
