#include "probe/program.h"

#include "probe/capability.h"

enum { INTERPRETER_LIMIT = 4 };

static ImgObstacle obstacle(const char *path, const char *why, const char *later)
{
    return (ImgObstacle){path, img_format("%s %s", img_path_name(path), why), later,
                         "install what it needs, or a build of it for this image", FALSE};
}

static ImgObstacle load_binary(const ImgImage *image, const char *path, gboolean path_may_change)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    if (binary->interpreter && !img_path_exists(binary->interpreter))
        return obstacle(path,
                        img_format("needs the loader %s, which is missing", binary->interpreter),
                        "no such file or directory");
    ImgScope scope = img_image_scope(image, NULL);
    scope.neighbours = path_may_change ? image->tree->libraries : NULL;
    g_autoptr(ImgLink) link = img_link_try(&scope, binary->path);
    if (link->trouble)
        return obstacle(path, link->found, link->later);
    img_foreach (const char *, name, link->of_driver) {
        const char *capability = img_capability_lacking(image->roles, name);
        if (!capability)
            continue;
        ImgObstacle found =
            obstacle(path, img_format("needs %s, which NVIDIA's runtime leaves out", name),
                     img_format("%s: cannot open shared object file", name));
        found.fix = img_capability_fix(capability);
        return found;
    }
    return (ImgObstacle){0};
}

ImgObstacle img_program_load(const ImgImage *image, const char *path, gboolean path_may_change)
{
    for (int depth = 0; depth < INTERPRETER_LIMIT; depth++) {
        const ImgBinary *binary = img_loader_open(image->loader, path);
        if (!binary || binary->state == IMG_BINARY_UNREADABLE)
            break; /* A program can be run without being read. */
        if (binary->state != IMG_BINARY_NOT_ELF)
            return load_binary(image, path, path_may_change && depth == 0);
        const char *line = img_path_search(path, "\\A#![ \\t]*([^\\n]*)");
        const char *named = img_group("(?:\\S*/env[ \\t]+(?:-\\S+[ \\t]+)*)?([^ \\t]+).*", line, 0);
        if (!named)
            break;
        if (g_str_has_suffix(named, "\r"))
            return obstacle(path, "has Windows line ends", "no such file or directory");
        const char *interpreter = img_path_program(named);
        if (!interpreter)
            return obstacle(path, img_format("needs %s, which cannot be run", named),
                            "no such file or directory");
        path = interpreter;
    }
    return (ImgObstacle){0};
}
