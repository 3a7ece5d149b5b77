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
    g_free(package->source);
    g_free(package->source_version);
    g_free(package->arch);
    g_free(package);
}

gboolean img_package_is_systems(const ImgPackage *package)
{
    return img_text_is(package->kind, "deb") || img_text_is(package->kind, "rpm");
}

void img_package_set_source(ImgPackage *package, const char *name, const char *version)
{
    if (!img_package_is_systems(package))
        return;
    const char *own = package->version, *colon = strchr(own, ':');
    if (colon && img_text_is(package->kind, "rpm"))
        own = colon + 1;
    img_text_assign(&package->source, img_text_or(name, package->name));
    img_text_assign(&package->source_version, img_text_or(version, own));
}

const ImgPackage *img_packages_find_system(const GPtrArray *packages, const char *platform)
{
    img_foreach (const ImgPackage *, package, packages) {
        if (img_text_is(package->kind, IMG_KIND_SYSTEM) &&
            g_strcmp0(package->platform, platform) == 0)
            return package;
    }
    return NULL;
}

gboolean img_packages_lack_sources(const GPtrArray *packages)
{
    img_foreach (const ImgPackage *, package, packages) {
        if (!package->source && img_package_is_systems(package))
            return TRUE;
    }
    return FALSE;
}

GPtrArray *img_packages_new(void)
{
    return img_array_new(package_free);
}

ImgPackage *img_packages_add(GPtrArray *packages, const char *kind, const char *name,
                             const char *version, const char *place)
{
    ImgPackage *package = img_new(ImgPackage, g_strdup(kind), g_strdup(name), g_strdup(version),
                                  .place = g_strdup(place));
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
