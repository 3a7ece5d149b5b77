#include "engine/storage.h"

#include "core/text.h"

#include <sys/statvfs.h>

#define CONTAINERD_CONFIG "/etc/containerd/config.toml"
#define CONTAINERD_ROOT "/var/lib/containerd"

gboolean img_storage_is_containerd(const json_t *info)
{
    img_json_each (json_object_get(info, "DriverStatus"), pair) {
        if (img_json_has(pair, "io.containerd.snapshotter.v1"))
            return TRUE;
    }
    return FALSE;
}

static gint64 free_at(const char *path)
{
    struct statvfs disk;
    if (!path || statvfs(path, &disk) != 0)
        return -1;
    return (gint64)(disk.f_bavail * disk.f_frsize);
}

/* The engine does not say where the system's containerd keeps its data, but that one's config does.
 * A containerd that the engine starts itself has another socket, and its data under the engine's.
 */
static char *find_containerd_root(const json_t *info)
{
    const char *address = img_json_text(info, "Containerd", "Address");
    if (!img_storage_is_containerd(info) ||
        (address && !img_text_matches("(/var)?/run/containerd/containerd\\.sock", address)))
        return NULL;
    g_autofree char *config = img_text_load(CONTAINERD_CONFIG, NULL);
    g_auto(GStrv) root = img_text_capture(
        "(?:[ \\t]*+(?!\\[)[^\\n]*+\\n)*?[ \\t]*root[ \\t]*=[ \\t]*[\"']([^\"'\\n]+).*", config);
    return g_strdup(root ? root[0] : CONTAINERD_ROOT);
}

gint64 img_storage_free(ImgEngine *engine, ImgTask *task)
{
    if (!img_json_flag(img_engine_about(engine), "local"))
        return -1;
    const json_t *info = img_engine_info(engine, task, NULL);
    g_autofree char *containerd = find_containerd_root(info);
    gint64 own = free_at(img_json_text(info, "DockerRootDir")), other = free_at(containerd);
    return own < 0 || other < 0 ? MAX(own, other) : MIN(own, other);
}
