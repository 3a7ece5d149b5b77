#include "probe/python.h"

#include "core/version.h"
#include "probe/process.h"

enum { START_LIMIT_S = 60 };

/* Any Python from 2.6 on runs this. */
#define DESCRIBE                                                                                   \
    "import os, sys\n"                                                                             \
    "said = ['python', '%d.%d.%d' % sys.version_info[:3], sys.executable, sys.prefix]\n"           \
    "said += sys.path\n"                                                                           \
    "with " IMG_PYTHON_REPORT " as f: f.write('\\037'.join(said) + '\\036')"

#define STANDARD_LIBRARY ".*/(python[0-9.]*t?|lib-dynload|lib-tk|lib-old|plat-[^/]*)"

static ImgPython *add_python(GPtrArray *all, const char *program)
{
    ImgPython *python = g_new0(ImgPython, 1);
    python->program = program;
    python->sites = g_ptr_array_new();
    python->editables = g_ptr_array_new();
    python->libraries = g_ptr_array_new();
    python->neighbours = g_ptr_array_new();
    python->distributions = g_ptr_array_new();
    python->bound = g_hash_table_new(NULL, NULL);
    python->imports = g_hash_table_new(NULL, NULL);
    g_ptr_array_add(all, python);
    return python;
}

static gboolean is_taken(const GPtrArray *all, const char *site)
{
    img_foreach (const ImgPython *, python, all) {
        if (g_ptr_array_find(python->sites, site, NULL))
            return TRUE;
    }
    return FALSE;
}

static void add_neighbours(ImgPython *python, const ImgTree *tree, const char *folder,
                           gboolean at_any_depth)
{
    const GPtrArray *lists[] = {tree->libraries, tree->links};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++) {
        img_foreach (const char *, path, lists[i]) {
            if (img_path_is_under(path, folder) &&
                (at_any_depth || img_path_folder(path) == folder))
                g_ptr_array_add(python->neighbours, (void *)path);
        }
    }
}

/* setuptools maps each package's name to its folder, in a module that it imports at start. */
static void add_editables(ImgPython *python, const ImgTree *tree, const char *site)
{
    g_autoptr(GPtrArray) finders = img_path_glob(site, "/__editable__*_finder.py");
    img_foreach (const char *, finder, finders) {
        g_autoptr(GPtrArray) pairs =
            img_split(img_path_search(finder, "^MAPPING.*\\{(.*)\\}"), ",");
        img_foreach (const char *, pair, pairs) {
            const char *folder = img_path_real(img_group(" *'(\\w+)': '(/.*/\\1)'", pair, 1));
            img_add_once(python->editables, folder);
            add_neighbours(python, tree, folder, TRUE);
        }
    }
}

static void add_site(GPtrArray *all, ImgPython *python, const ImgTree *tree, const char *site)
{
    add_neighbours(python, tree, site, TRUE);
    g_autoptr(GPtrArray) folders = img_distribution_folders(site);
    img_foreach (const char *, folder, folders)
        g_ptr_array_add(python->distributions,
                        img_distribution_read(folder, python->version, img_processor()));
    if (is_taken(all, site))
        return;
    g_ptr_array_add(python->sites, (void *)site);
    add_editables(python, tree, site);
}

static void add_interpreter(GPtrArray *all, const ImgTree *tree, const char *program,
                            gboolean on_path)
{
    img_foreach (const ImgPython *, known, all) {
        if (known->program && img_path_folder(known->program) == img_path_folder(program) &&
            img_path_real(known->program) == img_path_real(program))
            return;
    }
    ImgPython *python = add_python(all, program);
    python->on_path = on_path;
    g_autoptr(ImgProcess) process = img_process_new(START_LIMIT_S, program, "-c", DESCRIBE, NULL);
    img_process_finish(process);
    const char *const *said = img_process_record(process, "python");
    if (!said || g_strv_length((char **)said) < 3) {
        python->why_not = img_process_error(process);
        return;
    }
    python->version = g_intern_string(said[0]);
    python->executable = img_path_real(said[1]);
    python->prefix = img_path_real(said[2]);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (const char *const *entry = said + 3; *entry; entry++) {
        if (**entry == '/' && g_file_test(*entry, G_FILE_TEST_IS_DIR) &&
            !img_text_matches(STANDARD_LIBRARY "|" IMG_PROBE_HOME ".*", *entry))
            img_add_once(sites, img_path_real(*entry));
    }
    img_foreach (const char *, site, sites)
        add_site(all, python, tree, site);
    if (g_ptr_array_find(tree->condas, python->prefix, NULL))
        add_neighbours(python, tree, img_format("%s/lib", python->prefix), FALSE);
}

/* Debian's /usr/bin/python3 also reads /usr/local. */
static const char *interpreter_of(const char *site)
{
    g_auto(GStrv) parts = img_text_capture("(.*)/lib(?:64)?/(python[0-9.]*t?)/\\w+-packages", site);
    if (!parts)
        return NULL;
    const char *program = img_format("%s/bin/%s", parts[0], parts[1]);
    if (!img_path_exists(program) && img_text_is(parts[0], "/usr/local"))
        program = img_format("/usr/bin/%s", parts[1]);
    return img_path_why_not_runnable(program) ? NULL : program;
}

