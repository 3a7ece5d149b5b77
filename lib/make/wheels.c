#include "make/wheels.h"

#include "core/digest.h"
#include "core/text.h"
#include "core/version.h"
#include "layer/bytecode.h"
#include "recipe/stockkeys.h"

/* From this version on, pip builds every source package apart from what is installed. */
#define ISOLATING_PIP "25.3"

/* What the foundation holds that bears on pip. */
typedef struct {
    ImgMap *installed;  /* Each package's name -> its version. */
    ImgList *settings;  /* A line for each pip.conf. */
    ImgList *variables; /* NAME=VALUE */
} Surroundings;

static void surroundings_clear(Surroundings *around)
{
    img_map_free(around->installed);
    img_array_free(around->settings);
    img_array_free(around->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Surroundings, surroundings_clear)

/* Of the base's files there is only a list. */
static void note_settings(Surroundings *around, const ImgNode *node, const ImgBase *base)
{
    g_autoptr(GBytes) content = img_filetree_load(node, NULL);
    g_autofree char *digest = node->spool && content ? img_digest_of_bytes(content) : NULL;
    const ImgList *layers = base->image->layers;
    img_list_addf(around->settings, "%s %s", node->path,
                  digest ? digest : (const char *)layers->pdata[layers->len - 1]);
}

static void look_through(Surroundings *around, const ImgWheelSite *site, const ImgFileTree *tree,
                         const char *prefix)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        if (g_str_has_suffix(node->path, "/pip.conf"))
            note_settings(around, node, site->base);
        if (node->mode == IMG_NODE_DELETED || !g_str_has_prefix(node->path, prefix) ||
            !g_str_has_suffix(node->path, "-info"))
            continue;
        g_auto(GStrv) parts =
            img_text_capture(".*/site-packages/([^/-]+)-?([^/]*)\\.(?:dist|egg)-info", node->path);
        g_autofree char *name = parts ? img_text_fold_name(parts[0]) : NULL;
        if (name)
            img_map_set(around->installed, name, parts[1]);
    }
}

static Surroundings look_around(const ImgWheelSite *site, const char *prefix)
{
    g_autoptr(json_t) image = json_loads(site->foundation->settings, 0, NULL);
    Surroundings around = {
        img_map_new(), img_list_new(),
        img_json_to_list(json_object_get(json_object_get(image, "config"), "Env"))};
    look_through(&around, site, site->foundation->listing, prefix);
    look_through(&around, site, site->foundation->tree, prefix);
    return around;
}

/* pip builds the source packages of a call before it installs any of its wheels. */
static gboolean would_show_to_builds(const ImgPackageStep *step, const Surroundings *around)
{
    gboolean has_source = FALSE;
    img_foreach (const ImgPackagePin *, pin, step->set->pins)
        has_source |= !img_package_pin_is_tool(pin) && !img_package_pin_is_wheel(pin);
    const char *pip = img_text_or(img_map_get(around->installed, "pip"), "0");
    gboolean is_isolated =
        around->settings->len == 0 && img_version_compare(pip, ISOLATING_PIP) >= 0;
    g_autoptr(ImgList) variables = img_list_copy(around->variables);
    img_list_extend(variables, step->run->words);
    img_list_each (variables, variable)
        is_isolated &= !g_str_has_prefix(variable, "PIP_NO_BUILD_ISOLATION=");
    return has_source && !is_isolated;
}

/* Borrowed: the version that the foundation has of the package of @pin, if that is a wheel which
 * pip is asked for by its name and version, and only once. Else NULL. */
static const char *find_installed(const ImgPackageSet *set, const Surroundings *around,
                                  const ImgPackagePin *pin)
{
    const char *version = img_map_get(around->installed, pin->name);
    gboolean is_by_name = img_text_is(pin->call, IMG_CALL_PROJECT) ||
                          (!strchr(pin->file, '/') && !img_text_is(pin->call, IMG_CALL_COMPILED));
    if (!version || !is_by_name || !img_package_pin_is_wheel(pin) || img_package_pin_is_tool(pin))
        return NULL;
    img_foreach (const ImgPackagePin *, other, set->pins) {
        if (other != pin && img_text_is(other->name, pin->name) && !img_package_pin_is_tool(other))
            return NULL;
    }
    return version;
}

