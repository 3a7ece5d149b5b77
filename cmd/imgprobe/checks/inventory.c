/* The image's deb, conda and pip packages, from the package managers' own records. */
#include "checks.h"

/* Distroless images keep a file for each package, without a Status. */
static void list_debs(void)
{
    g_autoptr(GPtrArray) files = img_path_glob("/var/lib/dpkg", "/{status,status.d/*}");
    img_each (const char *, file, files) {
        g_autofree char *text = img_path_read(file);
        g_auto(GStrv) paragraphs = g_strsplit(text ? text : "", "\n\n", -1);
        for (char **paragraph = paragraphs; *paragraph; paragraph++) {
            const char *name = img_group("(?m).*?^Package: (\\S+).*", *paragraph, 0);
            const char *version = img_group("(?m).*?^Version: (\\S+).*", *paragraph, 0);
            const char *state = img_group("(?m).*?^Status: \\S+ \\S+ (\\S+).*", *paragraph, 0);
            if (name && version && (!state || img_text_is(state, "installed")))
                img_say("package", "deb", name, version, "/", NULL);
        }
    }
}

static void list_matches(const char *kind, const GPtrArray *paths, const char *pattern,
                         const char *place)
{
    img_each (const char *, path, paths) {
        g_auto(GStrv) parts = img_text_capture(pattern, path);
        if (parts)
            img_say("package", kind, parts[0], parts[1], place, NULL);
    }
}

void img_check_inventory(ImgImage *image)
{
    list_debs();
    img_each (const char *, prefix, image->tree->condas) {
        g_autoptr(GPtrArray) records = img_path_glob(prefix, "/conda-meta/*.json");
        list_matches("conda", records, ".*/([^/]+)-([^-/]+)-[^-/]+\\.json", prefix);
    }
    img_each (const ImgPython *, python, image->pythons) {
        img_each (const char *, site, python->sites) {
            g_autoptr(GPtrArray) folders = img_distribution_folders(site);
            list_matches("pypi", folders, IMG_DISTRIBUTION_FOLDER, site);
        }
    }
    img_say_passed("the packages are listed");
}
