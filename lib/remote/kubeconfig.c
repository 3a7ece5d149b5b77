#include "remote/kubeconfig.h"

#include "core/text.h"
#include "remote/program.h"

#define ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"

enum { PLUGIN_LIMIT_S = 120, ANSWER_LIMIT = 1 << 20 };

void img_kube_login_free(ImgKubeLogin *login)
{
    if (!login)
        return;
    g_free(login->server);
    g_free(login->namespace);
    g_free(login->authorities);
    g_free(login->token);
    g_free(login->certificate);
    g_free(login->key);
    g_free(login);
}

/* The files that kubectl would merge, of those that are there. */
static ImgList *list_files(const ImgPodSettings *settings)
{
    if (settings->kubeconfig)
        return img_list_of(settings->kubeconfig);
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    g_autoptr(ImgList) named = img_list_split(img_text_or(g_getenv("KUBECONFIG"), usual), ":");
    ImgList *found = img_list_new();
    img_list_each (named, path)
        img_list_add(found, g_file_test(path, G_FILE_TEST_EXISTS) ? path : NULL);
    return found;
}

/* path -> ImgYaml */
static ImgMap *read_files(const ImgList *paths, GError **error)
{
    g_autoptr(ImgMap) files = img_map_new_of(img_yaml_free);
    img_list_each (paths, path) {
        g_autofree char *text = img_text_load(path, error);
        ImgYaml *yaml = text ? img_yaml_parse(text, path, error) : NULL;
        if (!yaml)
            return NULL;
        img_map_put(files, path, yaml);
    }
    return g_steal_pointer(&files);
}

/* A context, a cluster or a user, with the file that its paths start from. */
typedef struct {
    const json_t *fields;
    const char *file;
} Item;

static Item find_item(const ImgMap *files, const char *kind, const char *name)
{
    g_autofree char *list = g_strconcat(kind, "s", NULL);
    img_map_each (files, file) {
        const json_t *item =
            img_json_find(json_object_get(img_yaml_root(file->item), list), "name", name);
        if (item)
            return (Item){json_object_get(item, kind), file->key};
    }
    return (Item){0};
}

static const char *text_of(Item item, const char *key)
{
    return img_text_or(img_json_text(item.fields, key), NULL);
}

static char *path_of(Item item, const char *written)
{
    g_autofree char *file = g_canonicalize_filename(item.file, NULL),
                    *folder = g_path_get_dirname(file);
    return g_canonicalize_filename(written, folder);
}

/* Sets *@content to what @item has in base64 under KEY-data, or in the file that @key names. */
static gboolean read_content(Item item, const char *key, char **content, GError **error)
{
    g_autofree char *inline_key = g_strconcat(key, "-data", NULL);
    if (text_of(item, inline_key)) {
        gsize size = 0;
        g_autofree guchar *bytes = g_base64_decode(text_of(item, inline_key), &size);
        *content = g_strndup((char *)bytes, size);
    } else if (text_of(item, key)) {
        g_autofree char *path = path_of(item, text_of(item, key));
        *content = img_text_load(path, error);
        return *content != NULL;
    }
    return TRUE;
}

typedef struct {
    GString *answer, *complaint;
} Plugin;

static void take_answer(const char *line, void *data)
{
    GString *answer = ((Plugin *)data)->answer;
    if (answer->len < ANSWER_LIMIT)
        g_string_append(answer, line);
}

static void take_complaint(const char *line, void *data)
{
    img_lines_keep_tail(((Plugin *)data)->complaint, line);
}

/* The clusters of cloud vendors have a program hand out short-lived tokens. */
static gboolean ask_plugin(ImgTask *parent, Item user, const ImgList *withheld, ImgKubeLogin *login,
                           GError **error)
{
    const json_t *exec = json_object_get(user.fields, "exec");
    const char *name = img_text_or(img_json_text(exec, "command"), "");
    g_autofree char *program = strchr(name, '/') ? path_of(user, name) : g_strdup(name);
    g_autoptr(ImgList) words = img_json_to_list(json_object_get(exec, "args"));
    g_ptr_array_insert(words, 0, g_strdup(program));
    g_autoptr(ImgMap) variables = img_map_new();
    img_json_each (json_object_get(exec, "env"), each)
        img_map_set(variables, img_text_or(img_json_text(each, "name"), "_"),
                    img_json_text(each, "value"));
    g_autoptr(json_t) request =
        json_pack("{ss? ss s{sb}}", "apiVersion", img_json_text(exec, "apiVersion"), "kind",
                  "ExecCredential", "spec", "interactive", FALSE);
    img_map_put(variables, "KUBERNETES_EXEC_INFO", img_json_dump(request));

    g_autoptr(ImgTask) task = img_task_child(parent, NULL, PLUGIN_LIMIT_S);
    g_autoptr(GString) answer = g_string_new(NULL), complaint = g_string_new(NULL);
    ImgProgram plugin = {words,       .withheld = withheld, variables,
                         take_answer, take_complaint,       &(Plugin){answer, complaint}};
    if (!img_program_run(task, &plugin, error)) {
        g_prefix_error(error, "cannot log in to the cluster: ");
        img_error_append(error, "%s%s", complaint->len > 0 ? ": " : "", complaint->str);
        return FALSE;
    }
    g_autoptr(json_t) given = json_loads(answer->str, 0, NULL);
    login->token = img_json_dup(given, "status", "token");
    login->certificate = img_json_dup(given, "status", "clientCertificateData");
    login->key = img_json_dup(given, "status", "clientKeyData");
    if (!login->token && !login->certificate)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s gave no login for the cluster", program);
    return TRUE;
}

