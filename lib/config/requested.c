#include "config/requested.h"

#include "config/sources.h"
#include "config/userfiles.h"
#include "config/yaml.h"
#include "core/canonical.h"
#include "core/secrets.h"
#include "core/text.h"

#define USUAL_CHANNEL "conda-forge"
#define NO_USUAL_CHANNEL "nodefaults"

#define IMG_PASSWORD_IN_URL                                                                        \
    "a URL has a password in it, which would reach the image; give the login as `secrets: "        \
    "{netrc: {file: ~/.netrc}}`"

#define NAME "\\w[\\w.-]*(?:\\[[^]]*\\])?"

typedef struct {
    const ImgWorkspace *workspace;
    ImgRequested *requested;
    ImgList *within; /* The files that are being read. */
    gboolean has_hashes;
    gboolean only_constrains;
} Reader;

static char *read_line(Reader *reader, const char *line, const char *folder, GError **error);

/* Without comments, and joined where they end with a backslash. */
static ImgList *logical_lines(const char *text)
{
    ImgList *lines = img_list_new();
    g_autoptr(GString) joined = g_string_new(NULL);
    g_auto(GStrv) physical = g_strsplit(text, "\n", -1);
    for (char **each = physical; *each; each++) {
        g_strchomp(*each);
        gboolean goes_on =
            g_str_has_suffix(*each, "\\") && each[1] && !img_text_matches("\\s*#.*", *each);
        g_string_append_len(joined, *each, (gssize)strlen(*each) - goes_on);
        if (goes_on)
            continue;
        g_auto(GStrv) parts = img_text_capture("\\s*(.*?)\\s*(?:(?<!\\S)#.*)?", joined->str);
        img_list_add(lines, img_text_or(parts[0], NULL));
        g_string_truncate(joined, 0);
    }
    return lines;
}

/* @written, which starts at @folder, as a path from the workspace. */
static char *locate(const Reader *reader, const char *folder, const char *written, GError **error)
{
    char *path = img_workspace_locate(folder, written, error);
    img_list_add_once(reader->requested->paths, path);
    return path;
}

/* A wheel, a folder of them, or a project. */
static char *add_local(const Reader *reader, const char *folder, const char *written,
                       GError **error)
{
    g_autofree char *path = locate(reader, folder, written, error);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    if (!path || !img_workspace_add_path(reader->workspace, files, path, path, error))
        return NULL;
    img_fileset_add_all(reader->requested->pip.files, files);
    g_autoptr(ImgMap) ids = img_fileset_ids(files);
    g_ptr_array_add(reader->requested->pip.meaning, img_canonical("%m", ids));
    return g_steal_pointer(&path);
}

static gboolean read_file(Reader *reader, const char *path, GError **error)
{
    if (img_list_has(reader->within, path))
        return img_fail(error, IMG_ERROR_INVALID, "%s includes itself", path);
    g_autofree char *text = img_workspace_load_text(reader->workspace, path, error);
    const ImgFormat *format = NULL;
    if (!text || !img_format_find(NULL, path, text, &format, error))
        return FALSE;
    /* pip gets the lines alone, so that comments and stray spaces are in no key. */
    g_autoptr(ImgList) lines = logical_lines(text);
    g_autofree char *bare = img_list_to_lines(lines);
    img_fileset_add_text(reader->requested->pip.files, path, bare);

    img_list_add(reader->within, path);
    g_autofree char *folder = g_path_get_dirname(path);
    img_list_each (lines, line) {
        g_autofree char *read = read_line(reader, line, folder, error);
        if (!read) {
            g_prefix_error(error, "%s: ", path);
            return FALSE;
        }
    }
    g_ptr_array_remove_index(reader->within, reader->within->len - 1);
    return TRUE;
}

static char *read_include(Reader *reader, gboolean constrains, const char *written,
                          const char *folder, GError **error)
{
    g_autofree char *path = locate(reader, folder, written, error);
    gboolean before = reader->only_constrains;
    reader->only_constrains = constrains;
    if (!path || !read_file(reader, path, error))
        return NULL;
    reader->only_constrains = before;
    g_autofree char *quoted = g_shell_quote(path);
    return g_strconcat(constrains ? "-c " : "-r ", quoted, NULL);
}

