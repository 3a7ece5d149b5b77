#include "layer/dates.h"

#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "layer/bytecode.h"
#include "layer/owners.h"

/* A step may write a file this long before its layer is stored. A package that is younger than this
 * is taken to have no times of its own. */
#define LONGEST_STEP (6 * 3600 * IMG_SECOND_NS)

enum { DRAWN_DIGITS = 7 }; /* Of a hash, as seconds: eight years. */

/* What installers keep for themselves, whoever calls them. */
static const char RECORDS[] =
    "(var/lib/(dpkg|apt|rpm|dnf|ucf)|usr/lib/sysimage|var/cache/debconf|opt/imgctl)/.*"
    "|etc/(passwd|group|g?shadow|sub[ug]id|\\.pwd\\.lock|ld\\.so\\.cache|alternatives/"
    ".*|sudoers\\.d/imgctl)"
    "|var/log/(faillog|lastlog|tallylog)|.*/conda-meta/history";

/* Where the system's packages generate files from their own, such as indexes and bytecode. */
static const char GENERATED[] = "usr/(?!local/).*|var/.*";

/* Its ctime is when the engine stored it. */
static gboolean is_in_future(const ImgNode *node)
{
    return node->ctime > 0 && node->mtime > node->ctime + IMG_SECOND_NS;
}

gint64 img_dates_newest(const ImgFileTree *tree)
{
    g_autoptr(GPtrArray) nodes = tree ? img_filetree_nodes(tree) : NULL;
    gint64 newest = 0;
    img_foreach (const ImgNode *, node, nodes) {
        if (img_node_is_file(node) && !is_in_future(node))
            newest = MAX(newest, node->mtime);
    }
    return newest;
}

static void put_dated(ImgFileTree *tree, const ImgNode *node, gint64 mtime, gboolean is_recent)
{
    g_autoptr(ImgNode) dated = img_node_copy(node);
    dated->mtime = mtime;
    dated->is_recent = is_recent;
    img_filetree_put(tree, dated);
}

/* The earliest time that a file of @owner, which may be NULL, can have from a part's making. */
static gint64 find_made_since(const ImgOwner *owner, gint64 parts_since)
{
    if (!owner)
        return parts_since - LONGEST_STEP;
    if (img_owner_is_systems(owner) || owner->installed_at < parts_since - LONGEST_STEP)
        return G_MAXINT64;
    return owner->installed_at - LONGEST_STEP;
}

void img_dates_find_recent(ImgFileTree *tree, const ImgFileTree *base, gint64 parts_since)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        const ImgNode *under = base ? img_filetree_find(base, node->path) : NULL;
        if (node->mode == IMG_NODE_DELETED || is_in_future(node))
            continue;
        if (under && under->mtime == node->mtime)
            continue;
        gint64 since = find_made_since(img_filetree_owner(tree, node->path), parts_since);
        if (node->mtime >= MIN(since, node->ctime - LONGEST_STEP))
            put_dated(tree, node, node->mtime, TRUE);
    }
}

typedef struct {
    ImgFileTree *tree;
    const ImgFileTree *base;
    ImgMaker maker;
    GHashTable *of_package; /* ImgOwner -> its time, as a gint64. */
    gint64 after_base;
} Dating;

/* Takes @digest. */
static gint64 draw_time(char *digest)
{
    g_autofree char *whole = digest, *digits = g_strndup(img_digest_hex(whole), DRAWN_DIGITS);
    return IMG_DATES_EPOCH + g_ascii_strtoll(digits, NULL, 16) * IMG_SECOND_NS;
}

static gint64 *time_of_package(const Dating *dating, const ImgOwner *owner)
{
    gint64 *time = g_hash_table_lookup(dating->of_package, owner);
    if (time)
        return time;
    g_autofree char *identity = g_strjoin(" ", owner->name, owner->version, owner->build, NULL);
    time = g_new(gint64, 1);
    *time = draw_time(img_digest_of(identity, strlen(identity)));
    g_hash_table_insert(dating->of_package, (gpointer)owner, time);
    return time;
}

static void note_own_times(Dating *dating, const GPtrArray *nodes)
{
    gint64 newest = MAX(img_dates_newest(dating->base), IMG_DATES_EPOCH);
    img_foreach (const ImgNode *, node, nodes) {
        const ImgOwner *owner = img_filetree_owner(dating->tree, node->path);
        if (!owner || node->is_recent || is_in_future(node))
            continue;
        gint64 *time = time_of_package(dating, owner);
        *time = MAX(*time, node->mtime);
        if (img_owner_is_systems(owner))
            newest = MAX(newest, node->mtime);
    }
    dating->after_base = (newest / IMG_SECOND_NS + 1) * IMG_SECOND_NS;
}

