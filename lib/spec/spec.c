#include "spec/spec.h"

#include "oci/ref.h"

const char *const IMG_FLAVOURS[] = {"devel", "runtime", "base", NULL};

const char *img_spec_version(const ImgSpec *spec, const char *component)
{
    return img_map_get(spec->versions, component);
}

gboolean img_spec_has_cuda_base(const ImgSpec *spec)
{
    return img_spec_version(spec, "cuda") && !spec->own_cuda;
}

const char *img_spec_base_kind(const ImgSpec *spec)
{
    return img_spec_has_cuda_base(spec) ? "cuda" : spec->system->os;
}

char *img_spec_base_repository(const ImgSettings *settings, const ImgSpec *spec)
{
    const char *kind = img_spec_base_kind(spec), *written = img_settings_base(settings, kind);
    if (written)
        return g_strndup(written, strlen(written) - g_str_has_suffix(written, "/"));
    g_autoptr(ImgRef) usual = spec->system->base ? img_ref_parse(spec->system->base, NULL) : NULL;
    return g_strdup(usual ? usual->repository : kind);
}

gboolean img_spec_has_nvcc(const ImgSpec *spec)
{
    if (spec->pieces)
        return img_pieces_find(spec->pieces, "nvcc") != NULL;
    return img_spec_version(spec, "cuda") && spec->flavour == IMG_FLAVOUR_DEVEL;
}

gboolean img_spec_has_gpu_code(const ImgSpec *spec)
{
    return img_spec_version(spec, "cuda") || img_spec_version(spec, "rocm");
}

gboolean img_spec_needs_gpu(const ImgSpec *spec)
{
    img_foreach (const ImgOwnCheck *, check, spec->entry->checks) {
        if (check->gpu)
            return TRUE;
    }
    return img_spec_has_gpu_code(spec);
}

void img_spec_free(ImgSpec *spec)
{
    if (!spec)
        return;
    if (spec->guessed_system) {
        g_free(spec->guessed_system->codename);
        g_free(spec->guessed_system->version);
        g_free(spec->guessed_system);
    }
    img_map_free(spec->versions);
    img_map_free(spec->nvcc_host);
    img_entry_free(spec->entry);
    img_array_free(spec->labels);
    img_array_free(spec->fleet);
    img_array_free(spec->problems);
    img_array_free(spec->platforms);
    img_array_free(spec->pieces);
    img_spec_free(spec->parent);
    g_free(spec->id);
    g_free(spec->title);
    g_free(spec->platform_name);
    g_free(spec->name);
    g_free(spec->project);
    g_free(spec);
}

gboolean img_spec_accept(const ImgSpec *spec, GError **error)
{
    return img_problems_accept(spec->problems, error);
}
