#include "probe/asked.h"

#include "probe/installed.h"

enum { FEW_PROGRAMS = 3 };

static const char *letters_of(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *letters = img_text_remove("-cli$|[-_.]", lower);
    return g_intern_string(letters);
}

gboolean img_asked_is_named_after(const char *program, const char *package)
{
    return letters_of(program) == letters_of(package);
}

static gboolean has(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find((GPtrArray *)names, name, NULL);
}

static void promise(GPtrArray *promised, ImgPromised program)
{
    img_foreach (const ImgPromised *, known, promised) {
        if (known->path == program.path)
            return;
    }
    if (g_file_test(program.path, G_FILE_TEST_IS_REGULAR))
        g_ptr_array_add(promised, g_memdup2(&program, sizeof program));
}

static void promise_package(GPtrArray *promised, const ImgInstalled *package)
{
    img_foreach (const char *, path, package->programs) {
        gboolean is_principal = img_asked_is_named_after(img_path_name(path), package->name) ||
                                (package->programs->len <= FEW_PROGRAMS &&
                                 !img_path_is_script(path) && !img_path_why_not_runnable(path));
        promise(promised, (ImgPromised){path, is_principal, FALSE});
    }
}

static gboolean is_command(const ImgDistribution *distribution, const char *name)
{
    img_foreach (const ImgScript *, command, distribution->commands) {
        if (command->name == name)
            return TRUE;
    }
    return FALSE;
}

static void promise_distribution(GPtrArray *promised, const ImgDistribution *distribution)
{
    img_foreach (const char *, file, distribution->files) {
        if (*file != '.' || !img_text_matches("(\\.\\./)+bin/[^/]+", file))
            continue;
        g_autofree char *path = g_canonicalize_filename(file, distribution->site);
        const char *name = img_path_name(file);
        promise(promised, (ImgPromised){g_intern_string(path),
                                        img_asked_is_named_after(name, distribution->name),
                                        is_command(distribution, name)});
    }
}

static void reach(const ImgPython *python, const ImgDistribution *from, GHashTable *reached)
{
    if (!g_hash_table_add(reached, (void *)from))
        return;
    img_foreach (const ImgDistribution *, other, python->distributions) {
        if (img_distribution_requires(from, other->name, FALSE))
            reach(python, other, reached);
    }
}

/* Distributions that only require one another were asked for too. */
static void mark_unrequired(const ImgPython *python)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    img_foreach (ImgDistribution *, distribution, python->distributions) {
        g_autoptr(GPtrArray) dependents = img_python_dependents(python, distribution->name, FALSE);
        distribution->is_dependency = dependents->len > 0;
        if (!distribution->is_dependency)
            reach(python, distribution, reached);
    }
    img_foreach (ImgDistribution *, distribution, python->distributions)
        distribution->is_asked =
            !distribution->is_dependency || !g_hash_table_contains(reached, distribution);
}

/* rpm does not record why it installed a package. */
static void mark(ImgDistribution *distribution, const GPtrArray *packages, const GPtrArray *named)
{
    gboolean is_named = has(named, distribution->name);
    gboolean is_required = img_text_is(distribution->installer, "rpm");
    img_foreach (const ImgInstalled *, package, packages) {
        if (!has(package->distributions, distribution->folder))
            continue;
        is_named |= package->is_chosen;
        is_required |= package->is_dependency;
    }
    distribution->is_dependency |= is_required;
    distribution->is_asked = is_named || (distribution->is_asked && !is_required);
}

static GPtrArray *find_packages(const ImgTree *tree, const GPtrArray *named)
{
    g_autoptr(GPtrArray) of_system = img_split(img_variable("IMGCTL_ASKED_OF_SYSTEM"), " ");
    GPtrArray *packages = img_installed_by_system(of_system);
    img_foreach (ImgInstalled *, package, packages)
        package->is_chosen = has(of_system, package->name);
    img_foreach (const char *, prefix, tree->condas) {
        g_autoptr(GPtrArray) of_conda = img_installed_by_conda(prefix);
        img_foreach (ImgInstalled *, package, of_conda) {
            package->is_chosen |= has(named, img_requirement_normalise(package->name));
            g_ptr_array_add(packages, package);
        }
    }
    return packages;
}

GPtrArray *img_asked_find(const ImgTree *tree, const GPtrArray *pythons)
{
    GPtrArray *promised = g_ptr_array_new();
    g_autoptr(GPtrArray) named = img_split(img_variable("IMGCTL_ASKED_OF_PYTHON"), " ");
    g_autoptr(GPtrArray) packages = find_packages(tree, named);
    img_foreach (const ImgPython *, python, pythons) {
        mark_unrequired(python);
        img_foreach (ImgDistribution *, distribution, python->distributions) {
            mark(distribution, packages, named);
            if (distribution->is_asked && python->version)
                promise_distribution(promised, distribution);
        }
    }
    img_foreach (const ImgInstalled *, package, packages) {
        if (package->is_chosen || !package->is_dependency)
            promise_package(promised, package);
    }
    return promised;
}
