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

static gboolean is_ours(const char *arch)
{
    struct utsname ours;
    uname(&ours);
    return !arch || img_text_is(arch, ours.machine);
}

/* NULL if there is none for that processor. */
static char *find_file(const char *arch)
{
    if (img_text_or(g_getenv("IMGCTL_PROBE"), NULL))
        return g_strdup(g_getenv("IMGCTL_PROBE"));
    static const char *const folders[] = {"..", "../../libexec/imgctl"};
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *name = g_strconcat(folders[i], "/imgprobe-", arch, NULL);
        g_autofree char *path = g_canonicalize_filename(name, program);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

GBytes *img_probe_for_processor(const char *arch, GError **error)
{
    if (is_ours(arch))
        return g_bytes_new_static(probe_start, (guintptr)probe_end - (guintptr)probe_start);
    g_autofree char *path = find_file(arch);
    if (!path)
        return img_fail_null(
            error, IMG_ERROR_UNAVAILABLE,
            "the checks are to run on %s, for which this program has no probe; name the "
            "imgprobe of this release's package for %s in IMGCTL_PROBE",
            arch, arch);
    char *bytes = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &bytes, &size, error)) {
        g_prefix_error(error, "IMGCTL_PROBE: ");
        return NULL;
    }
    return g_bytes_new_take(bytes, size);
}

GBytes *img_probe_for_engine(ImgEngine *engine, ImgTask *task, GError **error)
{
    const ImgEngineInfo *info = img_engine_info(engine, task, error);
    if (!info)
        return NULL;
    return img_probe_for_processor(img_probe_arch(info->architecture), error);
}

GBytes *img_probe_for_image(ImgEngine *engine, ImgTask *task, const char *arch, GError **error)
{
    g_autofree char *path = is_ours(arch) ? NULL : find_file(arch);
    if (path || is_ours(arch))
        return img_probe_for_processor(arch, error);
    return img_probe_for_engine(engine, task, error);
}
