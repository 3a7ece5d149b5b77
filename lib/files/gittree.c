#include "files/gittree.h"

#include "core/text.h"
#include "files/disk.h"
#include "files/lease.h"

#include <git2/sys/mempack.h>
#include <git2/sys/repository.h>
#include <stdlib.h>

enum { LINK_LIMIT = 40, FIRST_PRIORITY = 1000 };

struct ImgGitTree {
    char *top;
    GPtrArray *sources;
    GHashTable *nodes; /* path -> ImgGitNode; "" is the top. */
};

static void source_free(gpointer data)
{
    ImgGitSource *source = data;
    git_repository_free(source->repository);
    g_free(source->prefix);
    g_free(source);
}

static void node_free(gpointer data)
{
    g_free(((ImgGitNode *)data)->path);
    g_free(data);
}

static const ImgGitNode *add_node(ImgGitTree *tree, const ImgGitSource *source, const char *path,
                                  const git_oid *id, git_filemode_t mode)
{
    ImgGitNode *node = img_new(ImgGitNode, source, g_strdup(path), *id, mode);
    g_hash_table_insert(tree->nodes, node->path, node);
    return node;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_odb, git_odb_free)

/* So that nothing is written to @repository, and what is checked out there has no say. */
static gboolean detach(git_repository *repository)
{
    g_autoptr(git_index) empty = NULL;
    g_autoptr(git_odb) objects = NULL;
    git_odb_backend *memory = NULL;
    return git_index_new(&empty) == 0 && git_repository_set_index(repository, empty) == 0 &&
           git_repository_odb(&objects, repository) == 0 && git_mempack_new(&memory) == 0 &&
           git_odb_add_backend(objects, memory, FIRST_PRIORITY) == 0;
}

/* The top of commit @id as the folder @path; NULL if the repository at @place does not have it. */
static const ImgGitNode *mount(ImgGitTree *tree, const char *place, const git_oid *id,
                               const char *path)
{
    g_autoptr(git_repository) repository = NULL;
    g_autoptr(git_commit) commit = NULL;
    if (git_repository_open_ext(&repository, place,
                                GIT_REPOSITORY_OPEN_NO_SEARCH | GIT_REPOSITORY_OPEN_BARE,
                                NULL) != 0 ||
        git_commit_lookup(&commit, repository, id) != 0 || !detach(repository))
        return NULL;
    ImgGitSource *source =
        img_new(ImgGitSource, g_steal_pointer(&repository), *id, *git_commit_tree_id(commit),
                g_strconcat(path, *path ? "/" : "", NULL));
    g_ptr_array_add(tree->sources, source);
    return add_node(tree, source, path, &source->tree, GIT_FILEMODE_TREE);
}

ImgGitTree *img_gittree_open(const char *folder, const char *revision, GError **error)
{
    g_autoptr(git_repository) repository = img_libgit_open(folder, error);
    if (!repository)
        return NULL;
    g_autoptr(git_commit) commit = img_libgit_commit(repository, revision, error);
    if (!commit)
        return NULL;
    ImgGitTree *tree = img_new(ImgGitTree, g_strdup(img_libgit_top(repository)),
                               g_ptr_array_new_with_free_func(source_free),
                               g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free));
    if (mount(tree, git_repository_path(repository), git_commit_id(commit), ""))
        return tree;
    img_libgit_ok(GIT_ERROR, revision, error);
    img_gittree_free(tree);
    return NULL;
}

void img_gittree_free(ImgGitTree *tree)
{
    if (!tree)
        return;
    g_hash_table_unref(tree->nodes);
    g_ptr_array_unref(tree->sources);
    g_free(tree->top);
    g_free(tree);
}

const char *img_gittree_top(const ImgGitTree *tree)
{
    return tree->top;
}

const git_oid *img_gittree_commit(const ImgGitTree *tree)
{
    return &((const ImgGitSource *)tree->sources->pdata[0])->commit;
}

git_blob *img_gittree_blob(const ImgGitNode *node, GError **error)
{
    git_blob *blob = NULL;
    img_libgit_ok(git_blob_lookup(&blob, node->source->repository, &node->id), node->path, error);
    return blob;
}

/* The name under which git keeps the submodule at @path, whether or not it is checked out. */
static char *find_module_name(const ImgGitSource *source, const char *path)
{
    g_autofree char *spec = g_strconcat(git_oid_tostr_s(&source->commit), ":.gitmodules", NULL);
    g_autoptr(git_object) file = NULL;
    g_autoptr(ImgScratch) scratch = img_scratch_new(NULL);
    if (!scratch || git_revparse_single(&file, source->repository, spec) != 0 ||
        git_object_type(file) != GIT_OBJECT_BLOB)
        return NULL;
    g_autofree char *copy = g_build_filename(scratch->path, "modules", NULL);
    img_disk_write(copy, git_blob_rawcontent((git_blob *)file),
                   (gssize)git_blob_rawsize((git_blob *)file), NULL);
    g_autoptr(ImgSubmodule) submodule = img_gitmodules_find(copy, path + strlen(source->prefix));
    return submodule ? g_strdup(submodule->name) : NULL;
}

