#include "evidence/cyclonedx.h"

#include "core/digest.h"
#include "core/release.h"
#include "core/text.h"

#define PLACE "imgctl:place"
#define KIND "imgctl:kind"
#define PLATFORM "imgctl:platform"
#define SOURCE "aquasecurity:trivy:SrcName"
#define SOURCE_VERSION "aquasecurity:trivy:SrcVersion"
#define SOURCE_EPOCH "aquasecurity:trivy:SrcEpoch"

/* What os-release calls a system, and what Trivy does. */
static const char *const SYSTEMS[][2] = {{"almalinux", "alma"}, {"rhel", "redhat"}};

static const char *rename_system(const char *name, gboolean for_trivy)
{
    for (gsize i = 0; i < G_N_ELEMENTS(SYSTEMS); i++) {
        if (img_text_is(name, SYSTEMS[i][!for_trivy]))
            return SYSTEMS[i][for_trivy];
    }
    return name;
}

static const char *vendor_of(const ImgPackage *package, const ImgPackage *system)
{
    if (!system)
        return img_text_is(package->kind, "rpm") ? "redhat" : "debian";
    return img_text_is(system->name, "rhel") ? "redhat" : system->name;
}

/* As grype reads it; NULL if it says nothing new. */
static char *name_upstream(const ImgPackage *package)
{
    if (!package->source)
        return NULL;
    if (img_text_is(package->kind, "rpm"))
        return g_strdup_printf("%s-%s.src.rpm", package->source, package->source_version);
    if (!img_text_is(package->source_version, package->version))
        return g_strconcat(package->source, "@", package->source_version, NULL);
    return img_text_is(package->source, package->name) ? NULL : g_strdup(package->source);
}

static void add_qualifier(GString *url, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(url, value, NULL, FALSE);
}

static void start_url(GString *url, const ImgPackage *package, const ImgPackage *system)
{
    if (img_package_is_systems(package)) {
        g_string_printf(url, "pkg:%s/", package->kind);
        g_string_append_uri_escaped(url, vendor_of(package, system), NULL, FALSE);
        g_string_append_c(url, '/');
    } else if (img_text_matches("conda|pypi", package->kind)) {
        g_string_printf(url, "pkg:%s/", package->kind);
    } else {
        gboolean is_nvidias = img_text_is(package->kind, IMG_KIND_NVIDIA);
        g_string_assign(url, is_nvidias ? "pkg:generic/nvidia/" : "pkg:generic/");
    }
}

