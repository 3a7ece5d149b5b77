#include "verify/attach.h"

#include "core/text.h"
#include "engine/container.h"
#include "engine/fault.h"
#include "engine/images.h"
#include "recipe/context.h"

#include <glob.h>

#define EMPTY_IMAGE IMG_LOCAL "empty:1"
#define DRIVER_FOLDER                                                                              \
    "/usr/local/nvidia/lib64" /* Where NVIDIA's images look for a mapped driver. */

/* Paths on this machine. $IMGCTL_HOST_ROOT is for when imgctl itself runs in a container. */
static json_t *host_paths(const char *pattern)
{
    const char *root = img_text_or(g_getenv("IMGCTL_HOST_ROOT"), "");
    g_autofree char *whole = g_strconcat(root, pattern, NULL);
    json_t *paths = json_array();
    glob_t found;
    if (glob(whole, GLOB_BRACE | GLOB_MARK, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            if (!g_str_has_suffix(found.gl_pathv[i], "/"))
                img_json_add(paths, found.gl_pathv[i] + strlen(root));
        }
    }
    globfree(&found);
    return paths;
}

static json_t *device_nodes(gboolean rocm)
{
    g_autoptr(json_t) control = host_paths(rocm ? "/dev/kfd" : "/dev/nvidiactl");
    g_autoptr(json_t) paths = json_array_size(control)
                                  ? host_paths(rocm ? "/dev/{kfd,dri/*}" : "/dev/nvidia{*,-caps/*}")
                                  : NULL;
    json_t *devices = json_array();
    img_json_each (paths, path)
        json_array_append_new(devices,
                              json_pack("{sO sO ss}", "PathOnHost", path, "PathInContainer", path,
                                        "CgroupPermissions", "rwm"));
    return devices;
}

/* Only the driver's own files are mapped: they often share a folder with the host's libc. */
static json_t *driver_files(void)
{
    g_autoptr(json_t) drivers = host_paths(
        "{" DRIVER_FOLDER
        ",/usr/lib/*-linux-gnu,/usr/lib64,/run/nvidia/driver/usr/lib/*-linux-gnu}/libcuda.so.1");
    json_t *binds = json_array();
    if (json_array_size(drivers) == 0)
        return binds;
    /* cuDNN 8.4 opens the driver by this name too. */
    json_array_append_new(binds, json_sprintf("%s:" DRIVER_FOLDER "/libcuda.so:ro",
                                              json_string_value(json_array_get(drivers, 0))));
    g_autofree char *folder = g_path_get_dirname(json_string_value(json_array_get(drivers, 0)));
    g_autofree char *pattern = g_strconcat(
        folder, "/lib{cuda,nvidia-{ml,nvvm*,ptxjitcompiler,fatbinaryloader,gpucomp}}.so.*", NULL);
    g_autoptr(json_t) files = host_paths(pattern);
    img_json_each (files, file)
        json_array_append_new(binds,
                              json_sprintf("%s:" DRIVER_FOLDER "%s:ro", json_string_value(file),
                                           strrchr(json_string_value(file), '/')));
    return binds;
}

/* The way by @route, or NULL and why not. */
static json_t *describe_route(const ImgEngine *engine, const char *route,
                              const ImgGpuChoice *choice, const char **why_not)
{
    gboolean rocm = choice->rocm;
    const json_t *about = img_engine_about(engine);
    g_autoptr(json_t) devices = device_nodes(rocm);
    gboolean on_this_host = img_json_flag(about, "local") && json_array_size(devices) > 0;
    if (img_text_is(route, "devices")) {
        g_autoptr(json_t) binds = rocm ? json_array() : driver_files();
        *why_not = on_this_host ? "the driver's libcuda.so.1 was not found"
                                : "the engine's machine shows no GPU device nodes";
        if (!on_this_host || (!rocm && json_array_size(binds) == 0))
            return NULL;
        /* In this order, an index means the GPU that it does to nvidia-smi. */
        return json_pack("{s{sO sO} s{ss* ss} ss}", "host_config", "Devices", devices, "Binds",
                         binds, "environment",
                         rocm ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES", choice->device,
                         "CUDA_DEVICE_ORDER", "PCI_BUS_ID", "library_path", DRIVER_FOLDER);
    }
    /* Podman passes over requests that it does not understand, in silence. */
    if (img_json_flag(about, "podman") && (img_text_is(route, "request") || !on_this_host)) {
        *why_not = "Podman would ignore it";
        return NULL;
    }
    if (img_text_is(route, "cdi"))
        return json_pack(
            "{s{s[{ss s[s+]}]}}", "host_config", "DeviceRequests", "Driver", "cdi", "DeviceIDs",
            rocm ? "amd.com/gpu=" : "nvidia.com/gpu=", img_text_or(choice->device, "all"));
    *why_not = "it is for NVIDIA's GPUs";
    if (rocm)
        return NULL;
    /* The engine refuses a request that has both a count and ids. */
    return json_pack("{s{s[{ss so s[[s]]}]}}", "host_config", "DeviceRequests", "Driver", "",
                     choice->device ? "DeviceIDs" : "Count",
                     choice->device ? json_pack("[s]", choice->device) : json_integer(-1),
                     "Capabilities", "gpu");
}

/* Starts a container of an image with no files. The engine attaches devices first, so a start that
 * fails only for want of the program shows that the way works. */
static gboolean try_route(ImgEngine *engine, ImgTask *task, const json_t *way, const char *owner,
                          GError **error)
{
    g_autoptr(json_t) present = img_image_inspect(engine, task, EMPTY_IMAGE, NULL);
    if (!present && !img_image_make_empty(engine, task, EMPTY_IMAGE, error))
        return FALSE;
    g_autoptr(json_t) command = json_pack("[s]", "/" IMG_NO_PROGRAM);
    g_autoptr(GError) cause = NULL;
    ImgContainer probe = {EMPTY_IMAGE, owner, command,
                          .host_config = json_object_get(way, "host_config")};
    if (img_container_run(engine, task, &probe, &cause) >= 0 ||
        img_fault_is(IMG_FAULT_PROGRAM_MISSING, cause->message))
        return TRUE;
    return img_pass_on(error, cause);
}

json_t *img_attach_find(ImgEngine *engine, ImgTask *task, const ImgGpuChoice *choice,
                        const char *owner, GError **error)
{
    const char *route = choice->route;
    g_autoptr(json_t) routes = img_json_flag(img_engine_about(engine), "podman")
                                   ? json_pack("[sss]", "devices", "cdi", "request")
                                   : json_pack("[sss]", "request", "cdi", "devices");
    g_autoptr(GString) reasons = g_string_new(NULL);
    img_json_each (routes, each) {
        const char *name = json_string_value(each), *why_not = NULL;
        if (route && !img_text_is(route, "auto") && !img_text_is(route, name))
            continue;
        g_autoptr(json_t) way = describe_route(engine, name, choice, &why_not);
        g_autoptr(GError) cause = NULL;
        if (way && try_route(engine, task, way, owner, &cause)) {
            img_json_set(way, "route", name);
            return g_steal_pointer(&way);
        }
        if (cause && !img_error_is(cause, IMG_ERROR_FAILED) &&
            !img_error_is(cause, IMG_ERROR_NOT_FOUND))
            return img_pass_on_null(error, cause);
        g_string_append_printf(reasons, "%s%s: %s", reasons->len ? "; " : "", name,
                               cause ? cause->message : why_not);
    }
    return json_pack("{so}", "why_not", img_json_string(reasons->str));
}
