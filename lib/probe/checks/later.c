/* What GPU code will ask for once it has a GPU is there. This file has the parts that concern one
 * Python package at a time. */
#include "probe/checks/later.h"

#include "probe/checks/checks.h"
#include "probe/choice.h"
#include "probe/toolkit.h"

/* With fewer sources than one to so many Python files, they are a side line. */
enum { SCRIPTS_TO_A_SOURCE = 20 };

/* Some packages take the nearest member, and say so. The others look for the one name alone. */
static gboolean takes_nearest(const char *folder)
{
    g_autoptr(GPtrArray) scripts = img_path_glob(folder, "/*.py");
    img_foreach (const char *, script, scripts) {
        if (img_path_search(script, "(?i)(same.major|(nearest|closest) [\\w ]*(cuda|version))"))
            return TRUE;
    }
    return FALSE;
}

guint img_later_choices(const ImgImage *image)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    img_foreach (const char *, path, image->tree->libraries) {
        ImgChoice choice = img_choice_find(image, path);
        if (!choice.cuda || g_ptr_array_find(sets, choice.wanted, NULL))
            continue;
        img_add_once(sets, choice.wanted);
        if (choice.chosen == choice.wanted ||
            (choice.chosen && takes_nearest(img_path_folder(path))))
            continue;
        img_say_failed(img_format("its package will look for %s, and has no build for CUDA %s",
                                  img_path_name(choice.wanted), choice.cuda),
                       img_path_folder(path), "its GPU functions are missing, or run on the CPU",
                       img_format("install a release of it that knows CUDA %s", choice.cuda));
    }
    return sets->len;
}

static guint count_files(const ImgDistribution *distribution, const char *ending)
{
    guint count = 0;
    img_foreach (const char *, file, distribution->files)
        count += g_str_has_suffix(file, ending);
    return count;
}

/* Its kernels may be compiled already, in itself or in a companion such as NAME-jit-cache. */
static gboolean has_compiled_kernels(const ImgImage *image, const ImgPython *python,
                                     const ImgDistribution *distribution)
{
    const char *start = img_group("([^-]*).*", distribution->name, 0);
    img_foreach (const char *, path, image->gpu_code) {
        const char *site = img_python_site_of(python, path);
        const ImgDistribution *owner =
            site ? img_python_owner(python, img_group("/([^/]*).*", path + strlen(site), 0)) : NULL;
        if (owner && img_group("([^-]*).*", owner->name, 0) == start &&
            !img_image_is_nvidias(image, path))
            return TRUE;
    }
    return FALSE;
}

static const char *find_compiling_script(const ImgDistribution *distribution)
{
    img_foreach (const char *, file, distribution->files) {
        const char *path =
            g_str_has_suffix(file, ".py") ? img_format("%s/%s", distribution->site, file) : NULL;
        if (img_path_search(path, "(\\bcpp_extension\\b|['\"/]nvcc['\" ])"))
            return path;
    }
    return NULL;
}

static gboolean has_nvcc(const ImgDistribution *distribution)
{
    return img_toolkit_nvcc() || img_path_first(distribution->site, "/nvidia/*/bin/nvcc");
}

static guint check_sources(const ImgImage *image, const ImgPython *python,
                           const ImgDistribution *distribution)
{
    guint sources = count_files(distribution, ".cu");
    if (sources == 0 || sources * SCRIPTS_TO_A_SOURCE < count_files(distribution, ".py"))
        return 0;
    if (has_nvcc(distribution) || has_compiled_kernels(image, python, distribution))
        return 1;
    const char *script = find_compiling_script(distribution);
    if (script)
        (distribution->is_asked ? img_say_failed : img_say_warned)(
            img_format(
                "%s compiles its kernels when they are first used, and the image has no nvcc",
                img_distribution_title(distribution)),
            script, "nvcc: not found, or CUDA_HOME is not set, at its first work on a GPU",
            "use a devel base, or install a build of it that has its kernels compiled");
    return 1;
}

guint img_later_sources(const ImgImage *image)
{
    guint count = 0;
    img_foreach (const ImgPython *, python, img_image_is_for_cuda(image) ? image->pythons : NULL) {
        img_foreach (const ImgDistribution *, distribution, python->distributions)
            count += check_sources(image, python, distribution);
    }
    return count;
}

void img_check_first_use(ImgImage *image)
{
    if (!image->has_cuda) {
        img_say_skipped("the image has no CUDA");
        return;
    }
    guint count = img_later_opened(image);
    count += img_later_families(image);
    count += img_later_choices(image);
    count += img_later_sources(image);
    img_say_passed("%u files and packages will find what they ask for on a GPU", count);
}
