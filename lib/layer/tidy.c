#include "layer/tidy.h"

#include "core/json.h"
#include "core/text.h"
#include "layer/bytecode.h"
#include "layer/owners.h"
#include "layer/tarball.h"

/* Only what an installer is known to leave: a log or a cache of the user's may be meant. */
static const char LEAVINGS[] =
    "var/log/(apt/[^/]+|(dpkg|alternatives|fontconfig)\\.log)"
    "|var/(lib/dpkg|cache/debconf)/[^/]+-old"
    "|var/log/(dnf(\\.librepo|\\.rpm)?|hawkey)\\.log|var/cache/dnf/.+|var/lib/rpm/__db\\.[0-9]+"
    "|var/lib/ucf/(hashfile|registry)\\.[0-9]"
    "|var/cache/(ldconfig/aux-cache|apt/[^/]+\\.bin|apt/archives/[^/]+\\.deb)"
    "|var/cache/fontconfig/[^/]+\\.cache-[0-9]+"
    "|usr/(local/)?share/(fonts|poppler)/(.*/)?\\.uuid"
    "|var/cache/man/([^/]+/)?index\\.db"
    "|etc/(passwd|group|shadow|gshadow|subuid|subgid)-"
    "|opt/imgctl/components/_packages(/.*)?"
    "|tmp/hsperfdata_root(/.*)?"
    "|root/\\.cache/pip(/.*)?";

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

/* useradd notes the day as that of the last change of password, also where there is none. */
static GBytes *settle_shadow(GBytes *content)
{
    g_autofree char *day = g_strdup_printf("\\1:%d:", IMG_LAYER_TIME / (24 * 3600));
    return replace_lines(content, "^([^:\\n]*:[!*]+):[1-9][0-9]*:", day);
}

/* dbus makes up one when it is installed, and refuses to start with an empty one. */
static GBytes *settle_machine_id(GBytes *content)
{
    return replace_lines(content, "^[0-9a-f]{32}$", "00000000000040008000000000000001");
}

/* conda needs the file, and what it says was asked for. */
static GBytes *settle_conda_history(GBytes *content)
{
    g_autoptr(GBytes) dated = replace_lines(content, "^==> .* <==$", "==> " IMG_LAYER_DATE " <==");
    return replace_lines(dated, "^# cmd: .*\\n", "");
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
    char *text = json_dumps(record, JSON_INDENT(2) | JSON_SORT_KEYS);
    return g_bytes_new_take(text, strlen(text));
}

static GBytes *settle_direct_url(GBytes *content)
{
    return replace_lines(content, "\"file:///tmp/tmp\\.\\w{10}/", "\"file:///tmp/imgctl/");
}

/* A hash is optional there. */
static GBytes *settle_pip_record(GBytes *content)
{
    return replace_lines(content, "(\\.dist-info/direct_url\\.json),[^,]*,[0-9]*", "\\1,,");
}

typedef GBytes *(*Settler)(GBytes *content);

static Settler find_settler(const char *path)
{
    g_autofree char *prefix = img_owners_conda_prefix(path);
    if (prefix)
        return settle_conda_record;
    if (g_str_has_suffix(path, "/conda-meta/history"))
        return settle_conda_history;
    if (g_str_has_suffix(path, ".dist-info/direct_url.json"))
        return settle_direct_url;
    if (img_text_is(path, "etc/shadow"))
        return settle_shadow;
    if (img_text_is(path, "etc/machine-id") || img_text_is(path, "var/lib/dbus/machine-id"))
        return settle_machine_id;
    return NULL;
}

static gboolean is_loaded(const ImgNode *node, GBytes *content)
{
    return S_ISREG(node->mode) && (gint64)g_bytes_get_size(content) == node->size;
}

static gboolean rewrite(ImgFileTree *tree, const ImgNode *node, Settler settle, GError **error)
{
    g_autoptr(GBytes) content = img_filetree_load(node, error);
    if (!content || !is_loaded(node, content))
        return content != NULL;
    g_autoptr(GBytes) settled = settle(content);
    if (g_bytes_equal(settled, content))
        return TRUE;
    if (!img_filetree_write(tree, node, settled, error))
        return FALSE;
    if (settle != settle_direct_url)
        return TRUE;

    g_autofree char *folder = g_path_get_dirname(node->path);
    g_autofree char *path = g_build_filename(folder, "RECORD", NULL);
    const ImgNode *record = img_filetree_find(tree, path);
    return !record || rewrite(tree, record, settle_pip_record, error);
}

static gboolean empty(ImgFileTree *tree, const ImgNode *node, GError **error)
{
    g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
    return img_filetree_write(tree, node, nothing, error);
}

static gboolean rewrite_bytecode(ImgFileTree *tree, const ImgNode *node, const char *source_path,
                                 GError **error)
{
    const ImgNode *source = img_filetree_find(tree, source_path);
    if (!source && !strstr(node->path, "__pycache__/"))
        return TRUE; /* It is shipped in place of its source. */
    g_autoptr(GBytes) compiled = img_filetree_load(node, error);
    g_autoptr(GBytes) text = compiled ? img_filetree_load(source, error) : NULL;
    if (!text)
        return FALSE;
    if (!is_loaded(node, compiled) || (source && !is_loaded(source, text)))
        return TRUE;

    g_autoptr(GBytes) settled = img_bytecode_settle(compiled, source, text);
    if (settled)
        return img_filetree_write(tree, node, settled, error);
    img_filetree_remove(tree, node->path);
    return TRUE;
}

static gboolean is_same_folder(const ImgNode *a, const ImgNode *b)
{
    return a->mode == b->mode && a->uid == b->uid && a->gid == b->gid &&
           img_text_is(a->attributes, b->attributes);
}

/* A folder may have been in the tree only for what has now been left out. */
static void drop_idle_folders(ImgFileTree *tree, const ImgFileTree *base)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    g_autoptr(GHashTable) parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = nodes->len; i-- > 0;) {
        const ImgNode *node = nodes->pdata[i];
        gboolean is_idle = S_ISDIR(node->mode) && !g_hash_table_contains(parents, node->path);
        const ImgNode *before = is_idle && base ? img_filetree_find(base, node->path) : NULL;
        if (is_idle &&
            (before ? is_same_folder(before, node) : img_text_matches(MOUNT_POINTS, node->path)))
            img_filetree_remove(tree, node->path);
        else
            g_hash_table_add(parents, g_path_get_dirname(node->path));
    }
}

gboolean img_tidy_tree(ImgFileTree *tree, const ImgFileTree *base, GError **error)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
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
        Settler settle = find_settler(node->path);
        if (settle && !rewrite(tree, node, settle, error))
            return FALSE;
        g_autofree char *source = img_bytecode_source(node->path);
        if (source && !rewrite_bytecode(tree, node, source, error))
            return FALSE;
    }
    drop_idle_folders(tree, base);
    return TRUE;
}
