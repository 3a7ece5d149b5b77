/* Libraries that code opens by name when it first works on a GPU. Files name many that they can do
 * without, so the name alone is no evidence of need: see docs/checks.md. */
#include "probe/capability.h"
#include "probe/checks/later.h"
#include "probe/choice.h"
#include "probe/optional.h"
#include "probe/startup.h"

#define FOR_COMPILING "nvrtc|nvrtc-builtins|nvJitLink"

typedef struct {
    const ImgImage *image;
    const char *path;
    const ImgBinary *binary;
    ImgPython *python; /* NULL outside Python's packages. */
    GPtrArray *names;  /* Of the libraries that it names. */
} Opener;

static gboolean has_kernels(const Opener *opener)
{
    return opener->binary->fatbin.size > 0;
}

static gboolean is_asked(const Opener *opener)
{
    if (!opener->python)
        return !img_path_is_library(opener->path);
    const ImgDistribution *owner = img_python_installer_of(opener->python, opener->path);
    return owner && owner->is_asked;
}

static gboolean is_nvidias_wheel(const ImgDistribution *distribution)
{
    return img_text_matches("cuda-toolkit|nvidia-(cu|nv|npp|nccl).*", distribution->name);
}

/* A package that requires one of NVIDIA's wheels knows where its libraries lie. */
static gboolean is_known_to_a_package(const ImgPython *python, const ImgDistribution *wheel)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    img_add_once(chain, wheel);
    img_foreach (const ImgDistribution *, link, chain) {
        if (!is_nvidias_wheel(link))
            return TRUE;
        g_autoptr(GPtrArray) dependents = img_python_dependents(python, link->name, TRUE);
        img_foreach (const ImgDistribution *, dependent, dependents)
            img_add_once(chain, dependent);
    }
    return chain->len == 0;
}

static const char *find_neighbour(const Opener *opener, const char *name)
{
    img_foreach (const char *, path, opener->python ? opener->python->neighbours : NULL) {
        if (g_str_has_prefix(img_path_name(path), name) && !img_image_is_stand_in(path))
            return path;
    }
    return NULL;
}

static gboolean can_open(const Opener *opener, const char *name)
{
    ImgLoader *loader = opener->image->loader;
    const char *program = opener->python ? opener->python->executable : NULL;
    ImgLoaded first = {program ? img_loader_open(loader, program) : NULL, program, NULL};
    ImgLoaded loaded = {opener->binary, opener->path, first.binary ? &first : NULL};
    if (img_loader_find(loader, name, &loaded))
        return TRUE;
    const char *neighbour = find_neighbour(opener, name);
    return neighbour && is_known_to_a_package(opener->python,
                                              img_python_installer_of(opener->python, neighbour));
}

/* Of its names for the library @stem, the one that is most worth telling of, if none opens. A name
 * without a version may be only the start of one, so it counts only where there is no other. */
static const char *find_unopened(const Opener *opener, const char *stem, gboolean is_installed)
{
    const char *unopened = NULL;
    img_foreach (const char *, name, opener->binary->needed) {
        if (img_library_stem(name) == stem)
            return NULL;
    }
    img_foreach (const char *, name, opener->names) {
        gboolean has_version = !g_str_has_suffix(name, ".so");
        if (img_library_stem(name) != stem)
            continue;
        if (can_open(opener, name))
            return NULL;
        if (has_version || (!unopened && !is_installed))
            unopened = name;
    }
    return unopened;
}

/* Headers that many projects share name the run-time and NVRTC of the CUDA they were written for.
 */
static gboolean is_leftover(const Opener *opener, const char *name)
{
    guint linked = img_binary_linked_cuda(opener->binary);
    const char *major = img_group("lib(?:cudart|" FOR_COMPILING ")\\.so\\.([0-9]+).*", name, 0);
    return linked > 0 && major && img_number(major) != linked;
}

/* A package that is only for the GPU can do nothing in an image that has no CUDA at all. */
static gboolean is_stranded(const Opener *opener)
{
    const ImgDistribution *owner =
        opener->python ? img_python_installer_of(opener->python, opener->path) : NULL;
    return owner && img_distribution_is_asked_for_gpu(owner) &&
           !img_image_is_for_cuda(opener->image);
}

static void judge_library(const Opener *opener, const char *stem, ImgRole role)
{
    const ImgImage *image = opener->image;
    g_autofree char *quoted = g_regex_escape_string(stem, -1);
    g_autoptr(GPtrArray) others =
        img_image_libraries_named(image, img_format("lib%s\\.so\\.[0-9].*", quoted));
    const char *name = find_unopened(opener, stem, others->len > 0);
    if (name && is_leftover(opener, name))
        return;
    const char *use =
        img_format("open lib%s from %s", stem, img_image_name_file(image, opener->path));
    img_say_use(use, name ? img_format("the loader does not find %s", name) : NULL);
    if (!name || img_text_is(stem, "nccl"))
        return;
    gboolean is_mismatch = others->len > 0 && !g_str_has_suffix(name, ".so");
    gboolean is_alone = role == IMG_ROLE_TOOLKIT && is_stranded(opener);
    if (!has_kernels(opener) && !is_alone && !(is_mismatch && is_asked(opener)))
        return;
    if (img_optional_file(image, opener->path))
        return;
    gboolean is_basic = role == IMG_ROLE_TOOLKIT && !img_text_matches(FOR_COMPILING, stem);
    gboolean is_fault = is_mismatch || is_alone || (is_basic && img_image_is_for_cuda(image));
    const char *unseen = find_neighbour(opener, name);
    (is_fault ? img_say_failed : img_say_warned)(
        img_format("%s opens %s, which the loader does not find", img_path_name(opener->path),
                   name),
        opener->path, img_format("an error at its first work on a GPU: cannot load %s", name),
        unseen ? img_format("put %s on LD_LIBRARY_PATH", img_path_folder(unseen))
               : img_format("install %s, or a build for the CUDA that the image has", name));
}

