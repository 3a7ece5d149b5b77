/* GPU work that needs no compiler in the image. */
#include "probe/caller.h"
#include "probe/checks/checks.h"
#include "probe/cudnn.h"
#include "probe/toolkit.h"

enum { DEVICE_LIMIT_S = 120 };

gboolean img_check_is_host_status(const char *status)
{
    /* No memory; the driver is old, or the call needs a newer; busy; no device; ECC; fabric;
     * unknown. */
    return img_text_matches("2|35|36|46|100|214|802|999", status);
}

static const char *field(const ImgProcess *process, const char *kind)
{
    const char *const *record = process ? img_process_record(process, kind) : NULL;
    return record ? g_intern_string(record[0]) : NULL;
}

static void explain_no_gpu(const ImgProcess *process)
{
    const char *status = field(process, "cuda"),
               *library = img_path_real(field(process, "libcuda"));
    if (img_text_is(status, "34") || img_text_has("/stubs/", library))
        img_say_failed("CUDA loaded a stub in place of the driver", library,
                       "error 34: CUDA driver is a stub library",
                       "take the stubs folder off the loader's path");
    else if (img_text_is(status, "804") ||
             (img_text_is(status, "803") && img_text_has("/compat/", library)))
        img_say_failed(
            img_format("the image's compat driver does not suit this host (error %s)", status),
            library, img_format("error %s from cuInit", status),
            "take the compat folder off the loader's path, or use a CUDA that the host's driver "
            "supports");
    else
        img_say_host("the driver cannot be used (%s%s%s)",
                     process ? img_process_error(process)
                             : "the image has no loader for this processor",
                     library ? ", in " : "", img_text_or(library, ""));
}

const char *img_check_find_gpu(ImgLoader *loader)
{
    g_autoptr(ImgProcess) process = img_caller_run(loader, DEVICE_LIMIT_S, "device", NULL);
    const char *const *device = process ? img_process_record(process, "device") : NULL;
    if (!device) {
        explain_no_gpu(process);
        return NULL;
    }
    const char *release = img_path_search("/sys/module/nvidia/version", "(\\S+)");
    img_say("fact", "gpu", device[0], NULL);
    img_say("fact", "arch", img_format("sm_%s", device[1]), NULL);
    img_say("fact", "driver",
            img_format("%s%sfor CUDA %s", img_text_or(release, ""), release ? " " : "", device[2]),
            NULL);
    img_say("fact", "driver-cuda", device[2], NULL);
    img_say("fact", "libcuda", img_text_or(field(process, "libcuda"), ""), NULL);
    return g_intern_string(device[1]);
}

static gboolean report(const ImgProcess *process, const char *file, const char *later,
                       const char *fix)
{
    img_process_relay(process, FALSE);
    if (process->exit_code == 0)
        return TRUE;
    img_say_output(process->output->str);
    if (img_check_is_host_status(field(process, "cuda")))
        img_say_host("%s", img_process_error(process));
    else
        img_say_failed(img_process_error(process), file, later, fix);
    return FALSE;
}

/* The driver can run a kernel and still be too old for every run-time that the image has. */
static gboolean start_runtime(const ImgImage *image)
{
    g_autoptr(GPtrArray) copies = img_image_libraries_named(image, "libcudart\\.so\\.[0-9.]+");
    img_foreach (const char *, path, copies) {
        g_autoptr(GPtrArray) one = img_split(path, "\n");
        g_autoptr(ImgProcess) process =
            img_caller_run(image->loader, image->seconds, "runtime", one);
        if (process->exit_code == 0 || path_index + 1 == copies->len)
            return report(process, path, "CUDA programs fail at start",
                          "use a CUDA that this driver supports");
    }
    return TRUE;
}

static void run_kernel(const ImgImage *image, GPtrArray *done)
{
    g_autoptr(GPtrArray) nonce = img_split(img_variable("NONCE"), " ");
    g_autoptr(ImgProcess) process = img_caller_run(image->loader, image->seconds, "kernel", nonce);
    /* Nothing of the image's has a part in this but its C library, and a compat driver if it has
     * one. */
    if (process->exit_code != 0 &&
        !img_image_is_stand_in(img_text_or(field(process, "libcuda"), "")))
        img_say_host("%s", img_process_error(process));
    else if (report(process, field(process, "libcuda"), "kernels fail",
                    "install a whole compat driver") &&
             start_runtime(image))
        img_add_once(done, "a kernel");
}

static void convolve(const ImgImage *image, const char *main, GPtrArray *done)
{
    g_autoptr(ImgCudnn) cudnn = img_cudnn_new(image, main);
    img_cudnn_examine(image, cudnn);
    if (!cudnn->whole)
        return;
    g_autoptr(ImgProcess) process =
        img_caller_run(image->loader, image->seconds, "convolve", cudnn->paths);
    if (report(process, main, "training fails, or gives wrong numbers",
               "install a whole cuDNN that supports this GPU"))
        img_add_once(done, img_format("the convolutions of cuDNN %s", cudnn->version));
}

void img_check_gpu_runtime(ImgImage *image)
{
    if (!img_check_find_gpu(image->loader))
        return;
    g_autoptr(GPtrArray) mains = img_cudnn_find_private(image), done = g_ptr_array_new();
    if (!img_toolkit_nvcc())
        run_kernel(image, done);
    /* With nvcc and cuDNN's header, `gpu-cudnn` uses the system's as a build would. */
    if (!img_toolkit_nvcc() || !img_cudnn_find_headers(image))
        img_add_once(mains, img_cudnn_find_system(image));
    img_foreach (const char *, main, mains)
        convolve(image, main, done);
    if (done->len > 0)
        img_say_passed("%s gave the right numbers", img_list_words(done, 4));
    else
        img_say_skipped("what nvcc builds does this work");
}
