#include "registry/auth.h"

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
    json_t *challenge, *credentials;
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

json_t *img_challenge_parse(const char *header)
{
    g_autoptr(json_t) challenges = json_array();
    json_t *current = NULL;
    for (const char *c = header ? header : ""; *(c += strspn(c, ", \t"));) {
        gsize length = strcspn(c, "=, \t");
        g_autofree char *word = g_ascii_strdown(c, (gssize)length);
        c += length + strspn(c + length, " \t");
        if (*c != '=') {
            current = json_pack("{so}", "scheme", img_json_string(word));
            json_array_append_new(challenges, current);
            continue;
        }
        c += 1 + strspn(c + 1, " \t");
        g_autofree char *value = read_value(&c);
        if (current && !img_text_is(word, "scheme"))
            img_json_set(current, word, value);
    }
    json_t *bearer = img_json_find(challenges, "scheme", "bearer");
    return json_incref(
        img_json_text(bearer, "realm") ? bearer : img_json_find(challenges, "scheme", "basic"));
}

static void token_free(gpointer data)
{
    Token *token = data;
    g_free(token->header);
    g_free(token);
}

ImgAuth *img_auth_new(ImgHttp *http, const char *host)
{
    ImgAuth *auth = g_new0(ImgAuth, 1);
    auth->http = http;
    auth->host = g_strdup(host);
    auth->tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, token_free);
    return auth;
}

void img_auth_free(ImgAuth *auth)
{
    g_hash_table_unref(auth->tokens);
    json_decref(auth->challenge);
    json_decref(auth->credentials);
    g_free(auth->host);
    g_free(auth);
}

gboolean img_auth_learn(ImgAuth *auth, const ImgResponse *response)
{
    json_t *challenge = img_challenge_parse(img_response_header(response, "www-authenticate"));
    if (!challenge)
        return FALSE;
    json_object_set_new(challenge, "over_tls",
                        json_boolean(g_str_has_prefix(img_response_url(response), "https:")));
    IMG_LOCKED(&auth->mutex);
    json_decref(auth->challenge);
    auth->challenge = challenge;
    return TRUE;
}

static json_t *get_challenge(ImgAuth *auth)
{
    IMG_LOCKED(&auth->mutex);
    return json_deep_copy(auth->challenge);
}

/* With the mutex held. */
static gboolean look_up(ImgAuth *auth, ImgTask *task, GError **error)
{
    json_t *found = img_credentials_find(task, auth->host, error);
    if (!found)
        return FALSE;
    if (auth->credentials && !json_equal(found, auth->credentials))
        auth->login++;
    json_decref(auth->credentials);
    auth->credentials = found;
    auth->doubted = FALSE;
    return TRUE;
}

static json_t *get_credentials(ImgAuth *auth, ImgTask *task, guint *login, GError **error)
{
    IMG_LOCKED(&auth->mutex);
    if ((!auth->credentials || auth->doubted) && !look_up(auth, task, error))
        return NULL;
    *login = auth->login;
    return json_deep_copy(auth->credentials);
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

static char *basic_header(const json_t *credentials)
{
    const char *user = img_json_text(credentials, "username");
    if (!user)
        return g_strdup("");
    g_autofree char *pair = g_strconcat(user, ":", img_json_text(credentials, "password"), NULL);
    g_autofree char *encoded = g_base64_encode((guchar *)pair, strlen(pair));
    return g_strconcat("Authorization: Basic ", encoded, NULL);
}

/* An identity token is traded in a POST. Anything else is a GET, which more servers accept. */
static ImgResponse *request_token(ImgAuth *auth, ImgTask *task, const json_t *challenge,
                                  const json_t *credentials, const char *scopes, GError **error)
{
    const char *realm = img_json_text(challenge, "realm");
    const char *identity = img_json_text(credentials, "identitytoken");
    g_autoptr(GString) query = g_string_new(identity ? "" : realm);
    img_url_add(query, "service", img_json_text(challenge, "service"));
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
    g_autoptr(json_t) each = img_text_words(scopes, " ");
    img_json_each (each, scope)
        img_url_add(query, "scope", json_string_value(scope));
    g_autofree char *basic = basic_header(credentials);
    ImgRequest request = {
        .url = query->str, .headers = {img_text_or(basic, NULL)}, .stall_limit = STALL_LIMIT_S};
    return img_http_start(auth->http, task, &request, error);
}

static gboolean renew(ImgAuth *auth, ImgTask *task, Token *token, const json_t *challenge,
                      const json_t *credentials, const char *scopes, GError **error)
{
    const char *realm = img_json_text(challenge, "realm");
    if (img_json_flag(challenge, "over_tls") && !g_str_has_prefix(realm, "https://"))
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
            json_object_size(credentials) ? "our credentials" : "an anonymous request", auth->host);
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
    g_autoptr(json_t) challenge = get_challenge(auth);
    if (!challenge)
        return g_strdup("");
    guint login = 0;
    g_autoptr(json_t) credentials = get_credentials(auth, task, &login, error);
    if (!credentials)
        return NULL;
    if (img_json_is(challenge, "scheme", "basic"))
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