/* An RPM's name keeps its case, and its epoch is no part of its version. @system may be NULL. */
static char *package_url(const ImgPackage *package, const ImgPackage *system)
{
    gboolean is_rpm = img_text_is(package->kind, "rpm");
    g_autofree char *name = is_rpm ? g_strdup(package->name) : g_ascii_strdown(package->name, -1);
    if (img_text_is(package->kind, "pypi"))
        g_strdelimit(name, "_", '-');
    GString *url = g_string_new(NULL);
    start_url(url, package, system);
    g_string_append_uri_escaped(url, name, NULL, FALSE);
    g_string_append_c(url, '@');
    g_auto(GStrv) epoch = is_rpm ? img_text_capture("([0-9]+):(.*)", package->version) : NULL;
    g_string_append_uri_escaped(url, epoch ? epoch[1] : package->version, ":", FALSE);
    if (!img_package_is_systems(package))
        return g_string_free(url, FALSE);

    g_autofree char *distro = system ? g_strconcat(system->name, "-", system->version, NULL) : NULL;
    g_autofree char *upstream = name_upstream(package);
    add_qualifier(url, "arch", package->arch);
    add_qualifier(url, "distro", distro);
    add_qualifier(url, "epoch", epoch ? epoch[0] : NULL);
    add_qualifier(url, "upstream", upstream);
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

static void add_source(json_t *component, const ImgPackage *package)
{
    add_property(component, SOURCE, package->source);
    add_property(component, SOURCE_VERSION, package->source_version);
    g_auto(GStrv) epoch = img_text_capture("([0-9]+):.*", package->version);
    if (epoch && img_text_is(package->kind, "rpm"))
        add_property(component, SOURCE_EPOCH, epoch[0]);
}

/* osv-scanner looks a package up by the name in its URL alone. Other readers pass over a component
 * inside another. */
static void nest_source(json_t *component, const ImgPackage *package, const ImgPackage *system)
{
    ImgPackage source = {package->kind, package->source, package->source_version, .arch = "source"};
    g_autofree char *url = package_url(&source, system);
    json_object_set_new(component, "components",
                        json_pack("[{ss ss ss ss}]", "type", "library", "name", source.name,
                                  "version", source.version, "purl", url));
}

static json_t *write_component(const ImgPackage *package, const char *url, const char *reference)
{
    gboolean is_system = img_text_is(package->kind, IMG_KIND_SYSTEM);
    json_t *component =
        json_pack("{ss ss ss ss ss}", "type", is_system ? "operating-system" : "library", "bom-ref",
                  reference, "name", is_system ? rename_system(package->name, TRUE) : package->name,
                  "version", package->version, "purl", url);
    add_property(component, PLACE, package->place);
    if (package->source)
        add_source(component, package);
    if (g_str_has_prefix(url, "pkg:generic/"))
        add_property(component, KIND, package->kind);
    /* Scanners know what no package manager installed only by its CPE. */
    if (img_text_is(package->kind, IMG_KIND_NVIDIA))
        img_json_setf(component, "cpe", "cpe:2.3:a:nvidia:%s:%s:*:*:*:*:*:*:*",
                      img_text_is(package->name, "cuda") ? "cuda_toolkit" : package->name,
                      package->version);
    return component;
}

/* Whether @package is the first that is built from its source, and no package has that name. */
static gboolean brings_source(const ImgPackage *package, ImgMap *named)
{
    if (!package->source)
        return FALSE;
    g_autofree char *key = g_strconcat(package->source, " ", package->source_version, NULL);
    gboolean is_first = !img_map_get(named, key);
    img_map_set(named, key, "");
    return is_first && !img_text_is(package->source, package->name);
}

static json_t *write_components(const GPtrArray *packages)
{
    const ImgPackage *system = img_packages_find_system(packages, NULL);
    g_autoptr(ImgMap) by_place = img_map_new_of(NULL), named = img_map_new();
    img_foreach (ImgPackage *, package, packages) {
        g_autofree char *url = package_url(package, system);
        g_autofree char *key = g_strconcat(url, " ", package->place, NULL);
        img_map_put(by_place, key, package);
        if (img_text_is(package->source, package->name))
            brings_source(package, named);
    }

    json_t *components = json_array();
    g_autoptr(GPtrArray) sorted = img_map_sorted(by_place);
    g_autofree char *last = NULL;
    img_foreach (const ImgPair *, pair, sorted) {
        g_autofree char *url = g_strndup(pair->key, strcspn(pair->key, " "));
        json_t *component =
            write_component(pair->item, url, img_text_is(url, last) ? pair->key : url);
        if (brings_source(pair->item, named))
            nest_source(component, pair->item, system);
        json_array_append_new(components, component);
        img_text_assign(&last, url);
    }
    return components;
}

json_t *img_cyclonedx_write(const GPtrArray *packages, const char *image, const char *version)
{
    json_t *components = write_components(packages);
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
        const char *kind = img_text_or(property_of(component, KIND), type);
        if (img_text_is(kind, IMG_KIND_SYSTEM))
            name = rename_system(name, FALSE);
        ImgPackage *package = img_packages_add(packages, kind, name, version,
                                               img_text_or(property_of(component, PLACE), "/"));
        if (property_of(component, SOURCE))
            img_package_set_source(package, property_of(component, SOURCE),
                                   property_of(component, SOURCE_VERSION));
        package->platform = g_strdup(property_of(component, PLATFORM));
    }
    return packages;
}
