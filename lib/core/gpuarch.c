#include "core/gpuarch.h"

static gboolean is_tegra(guint arch)
{
    static const guint tegras[] = {32, 53, 62, 72, 87, 88, 101, 110};
    for (gsize i = 0; i < G_N_ELEMENTS(tegras); i++) {
        if (tegras[i] == arch)
            return TRUE;
    }
    return FALSE;
}

gboolean img_gpuarch_runs_on(ImgGpuArch code, guint gpu)
{
    if (code.arch == gpu)
        return TRUE;
    if (code.arch > gpu || code.suffix == 'a')
        return FALSE;
    if (code.ptx && !code.suffix)
        return TRUE;
    return code.arch / 10 == gpu / 10 && !is_tegra(code.arch);
}
