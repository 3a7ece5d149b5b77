#include "probe/targets.h"

enum { PTX = 1, CUBIN = 2, ARCH_SPECIFIC = 1 << 20, FAMILY_SPECIFIC = 1 << 21, ARCH_LIMIT = 1000 };

#define CONTAINER_MAGIC 0xBA55ED50

/* The section is a row of containers, each a header and then entries. */
typedef struct {
    guint32 magic;
    guint16 version, header_size;
    guint64 size;
} Container;

typedef struct {
    guint16 kind, version;
    guint32 header_size;
    guint64 size;
    guint32 unread[3], arch;
    guint64 name, flags;
} Entry;

static int compare(gconstpointer a, gconstpointer b)
{
    const ImgGpuTarget *one = a, *other = b;
    if (one->ptx != other->ptx)
        return one->ptx - other->ptx;
    return one->arch != other->arch ? (int)(one->arch - other->arch) : one->suffix - other->suffix;
}

static void add_target(GArray *targets, const Entry *entry)
{
    ImgGpuTarget target = {entry->arch, 0, entry->kind == PTX};
    if (entry->flags & FAMILY_SPECIFIC)
        target.suffix = 'f';
    if (entry->flags & ARCH_SPECIFIC)
        target.suffix = 'a';
    if ((entry->kind != PTX && entry->kind != CUBIN) || entry->arch >= ARCH_LIMIT ||
        g_array_binary_search(targets, &target, compare, NULL))
        return;
    g_array_append_val(targets, target);
    g_array_sort(targets, compare);
}

GArray *img_targets_read(ImgSpan fatbin)
{
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(ImgGpuTarget));
    Container container;
    for (guint64 at = 0; img_span_read(fatbin, at, &container, sizeof container);) {
        if (container.magic != CONTAINER_MAGIC || container.header_size == 0 ||
            container.size > fatbin.size - at) {
            at += sizeof(guint64); /* Padding. */
            continue;
        }
        at += container.header_size;
        guint64 end = at + container.size;
        Entry entry;
        while (at < end && img_span_read(fatbin, at, &entry, sizeof entry) && entry.header_size &&
               entry.size < container.size) {
            add_target(targets, &entry);
            at += entry.header_size + entry.size;
        }
        at = end;
    }
    return targets;
}

static gboolean is_tegra(guint arch)
{
    static const guint tegras[] = {32, 53, 62, 72, 87, 88, 101, 110};
    for (gsize i = 0; i < G_N_ELEMENTS(tegras); i++) {
        if (tegras[i] == arch)
            return TRUE;
    }
    return FALSE;
}

gboolean img_targets_runs_on(ImgGpuTarget target, guint gpu)
{
    if (target.arch == gpu)
        return TRUE;
    if (target.arch > gpu || target.suffix == 'a')
        return FALSE;
    if (target.ptx && !target.suffix)
        return TRUE;
    return target.arch / 10 == gpu / 10 && !is_tegra(target.arch);
}

gboolean img_targets_any_runs_on(const GArray *targets, guint gpu)
{
    for (guint i = 0; i < targets->len; i++) {
        if (img_targets_runs_on(g_array_index(targets, ImgGpuTarget, i), gpu))
            return TRUE;
    }
    return FALSE;
}

const char *img_targets_describe(const GArray *targets)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++) {
        ImgGpuTarget target = g_array_index(targets, ImgGpuTarget, i);
        g_string_append_printf(text, "%s%s_%u%.1s", i ? "," : "", target.ptx ? "compute" : "sm",
                               target.arch, &target.suffix);
    }
    return g_intern_string(text->str);
}