static const ImgGitNode *mount_submodule(ImgGitTree *tree, const ImgGitSource *parent,
                                         const char *path, const git_oid *id, GError **error)
{
    g_autofree char *pointer = g_strconcat(tree->top, path, "/.git", NULL);
    if (g_file_test(pointer, G_FILE_TEST_IS_DIR))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "the submodule %s has a .git folder here, which a checkout would add "
                             "to the key; run 'git submodule absorbgitdirs'",
                             path);
    g_autofree char *checkout = g_strconcat(tree->top, path, NULL);
    const ImgGitNode *node = mount(tree, checkout, id, path);
    g_autofree char *name = node ? NULL : find_module_name(parent, path);
    const char *stores[] = {git_repository_path(parent->repository),
                            git_repository_commondir(parent->repository)};
    for (gsize i = 0; name && !node && i < G_N_ELEMENTS(stores); i++) {
        g_autofree char *store = g_build_filename(stores[i], "modules", name, NULL);
        node = mount(tree, store, id, path);
    }
    if (!node)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "the commit %.12s of the submodule %s has not been fetched here",
                             git_oid_tostr_s(id), path);
    return node;
}

const ImgGitNode *img_gittree_child(ImgGitTree *tree, const ImgGitNode *folder, const char *name,
                                    GError **error)
{
    g_autofree char *path = g_strconcat(folder->path, *folder->path ? "/" : "", name, NULL);
    const ImgGitNode *known = g_hash_table_lookup(tree->nodes, path);
    if (known)
        return known;
    g_autoptr(git_tree) entries = NULL;
    if (folder->mode == GIT_FILEMODE_TREE &&
        !img_libgit_ok(git_tree_lookup(&entries, folder->source->repository, &folder->id),
                       folder->path, error))
        return NULL;
    const git_tree_entry *entry = entries ? git_tree_entry_byname(entries, name) : NULL;
    if (!entry)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "the commit has no %s", path);
    if (git_tree_entry_filemode(entry) == GIT_FILEMODE_COMMIT)
        return mount_submodule(tree, folder->source, path, git_tree_entry_id(entry), error);
    return add_node(tree, folder->source, path, git_tree_entry_id(entry),
                    git_tree_entry_filemode(entry));
}

const ImgGitNode *img_gittree_parent(ImgGitTree *tree, const ImgGitNode *node)
{
    if (!*node->path)
        return NULL;
    g_autofree char *path = g_path_get_dirname(node->path);
    return g_hash_table_lookup(tree->nodes, img_text_is(path, ".") ? "" : path);
}

/* Takes the first name off @rest. */
static char *shift_name(GString *rest)
{
    g_string_erase(rest, 0, (gssize)strspn(rest->str, "/"));
    char *name = g_strndup(rest->str, strcspn(rest->str, "/"));
    g_string_erase(rest, 0, (gssize)strlen(name));
    return name;
}

/* Walks the absolute path @rest on this machine's disk until it comes to the work tree. */
static gboolean enter_work_tree(const ImgGitTree *tree, GString *rest)
{
    g_autoptr(GString) walked = g_string_new(NULL), left = g_string_new(rest->str);
    do {
        g_autofree char *name = shift_name(left);
        g_string_append_printf(walked, "/%s", name);
        g_autofree char *real = realpath(walked->str, NULL);
        g_autofree char *folder = g_strconcat(real ? real : "", "/", NULL);
        if (g_str_has_prefix(folder, tree->top)) {
            g_string_printf(rest, "%s%s", folder + strlen(tree->top), left->str);
            return TRUE;
        }
    } while (left->len > 0);
    return FALSE;
}

const ImgGitNode *img_gittree_find(ImgGitTree *tree, const char *path, char **outside,
                                   GError **error)
{
    g_autoptr(GString) rest = g_string_new(path);
    const ImgGitNode *here = NULL; /* NULL while @rest is absolute. */
    for (int jumps = 0; !here || rest->len > 0;) {
        if (jumps > LINK_LIMIT)
            return img_fail_null(error, IMG_ERROR_INVALID, "the links at %s run in a loop", path);
        if (!here && !enter_work_tree(tree, rest)) {
            *outside = g_strdup(rest->str);
            return NULL;
        }
        if (!here)
            here = g_hash_table_lookup(tree->nodes, "");
        g_autofree char *name = shift_name(rest);
        if (!*name || img_text_is(name, "."))
            continue;
        if (img_text_is(name, "..") && *here->path) {
            here = img_gittree_parent(tree, here);
            continue;
        }
        if (img_text_is(name, "..")) {
            g_autofree char *above = g_canonicalize_filename("..", tree->top);
            g_string_prepend(rest, above);
            here = NULL;
            jumps++;
            continue;
        }
        const ImgGitNode *node = img_gittree_child(tree, here, name, error);
        if (!node)
            return NULL;
        if (node->mode != GIT_FILEMODE_LINK) {
            here = node;
            continue;
        }
        g_autoptr(git_blob) target = img_gittree_blob(node, error);
        if (!target)
            return NULL;
        g_string_prepend_len(rest, git_blob_rawcontent(target), (gssize)git_blob_rawsize(target));
        if (*rest->str == '/')
            here = NULL;
        jumps++;
    }
    return here;
}
