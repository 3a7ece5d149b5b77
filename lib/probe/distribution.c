#include "probe/distribution.h"

#include "probe/modules.h"

#include <sys/stat.h>

GPtrArray *img_distribution_folders(const char *site)
{
    return img_path_glob(site, "/*-*.{dist,egg}-info");
}

static GStrv read_lines(const ImgDistribution *distribution, const char *name)
{
    g_autofree char *text = img_path_read(img_format("%s/%s", distribution->folder, name));
    return g_strsplit_set(text ? text : "", "\r\n", -1);
}

static void add_requirement(ImgDistribution *distribution, ImgRequirement *requirement)
{
    if (requirement && (requirement->applies || requirement->of_extra))
        g_ptr_array_add(distribution->requirements, requirement);
    else
        g_free(requirement);
}

/* An egg's list has its conditional requirements under headings, after the others. */
static void read_requirements(ImgDistribution *distribution, const char *python, const char *arch)
{
    static const char field[] = "Requires-Dist:";
    g_auto(GStrv) lines = read_lines(distribution, "METADATA");
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, field))
            add_requirement(distribution,
                            img_requirement_parse(*line + strlen(field), python, arch));
    }
    g_auto(GStrv) of_egg = read_lines(distribution, "requires.txt");
    for (char **line = of_egg; *line && **line != '['; line++)
        add_requirement(distribution, img_requirement_parse(*line, python, arch));
}

static void add_library(ImgDistribution *distribution, const char *line)
{
    g_auto(GStrv) parts = img_text_capture("\"?(.*?)\"?,[^,]*,([0-9]*)", line);
    if (!parts || !img_path_is_library(parts[0]))
        return;
    g_autofree char *path = g_canonicalize_filename(parts[0], distribution->site);
    g_ptr_array_add(distribution->libraries,
                    img_new(ImgRecorded, g_intern_string(path),
                            *parts[1] ? g_ascii_strtoll(parts[1], NULL, 10) : -1));
}

static gboolean has_namesake(const GPtrArray *libraries, const char *path)
{
    img_foreach (const ImgRecorded *, other, libraries) {
        if (img_path_name(other->path) == img_path_name(path) && img_path_exists(other->path))
            return TRUE;
    }
    return FALSE;
}

/* Tools that repair wheels leave records of the places from which they moved a library. */
static void forget_moved(GPtrArray *libraries)
{
    for (guint i = libraries->len; i-- > 0;) {
        const char *path = ((const ImgRecorded *)libraries->pdata[i])->path;
        if (!img_path_exists(img_path_folder(path)) && has_namesake(libraries, path))
            g_free(g_ptr_array_remove_index(libraries, i));
    }
}

/* A line is path,hash,size. */
static void read_record(ImgDistribution *distribution)
{
    gboolean by_conda = img_text_is(distribution->installer, "conda");
    g_auto(GStrv) lines = read_lines(distribution, "RECORD");
    for (char **line = lines; *line; line++) {
        if (!**line || strstr(*line, "__pycache__"))
            continue;
        g_ptr_array_add(distribution->files, g_strndup(*line, strcspn(*line, ",")));
        g_autofree char *top = g_strndup(*line, strcspn(*line, "/.,"));
        if (*top && !strchr(top, '-'))
            img_add_once(distribution->tops, g_intern_string(top));
        if (!by_conda && strstr(*line, ".so"))
            add_library(distribution, *line);
    }
    forget_moved(distribution->libraries);
}

/* Adds the packages in the folder that the .pth @file puts on Python's path. If that folder is
 * gone, the distribution's name is all there is to go by. */
static void add_linked(const ImgDistribution *distribution, const char *file, GPtrArray *found)
{
    const char *folder = img_path_search(img_format("%s/%s", distribution->site, file), "^(/.*)");
    if (!folder)
        return;
    g_autofree char *name = g_strdelimit(g_strdup(distribution->name), "-", '_');
    if (!img_path_exists(folder) || img_path_exists(img_format("%s/%s.py", folder, name)))
        img_add_once(found, g_intern_string(name));
    g_autoptr(GPtrArray) packages = img_path_glob(folder, "/*/__init__.py");
    img_foreach (const char *, package, packages)
        img_add_once(found, img_group(".*/(\\w+)/__init__\\.py", package, 0));
}

