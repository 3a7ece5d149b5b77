#include "probe/code.h"

#include "probe/choice.h"

static void code_free(ImgCode *code)
{
    g_array_unref(code->targets);
    g_free(code);
}

static GArray *read_targets(const ImgBinary *binary, const char *path)
{
    if (binary->fatbin.size > 0 || !img_text_has("\\.(ptx|cubin)$", path))
        return img_targets_read(binary->fatbin);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    if (g_str_has_suffix(path, ".ptx"))
        return img_targets_read_ptx(bytes);
    return img_targets_read_cubin((ImgSpan){(guint8 *)bytes, size});
}

static ImgCode *read_code(const ImgImage *image, const char *path)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    GArray *targets = read_targets(binary, path);
    return img_new(ImgCode, path, targets,
                   MAX(img_binary_linked_cuda(binary), img_targets_cuda(targets)));
}

guint img_code_cuda(const ImgImage *image, const char *path)
{
    ImgCode *code = read_code(image, path);
    guint cuda = code->cuda;
    code_free(code);
    return cuda;
}

GPtrArray *img_code_find(const ImgImage *image)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_copy(image->gpu_code, NULL, NULL);
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const char *, path, python->libraries) {
            if (img_binary_linked_cuda(img_loader_open(image->loader, path)) > 0)
                img_add_once(paths, path);
        }
    }
    GPtrArray *all = img_array_new(code_free);
    img_foreach (const char *, path, paths) {
        if (!img_image_is_nvidias(image, path) && !img_choice_passes_over(image, path))
            g_ptr_array_add(all, read_code(image, path));
    }
    return all;
}

static const char *package_of(const ImgImage *image, const char *path)
{
    const ImgPython *python = img_image_python_of(image, path);
    return python ? img_python_outer_package(python, path) : NULL;
}

static gboolean is_specialised(const GArray *targets)
{
    for (guint i = 0; i < targets->len; i++) {
        if (!g_array_index(targets, ImgGpuTarget, i).code.suffix)
            return FALSE;
    }
    return targets->len > 0;
}

/* A single digit names neither a generation nor a CUDA. */
GPtrArray *img_code_list_alternatives(const ImgImage *image, const GPtrArray *all,
                                      const ImgCode *code)
{
    const char *package = is_specialised(code->targets) ? package_of(image, code->path) : NULL;
    const char *pattern =
        img_text_has("[0-9]{2}", code->path) ? img_path_without_numbers(code->path) : NULL;
    GPtrArray *found = g_ptr_array_new();
    img_foreach (ImgCode *, other, all) {
        if (other == code || (other->targets->len == 0) != (code->targets->len == 0))
            continue;
        if ((pattern && img_path_without_numbers(other->path) == pattern) ||
            (package && package_of(image, other->path) == package))
            g_ptr_array_add(found, other);
    }
    return found;
}
