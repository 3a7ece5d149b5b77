#include "layer/tidy.h"

#include "core/json.h"
#include "core/text.h"
#include "layer/owners.h"

/* Only what no program misses. */
static const char LEAVINGS[] =
    "var/log/(apt/[^/]+|(dpkg|alternatives|fontconfig)\\.log)"
    "|var/(lib/dpkg|cache/debconf)/[^/]+-old"
    "|var/log/(dnf(\\.librepo|\\.rpm)?|hawkey)\\.log|var/lib/rpm/__db\\.[0-9]+"
    "|var/lib/ucf/(hashfile|registry)\\.[0-9]"
    "|var/cache/(ldconfig/aux-cache|apt/[^/]+\\.bin)"
    "|var/cache/fontconfig/[^/]+\\.cache-[0-9]+"
    "|usr/(local/)?share/(fonts|poppler)/(.*/)?\\.uuid"
    "|etc/(passwd|group|shadow|gshadow|subuid|subgid)-"
    "|opt/imgctl/components/_packages(/.*)?"
    "|tmp/hsperfdata_root(/.*)?";

/* useradd makes room in these up to its user's number, which may be gigabytes of zeros. */
static const char LOGIN_LOGS[] = "var/log/(faillog|lastlog|tallylog)";

/* Some builders and runtimes leave these, empty, where they had mounted something. */
static const char MOUNT_POINTS[] = "etc|run|run/secrets|opt/imgctl/components";

static GBytes *replace_lines(GBytes *content, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    char *text =
        g_regex_replace(regex, g_bytes_get_data(content, NULL), -1, 0, replacement, 0, NULL);
    return text ? g_bytes_new_take(text, strlen(text)) : g_bytes_ref(content);
}

/* dbus makes up one when it is installed, and refuses to start with an empty one. */
static GBytes *settle_machine_id(GBytes *content)
{
    return replace_lines(content, "^[0-9a-f]{32}$", "00000000000040008000000000000001");
}

static GBytes *settle_conda_record(GBytes *content)
{
    static const char *const places[] = {"extracted_package_dir", "package_tarball_full_path",
                                         "link"};
    g_autoptr(json_t) record = img_json_parse(content, "a record", IMG_ERROR_FAILED, NULL);
    if (!record)
        return g_bytes_ref(content);
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++)
        json_object_del(record, places[i]);
    /* A link has the hash of what it led to, which depends on what was installed before it. */
    img_json_each (json_object_get(json_object_get(record, "paths_data"), "paths"), path) {
        if (img_json_is(path, "path_type", "softlink"))
            json_object_del((json_t *)path, "sha256_in_prefix");
    }
    char *text = json_dumps(record, JSON_INDENT(2) | JSON_SORT_KEYS);
    return g_bytes_new_take(text, strlen(text));
}

typedef GBytes *(*Settler)(GBytes *content);

/* A component of the workspace's may have chosen the machine's id. */
static Settler find_settler(const char *path, ImgMaker maker)
{
    g_autofree char *prefix = img_owners_conda_prefix(path);
    if (prefix)
        return settle_conda_record;
    if (maker == IMG_MAKER_INSTALLERS && img_text_matches("(etc|var/lib/dbus)/machine-id", path))
        return settle_machine_id;
    return NULL;
}

static gboolean rewrite(ImgFileTree *tree, const ImgNode *node, Settler settle, GError **error)
{
    g_autoptr(GBytes) content = img_filetree_load(node, error);
    if (!content)
        return FALSE;
    if (!S_ISREG(node->mode) || (gint64)g_bytes_get_size(content) != node->size)
        return TRUE;
    g_autoptr(GBytes) settled = settle(content);
    return g_bytes_equal(settled, content) || img_filetree_write(tree, node, settled, error);
}

static gboolean empty(ImgFileTree *tree, const ImgNode *node, GError **error)
{
    g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
    return img_filetree_write(tree, node, nothing, error);
}

static gboolean is_idle(const ImgNode *folder, const ImgFileTree *base, ImgMaker maker)
{
    const ImgNode *before = base ? img_filetree_find(base, folder->path) : NULL;
    if (before && !img_node_is_like(before, folder))
        return FALSE;
    if (maker == IMG_MAKER_USER)
        return img_text_is(folder->path, "etc"); /* Each container gives it a new time. */
    return before || img_text_matches(MOUNT_POINTS, folder->path);
}

/* A folder may have been in the tree only for what has now been left out. */
static void drop_idle_folders(ImgFileTree *tree, const ImgFileTree *base, ImgMaker maker)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    g_autoptr(GHashTable) parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = nodes->len; i-- > 0;) {
        const ImgNode *node = nodes->pdata[i];
        gboolean is_empty = S_ISDIR(node->mode) && !g_hash_table_contains(parents, node->path);
        if (is_empty && is_idle(node, base, maker))
            img_filetree_remove(tree, node->path);
        else
            g_hash_table_add(parents, g_path_get_dirname(node->path));
    }
}

gboolean img_tidy_tree(ImgFileTree *tree, const ImgFileTree *base, ImgMaker maker, GError **error)
{
    g_autoptr(GPtrArray) nodes = maker == IMG_MAKER_USER ? NULL : img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        g_autofree char *parent = g_path_get_dirname(node->path);
        gboolean is_orphan = !img_text_is(parent, ".") && !img_filetree_find(tree, parent);
        gboolean is_leaving =
            node->mode != IMG_NODE_DELETED && img_text_matches(LEAVINGS, node->path);
        if (is_orphan || is_leaving) {
            img_filetree_remove(tree, node->path);
            continue;
        }
        if (node->size > 0 && img_text_matches(LOGIN_LOGS, node->path) && !empty(tree, node, error))
            return FALSE;
        Settler settle = find_settler(node->path, maker);
        if (settle && !rewrite(tree, node, settle, error))
            return FALSE;
    }
    drop_idle_folders(tree, base, maker);
    return TRUE;
}
