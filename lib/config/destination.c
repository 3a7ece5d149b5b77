#include "config/destination.h"

#include "config/workspace.h"
#include "ledger/stamp.h"
#include "oci/ref.h"

/* A tag has 128 characters, of which "-checked-<key>-<stamp>-<hash>" takes 58. */
enum { SHARED_NAME_LIMIT = 70 };

gboolean img_destination_is_set(const ImgSettings *settings)
{
    return settings->registry || settings->repository;
}

ImgDestination *img_destination_new(const ImgSettings *settings, const char *name, GError **error)
{
    const char *shared = settings->repository;
    if (!img_destination_is_set(settings))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "the catalog does not say where images are published: set `registry:` "
                             "in " IMG_CATALOG_PATH);
    if (shared && strlen(name) > SHARED_NAME_LIMIT)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "in a shared repository a name has at most %d characters, to leave "
                             "room in its tags; this one has %zu",
                             SHARED_NAME_LIMIT, strlen(name));
    g_autofree char *path = shared
                                ? g_strndup(shared, strlen(shared) - g_str_has_suffix(shared, "/"))
                                : g_build_path("/", settings->registry, name, NULL);
    g_autoptr(ImgRef) ref = img_ref_parse(path, error);
    if (!ref)
        return NULL;
    ImgDestination *destination = g_new(ImgDestination, 1);
    destination->repository = g_strdup(ref->repository);
    destination->prefix = shared ? g_strconcat(name, "-", NULL) : g_strdup("");
    destination->short_stamps =
        shared && strlen(name) + IMG_STAMP_DERIVED_EXTRA > SHARED_NAME_LIMIT;
    return destination;
}

ImgDestination *img_destination_copy(const ImgDestination *destination)
{
    return img_new(ImgDestination, g_strdup(destination->repository), g_strdup(destination->prefix),
                   destination->short_stamps);
}

void img_destination_free(ImgDestination *destination)
{
    if (!destination)
        return;
    g_free(destination->repository);
    g_free(destination->prefix);
    g_free(destination);
}
