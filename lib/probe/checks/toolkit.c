/* The toolkit is the release in the name, and there is one, whichever way a build looks for it. */
#include "probe/toolkit.h"

#include "core/version.h"
#include "probe/checks/checks.h"

#define USUAL_HOME "/usr/local/cuda"

/* The library lib@name, as the loader finds it by its soname; or NULL. */
static const char *find_library(const ImgImage *image, const char *name)
{
    g_autoptr(GPtrArray) files =
        img_image_libraries_named(image, img_format("lib%s\\.so(\\..*)?", name));
    img_foreach (const char *, file, files) {
        const ImgBinary *binary = img_loader_open(image->loader, file);
        const char *found =
            binary && binary->soname ? img_loader_find(image->loader, binary->soname, NULL) : NULL;
        if (found)
            return found;
    }
    return NULL;
}

/* What the name's flavour, or the entry's `toolkit`, promises. */
static void check_pieces(const ImgImage *image)
{
    static const char fix[] = "use a base that has it, or correct the name or `toolkit`";
    g_autoptr(GPtrArray) libraries = img_split(img_variable("WANT_LIBRARIES"), " ");
    img_foreach (const char *, name, libraries) {
        if (!find_library(image, name))
            img_say_failed(img_format("the loader finds no lib%s, which the image promises", name),
                           USUAL_HOME "/lib64",
                           img_format("lib%s.so: cannot open shared object file", name), fix);
    }
    g_autoptr(GPtrArray) programs = img_split(img_variable("WANT_PROGRAMS"), " ");
    img_foreach (const char *, name, programs) {
        if (!img_path_program(name))
            img_say_failed(img_format("%s, which the image promises, is not on PATH", name),
                           USUAL_HOME "/bin", img_format("%s: command not found", name), fix);
    }
    g_autoptr(GPtrArray) headers = img_split(img_variable("WANT_HEADERS"), " ");
    img_foreach (const char *, name, headers) {
        if (!img_path_first(USUAL_HOME, img_format("/{include,targets/*/include}/%s", name)))
            img_say_failed(img_format("%s, which the image promises, is missing", name),
                           USUAL_HOME "/include", img_format("%s: No such file or directory", name),
                           fix);
    }
}

void img_check_cuda(ImgImage *image)
{
    const char *want = img_variable("WANT_CUDA"), *found = img_toolkit_release(),
               *witness = img_toolkit_nvcc();
    gboolean by_runtime = want && !img_variable("WANT_NVCC");
    if (by_runtime) {
        witness = find_library(image, "cudart");
        found = img_group("([0-9]+\\.[0-9]+).*", img_toolkit_file_version(witness), 0);
    }
    if (found)
        img_say("fact", "cuda", found, NULL);
    check_pieces(image);
    if (by_runtime ? !witness : !img_toolkit_need_nvcc())
        return;
    if (!img_toolkit_want("CUDA", img_group("([0-9]+(?:\\.[0-9]+)?).*", want, 0), found, witness))
        return;

    const char *release = img_toolkit_stated_release();
    if (want && img_version_length(want) > 2) {
        if (release)
            img_toolkit_want("CUDA", want, release, "the variable CUDA_VERSION");
        else
            img_say_warned(img_format("nothing in the image states the patch of CUDA %s", found),
                           witness, NULL, "set CUDA_VERSION");
    }
    g_autoptr(GPtrArray) libraries = img_split(img_variable("WANT_LIBRARIES"), " ");
    img_say_passed("CUDA %s%s%s", img_text_or(release, img_text_or(found, "of no known version")),
                   libraries->len > 0 ? ", with " : "",
                   libraries->len > 0 ? img_list_words(libraries, 8) : "");
}

typedef struct {
    const char *nvcc, *version, *soname;
} Toolkit;

