#include "probe/import.h"

#include "probe/process.h"

/* Any Python from 2.6 on runs this. It imports its last argument, after trying the others. It
 * leaves without cleaning up, since that is no part of importing. */
#define IMPORT                                                                                     \
    "import os, sys\n"                                                                             \
    "names, sys.argv = sys.argv[1:], sys.argv[:1]\n"                                               \
    "def end(*said):\n"                                                                            \
    "    with " IMG_PYTHON_REPORT " as f: f.write('\\037'.join(said) + "                           \
    "'\\036')\n"                                                                                   \
    "    os._exit(int(said[0] == 'error'))\n"                                                      \
    "for name in names[:-1]:\n"                                                                    \
    "    try: __import__(name)\n"                                                                  \
    "    except Exception: pass\n"                                                                 \
    "try: __import__(names[-1])\n"                                                                 \
    "except BaseException as e:\n"                                                                 \
    "    text = ' '.join(str(e).encode('ascii', 'replace').decode().split())\n"                    \
    "    if len(text) > 600: text = text[:200] + ' ... ' + text[-400:]\n"                          \
    "    end('error', type(e).__name__ + ': ' + text)\n"                                           \
    "end('imported', *set(line.split(None, 5)[-1].strip() for line in open('/proc/self/maps')))"

#define WANTS_DRIVER                                                                               \
    "(?i).*(lib(cuda|nvidia-[a-z-]+|nvcuvid)\\.so[.0-9]*(: cannot open|[^:.0-9]|$)|nvml|"          \
    "(nvidia|cuda) driver|InsufficientDriver|no ?(cuda[- ](capable )?)?(device|gpu)|"              \
    "ERROR_NO_DEVICE|0 active drivers).*"

static gboolean is_module(const ImgImage *image, const char *path, const char *name)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    const char *last = img_group("(?:.*\\.)?(\\w+)", name, 0);
    return img_text_matches(".*\\.(cpython|pypy|abi3)[^/]*", path) ||
           (binary &&
            (img_binary_defines(binary, &(ImgSymbol){.name = img_format("PyInit_%s", last)}) ||
             img_binary_defines(binary, &(ImgSymbol){.name = img_format("init%s", last)})));
}

const char *img_import_root(const ImgImage *image, const ImgPython *python, const char *path)
{
    const char *package = img_python_outer_package(python, path);
    if (package)
        return package;
    const char *name = img_python_module_name(python, path);
    return name && is_module(image, path, name) ? name : NULL;
}

GPtrArray *img_import_roots(const ImgImage *image, const ImgPython *python)
{
    GPtrArray *roots = g_ptr_array_new();
    img_foreach (const char *, path, python->libraries)
        img_add_once(roots, img_import_root(image, python, path));
    return roots;
}

static const char *top_of(const char *name)
{
    return img_group("([^.]*).*", name, 0);
}

static ImgProcess *prepare(const ImgImage *image, const ImgPython *python, const GPtrArray *first,
                           const char *name)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_add(command, (void *)python->program);
    g_ptr_array_add(command, "-c");
    g_ptr_array_add(command, IMPORT);
    img_foreach (char *, other, first)
        g_ptr_array_add(command, other);
    g_ptr_array_add(command, (void *)name);
    return img_process_new_from(image->seconds, command);
}

static ImgImport judge(const char *name, const ImgProcess *process)
{
    const char *const *mapped = img_process_record(process, "imported");
    if (mapped)
        return (ImgImport){name, IMG_IMPORT_WORKS, NULL, FALSE, g_strdupv((char **)mapped)};
    ImgImport import = {name, IMG_IMPORT_BROKEN, img_process_error(process),
                        !img_process_record(process, "error"), NULL};
    const char *lacking = img_group(".*No module named '?(\\w+).*", import.error, 0);
    if (!process->timed_out && img_text_matches(WANTS_DRIVER, import.error) &&
        !strstr(import.error, "undefined symbol"))
        import.result = IMG_IMPORT_NEEDS_GPU;
    else if (lacking && lacking != top_of(name))
        import.result = IMG_IMPORT_LACKS_MODULE;
    return import;
}

/* What users import first, so that its libraries are loaded: the packages that hold those, as torch
 * does for its extensions, and the other packages of its own distribution. */
static GPtrArray *find_forerunners(const ImgImage *image, const ImgPython *python, const char *name)
{
    GPtrArray *first = g_ptr_array_new();
    ImgScope scope = img_image_scope(image, python);
    img_foreach (const char *, path, python->libraries) {
        if (top_of(img_import_root(image, python, path)) != top_of(name))
            continue;
        g_autoptr(ImgLink) link = img_link_try(&scope, path);
        img_foreach (const char *, borrowed, link->borrowed)
            img_add_once(first, img_python_outer_package(python, borrowed));
    }
    const ImgDistribution *owner = img_python_owner(python, top_of(name));
    img_foreach (const char *, top, owner ? owner->tops : NULL) {
        if (g_str_has_prefix(owner->name, img_distribution_normalise(top)))
            img_add_once(first, top);
    }
    g_ptr_array_remove(first, (void *)name);
    g_ptr_array_remove(first, (void *)top_of(name));
    return first;
}

