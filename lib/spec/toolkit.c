#include "spec/toolkit.h"

#include "core/version.h"
#include "spec/lineage.h"

#define FIRST_IN_PIECES "12"

GPtrArray *img_pieces_promised(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    GPtrArray *promised = g_ptr_array_new();
    img_foreach (ImgCudaPiece *, piece, workspace->tables->pieces) {
        g_autoptr(ImgList) flavours = img_list_split(piece->flavours, " ");
        if (img_pieces_find(spec->pieces, piece->piece) ||
            (!spec->pieces && img_list_has(flavours, IMG_FLAVOURS[spec->flavour])))
            g_ptr_array_add(promised, piece);
    }
    return promised;
}

static void refuse_piece(ImgSpec *spec, const GPtrArray *known, const char *name)
{
    g_autoptr(ImgList) names = img_list_new();
    img_foreach (const ImgCudaPiece *, piece, known)
        img_list_add(names, piece->piece);
    g_autofree char *all = img_list_join(names, ", ");
    img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                         "toolkit: '%s' is no piece of CUDA; there are %s", name, all);
}

/* In the table's order, so that the entry's makes no other key. */
static GPtrArray *read_pieces(ImgSpec *spec, const GPtrArray *known)
{
    g_autoptr(ImgList) wanted = img_list_new();
    img_list_each (spec->entry->toolkit, written) {
        g_autofree char *name = img_catalog_fold(written);
        const ImgCudaPiece *piece = img_pieces_find(known, name);
        if (*name && !piece)
            refuse_piece(spec, known, name);
        g_autoptr(ImgList) needed = img_list_split(piece ? piece->needs : NULL, " ");
        img_list_add(wanted, name);
        img_list_extend(wanted, needed);
    }
    GPtrArray *pieces = g_ptr_array_new();
    img_foreach (ImgCudaPiece *, piece, known) {
        if (piece_index == 0 || img_list_has(wanted, piece->piece))
            g_ptr_array_add(pieces, piece);
    }
    return pieces;
}

/* Why the entry's `toolkit` cannot apply, or NULL. */
static const char *find_obstacle(const ImgSpec *spec)
{
    if (!img_spec_version(spec, "cuda"))
        return "the name has no CUDA";
    if (img_lineage_has(spec, "cuda"))
        return "its CUDA is that of the image under `from`";
    /* A default is for the images that name none of NVIDIA's. */
    gboolean is_own = img_list_has(spec->entry->own_fields, "toolkit");
    return spec->names_flavour && !is_own ? "the name asks for one of NVIDIA's flavours" : NULL;
}

void img_toolkit_choose(ImgSpec *spec, const ImgWorkspace *workspace)
{
    const char *cuda = img_spec_version(spec, "cuda");
    /* A child has its parent's pieces by now. */
    if (spec->names_flavour && (!cuda || (spec->own_cuda && !spec->pieces)))
        img_spec_add_problem(
            spec, IMG_PROBLEM_ERROR, "name", "'%s' chooses among NVIDIA's images, and this one %s",
            IMG_FLAVOURS[spec->flavour],
            cuda ? "installs CUDA itself; name the pieces under `toolkit`" : "has no CUDA");
    if (img_count(spec->entry->toolkit) == 0)
        return;

    const char *obstacle = find_obstacle(spec);
    if (obstacle && img_list_has(spec->entry->own_fields, "toolkit"))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry", "toolkit: %s", obstacle);
    if (obstacle)
        return;
    if (img_version_compare(cuda, FIRST_IN_PIECES) < 0)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "toolkit: CUDA comes in pieces only from " FIRST_IN_PIECES
                             ".0; `with: [cuda]` installs all of %s",
                             cuda);
    spec->pieces = read_pieces(spec, workspace->tables->pieces);
    spec->own_cuda = TRUE;
    if (spec->flavour != IMG_FLAVOUR_DEVEL && img_spec_has_nvcc(spec))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "toolkit: a %s image has no compiler, so it cannot have nvcc",
                             IMG_FLAVOURS[spec->flavour]);
}
