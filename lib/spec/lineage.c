#include "spec/lineage.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/contents.h"

gboolean img_lineage_has(const ImgSpec *spec, const char *component)
{
    return spec->parent && img_spec_version(spec->parent, component);
}

ImgList *img_lineage_chain(const ImgCatalog *catalog, const char *name, gboolean *ends)
{
    ImgList *chain = img_list_of(name);
    for (;;) {
        g_autofree char *parent = img_catalog_parent(catalog, chain->pdata[chain->len - 1]);
        gboolean is_too_far = img_list_has(chain, parent) || chain->len > IMG_LINEAGE_LIMIT;
        img_list_add(chain, parent);
        *ends = !parent;
        if (!parent || is_too_far)
            return chain;
    }
}

/* Its parent first. None if they run in a circle. */
static ImgList *list_ancestors(const ImgCatalog *catalog, const char *name)
{
    gboolean ends = FALSE;
    ImgList *chain = img_lineage_chain(catalog, name, &ends);
    g_ptr_array_remove_range(chain, 0, ends ? 1 : chain->len);
    return chain;
}

static ImgMap *make_set(const ImgList *names)
{
    ImgMap *set = img_map_new();
    img_list_each (names, name)
        img_map_set(set, name, "");
    return set;
}

ImgList *img_lineage_with_descendants(const ImgCatalog *catalog, const ImgList *names)
{
    g_autoptr(ImgMap) all = make_set(names);
    img_list_each (catalog->names, name) {
        g_autoptr(ImgList) ancestors = list_ancestors(catalog, name);
        img_list_each (ancestors, ancestor)
            img_map_set(all, name, img_map_get(all, ancestor));
    }
    return img_map_keys(all);
}

/* Of ImgList: those of @names with no image under them, then those with one, and so on. */
static GPtrArray *sort_by_depth(const ImgCatalog *catalog, const ImgList *names)
{
    GPtrArray *generations = img_array_new(img_array_free);
    img_list_each (names, name) {
        g_autoptr(ImgList) ancestors = list_ancestors(catalog, name);
        while (generations->len <= ancestors->len)
            g_ptr_array_add(generations, img_list_new());
        img_list_add(generations->pdata[ancestors->len], name);
    }
    return generations;
}

ImgList *img_lineage_descendants(const ImgCatalog *catalog, const char *name)
{
    g_autoptr(ImgList) own = img_list_of(name);
    g_autoptr(ImgList) family = img_lineage_with_descendants(catalog, own);
    g_autoptr(GPtrArray) generations = sort_by_depth(catalog, family);
    ImgList *descendants = img_list_new();
    img_foreach (const ImgList *, generation, generations) {
        if (!img_list_has(generation, name))
            img_list_extend(descendants, generation);
    }
    return descendants;
}

static void inherit_cuda(ImgSpec *spec)
{
    const ImgSpec *parent = spec->parent;
    spec->own_cuda = !img_spec_has_cuda_base(parent);
    if (!img_lineage_has(spec, "cuda"))
        return;
    if (spec->names_flavour && spec->flavour != parent->flavour)
        img_lineage_refuse(spec, "%s is a %s image, but this name says %s", parent->name,
                           IMG_FLAVOURS[parent->flavour], IMG_FLAVOURS[spec->flavour]);
    spec->flavour = parent->flavour;
    spec->pieces = parent->pieces ? g_ptr_array_copy(parent->pieces, NULL, NULL) : NULL;
}

static const ImgSpec *find_installer(const ImgSpec *spec, const char *component)
{
    return img_lineage_has(spec, component) ? find_installer(spec->parent, component) : spec;
}

static void inherit_python(ImgSpec *spec)
{
    const ImgEntry *entry = spec->entry;
    if (!img_lineage_has(spec, "python"))
        return;
    const ImgSpec *installer = find_installer(spec, "python");
    if (img_list_has(entry->own_fields, "python_from") && spec->has_venv != installer->has_venv)
        img_lineage_refuse(spec, "its Python is that of %s, so `python_from` goes there",
                           installer->name);
    spec->has_venv = installer->has_venv;
    if (!img_entry_needs_python(entry))
        return;
    if (entry->environment || img_count(entry->conda) > 0)
        img_lineage_refuse(
            spec,
            "its Python environment is solved as a whole, in %s; list conda's packages there, "
            "or use `pip`",
            installer->name);
    else if (installer->entry->dockerfile)
        img_lineage_refuse(
            spec,
            "its Python is from the Dockerfile of %s, so `pip` does not know where to install; "
            "use `run`",
            installer->name);
}

/* The parent's environment belongs to its user. */
static void inherit_user(ImgSpec *spec)
{
    ImgUser *ours = &spec->entry->user;
    const ImgUser *theirs = &spec->parent->entry->user;
    if (!spec->entry->inherits || spec->entry->dockerfile)
        return;
    gboolean is_own = img_list_has(spec->entry->own_fields, "user");
    if (is_own && (spec->parent->has_sudo ? ours->refuses_sudo : ours->asks_for_sudo))
        img_lineage_refuse(spec, "its user is that of %s, so `sudo` goes there",
                           spec->parent->name);
    if (!is_own || !ours->name) {
        img_text_assign(&ours->name, theirs->name);
        img_text_assign(&ours->uid, theirs->uid);
    } else if (!img_text_is(ours->name, "root") &&
               !(img_text_is(ours->name, theirs->name) && img_text_is(ours->uid, theirs->uid))) {
        img_lineage_refuse(spec, "it runs as the user of %s, or as root; give `user` there",
                           spec->parent->name);
    }
}

void img_lineage_inherit(ImgSpec *spec)
{
    if (!spec->parent)
        return;
    img_map_each (spec->parent->versions, theirs) {
        const char *ours = img_spec_version(spec, theirs->key);
        if (ours && img_version_compare_written(ours, theirs->text) != 0)
            img_lineage_refuse(spec, "%s has %s %s, but this image asks for %s", spec->parent->name,
                               theirs->key, theirs->text, ours);
        else if (!ours || strlen(ours) < strlen(theirs->text))
            img_map_set(spec->versions, theirs->key, theirs->text);
    }
    inherit_cuda(spec);
    inherit_python(spec);
    inherit_user(spec);
}

void img_lineage_inherit_nvcc_host(ImgSpec *spec)
{
    const ImgMap *theirs = spec->parent ? spec->parent->nvcc_host : NULL;
    if (!theirs || img_map_size(theirs) == 0)
        return;
    if (img_list_has(spec->entry->own_fields, "nvcc_host") &&
        !img_map_equal(spec->nvcc_host, theirs))
        img_lineage_refuse(spec, "%s has given nvcc another compiler already", spec->parent->name);
    img_map_free(spec->nvcc_host);
    spec->nvcc_host = img_map_copy(theirs);
}
