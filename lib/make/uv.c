#include "make/uv.h"

#include "core/text.h"
#include "recipe/recipe.h"

/* NULL if there is none for @arch. */
static char *find_digest(const ImgWorkspace *workspace, const char *arch)
{
    const char *table =
        img_fileset_text(workspace->files, "images/runtime/packages/wheels_uv.tsv", NULL);
    g_autofree char *row = g_strconcat(".*\\n", arch, "\\t\\S+\\t([0-9a-f]{64})\\s.*", NULL);
    g_auto(GStrv) hash = img_text_capture(row, table);
    return hash ? g_strconcat("sha256:", hash[0], NULL) : NULL;
}

void img_uv_lend(ImgHosts *hosts, ImgTask *task, const char *arch, ImgFileSet *orders)
{
    g_autofree char *digest = find_digest(hosts->workspace, arch);
    g_autoptr(ImgSpool) kept = digest ? img_shelf_open(hosts->shelf, task, digest, NULL) : NULL;
    g_autoptr(GBytes) wheel =
        kept ? img_stretch_load((ImgStretch){kept, 0, img_spool_size(kept)}, NULL) : NULL;
    if (wheel)
        img_fileset_add_program(orders, IMG_PACKAGES_FOLDER IMG_ENTRY_PIP "/" IMG_UV_WHEEL, wheel);
}

void img_uv_keep(ImgHosts *hosts, const char *arch, ImgStream content)
{
    g_autofree char *digest = find_digest(hosts->workspace, arch);
    if (digest)
        img_shelf_add(hosts->shelf, digest, content, NULL);
}
