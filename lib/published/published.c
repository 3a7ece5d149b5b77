#include "published/published.h"

#include "core/counted.h"
#include "oci/ref.h"
#include "registry/registry.h"

/* Those of the @sorted tags that start with @prefix. A shared repository may have 100,000. */
static ImgList *find_with_prefix(const ImgList *sorted, const char *prefix)
{
    gsize low = 0, high = sorted->len;
    while (low < high) {
        gsize middle = low + (high - low) / 2;
        if (strcmp(sorted->pdata[middle], prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    ImgList *found = img_list_new();
    for (; low < sorted->len && g_str_has_prefix(sorted->pdata[low], prefix); low++)
        img_list_add(found, sorted->pdata[low]);
    return found;
}

ImgPublished *img_published_find(ImgHosts *hosts, ImgTask *task, const char *name, GError **error)
{
    ImgDestination *destination = img_destination_new(hosts->workspace->settings, name, error);
    if (!destination)
        return NULL;
    g_autoptr(ImgPublished) published = img_counted_new(ImgPublished, hosts->registry, destination,
                                                        img_ledger_new(), .owed = img_moves_new());
    const ImgList *tags = img_hosts_tags(hosts, task, destination->repository, error);
    if (!tags)
        return NULL;
    g_autoptr(ImgList) own = find_with_prefix(tags, destination->prefix);
    img_ledger_read(published->ledger, own, destination->prefix);
    return g_steal_pointer(&published);
}

ImgPublished *img_published_copy(const ImgPublished *published)
{
    if (!published)
        return NULL;
    ImgPublished *copy = img_counted_new(
        ImgPublished, published->registry, img_destination_copy(published->destination),
        img_ledger_copy(published->ledger), .owed = img_moves_new());
    img_foreach (const ImgTagMove *, move, published->owed)
        img_moves_add(copy->owed, move);
    if (published->ancestors)
        copy->ancestors = g_ptr_array_ref(published->ancestors);
    return copy;
}

static void published_clear(ImgPublished *published)
{
    img_destination_free(published->destination);
    img_ledger_free(published->ledger);
    img_array_free(published->owed);
    g_clear_pointer(&published->ancestors, g_ptr_array_unref);
}
IMG_DEFINE_COUNTED(ImgPublished, img_published, published, published_clear)

ImgRemoteImage *img_published_image(const ImgPublished *published, ImgTask *task,
                                    const char *digest, const ImgPlatform *platform, GError **error)
{
    return img_registry_image(published->registry, task, published->destination->repository, digest,
                              platform, error);
}

ImgStack *img_published_stack(const ImgPublished *published, ImgTask *task, const char *digest,
                              const ImgPlatform *platform)
{
    if (!digest)
        return NULL;
    return img_registry_stack(published->registry, task, published->destination->repository, digest,
                              platform, NULL);
}

char *img_published_tag(const ImgPublished *published, const char *tag)
{
    return g_strconcat(published->destination->prefix, tag, NULL);
}

char *img_published_reference(const ImgPublished *published, const char *tag)
{
    g_autofree char *whole = img_published_tag(published, tag);
    return img_ref_format(published->destination->repository, whole);
}

void img_published_owe(ImgPublished *published, ImgMarkKind kind, const char *build,
                       const char *hash, const char *digest)
{
    g_autofree char *tag = img_mark_format(kind, build, hash);
    if (img_ledger_has_tag(published->ledger, tag))
        return;
    img_moves_add(published->owed, &(ImgTagMove){.tag = tag, .digest = (char *)digest});
    img_ledger_learn(published->ledger, tag, digest);
}

gboolean img_published_ask(ImgRegistry *registry, ImgTask *task, const ImgDestination *destination,
                           const char *tag, char **digest, GError **error)
{
    g_autofree char *whole = g_strconcat(destination->prefix, tag, NULL);
    g_autoptr(GError) cause = NULL;
    *digest = img_registry_digest(registry, task, destination->repository, whole, &cause);
    if (!*digest && !img_error_may_be_absence(cause))
        return img_pass_on(error, cause);
    return TRUE;
}

ImgArtifact *img_artifact_new(const ImgPublished *published, const ImgBuild *build)
{
    return img_new(ImgArtifact,
                   g_strconcat(published->destination->repository, "@", build->digest, NULL),
                   g_strdup(build->id), g_strdup(build->digest));
}

ImgArtifact *img_artifact_copy(const ImgArtifact *artifact)
{
    if (!artifact)
        return NULL;
    return img_new(ImgArtifact, g_strdup(artifact->ref), g_strdup(artifact->build),
                   g_strdup(artifact->digest));
}

void img_artifact_free(ImgArtifact *artifact)
{
    if (!artifact)
        return;
    g_free(artifact->ref);
    g_free(artifact->build);
    g_free(artifact->digest);
    g_free(artifact);
}