/* Every Python of a Debian system reads one folder, which holds modules for the system's own. */
static gboolean is_for_another(const ImgPython *python, const char *path)
{
    const char *minor =
        img_group("/usr/lib/python3/dist-packages/.*\\.cpython-3([0-9]+)[^/]*", path, 0);
    return minor && python->version &&
           !img_version_matches(img_format("3.%s", minor), python->version);
}

/* Each library goes to the environment with the innermost site around it. */
static void share_out(const GPtrArray *all, const ImgTree *tree)
{
    img_foreach (const char *, path, tree->libraries) {
        ImgPython *home = NULL;
        gsize longest = 0;
        img_foreach (ImgPython *, python, all) {
            const char *site = img_python_site_of(python, path);
            if (site && strlen(site) > longest) {
                home = python;
                longest = strlen(site);
            }
        }
        if (home && !is_for_another(home, path))
            g_ptr_array_add(home->libraries, (void *)path);
    }
}

GPtrArray *img_python_find_all(const ImgTree *tree)
{
    static const char *const names[] = {"python", "python3"};
    GPtrArray *all = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        if (img_path_program(names[i]))
            add_interpreter(all, tree, img_path_program(names[i]), TRUE);
    }
    img_foreach (const char *, site, tree->sites) {
        if (!is_taken(all, site) && interpreter_of(site))
            add_interpreter(all, tree, interpreter_of(site), FALSE);
    }
    img_foreach (const char *, site, tree->sites) {
        if (!is_taken(all, site))
            add_site(all, add_python(all, NULL), tree, site);
    }
    share_out(all, tree);
    return all;
}

const char *img_python_site_of(const ImgPython *python, const char *path)
{
    img_foreach (const char *, package, python->editables) {
        if (img_path_is_under(path, package))
            return img_path_folder(package);
    }
    const char *innermost = NULL;
    img_foreach (const char *, site, python->sites) {
        if (img_path_is_under(path, site) && (!innermost || strlen(site) > strlen(innermost)))
            innermost = site;
    }
    return innermost;
}

const ImgDistribution *img_python_owner(const ImgPython *python, const char *module)
{
    const char *top = img_group("([^.:]*).*", module, 0);
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        img_foreach (const char *, own, distribution->modules) {
            if (own != top && g_str_has_prefix(module, own) && strchr(".:", module[strlen(own)]))
                return distribution;
        }
    }
    const ImgDistribution *owner = NULL;
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        if (distribution->name == img_requirement_normalise(top))
            return distribution;
        if (g_ptr_array_find(distribution->modules, top, NULL) ||
            (!owner && g_ptr_array_find(distribution->tops, top, NULL)))
            owner = distribution;
    }
    return owner;
}

const ImgDistribution *img_python_installer_of(const ImgPython *python, const char *path)
{
    img_foreach (const ImgDistribution *, distribution, python->distributions) {
        if (img_distribution_recorded(distribution, path))
            return distribution;
    }
    return NULL;
}

GPtrArray *img_python_dependents(const ImgPython *python, const char *name, gboolean extras)
{
    GPtrArray *dependents = g_ptr_array_new();
    img_foreach (ImgDistribution *, other, python->distributions) {
        if (img_distribution_requires(other, name, extras))
            g_ptr_array_add(dependents, other);
    }
    return dependents;
}

static const char *dotted(const char *site, const char *path)
{
    g_autofree char *name = g_strdup(path + strlen(site) + 1);
    if (!img_text_matches("[A-Za-z_]\\w*(/[A-Za-z_]\\w*)*", name))
        return NULL;
    return g_intern_string(g_strdelimit(name, "/", '.'));
}

const char *img_python_module_name(const ImgPython *python, const char *path)
{
    const char *site = img_python_site_of(python, path);
    const char *bare = img_group("(.*/\\w+)(?:\\.(?:cpython|pypy|abi3)[^/.]*)?\\.so", path, 0);
    return site && bare ? dotted(site, bare) : NULL;
}

static const char *find_package(const ImgPython *python, const char *path, gboolean innermost)
{
    const char *site = img_python_site_of(python, path), *package = NULL;
    for (const char *folder = img_path_folder(path); img_path_is_under(folder, site);
         folder = img_path_folder(folder)) {
        if (!dotted(site, folder) || !img_path_exists(img_format("%s/__init__.py", folder)))
            continue;
        package = dotted(site, folder);
        if (innermost)
            break;
    }
    return package;
}

const char *img_python_outer_package(const ImgPython *python, const char *path)
{
    return find_package(python, path, FALSE);
}

const char *img_python_inner_package(const ImgPython *python, const char *path)
{
    return find_package(python, path, TRUE);
}
