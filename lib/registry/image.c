#include "registry/image.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/disk.h"
#include "oci/config.h"
#include "registry/registry.h"

enum { CONFIG_LIMIT = 8 << 20, INDEX_DEPTH_LIMIT = 4 };

typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    const char *repository;
    const ImgPlatform *platform;
    ImgMap *annotations; /* Gets those of each index on the way, unless it is NULL. */
} Search;

static gpointer fail_without_platform(const Search *search, const char *digest, GError **error)
{
    g_autofree char *platform = img_platform_format(search->platform);
    return img_fail_null(error, IMG_ERROR_NO_PLATFORM, "%s@%s has no image for %s",
                         search->repository, digest, img_text_or(platform, "any platform"));
}

static ImgManifest *find_manifest(const Search *search, const char *digest, int depth,
                                  GError **error)
{
    if (depth > INDEX_DEPTH_LIMIT)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "%s: its indexes nest deeper than the limit of %d", search->repository,
                             INDEX_DEPTH_LIMIT);
    g_autoptr(ImgManifest) manifest =
        img_registry_manifest(search->registry, search->task, search->repository, digest, error);
    if (!manifest || !manifest->children)
        return g_steal_pointer(&manifest);
    if (search->annotations)
        img_map_update(search->annotations, manifest->annotations);
    img_foreach (const ImgDescriptor *, child, manifest->children) {
        if (!search->platform || img_platform_matches(&child->platform, search->platform))
            return find_manifest(search, child->digest, depth + 1, error);
    }
    return fail_without_platform(search, digest, error);
}

static ImgStack *fetch_stack(const Search *search, const ImgManifest *manifest, GError **error)
{
    g_autoptr(GBytes) config = img_registry_blob(search->registry, search->task, search->repository,
                                                 manifest->config->digest, CONFIG_LIMIT, error);
    if (!config)
        return NULL;
    return img_stack_new(search->repository, manifest, config, error);
}

ImgStack *img_registry_stack(ImgRegistry *registry, ImgTask *task, const char *repository,
                             const char *version, const ImgPlatform *platform, GError **error)
{
    Search search = {registry, task, repository, platform, NULL};
    g_autoptr(ImgManifest) recalled = img_registry_recall(registry, version);
    if (recalled && !recalled->children)
        return fetch_stack(&search, recalled, error);
    g_autoptr(ImgManifest) manifest = find_manifest(&search, version, 0, error);
    if (!manifest)
        return NULL;
    return fetch_stack(&search, manifest, error);
}

static ImgRemoteImage *fetch_image(const Search *search, const char *digest, GError **error)
{
    g_autoptr(ImgManifest) manifest = find_manifest(search, digest, 0, error);
    if (!manifest)
        return NULL;
    g_autoptr(GBytes) body = img_registry_blob(search->registry, search->task, search->repository,
                                               manifest->config->digest, CONFIG_LIMIT, error);
    if (!body)
        return NULL;
    g_autoptr(json_t) written = img_json_parse(body, search->repository, IMG_ERROR_FAILED, error);
    if (!written)
        return NULL;
    ImgPlatform stated =
        img_platform_make(img_json_text(written, "os"), img_json_text(written, "architecture"),
                          img_json_text(written, "variant"));
    if (search->platform && *stated.architecture &&
        !img_platform_matches(&stated, search->platform))
        return fail_without_platform(search, digest, error);
    g_auto(ImgImageConfig) config = img_image_config_read(json_object_get(written, "config"));
    return img_new(ImgRemoteImage, g_strdup(manifest->digest), g_steal_pointer(&config.env),
                   g_steal_pointer(&config.labels));
}

static ImgRemoteImage *load_cached(const char *path)
{
    g_autoptr(json_t) cached = json_load_file(path, 0, NULL);
    if (!img_digest_is_valid(img_json_text(cached, "manifest")))
        return NULL;
    return img_new(ImgRemoteImage, img_json_dup(cached, "manifest"),
                   img_json_to_map(json_object_get(cached, "env")),
                   img_json_to_map(json_object_get(cached, "labels")));
}

static void save_cached(const char *path, const ImgRemoteImage *image)
{
    g_autoptr(json_t) cached =
        json_pack("{ss so so}", "manifest", image->manifest, "env", img_json_from_map(image->env),
                  "labels", img_json_from_map(image->labels));
    g_autofree char *text = img_json_dump(cached);
    img_disk_write(path, text, -1, NULL);
}

ImgRemoteImage *img_registry_image(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *digest, const ImgPlatform *platform, GError **error)
{
    g_autofree char *wanted = img_platform_format(platform);
    g_autofree char *name =
        g_strdelimit(g_strdup_printf("%s-%s.json", digest, img_text_or(wanted, "any")), ":/", '-');
    g_autofree char *path =
        g_build_filename(g_get_user_cache_dir(), "imgctl", "images-v1", name, NULL);
    ImgRemoteImage *image = load_cached(path);
    if (image)
        return image;
    g_autoptr(ImgMap) annotations = platform ? NULL : img_map_new();
    image =
        fetch_image(&(Search){registry, task, repository, platform, annotations}, digest, error);
    if (!image)
        return NULL;
    img_map_update(image->labels, annotations);
    save_cached(path, image);
    return image;
}

void img_remote_image_free(ImgRemoteImage *image)
{
    if (!image)
        return;
    g_free(image->manifest);
    img_map_free(image->env);
    img_map_free(image->labels);
    g_free(image);
}

const char *img_remote_image_label(const ImgRemoteImage *image, const char *name)
{
    return image ? img_map_get(image->labels, name) : NULL;
}
