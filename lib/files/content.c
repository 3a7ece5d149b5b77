#include "files/content.h"

#include "files/disk.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

struct ImgContent {
    const char *path;
    const char *expected; /* NULL while the id is being worked out. */
    int fd;
    gint64 size, left;
    EVP_MD_CTX *hasher;
    GString *id; /* Set once all is read. */
};

static gboolean fail_changed(const ImgContent *content, GError **error)
{
    return img_fail(error, IMG_ERROR_INVALID, "%s has changed since this run began; run it again",
                    content->path);
}

static gboolean finish(ImgContent *content, GError **error)
{
    guint8 hash[EVP_MAX_MD_SIZE];
    guint size = 0;
    EVP_DigestFinal_ex(content->hasher, hash, &size);
    for (guint i = 0; i < size; i++)
        g_string_append_printf(content->id, "%02x", hash[i]);
    if (content->expected && strcmp(content->id->str, content->expected) != 0)
        return fail_changed(content, error);
    return TRUE;
}

ImgContent *img_content_open(const char *path, const char *id, GError **error)
{
    g_autoptr(ImgContent) content =
        img_new(ImgContent, path, id, .hasher = EVP_MD_CTX_new(), .id = g_string_new(NULL));
    content->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* It may be a pipe by now. */
    struct stat status;
    if (content->fd < 0 || fstat(content->fd, &status) != 0) {
        img_disk_fail(error, "read", path);
        return NULL;
    }
    content->size = content->left = status.st_size;
    g_autofree char *heading = g_strdup_printf("blob %" G_GINT64_FORMAT, content->size);
    EVP_DigestInit_ex(content->hasher, EVP_sha1(), NULL);
    EVP_DigestUpdate(content->hasher, heading, strlen(heading) + 1);
    if (content->size == 0 && !finish(content, error))
        return NULL;
    return g_steal_pointer(&content);
}

gint64 img_content_size(const ImgContent *content)
{
    return content->size;
}

static gssize read_checked(void *source, void *buffer, gsize size, GError **error)
{
    ImgContent *content = source;
    if (content->left == 0)
        return 0;
    gssize count = read(content->fd, buffer, MIN((gint64)size, content->left));
    if (count < 0)
        img_disk_fail(error, "read", content->path);
    if (count == 0)
        fail_changed(content, error);
    if (count <= 0)
        return -1;
    EVP_DigestUpdate(content->hasher, buffer, count);
    content->left -= count;
    if (content->left == 0 && !finish(content, error))
        return -1;
    return count;
}

ImgStream img_content_stream(ImgContent *content)
{
    return (ImgStream){read_checked, content};
}

char *img_content_id(const char *path, GError **error)
{
    g_autoptr(ImgContent) content = img_content_open(path, NULL, error);
    if (!content)
        return NULL;
    char buffer[1 << 16];
    while (content->left > 0) {
        if (read_checked(content, buffer, sizeof buffer, error) < 0)
            return NULL;
    }
    return g_strdup(content->id->str);
}

char *img_content_id_of_text(const char *text)
{
    g_autoptr(GString) blob = g_string_new(NULL);
    g_string_printf(blob, "blob %zu", strlen(text));
    g_string_append_c(blob, '\0');
    g_string_append(blob, text);
    return g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)blob->str, blob->len);
}

void img_content_free(ImgContent *content)
{
    if (!content)
        return;
    if (content->fd >= 0)
        close(content->fd);
    EVP_MD_CTX_free(content->hasher);
    g_string_free(content->id, TRUE);
    g_free(content);
}
