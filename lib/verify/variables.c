#include "verify/variables.h"

#include "core/text.h"
#include "spec/gpus.h"
#include "spec/toolkit.h"
#include "verify/probe.h"

static void add_architectures(ImgMap *environment, const ImgWorkspace *workspace,
                              const ImgSpec *spec, const char *arch_list)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) listed = img_gpus_expand(workspace, arch_list, &cause);
    g_autoptr(ImgList) all = img_list_copy(listed), fleet = img_list_new(), compat = img_list_new();
    img_foreach (const ImgMachine *, machine, spec->fleet) {
        g_autoptr(ImgList) archs = img_gpus_expand(workspace, machine->arch, NULL);
        img_list_each (archs, each) {
            g_autofree char *arch = g_strndup(each, strcspn(each, "+"));
            img_list_add_once(fleet, arch);
            img_list_add_once(all, arch);
        }
        if (machine->compat)
            img_list_add(compat, machine->name);
    }
    img_map_put(environment, "ARCHS", img_list_join(all, " "));
    img_map_put(environment, "FLEET_ARCHS", img_list_join(fleet, " "));
    img_map_put(environment, "COMPAT_FOR", img_list_join(compat, " "));
    img_map_set(environment, "ARCH_LIST_FAULT", cause ? cause->message : "");
}

static void add_promises(ImgMap *environment, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(GPtrArray) pieces = img_pieces_promised(workspace, spec);
    g_autoptr(ImgList) programs = img_list_new(), libraries = img_list_new(),
                       headers = img_list_new();
    img_foreach (const ImgCudaPiece *, piece, pieces) {
        img_list_add(libraries, piece->library);
        img_list_add(programs, spec->pieces ? piece->program : NULL);
        img_list_add(headers, spec->pieces ? piece->header : NULL);
    }
    img_map_set(environment, "WANT_NVCC", img_spec_has_nvcc(spec) ? "yes" : "");
    img_map_put(environment, "WANT_PROGRAMS", img_list_join(programs, " "));
    img_map_put(environment, "WANT_LIBRARIES", img_list_join(libraries, " "));
    img_map_put(environment, "WANT_HEADERS", img_list_join(headers, " "));
}

ImgMap *img_variables_make(const ImgWorkspace *workspace, const ImgSpec *spec,
                           const ImgLocalImage *image, guint32 nonce)
{
    ImgMap *environment = img_map_new();
    img_map_set(environment, "WANT_CUDA", img_text_or(img_spec_version(spec, "cuda"), ""));
    img_map_set(environment, "WANT_CUDNN", img_text_or(img_spec_version(spec, "cudnn"), ""));
    add_promises(environment, workspace, spec);
    img_map_setf(environment, "NONCE", "%u", nonce);
    if (spec->system) {
        img_map_setf(environment, "WANT_OS", "%s %s",
                     img_text_or(spec->system->id, spec->system->os), spec->system->version);
        img_map_set(environment, "WANT_ARCH", spec->arch);
    }
    img_map_set(environment, "IMGCTL_ARCH", img_text_or(img_probe_arch(image->architecture), ""));
    img_map_set(environment, "IMGCTL_REPORT", "");
    img_map_put(environment, "IMGCTL_ENTRYPOINT", img_list_for_shell(image->config.entrypoint));
    img_map_put(environment, "IMGCTL_CMD", img_list_for_shell(image->config.cmd));
    add_architectures(environment, workspace, spec,
                      img_map_get(image->config.env, "TORCH_CUDA_ARCH_LIST"));
    return environment;
}
