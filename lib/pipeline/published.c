#include "pipeline/published.h"

ImgPublished *img_published_new(ImgRegistry *registry, ImgDestination *destination)
{
    ImgPublished *published = g_new(ImgPublished, 1);
    *published = (ImgPublished){registry, destination, img_ledger_new()};
    return published;
}

ImgPublished *img_published_copy(const ImgPublished *published)
{
    ImgPublished *copy = g_new(ImgPublished, 1);
    *copy = (ImgPublished){published->registry, img_destination_copy(published->destination),
                           img_ledger_copy(published->ledger)};
    return copy;
}

void img_published_free(ImgPublished *published)
{
    if (!published)
        return;
    img_destination_free(published->destination);
    img_ledger_free(published->ledger);
    g_free(published);
}

char *img_published_tag(const ImgPublished *published, const char *tag)
{
    return g_strconcat(published->destination->prefix, tag, NULL);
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
