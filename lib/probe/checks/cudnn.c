/* The system's cuDNN is whole and is the version in the name. Those that Python's packages bring
 * are whole too, and do not mix with it or with one another. */
#include "probe/cudnn.h"

#include "core/version.h"
#include "probe/checks/checks.h"
#include "probe/toolkit.h"

#define MISMATCH "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH at the first convolution"

static void compare_header(const ImgImage *image, const ImgCudnn *cudnn)
{
    const char *folder = img_cudnn_find_headers(image), *file = NULL;
    const char *declared = folder ? img_cudnn_header_version(folder, &file) : NULL;
    if (declared && declared != cudnn->version)
        img_say_failed(
            img_format("the cuDNN header says %s, but the library is %s", declared, cudnn->version),
            file, "frameworks built here abort on their cuDNN version check",
            "install header and library from one release");
}

static void compare_cuda(const ImgCudnn *cudnn)
{
    const char *cuda = img_toolkit_release();
    if (cuda && !img_version_matches(cudnn->cuda, cuda))
        img_say_failed(
            img_format("cuDNN %s was built for CUDA %s, and the image has %s", cudnn->version,
                       cudnn->cuda, cuda),
            cudnn->main, "cuBLAS or NVRTC of the other CUDA is not found at run time",
            img_format("install the build for CUDA %s", img_group("([0-9]+).*", cuda, 0)));
}

void img_check_cudnn(ImgImage *image)
{
    const char *main = img_cudnn_find_system(image), *want = img_variable("WANT_CUDNN");
    if (!main && want) {
        img_say_failed("the loader finds no cuDNN",
                       img_format("libcudnn.so.%s", img_group("([0-9]*).*", want, 0)),
                       "libcudnn: cannot open shared object file",
                       img_format("install cuDNN %s, and run ldconfig", want));
        return;
    }
    if (!main) {
        img_say_skipped("the image has no cuDNN outside Python's packages");
        return;
    }
    g_autoptr(ImgCudnn) cudnn = img_cudnn_new(image, main);
    img_cudnn_examine(image, cudnn);
    if (cudnn->cuda) {
        compare_cuda(cudnn);
        compare_header(image, cudnn);
    }
    if (cudnn->whole)
        img_toolkit_want("cuDNN", want, img_cudnn_whole_version(cudnn), main);
    img_say_passed("cuDNN %s: all its libraries load from %s", img_cudnn_whole_version(cudnn),
                   cudnn->home);
}

static gboolean is_overwritten(const ImgDistribution *distribution)
{
    img_foreach (const ImgRecorded *, recorded, distribution->libraries) {
        if (img_recorded_state(recorded) != IMG_RECORDED_WHOLE)
            return TRUE;
    }
    return FALSE;
}

/* The wheels for each CUDA put their files in one folder, and installers do not notice. */
static void check_clash(const ImgCudnn *cudnn)
{
    g_autoptr(GPtrArray) claimants = g_ptr_array_new();
    img_foreach (ImgDistribution *, distribution, cudnn->python->distributions) {
        if (img_distribution_recorded(distribution, cudnn->main))
            g_ptr_array_add(claimants, distribution);
    }
    img_foreach (const ImgDistribution *, loser, claimants->len > 1 ? claimants : NULL) {
        if (!is_overwritten(loser))
            continue;
        const char *found =
            img_format("%s has written over the files of %s",
                       img_distribution_title(claimants->pdata[loser_index ? 0 : 1]),
                       img_distribution_title(loser));
        const char *fix =
            "uninstall both, and install only the one for the CUDA that the packages use";
        g_autoptr(GPtrArray) users = img_python_dependents(cudnn->python, loser->name, TRUE);
        if (users->len > 0)
            img_say_failed(
                img_format("%s, which %s needs", found, img_distribution_title(users->pdata[0])),
                cudnn->home, "a cuDNN version error, or an abort, at the first convolution", fix);
        else
            img_say_warned(found, cudnn->home, "uninstalling either breaks the other", fix);
    }
}

