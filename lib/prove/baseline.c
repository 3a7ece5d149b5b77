#include "prove/baseline.h"

#include "evidence/attestations.h"
#include "evidence/verdict.h"
#include "ledger/labels.h"
#include "published/signer.h"

/* Where a key signs, anyone may have attached what is plain. */
static gboolean read_worked(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                            const char *digest, ImgBaseline *baseline, GError **error)
{
    const ImgKey *key = NULL;
    img_signer_key(hosts, task, &key, NULL);
    ImgSubject subject = img_signer_subject(task, published, digest);
    g_auto(ImgAttestations) found = {0};
    if (key && !img_attestations_read(&subject, key, &found, error))
        return FALSE;
    if (!found.documents[IMG_EVIDENCE_VERDICT]) {
        img_attestations_clear(&found);
        if (!img_attestations_read(&subject, NULL, &found, error))
            return FALSE;
    }
    baseline->worked = img_verdict_read_worked(found.documents[IMG_EVIDENCE_VERDICT]);
    return TRUE;
}

static gboolean read_latest(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                            const ImgPlatform *platform, ImgBaseline *baseline, GError **error)
{
    g_autofree char *digest = g_strdup(img_ledger_digest(published->ledger, IMG_LATEST));
    if (!digest && !img_published_ask(published->registry, task, published->destination, IMG_LATEST,
                                      &digest, error))
        return FALSE;
    if (!digest)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "there is no `latest`");
    g_autoptr(ImgRemoteImage) image = img_published_image(published, task, digest, platform, error);
    if (!image)
        return FALSE;
    const char *build = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (img_tag_is_build(build)) {
        g_free(baseline->origin);
        baseline->origin = g_strconcat("the build ", build, NULL);
    }
    return read_worked(hosts, task, published, image->manifest, baseline, error);
}

static ImgBaseline *baseline_new(const GError *why_unknown)
{
    return img_new(ImgBaseline, g_strdup("`latest`"),
                   .why_unknown = why_unknown ? g_strdup(why_unknown->message) : NULL);
}

gboolean img_baseline_find(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                           const ImgPlatform *platform, ImgBaseline **baseline, GError **error)
{
    g_autoptr(ImgBaseline) found = baseline_new(NULL);
    g_autoptr(GError) cause = NULL;
    if (read_latest(hosts, task, published, platform, found, &cause))
        *baseline = g_steal_pointer(&found);
    if (!cause || img_error_is(cause, IMG_ERROR_NOT_FOUND) ||
        img_error_is(cause, IMG_ERROR_NO_PLATFORM))
        return TRUE;
    if (!img_error_is(cause, IMG_ERROR_UNAVAILABLE) && img_task_check(task, NULL)) {
        *baseline = baseline_new(cause);
        return TRUE;
    }
    g_prefix_error(&cause, "cannot read what worked in `latest`: ");
    return img_pass_on(error, cause);
}

ImgBaseline *img_baseline_look_up(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec)
{
    if (!img_destination_is_set(hosts->workspace->settings))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgPublished) published = img_published_find(hosts, task, spec->name, &cause);
    ImgBaseline *baseline = NULL;
    if (published && img_baseline_find(hosts, task, published, spec->platform, &baseline, &cause))
        return baseline;
    return baseline_new(cause);
}
