#include "commands/cyclonedx.h"

#include "core/text.h"
#include "verify/packages.h"

static const char *find_system(const GPtrArray *packages)
{
    img_foreach (const ImgPackage *, package, packages) {
        if (img_text_is(package->name, "ubuntu-keyring"))
            return "ubuntu";
    }
    return "debian";
}

static char *package_url(const ImgPackage *package, const char *system)
{
    g_autofree char *name = g_ascii_strdown(package->name, -1);
    if (img_text_is(package->kind, "pypi"))
        g_strdelimit(name, "_", '-');
    GString *url = g_string_new(NULL);
    g_string_printf(url, "pkg:%s/", package->kind);
    if (img_text_is(package->kind, "deb"))
        g_string_append_printf(url, "%s/", system);
    g_string_append_uri_escaped(url, name, NULL, FALSE);
    g_string_append_c(url, '@');
    g_string_append_uri_escaped(url, package->version, ":", FALSE);
    return g_string_free(url, FALSE);
}

json_t *img_cyclonedx_write(const GPtrArray *packages, const char *image, const char *id)
{
    const char *system = find_system(packages);
    g_autoptr(ImgMap) by_url = img_map_new_of(NULL);
    img_foreach (ImgPackage *, package, packages) {
        g_autofree char *url = package_url(package, system);
        img_map_put(by_url, url, package);
    }

    json_t *components = json_array();
    g_autoptr(GPtrArray) sorted = img_map_sorted(by_url);
    img_foreach (const ImgPair *, pair, sorted) {
        const ImgPackage *package = pair->item;
        json_array_append_new(components,
                              json_pack("{ss ss ss ss ss s[{ss ss}]}", "type", "library", "bom-ref",
                                        pair->key, "name", package->name, "version",
                                        package->version, "purl", pair->key, "properties", "name",
                                        "imgctl:place", "value", package->place));
    }
    return json_pack("{ss ss si s{s{ss so ss} s{s[{ss ss ss}]}} so}", "bomFormat", "CycloneDX",
                     "specVersion", "1.5", "version", 1, "metadata", "component", "type",
                     "container", "name", img_json_string(image), "version", id, "tools",
                     "components", "type", "application", "name", "imgctl", "version", IMG_VERSION,
                     "components", components);
}
