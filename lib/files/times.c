#include "files/times.h"

#include "core/clock.h"

enum { LEAST_STEP = 1000 };
#define ONE_GO (IMG_SECOND_NS / 2)
#define WIDEST_SPAN (3600 * IMG_SECOND_NS)

typedef struct {
    const char *path;
    const ImgFile *file;
    gint64 age; /* How many pauses lie between it and the newest file. */
} Ranked;

static int newest_first(gconstpointer one, gconstpointer other)
{
    gint64 a = ((const Ranked *)one)->file->mtime, b = ((const Ranked *)other)->file->mtime;
    return (a < b) - (a > b);
}

ImgFileSet *img_times_renew(const ImgFileSet *files, ImgTimeSpan span)
{
    g_autoptr(ImgList) paths = img_fileset_paths(files, "");
    g_autoptr(GArray) all = g_array_sized_new(FALSE, FALSE, sizeof(Ranked), paths->len);
    img_list_each (paths, path)
        g_array_append_vals(all, &(Ranked){path, img_fileset_get(files, path), 0}, 1);
    g_array_sort(all, newest_first);

    Ranked *ranked = (Ranked *)all->data;
    gint64 pauses = 0;
    for (guint i = 1; i < all->len && ranked[i].file->mtime != 0; i++) {
        pauses += ranked[i - 1].file->mtime - ranked[i].file->mtime >= ONE_GO;
        ranked[i].age = pauses;
    }
    gint64 room = MIN(span.now - span.after, WIDEST_SPAN);
    gint64 step = CLAMP(room / (pauses + 1), LEAST_STEP, IMG_SECOND_NS);

    ImgFileSet *renewed = img_fileset_new();
    for (guint i = 0; i < all->len; i++)
        img_fileset_add_dated(renewed, ranked[i].path, ranked[i].file,
                              span.now - ranked[i].age * step);
    return renewed;
}
