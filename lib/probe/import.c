#include "probe/import.h"

#include "probe/process.h"
#include "probe/wants.h"

#define IMPORTER IMG_PROBE_HOME "/checks/frameworks/imgctl_import.py"

gboolean img_import_has_loaded(const ImgImport *import, const char *path)
{
    return import && import->mapped && g_strv_contains((const char *const *)import->mapped, path);
}

const char *img_import_top(const char *name)
{
    return img_group("([^.:]*).*", name, 0);
}

const char *img_import_module(const ImgImage *image, const ImgPython *python, const char *path)
{
    const char *name = img_python_module_name(python, path);
    if (!name || img_text_matches(".*\\.(cpython|pypy|abi3)[^/]*", path))
        return name;
    const ImgBinary *binary = img_loader_open(image->loader, path);
    const char *last = img_group("(?:.*\\.)?(\\w+)", name, 0);
    gboolean has_start =
        binary &&
        (img_binary_defines(binary, &(ImgSymbol){.name = img_format("PyInit_%s", last)}) ||
         img_binary_defines(binary, &(ImgSymbol){.name = img_format("init%s", last)}));
    return has_start ? name : NULL;
}

const char *img_import_root(const ImgImage *image, const ImgPython *python, const char *path)
{
    const char *package = img_python_outer_package(python, path);
    return package ? package : img_import_module(image, python, path);
}

GPtrArray *img_import_roots(const ImgImage *image, const ImgPython *python)
{
    GPtrArray *roots = g_ptr_array_new();
    img_foreach (const char *, path, python->libraries)
        img_add_once(roots, img_import_root(image, python, path));
    return roots;
}

GPtrArray *img_import_asked(const ImgPython *python)
{
    GPtrArray *modules = g_ptr_array_new();
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        img_foreach (const char *, module, distribution->is_asked ? distribution->modules : NULL)
            img_add_once(modules, module);
    }
    return modules;
}

static ImgProcess *prepare(const ImgImage *image, const ImgPython *python, const GPtrArray *targets)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_add(command, (void *)python->program);
    g_ptr_array_add(command, IMPORTER);
    g_ptr_array_extend(command, (GPtrArray *)targets, NULL, NULL);
    ImgProcess *process = img_process_new_from(image->seconds, command);
    process->folder = image->start_folder;
    return process;
}

const char *img_import_lazy_names(const char *module)
{
    return img_format("%s:*", module);
}

/* The lazy names and the commands of a distribution that was asked for are loaded after its module,
 * which they would import again. */
static GPtrArray *with_commands(const ImgPython *python, const char *name)
{
    GPtrArray *targets = g_ptr_array_new();
    g_ptr_array_add(targets, (void *)name);
    const ImgDistribution *owner = img_python_owner(python, name);
    if (!owner || !owner->is_asked || img_at(owner->modules, 0) != name)
        return targets;
    img_add_once(targets, img_import_lazy_names(name));
    img_foreach (const ImgScript *, command, owner->commands)
        img_add_once(targets, command->target);
    return targets;
}

/* The fields after @name in the record of @kind that is about it; NULL if there is none. */
static char **find_record(const ImgProcess *process, const char *kind, const char *name)
{
    img_foreach (char **, record, process->records) {
        if (img_text_is(record[0], kind) && img_text_is(record[1], name) && record[2])
            return record + 2;
    }
    return NULL;
}

static ImgImport judge(const char *name, const ImgProcess *process)
{
    char **tried = find_record(process, "tried", name);
    if (tried && !*tried[0])
        return (ImgImport){name, IMG_IMPORT_WORKS,
                           .mapped = g_strdupv(find_record(process, "mapped", name))};
    const char *error = tried ? g_intern_string(tried[0]) : img_process_error(process);
    ImgImport import = {name, IMG_IMPORT_BROKEN, error, .crashed = !tried};
    const char *lacking = img_group(".*No module named '?(\\w+).*", error, 0);
    if (img_wants_gpu(error))
        import.result = IMG_IMPORT_NEEDS_GPU;
    else if (img_wants_outside(error))
        import.result = IMG_IMPORT_NEEDS_OUTSIDE;
    else if (lacking && (lacking != img_import_top(name) || strchr(name, ':')))
        import.result = IMG_IMPORT_LACKS_MODULE;
    return import;
}

