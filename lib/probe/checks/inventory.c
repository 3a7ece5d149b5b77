/* The image's packages, from the records of its package managers and components; and its system and
 * NVIDIA's libraries, which may have none. */
#include "probe/checks/checks.h"

#include "probe/cudnn.h"
#include "probe/process.h"
#include "probe/toolkit.h"

#define NOTES "/usr/share/imgctl/packages" /* See note_package in images/runtime/packages. */

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* A source is followed by its version, in brackets, if that is another. */
static void list_deb(const char *paragraph)
{
    const char *name = img_group("(?m).*?^Package: (\\S+).*", paragraph, 0);
    const char *version = img_group("(?m).*?^Version: (\\S+).*", paragraph, 0);
    const char *state = img_group("(?m).*?^Status: \\S+ \\S+ (\\S+).*", paragraph, 0);
    if (!name || !version || img_text_matches("not-installed|config-files", state))
        return;
    img_say("package", "deb", name, version, "/",
            or_empty(img_group("(?m).*?^Architecture: (\\S+).*", paragraph, 0)),
            or_empty(img_group("(?m).*?^Source: (\\S+).*", paragraph, 0)),
            or_empty(img_group("(?m).*?^Source: \\S+ \\((\\S+)\\).*", paragraph, 0)), NULL);
}

/* Distroless images keep a file for each package, without a Status. */
static void list_debs(void)
{
    g_autoptr(GPtrArray) files = img_path_glob("/var/lib/dpkg", "/{status,status.d/*}");
    img_foreach (const char *, file, files) {
        g_autofree char *text = img_path_read(file);
        g_auto(GStrv) paragraphs = g_strsplit(or_empty(text), "\n\n", -1);
        for (char **paragraph = paragraphs; *paragraph; paragraph++)
            list_deb(*paragraph);
    }
}

/* The database has three formats, so rpm is asked. It writes to the report, which holds more than
 * is kept of a program's output. */
static void list_rpms(const ImgImage *image)
{
    static const char source[] = "(.+)-([^-]+-[^-]+)\\.(?:no)?src\\.rpm";
    const char *database =
        img_path_first("", "/{var/lib,usr/lib/sysimage}/rpm/{Packages,Packages.db,rpmdb.sqlite}");
    if (!database)
        return;
    g_autoptr(ImgProcess) process =
        img_process_new(image->seconds, "/bin/sh", "-c",
                        "rpm -qa --qf 'rpm\037%{NAME}\037%{EVR}\037%{ARCH}\037%{SOURCERPM}\036' "
                        ">\"$IMGCTL_REPORT\"",
                        NULL);
    if (!img_process_finish(process))
        img_say_failed(img_format("rpm cannot list its packages: %s", img_process_error(process)),
                       database, NULL, "install rpm");
    img_foreach (char **, record, process->records) {
        if (g_strv_length(record) == 5 && !img_text_is(record[1], "gpg-pubkey"))
            img_say("package", "rpm", record[1], record[2], "/", record[3],
                    or_empty(img_group(source, record[4], 0)),
                    or_empty(img_group(source, record[4], 1)), NULL);
    }
}

static void list_condas(const char *prefix)
{
    g_autoptr(GPtrArray) records = img_path_glob(prefix, "/conda-meta/*.json");
    img_foreach (const char *, path, records) {
        g_auto(GStrv) parts = img_text_capture(".*/([^/]+)-([^-/]+)-[^-/]+\\.json", path);
        if (parts)
            img_say("package", "conda", parts[0], parts[1], prefix, NULL);
    }
}

/* The name of a @record may lack the version, or have _ for some of its signs. */
static void list_distribution(const char *record)
{
    const char *metadata = img_text_or(img_path_first(record, "/{METADATA,PKG-INFO}"), record);
    const char *name = img_text_or(img_group(IMG_DISTRIBUTION_FOLDER, record, 0),
                                   img_path_search(metadata, "^Name: *(\\S+)"));
    const char *version = img_text_or(img_path_search(metadata, "^Version: *(\\S+)"),
                                      img_group(IMG_DISTRIBUTION_FOLDER, record, 1));
    if (name && version)
        img_say("package", "pypi", name, version, img_path_folder(record), NULL);
}

static void list_notes(void)
{
    g_autoptr(GPtrArray) files = img_path_glob(NOTES, "/*.tsv");
    img_foreach (const char *, file, files) {
        g_autofree char *text = img_path_read(file);
        g_autoptr(ImgList) lines = img_list_split(text, "\n");
        img_list_each (lines, line) {
            g_auto(GStrv) fields = g_strsplit(line, "\t", -1);
            if (g_strv_length(fields) == 4)
                img_say("package", fields[0], fields[1], fields[2], fields[3], NULL);
        }
    }
}

/* Whether a wheel of NVIDIA's or a conda package, which are listed by themselves, has @library. */
static gboolean has_own_package(const ImgImage *image, const char *library)
{
    if (strstr(library, "-packages/"))
        return strstr(library, "-packages/nvidia/") != NULL;
    img_foreach (const char *, prefix, image->tree->condas) {
        if (img_path_is_under(library, prefix))
            return TRUE;
    }
    return FALSE;
}

/* A library's version is the end of its file's name. cuDNN's own is known better. */
static void list_nvidias(const ImgImage *image, const char *cudnn_home)
{
    g_autoptr(GPtrArray) said = g_ptr_array_new();
    img_foreach (const char *, library, image->tree->libraries) {
        if (img_roles_find(image->roles, library) == IMG_ROLE_NONE ||
            img_image_is_stand_in(library) || has_own_package(image, library))
            continue;
        const char *name =
            img_text_or(img_roles_cell(image->roles, library, "family"), img_library_stem(library));
        const char *version = img_text_or(img_toolkit_file_version(library), "unknown");
        const char *folder = img_path_folder(library);
        const char *all = img_format("%s %s %s", name, version, folder);
        if (g_ptr_array_find(said, all, NULL) ||
            (img_text_is(name, "cudnn") && folder == img_path_real(cudnn_home)))
            continue;
        g_ptr_array_add(said, (void *)all);
        img_say("package", "nvidia", name, version, folder, NULL);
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
    list_nvidias(image, cudnn && cudnn->version ? cudnn->home : NULL);
}

void img_check_inventory(ImgImage *image)
{
    list_system(image);
    list_debs();
    list_rpms(image);
    list_notes();
    img_foreach (const char *, prefix, image->tree->condas)
        list_condas(prefix);
    img_foreach (const char *, record, image->tree->records)
        list_distribution(record);
    img_say_passed("the packages are listed");
}
