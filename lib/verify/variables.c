#include "verify/variables.h"

#include "config/requested.h"
#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"
#include "spec/toolkit.h"
#include "verify/fleet.h"
#include "verify/probe.h"

static void add_architectures(ImgMap *environment, const ImgWorkspace *workspace,
                              const ImgSpec *spec, const char *arch_list)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) listed = img_gpus_expand(workspace, arch_list, &cause);
    g_autoptr(ImgList) fleet = img_gpus_uncovered(workspace, NULL, spec->fleet);
    g_autoptr(ImgList) lacking =
        img_count(listed) > 0 ? img_gpus_uncovered(workspace, listed, spec->fleet) : NULL;
    g_autoptr(ImgList) compat = img_list_new();
    img_foreach (const ImgMachine *, machine, spec->fleet)
        img_list_add(compat, machine->compat ? machine->name : NULL);
    img_map_put(environment, "ARCHS", img_list_join(listed, " "));
    img_map_put(environment, "ARCH_LIST_LACKS", img_list_join(lacking, " "));
    img_map_put(environment, "FLEET_ARCHS", img_list_join(fleet, " "));
    img_map_put(environment, "COMPAT_FOR", img_list_join(compat, " "));
    img_map_set(environment, "ARCH_LIST_FAULT", cause ? cause->message : "");
}

/* A table for probe/fleet.h. */
static char *write_fleet(const ImgWorkspace *workspace, const ImgSpec *spec, const char *cuda)
{
    GString *table = g_string_new("gpu\tname\tdriver\tcuda\tptx\n");
    img_foreach (const ImgMachine *, machine, spec->fleet) {
        const ImgCudaRelease *limit = img_gpus_limit(workspace, machine, cuda);
        g_autofree char *name =
            g_strdelimit(g_strdup(img_text_or(machine->name, "?")), "\t\n", ' ');
        g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
        img_list_add(gpus, gpus->len == 0 ? "-" : NULL);
        img_list_each (gpus, gpu)
            g_string_append_printf(table, "%s\t%s\t%s\t%s\t%s\n", gpu, name,
                                   limit ? machine->driver : "-", limit ? limit->cuda : "-",
                                   limit ? img_text_or(limit->ptx, "-") : "-");
    }
    return g_string_free(table, FALSE);
}

/* Adds the package's name that each of @requests starts with, after its channel if it has one. */
static void add_names(ImgList *names, const ImgList *requests, gboolean of_python)
{
    img_list_each (requests, request) {
        g_auto(GStrv) parts = img_text_capture("\\s*(?:\\S*::)?([\\w.+-]+).*", request);
        g_autofree char *name = parts ? g_strdup(parts[0]) : NULL;
        for (char *c = name; of_python && c && *c; c++)
            *c = strchr("_.", *c) ? '-' : g_ascii_tolower(*c);
        if (name)
            img_list_add_once(names, name);
    }
}

/* A list that cannot be read is for the check `packages` to tell of. */
static void add_asked(ImgMap *environment, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(ImgList) python = img_list_new(), system = img_list_new(), places = img_list_new();
    for (; spec && spec->system; spec = spec->parent) {
        g_auto(ImgRequested) requested = {0};
        g_autoptr(GError) ignored = NULL;
        img_requested_read(workspace, spec->entry, &requested, &ignored);
        add_names(python, requested.pip.requests, TRUE);
        add_names(python, requested.conda, TRUE);
        add_names(python, requested.for_conda ? requested.for_conda->named : NULL, TRUE);
        add_names(python, requested.for_pip ? requested.for_pip->named : NULL, TRUE);
        add_names(system, img_requested_for_system(&requested, spec->system), FALSE);
        img_list_extend(places, spec->entry->path);
        img_map_each (spec->entry->files, file)
            g_ptr_array_add(places, g_canonicalize_filename(file->key, "/"));
        img_map_each (spec->entry->copy, copy)
            g_ptr_array_add(places, g_canonicalize_filename(copy->key, "/"));
    }
    img_map_put(environment, "IMGCTL_ASKED_OF_PYTHON", img_list_join(python, " "));
    img_map_put(environment, "IMGCTL_ASKED_OF_SYSTEM", img_list_join(system, " "));
    img_map_put(environment, "IMGCTL_ASKED_PLACES", img_list_join(places, "\n"));
}

static void add_promises(ImgMap *environment, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(GPtrArray) pieces = img_pieces_promised(workspace, spec);
    g_autoptr(ImgList) programs = img_list_new(), libraries = img_list_new(),
                       headers = img_list_new();
    img_foreach (const ImgCudaPiece *, piece, pieces) {
        img_list_add(libraries, piece->library);
        img_list_add(programs, spec->pieces ? piece->program : NULL);
        img_list_add(headers,
                     spec->pieces && spec->flavour == IMG_FLAVOUR_DEVEL ? piece->header : NULL);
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
    img_map_set(environment, "IMGCTL_USER", img_text_or(image->config.user, ""));
    img_map_set(environment, "IMGCTL_REQUIRE_CUDA",
                img_text_or(img_fleet_requirement(image->config.env), ""));
    add_asked(environment, workspace, spec);
    const char *cuda =
        img_text_or(img_spec_version(spec, "cuda"), img_map_get(image->config.env, "CUDA_VERSION"));
    img_map_put(environment, "IMGCTL_FLEET", write_fleet(workspace, spec, cuda));
    add_architectures(environment, workspace, spec,
                      img_map_get(image->config.env, "TORCH_CUDA_ARCH_LIST"));
    return environment;
}

void img_variables_add_locked(ImgMap *variables, const ImgRecipe *recipe)
{
    if (!recipe || !recipe->needs_pins)
        return;
    g_autoptr(ImgList) locked = img_list_new();
    g_autoptr(ImgList) asked =
        img_list_split(img_map_get(variables, "IMGCTL_ASKED_OF_PYTHON"), " ");
    const ImgPackageSet *of_conda = recipe->python ? recipe->python->set : NULL,
                        *of_pip = recipe->pip ? recipe->pip->set : NULL;
    img_foreach (const ImgPackagePin *, pin, of_conda ? of_conda->pins : NULL) {
        if (img_text_is(pin->call, "conda"))
            img_list_addf(locked, "conda:%s:%s", pin->name, pin->version);
    }
    /* The version of a source is known only once it is built. */
    img_foreach (const ImgPackagePin *, pin, of_pip ? of_pip->pins : NULL) {
        gboolean is_compiled = img_text_matches(IMG_CALL_SOURCE "|" IMG_CALL_COMPILED, pin->call);
        if (is_compiled || img_text_matches(IMG_CALL_PROJECT "|" IMG_CALL_DIRECT, pin->call))
            img_list_addf(locked, "pip:%s:%s", pin->name, is_compiled ? "" : pin->version);
        img_list_add_once(asked, is_compiled ? pin->name : NULL);
    }
    img_map_put(variables, "IMGCTL_LOCKED", img_list_join(locked, " "));
    img_map_put(variables, "IMGCTL_ASKED_OF_PYTHON", img_list_join(asked, " "));
}

void img_variables_add_baseline(ImgMap *variables, const ImgBaseline *baseline)
{
    g_autoptr(ImgList) modules = img_list_new();
    img_list_each (baseline ? img_map_find(baseline->worked, "imports") : NULL, use) {
        g_auto(GStrv) parts = img_text_capture("import ([\\w.]+).*", use);
        if (parts)
            img_list_add_once(modules, parts[0]);
    }
    img_map_put(variables, "IMGCTL_IMPORTED_BEFORE", img_list_join(modules, " "));
}
