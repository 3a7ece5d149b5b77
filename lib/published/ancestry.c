#include "published/ancestry.h"

#include "core/digest.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "registry/image.h"
#include "registry/registry.h"

static void ancestor_free(ImgAncestor *ancestor)
{
    img_destination_free(ancestor->destination);
    img_array_free(ancestor->hashes);
    g_free(ancestor);
}

static ImgList *list_hashes(ImgHosts *hosts, const ImgSpec *spec)
{
    ImgList *hashes = img_list_new();
    img_foreach (const ImgPlatform *, platform, spec->platforms) {
        g_autoptr(ImgSpec) own = img_spec_new_on(hosts->workspace, spec->name, platform);
        ImgRun run = {0};
        if (!img_spec_accept(own, NULL) || !img_checks_hash(hosts->checks_hasher, own, &run, NULL))
            continue;
        img_list_add_once(hashes, run.checks);
        img_list_add_once(hashes, run.gpu_checks);
    }
    return hashes;
}

ImgPublished *img_ancestry_find(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec, GError **error)
{
    g_autoptr(ImgPublished) published = img_published_find(hosts, task, spec->name, error);
    if (!published || !spec->parent)
        return g_steal_pointer(&published);
    published->ancestors = img_array_new(ancestor_free);
    for (const ImgSpec *under = spec->parent; under; under = under->parent) {
        ImgAncestor ancestor = {img_destination_new(hosts->workspace->settings, under->name, error),
                                NULL};
        if (!ancestor.destination)
            return NULL;
        ancestor.hashes = list_hashes(hosts, under);
        g_ptr_array_add(published->ancestors, g_memdup2(&ancestor, sizeof ancestor));
    }
    return g_steal_pointer(&published);
}

typedef struct {
    ImgTask *task;
    const ImgPublished *published;
    gboolean if_tested;
    ImgFooting footing;
} Judge;

/* Sets *@image, unless gc has deleted it. */
static gboolean read_image(const Judge *judge, const ImgDestination *destination,
                           const char *digest, ImgRemoteImage **image, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *image = img_registry_image(judge->published->registry, judge->task, destination->repository,
                                digest, NULL, &cause);
    if (!*image && !img_error_may_be_absence(cause))
        return img_pass_on(error, cause);
    return TRUE;
}

/* Sets *@found if the ancestor's @build has that mark. */
static gboolean ask_mark(const Judge *judge, const ImgAncestor *ancestor, ImgMarkKind kind,
                         const char *build, const char *hash, gboolean *found, GError **error)
{
    g_autofree char *tag = img_mark_format(kind, build, hash), *digest = NULL;
    if (!*found && !img_published_ask(judge->published->registry, judge->task,
                                      ancestor->destination, tag, &digest, error))
        return FALSE;
    *found |= digest != NULL;
    return TRUE;
}

static gboolean judge_build(Judge *judge, guint depth, const char *build, GError **error)
{
    const ImgAncestor *ancestor = judge->published->ancestors->pdata[depth];
    gboolean is_held = FALSE, has_failed = FALSE, is_tested = !judge->if_tested;
    if (!ask_mark(judge, ancestor, IMG_MARK_HOLD, build, NULL, &is_held, error))
        return FALSE;
    img_list_each (ancestor->hashes, hash) {
        if (!ask_mark(judge, ancestor, IMG_MARK_FAIL, build, hash, &has_failed, error) ||
            !ask_mark(judge, ancestor, IMG_MARK_PASS, build, hash, &is_tested, error) ||
            !ask_mark(judge, ancestor, IMG_MARK_CHECKED, build, hash, &is_tested, error))
            return FALSE;
    }
    if (is_held)
        judge->footing = IMG_FOOTING_HELD;
    else if (has_failed)
        judge->footing = MAX(judge->footing, IMG_FOOTING_FAILED);
    else if (!is_tested)
        judge->footing = MAX(judge->footing, IMG_FOOTING_UNTESTED);
    return TRUE;
}

/* Judges the build of the ancestor at @depth on which @image lies, and so on downwards. */
static gboolean judge_under(Judge *judge, guint depth, const ImgRemoteImage *image, GError **error)
{
    const ImgAncestor *ancestor = img_at(judge->published->ancestors, depth);
    const char *digest = img_remote_image_label(image, IMG_LABEL_BASE_DIGEST);
    if (!ancestor || !img_digest_is_valid(digest))
        return TRUE;
    g_autoptr(ImgRemoteImage) under = NULL;
    if (!read_image(judge, ancestor->destination, digest, &under, error))
        return FALSE;
    const char *build = img_remote_image_label(under, IMG_LABEL_BUILD);
    if (img_tag_is_build(build) && !judge_build(judge, depth, build, error))
        return FALSE;
    return judge_under(judge, depth + 1, under, error);
}

static gboolean judge_manifest(Judge *judge, const char *digest, GError **error)
{
    const ImgPublished *published = judge->published;
    g_autoptr(ImgRemoteImage) image = NULL;
    if (!read_image(judge, published->destination, digest, &image, error))
        return FALSE;
    if (!image || img_text_is(image->manifest, digest))
        return judge_under(judge, 0, image, error);

    g_autoptr(ImgManifest) index = img_registry_kept_manifest(
        published->registry, judge->task, published->destination->repository, digest, error);
    img_foreach (const ImgDescriptor *, child, index ? index->children : NULL) {
        if (!judge_manifest(judge, child->digest, error))
            return FALSE;
    }
    return index != NULL;
}

gboolean img_ancestry_judge(ImgTask *task, const ImgPublished *published, const char *digest,
                            gboolean if_tested, ImgFooting *footing, GError **error)
{
    Judge judge = {task, published, if_tested, IMG_FOOTING_SOUND};
    if (!judge_manifest(&judge, digest, error))
        return FALSE;
    *footing = judge.footing;
    return TRUE;
}
