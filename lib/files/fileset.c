#include "files/fileset.h"

#include "core/clock.h"
#include "core/counted.h"
#include "core/text.h"
#include "files/content.h"
#include "files/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { TEXT_LIMIT = 4 << 20, SOURCE_LIMIT = 100000 };

struct ImgFileSet {
    GTree *files; /* path -> reference-counted ImgFile */
};

static void file_clear(gpointer data)
{
    ImgFile *file = data;
    g_free(file->text);
    g_free(file->origin);
    g_free(file->blob);
    g_bytes_unref(file->program);
}

static void file_release(gpointer file)
{
    img_counted_unref(file, file_clear);
}

static int compare_paths(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    return strcmp(a, b);
}

ImgFileSet *img_fileset_new(void)
{
    ImgFileSet *set = g_new(ImgFileSet, 1);
    set->files = g_tree_new_full(compare_paths, NULL, g_free, file_release);
    return set;
}

void img_fileset_free(ImgFileSet *set)
{
    if (!set)
        return;
    g_tree_unref(set->files);
    g_free(set);
}

/* Takes @text. */
static gboolean insert(ImgFileSet *set, const char *path, guint mode, char *text,
                       const char *origin, GError **error)
{
    char *blob = text ? img_content_id_of_text(text) : img_content_id(origin, error);
    if (!blob)
        return FALSE;
    ImgFile *file = img_counted_new(ImgFile, .mode = mode, .text = text, .origin = g_strdup(origin),
                                    .blob = blob);
    g_tree_replace(set->files, g_strdup(path), file);
    return TRUE;
}

void img_fileset_add_text(ImgFileSet *set, const char *path, const char *text)
{
    insert(set, path, IMG_MODE_FILE, g_strdup(text), NULL, NULL);
}

void img_fileset_add_script(ImgFileSet *set, const char *path, const char *text)
{
    insert(set, path, IMG_MODE_PROGRAM, g_strdup(text), NULL, NULL);
}

void img_fileset_add_program(ImgFileSet *set, const char *path, GBytes *program)
{
    ImgFile *file =
        img_counted_new(ImgFile, .mode = IMG_MODE_PROGRAM, .program = g_bytes_ref(program));
    g_tree_replace(set->files, g_strdup(path), file);
}

void img_fileset_add_scratch(ImgFileSet *set, const char *path)
{
    insert(set, path, IMG_MODE_SCRATCH, g_strdup(""), NULL, NULL);
}

void img_fileset_add(ImgFileSet *set, const char *path, const ImgFile *file)
{
    g_tree_replace(set->files, g_strdup(path), img_counted_ref(file));
}

void img_fileset_add_dated(ImgFileSet *set, const char *path, const ImgFile *file, gint64 mtime)
{
    ImgFile *copy = img_counted_new(ImgFile, file->mode, g_strdup(file->text),
                                    g_strdup(file->origin), g_strdup(file->blob),
                                    file->program ? g_bytes_ref(file->program) : NULL, mtime);
    g_tree_replace(set->files, g_strdup(path), copy);
}

void img_fileset_add_all(ImgFileSet *set, const ImgFileSet *from)
{
    for (GTreeNode *node = g_tree_node_first(from->files); node; node = g_tree_node_next(node))
        img_fileset_add(set, g_tree_node_key(node), g_tree_node_value(node));
}

void img_fileset_add_under(ImgFileSet *set, const char *folder, const ImgFileSet *from)
{
    for (GTreeNode *node = g_tree_node_first(from->files); node; node = g_tree_node_next(node)) {
        const char *path = g_tree_node_key(node);
        g_autofree char *whole = g_build_filename(strcmp(folder, ".") ? folder : "",
                                                  strcmp(path, ".") ? path : "", NULL);
        img_fileset_add(set, *whole ? whole : ".", g_tree_node_value(node));
    }
}

ImgFileSet *img_fileset_inside(const ImgFileSet *set, const char *folder)
{
    ImgFileSet *inside = img_fileset_new();
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(set, prefix);
    img_list_each (paths, path)
        img_fileset_add(inside, path + strlen(prefix), img_fileset_get(set, path));
    return inside;
}

