#include "pipeline/published.h"

#include "registry/registry.h"

ImgPublished *img_published_new(ImgRegistry *registry, ImgDestination *destination)
{
    ImgPublished *published = g_new(ImgPublished, 1);
    *published = (ImgPublished){registry, destination, img_ledger_new(), .owed = img_moves_new()};
    return published;
}

ImgPublished *img_published_copy(const ImgPublished *published)
{
    ImgPublished *copy = g_new(ImgPublished, 1);
    *copy = (ImgPublished){published->registry, img_destination_copy(published->destination),
                           img_ledger_copy(published->ledger), .owed = img_moves_new()};
    img_foreach (const ImgTagMove *, move, published->owed)
        img_moves_add(copy->owed, move);
    if (published->ancestors)
        copy->ancestors = g_ptr_array_ref(published->ancestors);
    return copy;
}

void img_published_free(ImgPublished *published)
{
    if (!published)
        return;
    img_destination_free(published->destination);
    img_ledger_free(published->ledger);
    img_array_free(published->owed);
    g_clear_pointer(&published->ancestors, g_ptr_array_unref);
    g_free(published);
}

char *img_published_tag(const ImgPublished *published, const char *tag)
{
    return g_strconcat(published->destination->prefix, tag, NULL);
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
    ImgArtifact *artifact = g_new(ImgArtifact, 1);
    *artifact =
        (ImgArtifact){g_strconcat(published->destination->repository, "@", build->digest, NULL),
                      g_strdup(build->id), g_strdup(build->digest)};
    return artifact;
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
