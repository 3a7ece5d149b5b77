#include "published/lacks.h"

#include "evidence/attestations.h"
#include "ledger/labels.h"
#include "oci/referrer.h"
#include "published/signer.h"
#include "registry/image.h"
#include "registry/registry.h"

typedef struct {
    ImgHosts *hosts;
    const char *repository;
} Place;

/* A repository's tags that belong to images, by what they are looked up with. */
typedef struct {
    ImgMap *by_image; /* digest -> an ImgList of its tags */
    ImgMap *labels;   /* The label of a referrer's tag -> the digest of its image. */
} Tags;

static void tags_free(Tags *tags)
{
    img_map_free(tags->by_image);
    img_map_free(tags->labels);
    g_free(tags);
}

static gpointer sort_tags(ImgTask *task, void *data, GError **error)
{
    const Place *place = data;
    const ImgList *all = img_hosts_tags(place->hosts, task, place->repository, error);
    if (!all)
        return NULL;
    Tags tags = {img_map_new_of(img_array_free), img_map_new()};
    img_list_each (all, tag) {
        g_autofree char *image = img_referrers_subject(tag);
        if (!image)
            continue;
        img_list_add(img_map_list(tags.by_image, image), tag);
        g_autofree char *label = img_referrer_label(tag);
        if (label)
            img_map_set(tags.labels, label, image);
    }
    return g_memdup2(&tags, sizeof tags);
}

static const Tags *get_tags(ImgHosts *hosts, ImgTask *task, const char *repository, GError **error)
{
    g_autofree char *key = g_strconcat("referrers' tags ", repository, NULL);
    return img_once(hosts->once, key, task, sort_tags, &(Place){hosts, repository},
                    (GDestroyNotify)tags_free, error);
}

GPtrArray *img_lacks_survey(ImgHosts *hosts, const ImgSubject *subject, gboolean *has_unlisted,
                            GError **error)
{
    const Tags *tags = get_tags(hosts, subject->task, subject->repository, error);
    if (!tags)
        return NULL;
    return img_attached_survey(subject, img_map_find(tags->by_image, subject->digest), has_unlisted,
                               error);
}

GPtrArray *img_lacks_survey_anew(const ImgSubject *subject, GError **error)
{
    g_autoptr(ImgList) all =
        img_registry_tags(subject->registry, subject->task, subject->repository, error);
    if (!all)
        return NULL;
    g_autoptr(ImgList) own = img_list_new();
    img_list_each (all, tag) {
        g_autofree char *image = img_referrers_subject(tag);
        img_list_add(own, g_strcmp0(image, subject->digest) == 0 ? tag : NULL);
    }
    return img_attached_survey(subject, own, NULL, error);
}

/* Whether the list of tags alone shows each plain document of @build, and the index of them. */
static gboolean do_tags_show_all(const Tags *tags, const ImgBuild *build)
{
    const char *image = NULL;
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_SIGNATURE; kind++) {
        g_autofree char *label = img_attestations_label_of(kind, build->id);
        image = img_map_get(tags->labels, label);
        if (!image)
            return FALSE;
    }
    g_autofree char *index = img_referrers_tag(image);
    return img_list_has(img_map_find(tags->by_image, image), index);
}

/* Evidence is made of an image's labels, so one that another tool has made can have none. */
static gboolean has_our_labels(const ImgSubject *subject)
{
    g_autoptr(ImgRemoteImage) image = img_registry_image(
        subject->registry, subject->task, subject->repository, subject->digest, NULL, NULL);
    return img_remote_image_label(image, IMG_LABEL_BUILD) != NULL;
}

static gboolean lacks_signature_tag(const Tags *tags, const ImgSubject *subject)
{
    g_autofree char *tag = img_referrers_signature_tag(subject->digest);
    if (img_list_has(img_map_find(tags->by_image, subject->digest), tag))
        return FALSE;
    g_autoptr(GError) cause = NULL;
    g_free(img_registry_digest(subject->registry, subject->task, subject->repository, tag, &cause));
    return img_error_is(cause, IMG_ERROR_NOT_FOUND);
}

ImgLacks img_lacks_find(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                        const ImgBuild *build)
{
    ImgLacks lacks = {0};
    const char *repository = published->destination->repository;
    gboolean signs = img_settings_sign(hosts->workspace->settings);
    const Tags *tags = get_tags(hosts, task, repository, NULL);
    /* A build has no digest in a plan that goes by the list of tags alone. */
    if (!tags || (!signs && !build->digest && do_tags_show_all(tags, build)))
        return lacks;

    g_autofree char *digest = g_strdup(build->digest);
    if (!digest)
        img_published_ask(published->registry, task, published->destination, build->tag, &digest,
                          NULL);
    if (!digest)
        return lacks;
    ImgSubject subject = img_signer_subject(task, published, digest);
    gboolean has_unlisted = FALSE;
    g_autoptr(GPtrArray) present = img_lacks_survey(hosts, &subject, &has_unlisted, NULL);
    if (!present)
        return lacks;
    if (has_unlisted || !img_attestations_is_whole(present, FALSE, NULL))
        lacks.evidence = has_our_labels(&subject);
    if (!signs)
        return lacks;

    const ImgKey *key = NULL;
    img_signer_key(hosts, task, &key, NULL);
    lacks.origin = !img_origin_is_listed(present, key);
    lacks.signature = !img_attestations_is_endorsed(present, key) ||
                      !img_attestations_is_whole(present, TRUE, key) ||
                      lacks_signature_tag(tags, &subject);
    return lacks;
}
