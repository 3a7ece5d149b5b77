#include "probe/modules.h"

#include "probe/requirement.h"

#define NOT_FOR_USERS                                                                              \
    "(^|\\.)(_.*|test.*|\\w+_tests?|docs?|examples?|samples?|demos?|benchmarks?|scripts?|tools|"   \
    "build|setup|conftest|third_party|(site|user)customize)($|\\.)"

static const char *dotted(const char *path)
{
    if (!img_text_matches("[A-Za-z_]\\w*(/[A-Za-z_]\\w*)*", path))
        return NULL;
    g_autofree char *name = g_strdup(path);
    return g_intern_string(g_strdelimit(name, "/", '.'));
}

static gboolean is_inside_one(GHashTable *packages, const char *folder)
{
    for (folder = img_path_folder(folder); folder[1]; folder = img_path_folder(folder)) {
        if (g_hash_table_contains(packages, folder))
            return TRUE;
    }
    return g_hash_table_contains(packages, folder);
}

GPtrArray *img_modules_find(const GPtrArray *files)
{
    GPtrArray *modules = g_ptr_array_new();
    g_autoptr(GHashTable) packages = g_hash_table_new(NULL, NULL);
    img_foreach (const char *, file, files) {
        if (g_str_has_suffix(file, "/__init__.py"))
            g_hash_table_add(packages, (void *)img_path_folder(file));
        else if (!strchr(file, '/'))
            img_add_once(modules, img_group("(\\w+)\\.(?:py|(?:cpython|abi3)[^.]*\\.so)", file, 0));
    }
    img_foreach (const char *, file, files) {
        const char *folder = g_str_has_suffix(file, "/__init__.py") ? img_path_folder(file) : NULL;
        if (folder && *folder != '/' && !is_inside_one(packages, folder))
            img_add_once(modules, dotted(folder));
    }
    return modules;
}

static const char *find_namesake(const GPtrArray *modules, const char *name)
{
    img_foreach (const char *, module, modules) {
        if (img_requirement_normalise(module) == name)
            return module;
    }
    img_foreach (const char *, module, modules) {
        if (g_str_has_prefix(name, img_format("%s-", img_requirement_normalise(module))))
            return module;
    }
    return NULL;
}

GPtrArray *img_modules_choose(const GPtrArray *modules, const char *name)
{
    GPtrArray *chosen = g_ptr_array_new();
    const char *namesake = find_namesake(modules, name);
    img_foreach (const char *, module, modules) {
        if (namesake ? module == namesake : !img_text_has(NOT_FOR_USERS, module))
            img_add_once(chosen, module);
    }
    return chosen;
}
