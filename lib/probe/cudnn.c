#include "probe/cudnn.h"

#include "core/table.h"
#include "core/version.h"
#include "probe/caller.h"
#include "probe/fleet.h"
#include "probe/say.h"
#include "probe/toolkit.h"

#define MAIN_LIBRARY "libcudnn\\.so\\.[0-9]+"

const char *img_cudnn_find_system(const ImgImage *image)
{
    const char *wanted = img_group("([0-9]+).*", img_variable("WANT_CUDNN"), 0);
    const char *majors[] = {img_text_or(wanted, "9"), "9", "8", "7", "6"},
               *conda = img_toolkit_conda();
    for (gsize i = 0; i < G_N_ELEMENTS(majors); i++) {
        const char *name = img_format("libcudnn.so.%s", majors[i]);
        const char *path = img_loader_find(image->loader, name, NULL);
        if (!path && conda)
            path = img_path_first(conda, img_format("/lib/%s", name));
        if (path)
            return path;
    }
    return NULL;
}

GPtrArray *img_cudnn_find_private(const ImgImage *image)
{
    const char *system = img_path_real(img_cudnn_find_system(image));
    GPtrArray *private = g_ptr_array_new();
    g_autoptr(GPtrArray) all = img_image_libraries_named(image, MAIN_LIBRARY);
    img_foreach (const char *, path, all) {
        if (img_image_python_with(image, path) && img_path_real(path) != system)
            g_ptr_array_add(private, (void *)path);
    }
    return private;
}

const char *img_cudnn_find_headers(const ImgImage *image)
{
    const char *cxx = img_toolkit_cxx(), *nvcc = img_toolkit_nvcc();
    if (!cxx || !g_file_set_contents("which.cpp", "#include <cudnn.h>\n", -1, NULL))
        return NULL;
    const char *toolkit = img_format("-I%s/../include", nvcc ? img_path_folder(nvcc) : "/usr/bin");
    g_autoptr(ImgProcess) process =
        img_process_new(image->seconds, cxx, "-M", "-MG", toolkit, "which.cpp", NULL);
    img_process_finish(process);
    return img_path_real(img_group(".*?\\s(/\\S*)/cudnn\\.h\\s.*", process->output->str, 0));
}

const char *img_cudnn_header_version(const char *folder, const char **file)
{
    *file = img_path_first(folder, "/{cudnn_version,cudnn}.h");
    const char *major = img_toolkit_macro(*file, "CUDNN_MAJOR");
    const char *minor = img_toolkit_macro(*file, "CUDNN_MINOR");
    const char *patch = img_toolkit_macro(*file, "CUDNN_PATCHLEVEL");
    return major && minor && patch ? img_format("%s.%s.%s", major, minor, patch) : NULL;
}

/* A wheel's libraries are named by their major version alone. */
static const char *guess_version(const ImgCudnn *cudnn)
{
    const char *version = img_toolkit_file_version(cudnn->main), *header = NULL;
    if (strchr(version, '.'))
        return version;
    version = img_cudnn_header_version(img_format("%s/../include", cudnn->home), &header);
    if (!version)
        version = img_group(".*-([0-9]+\\.[0-9]+\\.[0-9]+).*",
                            img_path_first(cudnn->home, "/../../../nvidia_cudnn_cu*.dist-info"), 0);
    return version && img_version_matches(cudnn->major, version) ? version : cudnn->major;
}

ImgCudnn *img_cudnn_new(const ImgImage *image, const char *main)
{
    ImgCudnn *cudnn = g_new0(ImgCudnn, 1);
    cudnn->main = main;
    cudnn->home = img_path_folder(img_path_real(main));
    cudnn->major = img_group(".*\\.so\\.([0-9]+)[.0-9]*", main, 0);
    cudnn->version = guess_version(cudnn);
    cudnn->python = img_image_python_with(image, main);
    cudnn->paths = g_ptr_array_new();
    return cudnn;
}

void img_cudnn_free(ImgCudnn *cudnn)
{
    g_ptr_array_unref(cudnn->paths);
    g_free(cudnn);
}

