#include "spec/providers.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/lineage.h"

gboolean img_provider_version_suits(const char *want, const char *have)
{
    if (g_ascii_isdigit(*want))
        return img_version_matches(want, have) && !g_str_has_suffix(want, "t");
    return !*want || img_text_is(want, have);
}

static const ImgList *list_packaged(const ImgComponent *provider, const ImgSpec *spec)
{
    const ImgList *own = img_map_find(provider->packaged, spec->system->codename);
    return own ? own : img_map_find(provider->packaged, spec->system->rpm);
}

const char *img_provider_packaged(const ImgComponent *provider, const ImgSpec *spec,
                                  const char *version)
{
    img_list_each (list_packaged(provider, spec), packaged) {
        if (img_provider_version_suits(version, packaged))
            return packaged;
    }
    return NULL;
}

const ImgList *img_provider_packages(const ImgComponent *provider, const ImgSpec *spec)
{
    const ImgSystem *system = spec->system;
    const char *keys[] = {system->codename, system->os, system->rpm,
                          system->rpm ? "rpm" : "default"};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (img_map_find(provider->packages, keys[i]))
            return img_map_find(provider->packages, keys[i]);
    }
    return NULL;
}

gboolean img_providers_are_slim(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    img_map_each (spec->flavour != IMG_FLAVOUR_DEVEL ? spec->versions : NULL, wanted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
        if (!component->always && !img_text_matches("cuda|cudnn|python", wanted->key))
            return FALSE;
    }
    return spec->flavour != IMG_FLAVOUR_DEVEL;
}

static gboolean is_the_case(const ImgWorkspace *workspace, const ImgSpec *spec, const char *word,
                            const char *version)
{
    if (img_text_is(word, "rpm"))
        return spec->system->rpm != NULL;
    if (img_text_is(word, "version"))
        return *version != '\0';
    if (img_text_is(word, "toolkit"))
        return spec->pieces != NULL;
    if (img_text_is(word, "distribution"))
        return spec->has_venv;
    return img_providers_are_slim(workspace, spec);
}

static gboolean can_provide(const ImgComponent *provider, const ImgSpec *spec, const char *version)
{
    if (provider->packaged && !img_provider_packaged(provider, spec, version))
        return FALSE;
    if (!provider->fits)
        return TRUE;
    g_autofree char *cuda = img_version_cut(img_text_or(img_spec_version(spec, "cuda"), ""), 1);
    return img_version_length(version) > 1 &&
           img_version_in_ranges(img_map_get(provider->fits, cuda), version);
}

const ImgComponent *img_provider_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                                        const ImgComponent *component, const char *version)
{
    img_map_each (component->instead, rule) {
        const ImgComponent *other = img_map_find(workspace->components, rule->text);
        if (other && is_the_case(workspace, spec, rule->key, version) &&
            can_provide(other, spec, version))
            return other;
    }
    return component;
}

static void check_venv(ImgSpec *spec, const ImgWorkspace *workspace, const ImgComponent *python,
                       const char *version)
{
    if (spec->entry->environment || img_count(spec->entry->conda) > 0)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "python_from: conda's packages need conda's Python; list them under "
                             "`pip`, or leave `python_from` out");
    if (img_provider_choose(workspace, spec, python, version) != python)
        return;
    const ImgComponent *venv =
        img_map_find(workspace->components, img_map_get(python->instead, "distribution"));
    g_autofree char *offered = img_list_join(venv ? list_packaged(venv, spec) : NULL, ", ");
    img_spec_add_problem(
        spec, IMG_PROBLEM_ERROR, "entry",
        "python_from: %s has no Python %s that could serve; it has %s. conda has every version",
        spec->system->codename, version, img_text_or(offered, "none"));
}

void img_providers_check(ImgSpec *spec, const ImgWorkspace *workspace)
{
    img_map_each (spec->entry->dockerfile ? NULL : spec->versions, wanted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
        if (!component || img_lineage_has(spec, wanted->key))
            continue;
        img_map_each (component->instead, rule) {
            if (!img_map_find(workspace->components, rule->text))
                img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "needs",
                                     "%s names %s under `instead`, which is no component",
                                     component->name, rule->text);
        }
        if (spec->has_venv && img_text_is(wanted->key, "python"))
            check_venv(spec, workspace, component, wanted->text);
        const ImgComponent *provider =
            img_provider_choose(workspace, spec, component, wanted->text);
        if (spec->pieces && provider == component && img_text_is(wanted->key, "cuda"))
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                                 "toolkit: this workspace's component cuda installs all of it");
        gboolean lacks_list = provider->packages && !img_provider_packages(provider, spec);
        if (spec->system->rpm && (provider->apt_only || lacks_list))
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "needs",
                                 "%s comes from apt, which %s does not have; list its packages "
                                 "under the entry's `dnf`, "
                                 "or under `packages: {rpm: [...]}` in its component.yaml",
                                 component->name, spec->system->codename);
    }
}
