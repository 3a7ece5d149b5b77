#include "config/requirements.h"

#include "config/userfiles.h"
#include "core/canonical.h"
#include "core/secrets.h"
#include "core/text.h"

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
    g_autofree char *joined = g_build_filename("/workspace", folder, written, NULL);
    g_autofree char *whole = g_canonicalize_filename(joined, NULL);
    g_auto(GStrv) inner = img_text_capture("/workspace(?:/(.*))?", whole);
    if (*written == '/' || !inner)
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' leads out of the workspace", written);
    const char *path = img_text_or(inner[0], ".");
    img_list_add_once(reader->requested->paths, path);
    return g_strdup(path);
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
    if (!text)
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

gboolean img_requirements_add(const ImgWorkspace *workspace, const ImgList *lines,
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
