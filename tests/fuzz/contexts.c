#include "fuzz.h"
#include "recipe/dockerfile.h"
#include "recipe/ignore.h"

static char *keep(const char *reference, G_GNUC_UNUSED void *data, G_GNUC_UNUSED GError **error)
{
    return g_strdup(reference);
}

/* As a .dockerignore, and as a Dockerfile. */
void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgIgnore) ignore = img_ignore_parse(text, "file", NULL);
    if (ignore)
        img_ignore_filter("src/a/b.c", ignore);
    g_free(img_dockerfile_rewrite_images(text, NULL, keep, NULL, NULL));
}
