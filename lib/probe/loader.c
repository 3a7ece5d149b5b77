#include "probe/loader.h"

#include <unistd.h>

#define CACHE_MAGIC "glibc-ld.so.cache1.1"

struct ImgLoader {
    int machine;
    const char *arch, *multiarch, *program, *library_path, *defaults;
    GPtrArray *cached;
    GHashTable *by_path, *by_real_path;
};

static const struct {
    const char *arch, *multiarch;
    int machine;
} MACHINES[] = {
    {"x86_64", "x86_64-linux-gnu", EM_X86_64},      {"aarch64", "aarch64-linux-gnu", EM_AARCH64},
    {"ppc64le", "powerpc64le-linux-gnu", EM_PPC64}, {"s390x", "s390x-linux-gnu", EM_S390},
    {"riscv64", "riscv64-linux-gnu", EM_RISCV},
};

/* Before glibc 2.32 an older table comes first. The newer one counts offsets from its own start. */
GPtrArray *img_loader_read_cache(ImgSpan cache)
{
    struct {
        char magic[sizeof CACHE_MAGIC - 1];
        guint32 count, unread[6];
    } head;
    struct {
        guint32 flags, name, path, unread[3];
    } entry;
    GPtrArray *paths = g_ptr_array_new();
    const guint8 *start =
        cache.bytes ? memmem(cache.bytes, cache.size, CACHE_MAGIC, sizeof head.magic) : NULL;
    ImgSpan table = {start, start ? cache.size - (start - cache.bytes) : 0};
    if (!img_span_read(table, 0, &head, sizeof head))
        return paths;
    for (gsize i = 0; i < head.count &&
                      img_span_read(table, sizeof head + i * sizeof entry, &entry, sizeof entry);
         i++) {
        const char *path = img_span_string(table, entry.path);
        if (path)
            g_ptr_array_add(paths, (void *)g_intern_string(path));
    }
    return paths;
}

static const char *default_folders(const ImgLoader *loader)
{
    if (!loader->program || !strstr(loader->program, "musl"))
        return img_format("/lib/%s:/usr/lib/%s:/lib64:/usr/lib64:/lib:/usr/lib", loader->multiarch,
                          loader->multiarch);
    g_autofree char *configured = img_path_read(img_format("/etc/ld-musl-%s.path", loader->arch));
    return g_intern_string(configured ? g_strdelimit(configured, "\n", ':')
                                      : "/lib:/usr/local/lib:/usr/lib");
}

static const char *find_program(ImgLoader *loader)
{
    g_autoptr(GPtrArray) found = img_path_glob(
        "", "{/lib64/ld-linux*.so.*,/lib/ld-linux*.so.*,/lib{64,}/ld64.so.*,/lib/ld-musl-*.so.*}");
    img_foreach (const char *, path, found) {
        if (img_loader_open(loader, path)->state == IMG_BINARY_SOUND)
            return path;
    }
    return NULL;
}

ImgLoader *img_loader_new(const char *arch)
{
    ImgLoader *loader = g_new0(ImgLoader, 1);
    loader->arch = g_intern_string(arch);
    loader->multiarch = loader->arch;
    for (gsize i = 0; i < G_N_ELEMENTS(MACHINES); i++) {
        if (img_text_is(arch, MACHINES[i].arch)) {
            loader->machine = MACHINES[i].machine;
            loader->multiarch = MACHINES[i].multiarch;
        }
    }
    loader->by_path = g_hash_table_new(NULL, NULL);
    loader->by_real_path = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)img_binary_free);
    loader->program = find_program(loader);
    loader->defaults = default_folders(loader);
    loader->library_path = img_variable("LD_LIBRARY_PATH");
    g_autofree char *cache = NULL;
    gsize size = 0;
    g_file_get_contents("/etc/ld.so.cache", &cache, &size, NULL);
    loader->cached = img_loader_read_cache((ImgSpan){(guint8 *)cache, size});
    return loader;
}