/* An egg has no record of its files, and an editable distribution's lie elsewhere. */
static void find_modules(ImgDistribution *distribution)
{
    g_autoptr(GPtrArray) found = img_modules_find(distribution->files);
    gboolean is_editable = img_path_search(img_format("%s/direct_url.json", distribution->folder),
                                           "(\"editable\": *true)") != NULL;
    g_auto(GStrv) declared = read_lines(distribution, "top_level.txt");
    for (char **name = declared; *name; name++) {
        if (!img_text_matches("\\w+", *name))
            continue;
        if (is_editable ||
            (distribution->files->len == 0 &&
             img_path_first(distribution->site, img_format("/%s{.py,/__init__.py}", *name))))
            img_add_once(found, g_intern_string(*name));
    }
    img_foreach (const char *, file, is_editable && !*declared ? distribution->files : NULL) {
        if (g_str_has_suffix(file, ".pth"))
            add_linked(distribution, file, found);
    }
    distribution->modules = img_modules_choose(found, distribution->name);
}

static void read_commands(ImgDistribution *distribution)
{
    g_auto(GStrv) lines = read_lines(distribution, "entry_points.txt");
    gboolean are_commands = FALSE;
    for (char **line = lines; *line; line++) {
        if (**line == '[')
            are_commands = g_str_has_prefix(*line, "[console_scripts]");
        g_auto(GStrv) parts = img_text_capture(
            "\\s*(\\S+?)\\s*=\\s*([\\w.]+)\\s*:\\s*([\\w.]+)\\s*", are_commands ? *line : NULL);
        if (parts)
            g_ptr_array_add(distribution->commands,
                            img_new(ImgScript, g_intern_string(parts[0]),
                                    img_format("%s:%s", parts[1], parts[2])));
    }
}

ImgDistribution *img_distribution_read(const char *folder, const char *python, const char *arch)
{
    ImgDistribution *distribution = img_new(
        ImgDistribution,
        img_requirement_normalise(img_text_or(img_group(IMG_DISTRIBUTION_FOLDER, folder, 0), "?")),
        img_text_or(img_group(IMG_DISTRIBUTION_FOLDER, folder, 1), "?"), img_path_folder(folder),
        folder, img_path_search(img_format("%s/INSTALLER", folder), "^(\\w+)"),
        .requirements = g_ptr_array_new(), .tops = g_ptr_array_new(), .commands = g_ptr_array_new(),
        .files = g_ptr_array_new(), .libraries = g_ptr_array_new());
    read_requirements(distribution, python, arch);
    read_record(distribution);
    find_modules(distribution);
    read_commands(distribution);
    return distribution;
}

const char *img_distribution_title(const ImgDistribution *distribution)
{
    return img_format("%s %s", distribution->name, distribution->version);
}

gboolean img_distribution_is_asked_for_gpu(const ImgDistribution *distribution)
{
    return distribution->is_asked && distribution->libraries->len > 0 &&
           img_text_has("cuda|(^|-)(gpu|cu[0-9]+)($|-)", distribution->name);
}

gboolean img_distribution_requires(const ImgDistribution *distribution, const char *name,
                                   gboolean extras)
{
    img_foreach (const ImgRequirement *, requirement, distribution->requirements) {
        if (requirement->name == name && (extras || !requirement->of_extra))
            return name != distribution->name;
    }
    return FALSE;
}

const ImgRecorded *img_distribution_recorded(const ImgDistribution *distribution, const char *path)
{
    img_foreach (const ImgRecorded *, recorded, distribution->libraries) {
        if (recorded->path == path)
            return recorded;
    }
    return NULL;
}

ImgRecordedState img_recorded_state(const ImgRecorded *recorded)
{
    struct stat status;
    if (stat(recorded->path, &status) != 0)
        return errno == ENOENT ? IMG_RECORDED_GONE : IMG_RECORDED_WHOLE;
    return recorded->size >= 0 && recorded->size != status.st_size ? IMG_RECORDED_CHANGED
                                                                   : IMG_RECORDED_WHOLE;
}