/* One option, whose @value may be NULL. Returns it as read_line() does. */
static char *read_option(Reader *reader, const char *name, const char *value, const char *folder,
                         GError **error)
{
    if (value && img_text_matches("-e|--editable", name))
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "'%s %s' would point at sources that the image does not keep; leave out the -e", name,
            value);
    gboolean is_local = value && !strstr(value, "://");
    if (is_local && img_text_matches("-[rc]|--requirement|--constraint", name))
        return read_include(reader, img_text_matches("-c|--constraint", name), value, folder,
                            error);

    g_autofree char *path = NULL;
    if (is_local && *value != '/' && img_text_matches("-f|--find-links", name)) {
        path = add_local(reader, folder, value, error);
        if (!path)
            return NULL;
    }
    g_autofree char *quoted = value ? g_shell_quote(path ? path : value) : NULL;
    char *read = g_strjoin(" ", name, quoted, NULL);
    gboolean is_source =
        img_text_matches("-[if]|--(extra-index-url|index-url|find-links|trusted-host)", name);
    img_list_add_once(is_source ? reader->requested->pip.sources : reader->requested->pip.meaning,
                      read);
    return read;
}

/* A line may have several. */
static char *read_options(Reader *reader, const char *line, const char *folder, GError **error)
{
    g_auto(GStrv) words = NULL;
    if (!g_shell_parse_argv(line, NULL, &words, NULL))
        return img_fail_null(error, IMG_ERROR_INVALID, "'%.100s' has a quote that does not end",
                             line);
    g_autoptr(ImgList) options = img_list_new();
    for (char **word = words; *word; word++) {
        g_auto(GStrv) joined = img_text_capture("(?|(--[\\w-]+)=|(-\\w))(.+)", *word);
        const char *name = joined ? joined[0] : *word, *value = joined ? joined[1] : NULL;
        if (!joined && word[1] && *word[1] != '-')
            value = *++word;
        char *read = read_option(reader, name, value, folder, error);
        if (!read)
            return NULL;
        g_ptr_array_add(options, read);
    }
    return img_list_join(options, " ");
}

static void add_request(const Reader *reader, const char *line)
{
    g_auto(GStrv) bare = img_text_capture("(.*?)(?:\\s+--\\w.*)?", line);
    g_auto(GStrv) direct = img_text_capture("(" NAME ")\\s*@\\s*\\S+(\\s+;.*)?\\s*", bare[0]);
    g_auto(GStrv) egg = img_text_capture("\\S+[#&]egg=(" NAME ")\\S*(\\s+;.*)?", bare[0]);
    char **named = direct ? direct : egg;
    if (named)
        img_list_addf(reader->requested->pip.requests, "%s%s", named[0], named[1]);
    else if (!strchr(bare[0], '/'))
        img_list_add(reader->requested->pip.requests, bare[0]);
}

/* Returns the line as it would be written at the top of the workspace. */
static char *read_line(Reader *reader, const char *line, const char *folder, GError **error)
{
    if (img_secrets_in_url(line))
        return img_fail_null(error, IMG_ERROR_INVALID, IMG_PASSWORD_IN_URL);
    if (*line == '-')
        return read_options(reader, line, folder, error);

    g_auto(GStrv) login = img_text_capture(".*?(\\w+://[^\\s/]+@[^\\s/]+).*", line);
    img_list_add_once(reader->requested->pip.logins, login ? login[0] : NULL);

    reader->has_hashes |= strstr(line, "--hash") != NULL;
    img_list_addf(reader->requested->pip.meaning, "%s%s", reader->only_constrains ? "-c " : "",
                  line);
    g_auto(GStrv) local =
        img_text_capture("(?:" NAME "\\s*@\\s*file:(?!/))?(\\.[^\\s;\\[]*|\\w[\\w.+-]*/"
                         "[^\\s;\\[]*|[\\w.+-]+\\.(?:whl|zip|tar\\.gz))([\\s;\\[].*)?",
                         line);
    if (!local) {
        if (!reader->only_constrains)
            add_request(reader, line);
        return g_strdup(line);
    }
    /* pip takes such a path from where it runs, and not from the file that has it. */
    g_autofree char *path =
        add_local(reader, reader->within->len > 0 ? "." : folder, local[0], error);
    return path ? g_strconcat("./", path, local[1], NULL) : NULL;
}

