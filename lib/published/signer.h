/* published/signer.h: the catalog's `signing_key`, and what it has signed. */
#pragma once

#include "evidence/key.h"
#include "published/published.h"
#include "sync/attached.h"

/* Sets *@key, which is optional and borrowed. It is NULL if the catalog has none. */
gboolean img_signer_key(ImgHosts *hosts, ImgTask *task, const ImgKey **key, GError **error);

/* Sets *@may to whether a consumer's tag may move to @digest: the catalog signs nothing, or its
 * key has signed a pass of it. Where the key cannot be read, any key will do. */
gboolean img_signer_allows(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                           const char *digest, gboolean *may, GError **error);

/* The image at @digest, as evidence is attached to it. It borrows from the arguments. */
ImgSubject img_signer_subject(ImgTask *task, const ImgPublished *published, const char *digest);
