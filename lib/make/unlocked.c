#include "make/unlocked.h"

#include "core/text.h"

/* Installers and their records spell a name or a version with either case and any of -_. */
static char *spell(const char *kind, const char *name, const char *version)
{
    const char *bare = g_str_has_prefix(version, "0:") ? version + 2 : version;
    g_autofree char *joined = g_strjoin(" ", kind, name, bare, NULL);
    return img_text_fold_name(joined);
}

static void add_locked(ImgMap *known, const ImgLockEntry *entry)
{
    img_map_each (entry ? entry->packages : NULL, pair) {
        const ImgPackageSet *set = pair->item;
        img_foreach (const ImgPackagePin *, pin,
                     g_str_has_prefix(pair->key, IMG_OF_TWIN) ? NULL : set->pins) {
            g_autofree char *spelt = spell(img_package_pin_kind(pin), pin->name, pin->version);
            if (!img_package_pin_is_tool(pin))
                img_map_set(known, spelt, "");
        }
    }
}

/* A virtual environment starts with the wheels that came with its Python. Where that is the base's
 * they are not among @nodes, and any version of the two that it may bring is taken for its own. */
static void add_bundled(ImgMap *known, const GPtrArray *nodes)
{
    gboolean found = FALSE;
    img_foreach (const ImgNode *, node, nodes) {
        if (!g_str_has_suffix(node->path, ".whl"))
            continue;
        g_auto(GStrv) wheel =
            img_text_capture(".*/(?:_bundled|python[0-9.]*-wheels)/(\\w+)-([^-]+)-.*", node->path);
        if (!wheel)
            continue;
        g_autofree char *spelt = spell("pip", wheel[0], wheel[1]);
        img_map_set(known, spelt, "");
        found = TRUE;
    }
    if (found)
        return;
    img_map_set(known, "pip pip *", "");
    img_map_set(known, "pip setuptools *", "");
}

static const char *installer_of(const ImgOwner *owner)
{
    if (img_text_is(owner->kind, "deb"))
        return "apt";
    return img_text_is(owner->kind, "rpm") ? "dnf" : owner->kind;
}

/* A package of the base owns a file in the tree too, once a command has edited its settings. dpkg
 * rewrites its list when another package takes a path over, but its sums only when it is unpacked.
 */
static gboolean tells_of_installation(const ImgNode *node, const ImgOwner *owner)
{
    if (img_text_is(owner->kind, "deb"))
        return g_str_has_suffix(node->path, ".md5sums") &&
               g_str_has_prefix(node->path, "var/lib/dpkg/");
    if (img_text_is(owner->kind, "rpm"))
        return !g_str_has_prefix(node->path, "etc/") && !g_str_has_prefix(node->path, "var/");
    return TRUE;
}

static gboolean is_known(const ImgMap *known, const ImgOwner *owner)
{
    g_autofree char *spelt = spell(installer_of(owner), owner->name, owner->version);
    g_autofree char *any_version = spell(installer_of(owner), owner->name, "*");
    return img_map_get(known, spelt) || img_map_get(known, any_version);
}

char *img_unlocked_describe(const ImgSettings *settings, const ImgImage *image)
{
    const ImgTarget *target = image->settled;
    const ImgFileTree *tree = image->assembly ? image->assembly->tree : NULL;
    if (!settings->pin_packages || !target->locked || !tree)
        return NULL;
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    g_autoptr(ImgMap) known = img_map_new();
    for (const ImgTarget *each = target; each; each = each->parent ? each->parent->target : NULL)
        add_locked(known, each->pins);
    add_bundled(known, nodes);

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(ImgList) extra = img_list_new();
    img_foreach (const ImgNode *, node, nodes) {
        const ImgOwner *owner = img_filetree_owner(tree, node->path);
        if (owner && tells_of_installation(node, owner) &&
            g_hash_table_add(seen, (gpointer)owner) && !is_known(known, owner))
            img_list_addf(extra, "%s %s (%s)", owner->name, owner->version, installer_of(owner));
    }
    if (extra->len == 0)
        return NULL;
    g_autoptr(ImgList) sorted = img_list_sorted(extra, strcmp);
    g_autofree char *names = img_list_join(sorted, ", ");
    return g_strdup_printf("the lock lacks these packages of the image, so the next build may get "
                           "others: %s. List them under `%s`, `conda` or `pip`",
                           names, target->spec->system->rpm ? "dnf" : "apt");
}
