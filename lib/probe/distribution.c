#include "probe/distribution.h"

#include <sys/stat.h>

GPtrArray *img_distribution_folders(const char *site)
{
    return img_path_glob(site, "/*-*.{dist,egg}-info");
}

const char *img_distribution_normalise(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_intern_string(g_strdelimit(lower, "_.", '-'));
}

static GStrv read_lines(const char *folder, const char *name)
{
    g_autofree char *text = img_path_read(img_format("%s/%s", folder, name));
    return g_strsplit_set(text ? text : "", "\r\n", -1);
}

static void read_requirements(ImgDistribution *distribution, const char *folder)
{
    g_auto(GStrv) lines = read_lines(folder, "METADATA");
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "Requires-Dist:"))
            continue;
        const char *name = img_group("Requires-Dist: *([\\w.-]+).*", *line, 0);
        gboolean of_extra = img_text_has(";.*extra *==", *line);
        if (name)
            img_add_once(of_extra ? distribution->extras : distribution->requirements,
                         img_distribution_normalise(name));
    }
}

/* A line is path,hash,size. */
static void read_record(ImgDistribution *distribution, const char *folder)
{
    gboolean by_conda = img_path_search(img_format("%s/INSTALLER", folder), "^(conda)") != NULL;
    g_auto(GStrv) lines = read_lines(folder, "RECORD");
    for (char **line = lines; *line; line++) {
        g_autofree char *top = g_strndup(*line, strcspn(*line, "/.,"));
        if (*top && !strchr(top, '-') && !img_text_is(top, "__pycache__"))
            img_add_once(distribution->tops, g_intern_string(top));
        if (by_conda || !strstr(*line, ".so"))
            continue;
        g_auto(GStrv) parts = img_text_capture("\"?(.*?)\"?,[^,]*,([0-9]*)", *line);
        if (!parts || !img_path_is_library(parts[0]))
            continue;
        g_autofree char *path = g_canonicalize_filename(parts[0], distribution->site);
        ImgRecorded *recorded = g_new(ImgRecorded, 1);
        recorded->path = g_intern_string(path);
        recorded->size = *parts[1] ? g_ascii_strtoll(parts[1], NULL, 10) : -1;
        g_ptr_array_add(distribution->libraries, recorded);
    }
}

ImgDistribution *img_distribution_read(const char *folder)
{
    ImgDistribution *distribution = img_new(
        ImgDistribution,
        img_distribution_normalise(img_text_or(img_group(IMG_DISTRIBUTION_FOLDER, folder, 0), "?")),
        img_text_or(img_group(IMG_DISTRIBUTION_FOLDER, folder, 1), "?"), img_path_folder(folder),
        g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new());
    read_requirements(distribution, folder);
    read_record(distribution, folder);
    return distribution;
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
