#include "probe/caller.h"

#include <unistd.h>

#define HELPER IMG_PROBE_HOME "/work/imgprobe-call"

__asm__(".pushsection .rodata\n"
        "helper_start: .incbin \"" IMG_HELPER_FILE "\"\n"
        "helper_end:\n"
        ".popsection");
extern const char helper_start[] __attribute__((visibility("hidden")));
extern const char helper_end[] __attribute__((visibility("hidden")));

ImgProcess *img_caller_run(ImgLoader *loader, int seconds, const char *verb,
                           const GPtrArray *arguments)
{
    g_autoptr(GError) error = NULL;
    gssize size = (gssize)((guintptr)helper_end - (guintptr)helper_start);
    if (!img_path_exists(HELPER) &&
        !g_file_set_contents_full(HELPER, helper_start, size, G_FILE_SET_CONTENTS_NONE, 0755,
                                  &error))
        g_error("%s", error->message);
    if (!img_loader_program(loader) || img_loader_open(loader, HELPER)->state != IMG_BINARY_SOUND)
        return NULL;
    g_autoptr(GString) request = g_string_new(verb);
    img_foreach (const char *, argument, arguments)
        g_string_append_printf(request, "\n%s", argument);
    ImgProcess *process = img_process_new(seconds, img_loader_program(loader), HELPER, NULL);
    img_process_set(process, "IMGCTL_CALL", request->str);
    img_process_finish(process);
    return process;
}

gboolean img_caller_add(GPtrArray *paths, const ImgScope *scope, const char *library,
                        gboolean with_driver)
{
    g_autoptr(ImgLink) link = img_link_try(scope, library);
    if (link->trouble || (link->of_driver->len > 0 && !with_driver))
        return FALSE;
    /* They were taken breadth first, so the last needs none of the others. */
    for (guint i = link->borrowed->len; i-- > 0;)
        img_add_once(paths, link->borrowed->pdata[i]);
    img_add_once(paths, library);
    return TRUE;
}
