#include "prove/reference.h"

#include "core/text.h"
#include "ledger/labels.h"
#include "oci/ref.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "spec/platforms.h"

static ImgLocalImage *find_local(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                 const char *reference, const ImgPlatform *platform)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, role, platform, NULL);
    return engine ? img_image_inspect(engine, task, reference, NULL) : NULL;
}

const ImgLocalImage *img_reference_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                        const char *reference, const ImgPlatform *platform,
                                        GError **error)
{
    g_autoptr(ImgLocalImage) local =
        platform ? find_local(hosts, task, role, reference, platform) : NULL;
    if (!platform || (local && img_platforms_find(local->architecture) == platform))
        return img_hosts_pull(hosts, task, role, reference, platform, error);
    if (local && !img_text_matches("[^/]+/.*", reference))
        return img_fail_null(error, IMG_ERROR_INVALID, "%s is for linux/%s", reference,
                             local->architecture);

    g_autoptr(ImgRef) ref = img_ref_parse(reference, error);
    g_autofree char *digest = ref ? img_registry_digest(hosts->registry, task, ref->repository,
                                                        img_ref_version(ref), error)
                                  : NULL;
    if (!digest)
        return NULL;
    g_autoptr(ImgRemoteImage) image =
        img_registry_image(hosts->registry, task, ref->repository, digest, platform, error);
    if (!image)
        return NULL;
    g_autofree char *own = img_ref_format(ref->repository, image->manifest);
    return img_hosts_pull(hosts, task, role, own, platform, error);
}

/* The platform that the config of a plain image states. */
static const ImgPlatform *platform_of(ImgHosts *hosts, ImgTask *task, const char *repository,
                                      const char *digest)
{
    g_autoptr(ImgStack) stack =
        img_registry_stack(hosts->registry, task, repository, digest, NULL, NULL);
    return stack ? img_platforms_find(stack->platform.architecture) : NULL;
}

GPtrArray *img_reference_platforms(ImgHosts *hosts, ImgTask *task, const char *reference)
{
    g_autoptr(ImgRef) ref = strchr(reference, '/') ? img_ref_parse(reference, NULL) : NULL;
    g_autoptr(ImgLocalImage) local =
        ref && !ref->digest ? find_local(hosts, task, IMG_BUILD_ENGINE, reference, NULL) : NULL;
    if (!ref || local)
        return NULL;
    ImgRegistry *registry = hosts->registry;
    g_autoptr(ImgManifest) manifest =
        img_registry_manifest(registry, task, ref->repository, img_ref_version(ref), NULL);
    if (!manifest || (manifest->children && !img_map_get(manifest->annotations, IMG_LABEL_BUILD)))
        return NULL;

    g_autoptr(GPtrArray) platforms = g_ptr_array_new();
    if (!manifest->children)
        g_ptr_array_add(platforms,
                        (gpointer)platform_of(hosts, task, ref->repository, manifest->digest));
    img_foreach (const ImgDescriptor *, child, manifest->children)
        g_ptr_array_add(platforms, (gpointer)img_platforms_find(child->platform.architecture));
    return platforms->len == 0 || g_ptr_array_find(platforms, NULL, NULL)
               ? NULL
               : g_steal_pointer(&platforms);
}
