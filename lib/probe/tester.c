#include "probe/tester.h"

#include "probe/caller.h"
#include "probe/say.h"

enum { DEVICE_LIMIT_S = 120, ENOUGH_MIB = 2048 };

gboolean img_tester_is_host_status(const char *status)
{
    /* No memory; the driver is old, or the call needs a newer; busy; no device; ECC; fabric;
     * unknown. */
    return img_text_matches("2|35|36|46|100|214|802|999", status);
}

void img_tester_keep_nccl_local(void)
{
    static const char *const settings[][2] = {
        {"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_SOCKET_FAMILY", "AF_INET"}, {"NCCL_NET", "Socket"},
        {"NCCL_NET_PLUGIN", "none"},  {"NCCL_IB_DISABLE", "1"},          {"NCCL_DEBUG", "WARN"}};
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++)
        g_setenv(settings[i][0], settings[i][1], TRUE);
}

/* NVIDIA's toolkit puts an image's compat driver in front by itself, through the loader's cache. */
static gboolean is_images_choice(const char *library)
{
    g_autoptr(GPtrArray) folders = img_split(img_variable("LD_LIBRARY_PATH"), ":");
    img_foreach (const char *, folder, folders) {
        if (img_path_real(img_format("%s/libcuda.so.1", folder)) == library)
            return img_image_is_stand_in(library);
    }
    return FALSE;
}

static const char *suggest_remedy(void)
{
    if (!img_path_exists("/dev/nvidiactl"))
        return img_variable("NVIDIA_VISIBLE_DEVICES")
                   ? ""
                   : "; some runtimes give no GPU unless the image sets NVIDIA_VISIBLE_DEVICES";
    if (!img_path_exists("/dev/nvidia-uvm"))
        return "; /dev/nvidia-uvm is missing: run `nvidia-modprobe -u -c=0` on that machine";
    return "";
}

static void explain_no_gpu(const ImgProcess *process)
{
    const char *status = img_process_field(process, "cuda"),
               *library = img_path_real(img_process_field(process, "libcuda"));
    if (img_text_is(status, "34") || img_text_has("/stubs/", library))
        img_say_failed("CUDA loaded a stub in place of the driver", library,
                       "error 34: CUDA driver is a stub library",
                       "take the stubs folder off the loader's path");
    else if (img_text_matches("803|804", status) && library && is_images_choice(library))
        img_say_failed(
            img_format("the image's compat driver does not suit this host (error %s)", status),
            library, img_format("error %s from cuInit", status),
            "take the compat folder off the loader's path, or use a CUDA that the host's driver "
            "supports");
    else if (img_text_is(status, "804"))
        img_say("unsuited",
                "its driver is older than the image's CUDA, so its runtime chose a compat driver, "
                "which this GPU does not take (error 804)",
                NULL);
    else
        img_say_host("the driver cannot be used (%s%s%s)%s",
                     process ? img_process_error(process)
                             : "the image has no loader for this processor",
                     library ? ", in " : "", img_text_or(library, ""), suggest_remedy());
}

/* That of the kernel's module. A compat driver has a later one in its file's name. */
static const char *find_release(const char *library)
{
    const char *release = img_path_search("/sys/module/nvidia/version", "([0-9.]+)");
    if (!release)
        release = img_path_search("/proc/driver/nvidia/version", "^NVRM.*? ([0-9]{3}\\.[0-9.]+) ");
    if (!release && library && !img_image_is_stand_in(library))
        release = img_group(".*\\.so\\.([0-9]{3}\\.[0-9.]+)", library, 0);
    return release;
}

const ImgTester *img_tester_find_gpu(ImgLoader *loader)
{
    g_autoptr(ImgProcess) process = img_caller_run(loader, DEVICE_LIMIT_S, "device", NULL);
    const char *const *device = process ? img_process_record(process, "device") : NULL;
    const char *library = img_process_field(process, "libcuda"),
               *release = find_release(img_path_real(library));
    if (release)
        img_say("fact", "driver-release", release, NULL);
    if (!device) {
        explain_no_gpu(process);
        return NULL;
    }
    img_say("fact", "gpu", device[0], NULL);
    img_say("fact", "arch", img_format("sm_%s", device[1]), NULL);
    img_say("fact", "driver-cuda", device[2], NULL);
    img_say("fact", "libcuda", img_text_or(library, ""), NULL);
    return img_new(ImgTester, g_intern_string(device[1]), g_intern_string(device[2]));
}

/* Nothing of the image's has a part in this but its C library, and a compat driver if it has one.
 */
void img_tester_measure(ImgLoader *loader)
{
    g_autoptr(ImgProcess) process = img_caller_run(loader, DEVICE_LIMIT_S, "memory", NULL);
    const char *const *memory = img_process_record(process, "memory");
    const char *library = img_path_real(img_process_field(process, "libcuda"));
    if (img_tester_is_host_status(img_process_field(process, "cuda")))
        img_say_host("the GPU is full or in use (%s)", img_process_error(process));
    else if (img_process_field(process, "cuda") && !(library && is_images_choice(library)))
        img_say_host("no program can use the GPU (%s)", img_process_error(process));
    else if (memory && img_number(memory[0]) < MIN(ENOUGH_MIB, img_number(memory[1]) / 2))
        img_say("fact", "crowded", img_format("%s of %s MiB", memory[0], memory[1]), NULL);
}

void img_tester_describe(ImgLoader *loader)
{
    if (!img_tester_find_gpu(loader))
        return;
    img_tester_measure(loader);
    img_say_passed("there is a GPU");
}
