#include "verify/packages.h"

#include "core/text.h"
#include "core/version.h"

static char *package_url(const json_t *package, const char *system)
{
    const char *kind = img_json_text(package, "kind");
    g_autofree char *name = g_ascii_strdown(img_json_text(package, "name"), -1);
    GString *url = g_string_new(NULL);
    g_string_printf(url, "pkg:%s/%s%s", kind, img_text_is(kind, "deb") ? system : "",
                    img_text_is(kind, "deb") ? "/" : "");
    g_string_append_uri_escaped(
        url, img_text_is(kind, "pypi") ? g_strdelimit(name, "_", '-') : name, NULL, FALSE);
    g_string_append_c(url, '@');
    g_string_append_uri_escaped(url, img_json_text(package, "version"), ":", FALSE);
    return g_string_free(url, FALSE);
}

json_t *img_packages_cyclonedx(const json_t *packages, const char *image, const char *id,
                               const char *system)
{
    g_autoptr(json_t) by_url = json_object();
    img_json_each (packages, package) {
        g_autofree char *url = package_url(package, system);
        json_object_set_new(by_url, url,
                            json_pack("{ss ss sO sO ss s[{ss sO}]}", "type", "library", "bom-ref",
                                      url, "name", json_object_get(package, "name"), "version",
                                      json_object_get(package, "version"), "purl", url,
                                      "properties", "name", "imgctl:place", "value",
                                      json_object_get(package, "place")));
    }
    g_autoptr(json_t) urls = img_json_keys(by_url), sorted = img_json_sorted(urls, strcmp);
    json_t *components = json_array();
    img_json_each (sorted, url)
        json_array_append(components, json_object_get(by_url, json_string_value(url)));
    return json_pack("{ss ss si s{s{ss so ss} s{s[{ss ss ss}]}} so}", "bomFormat", "CycloneDX",
                     "specVersion", "1.5", "version", 1, "metadata", "component", "type",
                     "container", "name", img_json_string(image), "version", id, "tools",
                     "components", "type", "application", "name", "imgctl", "version", IMG_VERSION,
                     "components", components);
}

/* One package may be installed in several places, in several versions. */
static void gather(json_t *all, const json_t *packages, const char *side)
{
    img_json_each (packages, package) {
        g_autofree char *key =
            g_strconcat(img_json_text(package, "kind"), " ", img_json_text(package, "name"), NULL);
        json_t *entry = img_json_ensure(all, key, json_object),
               *versions = img_json_ensure(entry, side, json_array);
        json_object_set(entry, "package", package);
        if (!img_json_has(versions, img_json_text(package, "version")))
            json_array_append(versions, json_object_get(package, "version"));
    }
}

static char *versions_on(const json_t *entry, const char *side)
{
    g_autoptr(json_t) sorted = img_json_sorted(json_object_get(entry, side), img_version_compare);
    return json_array_size(sorted) ? img_json_join(sorted, ", ") : NULL;
}

json_t *img_packages_diff(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) all = json_object();
    gather(all, before, "before");
    gather(all, after, "after");
    g_autoptr(json_t) keys = img_json_keys(all), sorted = img_json_sorted(keys, strcmp);
    json_t *changes = json_array();
    img_json_each (sorted, key) {
        const json_t *entry = json_object_get(all, json_string_value(key));
        g_autofree char *was = versions_on(entry, "before"), *is = versions_on(entry, "after");
        if (!img_text_is(was, is))
            json_array_append_new(changes, json_pack("{sO sO ss? ss?}", "kind",
                                                     img_json_get(entry, "package", "kind"), "name",
                                                     img_json_get(entry, "package", "name"),
                                                     "before", was, "after", is));
    }
    return changes;
}
