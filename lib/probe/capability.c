#include "probe/capability.h"

static const char *asked_for(void)
{
    return img_text_or(img_variable(IMG_CAPABILITIES), "compute,utility");
}

const char *img_capability_lacking(const ImgRoles *roles, const char *name)
{
    g_autoptr(GPtrArray) serving = img_split(img_roles_cell(roles, name, "capability"), " ");
    g_autoptr(GPtrArray) asked = img_split(asked_for(), ", ");
    img_foreach (const char *, capability, asked) {
        if (img_text_is(capability, "all") || g_ptr_array_find(serving, capability, NULL))
            return NULL;
    }
    return img_at(serving, 0);
}

const char *img_capability_fix(const char *capability)
{
    return img_format("set " IMG_CAPABILITIES " to %s,%s", asked_for(), capability);
}
