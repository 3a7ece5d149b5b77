#include "fuzz.h"

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_autofree char *text = g_malloc0(size + 1);
    memcpy(text, data, size);
    fuzz(text, size);
    return 0;
}

const ImgWorkspace *fuzz_workspace(void)
{
    static ImgWorkspace *workspace;
    if (!workspace)
        workspace = img_workspace_open_edited(
            NULL,
            "{registry: a.example/b, aliases: {py3: py3.6, rocm-n: rocm6.4}, labels: [asan],"
            " fleet: [{name: a, arch: sm_90, driver: '535.1'}]}",
            NULL);
    return workspace;
}
