#include "recipe/donors.h"

#include "config/references.h"
#include "recipe/composer.h"

ImgList *img_donors_list(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    ImgList *names = img_list_new();
    if (!spec->entry->dockerfile) {
        g_autoptr(GPtrArray) sorted = img_map_sorted(spec->entry->copy);
        img_foreach (const ImgPair *, pair, sorted)
            img_list_add_once(names, ((const ImgCopy *)pair->item)->from);
        return names;
    }
    g_autoptr(ImgList) references =
        spec->system ? img_own_dockerfile_images(workspace, spec) : NULL;
    img_list_each (references, reference) {
        g_autofree char *name = img_reference_to_donor(workspace->catalog, reference, spec->name);
        img_list_add_once(names, name);
    }
    return names;
}
