#include "probe/tree.h"

#include <dirent.h>
#include <sys/stat.h>

static gboolean is_left_out(const char *path, const char *name)
{
    if (strrchr(path, '/') == path)
        return img_text_matches("/(proc|sys|dev)|" IMG_PROBE_HOME, path);
    if (img_text_is(name, "pkgs")) {
        g_autofree char *record = g_strconcat(path, "/urls.txt", NULL);
        g_autofree char *cache = g_strconcat(path, "/cache", NULL);
        return img_path_exists(record) || img_path_exists(cache);
    }
    return img_text_is(name, ".cache") || img_text_is(name, ".git") ||
           img_text_is(name, "__pycache__");
}

static int type_of(const struct dirent *entry, const char *path)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN && lstat(path, &status) == 0)
        return IFTODT(status.st_mode);
    return entry->d_type;
}

static void take_folder(ImgTree *tree, const char *path, const char *name, GQueue *waiting)
{
    if (img_text_is(name, "conda-meta")) {
        g_ptr_array_add(tree->condas, (void *)img_path_folder(path));
        return;
    }
    if (img_text_is(name, "site-packages") || img_text_is(name, "dist-packages"))
        g_ptr_array_add(tree->sites, (void *)g_intern_string(path));
    /* Poetry keeps the environments that it runs among its caches. */
    g_autoptr(GPtrArray) environments =
        img_text_is(name, ".cache") ? img_path_glob(path, "/*/*/*/pyvenv.cfg") : NULL;
    img_foreach (const char *, file, environments) {
        if (!strstr(file, "/.cache/uv/"))
            g_queue_push_head(waiting, g_strdup(img_path_folder(file)));
    }
    if (!is_left_out(path, name))
        g_queue_push_head(waiting, g_strdup(path));
}

/* Asking about every file would double the time of the walk, so the commonest suffixes rule one
 * out. */
static gboolean may_be_program(DIR *listing, const char *name)
{
    enum { SMALLEST = 8 << 10 };
    static const char *const others[] = {".py",   ".h",   ".pyi",   ".hpp", ".cuh", ".json",
                                         ".txt",  ".gz",  ".js",    ".pm",  ".mo",  ".md",
                                         ".html", ".png", ".cmake", NULL};
    const char *dot = strrchr(name, '.');
    if (dot && g_strv_contains(others, dot))
        return FALSE;
    struct stat status;
    return fstatat(dirfd(listing), name, &status, 0) == 0 && status.st_mode & S_IXUSR &&
           status.st_size >= SMALLEST;
}

static GPtrArray *list_for_file(const ImgTree *tree, DIR *listing, const char *name)
{
    if (img_path_is_library(name))
        return tree->libraries;
    if (g_str_has_suffix(name, ".fatbin") || g_str_has_suffix(name, ".cubin") ||
        g_str_has_suffix(name, ".ptx"))
        return tree->kernels;
    return may_be_program(listing, name) ? tree->programs : NULL;
}

static void read_folder(ImgTree *tree, const char *folder, GQueue *waiting)
{
    DIR *listing = opendir(*folder ? folder : "/");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (img_text_is(name, ".") || img_text_is(name, ".."))
            continue;
        g_autofree char *path = g_strconcat(folder, "/", name, NULL);
        int type = type_of(entry, path);
        GPtrArray *list = NULL;
        if (g_str_has_suffix(name, ".dist-info") || g_str_has_suffix(name, ".egg-info"))
            list = tree->records;
        else if (type == DT_DIR)
            take_folder(tree, path, name, waiting);
        else if (type == DT_REG)
            list = list_for_file(tree, listing, name);
        else if (type == DT_LNK && img_path_is_library(name))
            list = tree->links;
        if (list)
            g_ptr_array_add(list, (void *)g_intern_string(path));
    }
    closedir(listing);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

ImgTree *img_tree_walk(void)
{
    ImgTree *tree =
        img_new(ImgTree, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new(),
                g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new());
    GQueue waiting = G_QUEUE_INIT;
    for (char *folder = g_strdup(""); folder; folder = g_queue_pop_head(&waiting)) {
        read_folder(tree, folder, &waiting);
        g_free(folder);
    }
    GPtrArray *lists[] = {tree->libraries, tree->links,  tree->programs, tree->kernels,
                          tree->sites,     tree->condas, tree->records};
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_sort(lists[i], compare_paths);
    return tree;
}
