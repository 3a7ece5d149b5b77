#include "registry/auth.h"

#include "core/counted.h"
#include "core/text.h"
#include "http/url.h"
#include "registry/credentials.h"
#include "task/mutex.h"

enum { DEFAULT_LIFE_S = 60, ANSWER_LIMIT = 1 << 20, STALL_LIMIT_S = 30, CONFIRMED_FOR_S = 2 };

/* Its lock is held while it is fetched, so that threads with one need make one request. */
typedef struct {
    ImgMutex mutex;
    char *header;
    gint64 expiry;
    guint login; /* The credentials that it was given for. */
} Token;

struct ImgAuth {
    ImgHttp *http;
    char *host;
    ImgMutex mutex;
    ImgChallenge *challenge;
    ImgCredentials *credentials;
    guint login;
    gboolean doubted;    /* The credentials are to be looked up again. */
    gint64 confirmed_at; /* When a refusal last found them unchanged. */
    GHashTable *tokens;  /* scopes -> Token */
};

static char *read_value(const char **cursor)
{
    const char *c = *cursor;
    GString *value = g_string_new(NULL);
    if (*c != '"') {
        g_string_append_len(value, c, (gssize)strcspn(c, ", \t"));
        *cursor += value->len;
        return g_string_free(value, FALSE);
    }
    for (c++; *c && *c != '"'; c++) {
        if (*c == '\\' && c[1])
            c++;
        g_string_append_c(value, *c);
    }
    *cursor = *c ? c + 1 : c;
    return g_string_free(value, FALSE);
}

/* Each scheme, in lower case -> an ImgMap of the parameters of its first challenge. */
static ImgMap *read_challenges(const char *header)
{
    ImgMap *challenges = img_map_new_of(img_map_free), *current = NULL;
    for (const char *c = header ? header : ""; *(c += strspn(c, ", \t"));) {
        gsize length = strcspn(c, "=, \t");
        g_autofree char *word = g_ascii_strdown(c, (gssize)length);
        c += length + strspn(c + length, " \t");
        if (*c != '=') {
            current = img_map_find(challenges, word) ? NULL : img_map_new();
            if (current)
                img_map_put(challenges, word, current);
            continue;
        }
        c += 1 + strspn(c + 1, " \t");
        g_autofree char *value = read_value(&c);
        if (current)
            img_map_set(current, word, value);
    }
    return challenges;
}

ImgChallenge *img_challenge_parse(const char *header)
{
    g_autoptr(ImgMap) challenges = read_challenges(header);
    gboolean is_bearer = img_map_get(img_map_find(challenges, "bearer"), "realm") != NULL;
    const ImgMap *chosen = img_map_find(challenges, is_bearer ? "bearer" : "basic");
    if (!chosen)
        return NULL;
    return img_counted_new(ImgChallenge, is_bearer, g_strdup(img_map_get(chosen, "realm")),
                           g_strdup(img_map_get(chosen, "service")),
                           .scope = g_strdup(img_map_get(chosen, "scope")));
}

static void clear_challenge(gpointer data)
{
    ImgChallenge *challenge = data;
    g_free(challenge->realm);
    g_free(challenge->service);
    g_free(challenge->scope);
}

void img_challenge_free(ImgChallenge *challenge)
{
    img_counted_unref(challenge, clear_challenge);
}

static void token_free(gpointer data)
{
    Token *token = data;
    g_free(token->header);
    g_free(token);
}

ImgAuth *img_auth_new(ImgHttp *http, const char *host)
{
    return img_new(ImgAuth, .http = http, .host = g_strdup(host),
                   .tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, token_free));
}

void img_auth_free(ImgAuth *auth)
{
    g_hash_table_unref(auth->tokens);
    img_challenge_free(auth->challenge);
    img_credentials_free(auth->credentials);
    g_free(auth->host);
    g_free(auth);
}

