#include "layer/split.h"

#include "core/digest.h"
#include "core/text.h"
#include "layer/dates.h"

enum {
    GROUP_LIMIT = 12 << 20,
    SLIGHT = 128 << 10, /* A folder with less than this goes in the last layer. */
    NODE_COST = 512,
    HASH_BITS = 32,
    ROOMY = 12, /* With a smaller budget, the last layers are one. */
};

/* It has the day on which each account was made, and so is new on every day. */
#define ACCOUNTS "etc/shadow"

/* The layers of packages, and above them the last ones. Each holds what changes for one cause. */
typedef enum { IN_GROUP, RECORDS, RECENT, DAILY, TIERS } Tier;

static const char *const TITLES[TIERS] = {[RECORDS] = "settings, records and deletions",
                                          [RECENT] = "small files of your own",
                                          [DAILY] = "accounts"};

/* A package, or what stands for one. */
typedef struct {
    char *family; /* Those that may share a group. Their order is that of the layers. */
    char *name, *title;
    gboolean is_systems;
    gboolean is_upgrade; /* It changes too often to lie low, however large it is. */
    guint32 hash;
    gint64 size;
    GPtrArray *nodes; /* Borrowed. */
} Unit;

typedef struct {
    GPtrArray *units;
    gboolean is_large;
    guint bits; /* How many of their hashes' first bits they have in common. */
    gint64 size;
} Group;

static void unit_free(Unit *unit)
{
    g_free(unit->family);
    g_free(unit->name);
    g_free(unit->title);
    img_array_free(unit->nodes);
    g_free(unit);
}

/* Takes @family. */
static Unit *get_unit(ImgMap *units, char *family, const char *name)
{
    g_autofree char *key = g_strconcat(family, "\n", name, NULL);
    Unit *unit = img_map_find(units, key);
    if (unit) {
        g_free(family);
        return unit;
    }
    g_autofree char *digest = img_digest_of(name, strlen(name));
    digest[strlen("sha256:") + HASH_BITS / 4] = '\0';
    unit = g_new(Unit, 1);
    *unit =
        (Unit){family, g_strdup(name), .hash = g_ascii_strtoull(img_digest_hex(digest), NULL, 16),
               .nodes = g_ptr_array_new()};
    img_map_put(units, key, unit);
    return unit;
}

/* The likelier a family is to change, or to differ between images, the higher it lies. */
typedef enum { SYSTEM, TOOLS, FILES, ENVIRONMENT, ADDED_TO_SYSTEM, UPGRADES, WHEELS, USERS } Rank;

static Rank rank_of(const ImgOwner *owner)
{
    if (owner->batch == IMG_BATCH_USERS)
        return USERS;
    if (owner->batch == IMG_BATCH_UPGRADES)
        return UPGRADES;
    if (img_owner_is_systems(owner))
        return owner->batch == 0 ? SYSTEM : ADDED_TO_SYSTEM;
    if (img_text_is(owner->kind, "conda"))
        return img_text_is(owner->place, "opt/conda") ? ENVIRONMENT : TOOLS;
    return WHEELS;
}

static Unit *unit_of_package(ImgMap *units, const ImgOwner *owner)
{
    char *family = g_strdup_printf("%d %04u %s", rank_of(owner), owner->batch, owner->place);
    Unit *unit = get_unit(units, family, owner->name);
    unit->is_systems = img_owner_is_systems(owner) && rank_of(owner) != USERS;
    unit->is_upgrade = rank_of(owner) == UPGRADES;
    if (!unit->title)
        unit->title = g_strjoin(" ", owner->kind, owner->name, owner->version, NULL);
    return unit;
}

/* Such as opt/gradle or usr/local/bin; a large file stands for itself. */
static char *folder_of(const ImgNode *node)
{
    if (node->size >= IMG_SPLIT_LARGE)
        return g_strdup(node->path);
    int depth =
        g_str_has_prefix(node->path, "usr/") || g_str_has_prefix(node->path, "var/") ? 3 : 2;
    if (g_str_has_prefix(node->path, "etc/"))
        depth = 1;
    const char *end = node->path;
    for (const char *slash; depth > 0 && (slash = strchr(end + 1, '/')); depth--)
        end = slash;
    return g_strndup(node->path, end - node->path);
}

static Unit *unit_of(ImgMap *units, const ImgFileTree *tree, const ImgNode *node)
{
    const ImgOwner *owner = img_filetree_owner(tree, node->path);
    if (owner)
        return unit_of_package(units, owner);
    g_autofree char *folder = folder_of(node);
    Unit *unit = get_unit(units, g_strdup_printf("%d", node->is_recent ? USERS : FILES), folder);
    if (!unit->title)
        unit->title = g_strconcat("files /", folder, NULL);
    return unit;
}

static void add_twins(ImgMap *units, const GPtrArray *twins)
{
    img_foreach (const ImgTwin *, twin, twins) {
        Unit *unit = unit_of_package(units, twin->owner);
        unit->size += twin->node->size + NODE_COST;
        g_ptr_array_add(unit->nodes, twin->node);
    }
}

