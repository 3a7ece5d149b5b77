#include "probe/choice.h"

#include "probe/toolkit.h"

#define MEMBER "(.*/[^/]*[_-]cu(?:da)?)([12][0-9])([0-9]?)([^0-9/][^/]*)"

/* A variable of the package's own comes first. Then it asks torch, and without that the toolkit. */
static const char *find_cuda(const ImgPython *python)
{
    g_auto(GStrv) variables = g_get_environ();
    for (char **variable = variables; *variable; variable++) {
        g_auto(GStrv) parts = img_text_capture("\\w+_CUDA_VERSION=([12][0-9])([0-9])", *variable);
        if (parts)
            return img_format("%s.%s", parts[0], parts[1]);
    }
    img_foreach (const char *, site, python->sites) {
        const char *versions = img_path_first(site, "/torch/version.py");
        if (versions)
            return img_path_search(versions, "^cuda\\b[^=\\n]*= *['\"]([0-9]+\\.[0-9]+)");
    }
    return img_toolkit_release();
}

static const char *find_nearest(const char *start, guint minor, const char *end)
{
    enum { MINORS = 10 };
    for (guint i = 0; i < MINORS; i++) {
        const char *path = img_format("%s%u%s", start, i <= minor ? minor - i : i, end);
        if (img_path_exists(path))
            return path;
    }
    return NULL;
}

ImgChoice img_choice_find(const ImgImage *image, const char *path)
{
    g_auto(GStrv) parts = strstr(path, "cu") ? img_text_capture(MEMBER, path) : NULL;
    const ImgPython *python = parts ? img_image_python_of(image, path) : NULL;
    const char *cuda = python ? find_cuda(python) : NULL;
    if (!cuda)
        return (ImgChoice){0};
    const char *start = img_format("%s%u", parts[0], img_number(cuda));
    if (*parts[2]) {
        guint minor = img_number(img_group("[0-9]+\\.([0-9]+).*", cuda, 0));
        return (ImgChoice){cuda, img_format("%s%u%s", start, minor, parts[3]),
                           find_nearest(start, minor, parts[3])};
    }
    /* A file that is named for a major version alone may come with that CUDA's own libraries. */
    const char *wanted = img_format("%s%s", start, parts[3]);
    return img_path_exists(wanted) ? (ImgChoice){cuda, wanted, wanted} : (ImgChoice){0};
}

gboolean img_choice_passes_over(const ImgImage *image, const char *path)
{
    ImgChoice choice = img_choice_find(image, path);
    return choice.cuda && choice.chosen != path;
}
