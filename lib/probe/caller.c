#include "probe/caller.h"

#include <unistd.h>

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
    const char *helper = img_format("%s/imgprobe-call", img_path_work());
    gssize size = (gssize)((guintptr)helper_end - (guintptr)helper_start);
    if (!img_path_exists(helper) &&
        !g_file_set_contents_full(helper, helper_start, size, G_FILE_SET_CONTENTS_NONE, 0755,
                                  &error))
        g_error("%s", error->message);
    if (!img_loader_program(loader) || img_loader_open(loader, helper)->state != IMG_BINARY_SOUND)
        return NULL;
    g_autoptr(GString) request = g_string_new(verb);
    img_foreach (const char *, argument, arguments)
        g_string_append_printf(request, "\n%s", argument);
    ImgProcess *process = img_process_new(seconds, img_loader_program(loader), helper, NULL);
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

GPtrArray *img_caller_list_copies(const ImgImage *image, const char *pattern,
                                  const char *companions, gboolean with_driver)
{
    GPtrArray *copies = img_array_new(g_ptr_array_unref);
    g_autoptr(GPtrArray) named = img_image_libraries_named(image, pattern);
    img_foreach (const char *, path, named) {
        const ImgPython *python = img_image_python_with(image, path);
        const char *offered = img_loader_find(image->loader, img_path_name(path), NULL);
        if (!python && img_path_real(offered) != img_path_real(path))
            continue;
        ImgScope scope = img_image_scope(image, python);
        g_autoptr(GPtrArray) paths = g_ptr_array_new();
        g_autoptr(GPtrArray) beside =
            python && companions ? img_path_glob(img_path_folder(path), companions) : NULL;
        img_foreach (const char *, each, beside)
            img_caller_add(paths, &scope, each, with_driver);
        /* One that cannot load is a finding of `libraries`. */
        if (img_caller_add(paths, &scope, path, with_driver))
            g_ptr_array_add(copies, g_steal_pointer(&paths));
    }
    return copies;
}
