#include "config/requested.h"

#include "config/requirements.h"
#include "config/userfiles.h"
#include "config/yaml.h"
#include "core/secrets.h"
#include "core/text.h"

#define USUAL_CHANNEL "conda-forge"
#define NO_USUAL_CHANNEL "nodefaults"

/* What one list may hold. A matrix fills its slots after the schema has looked. */
typedef struct {
    const char *field, *pattern, *expected;
} Form;

static const Form APT = {"apt",
                         "[a-z0-9][a-z0-9+.-]*[a-z0-9+](:[a-z0-9]+)?(=[\\w.+:~*-]+|/[\\w.-]+)?",
                         "a package such as jq or jq=1.6*"};
static const Form DNF = {"dnf", "[\\w/@][\\w.+:~^*/()-]*", "a package such as jq or jq-1.6*"};
static const Form CONDA = {"conda", "\\w[^\\n]*", "a package such as numpy or numpy=2.1"};
static const Form CHANNEL = {"conda_channels", "[\\w/][^\\s,|$]*", "a channel's name or URL"};

static gboolean add_all(ImgList *list, const ImgList *written, const Form *form, GError **error)
{
    img_list_each (written, each) {
        g_autofree char *text = g_strstrip(g_strdup(each));
        if (!*text)
            continue;
        if (img_secrets_in_url(text))
            return img_fail(error, IMG_ERROR_INVALID, "%s: " IMG_PASSWORD_IN_URL, form->field);
        if (!img_text_matches(form->pattern, text))
            return img_fail(error, IMG_ERROR_INVALID, "%s: '%.100s' is not %s", form->field, text,
                            form->expected);
        img_list_add_once(list, text);
    }
    return TRUE;
}

static gboolean read_dependencies(const ImgWorkspace *workspace, const char *path,
                                  const ImgYaml *yaml, ImgRequested *requested, GError **error)
{
    const json_t *dependencies = json_object_get(img_yaml_root(yaml), "dependencies");
    if (!json_is_array(dependencies))
        return img_yaml_fail(yaml, dependencies, error, "expected a list under `dependencies`");
    g_autoptr(ImgList) specs = img_list_new();
    g_autofree char *folder = g_path_get_dirname(path);
    img_json_each (dependencies, item) {
        img_list_add(specs, json_string_value(item));
        img_json_each_member (item, key, value) {
            if (img_text_matches("sel\\((linux|unix)\\)", key))
                img_list_add(specs, json_string_value(value));
            else if (!img_text_matches("pip|sel\\(\\w+\\)", key))
                return img_yaml_fail(yaml, value, error,
                                     "dependencies: '%s' is no installer; only `pip` is", key);
        }
        /* conda writes this section to a file beside the environment's, and runs pip there. */
        g_autoptr(ImgList) lines = img_json_to_list(json_object_get(item, "pip"));
        if (!img_requirements_add(workspace, lines, folder, requested, error)) {
            g_prefix_error(error, "%s: ", path);
            return FALSE;
        }
    }
    return add_all(requested->conda, specs, &(Form){path, CONDA.pattern, CONDA.expected}, error);
}

/* Its `name` and `prefix` mean nothing here: there is one environment. */
static gboolean read_environment(const ImgWorkspace *workspace, const char *path,
                                 ImgRequested *requested, GError **error)
{
    img_list_add(requested->paths, path);
    g_autofree char *text = img_workspace_load_text(workspace, path, error);
    if (!text)
        return FALSE;
    g_autoptr(ImgYaml) yaml = img_yaml_parse(text, path, error);
    if (!yaml || !read_dependencies(workspace, path, yaml, requested, error))
        return FALSE;
    img_json_each_member (json_object_get(img_yaml_root(yaml), "variables"), name, value) {
        if (!img_text_matches("[A-Za-z_]\\w*", name) || !json_is_string(value))
            return img_yaml_fail(yaml, value, error, "variables: '%s' is not a name with a value",
                                 name);
        g_autofree char *plain = g_strconcat("$", name, NULL),
                        *braced = g_strconcat("${", name, NULL);
        const char *text = json_string_value(value);
        if (img_text_is(name, "PATH") || strstr(text, plain) || strstr(text, braced))
            return img_yaml_fail(yaml, value, error,
                                 "variables: %s would lose what the image has in it, since values "
                                 "are not expanded; for PATH, use the entry's `path`",
                                 name);
        img_map_set(requested->env, name, text);
    }
    g_autoptr(ImgList) channels =
        img_json_to_list(json_object_get(img_yaml_root(yaml), "channels"));
    return add_all(requested->channels, channels, &(Form){path, CHANNEL.pattern, CHANNEL.expected},
                   error);
}

