#include "files/revision.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/fileset.h"
#include "files/gittree.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { ENTRY_LIMIT = 2000000, DEPTH_LIMIT = 256 };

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

/* Fills @content, which must be zeroed, with the file at @node. Only line ends are converted; what
 * takes a program, or differs between git and libgit2, is refused. */
static gboolean apply_attributes(ImgGitTree *tree, const ImgGitNode *node, git_buf *content,
                                 GError **error)
{
    const char *path = node->path + strlen(node->source->prefix);
    g_autoptr(git_blob) blob = img_gittree_blob(node, error);
    if (!blob || !load_rules(tree, node, error) || !check_attributes(node, path, blob, error))
        return FALSE;
    git_blob_filter_options options = {.version = GIT_BLOB_FILTER_OPTIONS_VERSION};
    return img_libgit_ok(git_blob_filter(content, blob, path, &options), node->path, error);
}

struct ImgRevision {
    ImgGitTree *tree;
    char *folder;
};

typedef struct {
    ImgGitTree *tree;
    ImgExportKind kind;
    GHashTable *gaps;  /* Either this, and files are written, */
    GPtrArray *places; /* or this, and links are only traced. */
    GPtrArray *above;  /* The folders that the walk is in. */
    guint entries;
} Walk;

ImgRevision *img_revision_open(const char *folder, const char *name, GError **error)
{
    ImgGitTree *tree = img_gittree_open(folder, name, error);
    if (!tree)
        return NULL;
    return img_new(ImgRevision, tree, realpath(folder, NULL));
}

void img_revision_free(ImgRevision *revision)
{
    if (!revision)
        return;
    img_gittree_free(revision->tree);
    free(revision->folder);
    g_free(revision);
}

char *img_revision_commit(const ImgRevision *revision)
{
    return g_strdup(git_oid_tostr_s(img_gittree_commit(revision->tree)));
}

static char *place_of(ImgGitTree *tree, const char *path)
{
    return g_canonicalize_filename(path, img_gittree_top(tree));
}

gboolean img_revision_is_linked(ImgRevision *revision, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, revision->folder), *outside = NULL;
    const ImgGitNode *node = img_gittree_find(revision->tree, whole, &outside, NULL);
    g_autofree char *real = node ? place_of(revision->tree, node->path) : NULL;
    return outside || (real && !img_text_is(real, whole));
}

static gboolean write_link(const ImgGitNode *node, const char *target, GError **error)
{
    g_autoptr(git_blob) blob = img_gittree_blob(node, error);
    if (!blob)
        return FALSE;
    g_autofree char *text = g_strndup(git_blob_rawcontent(blob), git_blob_rawsize(blob));
    return img_disk_link(text, target, error);
}

static gboolean write_file(ImgGitTree *tree, const ImgGitNode *node, const char *target,
                           GError **error)
{
    if (node->mode == GIT_FILEMODE_LINK)
        return write_link(node, target, error);
    g_auto(git_buf) content = {0};
    if (!apply_attributes(tree, node, &content, error) ||
        !img_disk_write(target, content.size ? content.ptr : "", (gssize)content.size, error))
        return FALSE;
    if (chmod(target, node->mode & 0777) != 0)
        return img_disk_fail(error, "write", target);
    return TRUE;
}

/* What git lacks is a gap. What the disk refuses, in GLib's domain, is a failure. */
static gboolean note_gap(const Walk *walk, const char *target, const GError *cause, GError **error)
{
    if (cause->domain != IMG_ERROR) {
        g_propagate_error(error, g_error_copy(cause));
        return FALSE;
    }
    if (walk->gaps)
        g_hash_table_replace(walk->gaps, g_strdup(target), g_strdup(cause->message));
    return TRUE;
}

static gboolean visit(Walk *walk, const ImgGitNode *node, const char *target, GError **error);