gboolean img_cudnn_names(const ImgImage *image, const ImgCudnn *cudnn, const char *name)
{
    const char *openers[] = {cudnn->main,
                             img_format("%s/libcudnn_graph.so.%s", cudnn->home, cudnn->major)};
    const char *bare = img_format("lib%s.so", img_library_stem(name));
    for (gsize i = 0; i < G_N_ELEMENTS(openers); i++) {
        const ImgBinary *binary = img_loader_open(image->loader, openers[i]);
        if (binary && (binary->state != IMG_BINARY_SOUND || img_binary_names(binary, bare)))
            return TRUE;
    }
    return FALSE;
}

/* The caller owns the row. */
static json_t *find_row(const char *version)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = img_text_load(IMG_PROBE_HOME "/checks/cudnn.tsv", &error);
    g_autoptr(json_t) rows = text ? img_table_parse(text, "images/checks/cudnn.tsv", &error) : NULL;
    if (!rows)
        g_error("%s", error->message);
    json_t *last = NULL;
    img_json_each (rows, row) {
        if (img_version_compare(img_text_or(img_json_text(row, "cudnn"), "0"), version) <= 0)
            last = row;
    }
    return json_incref(last);
}

GPtrArray *img_cudnn_list_parts(const ImgImage *image, const ImgCudnn *cudnn)
{
    g_autoptr(json_t) row = find_row(cudnn->version);
    g_autoptr(GPtrArray) always = img_split(img_json_text(row, "libraries"), " ");
    g_autoptr(GPtrArray) if_named = img_split(img_json_text(row, "if_named"), " ");
    GPtrArray *names = g_ptr_array_new();
    img_foreach (const char *, part, always)
        img_add_once(names, img_format("libcudnn_%s.so.%s", part, cudnn->major));
    img_foreach (const char *, part, if_named) {
        const char *name = img_format("libcudnn_%s.so.%s", part, cudnn->major);
        if (img_cudnn_names(image, cudnn, name))
            img_add_once(names, name);
    }
    return names;
}

static void fail(ImgCudnn *cudnn, const char *found, const char *file, const char *later)
{
    img_say_failed(
        found, file, later,
        img_format("reinstall cuDNN %s, with cuBLAS and zlib, and keep one on the loader's "
                   "path",
                   cudnn->version));
    cudnn->whole = FALSE;
}

