#include "probe/image.h"

#include "probe/startup.h"

#include <unistd.h>

ImgImage *img_image_open(GError **error)
{
    g_autofree char *table = img_text_load(IMG_PROBE_HOME "/checks/libraries.tsv", error);
    ImgRoles *roles = table ? img_roles_parse(table, error) : NULL;
    if (!roles)
        return NULL;
    ImgImage *image = g_new0(ImgImage, 1);
    image->arch = img_processor();
    image->workdir = img_text_or(img_path_real("."), "/");
    image->roles = roles;
    image->tree = img_tree_walk();
    image->loader = img_loader_new(image->arch);
    return image;
}

void img_image_enter_scratch(void)
{
    g_autofree char *folder = g_strconcat(img_path_work(), "/XXXXXX", NULL);
    if (!g_mkdtemp(folder) || chdir(folder) != 0)
        g_error("cannot make a folder to work in: %s", strerror(errno));
    g_setenv("PWD", folder, TRUE);
}

static GPtrArray *find_gpu_code(const ImgImage *image)
{
    GPtrArray *found = g_ptr_array_new();
    const GPtrArray *lists[] = {image->tree->libraries, image->tree->programs};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        img_foreach (const char *, path, lists[i]) {
            const ImgBinary *binary = img_loader_open(image->loader, path);
            if (binary && binary->fatbin.size > 0)
                g_ptr_array_add(found, (void *)path);
        }
    }
    /* Python's packages keep such files for their tests, as pieces to link, and for single GPUs. */
    img_foreach (const char *, path, image->tree->kernels) {
        if (g_str_has_suffix(path, ".fatbin") || !img_image_python_of(image, path))
            g_ptr_array_add(found, (void *)path);
    }
    return found;
}

static gboolean has_library(const ImgImage *image, ImgRole first, ImgRole last)
{
    img_foreach (const char *, path, image->tree->libraries) {
        ImgRole role = img_roles_find(image->roles, path);
        if (role >= first && role <= last && !img_image_is_stand_in(path))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_package_for_gpu(const ImgImage *image)
{
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const ImgDistribution *, distribution, python->distributions) {
            if (img_distribution_is_asked_for_gpu(distribution))
                return TRUE;
        }
    }
    return FALSE;
}

void img_image_start(ImgImage *image)
{
    g_setenv("PWD", image->workdir, TRUE);
    image->startup_trouble = img_startup_adopt();
    image->start_folder = img_text_or(img_variable("PWD"), image->workdir);
    img_image_enter_scratch();
    img_loader_free(image->loader);
    image->loader = img_loader_new(image->arch);
    image->pythons = img_python_find_all(image->tree);
    image->promised = img_asked_find(image->tree, image->pythons);
    image->gpu_code = find_gpu_code(image);
    image->has_cuda = image->gpu_code->len > 0 ||
                      has_library(image, IMG_ROLE_TOOLKIT, IMG_ROLE_EXTRA) ||
                      has_package_for_gpu(image);
}

ImgPython *img_image_python_of(const ImgImage *image, const char *path)
{
    img_foreach (ImgPython *, python, image->pythons) {
        if (img_python_site_of(python, path))
            return python;
    }
    return NULL;
}

ImgPython *img_image_python_with(const ImgImage *image, const char *library)
{
    img_foreach (ImgPython *, python, image->pythons) {
        if (g_ptr_array_find(python->neighbours, library, NULL))
            return python;
    }
    return NULL;
}

ImgScope img_image_scope(const ImgImage *image, const ImgPython *python)
{
    if (!python)
        return (ImgScope){image->loader, image->roles, NULL, NULL, NULL};
    return (ImgScope){image->loader, image->roles, python->executable, python->neighbours,
                      python->bound};
}

gboolean img_image_is_stand_in(const char *path)
{
    return img_text_has("/(stubs|(cuda-)?compat)/", path);
}

GPtrArray *img_image_libraries_named(const ImgImage *image, const char *pattern)
{
    GPtrArray *found = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const GPtrArray *lists[] = {image->tree->libraries, image->tree->links};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        img_foreach (const char *, path, lists[i]) {
            if (img_text_matches(pattern, img_path_name(path)) && !img_image_is_stand_in(path) &&
                img_path_real(path) && g_hash_table_add(seen, (void *)img_path_real(path)))
                g_ptr_array_add(found, (void *)path);
        }
    }
    return found;
}

const char *img_image_name_file(const ImgImage *image, const char *path)
{
    const ImgPython *python = img_image_python_of(image, path);
    const char *name =
        python ? path + strlen(img_python_site_of(python, path)) + 1 : img_path_name(path);
    return img_group("(.+?)(?:-[0-9a-f]{8})*(?:\\.(?:cpython|abi3)[^/]*|\\.so(?:\\.[^/]*)?)?", name,
                     0);
}

gboolean img_image_is_nvidias(const ImgImage *image, const char *path)
{
    return img_roles_find(image->roles, path) != IMG_ROLE_NONE ||
           img_text_has(
               "/(nsight[^/]*|compute-sanitizer|hpc_sdk)/|(-packages|-gnu|local)/nvidia/|/__nvcc_|"
               "^/usr/local/cuda[^/]*/(bin|extras|gds|nvvm)/",
               path);
}

gboolean img_image_is_for_cuda(const ImgImage *image)
{
    return img_variable("WANT_CUDA") || has_library(image, IMG_ROLE_TOOLKIT, IMG_ROLE_TOOLKIT);
}

const char *img_image_os_field(const char *name)
{
    return img_path_search(img_path_first("", "/{etc,usr/lib}/os-release"),
                           img_format("^%s=[\"']?([^\"'\\r\\n]*)", name));
}
