#include "spec/twin.h"

#include "core/text.h"

/* What torch's own headers include. */
#define FOR_COMPILING "nvcc|nvrtc|nvjitlink|cublas|cusparse|cusolver|curand|nvtx|profiler"

gboolean img_twin_is_needed(const ImgSpec *spec)
{
    return img_spec_version(spec, "cuda") && !img_spec_has_nvcc(spec);
}

static void add_once(ImgList **list, const ImgList *more)
{
    if (!*list)
        *list = img_list_new();
    img_list_each (more, text)
        img_list_add_once(*list, text);
}

static void put_under(ImgMap **map, const ImgMap *under)
{
    g_autoptr(ImgMap) own = *map;
    *map = img_map_copy(under);
    img_map_update(*map, own);
}

static void take_over(ImgEntry *entry, const ImgEntry *under)
{
    add_once(&entry->apt, under->apt);
    add_once(&entry->dnf, under->dnf);
    put_under(&entry->files, under->files);
    put_under(&entry->env, under->env);
}

/* conda's Python is the image's own, with all that later components have put there. */
static void leave_out_python(const ImgWorkspace *workspace, const ImgSpec *twin)
{
    g_autoptr(ImgList) names = img_map_keys(twin->versions);
    img_list_each (twin->has_venv ? NULL : names, name) {
        const ImgComponent *component = img_map_find(workspace->components, name);
        if (img_text_is(name, "python") || img_list_has(component->needs, "python") ||
            component->late)
            img_map_remove(twin->versions, name);
    }
}

static void add_pieces(const ImgWorkspace *workspace, ImgSpec *twin)
{
    g_autoptr(GPtrArray) own = twin->pieces;
    twin->pieces = g_ptr_array_new();
    img_foreach (ImgCudaPiece *, piece, workspace->tables->pieces) {
        if (img_pieces_find(own, piece->piece) || img_text_matches(FOR_COMPILING, piece->piece))
            g_ptr_array_add(twin->pieces, piece);
    }
}

ImgSpec *img_twin_new(const ImgWorkspace *workspace, const ImgSpec *spec, const char *cuda)
{
    ImgSpec *twin = img_spec_new_on(workspace, spec->name, spec->platform);
    for (const ImgSpec *under = twin->parent; under; under = under->parent)
        take_over(twin->entry, under->entry);
    g_clear_pointer(&twin->parent, img_spec_free);
    twin->entry->inherits = FALSE;
    img_entry_keep_system(twin->entry);
    twin->flavour = IMG_FLAVOUR_DEVEL;
    twin->has_sudo = TRUE;
    img_map_set(twin->versions, "cuda", cuda);
    leave_out_python(workspace, twin);
    if (twin->pieces)
        add_pieces(workspace, twin);
    return twin;
}
