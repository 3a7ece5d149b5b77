#include "probe/conflicts.h"

#include "core/pep440.h"

/* NULL if it is met. A folder may hold the records of several versions. */
static const char *why_unmet(const ImgPython *python, const ImgRequirement *requirement)
{
    const char *why = "which is not installed";
    img_foreach (const ImgDistribution *, other, python->distributions) {
        if (other->name != requirement->name)
            continue;
        if (img_pep440_meets(other->version, requirement->specifiers))
            return NULL;
        why = img_format("and %s is installed", other->version);
    }
    /* Python has this one itself, and Debian names some records without a version. */
    g_autofree char *egg = g_strdelimit(g_strdup(requirement->name), "-", '_');
    img_foreach (const char *, site, python->sites) {
        if (img_path_exists(img_format("%s/%s.egg-info", site, egg)))
            return NULL;
    }
    return img_text_is(requirement->name, "argparse") ? NULL : why;
}

GPtrArray *img_conflicts_of(const ImgPython *python, const ImgDistribution *distribution)
{
    GPtrArray *conflicts = g_ptr_array_new();
    img_foreach (const ImgRequirement *, requirement, distribution->requirements) {
        const char *why = requirement->applies ? why_unmet(python, requirement) : NULL;
        if (why)
            img_add_once(conflicts,
                         img_format("%s requires %s%s, %s", img_distribution_title(distribution),
                                    requirement->name, requirement->specifiers, why));
    }
    return conflicts;
}

/* @distribution and all that it requires, the nearest first. */
static GPtrArray *find_closure(const ImgPython *python, const ImgDistribution *distribution)
{
    GPtrArray *closure = g_ptr_array_new();
    img_add_once(closure, distribution);
    img_foreach (const ImgDistribution *, member, closure) {
        img_foreach (const ImgDistribution *, other, python->distributions) {
            if (img_distribution_requires(member, other->name, FALSE))
                img_add_once(closure, other);
        }
    }
    return closure;
}

/* The distribution that @error says lacks something. */
static const ImgDistribution *find_blamed(const ImgPython *python, const char *error)
{
    const char *module = img_group(".*?\\b(?:from|module|named) ['\"]([\\w.]+)['\"].*", error, 0);
    return module ? img_python_owner(python, module) : NULL;
}

const char *img_conflicts_advise(const ImgPython *python, const ImgDistribution *distribution,
                                 const char *error)
{
    if (strstr(error, "cannot open shared object file"))
        return "install the package that has that library";
    if (img_text_has("Permission denied|Read-only|cannot cache", error))
        return "give the image's user a home that it can write, or point the cache at /tmp";
    g_autoptr(GPtrArray) closure = find_closure(python, distribution), all = g_ptr_array_new();
    img_foreach (const ImgDistribution *, member, closure)
        g_ptr_array_extend_and_steal(all, img_conflicts_of(python, member));
    if (all->len > 0)
        return img_format("meet what is declared: %s", img_list_words(all, 3));

    const ImgDistribution *blamed = find_blamed(python, error);
    if (blamed && distribution && blamed != distribution)
        return img_format("no declared requirement rules out %s, which does not suit; pin an "
                          "older %s, or take a newer %s",
                          img_distribution_title(blamed), blamed->name, distribution->name);
    const char *lacking = img_group(".*No module named '?(\\w+).*", error, 0);
    if (lacking && !blamed)
        return img_format("install a package that has %s, which nothing declares", lacking);
    return "install builds of it and of what it needs that suit one another";
}