static gboolean read_user(ImgTask *task, Item user, const ImgList *withheld, ImgKubeLogin *login,
                          GError **error)
{
    if (json_is_object(json_object_get(user.fields, "exec")))
        return ask_plugin(task, user, withheld, login, error);
    if (!read_content(user, "tokenFile", &login->token, error))
        return FALSE;
    if (!login->token)
        login->token = g_strdup(text_of(user, "token"));
    if (!read_content(user, "client-certificate", &login->certificate, error))
        return FALSE;
    return read_content(user, "client-key", &login->key, error);
}

static gboolean read_kubeconfig(ImgTask *task, const ImgList *paths, const char *name,
                                const ImgList *withheld, ImgKubeLogin *login, GError **error)
{
    g_autoptr(ImgMap) files = read_files(paths, error);
    if (!files)
        return FALSE;
    img_map_each (files, file)
        name = img_text_or(name, img_json_text(img_yaml_root(file->item), "current-context"));
    Item context = find_item(files, "context", name);
    Item cluster = find_item(files, "cluster", text_of(context, "cluster"));
    if (!text_of(cluster, "server"))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "%s has no context '%s' with a server; name one under `context`",
                        (char *)paths->pdata[0], img_text_or(name, ""));
    if (img_json_flag(cluster.fields, "insecure-skip-tls-verify"))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "%s has insecure-skip-tls-verify, so anyone could pass for the cluster and "
                        "its GPUs; give it a certificate-authority",
                        cluster.file);
    login->server = g_strdup(text_of(cluster, "server"));
    login->namespace = g_strdup(text_of(context, "namespace"));
    if (!read_content(cluster, "certificate-authority", &login->authorities, error))
        return FALSE;
    return read_user(task, find_item(files, "user", text_of(context, "user")), withheld, login,
                     error);
}

static gboolean read_account(ImgKubeLogin *login, GError **error)
{
    const char *host = g_getenv("KUBERNETES_SERVICE_HOST");
    if (!host)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "there is no kubeconfig here, and this is no pod; name one under "
                        "`kubeconfig`, or in KUBECONFIG");
    gboolean is_ipv6 = strchr(host, ':') != NULL;
    login->server = g_strconcat("https://", is_ipv6 ? "[" : "", host, is_ipv6 ? "]:" : ":",
                                img_text_or(g_getenv("KUBERNETES_SERVICE_PORT"), "443"), NULL);
    login->namespace = img_text_load(ACCOUNT_FOLDER "/namespace", NULL);
    login->token = img_text_load(ACCOUNT_FOLDER "/token", error);
    if (login->token)
        login->authorities = img_text_load(ACCOUNT_FOLDER "/ca.crt", error);
    return login->authorities != NULL;
}

ImgKubeLogin *img_kube_login(ImgTask *task, const ImgPodSettings *settings, const ImgList *withheld,
                             GError **error)
{
    g_autoptr(ImgKubeLogin) login = g_new0(ImgKubeLogin, 1);
    g_autoptr(ImgList) paths = list_files(settings);
    if (paths->len > 0 ? !read_kubeconfig(task, paths, settings->context, withheld, login, error)
                       : !read_account(login, error))
        return NULL;
    if (settings->namespace || !login->namespace)
        img_text_assign(&login->namespace, img_text_or(settings->namespace, "default"));
    g_strstrip(login->namespace);
    if (login->token && !img_text_matches("\\S*", g_strstrip(login->token)))
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the cluster's token has spaces in it");
    if (g_str_has_suffix(login->server, "/"))
        login->server[strlen(login->server) - 1] = '\0';
    return g_steal_pointer(&login);
}