static gboolean names(const ImgBinary *binary, const char *name)
{
    return g_ptr_array_find(binary->needed, name, NULL) || img_binary_names(binary, name);
}

/* Whether a program, or all the kernels of a package that is in use, would go without @name. */
static gboolean is_essential(const Opener *opener, const char *name)
{
    if (!opener->python)
        return is_asked(opener);
    const char *package = img_python_outer_package(opener->python, opener->path);
    img_foreach (const char *, path, opener->image->gpu_code) {
        if (img_python_site_of(opener->python, path) &&
            img_python_outer_package(opener->python, path) == package &&
            !names(img_loader_open(opener->image->loader, path), name))
            return FALSE;
    }
    return TRUE;
}

static gboolean breaks_import(const Opener *opener, const char *name)
{
    if (!opener->python)
        return FALSE;
    const ImgImport *import =
        img_import(opener->image, opener->python,
                   img_import_root(opener->image, opener->python, opener->path));
    return import && import->error && strstr(import->error, name);
}

/* Codecs name the driver's libraries whether or not anyone uses a GPU with them. The monitoring
 * library is one that computing can do without. */
static void judge_capability(const Opener *opener, const char *name)
{
    const char *capability = img_capability_lacking(opener->image->roles, name);
    if (!capability || img_text_is(capability, "compute"))
        return;
    gboolean is_linked = g_ptr_array_find(opener->binary->needed, name, NULL);
    gboolean breaks = breaks_import(opener, name);
    if ((!breaks && !is_linked && !has_kernels(opener)) ||
        img_optional_file(opener->image, opener->path))
        return;
    gboolean is_fault = breaks || (has_kernels(opener) && is_essential(opener, name) &&
                                   (is_linked || !img_text_is(capability, "utility")));
    (is_fault ? img_say_failed : img_say_warned)(
        img_format("%s uses %s, which NVIDIA's runtime leaves out without the capability '%s'",
                   img_path_name(opener->path), name, capability),
        opener->path,
        img_format("%s: cannot open shared object file, on a machine with a GPU", name),
        img_capability_fix(capability));
}

static guint examine(const ImgImage *image, const char *path)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    if (!binary || img_image_is_nvidias(image, path) || img_image_is_stand_in(path) ||
        img_choice_passes_over(image, path))
        return 0;
    g_autoptr(GPtrArray) named = img_binary_named_libraries(binary), stems = g_ptr_array_new();
    img_foreach (const char *, name, binary->needed) {
        if (img_roles_find(image->roles, name) == IMG_ROLE_DRIVER)
            img_add_once(named, name);
    }
    Opener opener = {image, path, binary, img_image_python_of(image, path), named};
    img_foreach (const char *, name, named) {
        ImgRole role = img_roles_find(image->roles, name);
        const char *stem = img_library_stem(name);
        if (role == IMG_ROLE_NONE || g_ptr_array_find(stems, stem, NULL))
            continue;
        img_add_once(stems, stem);
        if (role == IMG_ROLE_DRIVER)
            judge_capability(&opener, name);
        else if (img_roles_is_core(role))
            judge_library(&opener, stem, role);
    }
    return stems->len > 0;
}

static void check_compute(const ImgImage *image)
{
    const char *capability = img_capability_lacking(image->roles, "libcuda.so.1");
    if (capability)
        img_say_failed(
            "NVIDIA's runtime will leave out libcuda.so.1", "the variable " IMG_CAPABILITIES,
            "no GPU is found, though the machine has one", img_capability_fix(capability));
}

/* Whether it lies apart from the system and from any environment, as an application does. */
static gboolean is_application(const ImgImage *image, const char *path)
{
    img_foreach (const char *, prefix, image->tree->condas) {
        if (img_path_is_under(path, prefix))
            return FALSE;
    }
    return !img_text_has("^/(usr/)?(s?bin|lib[^/]*|share)/|-packages/", path);
}

guint img_later_opened(const ImgImage *image)
{
    check_compute(image);
    g_autoptr(GPtrArray) paths = g_ptr_array_copy(image->gpu_code, NULL, NULL);
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const char *, path, python->libraries)
            img_add_once(paths, path);
    }
    img_foreach (const char *, path, image->tree->programs)
        img_add_once(paths, is_application(image, path) ? path : NULL);
    img_foreach (const ImgPromised *, program, image->promised)
        img_add_once(paths, program->is_principal ? img_path_real(program->path) : NULL);
    g_autoptr(GPtrArray) entrypoint = img_startup_words("IMGCTL_ENTRYPOINT");
    g_autoptr(GPtrArray) command = img_startup_words("IMGCTL_CMD");
    img_add_once(paths, img_path_real(img_path_program(img_at(entrypoint, 0))));
    img_add_once(paths, img_path_real(img_path_program(img_at(command, 0))));
    guint count = 0;
    img_foreach (const char *, path, paths)
        count += examine(image, path);
    return count;
}
