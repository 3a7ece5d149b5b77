#include "files/attributes.h"

#include "core/text.h"

#define ATTRIBUTE "[ \\t\\r]++[-!]?[\\w.][\\w.-]*+(?:=[^ \\t\\r]*+)?"

enum { LINE_LIMIT = 2048 };

/* libgit2 obeys lines that git passes over: one with a comment at its end, a negated pattern, or a
 * byte order mark. And it knows no quotes. */
static void append_as_git_reads(GString *rules, const char *line)
{
    g_auto(GStrv) parts = img_text_capture(
        "[ \\t\\r]*+(?:\"((?:[^\"\\\\]|\\\\.)*+)\"|([^#\\s]\\S*+))((?:" ATTRIBUTE ")++)[ \\t\\r]*",
        line);
    if (!parts || strlen(line) >= LINE_LIMIT || g_str_has_prefix(line, "\xEF\xBB\xBF"))
        return;
    g_autofree char *unquoted = g_strcompress(parts[0]);
    g_autoptr(GString) pattern = g_string_new(img_text_or(unquoted, parts[1]));
    g_string_replace(pattern, " ", "[[:space:]]", 0);
    /* A folder's pattern says nothing of the files in it. */
    if (*pattern->str != '!' && !g_str_has_suffix(pattern->str, "/"))
        g_string_append_printf(rules, "%s%s\n", pattern->str, parts[2]);
}

static gboolean add_rules(const ImgGitNode *file, git_index *index, GError **error)
{
    const char *path = file->path + strlen(file->source->prefix);
    if (file->mode == GIT_FILEMODE_LINK || file->mode == GIT_FILEMODE_TREE ||
        git_index_get_bypath(index, path, 0))
        return TRUE;
    g_autoptr(git_blob) blob = img_gittree_blob(file, error);
    if (!blob)
        return FALSE;
    g_autofree char *text = g_strndup(git_blob_rawcontent(blob), git_blob_rawsize(blob));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) rules = g_string_new(NULL);
    for (char **line = lines; *line; line++)
        append_as_git_reads(rules, *line);
    git_index_entry entry = {.mode = GIT_FILEMODE_BLOB, .path = path};
    return img_libgit_ok(git_index_add_from_buffer(index, &entry, rules->str, rules->len),
                         file->path, error);
}

/* Puts the .gitattributes files above @node in its repository's index, where libgit2 looks. */
static gboolean load_rules(ImgGitTree *tree, const ImgGitNode *node, GError **error)
{
    g_autoptr(git_index) index = NULL;
    if (!img_libgit_ok(git_repository_index(&index, node->source->repository), node->path, error))
        return FALSE;
    for (const ImgGitNode *folder = img_gittree_parent(tree, node);
         folder && folder->source == node->source; folder = img_gittree_parent(tree, folder)) {
        const ImgGitNode *file = img_gittree_child(tree, folder, ".gitattributes", NULL);
        if (file && !add_rules(file, index, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_attributes(const ImgGitNode *node, const char *path, const git_blob *blob,
                                 GError **error)
{
    const char *names[] = {"filter", "working-tree-encoding", "ident"}, *values[3];
    if (!img_libgit_ok(git_attr_get_many(values, node->source->repository, 0, path,
                                         G_N_ELEMENTS(names), names),
                       node->path, error))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        gboolean expands = GIT_ATTR_IS_TRUE(values[i]) &&
                           memmem(git_blob_rawcontent(blob), git_blob_rawsize(blob), "$Id", 3);
        if (GIT_ATTR_HAS_VALUE(values[i]) || expands)
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s has the git attribute '%s', which only a real checkout applies",
                            node->path, names[i]);
    }
    return TRUE;
}

gboolean img_attributes_apply(ImgGitTree *tree, const ImgGitNode *node, git_buf *content,
                              GError **error)
{
    const char *path = node->path + strlen(node->source->prefix);
    g_autoptr(git_blob) blob = img_gittree_blob(node, error);
    if (!blob || !load_rules(tree, node, error) || !check_attributes(node, path, blob, error))
        return FALSE;
    git_blob_filter_options options = {.version = GIT_BLOB_FILTER_OPTIONS_VERSION};
    return img_libgit_ok(git_blob_filter(content, blob, path, &options), node->path, error);
}
