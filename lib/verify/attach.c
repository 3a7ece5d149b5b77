#include "verify/attach.h"

#include "core/text.h"
#include "engine/fault.h"
#include "engine/images.h"
#include "recipe/context.h"

#include <glob.h>
#include <sys/stat.h>

#define EMPTY_IMAGE IMG_LOCAL "empty:1"
/* Where NVIDIA's images look for a mapped driver. */
#define DRIVER_FOLDER "/usr/local/nvidia/lib64"

/* Paths on this machine. $IMGCTL_HOST_ROOT is for when imgctl itself runs in a container. */
static const char *host_root(void)
{
    return img_text_or(g_getenv("IMGCTL_HOST_ROOT"), "");
}

static ImgList *host_paths(const char *pattern)
{
    const char *root = host_root();
    g_autofree char *whole = g_strconcat(root, pattern, NULL);
    ImgList *paths = img_list_new();
    glob_t found;
    if (glob(whole, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            if (!g_str_has_suffix(found.gl_pathv[i], "/"))
                img_list_add(paths, found.gl_pathv[i] + strlen(root));
        }
    }
    globfree(&found);
    return paths;
}

static ImgList *device_nodes(gboolean rocm)
{
    g_autoptr(ImgList) control = host_paths(rocm ? "/dev/kfd" : "/dev/nvidiactl");
    if (control->len == 0)
        return img_list_new();
    return host_paths(rocm ? "/dev/{kfd,dri/*}" : "/dev/nvidia{*,-caps/*}");
}

/* Of those @nodes that not everyone may use, as Debian's `render` has /dev/kfd. */
static ImgList *groups_of(const ImgList *nodes)
{
    ImgList *groups = img_list_new();
    img_list_each (nodes, node) {
        g_autofree char *path = g_strconcat(host_root(), node, NULL);
        struct stat about;
        if (stat(path, &about) != 0 || about.st_gid == 0 || about.st_mode & S_IWOTH)
            continue;
        g_autofree char *gid = g_strdup_printf("%u", about.st_gid);
        img_list_add_once(groups, gid);
    }
    return groups;
}

/* Only the driver's own files are mapped: they often share a folder with the host's libc. */
static ImgList *driver_binds(void)
{
    g_autoptr(ImgList) drivers = host_paths(
        "{" DRIVER_FOLDER
        ",/usr/lib/*-linux-gnu,/usr/lib64,/run/nvidia/driver/usr/lib/*-linux-gnu}/libcuda.so.1");
    const char *driver = img_at(drivers, 0);
    ImgList *binds = img_list_new();
    if (!driver)
        return binds;

    /* cuDNN 8.4 opens the driver by this name too. */
    img_list_addf(binds, "%s:" DRIVER_FOLDER "/libcuda.so:ro", driver);
    g_autofree char *folder = g_path_get_dirname(driver);
    /* Debian keeps some of them in a folder under that. */
    g_autofree char *pattern = g_strconcat(
        folder, "{,/nvidia/current}/lib{cuda,cudadebugger,nvcuvid,nvoptix,nvidia-*}.so.*", NULL);
    g_autoptr(ImgList) files = host_paths(pattern), names = img_list_new();
    img_list_each (files, file) {
        const char *name = strrchr(file, '/');
        if (!img_list_has(names, name) && !g_str_has_prefix(name, "/libnvidia-container"))
            img_list_addf(binds, "%s:" DRIVER_FOLDER "%s:ro", file, name);
        img_list_add(names, name);
    }
    return binds;
}

ImgGpuAccess *img_gpu_access_new_none(const char *why_not)
{
    return img_new(ImgGpuAccess, .why_not = g_strdup(why_not));
}

void img_gpu_access_free(ImgGpuAccess *access)
{
    g_free(access->why_not);
    img_array_free(access->devices.nodes);
    img_array_free(access->devices.binds);
    img_array_free(access->devices.groups);
    g_free(access->devices.driver);
    g_free(access->devices.device);
    img_map_free(access->environment);
    g_free(access);
}