gboolean img_auth_learn(ImgAuth *auth, const ImgResponse *response)
{
    ImgChallenge *challenge =
        img_challenge_parse(img_response_header(response, "www-authenticate"));
    if (!challenge)
        return FALSE;
    challenge->over_tls = g_str_has_prefix(img_response_url(response), "https:");
    IMG_LOCKED(&auth->mutex);
    img_challenge_free(auth->challenge);
    auth->challenge = challenge;
    return TRUE;
}

static ImgChallenge *get_challenge(ImgAuth *auth)
{
    IMG_LOCKED(&auth->mutex);
    return auth->challenge ? img_counted_ref(auth->challenge) : NULL;
}

/* With the mutex held. */
static gboolean look_up(ImgAuth *auth, ImgTask *task, GError **error)
{
    ImgCredentials *found = img_credentials_find(task, auth->host, error);
    if (!found)
        return FALSE;
    if (auth->credentials && !img_credentials_equal(found, auth->credentials))
        auth->login++;
    img_credentials_free(auth->credentials);
    auth->credentials = found;
    auth->doubted = FALSE;
    return TRUE;
}

static ImgCredentials *get_credentials(ImgAuth *auth, ImgTask *task, guint *login, GError **error)
{
    IMG_LOCKED(&auth->mutex);
    if ((!auth->credentials || auth->doubted) && !look_up(auth, task, error))
        return NULL;
    *login = auth->login;
    return img_credentials_copy(auth->credentials);
}

guint img_auth_login(ImgAuth *auth)
{
    IMG_LOCKED(&auth->mutex);
    return auth->login;
}

gboolean img_auth_has_new_login(ImgAuth *auth, ImgTask *task, guint refused)
{
    IMG_LOCKED(&auth->mutex);
    /* Artifactory refuses whatever it lacks, and a helper may take a second each time. */
    gint64 now = g_get_monotonic_time();
    gboolean just_confirmed =
        auth->confirmed_at && now - auth->confirmed_at < (gint64)CONFIRMED_FOR_S * G_USEC_PER_SEC;
    if (auth->login == refused && auth->credentials && !just_confirmed) {
        look_up(auth, task, NULL);
        auth->confirmed_at = auth->login == refused ? g_get_monotonic_time() : 0;
    }
    return auth->login != refused;
}

static Token *get_token(ImgAuth *auth, const char *scopes)
{
    IMG_LOCKED(&auth->mutex);
    if (!g_hash_table_contains(auth->tokens, scopes))
        g_hash_table_insert(auth->tokens, g_strdup(scopes), g_new0(Token, 1));
    return g_hash_table_lookup(auth->tokens, scopes);
}

