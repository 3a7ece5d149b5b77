#include "probe/optional.h"

/* The one module that @distribution is installed for, or NULL. */
static const char *main_module(const ImgDistribution *distribution)
{
    return distribution && distribution->modules->len == 1 ? distribution->modules->pdata[0] : NULL;
}

/* As nixl_cu12 has in nixl_cu13. */
static gboolean has_working_twin(const ImgImage *image, ImgPython *python, const char *name)
{
    g_autoptr(GPtrArray) roots = img_import_roots(image, python);
    img_foreach (const char *, other, roots) {
        if (other != name && img_path_without_numbers(other) == img_path_without_numbers(name) &&
            img_import_is_sound(img_import(image, python, other)))
            return TRUE;
    }
    return FALSE;
}

/* Whether @owner only came as a dependency, of distributions that all import, and do so without
 * loading the file @path if that is given. */
static gboolean is_done_without(const ImgImage *image, ImgPython *python,
                                const ImgDistribution *owner, const char *path)
{
    if (owner->is_asked)
        return FALSE;
    g_autoptr(GPtrArray) dependents = img_python_dependents(python, owner->name, FALSE);
    img_foreach (const ImgDistribution *, dependent, dependents) {
        const ImgImport *import = img_import(image, python, main_module(dependent));
        if (!img_import_is_sound(import))
            return FALSE;
        if (path && (!import->mapped || img_import_has_loaded(import, path)))
            return FALSE;
    }
    return dependents->len > 0;
}

gboolean img_optional_file(const ImgImage *image, const char *path)
{
    ImgPython *python = img_image_python_of(image, path);
    const ImgDistribution *owner = python ? img_python_installer_of(python, path) : NULL;
    return owner && is_done_without(image, python, owner, path);
}

/* Whether @error is about a library that is no part of CUDA, and that no distribution brought. */
static gboolean wants_system_library(const ImgImage *image, const ImgPython *python,
                                     const char *error)
{
    const char *name = img_group(".*\\b(lib\\S+): cannot open shared object.*", error, 0);
    if (!name || img_roles_find(image->roles, name) != IMG_ROLE_NONE)
        return FALSE;
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        img_foreach (const ImgRecorded *, recorded, distribution->libraries) {
            if (img_path_name(recorded->path) == name)
                return FALSE;
        }
    }
    return TRUE;
}

/* Damage and mismatched builds give one of Python's own errors. A package that raises another has
 * loaded, and objects to how it is used, as a plug-in does to being imported by hand. */
static gboolean is_own_complaint(const ImgImport *import)
{
    return !import->crashed &&
           !img_text_matches("(Import|ModuleNotFound|OS|FileNotFound|Runtime|Value|Attribute|Type|"
                             "System|Syntax|Name)Error: .*",
                             import->error);
}

/* A distribution with several modules may have one for each framework, say. */
static gboolean has_working_sibling(const ImgImage *image, ImgPython *python,
                                    const ImgDistribution *owner, const char *name)
{
    g_autoptr(GPtrArray) compiled = img_import_roots(image, python);
    img_foreach (const char *, other,
                 g_ptr_array_find(compiled, name, NULL) ? NULL : owner->modules) {
        if (img_import_is_sound(img_import(image, python, other)))
            return TRUE;
    }
    return FALSE;
}

gboolean img_optional_is_fault(const ImgImage *image, ImgPython *python, const ImgImport *root)
{
    if (!root || img_import_is_sound(root))
        return FALSE;
    const ImgDistribution *owner = img_python_owner(python, root->name);
    const char *main = main_module(owner);
    if (main && main != root->name && main != img_import_top(root->name))
        return !img_import_is_sound(img_import(image, python, main));
    if (has_working_twin(image, python, root->name) ||
        (owner && !main && has_working_sibling(image, python, owner, root->name)))
        return FALSE;
    gboolean may_be_unused = root->result == IMG_IMPORT_LACKS_MODULE || is_own_complaint(root) ||
                             wants_system_library(image, python, root->error);
    return !(owner && may_be_unused && is_done_without(image, python, owner, NULL));
}