static gboolean comes_first(const ImgImage *image, const ImgCudnn *own, const ImgCudnn *system)
{
    const ImgBinary *binary = img_loader_open(image->loader, own->main);
    g_autoptr(GPtrArray) folders = img_split(img_variable("LD_LIBRARY_PATH"), ":");
    img_foreach (const char *, folder, binary->rpath && !binary->runpath ? NULL : folders) {
        const char *main = img_path_real(img_format("%s/%s", folder, img_path_name(own->main)));
        if (main)
            return main == img_path_real(system->main);
    }
    return FALSE;
}

static void check_mixing(const ImgImage *image, const ImgCudnn *own, const ImgCudnn *system)
{
    if (own->version == system->version)
        return;
    const char *found =
        img_format("a wheel has cuDNN %s, and the system %s", own->version, system->version);
    if (own->major == system->major && comes_first(image, own, system)) {
        img_say_failed(img_format("%s, which LD_LIBRARY_PATH puts first", found), own->main,
                       MISMATCH,
                       img_format("take %s off LD_LIBRARY_PATH, or use one version", system->home));
        return;
    }
    g_autoptr(GPtrArray) parts =
        img_path_glob(system->home, img_format("/libcudnn_*.so.%s", own->major));
    g_autoptr(GPtrArray) lacking = g_ptr_array_new();
    img_foreach (const char *, part, parts) {
        const char *name = img_path_name(part);
        if (!img_path_exists(img_format("%s/%s", own->home, name)) &&
            img_cudnn_names(image, own, name))
            img_add_once(lacking, name);
    }
    if (lacking->len > 0)
        img_say_failed(img_format("%s; the wheel lacks %s, so the system's would be loaded", found,
                                  img_list_words(lacking, 3)),
                       own->home, MISMATCH, "use one version, or remove the system's");
    else
        img_say_warned(found, own->main,
                       "extensions are compiled against one and run with the other",
                       "use one version");
}

static gboolean has_library(const ImgImage *image, const char *pattern)
{
    g_autoptr(GPtrArray) found = img_image_libraries_named(image, pattern);
    return found->len > 0;
}

/* auditwheel copies only what a wheel links, which is cuDNN's main library. Such wheels are used on
 * the CPU too, so the rest must be there only if cuBLAS is. */
static void check_vendored(const ImgImage *image, const char *main, GPtrArray *versions)
{
    g_autoptr(ImgCudnn) cudnn = img_cudnn_new(image, main);
    g_autoptr(GPtrArray) parts = img_cudnn_list_parts(image, cudnn);
    img_foreach (const char *, part, parts) {
        if (has_library(image, img_format("lib%s(-\\w+)?\\.so\\.%s.*", img_library_stem(part),
                                          cudnn->major)))
            continue;
        (has_library(image, "libcublas\\.so.*") ? img_say_failed : img_say_warned)(
            img_format("a wheel brings only the main library of cuDNN %s, and the image has no %s",
                       cudnn->version, part),
            main, "an abort at the first convolution on a GPU: Unable to load any of its names",
            img_format("install cuDNN %s, where the loader finds it", cudnn->major));
    }
    img_add_once(versions, img_format("cuDNN %s in %s", cudnn->version, cudnn->home));
}

void img_check_cudnn_wheel(ImgImage *image)
{
    const char *main = img_cudnn_find_system(image);
    g_autoptr(ImgCudnn) system = main ? img_cudnn_new(image, main) : NULL;
    g_autoptr(GPtrArray) mains = img_cudnn_find_private(image), versions = g_ptr_array_new();
    img_foreach (const char *, path, mains) {
        g_autoptr(ImgCudnn) own = img_cudnn_new(image, path);
        check_clash(own);
        /* A main library that is no library is a finding of `libraries`. */
        if (img_loader_open(image->loader, path)->state == IMG_BINARY_SOUND)
            img_cudnn_examine(image, own);
        if (system)
            check_mixing(image, own, system);
        img_add_once(versions, img_format("cuDNN %s in %s", own->version, own->home));
    }
    g_autoptr(GPtrArray) vendored =
        img_image_libraries_named(image, "libcudnn-[0-9a-f]{8}\\.so\\.[0-9][.0-9]*");
    img_foreach (const char *, path, vendored)
        check_vendored(image, path, versions);
    if (versions->len > 0)
        img_say_passed("%s is whole, and mixes with no other", img_list_words(versions, 3));
    else
        img_say_skipped("no Python package brings a cuDNN");
}