/* Adds to @rest the deletions, the accounts, and the folders that no other layer gives right. */
static ImgMap *find_units(const ImgFileTree *tree, const GPtrArray *nodes, GPtrArray *rest)
{
    g_autoptr(GHashTable) parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    img_foreach (const ImgNode *, node, nodes)
        g_hash_table_add(parents, g_path_get_dirname(node->path));

    ImgMap *units = img_map_new_of(unit_free);
    g_autoptr(ImgMap) linked = img_map_new_of(NULL);
    img_foreach (ImgNode *, node, nodes) {
        if (!img_node_is_file(node)) {
            if (!g_hash_table_contains(parents, node->path) || node->mtime != IMG_DATES_EPOCH)
                g_ptr_array_add(rest, node);
            continue;
        }
        if (img_text_is(node->path, ACCOUNTS) && !node->inode) {
            g_ptr_array_add(rest, node);
            continue;
        }
        /* A hard link cannot reach into another layer. */
        g_autofree char *inode =
            node->inode ? g_strdup_printf("%p %u", (void *)node->spool, node->inode) : NULL;
        Unit *unit = img_map_find(linked, inode);
        if (!unit) {
            unit = unit_of(units, tree, node);
            unit->size += node->size + NODE_COST;
        }
        if (inode)
            img_map_put(linked, inode, unit);
        g_ptr_array_add(unit->nodes, node);
        add_twins(units, img_filetree_twins(tree, node->path));
    }
    return units;
}

static gboolean goes_last(const Unit *unit)
{
    if (!g_str_has_prefix(unit->title, "files "))
        return FALSE;
    /* These hold the time of each installation. */
    if (img_text_matches("(var/lib/(rpm|dnf)|usr/lib/sysimage)(/.*)?", unit->name))
        return TRUE;
    return unit->size < SLIGHT ||
           (unit->size < IMG_SPLIT_LARGE &&
            img_text_matches("etc|var/(lib/(dpkg|apt)|cache/debconf)", unit->name));
}

static Group *add_group(GPtrArray *groups, guint bits)
{
    Group *group = img_new(Group, g_ptr_array_new(), .bits = bits);
    g_ptr_array_add(groups, group);
    return group;
}

static void group_free(Group *group)
{
    img_array_free(group->units);
    g_free(group);
}

static void join(Group *group, Unit *unit)
{
    g_ptr_array_add(group->units, unit);
    group->size += unit->size;
}

static int by_name(gconstpointer one, gconstpointer other)
{
    const Unit *a = *(Unit *const *)one, *b = *(Unit *const *)other;
    int order = strcmp(a->family, b->family);
    return order != 0 ? order : strcmp(a->name, b->name);
}

static int class_of(const Unit *unit)
{
    return (unit->size >= IMG_SPLIT_LARGE) + (unit->size >= IMG_SPLIT_HUGE);
}

/* Who gets a layer first. Of the merely large, those that lie low do, so that higher ones do not
 * disturb them. */
static int by_claim(gconstpointer one, gconstpointer other)
{
    const Unit *a = *(Unit *const *)one, *b = *(Unit *const *)other;
    if (class_of(a) != class_of(b))
        return class_of(b) - class_of(a);
    if (a->size < IMG_SPLIT_HUGE && !img_text_is(a->family, b->family))
        return by_name(one, other);
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return by_name(one, other);
}

static Group *find_group_to_halve(const GPtrArray *groups)
{
    Group *largest = NULL;
    img_foreach (Group *, group, groups) {
        gboolean can =
            group->size > GROUP_LIMIT && group->units->len > 1 && group->bits < HASH_BITS;
        if (can && (!largest || group->size > largest->size))
            largest = group;
    }
    return largest;
}

static void halve(GPtrArray *groups, Group *group)
{
    Group *halves[] = {add_group(groups, group->bits + 1), add_group(groups, group->bits + 1)};
    img_foreach (Unit *, unit, group->units)
        join(halves[unit->hash >> (HASH_BITS - 1 - group->bits) & 1], unit);
    g_ptr_array_remove(groups, group);
    for (gsize i = 0; i < G_N_ELEMENTS(halves); i++) {
        if (halves[i]->units->len == 0)
            g_ptr_array_remove(groups, halves[i]);
    }
}

/* Makes at most @budget groups of @units, and adds them to @all. */
static void share_out(GPtrArray *units, guint budget, GPtrArray *all)
{
    g_autoptr(ImgMap) families = img_map_new_of(NULL);
    img_foreach (const Unit *, unit, units)
        img_map_put(families, unit->family, NULL);
    gboolean are_apart = img_map_size(families) <= budget / 2;
    guint for_small = MAX(are_apart ? img_map_size(families) : 1, budget / 3);

    g_autoptr(GPtrArray) groups = img_array_new(group_free);
    g_ptr_array_sort(units, by_claim);
    img_foreach (Unit *, unit, units) {
        gboolean is_large = unit->size >= IMG_SPLIT_LARGE && unit_index + for_small < budget;
        const char *family = are_apart ? unit->family : "";
        Group *group = is_large ? NULL : img_map_find(families, family);
        if (!group)
            group = add_group(groups, 0);
        if (!is_large)
            img_map_put(families, family, group);
        group->is_large = is_large && !unit->is_upgrade;
        join(group, unit);
    }
    for (Group *group; groups->len < budget && (group = find_group_to_halve(groups));)
        halve(groups, group);

    img_foreach (Group *, group, groups)
        g_ptr_array_sort(group->units, by_name);
    g_ptr_array_extend_and_steal(all, g_steal_pointer(&groups));
}

