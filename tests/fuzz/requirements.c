#include "config/requested.h"
#include "fuzz.h"

void fuzz(const char *text, gsize size)
{
    if (!g_utf8_validate_len(text, size, NULL))
        return;
    ImgWorkspace nowhere = {.root = "/nonexistent"};
    g_auto(ImgRequested) requested = {0};
    g_autoptr(ImgList) lines = img_list_of(text);
    g_autoptr(GError) error = NULL;
    g_assert_true(img_requested_read(&nowhere, &(ImgEntry){.pip = lines}, &requested, &error) ==
                  !error);
}