static void wheel_free(ImgWheel *wheel)
{
    g_free(wheel->key);
    g_free(wheel);
}

/* Not those for which pip would first remove another version. A second call may do that to the
 * first one's packages, and would be made with the pip that the first has brought. */
static GPtrArray *list_wheels(const ImgTarget *target, const Surroundings *around)
{
    const ImgPackageStep *step = target->recipe->wheels;
    GPtrArray *wheels = img_array_new(wheel_free);
    if (would_show_to_builds(step, around))
        return wheels;
    g_autoptr(ImgMap) twice = img_map_new(), pinned = img_map_new();
    img_foreach (const ImgPackagePin *, pin, step->set->pins) {
        if (img_package_pin_is_tool(pin))
            continue;
        if (img_map_get(pinned, pin->name))
            img_map_set(twice, pin->name, "");
        img_map_set(pinned, pin->name, pin->call);
    }
    const char *new_pip = img_map_get(pinned, "pip");
    g_autoptr(ImgMap) keys = img_stock_keys_of_packages(target->recipe, target->spec, step);
    img_map_each (keys, pair) {
        const ImgPackagePin *pin = pair->item;
        if (img_map_get(around->installed, pin->name) || img_map_get(twice, pin->name) ||
            (new_pip && strcmp(pin->call, new_pip) > 0))
            continue;
        char *key = img_stock_key_amid(pair->key, step, around->variables, around->settings);
        g_ptr_array_add(wheels, img_new(ImgWheel, key, .pin = pin));
    }
    return wheels;
}

/* Bytecode has the time of its source, and is otherwise as like as that is. */
static gboolean are_twins(const ImgFileTree *one, const ImgFileTree *other, const char *path)
{
    const ImgNode *a = img_filetree_find(one, path), *b = img_filetree_find(other, path);
    if (!a || !b || !img_node_is_like(a, b))
        return FALSE;
    g_autofree char *source = img_bytecode_source(path);
    if (source && strstr(path, "/__pycache__/"))
        return are_twins(one, other, source);
    return a->size == 0 || (a->fingerprint && a->fingerprint == b->fingerprint);
}

static gboolean meets_foundation(const ImgFoundation *foundation, const ImgNode *node)
{
    const ImgNode *under = img_filetree_find(foundation->tree, node->path);
    if (!under)
        under = img_filetree_find(foundation->listing, node->path);
    return under && !(S_ISDIR(under->mode) && S_ISDIR(node->mode));
}

/* A set of the paths that two of @wheels have with different content. */
static GHashTable *find_disputed(const GPtrArray *wheels)
{
    g_autoptr(GHashTable) first = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *disputed = g_hash_table_new(g_str_hash, g_str_equal);
    img_foreach (const ImgWheel *, wheel, wheels) {
        g_autoptr(GPtrArray) nodes = wheel->stock ? img_filetree_nodes(wheel->stock->tree) : NULL;
        img_foreach (const ImgNode *, node, nodes) {
            const ImgFileTree *other = g_hash_table_lookup(first, node->path);
            if (!other)
                g_hash_table_insert(first, node->path, wheel->stock->tree);
            else if (!are_twins(other, wheel->stock->tree, node->path))
                g_hash_table_add(disputed, node->path);
        }
    }
    return disputed;
}

/* Which of two files stays is for pip to say, so all wheels that have that path go to it. */
static gboolean clashes(const ImgStock *wheel, const ImgFoundation *foundation,
                        GHashTable *disputed)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(wheel->tree);
    img_foreach (const ImgNode *, node, nodes) {
        if (meets_foundation(foundation, node) || g_hash_table_contains(disputed, node->path))
            return TRUE;
    }
    return FALSE;
}

/* The step also hands the user what a late component has left there as root. */
static gboolean needs_handing_over(const ImgFileTree *tree, const char *prefix)
{
    const ImgNode *top = img_filetree_find(tree, prefix);
    g_autofree char *inside = g_strconcat(prefix, "/", NULL);
    g_autoptr(GPtrArray) nodes = top && top->uid != 0 ? img_filetree_nodes(tree) : NULL;
    img_foreach (const ImgNode *, node, nodes) {
        if (node->uid == 0 && node->mode != IMG_NODE_DELETED &&
            g_str_has_prefix(node->path, inside))
            return TRUE;
    }
    return FALSE;
}