/* Most runners pull every layer above a changed one, so the large ones lie low. */
static int lowest_first(gconstpointer one, gconstpointer other)
{
    const Group *a = *(Group *const *)one, *b = *(Group *const *)other;
    if (a->is_large != b->is_large)
        return a->is_large ? -1 : 1;
    const Unit *first = a->units->pdata[0], *second = b->units->pdata[0];
    if (a->is_large && img_text_is(first->family, second->family) &&
        class_of(first) != class_of(second))
        return class_of(second) - class_of(first);
    return by_name(&first, &second);
}

static void slice_free(ImgSlice *slice)
{
    g_free(slice->title);
    img_array_free(slice->nodes);
    g_free(slice);
}

static Tier tier_of(const ImgNode *node)
{
    if (img_text_is(node->path, ACCOUNTS) && !node->inode)
        return DAILY;
    return node->is_recent ? RECENT : RECORDS;
}

/* A folder's time is that of its highest layer. Those below give it a fixed one, and so are the
 * same whatever else is in the folder. */
static ImgNode *put_in_tier(const ImgNode *node, Tier tier)
{
    if (!S_ISDIR(node->mode) || tier >= tier_of(node))
        return img_node_ref(node);
    ImgNode *folder = img_node_copy(node);
    folder->mtime = IMG_DATES_EPOCH;
    folder->is_recent = FALSE;
    return folder;
}

/* Takes @title. */
static ImgSlice *slice_new(const ImgFileTree *tree, const GPtrArray *nodes, Tier tier, char *title)
{
    g_autoptr(ImgMap) chosen = img_map_new_of(NULL);
    img_foreach (const ImgNode *, each, nodes) {
        for (const ImgNode *node = each; node && !img_map_find(chosen, node->path);) {
            img_map_put(chosen, node->path, (gpointer)node);
            g_autofree char *parent = g_path_get_dirname(node->path);
            node = img_filetree_find(tree, parent);
        }
    }
    ImgSlice *slice = img_new(ImgSlice, title, .nodes = img_array_new(img_node_unref));
    g_autoptr(GPtrArray) sorted = img_map_sorted(chosen);
    img_foreach (const ImgPair *, pair, sorted)
        g_ptr_array_add(slice->nodes, put_in_tier(pair->item, tier));
    return slice;
}

static void add_last(GPtrArray *slices, const ImgFileTree *tree, const GPtrArray *rest,
                     gboolean are_apart)
{
    if (!are_apart && rest->len > 0)
        g_ptr_array_add(slices, slice_new(tree, rest, DAILY, g_strdup(TITLES[RECORDS])));
    for (Tier tier = RECORDS; are_apart && tier < TIERS; tier++) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        img_foreach (ImgNode *, node, rest) {
            if (tier_of(node) == tier)
                g_ptr_array_add(nodes, node);
        }
        if (nodes->len > 0)
            g_ptr_array_add(slices, slice_new(tree, nodes, tier, g_strdup(TITLES[tier])));
    }
}

static ImgSlice *slice_of_group(const ImgFileTree *tree, const Group *group)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(ImgList) titles = img_list_new();
    img_foreach (const Unit *, unit, group->units) {
        g_ptr_array_extend(nodes, unit->nodes, NULL, NULL);
        img_list_add(titles, unit->title);
    }
    ImgSlice *slice = slice_new(tree, nodes, IN_GROUP, img_list_join(titles, ", "));
    slice->is_large = group->is_large;
    return slice;
}

GPtrArray *img_split_tree(const ImgFileTree *tree, guint budget)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree), rest = g_ptr_array_new();
    g_autoptr(ImgMap) units = find_units(tree, nodes, rest);
    g_autoptr(GPtrArray) system = g_ptr_array_new(), others = g_ptr_array_new();
    img_map_each (units, pair) {
        Unit *unit = pair->item;
        if (goes_last(unit))
            g_ptr_array_extend(rest, unit->nodes, NULL, NULL);
        else
            g_ptr_array_add(unit->is_systems ? system : others, unit);
    }

    /* The system has its own budget, so that its layers are the same beside any environment. */
    guint for_system = MAX(budget * 3 / 8, 1);
    g_autoptr(GPtrArray) groups = img_array_new(group_free);
    share_out(system, for_system, groups);
    guint for_last = budget >= ROOMY ? TIERS - RECORDS : 1;
    share_out(others, budget - for_system - for_last, groups);
    g_ptr_array_sort(groups, lowest_first);

    GPtrArray *slices = img_array_new(slice_free);
    img_foreach (const Group *, group, groups)
        g_ptr_array_add(slices, slice_of_group(tree, group));
    add_last(slices, tree, rest, for_last > 1);
    return slices;
}
