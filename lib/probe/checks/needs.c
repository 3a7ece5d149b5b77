/* What the image needs of a machine, as the lines that spec/needs.h describes. */
#include "probe/checks/checks.h"
#include "probe/code.h"
#include "probe/cudnn.h"
#include "probe/optional.h"
#include "probe/toolkit.h"

static void say_need(const char *kind, const char *what, const char *value)
{
    if (value && *value)
        img_say("need", kind, what, value, NULL);
}

static const char *describe_build(const ImgCode *code)
{
    g_autoptr(GString) text = g_string_new(img_format("cuda%u", code->cuda));
    for (guint i = 0; i < code->targets->len; i++) {
        ImgGpuTarget target = g_array_index(code->targets, ImgGpuTarget, i);
        g_string_append_printf(text, " %s_%u%.1s", target.code.ptx ? "compute" : "sm",
                               target.code.arch, &target.code.suffix);
        if (target.code.ptx)
            g_string_append_printf(text, "@%u.%u", target.isa / 10, target.isa % 10);
    }
    return g_intern_string(text->str);
}

/* Files with the same builds make one need. */
static void say_code(const ImgImage *image)
{
    g_autoptr(GPtrArray) all = img_code_find(image), said = g_ptr_array_new();
    img_foreach (const ImgCode *, code, all) {
        g_autoptr(GPtrArray) others = img_code_list_alternatives(image, all, code),
                             builds = g_ptr_array_new();
        img_add_once(builds, describe_build(code));
        img_foreach (const ImgCode *, other, others)
            img_add_once(builds, describe_build(other));
        g_autoptr(ImgList) sorted = img_list_sorted(builds, strcmp);
        g_autofree char *joined = img_list_join(sorted, "|");
        const char *value = g_intern_string(joined);
        if (g_ptr_array_find(said, value, NULL) || img_optional_file(image, code->path))
            continue;
        img_add_once(said, value);
        say_need("code", code->path, value);
    }
}

/* Any one of them may be all that is used. */
static void say_runtimes(const ImgImage *image)
{
    g_autoptr(GPtrArray) copies = img_image_libraries_named(image, "libcudart\\.so\\.[0-9.]+");
    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    img_foreach (const char *, path, copies)
        img_add_once(builds, img_format("cuda%s", img_group(".*\\.so\\.([0-9]+).*", path, 0)));
    g_autofree char *joined = img_list_join(builds, "|");
    say_need("code", "libcudart", joined);
}

static void say_libraries(const ImgImage *image)
{
    g_autoptr(GPtrArray) mains = img_cudnn_find_private(image);
    img_add_once(mains, img_cudnn_find_system(image));
    img_foreach (const char *, main, mains) {
        g_autoptr(ImgCudnn) cudnn = img_cudnn_new(image, main);
        say_need("cudnn", "cuDNN", cudnn->version);
    }
    g_autoptr(GPtrArray) others =
        img_image_libraries_named(image, "lib(cublas|nccl)\\.so\\.[0-9]+");
    img_foreach (const char *, path, others) {
        gboolean is_nccl = g_str_has_prefix(img_path_name(path), "libnccl");
        const char *wheel =
            img_path_first(img_path_folder(path), is_nccl ? "/../../../nvidia_nccl*.dist-info"
                                                          : "/../../../nvidia_cublas*.dist-info");
        say_need("has", is_nccl ? "NCCL" : "cuBLAS",
                 img_text_or(img_group(".*-([0-9.]+)\\.dist-info", wheel, 0),
                             img_toolkit_file_version(path)));
    }
    img_foreach (const char *, path, image->tree->libraries)
        say_need("compat", "compat driver",
                 img_group(".*compat/(?:lib[^/]*/)?libcuda\\.so\\.([0-9]{3}[0-9.]*)", path, 0));
}

void img_check_needs(ImgImage *image)
{
    if (image->has_cuda)
        img_say("fact", "has-cuda", "yes", NULL);
    if (image->has_cuda || img_variable("WANT_CUDA")) {
        say_need("toolkit", "CUDA", img_text_or(img_toolkit_release(), img_variable("WANT_CUDA")));
        say_need("require", "NVIDIA_REQUIRE_CUDA", img_variable("IMGCTL_REQUIRE_CUDA"));
        say_libraries(image);
        say_runtimes(image);
        say_code(image);
    }
    img_say_passed("the image is surveyed");
}