static guint file_mode(const struct stat *status)
{
    return status->st_mode & S_IXUSR ? IMG_MODE_PROGRAM : IMG_MODE_FILE;
}

gboolean img_fileset_is_source(const char *name)
{
    return name[0] != '.' && !g_str_has_suffix(name, "~") && !img_text_is(name, "__pycache__");
}

/* A folder that the walk is in. Links can lead back to one, or to the same folders many times. */
typedef struct Visit {
    const struct Visit *above;
    const struct stat *status;
} Visit;

static gboolean add_source(ImgFileSet *set, const char *path, const char *origin,
                           const Visit *above, guint *count, GError **error)
{
    struct stat status;
    if (stat(origin, &status) != 0)
        return img_disk_fail(error, "read", origin);
    if (++*count > SOURCE_LIMIT)
        return img_fail(error, IMG_ERROR_INVALID, "%s: the recipes are past the limit of %d files",
                        origin, SOURCE_LIMIT);
    if (S_ISREG(status.st_mode)) {
        char *text = status.st_size <= TEXT_LIMIT ? img_text_load(origin, NULL) : NULL;
        return insert(set, path, file_mode(&status), text, origin, error);
    }
    for (const Visit *each = above; each; each = each->above) {
        if (each->status->st_dev == status.st_dev && each->status->st_ino == status.st_ino)
            return img_fail(error, IMG_ERROR_INVALID, "%s leads back to a folder that it is in",
                            origin);
    }
    g_autoptr(GDir) folder = g_dir_open(origin, 0, error);
    if (!folder)
        return FALSE;
    for (const char *name; (name = g_dir_read_name(folder));) {
        if (!img_fileset_is_source(name))
            continue;
        g_autofree char *inner_path = g_build_filename(path, name, NULL);
        g_autofree char *inner_origin = g_build_filename(origin, name, NULL);
        if (!add_source(set, inner_path, inner_origin, &(Visit){above, &status}, count, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_fileset_add_sources(ImgFileSet *set, const char *path, const char *origin,
                                 GError **error)
{
    guint count = 0;
    return add_source(set, path, origin, NULL, &count, error);
}

static gboolean add_undated(ImgFileSet *set, const char *path, const char *origin,
                            const struct stat *status, GError **error)
{
    if (S_ISDIR(status->st_mode))
        return insert(set, path, IMG_MODE_FOLDER, g_strdup(""), origin, error);
    if (S_ISREG(status->st_mode))
        return insert(set, path, file_mode(status), NULL, origin, error);
    if (!S_ISLNK(status->st_mode))
        return TRUE; /* Sockets and devices mean nothing to a build. */
    char *target = g_file_read_link(origin, error);
    if (!target)
        return FALSE;
    return insert(set, path, IMG_MODE_LINK, target, origin, error);
}

static gboolean add_entry(ImgFileSet *set, const char *path, const char *origin,
                          const struct stat *status, GError **error)
{
    if (!add_undated(set, path, origin, status, error))
        return FALSE;
    ImgFile *file = g_tree_lookup(set->files, path);
    gint64 seconds = CLAMP(status->st_mtim.tv_sec, 1, G_MAXUINT32);
    if (file)
        file->mtime = seconds * IMG_SECOND_NS + status->st_mtim.tv_nsec;
    return TRUE;
}

gboolean img_fileset_add_path(ImgFileSet *set, const char *path, const char *origin, GError **error)
{
    struct stat status;
    if (lstat(origin, &status) != 0)
        return img_disk_fail(error, "read", origin);
    return add_entry(set, path, origin, &status, error);
}

static gboolean walk(ImgFileSet *set, const char *root, const char *within, ImgFileFilter filter,
                     void *data, GError **error)
{
    g_autofree char *here = g_build_filename(root, within, NULL);
    g_autoptr(GDir) folder = g_dir_open(here, 0, error);
    if (!folder)
        return FALSE;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(within, name, NULL);
        g_autofree char *origin = g_build_filename(root, path, NULL);
        ImgFilterChoice choice = filter(path, data);
        if (choice == IMG_FILTER_LEAVE)
            continue;
        struct stat status;
        if (lstat(origin, &status) != 0)
            return img_disk_fail(error, "read", origin);
        if (choice == IMG_FILTER_TAKE && !add_entry(set, path, origin, &status, error))
            return FALSE;
        if (S_ISDIR(status.st_mode) && !walk(set, root, path, filter, data, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_fileset_add_folder(ImgFileSet *set, const char *folder, ImgFileFilter filter,
                                void *data, GError **error)
{
    return walk(set, folder, "", filter, data, error);
}

void img_fileset_remove(ImgFileSet *set, const char *path)
{
    g_tree_remove(set->files, path);
}

const ImgFile *img_fileset_get(const ImgFileSet *set, const char *path)
{
    return g_tree_lookup(set->files, path);
}

const char *img_fileset_text(const ImgFileSet *set, const char *path, GError **error)
{
    const ImgFile *file = img_fileset_get(set, path);
    if (!file)
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is missing", path);
    if (!file->text)
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is not UTF-8 text of at most 4 MiB",
                             file->origin);
    return file->text;
}

ImgList *img_fileset_paths(const ImgFileSet *set, const char *prefix)
{
    ImgList *paths = img_list_new();
    for (GTreeNode *node = g_tree_lower_bound(set->files, prefix);
         node && g_str_has_prefix(g_tree_node_key(node), prefix); node = g_tree_node_next(node))
        img_list_add(paths, g_tree_node_key(node));
    return paths;
}

static gboolean holds_anything(const ImgFileSet *set, const char *folder)
{
    if (img_text_is(folder, "."))
        return g_tree_nnodes(set->files) > 1;
    g_autofree char *prefix = g_strconcat(folder, "/", NULL);
    GTreeNode *first = g_tree_lower_bound(set->files, prefix);
    return first && g_str_has_prefix(g_tree_node_key(first), prefix);
}

ImgMap *img_fileset_ids(const ImgFileSet *set)
{
    ImgMap *ids = img_map_new();
    for (GTreeNode *node = g_tree_node_first(set->files); node; node = g_tree_node_next(node)) {
        const ImgFile *file = g_tree_node_value(node);
        g_autofree char *path = g_uri_escape_string(g_tree_node_key(node), "/", TRUE);
        if (file->mode != IMG_MODE_FOLDER || !holds_anything(set, g_tree_node_key(node)))
            img_map_setf(ids, path, "%o %s", file->mode, file->blob);
    }
    return ids;
}

static gboolean copy_file(const ImgFile *file, const char *path, GError **error)
{
    g_autoptr(ImgContent) content = img_content_open(file->origin, file->blob, error);
    if (!content)
        return FALSE;
    return img_disk_write_stream(path, img_content_stream(content), error);
}

static gboolean write_file(const ImgFile *file, const char *path, GError **error)
{
    if (file->mode == IMG_MODE_FOLDER)
        return img_disk_make_folder(path, error);
    if (file->mode == IMG_MODE_LINK)
        return img_disk_link(file->text, path, error);
    if (file->text && !img_disk_write(path, file->text, -1, error))
        return FALSE;
    if (!file->text && !copy_file(file, path, error))
        return FALSE;
    if (chmod(path, file->mode & 0777) != 0)
        return img_disk_fail(error, "write", path);
    return TRUE;
}

static gboolean write_time(const ImgFile *file, const char *path, GError **error)
{
    struct timespec time = {file->mtime / IMG_SECOND_NS, file->mtime % IMG_SECOND_NS};
    if (file->mtime == 0 || file->mode == IMG_MODE_FOLDER ||
        utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, AT_SYMLINK_NOFOLLOW) == 0)
        return TRUE;
    return img_disk_fail(error, "write", path);
}

gboolean img_fileset_write(const ImgFileSet *set, const char *folder, GError **error)
{
    for (GTreeNode *node = g_tree_node_first(set->files); node; node = g_tree_node_next(node)) {
        g_autofree char *path = g_build_filename(folder, g_tree_node_key(node), NULL);
        const ImgFile *file = g_tree_node_value(node);
        if (!write_file(file, path, error) || !write_time(file, path, error))
            return FALSE;
    }
    return TRUE;
}