static char *basic_header(const ImgCredentials *credentials)
{
    const char *user = credentials->username;
    if (!user)
        return g_strdup("");
    g_autofree char *pair = g_strconcat(user, ":", credentials->password, NULL);
    g_autofree char *encoded = g_base64_encode((guchar *)pair, strlen(pair));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

/* An identity token is traded in a POST. Anything else is a GET, which more servers accept. */
static ImgResponse *request_token(ImgAuth *auth, ImgTask *task, const ImgChallenge *challenge,
                                  const ImgCredentials *credentials, const char *scopes,
                                  GError **error)
{
    const char *realm = challenge->realm;
    const char *identity = credentials->identity_token;
    g_autoptr(GString) query = g_string_new(identity ? "" : realm);
    img_url_add(query, "service", challenge->service);
    if (identity) {
        img_url_add(query, "grant_type", "refresh_token");
        img_url_add(query, "refresh_token", identity);
        img_url_add(query, "client_id", "imgctl");
        img_url_add(query, "scope", scopes);
        g_autoptr(GBytes) form = g_bytes_new(query->str + 1, query->len - 1);
        ImgRequest request = {.method = "POST",
                              .url = realm,
                              .body = form,
                              .stall_limit = STALL_LIMIT_S,
                              .headers = {"Content-Type: application/x-www-form-urlencoded"}};
        return img_http_start(auth->http, task, &request, error);
    }
    g_autoptr(ImgList) each = img_list_split(scopes, " ");
    img_list_each (each, scope)
        img_url_add(query, "scope", scope);
    g_autofree char *basic = basic_header(credentials);
    ImgRequest request = {
        .url = query->str, .headers = {img_text_or(basic, NULL)}, .stall_limit = STALL_LIMIT_S};
    return img_http_start(auth->http, task, &request, error);
}

static gboolean renew(ImgAuth *auth, ImgTask *task, Token *token, const ImgChallenge *challenge,
                      const ImgCredentials *credentials, const char *scopes, GError **error)
{
    const char *realm = challenge->realm;
    if (challenge->over_tls && !g_str_has_prefix(realm, "https://"))
        return img_fail(error, IMG_ERROR_DENIED, "%s asks for a login without TLS, at %s",
                        auth->host, realm);
    g_autoptr(ImgResponse) response =
        request_token(auth, task, challenge, credentials, scopes, error);
    if (!response)
        return FALSE;
    int status = img_response_status(response);
    /* Quay knows no action named "delete", and distribution's token servers want nothing else. */
    if (status == 400 && g_str_has_suffix(scopes, ":" IMG_AUTH_DELETE)) {
        g_autofree char *other = g_strdup_printf(
            "%.*spull,push,*", (int)(strlen(scopes) - strlen(IMG_AUTH_DELETE)), scopes);
        return renew(auth, task, token, challenge, credentials, other, error);
    }
    if (status == 429 || status >= 500)
        return img_fail(error, IMG_ERROR_TRANSIENT, "%s: its token service answered %d", auth->host,
                        status);
    if (status != 200)
        return img_fail(
            error, IMG_ERROR_DENIED,
            "%s: its token service answered %d to %s; run 'docker login %s'", auth->host, status,
            credentials->server ? "our credentials" : "an anonymous request", auth->host);
    g_autoptr(json_t) answer = img_response_json(response, ANSWER_LIMIT, error);
    if (!answer)
        return FALSE;
    const char *value =
        img_text_or(img_json_text(answer, "token"), img_json_text(answer, "access_token"));
    if (!value)
        return img_fail(error, IMG_ERROR_DENIED, "%s: its token service sent no token", auth->host);
    gint64 life = img_json_int(answer, "expires_in");
    life = life > 0 ? MIN(life, 86400) : DEFAULT_LIFE_S;
    g_free(token->header);
    token->header = g_strconcat("Authorization: Bearer ", value, NULL);
    token->expiry = g_get_monotonic_time() + life * G_USEC_PER_SEC * 9 / 10;
    return TRUE;
}

char *img_auth_header(ImgAuth *auth, ImgTask *task, const char *scopes, GError **error)
{
    g_autoptr(ImgChallenge) challenge = get_challenge(auth);
    if (!challenge)
        return g_strdup("");
    guint login = 0;
    g_autoptr(ImgCredentials) credentials = get_credentials(auth, task, &login, error);
    if (!credentials)
        return NULL;
    if (!challenge->is_bearer)
        return basic_header(credentials);
    Token *token = get_token(auth, scopes);
    IMG_LOCKED(&token->mutex);
    if ((token->expiry <= g_get_monotonic_time() || token->login < login) &&
        !renew(auth, task, token, challenge, credentials, scopes, error))
        return NULL;
    token->login = MAX(token->login, login);
    return g_strdup(token->header);
}

static void expire(Token *token)
{
    IMG_LOCKED(&token->mutex);
    token->expiry = 0;
}

void img_auth_forget(ImgAuth *auth, const char *scopes)
{
    expire(get_token(auth, scopes));
    IMG_LOCKED(&auth->mutex);
    auth->doubted = TRUE;
}
