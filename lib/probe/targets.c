#include "probe/targets.h"

enum { PTX = 1, CUBIN = 2, ARCH_SPECIFIC = 1 << 20, FAMILY_SPECIFIC = 1 << 21, ARCH_LIMIT = 1000 };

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
    guint32 unread[2];
    guint16 isa_minor, isa_major;
    guint32 arch;
    guint64 name, flags;
} Entry;

static int compare(gconstpointer a, gconstpointer b)
{
    const ImgGpuTarget *one = a, *other = b;
    if (one->code.ptx != other->code.ptx)
        return one->code.ptx - other->code.ptx;
    if (one->code.arch != other->code.arch)
        return (int)(one->code.arch - other->code.arch);
    if (one->code.suffix != other->code.suffix)
        return one->code.suffix - other->code.suffix;
    return (int)(one->isa - other->isa);
}

static void add_target(GArray *targets, const Entry *entry)
{
    ImgGpuTarget target = {{entry->arch, 0, entry->kind == PTX},
                           entry->isa_major * 10U + entry->isa_minor};
    if (entry->flags & FAMILY_SPECIFIC)
        target.code.suffix = 'f';
    if (entry->flags & ARCH_SPECIFIC)
        target.code.suffix = 'a';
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
        if (container.magic != IMG_FATBIN_MAGIC || container.header_size == 0 ||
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

GArray *img_targets_read_ptx(const char *text)
{
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(ImgGpuTarget));
    g_auto(GStrv) parts = img_text_capture(
        "(?m).*?^\\.version ([0-9]+)\\.([0-9])\\s+\\.target sm_([0-9]{2,3})([af]?).*", text);
    if (!parts)
        return targets;
    ImgGpuTarget target = {{img_number(parts[2]), parts[3][0], TRUE},
                           img_number(parts[0]) * 10 + img_number(parts[1])};
    return g_array_append_val(targets, target);
}

/* The format 1.8 has moved the architecture up by a byte. */
GArray *img_targets_read_cubin(ImgSpan file)
{
    GArray *targets = g_array_new(FALSE, FALSE, sizeof(ImgGpuTarget));
    Elf64_Ehdr header;
    if (!img_span_read(file, 0, &header, sizeof header) || header.e_machine != EM_CUDA)
        return targets;
    guint format = header.e_ident[EI_ABIVERSION];
    ImgGpuTarget target = {{.arch = (header.e_flags >> (format >= 8 ? 8 : 0)) & 0xff}, 10 + format};
    return g_array_append_val(targets, target);
}

gboolean img_targets_run_on(const GArray *targets, guint gpu, guint newest_ptx)
{
    for (guint i = 0; i < targets->len; i++) {
        ImgGpuTarget target = g_array_index(targets, ImgGpuTarget, i);
        if (img_gpuarch_runs_on(target.code, gpu) && (!target.code.ptx || target.isa <= newest_ptx))
            return TRUE;
    }
    return FALSE;
}

/* PTX 7 came with CUDA 11, 8 with 12, and so on. Machine code has had the format 1.8 since CUDA 13,
 * and before that only from sm_100 on. */
guint img_targets_cuda(const GArray *targets)
{
    guint cuda = 0;
    for (guint i = 0; i < targets->len; i++) {
        ImgGpuTarget target = g_array_index(targets, ImgGpuTarget, i);
        if (target.code.ptx && target.isa >= 70)
            cuda = MAX(cuda, target.isa / 10 + 4);
        else if (!target.code.ptx && target.isa >= 18)
            cuda = MAX(cuda, target.code.arch < 100 ? 13U : 12U);
    }
    return cuda;
}

const char *img_targets_describe(const GArray *targets)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (guint i = 0; i < targets->len; i++) {
        ImgGpuArch code = g_array_index(targets, ImgGpuTarget, i).code;
        img_add_once(words,
                     img_format("%s_%u%.1s", code.ptx ? "compute" : "sm", code.arch, &code.suffix));
    }
    g_autofree char *text = img_list_join(words, ",");
    return g_intern_string(text);
}
