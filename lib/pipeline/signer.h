/* pipeline/signer.h: a session's `signing_key`, and what it has signed. */
#pragma once

#include "evidence/key.h"
#include "ledger/action.h"
#include "pipeline/session.h"
#include "sync/attached.h"

/* Sets *@key, unless that is NULL, to the key, which is borrowed; to NULL if the catalog has none.
 */
gboolean img_signer_key(const ImgSession *session, ImgTask *task, const ImgKey **key,
                        GError **error);

/* Says in @circumstances what @build lacks. Where the key cannot be read, as in a job that only
 * plans, any will do. */
void img_signer_look(const ImgSession *session, ImgTask *task, const ImgPublished *published,
                     const ImgBuild *build, ImgCircumstances *circumstances);

/* Sets *@may to whether a consumer's tag may move to @digest: it is signed, by whichever key, or
 * the catalog signs nothing. */
gboolean img_signer_allows(const ImgSession *session, ImgTask *task, const ImgPublished *published,
                           const char *digest, gboolean *may, GError **error);

/* It borrows from all three. */
ImgSubject img_signer_subject(ImgTask *task, const ImgPublished *published, const char *digest);