static void keep(ImgPython *python, ImgImport import)
{
    g_hash_table_insert(python->imports, (void *)import.name, g_memdup2(&import, sizeof import));
}

/* A failure in company may be the company's doing, so that one is left to be tried alone. */
static void keep_what_works(ImgPython *python, const ImgProcess *process, const GPtrArray *names)
{
    img_foreach (const char *, name, names) {
        ImgImport import = judge(name, process);
        if (import.result == IMG_IMPORT_WORKS && !g_hash_table_contains(python->imports, name))
            keep(python, import);
    }
}

/* What users import first, so that its libraries are loaded: the packages that hold those, as torch
 * does for its extensions, and the other packages of its own distribution. */
static GPtrArray *find_forerunners(const ImgImage *image, const ImgPython *python, const char *name)
{
    GPtrArray *first = g_ptr_array_new();
    ImgScope scope = img_image_scope(image, python);
    img_foreach (const char *, path, python->libraries) {
        if (img_import_top(img_import_root(image, python, path)) != img_import_top(name))
            continue;
        g_autoptr(ImgLink) link = img_link_try(&scope, path);
        img_foreach (const char *, borrowed, link->borrowed)
            img_add_once(first, img_python_outer_package(python, borrowed));
    }
    const ImgDistribution *owner = img_python_owner(python, name);
    img_foreach (const char *, top, owner ? owner->tops : NULL) {
        if (g_str_has_prefix(owner->name, img_requirement_normalise(top)))
            img_add_once(first, top);
    }
    g_ptr_array_remove(first, (void *)name);
    g_ptr_array_remove(first, (void *)img_import_top(name));
    return first;
}

static void try_again(const ImgImage *image, const ImgPython *python, ImgImport *import)
{
    g_autoptr(GPtrArray) first = find_forerunners(image, python, import->name);
    if (first->len == 0)
        return;
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    img_foreach (const char *, name, first)
        img_add_once(targets, img_format("+%s", name));
    img_add_once(targets, import->name);
    g_autoptr(ImgProcess) process = prepare(image, python, targets);
    img_process_finish(process);
    *import = judge(import->name, process);
}

static GPtrArray *find_untried(const ImgPython *python, const GPtrArray *names)
{
    GPtrArray *untried = g_ptr_array_new();
    img_foreach (const char *, name, python->version ? names : NULL) {
        if (!g_hash_table_contains(python->imports, name))
            img_add_once(untried, name);
    }
    return untried;
}

void img_import_all(const ImgImage *image, ImgPython *python, const GPtrArray *names)
{
    g_autoptr(GPtrArray) untried = find_untried(python, names);
    g_autoptr(GPtrArray) processes = img_array_new(img_process_free);
    g_autoptr(GPtrArray) targets = img_array_new(g_ptr_array_unref);
    img_foreach (const char *, name, untried) {
        g_ptr_array_add(targets, with_commands(python, name));
        g_ptr_array_add(processes, prepare(image, python, targets->pdata[name_index]));
    }
    img_process_finish_all(processes);
    img_foreach (const ImgProcess *, process, processes) {
        ImgImport import = judge(untried->pdata[process_index], process);
        if (import.result == IMG_IMPORT_BROKEN && !process->timed_out)
            try_again(image, python, &import);
        keep(python, import);
        keep_what_works(python, process, targets->pdata[process_index]);
    }
}

void img_import_together(const ImgImage *image, ImgPython *python, const GPtrArray *names)
{
    g_autoptr(GPtrArray) untried = find_untried(python, names);
    if (untried->len > 1) {
        g_autoptr(ImgProcess) process = prepare(image, python, untried);
        img_process_finish(process);
        keep_what_works(python, process, untried);
    }
    img_import_all(image, python, names);
}

const ImgImport *img_import(const ImgImage *image, ImgPython *python, const char *name)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    img_add_once(one, name);
    img_import_all(image, python, one);
    return g_hash_table_lookup(python->imports, name);
}