/* Adds @lines to @requested, as if they were a requirements file in the workspace's @folder. */
static gboolean add_requirements(const ImgWorkspace *workspace, const ImgList *lines,
                                 const char *folder, ImgRequested *requested, GError **error)
{
    if (img_count(lines) == 0)
        return TRUE;
    g_autofree char *text = img_list_join(lines, "\n");
    g_autoptr(ImgList) logical = logical_lines(text), within = img_list_new();
    img_list_each (logical, line) {
        Reader reader = {workspace, requested, within, FALSE, FALSE};
        char *read = read_line(&reader, line, folder, error);
        if (!read)
            return FALSE;
        g_ptr_array_add(reader.has_hashes ? requested->pip.hashed : requested->pip.plain, read);
    }
    return TRUE;
}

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
        if (!add_requirements(workspace, lines, folder, requested, error)) {
            g_prefix_error(error, "%s: ", path);
            return FALSE;
        }
    }
    img_list_extend(requested->of_environment, specs);
    return add_all(requested->conda, specs, &(Form){path, CONDA.pattern, CONDA.expected}, error);
}

/* Its `name` and `prefix` mean nothing here: there is one environment. */
static gboolean read_environment(const ImgWorkspace *workspace, const char *path,
                                 ImgRequested *requested, GError **error)
{
    g_autofree char *text = img_workspace_load_text(workspace, path, error);
    g_autoptr(ImgYaml) yaml = text ? img_yaml_parse(text, path, error) : NULL;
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

static gboolean add_source(const ImgWorkspace *workspace, const char *path, ImgRequested *requested,
                           GError **error)
{
    img_list_add_once(requested->paths, path);
    return img_sources_add(workspace, requested->sources, path, error);
}

/* Reads @written into *@project if it is a project file, and else only sets *@is_plain. */
static gboolean read_project(const ImgWorkspace *workspace, const char *field,
                             const ImgPackageFile *written, ImgRequested *requested,
                             ImgProject **project, gboolean *is_plain, GError **error)
{
    g_autofree char *path = img_workspace_locate(".", written->file, error);
    img_list_add_once(requested->paths, path);
    g_autofree char *text = path ? img_workspace_load_text(workspace, path, error) : NULL;
    const ImgFormat *format = NULL;
    if (!text || !img_format_find(field, path, text, &format, error))
        return FALSE;
    *is_plain = !format;
    if ((!format || format == &IMG_FORMAT_EXPLICIT) &&
        (written->extras || written->groups || written->name))
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s: %s has no extras, groups or environments to choose from", field, path);
    if (!format)
        return TRUE;
    g_autoptr(ImgProject) read = img_project_read(workspace, format, written, path, text, error);
    if (!read)
        return FALSE;
    const ImgProject *other = img_requested_pip_project(requested);
    if (other)
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s and %s would each choose pip's packages; name one of them", other->path,
                        path);
    *project = g_steal_pointer(&read);
    img_list_extend(requested->paths, (*project)->paths);
    img_list_each ((*project)->sources, source) {
        if (!add_source(workspace, source, requested, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_conda(const ImgWorkspace *workspace, const ImgEntry *entry,
                           ImgRequested *requested, GError **error)
{
    const ImgPackageFile *file = entry->environment;
    gboolean is_plain = FALSE;
    if (file && !read_project(workspace, IMG_FIELD_ENVIRONMENT, file, requested,
                              &requested->for_conda, &is_plain, error))
        return FALSE;
    if (file && is_plain && !read_environment(workspace, file->file, requested, error))
        return FALSE;
    if (requested->for_conda && requested->conda->len > 0)
        return img_fail(error, IMG_ERROR_INVALID,
                        "conda: %s has all of conda's packages; add %s to its project",
                        requested->for_conda->path, (const char *)requested->conda->pdata[0]);
    if (requested->conda->len > 0 || requested->channels->len > 0 || requested->for_conda)
        add_usual_channel(requested->channels);
    return TRUE;
}

static gboolean add_compile(const ImgWorkspace *workspace, const char *line,
                            ImgRequested *requested, GError **error)
{
    if (img_secrets_in_url(line))
        return img_fail(error, IMG_ERROR_INVALID, IMG_PASSWORD_IN_URL);
    if (img_text_matches("-.*|.*\\.whl([#?].*)?", line))
        return img_fail(error, IMG_ERROR_INVALID,
                        "'%.100s' is no requirement, git+ URL, source archive or folder", line);
    g_auto(GStrv) local = img_text_capture(
        "(?!.*://)(\\.[^\\[]*|[^\\[@<>=;]*(?:/[^\\[]*|\\.tar\\.gz|\\.zip))(\\[.*])?", line);
    if (!local) {
        img_list_add_once(requested->compile, line);
        return TRUE;
    }
    g_autofree char *path = img_workspace_locate(".", local[0], error);
    if (!path || !add_source(workspace, path, requested, error))
        return FALSE;
    img_list_addf(requested->compile, "./%s%s", path, local[1]);
    return TRUE;
}

static gboolean read_compile(const ImgWorkspace *workspace, const ImgEntry *entry,
                             ImgRequested *requested, GError **error)
{
    img_list_each (entry->compile, written) {
        g_autofree char *line = g_strstrip(g_strdup(written));
        if (*line && !add_compile(workspace, line, requested, error)) {
            g_prefix_error(error, "compile: ");
            return FALSE;
        }
    }
    return TRUE;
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
    img_foreach (const ImgPackageFile *, file, entry->requirements) {
        gboolean is_plain = FALSE;
        if (!read_project(workspace, IMG_FIELD_REQUIREMENTS, file, requested, &requested->for_pip,
                          &is_plain, error))
            return FALSE;
        g_autofree char *quoted = g_shell_quote(file->file);
        if (is_plain)
            img_list_addf(lines, "-r %s", quoted);
    }
    img_list_extend(lines, entry->pip);
    return add_requirements(workspace, lines, ".", requested, error);
}

gboolean img_requested_read(const ImgWorkspace *workspace, const ImgEntry *entry,
                            ImgRequested *requested, GError **error)
{
    *requested =
        (ImgRequested){.apt = img_list_new(),
                       .dnf = img_list_new(),
                       .conda = img_list_new(),
                       .channels = img_list_new(),
                       .of_environment = img_list_new(),
                       .env = img_map_new(),
                       .compile = img_list_new(),
                       .sources = img_fileset_new(),
                       .pip = {img_list_new(), img_list_new(), img_list_new(), img_list_new(),
                               img_list_new(), img_list_new(), img_fileset_new()},
                       .paths = img_list_new()};
    if (!add_all(requested->apt, entry->apt, &APT, error) ||
        !add_all(requested->dnf, entry->dnf, &DNF, error) ||
        !add_all(requested->conda, entry->conda, &CONDA, error) ||
        !add_all(requested->channels, entry->conda_channels, &CHANNEL, error))
        return FALSE;
    return read_conda(workspace, entry, requested, error) &&
           read_pip(workspace, entry, requested, error) &&
           read_compile(workspace, entry, requested, error);
}

void img_requested_clear(ImgRequested *requested)
{
    ImgList *lists[] = {requested->apt,         requested->dnf,          requested->conda,
                        requested->channels,    requested->pip.plain,    requested->pip.hashed,
                        requested->pip.sources, requested->pip.requests, requested->pip.meaning,
                        requested->pip.logins,  requested->paths,        requested->of_environment,
                        requested->compile};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        img_array_free(lists[i]);
    img_map_free(requested->env);
    img_project_free(requested->for_conda);
    img_project_free(requested->for_pip);
    img_fileset_free(requested->sources);
    img_fileset_free(requested->pip.files);
}

gboolean img_requested_has_pip(const ImgRequested *requested)
{
    return requested->pip.plain->len + requested->pip.hashed->len + requested->compile->len > 0 ||
           img_requested_pip_project(requested);
}

const ImgProject *img_requested_pip_project(const ImgRequested *requested)
{
    const ImgProject *for_conda = requested->for_conda;
    return for_conda && for_conda->has_pip ? for_conda : requested->for_pip;
}

const ImgList *img_requested_for_system(const ImgRequested *requested, const ImgSystem *system)
{
    return system->rpm ? requested->dnf : requested->apt;
}
