#include "verify/packages.h"

#include "core/map.h"
#include "core/text.h"
#include "core/version.h"

static void package_free(ImgPackage *package)
{
    g_free(package->kind);
    g_free(package->name);
    g_free(package->version);
    g_free(package->place);
    g_free(package->platform);
    g_free(package);
}

GPtrArray *img_packages_new(void)
{
    return img_array_new(package_free);
}

ImgPackage *img_packages_add(GPtrArray *packages, const char *kind, const char *name,
                             const char *version, const char *place)
{
    ImgPackage *package = img_new(ImgPackage, g_strdup(kind), g_strdup(name), g_strdup(version),
                                  g_strdup(place), NULL);
    g_ptr_array_add(packages, package);
    return package;
}

static void change_free(ImgPackageChange *change)
{
    g_free(change->kind);
    g_free(change->name);
    g_free(change->before);
    g_free(change->after);
    g_free(change);
}

/* One package may be installed in several places, in several versions. Returns an ImgList of those
 * for each, and puts a sample of it into @all. */
static ImgMap *gather_versions(const GPtrArray *packages, ImgMap *all)
{
    ImgMap *versions = img_map_new_of(img_array_free);
    img_foreach (ImgPackage *, package, packages) {
        g_autofree char *key = g_strconcat(package->kind, " ", package->name, NULL);
        img_map_put(all, key, package);
        img_list_add_once(img_map_list(versions, key), package->version);
    }
    return versions;
}

static char *join_versions(const ImgList *versions)
{
    if (!versions)
        return NULL;
    g_autoptr(ImgList) sorted = img_list_sorted(versions, img_version_compare);
    return img_list_join(sorted, ", ");
}

GPtrArray *img_packages_diff(const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(ImgMap) all = img_map_new_of(NULL);
    g_autoptr(ImgMap) earlier = gather_versions(before, all), later = gather_versions(after, all);
    g_autoptr(GPtrArray) sorted = img_map_sorted(all);
    GPtrArray *changes = img_array_new(change_free);
    img_foreach (const ImgPair *, pair, sorted) {
        const ImgPackage *package = pair->item;
        g_autofree char *was = join_versions(img_map_find(earlier, pair->key));
        g_autofree char *is = join_versions(img_map_find(later, pair->key));
        if (img_text_is(was, is))
            continue;
        ImgPackageChange *change =
            img_new(ImgPackageChange, g_strdup(package->kind), g_strdup(package->name),
                    g_steal_pointer(&was), g_steal_pointer(&is), NULL);
        g_ptr_array_add(changes, change);
    }
    return changes;
}
