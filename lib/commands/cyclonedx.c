#include "commands/cyclonedx.h"

#include "core/text.h"
#include "verify/packages.h"

/* A package's URL names its vendor, who is known by one of its packages. */
static const char *find_system(const GPtrArray *packages)
{
    static const char *const marks[][2] = {{"ubuntu-keyring", "ubuntu"},
                                           {"rocky-release", "rocky"},
                                           {"almalinux-release", "almalinux"},
                                           {"redhat-release", "redhat"}};
    img_foreach (const ImgPackage *, package, packages) {
        for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
            if (img_text_is(package->name, marks[i][0]))
                return marks[i][1];
        }
    }
    return NULL;
}

/* An RPM's name keeps its case, and its epoch is no part of its version. */
static char *package_url(const ImgPackage *package, const char *system)
{
    gboolean is_rpm = img_text_is(package->kind, "rpm");
    g_autofree char *name = is_rpm ? g_strdup(package->name) : g_ascii_strdown(package->name, -1);
    if (img_text_is(package->kind, "pypi"))
        g_strdelimit(name, "_", '-');
    GString *url = g_string_new(NULL);
    g_string_printf(url, "pkg:%s/", package->kind);
    if (is_rpm || img_text_is(package->kind, "deb"))
        g_string_append_printf(url, "%s/", img_text_or(system, is_rpm ? "redhat" : "debian"));
    g_string_append_uri_escaped(url, name, NULL, FALSE);
    g_string_append_c(url, '@');
    g_auto(GStrv) epoch = is_rpm ? img_text_capture("([0-9]+):(.*)", package->version) : NULL;
    g_string_append_uri_escaped(url, epoch ? epoch[1] : package->version, ":", FALSE);
    if (epoch)
        g_string_append_printf(url, "?epoch=%s", epoch[0]);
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