static void lay_all(const ImgWheelSite *site, const GPtrArray *wheels, const Surroundings *around,
                    const char *prefix, ImgLaid *laid)
{
    const ImgPackageSet *set = site->builder->target->recipe->wheels->set;
    const ImgFoundation *foundation = site->foundation;
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    img_foreach (ImgPackagePin *, pin, set->pins) {
        if (!img_package_pin_is_tool(pin) &&
            !img_text_is(find_installed(set, around, pin), pin->version))
            g_ptr_array_add(rest, pin);
    }
    g_autoptr(GHashTable) disputed = find_disputed(wheels);
    img_foreach (const ImgWheel *, wheel, wheels) {
        if (!wheel->stock || clashes(wheel->stock, foundation, disputed) ||
            !img_filetree_lay_beside(laid->tree, wheel->stock->tree, foundation->listing))
            continue;
        g_ptr_array_remove(rest, (gpointer)wheel->pin);
        g_ptr_array_add(laid->stocks, (gpointer)wheel->stock);
    }
    laid->rest = img_package_set_choose(set, rest);
    laid->needs_step = rest->len > 0 || needs_handing_over(foundation->tree, prefix);
}

void img_wheels_leave(const ImgWheelSite *site, ImgLaid *laid)
{
    *laid = (ImgLaid){img_filetree_ref(site->foundation->tree), g_ptr_array_new(),
                      .needs_step = site->builder->target->recipe->wheels != NULL};
}

/* pip itself waits, since the others are known as what the foundation's pip makes of them. */
void img_wheels_choose_first(const ImgWheelSite *site, ImgLaid *laid)
{
    const ImgPackageStep *step = site->builder->target->recipe->wheels;
    if (!step || !step->set)
        return;
    g_auto(Surroundings) around = look_around(site, img_package_step_setting(step, "PREFIX") + 1);
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    img_foreach (ImgPackagePin *, pin,
                 would_show_to_builds(step, &around) ? NULL : step->set->pins) {
        const char *version = find_installed(step->set, &around, pin);
        if (version && !img_text_is(version, pin->version) && !img_text_is(pin->name, "pip"))
            g_ptr_array_add(first, pin);
    }
    if (first->len == 0)
        return;
    img_wheels_leave(site, laid);
    laid->rest = img_package_set_choose(step->set, first);
}

gboolean img_wheels_lay(const ImgWheelSite *site, ImgLaid *laid, GError **error)
{
    const ImgPackageStep *step = site->builder->target->recipe->wheels;
    if (!step || !step->set) {
        img_wheels_leave(site, laid);
        return TRUE;
    }
    const char *prefix = img_package_step_setting(step, "PREFIX") + 1;
    g_auto(Surroundings) around = look_around(site, prefix);
    g_autoptr(GPtrArray) wheels = list_wheels(site->builder->target, &around);
    if (!img_wheel_stocks_obtain(site, wheels, error))
        return FALSE;
    *laid =
        (ImgLaid){img_filetree_copy(site->foundation->tree, error), .stocks = g_ptr_array_new()};
    if (laid->tree)
        lay_all(site, wheels, &around, prefix, laid);
    return laid->tree != NULL;
}

gboolean img_laid_has_lost(const ImgLaid *laid, const ImgFileTree *after)
{
    img_foreach (const ImgStock *, wheel, laid->stocks) {
        g_autoptr(GPtrArray) nodes = img_filetree_nodes(wheel->tree);
        img_foreach (const ImgNode *, node, nodes) {
            const ImgOwner *was = img_filetree_owner(laid->tree, node->path),
                           *is = img_filetree_owner(after, node->path);
            if (was && is && !img_text_is(was->name, is->name) &&
                !are_twins(wheel->tree, after, node->path))
                return TRUE;
        }
    }
    return FALSE;
}

void img_laid_clear(ImgLaid *laid)
{
    img_filetree_unref(laid->tree);
    img_array_free(laid->stocks);
    img_package_set_unref(laid->rest);
}
