#include "published/signer.h"

#include "evidence/attestations.h"

static gpointer read_key(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const ImgWorkspace *workspace = data;
    const ImgSecret *source = &workspace->settings->signing_key;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) pem = img_secret_read(source, workspace->home, &cause);
    ImgKey *key = pem ? img_key_read_private(pem, &cause) : NULL;
    if (!key)
        return img_fail_null(error, IMG_ERROR_INVALID, "cannot read the signing_key in %s%s: %s",
                             source->env ? "$" : "", source->env ? source->env : source->file,
                             cause->message);
    return key;
}

gboolean img_signer_key(ImgHosts *hosts, ImgTask *task, const ImgKey **key, GError **error)
{
    gboolean signs = img_settings_sign(hosts->workspace->settings);
    const ImgKey *read = NULL;
    if (signs)
        read = img_once(hosts->once, "signing key", task, read_key, (void *)hosts->workspace,
                        (GDestroyNotify)img_key_free, error);
    if (key)
        *key = read;
    return read || !signs;
}

ImgSubject img_signer_subject(ImgTask *task, const ImgPublished *published, const char *digest)
{
    return (ImgSubject){published->registry, task, published->destination->repository, digest};
}

gboolean img_signer_allows(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                           const char *digest, gboolean *may, GError **error)
{
    *may = !img_settings_sign(hosts->workspace->settings);
    if (*may)
        return TRUE;
    ImgSubject subject = img_signer_subject(task, published, digest);
    g_autoptr(GPtrArray) listed = img_attached_survey(&subject, NULL, NULL, error);
    const ImgKey *key = NULL;
    img_signer_key(hosts, task, &key, NULL);
    *may = img_attestations_is_endorsed(listed, key);
    return listed != NULL;
}
