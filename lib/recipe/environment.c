#include "recipe/environment.h"

#include "core/text.h"
#include "spec/gpus.h"
#include "spec/lineage.h"
#include "spec/providers.h"
#include "spec/secrets.h"

static void put_ahead(ImgMap *paths, const ImgMap *more)
{
    img_map_each (more, variable)
        img_map_put(paths, variable->key,
                    g_strjoin(":", variable->text, img_map_get(paths, variable->key), NULL));
}

static const char *choose_arch_list(const ImgComposer *composer, const char *cuda)
{
    const ImgCudaRelease *release = img_gpus_cuda_release(composer->workspace, cuda);
    if (!release)
        release = img_gpus_newest_release(composer->workspace);
    const char *usual = release ? release->arch_list : NULL;
    return img_text_or(composer->spec->entry->arch_list, img_text_or(usual, ""));
}

static void gather(const ImgComposer *composer, const GPtrArray *installs,
                   const ImgRequested *requested, ImgMap *variables, ImgMap *paths)
{
    const ImgSpec *spec = composer->spec;
    gboolean parent_has_compiler =
        spec->entry->inherits && !img_providers_are_slim(composer->workspace, spec->parent);
    if (!parent_has_compiler && !img_providers_are_slim(composer->workspace, spec)) {
        img_map_set(variables, "CC", "/usr/bin/gcc");
        img_map_set(variables, "CXX", "/usr/bin/g++");
    }
    const char *cuda = img_spec_version(spec, "cuda");
    if (cuda &&
        (!img_lineage_has(spec, "cuda") || img_list_has(spec->entry->own_fields, "arch_list"))) {
        img_map_set(variables, "CUDA_HOME", "/usr/local/cuda");
        img_map_set(variables, "TORCH_CUDA_ARCH_LIST", choose_arch_list(composer, cuda));
    }

    /* Clang is the compiler where both are named, even if it came as a step and gcc as a part. */
    for (int clang = 0; clang <= 1; clang++) {
        img_foreach (const ImgInstall *, install, installs) {
            if (install->is_inherited || img_text_is(install->role, "clang") != clang)
                continue;
            img_map_update(variables, install->env);
            put_ahead(paths, install->paths);
        }
    }
    g_autoptr(ImgMap) users_paths = img_composer_paths(composer);
    put_ahead(paths, users_paths);
    img_map_update(variables, requested->env);
    img_map_update(variables, composer->spec->entry->env);
}

void img_environment_add(const ImgComposer *composer, const GPtrArray *installs,
                         const ImgRequested *requested)
{
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    img_map_set(variables, "BUILD_ENVIRONMENT", composer->spec->name);
    gather(composer, installs, requested, variables, paths);
    img_steps_add_pairs(composer->recipe->steps, IMG_STEP_ENV, variables, paths,
                        composer->recipe->escape);
    img_secrets_warn(composer->recipe->problems, composer->spec->entry,
                     composer->spec->entry->environment, requested->env);
    if (img_map_size(requested->env) > 0)
        img_composer_add_input(composer, "variables of the environment", "%m", requested->env);
}

void img_environment_lend(const ImgComposer *composer, const GPtrArray *installs,
                          const ImgRequested *requested, ImgInstall *install)
{
    g_autoptr(ImgMap) variables = img_map_new(), paths = img_map_new();
    gather(composer, installs, requested, variables, paths);
    install->lent = img_list_new();
    img_map_each (variables, variable)
        img_list_addf(install->lent, "%s=%s", variable->key, variable->text);
    img_map_each (paths, path)
        img_list_addf(install->lent, "%s+=%s", path->key, path->text);
}
