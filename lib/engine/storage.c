#include "engine/storage.h"

#include "core/text.h"

#include <sys/statvfs.h>

#define CONTAINERD_CONFIG "/etc/containerd/config.toml"
#define CONTAINERD_ROOT "/var/lib/containerd"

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
static char *find_containerd_root(const ImgEngineInfo *info)
{
    const char *address = info->containerd_address;
    if (!info->uses_containerd ||
        (address && !img_text_matches("(/var)?/run/containerd/containerd\\.sock", address)))
        return NULL;
    g_autofree char *config = img_text_load(CONTAINERD_CONFIG, NULL);
    g_auto(GStrv) root = img_text_capture(
        "(?:[ \\t]*+(?!\\[)[^\\n]*+\\n)*?[ \\t]*root[ \\t]*=[ \\t]*[\"']([^\"'\\n]+).*", config);
    return g_strdup(root ? root[0] : CONTAINERD_ROOT);
}

gint64 img_storage_free(ImgEngine *engine, ImgTask *task)
{
    if (!img_engine_about(engine)->local)
        return -1;
    const ImgEngineInfo *info = img_engine_info(engine, task, NULL);
    if (!info)
        return -1;
    g_autofree char *containerd = find_containerd_root(info);
    gint64 own = free_at(info->root), other = free_at(containerd);
    return own < 0 || other < 0 ? MAX(own, other) : MIN(own, other);
}
