#include "config/pin.h"

#include "core/counted.h"
#include "core/text.h"
#include "oci/ref.h"

ImgPin *img_pin_new(void)
{
    return img_counted_new(ImgPin, 0);
}

ImgPin *img_pin_copy(const ImgPin *pin)
{
    ImgPin *copy = img_pin_new();
    *copy = (ImgPin){g_strdup(pin->ref),         g_strdup(pin->digest),
                     g_strdup(pin->manifest),    pin->mirrored,
                     g_strdup(pin->requirement), g_strdup(pin->disables_require),
                     g_strdup(pin->cuda),        pin->has_cudnn,
                     g_strdup(pin->cudnn),       g_strdup(pin->key),
                     g_strdup(pin->local),       g_strdup(pin->as_written)};
    return copy;
}

static void clear_pin(ImgPin *pin)
{
    g_free(pin->ref);
    g_free(pin->digest);
    g_free(pin->manifest);
    g_free(pin->requirement);
    g_free(pin->disables_require);
    g_free(pin->cuda);
    g_free(pin->cudnn);
    g_free(pin->key);
    g_free(pin->local);
    g_free(pin->as_written);
}
IMG_DEFINE_COUNTED(ImgPin, img_pin, pin, clear_pin)

const char *img_pin_identity(const ImgPin *pin)
{
    return pin->key ? pin->key : pin->manifest;
}

char *img_mirror_repository(const ImgSettings *settings, const char *path)
{
    if (!settings->mirror)
        return NULL;
    g_autofree char *joined = g_build_path("/", settings->mirror, path, NULL);
    g_autoptr(ImgRef) mirrored = img_ref_parse(joined, NULL);
    if (!mirrored)
        return NULL;
    char *repository = g_strdup(mirrored->repository);
    /* On Docker Hub a path is an owner and a name, and nothing deeper. */
    if (g_str_has_prefix(repository, "docker.io/"))
        g_strdelimit(strchr(img_ref_path(repository), '/') + 1, "/", '-');
    return repository;
}

char *img_pin_mirror(const ImgSettings *settings, const ImgPin *pin)
{
    g_autoptr(ImgRef) ref = settings->mirror ? img_ref_parse(pin->ref, NULL) : NULL;
    return ref ? img_mirror_repository(settings, img_ref_path(ref->repository)) : NULL;
}

char *img_pin_source(const ImgSettings *settings, const ImgPin *pin)
{
    if (pin->local)
        return g_strdup(pin->local);
    g_autoptr(ImgRef) ref = img_ref_parse(pin->ref, NULL);
    g_autofree char *mirror = pin->mirrored ? img_pin_mirror(settings, pin) : NULL;
    return img_ref_format(img_text_or(mirror, ref->repository), pin->manifest);
}
