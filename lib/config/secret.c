#include "config/secret.h"

#include "core/text.h"

#include <sys/stat.h>

enum { SIZE_LIMIT = 500 << 10 }; /* BuildKit's. */

char *img_secret_path(const ImgSecret *secret, const char *home)
{
    if (!secret->file)
        return NULL;
    if (g_str_has_prefix(secret->file, "~/"))
        return g_build_filename(g_get_home_dir(), secret->file + 1, NULL);
    return g_canonicalize_filename(secret->file, home);
}

GBytes *img_secret_read(const ImgSecret *secret, const char *home, GError **error)
{
    if (secret->env) {
        const char *value = img_text_or(g_getenv(secret->env), NULL);
        if (!value)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "the variable %s is not set (work that is handed to imgd has "
                                 "imgd's variables; --local keeps it here)",
                                 secret->env);
        return g_bytes_new(value, strlen(value));
    }

    g_autofree char *path = img_secret_path(secret, home);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > SIZE_LIMIT)
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is past the limit of 500 KiB", path);
    char *content = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &content, &size, error))
        return NULL;
    return g_bytes_new_take(content, size);
}
