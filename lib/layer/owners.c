#include "layer/owners.h"

#include "core/digest.h"
#include "core/json.h"
#include "core/text.h"
#include "layer/bytecode.h"

#define DPKG_INFO "var/lib/dpkg/info/"
#define DPKG_STATUS "var/lib/dpkg/status"
#define APT_HISTORY "var/log/apt/history.log"
#define UPGRADED "usr/share/imgctl/upgraded" /* See upgrade_base in images/runtime/packages. */

static gboolean is_dpkg_list(const char *path)
{
    return g_str_has_prefix(path, DPKG_INFO) && g_str_has_suffix(path, ".list");
}

static gboolean is_pip_record(const char *path)
{
    return g_str_has_suffix(path, ".dist-info/RECORD");
}

char *img_owners_conda_prefix(const char *path)
{
    const char *folder = g_strrstr(path, "/conda-meta/");
    if (!folder || !g_str_has_suffix(path, ".json") || strchr(folder + strlen("/conda-meta/"), '/'))
        return NULL;
    return g_strndup(path, folder - path);
}

gboolean img_owners_is_record(const char *path)
{
    g_autofree char *prefix = img_owners_conda_prefix(path);
    return prefix || is_dpkg_list(path) || is_pip_record(path) || img_text_is(path, DPKG_STATUS) ||
           img_text_is(path, UPGRADED);
}

static ImgList *load_lines(const ImgNode *node, GError **error)
{
    g_autoptr(GBytes) bytes = img_filetree_load(node, error);
    return bytes ? img_list_split(g_bytes_get_data(bytes, NULL), "\r\n") : NULL;
}

/* @hashes is a file that has a hash of each of the package's. */
static gboolean note_build(ImgOwner *owner, const ImgNode *hashes, GError **error)
{
    g_autoptr(GBytes) bytes = img_filetree_load(hashes, error);
    if (!bytes)
        return FALSE;
    g_free(owner->build);
    owner->build = img_digest_of_bytes(bytes);
    return TRUE;
}

/* @name may lead out of @folder. */
static gboolean claim(ImgFileTree *tree, const char *folder, const char *name,
                      const ImgOwner *owner)
{
    g_autofree char *joined = g_strconcat("/", folder, "/", name, NULL);
    g_autofree char *path = g_canonicalize_filename(joined, "/");
    return img_filetree_claim(tree, path + strspn(path, "/"), owner);
}

/* A package may know /usr/bin and /usr/lib by the links /bin and /lib. */
static gboolean claim_for_system(ImgFileTree *tree, const char *file, const ImgOwner *owner)
{
    return claim(tree, "", file, owner) || claim(tree, "usr", file, owner);
}

gboolean img_owners_need_rpm(const ImgFileTree *tree)
{
    return img_filetree_find(tree, "var/lib/rpm") ||
           img_filetree_find(tree, "usr/lib/sysimage/rpm");
}

/* The base's transactions, whose packages have no file in the tree, are not counted. Nor is its
 * upgrade. */
void img_owners_add_rpms(ImgFileTree *tree, const char *list)
{
    g_autoptr(ImgList) upgraded = load_lines(img_filetree_find(tree, UPGRADED), NULL);
    g_autoptr(ImgMap) by_transaction = img_map_new_of(img_array_free);
    g_autoptr(ImgList) lines = img_list_split(list, "\n");
    g_autofree char *transaction = NULL;
    ImgOwner *owner = NULL;
    img_list_each (lines, line) {
        g_auto(GStrv) head = *line == '/' ? NULL : img_text_capture("([0-9]+) (\\S+) (\\S+)", line);
        if (head) {
            img_text_assign(&transaction, head[0]);
            owner = img_filetree_add_owner(tree, "rpm", head[1], head[2], "");
            if (img_list_has(upgraded, head[1])) {
                owner->batch = IMG_BATCH_UPGRADES;
                g_clear_pointer(&transaction, g_free);
            }
        } else if (owner && claim_for_system(tree, line, owner) && transaction) {
            g_ptr_array_add(img_map_array(by_transaction, transaction), owner);
            g_clear_pointer(&transaction, g_free);
        }
    }
    g_autoptr(GPtrArray) in_order = img_map_sorted(by_transaction);
    img_foreach (const ImgPair *, pair, in_order) {
        img_foreach (ImgOwner *, each, pair->item)
            each->batch = pair_index;
    }
}

/* name -> ImgOwner, for each package in dpkg's status. */
static ImgMap *add_debs(ImgFileTree *tree, GError **error)
{
    g_autoptr(ImgList) lines = load_lines(img_filetree_find(tree, DPKG_STATUS), error);
    if (!lines)
        return NULL;
    ImgMap *debs = img_map_new_of(NULL);
    const char *name = NULL;
    img_list_each (lines, line) {
        if (g_str_has_prefix(line, "Package: "))
            name = line + strlen("Package: ");
        else if (name && g_str_has_prefix(line, "Version: "))
            img_map_put(debs, name,
                        img_filetree_add_owner(tree, "deb", name, line + strlen("Version: "), ""));
    }
    return debs;
}

/* A run is logged as "Install: a:amd64 (1.0), b:amd64 (2.0, automatic)". The base's runs, whose
 * packages have no list in the tree, are not counted, so that the base changes no number. */
