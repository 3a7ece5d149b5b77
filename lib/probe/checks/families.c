/* Some of CUDA's libraries work only with others of their very release, as cuBLAS does with
 * cuBLASLt. A wheel's finds its fellows by RUNPATH, which LD_LIBRARY_PATH comes before. */
#include "probe/checks/later.h"
#include "probe/import.h"
#include "probe/toolkit.h"

static const char *family_of(const ImgImage *image, const char *path)
{
    return img_roles_cell(image->roles, path, "family");
}

static gint64 size_of(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    return file ? (gint64)g_mapped_file_get_length(file) : -1;
}

/* Wheels name their files by the major version alone. */
static gboolean is_of_another_release(const char *library, const char *name, const char *fellow)
{
    const char *one = img_toolkit_file_version(library), *other = img_toolkit_file_version(fellow);
    if (img_text_has("\\..*\\.", one) && img_text_has("\\..*\\.", other))
        return one != other;
    const char *own = img_path_real(img_format("%s/%s", img_path_folder(library), name));
    return own && own != img_path_real(fellow) && size_of(own) != size_of(fellow);
}

static const char *find_mapped(const ImgImage *image, const ImgImport *import, const char *soname)
{
    for (char **path = import->mapped; path && *path; path++) {
        const ImgBinary *binary =
            family_of(image, *path) ? img_loader_open(image->loader, *path) : NULL;
        if (binary && binary->soname == soname)
            return binary->path;
    }
    return NULL;
}

/* Goes by what @import has loaded, or with NULL by what the loader would find. */
static void check_fellows(const ImgImage *image, const char *library, const ImgImport *import,
                          GPtrArray *found)
{
    ImgLoaded loaded = {img_loader_open(image->loader, library), library, NULL};
    img_foreach (const char *, name, loaded.binary->needed) {
        if (family_of(image, name) != family_of(image, library))
            continue;
        const char *fellow = import ? find_mapped(image, import, name)
                                    : img_loader_find(image->loader, name, &loaded);
        if (!fellow || !is_of_another_release(library, name, fellow) ||
            g_ptr_array_find(found, library, NULL))
            continue;
        img_add_once(found, library);
        img_say_failed(
            img_format("%s %s with %s of another release, from %s", img_path_name(library),
                       import ? img_format("is loaded by `import %s`", import->name) : "would load",
                       name, img_path_folder(fellow)),
            library,
            "wrong results or errors, such as CUBLAS_STATUS_INVALID_VALUE from every product",
            "take the toolkit's folder off LD_LIBRARY_PATH, since ld.so.conf has it; or use one "
            "release");
    }
}

/* Packages may load the fellows first, or all from elsewhere, so a real import outranks paper. */
static void check_library(const ImgImage *image, const char *library, GPtrArray *found)
{
    ImgPython *python = img_image_python_with(image, library);
    const char *soname = img_loader_open(image->loader, library)->soname;
    if (!python && img_path_real(img_loader_find(image->loader, soname, NULL)) != library)
        return;
    g_autoptr(GPtrArray) roots = python ? img_import_roots(image, python) : NULL;
    if (python)
        img_import_all(image, python, roots);
    gboolean is_imported = FALSE;
    img_foreach (const char *, root, roots) {
        const ImgImport *import = img_import(image, python, root);
        const char *mapped = import ? find_mapped(image, import, soname) : NULL;
        if (mapped)
            check_fellows(image, mapped, import, found);
        is_imported |= mapped != NULL;
    }
    if (!is_imported)
        check_fellows(image, library, NULL, found);
}

guint img_later_families(const ImgImage *image)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    guint count = 0;
    img_foreach (const char *, path, image->tree->libraries) {
        if (!family_of(image, path) || img_image_is_stand_in(path) ||
            !img_loader_open(image->loader, path)->soname)
            continue;
        check_library(image, path, found);
        count++;
    }
    return count;
}