static gboolean follow(Walk *walk, const char *place, const char *target, GError **error)
{
    g_autofree char *outside = NULL;
    g_autoptr(GError) cause = NULL;
    const ImgGitNode *node = img_gittree_find(walk->tree, place, &outside, &cause);
    if (outside && !walk->gaps)
        return TRUE;
    if (outside)
        return img_disk_link(outside, target, error);
    if (!node)
        return img_pass_on(error, cause);
    /* Of a file in a submodule, the outer repository knows only the submodule. */
    if (walk->places)
        g_ptr_array_add(walk->places,
                        place_of(walk->tree, img_text_or(node->source->prefix, node->path)));
    return visit(walk, node, target, error);
}

static gboolean visit_entry(Walk *walk, const ImgGitNode *folder, const git_tree_entry *entry,
                            const char *target, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const ImgGitNode *node =
        img_gittree_child(walk->tree, folder, git_tree_entry_name(entry), &cause);
    if (node && visit(walk, node, target, &cause))
        return TRUE;
    if (!note_gap(walk, target, cause, error))
        return FALSE;
    /* A stand-in, so that whoever reads the folder comes upon the gap. */
    if (!walk->gaps || g_file_test(target, G_FILE_TEST_IS_DIR))
        return TRUE;
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
        return img_disk_write(target, "", 0, error);
    return img_disk_make_folder(target, error);
}

static gboolean visit_folder(Walk *walk, const ImgGitNode *node, const char *target, GError **error)
{
    g_autoptr(git_tree) entries = NULL;
    if (!img_libgit_ok(git_tree_lookup(&entries, node->source->repository, &node->id), node->path,
                       error))
        return FALSE;
    if (walk->gaps && !img_disk_make_folder(target, error))
        return FALSE;
    for (size_t i = 0; i < git_tree_entrycount(entries); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(entries, i);
        const char *name = git_tree_entry_name(entry);
        if (img_text_matches("\\.\\.?|.*/.*", name)) /* Git itself would not check it out. */
            continue;
        if (walk->kind == IMG_EXPORT_SOURCES && !img_fileset_is_source(name))
            continue;
        if (++walk->entries > ENTRY_LIMIT)
            return img_fail(error, IMG_ERROR_INVALID, "it has over %d files", ENTRY_LIMIT);
        g_autofree char *inner = g_build_filename(target, name, NULL);
        if (!visit_entry(walk, node, entry, inner, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean visit(Walk *walk, const ImgGitNode *node, const char *target, GError **error)
{
    if (node->mode == GIT_FILEMODE_LINK && walk->kind == IMG_EXPORT_SOURCES) {
        g_autofree char *place = place_of(walk->tree, node->path);
        return follow(walk, place, target, error);
    }
    if (node->mode != GIT_FILEMODE_TREE && !walk->gaps)
        return TRUE;
    if (node->mode != GIT_FILEMODE_TREE)
        return write_file(walk->tree, node, target, error);
    if (g_ptr_array_find(walk->above, node, NULL) || walk->above->len > DEPTH_LIMIT)
        return img_fail(error, IMG_ERROR_INVALID, "the folders under %s have no end", node->path);
    g_ptr_array_add(walk->above, (gpointer)node);
    gboolean visited = visit_folder(walk, node, target, error);
    g_ptr_array_remove_index(walk->above, walk->above->len - 1);
    return visited;
}

static gboolean start_walk(ImgRevision *revision, const char *path, Walk walk, const char *target,
                           GError **error)
{
    g_autoptr(GPtrArray) above = g_ptr_array_new();
    walk.above = above;
    g_autofree char *place = g_canonicalize_filename(path, revision->folder);
    g_autoptr(GError) cause = NULL;
    if (follow(&walk, place, target, &cause) || img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return TRUE;
    return note_gap(&walk, target, cause, error);
}

gboolean img_revision_export(ImgRevision *revision, const char *path, ImgExportKind kind,
                             const char *target, GHashTable *gaps, GError **error)
{
    return start_walk(revision, path, (Walk){revision->tree, kind, .gaps = gaps}, target, error);
}

void img_revision_trace_links(ImgRevision *revision, const char *path, GPtrArray *places)
{
    start_walk(revision, path, (Walk){revision->tree, IMG_EXPORT_SOURCES, .places = places}, path,
               NULL);
}
