#include "layer/waste.h"

#include "core/text.h"

enum { LEAST = 1000 * 1000, PATHS_SHOWN = 5 };

/* The compilers link these into every program. */
#define NEEDED_ARCHIVE                                                                             \
    ".*/lib(cudart_static|cudadevrt|gcc(_eh)?|[^/]*_nonshared|clang_rt\\.[^/]*)\\.a"
#define CUDA_LIBRARY                                                                               \
    "(.*)/lib(cudnn|cublas|cufft|curand|cusolver|cusparse|nccl|nvrtc)(?:Lt|Mg|_\\w+)?"             \
    "(?:-[0-9a-f]+)?\\.so[0-9.]*"
#define CACHE                                                                                      \
    "((?:root|home/[^/]+|var/lib/jenkins)/\\.(?:cache|npm|conda/pkgs)"                             \
    "|(?:.*/)?[^/]*(?:conda|mamba|forge)3?/pkgs|var/lib/apt/lists|var/cache/(?:apt|dnf|yum))/.*"

static void waste_free(ImgWaste *waste)
{
    g_free(waste->what);
    img_array_free(waste->paths);
    g_free(waste);
}

/* Takes @what. */
static ImgWaste *get_waste(ImgMap *all, const char *kind, char *what, const char *advice)
{
    ImgWaste *waste = img_map_find(all, what);
    if (waste) {
        g_free(what);
        return waste;
    }
    waste = img_new(ImgWaste, kind, what, advice, 0, img_list_new());
    img_map_put(all, what, waste);
    return waste;
}

static void count(ImgWaste *waste, const ImgNode *node)
{
    waste->bytes += node->size;
    if (waste->paths->len < PATHS_SHOWN)
        img_list_addf(waste->paths, "/%s", node->path);
}

static gboolean is_in_wheel(const char *path)
{
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/");
}

/* Each of CUDA's libraries -> the folder of its first copy, which is the system's if it has one. */
static ImgMap *find_first_copies(const GPtrArray *nodes)
{
    ImgMap *folders = img_map_new();
    img_foreach (const ImgNode *, node, nodes) {
        g_auto(GStrv) library =
            node->size >= LEAST ? img_text_capture(CUDA_LIBRARY, node->path) : NULL;
        const char *first = library ? img_map_get(folders, library[1]) : NULL;
        if (library && (!first || (is_in_wheel(first) && !is_in_wheel(node->path))))
            img_map_set(folders, library[1], library[0]);
    }
    return folders;
}

static void look_at(ImgMap *all, const ImgMap *first_copies, const ImgNode *node)
{
    g_auto(GStrv) cache = img_text_capture(CACHE, node->path);
    g_auto(GStrv) library = node->size >= LEAST ? img_text_capture(CUDA_LIBRARY, node->path) : NULL;
    if (cache) {
        count(get_waste(all, "cache", g_strconcat("a cache in /", cache[0], NULL),
                        "delete it in the step that fills it"),
              node);
    } else if (library && !img_text_is(img_map_get(first_copies, library[1]), library[0])) {
        const char *name = img_text_is(library[1], "cudnn") ? "cuDNN" : library[1];
        char *what = g_strdup_printf("a second copy of %s in %s/%s", name,
                                     is_in_wheel(node->path) ? "a wheel, in " : "", library[0]);
        count(get_waste(all, "second-copy", what,
                        "a program loads one of the two; take a base without it, or a package that "
                        "uses the base's"),
              node);
    } else if (g_str_has_suffix(node->path, ".a") &&
               !img_text_matches(NEEDED_ARCHIVE, node->path)) {
        count(get_waste(all, "static-libraries", g_strdup("static libraries"),
                        "only static linking needs them"),
              node);
    }
}

static int largest_node_first(gconstpointer one, gconstpointer other)
{
    const ImgNode *a = *(ImgNode *const *)one, *b = *(ImgNode *const *)other;
    return (a->size < b->size) - (a->size > b->size);
}

static int largest_waste_first(gconstpointer one, gconstpointer other)
{
    const ImgWaste *a = *(ImgWaste *const *)one, *b = *(ImgWaste *const *)other;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

GPtrArray *img_waste_find(const ImgWeights *weights)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(weights->files);
    g_ptr_array_sort(nodes, largest_node_first);
    g_autoptr(ImgMap) first_copies = find_first_copies(nodes), all = img_map_new_of(NULL);
    img_foreach (const ImgNode *, node, nodes) {
        if (node->size > 0)
            look_at(all, first_copies, node);
    }
    get_waste(all, "hidden", g_strdup("files that a higher layer replaces or deletes"),
              "they are still pulled; delete a file in the step that makes it")
        ->bytes = weights->whole->hidden;

    GPtrArray *found = img_array_new(waste_free);
    img_map_each (all, pair) {
        if (((ImgWaste *)pair->item)->bytes >= LEAST)
            g_ptr_array_add(found, pair->item);
        else
            waste_free(pair->item);
    }
    g_ptr_array_sort(found, largest_waste_first);
    return found;
}
