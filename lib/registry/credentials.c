#include "registry/credentials.h"

#include "core/json.h"
#include "core/text.h"
#include "task/process.h"

#define HUB_KEY "https://index.docker.io/v1/"

enum { HELPER_LIMIT_S = 60 };

char *img_docker_config_folder(void)
{
    const char *folder = img_text_or(g_getenv("DOCKER_CONFIG"), NULL);
    return folder ? g_strdup(folder) : g_build_filename(g_get_home_dir(), ".docker", NULL);
}

static json_t *load_config(GError **error)
{
    g_autofree char *folder = img_docker_config_folder();
    g_autofree char *path = g_build_filename(folder, "config.json", NULL);
    return img_json_load(path, error);
}

char *img_docker_config_context(GError **error)
{
    g_autoptr(json_t) config = load_config(error);
    if (!config)
        return NULL;
    return g_strdup(img_text_or(img_json_text(config, "currentContext"), "default"));
}

static ImgCredentials *credentials_new(const char *username, const char *password,
                                       const char *identity_token)
{
    return img_credentials_copy(
        &(ImgCredentials){NULL, (char *)username, (char *)password, (char *)identity_token});
}

ImgCredentials *img_credentials_copy(const ImgCredentials *credentials)
{
    return img_new(ImgCredentials, g_strdup(credentials->server), g_strdup(credentials->username),
                   g_strdup(credentials->password), g_strdup(credentials->identity_token));
}

gboolean img_credentials_equal(const ImgCredentials *a, const ImgCredentials *b)
{
    return g_strcmp0(a->username, b->username) == 0 && g_strcmp0(a->password, b->password) == 0 &&
           g_strcmp0(a->identity_token, b->identity_token) == 0;
}

void img_credentials_free(ImgCredentials *credentials)
{
    if (!credentials)
        return;
    g_free(credentials->server);
    g_free(credentials->username);
    g_free(credentials->password);
    g_free(credentials->identity_token);
    g_free(credentials);
}

/* Keys may carry a scheme and a path, and Docker Hub has several names. */
static json_t *find_for_host(const json_t *by_key, const char *host)
{
    if (json_object_get(by_key, host))
        return json_object_get(by_key, host);
    img_json_each_member (by_key, key, value) {
        g_auto(GStrv) parts = img_text_capture(
            "(?i)\\s*(?:https?://)?(?:(?:index|registry-1)\\.(?=docker\\.io))?([^/\\s]*).*", key);
        if (parts && g_ascii_strcasecmp(parts[0], host) == 0)
            return value;
    }
    return NULL;
}

static ImgCredentials *ask_helper(ImgTask *task, const char *helper, const char *key,
                                  GError **error)
{
    g_autofree char *program = g_strconcat("docker-credential-", helper, NULL);
    g_autoptr(GString) output = g_string_new(NULL);
    int status = 0;
    g_autoptr(ImgTask) limited = img_task_child(task, NULL, HELPER_LIMIT_S);
    if (!img_process_run(limited, (const char *[]){program, "get", NULL}, key, output, &status,
                         error)) {
        g_prefix_error(error, "%s, which Docker's config.json names: ", program);
        return NULL;
    }
    if (status != 0 && strstr(output->str, "credentials not found"))
        return g_new0(ImgCredentials, 1);
    if (status != 0)
        return img_fail_null(error, IMG_ERROR_DENIED, "%s failed for %s: %.200s", program, key,
                             output->str[0] == '{' ? "" : g_strstrip(output->str));
    g_autoptr(GBytes) bytes = g_bytes_new_static(output->str, output->len);
    g_autoptr(json_t) answer = img_json_parse(bytes, program, IMG_ERROR_DENIED, error);
    if (!answer)
        return NULL;
    const char *secret = img_text_or(img_json_text(answer, "Secret"), NULL);
    if (!secret)
        return g_new0(ImgCredentials, 1);
    if (img_json_is(answer, "Username", "<token>"))
        return credentials_new(NULL, NULL, secret);
    return credentials_new(img_text_or(img_json_text(answer, "Username"), ""), secret, NULL);
}

static ImgCredentials *read_auth(const json_t *entry, const char *host, GError **error)
{
    const char *token = img_text_or(img_json_text(entry, "identitytoken"), NULL);
    const char *auth = img_text_or(img_json_text(entry, "auth"), NULL);
    if (token)
        return credentials_new(NULL, NULL, token);
    if (!auth)
        return credentials_new(img_json_text(entry, "username"), img_json_text(entry, "password"),
                               NULL);
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(auth, &size);
    g_autofree char *pair = g_strndup((char *)decoded, size);
    g_auto(GStrv) parts = img_text_capture("([^:]*):(.*?)\\r?\\n?", pair);
    if (!parts || !g_utf8_validate(pair, -1, NULL))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "Docker's config.json: 'auth' for %s is not user:password in base64; "
                             "run 'docker login %s'",
                             host, host);
    return credentials_new(parts[0], parts[1], NULL);
}

/* $DOCKER_AUTH_CONFIG if that knows @host, else the file. */
static json_t *choose_config(const char *host, GError **error)
{
    g_autoptr(json_t) from_environment =
        json_loads(img_text_or(g_getenv("DOCKER_AUTH_CONFIG"), "{}"), 0, NULL);
    if (!from_environment)
        return img_fail_null(error, IMG_ERROR_INVALID, "DOCKER_AUTH_CONFIG is not JSON");
    if (find_for_host(json_object_get(from_environment, "auths"), host))
        return g_steal_pointer(&from_environment);
    return load_config(error);
}

ImgCredentials *img_credentials_find(ImgTask *task, const char *host, GError **error)
{
    const char *key = img_text_is(host, "docker.io") ? HUB_KEY : host;
    g_autoptr(json_t) config = choose_config(host, error);
    if (!config)
        return NULL;
    const char *helper =
        img_text_or(json_string_value(find_for_host(json_object_get(config, "credHelpers"), host)),
                    img_text_or(img_json_text(config, "credsStore"), NULL));
    ImgCredentials *found = NULL;
    if (helper)
        found = ask_helper(task, helper, key, error);
    else
        found = read_auth(find_for_host(json_object_get(config, "auths"), host), host, error);
    if (found && (found->username || found->password || found->identity_token))
        found->server = g_strdup(key);
    return found;
}
