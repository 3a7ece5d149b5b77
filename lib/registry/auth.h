/* registry/auth.h: answering one registry's challenges. Threads may share an ImgAuth. */
#pragma once

#include "http/http.h"

typedef struct {
    gboolean is_bearer;            /* Else it is Basic. */
    char *realm, *service, *scope; /* A Bearer challenge has a realm. */
    gboolean over_tls;             /* The challenge came over TLS. */
} ImgChallenge;

/* The Bearer challenge in a WWW-Authenticate header, else the Basic one; NULL if it has neither. */
ImgChallenge *img_challenge_parse(const char *header);
void img_challenge_free(ImgChallenge *challenge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgChallenge, img_challenge_free)

#define IMG_AUTH_DELETE "delete,*" /* The actions of a scope that allows deleting. */

typedef struct ImgAuth ImgAuth;

/* Borrows @http, through which tokens are fetched. */
ImgAuth *img_auth_new(ImgHttp *http, const char *host);
void img_auth_free(ImgAuth *auth);

/* Remembers the challenge in a 401 to a request that had no credentials. FALSE if it has none. */
gboolean img_auth_learn(ImgAuth *auth, const ImgResponse *response);

/* The Authorization header for @scopes, which are parted by spaces; "" while there has been no
 * challenge or there is nothing to answer it with. */
char *img_auth_header(ImgAuth *auth, ImgTask *task, const char *scopes, GError **error);

/* After a refusal: drops the token for @scopes, and has the credentials looked up again. */
void img_auth_forget(ImgAuth *auth, const char *scopes);

/* A number for the credentials in use, which grows whenever they turn out to have changed. */
guint img_auth_login(ImgAuth *auth);

/* After a refusal of the credentials numbered @refused: whether there are others by now, as there
 * are when a helper's login has run out. */
gboolean img_auth_has_new_login(ImgAuth *auth, ImgTask *task, guint refused);