void img_loader_free(ImgLoader *loader)
{
    g_ptr_array_unref(loader->cached);
    g_hash_table_unref(loader->by_path);
    g_hash_table_unref(loader->by_real_path);
    g_free(loader);
}

const char *img_loader_program(const ImgLoader *loader)
{
    return loader->program;
}

const ImgBinary *img_loader_open(ImgLoader *loader, const char *path)
{
    void *key = (void *)g_intern_string(path), *binary = NULL;
    if (g_hash_table_lookup_extended(loader->by_path, key, NULL, &binary))
        return binary;
    void *real = img_path_exists(path) ? (void *)img_path_real(path) : NULL;
    binary = g_hash_table_lookup(loader->by_real_path, real);
    if (real && !binary) {
        binary = img_binary_open(real, loader->machine);
        g_hash_table_insert(loader->by_real_path, real, binary);
    }
    g_hash_table_insert(loader->by_path, key, binary);
    return binary;
}

/* The loader goes on past a file that it may not open, or that is for another machine. It stops at
 * any other, even a damaged one. */
static gboolean ends_search(ImgLoader *loader, const char *path)
{
    const ImgBinary *binary = img_loader_open(loader, path);
    return binary && binary->state != IMG_BINARY_FOREIGN && binary->state != IMG_BINARY_UNREADABLE;
}

/* Interned. */
static const char *replace(const char *text, const char *old, const char *new)
{
    g_auto(GStrv) pieces = g_strsplit(text, old, -1);
    g_autofree char *replaced = g_strjoinv(new, pieces);
    return g_intern_string(replaced);
}

static const char *expand(const ImgLoader *loader, const char *text, const ImgLoaded *owner)
{
    if (!strchr(text, '$'))
        return g_intern_string(text);
    const char *values[][2] = {{"ORIGIN", owner ? img_path_folder(owner->path) : "."},
                               {"PLATFORM", loader->arch},
                               {"LIB", img_path_exists(img_format("/usr/lib/%s", loader->multiarch))
                                           ? img_format("lib/%s", loader->multiarch)
                                           : "lib64"}};
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
        text = replace(text, img_format("${%s}", values[i][0]), values[i][1]);
        text = replace(text, img_format("$%s", values[i][0]), values[i][1]);
    }
    return text;
}

static const char *search(ImgLoader *loader, const char *name, const char *list,
                          const ImgLoaded *owner)
{
    g_autoptr(GPtrArray) folders = img_split(list, ":");
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    img_foreach (const char *, folder, folders) {
        if (!g_hash_table_add(tried, (void *)folder))
            continue;
        const char *path = img_format("%s/%s", expand(loader, folder, owner), name);
        if (ends_search(loader, path))
            return path;
    }
    return NULL;
}

static const char *search_cache(ImgLoader *loader, const char *name)
{
    g_autofree char *ending = g_strconcat("/", name, NULL);
    img_foreach (const char *, path, loader->cached) {
        if (g_str_has_suffix(path, ending) && ends_search(loader, path))
            return path;
    }
    return NULL;
}

const char *img_loader_find(ImgLoader *loader, const char *name, const ImgLoaded *opener)
{
    if (strchr(name, '/')) {
        const char *path = expand(loader, name, opener);
        return ends_search(loader, path) ? path : NULL;
    }
    const char *runpath = opener ? opener->binary->runpath : NULL, *path = NULL;
    for (const ImgLoaded *each = runpath ? NULL : opener; each && !path; each = each->opener) {
        if (!each->binary->runpath)
            path = search(loader, name, each->binary->rpath, each);
    }
    if (!path)
        path = search(loader, name, loader->library_path, NULL);
    if (!path)
        path = search(loader, name, runpath, opener);
    if (!path)
        path = search_cache(loader, name);
    return path ? path : search(loader, name, loader->defaults, NULL);
}