/* conda-forge comes last, as conda's defaults would, unless it or a mirror of it is named. */
static void add_usual_channel(ImgList *channels)
{
    guint refusal = 0;
    if (g_ptr_array_find_with_equal_func(channels, NO_USUAL_CHANNEL, g_str_equal, &refusal)) {
        g_ptr_array_remove_index(channels, refusal);
        if (channels->len > 0)
            return;
    }
    img_list_each (channels, channel) {
        if (img_text_matches("(.*/)?" USUAL_CHANNEL "/?", channel))
            return;
    }
    img_list_add(channels, USUAL_CHANNEL);
}

static gboolean read_pip(const ImgWorkspace *workspace, const ImgEntry *entry,
                         ImgRequested *requested, GError **error)
{
    if (img_secrets_in_url(entry->pip_index))
        return img_fail(error, IMG_ERROR_INVALID, "pip_index: " IMG_PASSWORD_IN_URL);
    /* It comes first, so that a requirements file may name another, as on pip's command line. */
    g_autofree char *index = entry->pip_index ? g_shell_quote(entry->pip_index) : NULL;
    if (index)
        g_ptr_array_insert(requested->pip.sources, 0, g_strconcat("-i ", index, NULL));
    g_auto(GStrv) plain = img_text_capture("http://(?:[^/]*@)?([\\w.:-]+).*", entry->pip_index);
    if (plain)
        img_list_addf(requested->pip.sources, "--trusted-host %s", plain[0]);
    g_autoptr(ImgList) lines = img_list_new();
    img_list_each (entry->requirements, path) {
        g_autofree char *quoted = g_shell_quote(path);
        if (*path)
            img_list_addf(lines, "-r %s", quoted);
    }
    img_list_extend(lines, entry->pip);
    return img_requirements_add(workspace, lines, ".", requested, error);
}

gboolean img_requested_read(const ImgWorkspace *workspace, const ImgEntry *entry,
                            ImgRequested *requested, GError **error)
{
    *requested = (ImgRequested){img_list_new(),
                                img_list_new(),
                                img_list_new(),
                                img_list_new(),
                                img_map_new(),
                                {img_list_new(), img_list_new(), img_list_new(), img_list_new(),
                                 img_list_new(), img_list_new(), img_fileset_new()},
                                img_list_new()};
    if (!add_all(requested->apt, entry->apt, &APT, error) ||
        !add_all(requested->dnf, entry->dnf, &DNF, error) ||
        !add_all(requested->conda, entry->conda, &CONDA, error) ||
        !add_all(requested->channels, entry->conda_channels, &CHANNEL, error))
        return FALSE;
    if (entry->environment && !read_environment(workspace, entry->environment, requested, error))
        return FALSE;
    if (requested->conda->len > 0 || requested->channels->len > 0)
        add_usual_channel(requested->channels);
    return read_pip(workspace, entry, requested, error);
}

void img_requested_clear(ImgRequested *requested)
{
    ImgList *lists[] = {requested->apt,         requested->dnf,          requested->conda,
                        requested->channels,    requested->pip.plain,    requested->pip.hashed,
                        requested->pip.sources, requested->pip.requests, requested->pip.meaning,
                        requested->pip.logins,  requested->paths};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        img_array_free(lists[i]);
    img_map_free(requested->env);
    img_fileset_free(requested->pip.files);
}

gboolean img_requested_has_pip(const ImgRequested *requested)
{
    return requested->pip.plain->len + requested->pip.hashed->len > 0;
}

const ImgList *img_requested_for_system(const ImgRequested *requested, const ImgSystem *system)
{
    return system->rpm ? requested->dnf : requested->apt;
}