/* Whether an environment's own copy mixes with the system's is for checks/cudnn.c to say. */
static const char *find_part(const ImgImage *image, ImgCudnn *cudnn, const char *name)
{
    ImgLoaded opener = {img_loader_open(image->loader, cudnn->main), cudnn->main, NULL};
    const char *beside = img_format("%s/%s", cudnn->home, name);
    const char *path = cudnn->python ? NULL : img_loader_find(image->loader, name, &opener);
    if (!path && !img_path_exists(beside)) {
        fail(cudnn, img_format("%s is missing", name), beside,
             img_format("an abort at the first convolution: Could not load library %s", name));
        return NULL;
    }
    path = path ? path : beside;
    if (img_path_folder(img_path_real(path)) == cudnn->home &&
        img_toolkit_file_version(path) == img_toolkit_file_version(cudnn->main))
        return path;
    fail(cudnn,
         img_format("%s is loaded from %s, not from cuDNN %s in %s", name, img_path_real(path),
                    cudnn->version, cudnn->home),
         path, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH, or an undefined symbol");
    return NULL;
}

static const char *find_opened(const ImgScope *scope, const char *name, const char *opener)
{
    ImgLoaded loaded = {img_loader_open(scope->loader, opener), opener, NULL};
    const char *path = img_loader_find(scope->loader, name, &loaded);
    img_foreach (const char *, neighbour, path ? NULL : scope->neighbours) {
        if (img_path_name(neighbour) == name)
            return neighbour;
    }
    return path;
}

/* From cuDNN 9, cuBLASLt is opened at first use too. */
static void add_cublas(const ImgScope *scope, ImgCudnn *cudnn, const char *part)
{
    ImgSpan constants = img_loader_open(scope->loader, part)->constants;
    const char *start = "libcublasLt.so.";
    const guint8 *at =
        constants.bytes ? memmem(constants.bytes, constants.size, start, strlen(start)) : NULL;
    const char *name =
        at ? img_group("(.*\\.[0-9]+)", img_span_string(constants, at - constants.bytes), 0) : NULL;
    if (!name)
        return;
    const char *path = find_opened(scope, name, part);
    if (!path || !img_caller_add(cudnn->paths, scope, path, FALSE))
        fail(cudnn,
             img_format("%s opens %s, which %s", img_path_name(part), name,
                        path ? "cannot load" : "the loader does not find"),
             part, img_format("an abort at first use: Could not load library %s", name));
}

static void add_library(const ImgImage *image, ImgCudnn *cudnn, const char *path)
{
    ImgScope scope = img_image_scope(image, cudnn->python);
    g_autoptr(ImgLink) link = img_link_try(&scope, path);
    if (link->trouble) {
        fail(cudnn, img_format("%s %s", img_path_name(path), link->found), path,
             "an abort at cuDNN's first use");
        return;
    }
    if (cudnn->whole)
        add_cublas(&scope, cudnn, path);
    img_caller_add(cudnn->paths, &scope, path, FALSE);
}

static void ask_libraries(const ImgImage *image, ImgCudnn *cudnn)
{
    g_autoptr(ImgProcess) process =
        img_caller_run(image->loader, image->seconds, "cudnn", cudnn->paths);
    if (!process) {
        img_say_warned("cuDNN was read but not called, since the image is for another processor "
                       "than the probe",
                       cudnn->main, NULL, NULL);
        return;
    }
    const char *const *said = img_process_record(process, "cudnn");
    if (process->exit_code != 0 || !said) {
        fail(cudnn,
             img_format("cuDNN's libraries do not belong together: %s", img_process_error(process)),
             cudnn->home, "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH");
        return;
    }
    cudnn->version = g_intern_string(said[0]);
    cudnn->cuda = g_intern_string(said[1]);
}

static void check_fleet(const ImgCudnn *cudnn)
{
    /* A version that is known only in part may be any that starts so. */
    g_autoptr(json_t) first = find_row(cudnn->version),
                      last = find_row(img_format("%s.99", cudnn->version));
    guint oldest = img_number(img_json_text(first, "oldest_arch"));
    guint newest = img_number(img_text_or(img_json_text(last, "newest_arch"), "999"));
    g_autoptr(GPtrArray) fleet = img_fleet_read(), gpus = g_ptr_array_new();
    img_foreach (const ImgFleetMachine *, machine, fleet)
        img_add_once(gpus, GUINT_TO_POINTER(machine->gpu));
    img_foreach (void *, each, gpus) {
        guint gpu = GPOINTER_TO_UINT(each);
        if (gpu < oldest || gpu > newest)
            img_say_failed(
                img_format("cuDNN %s needs sm_%u or %s, and the fleet has sm_%u", cudnn->version,
                           gpu < oldest ? oldest : newest, gpu < oldest ? "newer" : "older", gpu),
                cudnn->main, "convolutions fail on those machines",
                "use another cuDNN, or list the machines that the image is for under `fleet:`");
    }
}

void img_cudnn_examine(const ImgImage *image, ImgCudnn *cudnn)
{
    cudnn->whole = TRUE;
    g_autoptr(GPtrArray) names = img_cudnn_list_parts(image, cudnn);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    img_foreach (const char *, name, names)
        img_add_once(parts, find_part(image, cudnn, name));
    img_foreach (const char *, part, cudnn->whole ? parts : NULL)
        add_library(image, cudnn, part);
    add_library(image, cudnn, cudnn->main);
    if (cudnn->whole)
        ask_libraries(image, cudnn);
    check_fleet(cudnn);
}

/* Only whatever installed it knows the fourth part of the version. */
const char *img_cudnn_whole_version(const ImgCudnn *cudnn)
{
    const char *records[] = {
        img_path_search(img_format("%s/../version.txt", cudnn->home), "(\\S+)"),
        img_group(".*/cudnn-(.*)", img_path_first(cudnn->home, "/../conda-meta/cudnn-*.json"), 0),
        img_path_search("/var/lib/dpkg/status",
                        "^Package: libcudnn[0-9].*\\n(?:.+\\n)*?Version: (.*)"),
        img_variable("NV_CUDNN_VERSION"),
        img_variable("CUDNN_VERSION"),
    };
    for (gsize i = 0; i < G_N_ELEMENTS(records); i++) {
        if (records[i] && g_str_has_prefix(records[i], img_format("%s.", cudnn->version)))
            return img_group("([0-9.]*).*", records[i], 0);
    }
    return cudnn->version;
}