static void agrees(const Toolkit *toolkit, const char *what, const char *found, const char *file)
{
    if (found && img_version_matches(toolkit->version, found))
        return;
    img_say_failed(img_format("%s is of CUDA %s, but %s is %s", what, img_text_or(found, "unknown"),
                              toolkit->nvcc, toolkit->version),
                   file, "code is compiled with one CUDA and linked or run with another",
                   "keep one toolkit, and point " USUAL_HOME " at it");
}

/* A file that is named by its soname alone says no more than that. */
static void check_runtime(const Toolkit *toolkit, const char *library)
{
    if (library && img_path_name(img_path_real(library)) != toolkit->soname)
        agrees(toolkit, "libcudart", img_toolkit_file_version(library), library);
}

static void check_home(const Toolkit *toolkit, const char *home)
{
    const char *nvcc = img_path_first(home, "/bin/nvcc");
    if (nvcc && img_path_real(nvcc) != img_path_real(toolkit->nvcc))
        agrees(toolkit, nvcc, img_toolkit_nvcc_version(nvcc), nvcc);
    const char *header = img_path_first(home, "/{include,targets/*/include}/cuda_runtime_api.h");
    if (header) {
        guint number = g_ascii_strtoull(
            img_text_or(img_toolkit_macro(header, "CUDART_VERSION"), "0"), NULL, 10);
        agrees(toolkit, "the header", img_format("%u.%u", number / 1000, number % 1000 / 10),
               header);
    }
    check_runtime(toolkit, img_path_first(home, "/{lib64,lib}/libcudart.so"));
}

static void check_homes(const Toolkit *toolkit)
{
    const char *named[] = {USUAL_HOME, img_variable("CUDA_HOME"), img_variable("CUDA_PATH"),
                           img_path_folder(img_path_folder(img_path_real(toolkit->nvcc)))};
    g_autoptr(GPtrArray) homes = g_ptr_array_new();
    for (gsize i = 0; i < G_N_ELEMENTS(named); i++) {
        if (img_path_exists(named[i]))
            img_add_once(homes, img_path_real(named[i]));
        else if (named[i] && (i > 0 || g_file_test(named[i], G_FILE_TEST_IS_SYMLINK)))
            img_say_failed(img_format("%s leads nowhere", named[i]), named[i],
                           "CMake and setup.py do not find CUDA", "point it at the toolkit");
    }
    img_foreach (const char *, home, homes)
        check_home(toolkit, home);
}

static const char *runtime_soname(const char *version)
{
    if (img_version_compare(version, "11") < 0)
        return img_format("libcudart.so.%s", version);
    const char *major = img_group("([0-9]+).*", version, 0);
    return img_format("libcudart.so.%s%s", major, img_text_is(major, "11") ? ".0" : "");
}

void img_check_toolkit(ImgImage *image)
{
    if (!img_toolkit_need_nvcc())
        return;
    Toolkit toolkit = {img_toolkit_nvcc(), img_toolkit_release(), NULL};
    if (!toolkit.version) {
        img_say_failed("nvcc does not say its version", toolkit.nvcc, "every CUDA build fails",
                       "reinstall the toolkit");
        return;
    }
    toolkit.soname = runtime_soname(toolkit.version);
    if (!img_path_program("nvcc"))
        img_say_failed("nvcc is not on PATH", toolkit.nvcc, "nvcc: command not found",
                       img_format("add %s to PATH", img_path_folder(toolkit.nvcc)));
    check_homes(&toolkit);
    /* Programs in a conda prefix find its libraries through their RPATH. */
    const char *runtime = img_loader_find(image->loader, toolkit.soname, NULL);
    if (!runtime && !img_toolkit_conda())
        img_say_failed(img_format("the loader does not find %s", toolkit.soname), NULL,
                       img_format("%s: cannot open shared object file", toolkit.soname),
                       "add the toolkit's lib64 to ld.so.conf, and run ldconfig");
    check_runtime(&toolkit, runtime);
    if (img_variable("CUDA_VERSION"))
        agrees(&toolkit, "the variable CUDA_VERSION", img_variable("CUDA_VERSION"), NULL);
    img_say_passed("nvcc, headers and libcudart are all CUDA %s", toolkit.version);
}