static ImgGpuAccess *describe_devices(const ImgList *nodes, const ImgGpuChoice *choice)
{
    g_autoptr(ImgList) binds = choice->rocm ? img_list_new() : driver_binds();
    if (!choice->rocm && binds->len == 0)
        return img_gpu_access_new_none("the driver's libcuda.so.1 was not found");

    ImgGpuAccess *access = img_new(ImgGpuAccess, .route = IMG_ROUTE_DEVICES,
                                   .devices = {.nodes = img_list_copy(nodes),
                                               .binds = g_steal_pointer(&binds),
                                               .groups = groups_of(nodes)},
                                   .environment = img_map_new(), .library_path = DRIVER_FOLDER);
    img_map_set(access->environment, choice->rocm ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES",
                choice->device);
    /* In this order, an index means the GPU that it does to nvidia-smi. */
    img_map_set(access->environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    return access;
}

/* How @route would do it, or why it cannot. */
static ImgGpuAccess *describe_route(const ImgEngine *engine, ImgGpuRoute route,
                                    const ImgGpuChoice *choice)
{
    const ImgEngineAbout *about = img_engine_about(engine);
    g_autoptr(ImgList) nodes = device_nodes(choice->rocm);
    gboolean on_this_host = about->local && nodes->len > 0;
    if (route == IMG_ROUTE_DEVICES && !on_this_host)
        return img_gpu_access_new_none("the engine's machine shows no GPU device nodes");
    if (route == IMG_ROUTE_DEVICES)
        return describe_devices(nodes, choice);
    /* Podman passes over requests that it does not understand, in silence. */
    if (about->podman && (route == IMG_ROUTE_REQUEST || !on_this_host))
        return img_gpu_access_new_none("Podman would ignore it");
    if (route == IMG_ROUTE_REQUEST && choice->rocm)
        return img_gpu_access_new_none("it is for NVIDIA's GPUs");

    ImgGpuAccess *access = img_new(ImgGpuAccess, .route = route);
    access->devices.groups = on_this_host ? groups_of(nodes) : NULL;
    access->devices.driver = g_strdup(route == IMG_ROUTE_CDI ? "cdi" : "");
    if (route == IMG_ROUTE_CDI)
        access->devices.device = g_strconcat(choice->rocm ? "amd.com/gpu=" : "nvidia.com/gpu=",
                                             img_text_or(choice->device, "all"), NULL);
    else
        access->devices.device = g_strdup(choice->device);
    return access;
}

/* Starts a container of an image with no files. The engine attaches devices first, so a start that
 * fails only for want of the program shows that the way works. */
static gboolean try_route(ImgEngine *engine, ImgTask *task, const ImgGpuAccess *access,
                          const char *owner, GError **error)
{
    g_autoptr(ImgLocalImage) present = img_image_inspect(engine, task, EMPTY_IMAGE, NULL);
    if (!present && !img_image_make_empty(engine, task, EMPTY_IMAGE, error))
        return FALSE;

    g_autoptr(ImgList) command = img_list_of("/" IMG_NO_PROGRAM);
    g_autoptr(GError) cause = NULL;
    ImgContainer probe = {EMPTY_IMAGE, owner, command, .devices = &access->devices};
    if (img_container_run(engine, task, &probe, &cause) >= 0)
        return TRUE;
    if (img_fault_is(IMG_FAULT_PROGRAM_MISSING, cause->message))
        return TRUE;
    return img_pass_on(error, cause);
}

/* The driver makes that node when CUDA first runs, but not from inside a container. NVIDIA's hook
 * sees to it by itself. */
static const char *find_trouble(const ImgEngine *engine, const ImgGpuAccess *access)
{
    g_autoptr(ImgList) nodes = device_nodes(FALSE);
    if (!img_engine_about(engine)->local || nodes->len == 0 || access->route == IMG_ROUTE_REQUEST ||
        img_list_has(nodes, "/dev/nvidia-uvm"))
        return NULL;
    return "/dev/nvidia-uvm is missing: run `nvidia-modprobe -u -c=0` on that machine";
}

ImgGpuAccess *img_attach_find(ImgEngine *engine, ImgTask *task, const ImgGpuChoice *choice,
                              const char *owner, GError **error)
{
    static const ImgGpuRoute docker[] = {IMG_ROUTE_REQUEST, IMG_ROUTE_CDI, IMG_ROUTE_DEVICES};
    static const ImgGpuRoute podman[] = {IMG_ROUTE_DEVICES, IMG_ROUTE_CDI, IMG_ROUTE_REQUEST};
    const ImgGpuRoute *routes = img_engine_about(engine)->podman ? podman : docker;
    g_autoptr(ImgList) reasons = img_list_new();
    for (gsize i = 0; i < G_N_ELEMENTS(docker); i++) {
        if (choice->route != IMG_ROUTE_AUTO && choice->route != routes[i])
            continue;
        g_autoptr(ImgGpuAccess) access = describe_route(engine, routes[i], choice);
        g_autoptr(GError) cause = NULL;
        access->trouble = choice->rocm ? NULL : find_trouble(engine, access);
        if (!access->why_not && try_route(engine, task, access, owner, &cause))
            return g_steal_pointer(&access);
        if (cause && !img_error_is(cause, IMG_ERROR_FAILED) &&
            !img_error_is(cause, IMG_ERROR_NOT_FOUND))
            return img_pass_on_null(error, cause);
        img_list_addf(reasons, "%s: %s", IMG_GPU_ROUTES[routes[i]],
                      cause ? cause->message : access->why_not);
    }
    g_autofree char *why_not = img_list_join(reasons, "; ");
    return img_gpu_access_new_none(why_not);
}
