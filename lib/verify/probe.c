#include "verify/probe.h"

#include "core/text.h"

#include <sys/utsname.h>

__asm__(".pushsection .rodata\n"
        "probe_start: .incbin \"" IMG_PROBE_FILE "\"\n"
        "probe_end:\n"
        ".popsection");
extern const char probe_start[] __attribute__((visibility("hidden")));
extern const char probe_end[] __attribute__((visibility("hidden")));

const char *img_probe_arch(const char *name)
{
    if (img_text_is(name, "amd64"))
        return "x86_64";
    return img_text_is(name, "arm64") ? "aarch64" : name;
}

const char *img_probe_hash(void)
{
    return IMG_PROBE_HASH;
}

GBytes *img_probe_for_engine(ImgEngine *engine, ImgTask *task, GError **error)
{
    const ImgEngineInfo *info = img_engine_info(engine, task, error);
    if (!info)
        return NULL;
    struct utsname ours;
    uname(&ours);
    const char *theirs = img_probe_arch(info->architecture);
    if (!theirs || img_text_is(theirs, ours.machine))
        return g_bytes_new_static(probe_start, (guintptr)probe_end - (guintptr)probe_start);
    const char *path = img_text_or(g_getenv("IMGCTL_PROBE"), NULL);
    if (!path)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the engine runs on %s, and this program's probe on %s; name the "
                             "imgprobe of this release's package for %s in IMGCTL_PROBE",
                             theirs, ours.machine, theirs);
    char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, error)) {
        g_prefix_error(error, "IMGCTL_PROBE: ");
        return NULL;
    }
    return g_bytes_new_take(bytes, size);
}