static void try_again(const ImgImage *image, const ImgPython *python, ImgImport *import)
{
    g_autoptr(GPtrArray) first = find_forerunners(image, python, import->name);
    if (first->len == 0)
        return;
    g_autoptr(ImgProcess) process = prepare(image, python, first, import->name);
    img_process_finish(process);
    *import = judge(import->name, process);
}

void img_import_all(const ImgImage *image, ImgPython *python, const GPtrArray *names)
{
    g_autoptr(GPtrArray) untried = g_ptr_array_new();
    g_autoptr(GPtrArray) processes =
        g_ptr_array_new_with_free_func((GDestroyNotify)img_process_free);
    img_foreach (const char *, name, python->version ? names : NULL) {
        if (!g_hash_table_contains(python->imports, name))
            img_add_once(untried, name);
    }
    img_foreach (const char *, name, untried)
        g_ptr_array_add(processes, prepare(image, python, NULL, name));
    img_process_finish_all(processes);
    img_foreach (const ImgProcess *, process, processes) {
        ImgImport *import = g_new(ImgImport, 1);
        *import = judge(untried->pdata[process_index], process);
        if (import->result == IMG_IMPORT_BROKEN && !process->timed_out)
            try_again(image, python, import);
        g_hash_table_insert(python->imports, (void *)import->name, import);
    }
}

const ImgImport *img_import(const ImgImage *image, ImgPython *python, const char *name)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    img_add_once(one, name);
    img_import_all(image, python, one);
    return g_hash_table_lookup(python->imports, name);
}

/* The package that its distribution is installed for: that of its name, that which its name starts
 * with, or else its only one. */
static const char *main_package(const ImgDistribution *distribution)
{
    g_autoptr(GPtrArray) packages = g_ptr_array_new();
    img_foreach (const char *, top, distribution->tops) {
        if (img_distribution_normalise(top) == distribution->name)
            return top;
        if (img_path_exists(img_format("%s/%s/__init__.py", distribution->site, top)))
            img_add_once(packages, top);
    }
    img_foreach (const char *, package, packages) {
        if (g_str_has_prefix(distribution->name,
                             img_format("%s-", img_distribution_normalise(package))))
            return package;
    }
    return packages->len == 1 ? packages->pdata[0] : NULL;
}

/* As nixl_cu12 has in nixl_cu13. */
static gboolean has_working_twin(const ImgImage *image, ImgPython *python, const char *name)
{
    g_autoptr(GPtrArray) roots = img_import_roots(image, python);
    img_foreach (const char *, other, roots) {
        if (other != name && img_path_without_numbers(other) == img_path_without_numbers(name) &&
            img_import(image, python, other)->result <= IMG_IMPORT_NEEDS_GPU)
            return TRUE;
    }
    return FALSE;
}

/* Whether @owner only came as a dependency, of distributions that all import, and do so without
 * loading the file @path if that is given. */
static gboolean is_done_without(const ImgImage *image, ImgPython *python,
                                const ImgDistribution *owner, const char *path)
{
    g_autoptr(GPtrArray) dependents = img_python_dependents(python, owner->name, FALSE);
    img_foreach (const ImgDistribution *, dependent, dependents) {
        const ImgImport *import = img_import(image, python, main_package(dependent));
        if (!import || import->result > IMG_IMPORT_NEEDS_GPU)
            return FALSE;
        if (path && (!import->mapped || g_strv_contains((const char *const *)import->mapped, path)))
            return FALSE;
    }
    return dependents->len > 0;
}

gboolean img_import_is_spare(const ImgImage *image, ImgPython *python, const char *path)
{
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        if (img_distribution_recorded(distribution, path))
            return is_done_without(image, python, distribution, path);
    }
    return FALSE;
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

gboolean img_import_is_fault(const ImgImage *image, ImgPython *python, const ImgImport *root)
{
    if (!root || root->result <= IMG_IMPORT_NEEDS_GPU)
        return FALSE;
    const char *top = top_of(root->name);
    const ImgDistribution *owner = img_python_owner(python, top);
    const char *main = owner ? main_package(owner) : NULL;
    if (main && main != top) {
        const ImgImport *import = img_import(image, python, main);
        return !import || import->result > IMG_IMPORT_NEEDS_GPU;
    }
    if (has_working_twin(image, python, root->name))
        return FALSE;
    gboolean never_installed =
        root->result == IMG_IMPORT_LACKS_MODULE || wants_system_library(image, python, root->error);
    return !(owner && never_installed && is_done_without(image, python, owner, NULL));
}
