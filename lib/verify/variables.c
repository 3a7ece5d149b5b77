#include "verify/variables.h"

#include "core/text.h"
#include "registry/registry.h"
#include "spec/gpus.h"
#include "verify/probe.h"

static void add_architectures(json_t *environment, const ImgWorkspace *workspace,
                              const ImgSpec *spec, const char *arch_list)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) listed = img_gpus_expand(workspace, arch_list, &cause);
    g_autoptr(json_t) all = listed ? json_incref(listed) : json_array(), fleet = json_array(),
                      compat = json_array();
    img_json_each (spec->fleet, machine) {
        g_autoptr(json_t) archs = img_gpus_expand(workspace, img_json_text(machine, "arch"), NULL);
        img_json_each (archs, each) {
            g_autofree char *arch =
                g_strndup(json_string_value(each), strcspn(json_string_value(each), "+"));
            if (!img_json_has(fleet, arch))
                img_json_add(fleet, arch);
            if (!img_json_has(all, arch))
                img_json_add(all, arch);
        }
        if (img_json_flag(machine, "compat"))
            json_array_append(compat, json_object_get(machine, "name"));
    }
    const char *names[] = {"ARCHS", "FLEET_ARCHS", "COMPAT_FOR"};
    const json_t *lists[] = {all, fleet, compat};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *words = img_json_join(lists[i], " ");
        img_json_set(environment, names[i], words);
    }
    img_json_set(environment, "ARCH_LIST_FAULT", cause ? cause->message : "");
}

static void add_words(json_t *environment, const char *name, const json_t *words)
{
    g_autofree char *line = img_text_shell_words(words);
    img_json_set(environment, name, line);
}

json_t *img_variables_make(const ImgWorkspace *workspace, const ImgSpec *spec, const json_t *image,
                           guint32 nonce)
{
    json_t *environment = json_object();
    img_json_set(environment, "WANT_CUDA", img_text_or(img_spec_version(spec, "cuda"), ""));
    img_json_set(environment, "WANT_CUDNN", img_text_or(img_spec_version(spec, "cudnn"), ""));
    img_json_setf(environment, "NONCE", "%u", nonce);
    if (spec->system) {
        img_json_setf(environment, "WANT_OS", "%s %s", img_json_text(spec->system, "os"),
                      img_json_text(spec->system, "version"));
        img_json_set(environment, "WANT_ARCH", spec->arch);
    }
    img_json_set(environment, "IMGCTL_ARCH",
                 img_text_or(img_probe_arch(img_json_text(image, "Architecture")), ""));
    img_json_set(environment, "IMGCTL_REPORT", "");
    add_words(environment, "IMGCTL_ENTRYPOINT", img_json_get(image, "Config", "Entrypoint"));
    add_words(environment, "IMGCTL_CMD", img_json_get(image, "Config", "Cmd"));
    g_autoptr(json_t) own = img_image_environment(img_json_get(image, "Config", "Env"));
    add_architectures(environment, workspace, spec, img_json_text(own, "TORCH_CUDA_ARCH_LIST"));
    return environment;
}
