#include "probe/toolkit.h"

#include "core/version.h"
#include "probe/process.h"
#include "probe/say.h"

enum { VERSION_LIMIT_S = 60 };

static const char *find_nvcc(void)
{
    const char *nvcc = img_path_program("nvcc");
    if (!nvcc && img_variable("CUDA_HOME"))
        nvcc = img_path_first(img_variable("CUDA_HOME"), "/bin/nvcc");
    return nvcc ? nvcc : img_path_first("/usr/local/cuda", "/bin/nvcc");
}

static const char *conda_of(const char *nvcc)
{
    const char *prefix = img_group("(.*)/bin/nvcc", nvcc, 0);
    return prefix && img_path_first(prefix, "/conda-meta") ? prefix : NULL;
}

const char *img_toolkit_nvcc(void)
{
    const char *nvcc = find_nvcc(), *conda = conda_of(nvcc);
    if (!conda || img_variable("WANT_NVCC"))
        return nvcc;
    gboolean tools_only = img_path_first(conda, "/conda-meta/cuda-nvcc-tools-*") &&
                          !img_path_first(conda, "/conda-meta/cuda-nvcc-impl-*");
    gboolean has_compiler = img_toolkit_cxx() || img_path_first(conda, "/bin/*-linux-gnu-c++");
    return tools_only || !has_compiler ? NULL : nvcc;
}

const char *img_toolkit_conda(void)
{
    return conda_of(img_toolkit_nvcc());
}

const char *img_toolkit_nvcc_version(const char *nvcc)
{
    g_autoptr(ImgProcess) process = img_process_new(VERSION_LIMIT_S, nvcc, "--version", NULL);
    img_process_finish(process);
    return img_group(".*release ([0-9.]+),.*", process->output->str, 0);
}

const char *img_toolkit_release(void)
{
    const char *nvcc = img_toolkit_nvcc();
    if (nvcc)
        return img_toolkit_nvcc_version(nvcc);
    return img_group("([0-9]+\\.[0-9]+).*", img_variable("CUDA_VERSION"), 0);
}

const char *img_toolkit_cxx(void)
{
    const char *compiler = img_path_program(img_text_or(img_variable("CXX"), "c++"));
    return compiler ? compiler : img_path_program("g++");
}

const char *img_toolkit_macro(const char *header, const char *name)
{
    return img_path_search(header, img_format("^#define\\s+%s\\s+([0-9]+)", name));
}

const char *img_toolkit_file_version(const char *library)
{
    return img_text_or(img_group(".*\\.so\\.(.*)", img_path_real(library), 0), "");
}

gboolean img_toolkit_want(const char *what, const char *want, const char *found, const char *file)
{
    if (!want || (found && img_version_matches(want, found)))
        return TRUE;
    img_say_failed(img_format("%s is %s, but the name asks for %s", what,
                              img_text_or(found, "of no known version"), want),
                   file, img_format("jobs run with another %s than they chose", what),
                   img_format("install %s %s, or correct the name", what, want));
    return FALSE;
}

gboolean img_toolkit_need_nvcc(void)
{
    if (img_toolkit_nvcc())
        return TRUE;
    if (img_variable("WANT_NVCC"))
        img_say_failed("nvcc is missing", "/usr/local/cuda/bin/nvcc", "nvcc: command not found",
                       "use a devel base");
    else
        img_say_skipped("the image has no nvcc to build with");
    return FALSE;
}

const char *img_toolkit_stated_release(void)
{
    const char *release = img_path_search("/usr/local/cuda/release.txt", "(\\S+)");
    return release ? release : img_variable("CUDA_VERSION");
}