static gboolean number_batches(const ImgFileTree *tree, const ImgMap *debs, ImgMap *present,
                               GError **error)
{
    g_autoptr(ImgList) lines = load_lines(img_filetree_find(tree, APT_HISTORY), error);
    g_autoptr(ImgList) upgraded =
        lines ? load_lines(img_filetree_find(tree, UPGRADED), error) : NULL;
    img_list_each (upgraded, name) {
        if (img_map_remove(present, name))
            ((ImgOwner *)img_map_find(debs, name))->batch = IMG_BATCH_UPGRADES;
    }
    guint batch = 0;
    img_list_each (lines, line) {
        if (!g_str_has_prefix(line, "Install: "))
            continue;
        g_autoptr(ImgList) words = img_list_split(line, " ");
        gboolean counts = FALSE;
        img_foreach (char *, word, words) {
            *strchrnul(word, ':') = '\0';
            if (!img_map_find(present, word))
                continue;
            ((ImgOwner *)img_map_find(debs, word))->batch = batch;
            counts = TRUE;
        }
        batch += counts;
    }
    return upgraded != NULL;
}

/* From <name>[:<architecture>].<suffix>. */
static ImgOwner *owner_of_info(const ImgMap *debs, const char *path)
{
    if (!g_str_has_prefix(path, DPKG_INFO))
        return NULL;
    g_autofree char *name = g_strdup(path + strlen(DPKG_INFO));
    char *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    *strchrnul(name, ':') = '\0';
    return img_map_find(debs, name);
}

static gboolean claim_for_debs(ImgFileTree *tree, const GPtrArray *nodes, GError **error)
{
    g_autoptr(ImgMap) debs = add_debs(tree, error), present = img_map_new();
    if (!debs)
        return FALSE;
    img_foreach (const ImgNode *, node, nodes) {
        ImgOwner *owner = owner_of_info(debs, node->path);
        if (!owner || !img_filetree_claim(tree, node->path, owner))
            continue;
        if (g_str_has_suffix(node->path, ".md5sums") && !note_build(owner, node, error))
            return FALSE;
        if (!is_dpkg_list(node->path))
            continue;
        owner->installed_at = node->mtime;
        img_map_set(present, owner->name, "");
        g_autoptr(ImgList) files = load_lines(node, error);
        if (!files)
            return FALSE;
        img_list_each (files, file) {
            claim_for_system(tree, file, owner);
        }
    }
    return number_batches(tree, debs, present, error);
}

static gboolean claim_for_conda(ImgFileTree *tree, const ImgNode *record, GError **error)
{
    g_autofree char *prefix = img_owners_conda_prefix(record->path);
    if (!prefix)
        return TRUE;
    g_autoptr(GBytes) bytes = img_filetree_load(record, error);
    if (!bytes)
        return FALSE;
    g_autoptr(json_t) package = img_json_parse(bytes, record->path, IMG_ERROR_FAILED, NULL);
    if (!img_json_text(package, "name"))
        return TRUE;

    ImgOwner *owner =
        img_filetree_add_owner(tree, "conda", img_json_text(package, "name"),
                               img_text_or(img_json_text(package, "version"), ""), prefix);
    img_text_assign(&owner->build, img_text_or(img_json_text(package, "build"), ""));
    owner->installed_at = record->mtime;
    img_filetree_claim(tree, record->path, owner);
    img_json_each (json_object_get(package, "files"), file)
        claim(tree, prefix, img_text_or(json_string_value(file), ""), owner);
    return TRUE;
}

/* The first column of a line of CSV, after which come a hash and a size. */
static char *recorded_path(const char *line)
{
    if (*line != '"')
        return g_strndup(line, strcspn(line, ","));
    const char *end = strrchr(line, '"');
    GString *path = g_string_new_len(line + 1, MAX(end - line - 1, 0));
    g_string_replace(path, "\"\"", "\"", 0);
    return g_string_free(path, FALSE);
}

/* Packages of conda's and Debian's have such a record too, which is then among their own files. */
static gboolean claim_for_pip(ImgFileTree *tree, const ImgNode *record, GError **error)
{
    if (!is_pip_record(record->path) || img_filetree_owner(tree, record->path))
        return TRUE;
    g_auto(GStrv) parts =
        img_text_capture("(.*)/([^/-]+)-([^/]+)\\.dist-info/RECORD", record->path);
    if (!parts)
        return TRUE;
    g_autoptr(ImgList) lines = load_lines(record, error);
    g_autofree char *name = img_text_fold_name(parts[1]);
    ImgOwner *owner = img_filetree_add_owner(tree, "pip", name, parts[2], parts[0]);
    owner->installed_at = record->mtime;
    img_list_each (lines, line) {
        g_autofree char *path = recorded_path(line);
        claim(tree, *path == '/' ? "" : parts[0], path, owner);
    }
    return lines && note_build(owner, record, error);
}

gboolean img_owners_find(ImgFileTree *tree, GError **error)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    if (!claim_for_debs(tree, nodes, error))
        return FALSE;
    img_foreach (const ImgNode *, node, nodes) {
        if (!claim_for_conda(tree, node, error))
            return FALSE;
    }
    img_foreach (const ImgNode *, node, nodes) {
        if (!claim_for_pip(tree, node, error))
            return FALSE;
    }
    img_foreach (const ImgNode *, node, nodes) {
        g_autofree char *source = img_bytecode_source(node->path);
        if (source && img_filetree_owner(tree, source))
            img_filetree_claim(tree, node->path, img_filetree_owner(tree, source));
    }
    return TRUE;
}
