#include "evidence/cyclonedx.h"

#include "core/digest.h"
#include "core/release.h"
#include "core/text.h"

#define PLACE "imgctl:place"
#define KIND "imgctl:kind"
#define PLATFORM "imgctl:platform"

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
    if (img_text_is(package->kind, IMG_KIND_SYSTEM))
        g_string_assign(url, "pkg:generic/");
    else if (img_text_is(package->kind, IMG_KIND_NVIDIA))
        g_string_assign(url, "pkg:generic/nvidia/");
    else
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

static void add_property(json_t *component, const char *name, const char *value)
{
    json_array_append_new(img_json_ensure(component, "properties", json_array),
                          json_pack("{ss ss}", "name", name, "value", value));
}

static const char *property_of(const json_t *component, const char *name)
{
    return img_json_text(img_json_find(json_object_get(component, "properties"), "name", name),
                         "value");
}

static json_t *write_component(const ImgPackage *package, const char *url)
{
    gboolean is_system = img_text_is(package->kind, IMG_KIND_SYSTEM);
    json_t *component =
        json_pack("{ss ss ss ss ss}", "type", is_system ? "operating-system" : "library", "bom-ref",
                  url, "name", package->name, "version", package->version, "purl", url);
    add_property(component, PLACE, package->place);
    if (g_str_has_prefix(url, "pkg:generic/"))
        add_property(component, KIND, package->kind);
    /* Scanners know what no package manager installed only by its CPE. */
    if (img_text_is(package->kind, IMG_KIND_NVIDIA))
        img_json_setf(component, "cpe", "cpe:2.3:a:nvidia:%s:%s:*:*:*:*:*:*:*",
                      img_text_is(package->name, "cuda") ? "cuda_toolkit" : package->name,
                      package->version);
    return component;
}

json_t *img_cyclonedx_write(const GPtrArray *packages, const char *image, const char *version)
{
    const char *system = find_system(packages);
    g_autoptr(ImgMap) by_url = img_map_new_of(NULL);
    img_foreach (ImgPackage *, package, packages) {
        g_autofree char *url = package_url(package, system);
        img_map_put(by_url, url, package);
    }

    json_t *components = json_array();
    g_autoptr(GPtrArray) sorted = img_map_sorted(by_url);
    img_foreach (const ImgPair *, pair, sorted)
        json_array_append_new(components, write_component(pair->item, pair->key));
    g_autofree char *release = g_strconcat(IMG_RELEASE_VERSION, "+", IMG_RELEASE_COMMIT, NULL);
    return json_pack("{ss ss si s{s{ss so ss} s{s[{ss ss ss}]}} so}", "bomFormat", "CycloneDX",
                     "specVersion", "1.5", "version", 1, "metadata", "component", "type",
                     "container", "name", img_json_string(image), "version", version, "tools",
                     "components", "type", "application", "name", "imgctl", "version", release,
                     "components", components);
}

void img_cyclonedx_set_subject(json_t *document, const char *repository, const char *digest)
{
    json_t *subject = img_json_get(document, "metadata", "component");
    g_autofree char *place = g_uri_escape_string(repository, "/:", FALSE);
    img_json_setf(subject, "purl", "pkg:oci/%s@sha256%%3A%s?repository_url=%s",
                  strrchr(repository, '/') + 1, img_digest_hex(digest), place);
    json_object_set_new(
        subject, "hashes",
        json_pack("[{ss ss}]", "alg", "SHA-256", "content", img_digest_hex(digest)));
}

void img_cyclonedx_add_platform(json_t *document, const json_t *image, const char *platform)
{
    img_json_each (json_object_get(image, "components"), component) {
        json_t *copy = json_deep_copy(component);
        img_json_setf(copy, "bom-ref", "%s %s", platform,
                      img_text_or(img_json_text(component, "bom-ref"), ""));
        add_property(copy, PLATFORM, platform);
        json_array_append_new(json_object_get(document, "components"), copy);
    }
}

GPtrArray *img_cyclonedx_read(const json_t *document)
{
    GPtrArray *packages = img_packages_new();
    img_json_each (json_object_get(document, "components"), component) {
        const char *url = img_json_text(component, "purl"),
                   *name = img_json_text(component, "name");
        const char *version = img_json_text(component, "version");
        if (!url || !name || !version || !g_str_has_prefix(url, "pkg:"))
            continue;
        url += strlen("pkg:");
        g_autofree char *type = g_strndup(url, strcspn(url, "/"));
        ImgPackage *package =
            img_packages_add(packages, img_text_or(property_of(component, KIND), type), name,
                             version, img_text_or(property_of(component, PLACE), "/"));
        package->platform = g_strdup(property_of(component, PLATFORM));
    }
    return packages;
}
