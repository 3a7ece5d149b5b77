#include "publish/kit.h"

#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "ledger/stamp.h"
#include "make/supplied.h"
#include "publish/upload.h"
#include "registry/registry.h"

enum { HASH_LENGTH = 8 };

/* With every folder, since not all that unpack a layer make one that is missing for all to read. */
static ImgFileSet *date_files(const ImgFileSet *files)
{
    ImgFileSet *dated = img_fileset_new();
    g_autoptr(ImgList) paths = img_fileset_paths(files, "");
    img_list_each (paths, path) {
        for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
            g_autofree char *folder = g_strndup(path, slash - path);
            if (!img_fileset_get(dated, folder))
                img_fileset_add_dated(dated, folder, &(ImgFile){IMG_MODE_FOLDER, .text = ""},
                                      IMG_SECOND_NS);
        }
        img_fileset_add_dated(dated, path, img_fileset_get(files, path), IMG_SECOND_NS);
    }
    return dated;
}

/* The checks go through the entrypoint by themselves. Without our labels, nothing takes the kit for
 * the build. */
static GBytes *write_config(const ImgStack *stack, const char *diff_id, GError **error)
{
    g_autoptr(json_t) config =
        img_json_parse(stack->config, "the config", IMG_ERROR_UNAVAILABLE, error);
    if (!config)
        return NULL;
    json_t *settings = json_object_get(config, "config");
    json_object_del(settings, "Entrypoint");
    json_object_del(settings, "Cmd");
    json_object_del(settings, "Healthcheck");
    g_autoptr(json_t) names = img_json_keys(json_object_get(settings, "Labels"));
    img_json_each (names, name) {
        if (g_str_has_prefix(json_string_value(name), "imgctl."))
            json_object_del(json_object_get(settings, "Labels"), json_string_value(name));
    }
    img_json_add(img_json_get(config, "rootfs", "diff_ids"), diff_id);
    json_array_append_new(json_object_get(config, "history"),
                          json_pack("{ss}", "created_by", "imgctl's GPU checks"));
    return img_json_bytes(config);
}

typedef struct {
    ImgHosts *hosts;
    const ImgTarget *target;
    const ImgArtifact *artifact;
    ImgAssembly *kit;
    const char *diff_id;
} Work;

static gpointer upload(ImgTask *task, void *data, GError **error)
{
    const Work *work = data;
    const ImgPublished *published = work->target->published;
    const char *repository = published->destination->repository;
    g_autoptr(ImgStack) stack = img_registry_stack(work->hosts->registry, task, repository,
                                                   work->artifact->digest, NULL, error);
    work->kit->config = stack ? write_config(stack, work->diff_id, error) : NULL;
    if (!work->kit->config)
        return NULL;
    img_list_extend(work->kit->diff_ids, stack->diff_ids);
    img_list_add(work->kit->diff_ids, work->diff_id);
    g_autoptr(ImgLeaks) secrets =
        img_supplied_leaks(work->hosts->workspace, work->target->spec->entry);
    if (!img_leaks_check(secrets, task, work->kit, error))
        return NULL;

    /* enroot reads every layer as it does the first. */
    const ImgDescriptor *first = img_at(stack->manifest->layers, 0);
    gboolean is_zstd = first && img_compression_of(first->media_type) == IMG_ZSTD;
    g_autofree char *hash = g_strndup(img_digest_hex(work->diff_id), HASH_LENGTH);
    g_autofree char *mark = img_mark_format(IMG_MARK_KIT, work->artifact->build, hash),
                    *tag = img_published_tag(published, mark);
    ImgUpload request = {work->kit, is_zstd ? IMG_ZSTD : IMG_GZIP, repository, tag, .base = stack};
    g_autoptr(ImgManifest) manifest = img_upload_image(work->hosts, task, &request, error);
    return manifest ? g_strdup(manifest->digest) : NULL;
}

/* A kit that is there already is not trusted: whoever made it could make any check pass. */
char *img_kit_push(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                   const ImgArtifact *artifact, const ImgFileSet *files, GError **error)
{
    g_autoptr(ImgFileSet) dated = date_files(files);
    g_autoptr(ImgTar) tar = img_tar_new(dated);
    g_autoptr(ImgAssembly) kit = img_assembly_new_empty(error);
    ImgStretch stored = {0};
    if (!kit || !img_spool_append(kit->spool, img_tar_stream(tar), &stored, error))
        return NULL;
    g_autoptr(GBytes) bytes = img_stretch_load(stored, error);
    if (!bytes)
        return NULL;
    g_autofree char *diff_id = img_digest_of_bytes(bytes);
    img_map_put(kit->layers, diff_id, img_layer_new_stored(diff_id, stored));
    g_autofree char *key = g_strjoin(" ", "kit", artifact->ref, diff_id, NULL);
    Work work = {hosts, target, artifact, kit, diff_id};
    return g_strdup(img_once(hosts->once, key, task, upload, &work, g_free, error));
}

ImgList *img_kit_list_spent(const ImgListing *listing, const ImgRetention *policy)
{
    g_autoptr(ImgMap) present = img_map_new(), decided = img_map_new();
    ImgMark mark;
    img_map_each (listing->contents.digests, tag) {
        if (!tag->text || !img_mark_parse_after_name(tag->key, &mark))
            continue;
        if (mark.kind == IMG_MARK_BUILD)
            img_map_set(present, mark.build, "");
        else if (mark.kind >= IMG_MARK_PASS && mark.kind <= IMG_MARK_ORPHAN)
            img_map_set(decided, mark.build, "");
    }
    ImgList *spent = img_list_new();
    img_map_each (listing->contents.digests, tag) {
        if (!tag->text || !img_mark_parse_after_name(tag->key, &mark) || mark.kind != IMG_MARK_KIT)
            continue;
        gint64 age = policy->now - img_stamp_time(mark.build + IMG_KEY_LENGTH + 1);
        if (!img_map_get(present, mark.build) || img_map_get(decided, mark.build) ||
            age >= policy->min_age)
            img_list_add(spent, tag->key);
    }
    return spent;
}

/* Deleting a manifest takes every tag that points at it. */
static gboolean has_other_tag(const ImgListing *listing, const char *tag, const char *digest)
{
    img_map_each (listing->contents.digests, other) {
        if (img_text_is(other->text, digest) && !img_text_is(other->key, tag))
            return TRUE;
    }
    return FALSE;
}

gboolean img_kit_delete(ImgListing *listing, const ImgList *tags, GError **error)
{
    img_list_each (tags, tag) {
        const char *digest = img_map_get(listing->contents.digests, tag);
        if (!digest || has_other_tag(listing, tag, digest))
            continue;
        g_autoptr(ImgList) own = img_list_of(tag);
        if (!img_registry_delete(listing->registry, listing->task, listing->repository, digest, own,
                                 error))
            return FALSE;
        img_listing_forget(listing, tag);
    }
    return TRUE;
}
