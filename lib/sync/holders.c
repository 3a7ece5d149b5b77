#include "sync/holders.h"

#include "core/canonical.h"
#include "files/disk.h"
#include "oci/ref.h"

enum { NAME_LENGTH = 32 };

/* Each is a link, which takes no block of the disk and is never half written. */
static char *hint_path(const char *host, const char *digest)
{
    g_autofree char *name = img_canonical_hash(NAME_LENGTH, "[%s,%s]", host, digest);
    return g_build_filename(g_get_user_cache_dir(), "imgctl", "holders-v1", name, NULL);
}

char *img_holders_find(const char *repository, const char *digest)
{
    g_autofree char *host = img_ref_host(repository);
    g_autofree char *path = hint_path(host, digest);
    g_autofree char *holder = g_file_read_link(path, NULL);
    return holder ? g_strconcat(host, "/", holder, NULL) : NULL;
}

void img_holders_note(const char *repository, const char *digest)
{
    g_autofree char *host = img_ref_host(repository);
    g_autofree char *path = hint_path(host, digest);
    img_disk_link(img_ref_path(repository), path, NULL);
}
