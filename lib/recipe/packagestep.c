#include "recipe/packagestep.h"

#include "core/text.h"

void img_package_step_free(ImgPackageStep *step)
{
    g_free(step->id);
    g_free(step->wants);
    g_free(step->wants_on_base);
    g_free(step->servers);
    g_free(step->sources);
    img_array_free(step->after);
    img_package_set_unref(step->set);
    g_free(step);
}

const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set)
{
    return set->on_base ? step->wants_on_base : step->wants;
}

gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set)
{
    return set && img_text_is(set->wants, img_package_step_wants(step, set));
}