/* A package's record is written after its files, so a file that is newer has been changed since. */
static gboolean is_installers(const Dating *dating, const ImgNode *node)
{
    if (dating->maker == IMG_MAKER_INSTALLERS || img_text_matches(RECORDS, node->path))
        return TRUE;
    const ImgOwner *owner = img_filetree_owner(dating->tree, node->path);
    return owner && (node->mtime <= owner->installed_at || g_str_has_suffix(node->path, ".pyc"));
}

static gboolean comes_after_base(const Dating *dating, const ImgNode *node, const ImgOwner *owner)
{
    if (!dating->base || (owner && img_owners_is_record(node->path)))
        return FALSE;
    return img_filetree_find(dating->base, node->path) ||
           (!owner && img_text_matches(GENERATED, node->path));
}

static gboolean date_file(const Dating *dating, const ImgNode *node, GError **error)
{
    const ImgOwner *owner = img_filetree_owner(dating->tree, node->path);
    gint64 time = dating->after_base;
    if (!comes_after_base(dating, node, owner) && owner) {
        time = *time_of_package(dating, owner);
    } else if (!comes_after_base(dating, node, owner)) {
        g_autoptr(GBytes) content = img_filetree_load(node, error);
        if (!content)
            return FALSE;
        time = draw_time(img_digest_of_bytes(content));
    }
    put_dated(dating->tree, node, time, FALSE);
    return TRUE;
}

static gboolean date_files(const Dating *dating, const GPtrArray *nodes, GError **error)
{
    img_foreach (const ImgNode *, node, nodes) {
        if (!node->is_recent || !img_node_is_file(node))
            continue;
        if (!is_installers(dating, node))
            img_filetree_claim(dating->tree, node->path, NULL);
        else if (!date_file(dating, node, error))
            return FALSE;
    }
    return TRUE;
}

/* A folder stays recent if it holds something that does, since that may be what changed it. The
 * time of /etc tells nothing: each container gives it a new one. */
static void date_folders(const Dating *dating)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(dating->tree);
    g_autoptr(GHashTable) users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = nodes->len; i-- > 0;) {
        const ImgNode *node = nodes->pdata[i];
        if (!node->is_recent)
            continue;
        gboolean holds_users =
            g_hash_table_contains(users, node->path) && !img_text_is(node->path, "etc");
        if (!S_ISDIR(node->mode) || holds_users) {
            g_hash_table_add(users, g_path_get_dirname(node->path));
            continue;
        }
        gboolean is_bases = dating->base && img_filetree_find(dating->base, node->path);
        put_dated(dating->tree, node, is_bases ? dating->after_base : IMG_DATES_EPOCH, FALSE);
    }
}

/* @compiled and @source are as the engine had them. The second is NULL if it is not in the tree. */
static gboolean settle_bytecode(ImgFileTree *tree, const ImgNode *compiled, const ImgNode *source,
                                GError **error)
{
    const ImgNode *now = img_filetree_find(tree, compiled->path);
    gint64 source_time = source ? img_filetree_find(tree, source->path)->mtime : 0;
    gboolean is_dated = compiled->is_recent && !now->is_recent;
    if (!is_dated && (!source || source->mtime == source_time))
        return TRUE;
    g_autoptr(GBytes) content = img_filetree_load(compiled, error);
    if (!content)
        return FALSE;
    if (!S_ISREG(compiled->mode) || (gint64)g_bytes_get_size(content) != compiled->size)
        return TRUE;

    g_autoptr(GBytes) settled = img_bytecode_settle(content, source, source_time);
    if (settled)
        return img_filetree_write(tree, now, settled, error);
    /* Outside that folder it can be run by its own name. */
    if (is_dated && strstr(compiled->path, "__pycache__/"))
        img_filetree_remove(tree, compiled->path);
    return TRUE;
}

/* @nodes are as the engine had them. */
static gboolean settle_all_bytecode(ImgFileTree *tree, const GPtrArray *nodes, GError **error)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    img_foreach (ImgNode *, node, nodes) {
        if (img_node_is_file(node))
            g_hash_table_insert(by_path, node->path, node);
    }
    img_foreach (const ImgNode *, node, nodes) {
        g_autofree char *source = img_node_is_file(node) ? img_bytecode_source(node->path) : NULL;
        if (source && !settle_bytecode(tree, node, g_hash_table_lookup(by_path, source), error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_dates_settle(ImgFileTree *tree, const ImgFileTree *base, ImgMaker maker,
                          GError **error)
{
    if (maker == IMG_MAKER_USER)
        return TRUE;
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    g_autoptr(GHashTable) of_package = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Dating dating = {tree, base, maker, .of_package = of_package};
    note_own_times(&dating, nodes);
    if (!date_files(&dating, nodes, error))
        return FALSE;
    date_folders(&dating);
    return settle_all_bytecode(tree, nodes, error);
}
