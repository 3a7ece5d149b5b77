/* The image's deb, rpm, conda and pip packages, from the package managers' own records; and its
 * system, CUDA and cuDNN, which may have none. */
#include "probe/checks/checks.h"

#include "probe/cudnn.h"
#include "probe/process.h"
#include "probe/toolkit.h"

/* Distroless images keep a file for each package, without a Status. */
static void list_debs(void)
{
    g_autoptr(GPtrArray) files = img_path_glob("/var/lib/dpkg", "/{status,status.d/*}");
    img_foreach (const char *, file, files) {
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

/* The database has three formats, so rpm is asked. It writes to the report, which holds more than
 * is kept of a program's output. */
static void list_rpms(const ImgImage *image)
{
    const char *database =
        img_path_first("", "/{var/lib,usr/lib/sysimage}/rpm/{Packages,Packages.db,rpmdb.sqlite}");
    if (!database)
        return;
    g_autoptr(ImgProcess) process =
        img_process_new(image->seconds, "/bin/sh", "-c",
                        "rpm -qa --qf 'rpm\037%{NAME}\037%{EVR}\036' >\"$IMGCTL_REPORT\"", NULL);
    if (!img_process_finish(process))
        img_say_failed(img_format("rpm cannot list its packages: %s", img_process_error(process)),
                       database, NULL, "install rpm");
    img_foreach (char **, record, process->records) {
        if (g_strv_length(record) == 3 && !img_text_is(record[1], "gpg-pubkey"))
            img_say("package", "rpm", record[1], record[2], "/", NULL);
    }
}

static void list_matches(const char *kind, const GPtrArray *paths, const char *pattern,
                         const char *place)
{
    img_foreach (const char *, path, paths) {
        g_auto(GStrv) parts = img_text_capture(pattern, path);
        if (parts)
            img_say("package", kind, parts[0], parts[1], place, NULL);
    }
}

static void list_system(const ImgImage *image)
{
    if (img_image_os_field("ID"))
        img_say("package", "os", img_image_os_field("ID"),
                img_text_or(img_image_os_field("VERSION_ID"), "unknown"), "/", NULL);

    const char *cuda = img_toolkit_release(), *stated = img_toolkit_stated_release();
    if (cuda && stated && g_str_has_prefix(stated, img_format("%s.", cuda)))
        cuda = stated;
    if (cuda)
        img_say("package", "nvidia", "cuda", cuda, "/", NULL);

    const char *main = img_cudnn_find_system(image);
    g_autoptr(ImgCudnn) cudnn = main ? img_cudnn_new(image, main) : NULL;
    if (cudnn && cudnn->version)
        img_say("package", "nvidia", "cudnn", img_cudnn_whole_version(cudnn), cudnn->home, NULL);
}

void img_check_inventory(ImgImage *image)
{
    list_system(image);
    list_debs();
    list_rpms(image);
    img_foreach (const char *, prefix, image->tree->condas) {
        g_autoptr(GPtrArray) records = img_path_glob(prefix, "/conda-meta/*.json");
        list_matches("conda", records, ".*/([^/]+)-([^-/]+)-[^-/]+\\.json", prefix);
    }
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const char *, site, python->sites) {
            g_autoptr(GPtrArray) folders = img_distribution_folders(site);
            list_matches("pypi", folders, IMG_DISTRIBUTION_FOLDER, site);
        }
    }
    img_say_passed("the packages are listed");
}
