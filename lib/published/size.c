#include "published/size.h"

#include "config/named.h"
#include "core/digest.h"
#include "core/text.h"
#include "engine/images.h"
#include "oci/ref.h"
#include "recipe/context.h"
#include "registry/image.h"
#include "spec/platforms.h"
#include "sync/blob.h"

#include <stdatomic.h>
#include <sys/utsname.h>

enum { READERS = 8 };

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlatform *platform; /* May be NULL. */
    const char *reference;
    ImgLocalImage *local;
    ImgAssembly *saved; /* If it is from the engine. */
    _Atomic gint64 downloaded;
} Subject;

static void subject_clear(Subject *subject)
{
    img_local_image_free(subject->local);
    img_assembly_free(subject->saved);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static ImgStack *find_in_engine(Subject *subject, GError **error)
{
    ImgEngine *engine =
        img_hosts_engine(subject->hosts, subject->task, IMG_BUILD_ENGINE, NULL, error);
    if (!engine)
        return NULL;
    subject->local = img_image_inspect(engine, subject->task, subject->reference, error);
    if (!subject->local)
        return NULL;
    subject->saved = img_extract_layers(engine, subject->task, subject->local, NULL, error);
    if (!subject->saved)
        return NULL;

    const ImgAssembly *saved = subject->saved;
    g_autoptr(GPtrArray) blobs = g_ptr_array_new();
    img_list_each (saved->diff_ids, diff_id) {
        ImgLayer *layer = img_map_find(saved->layers, diff_id);
        if (!img_layer_pack(layer, subject->task, subject->hosts->packing, saved->spool, error))
            return NULL;
        img_spool_discard(saved->spool, layer->packed.offset, layer->packed.size);
        g_ptr_array_add(blobs, layer->blob);
    }
    g_autoptr(ImgManifest) manifest = img_assembly_manifest(saved, blobs, error);
    if (!manifest)
        return NULL;
    return img_stack_new(NULL, manifest, saved->config, error);
}

static ImgStack *find_in_registry(Subject *subject, GError **error)
{
    g_autoptr(ImgRef) ref = img_ref_parse(subject->reference, error);
    if (!ref)
        return NULL;
    struct utsname ours;
    uname(&ours);

    return img_registry_stack(
        subject->hosts->registry, subject->task, ref->repository, img_ref_version(ref),
        subject->platform ? subject->platform : img_platforms_find(ours.machine), error);
}

static ImgStack *find_published(Subject *subject, GError **error)
{
    const ImgWorkspace *workspace = subject->hosts->workspace;
    g_autoptr(ImgRef) ref = img_named_parse(workspace->settings, subject->reference, error);
    if (!ref)
        return NULL;
    g_autofree char *name = g_strndup(subject->reference, strcspn(subject->reference, ":@"));
    g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
    return img_registry_stack(subject->hosts->registry, subject->task, ref->repository,
                              img_ref_version(ref),
                              subject->platform ? subject->platform : spec->platform, error);
}

typedef ImgStack *(*Finder)(Subject *subject, GError **error);

/* The registry is what runners pull from, so it is asked first if the image is plainly its own. */
static ImgStack *find(Subject *subject, GError **error)
{
    const char *reference = subject->reference;
    gboolean is_name = img_text_matches(
        "[^/:@]+-linux-[^/:@]+(:" IMG_TAG_PATTERN "|@" IMG_DIGEST_PATTERN ")?", reference);
    Finder first = find_in_engine, second = find_in_registry;
    if (is_name && img_destination_is_set(subject->hosts->workspace->settings)) {
        first = find_published;
        second = find_in_engine;
    } else if (is_name || g_str_has_prefix(reference, IMG_LOCAL) ||
               g_str_has_prefix(reference, "sha256:")) {
        second = NULL;
    } else if (img_text_matches("[^/]*[.:][^/]*/.*", reference)) {
        first = find_in_registry;
        second = find_in_engine;
    }

    g_autoptr(GError) cause = NULL, later = NULL;
    ImgStack *stack = first(subject, &cause);
    /* An image that is there, but could not be read, must not be taken for another. */
    gboolean is_absent =
        img_error_is(cause, IMG_ERROR_NOT_FOUND) || (first == find_in_engine && !subject->local);
    if (!stack && second && is_absent)
        stack = second(subject, &later);
    if (stack)
        return stack;
    g_prefix_error(&cause, "cannot read %s: ", reference);
    if (later)
        img_error_append(&cause, "; %s", later->message);
    return img_pass_on_null(error, cause);
}

typedef struct {
    Subject *subject;
    const ImgStack *stack;
    GPtrArray *trees;
} Reading;

static void count_bytes(gint64 bytes, void *data)
{
    const Reading *reading = data;
    gint64 done = atomic_fetch_add(&reading->subject->downloaded, bytes) + bytes;
    img_task_progress(reading->subject->task, "read", done,
                      img_stack_cost(reading->stack, NULL).compressed);
}

static gboolean read_layer(gsize index, void *data, GError **error)
{
    Reading *reading = data;
    const Subject *subject = reading->subject;
    gpointer *tree = &reading->trees->pdata[index];
    if (subject->saved) {
        g_auto(ImgLayerReader) reader = {0};
        const ImgLayer *layer =
            img_map_find(subject->saved->layers, reading->stack->diff_ids->pdata[index]);
        *tree = img_weights_read_layer(img_layer_open(layer, &reader), error);
        return *tree != NULL;
    }
    g_autoptr(ImgBlob) blob =
        img_blob_download(subject->hosts->registry, subject->task, reading->stack->repository,
                          reading->stack->manifest->layers->pdata[index], error);
    if (!blob)
        return FALSE;
    img_blob_watch(blob, count_bytes, reading);
    *tree = img_weights_read_layer(img_blob_stream(blob), error);
    return *tree != NULL;
}

static ImgWeights *weigh(Subject *subject, const ImgStack *stack, GError **error)
{
    guint count = stack->diff_ids->len;
    g_autoptr(GPtrArray) trees = img_array_new(img_filetree_unref);
    g_ptr_array_set_size(trees, (gint)count);
    if (!img_parallel_try(count, MIN(g_get_num_processors(), READERS), read_layer,
                          &(Reading){subject, stack, trees}, error))
        return NULL;
    return img_weights_new(trees, error);
}

gboolean img_size_measure(ImgHosts *hosts, ImgTask *task, const char *image, const char *other,
                          const ImgPlatform *platform, gboolean reads_layers, ImgSize *size,
                          GError **error)
{
    if (other) {
        g_auto(Subject) earlier = {hosts, task, platform, .reference = other};
        size->other = find(&earlier, error);
        if (!size->other)
            return FALSE;
    }
    g_auto(Subject) subject = {hosts, task, platform, .reference = image};
    size->stack = find(&subject, error);
    if (!size->stack || !reads_layers)
        return size->stack != NULL;

    size->weights = weigh(&subject, size->stack, error);
    if (!size->weights)
        return FALSE;
    size->waste = img_waste_find(size->weights);
    return TRUE;
}

void img_size_clear(ImgSize *size)
{
    img_stack_free(size->stack);
    img_stack_free(size->other);
    img_weights_free(size->weights);
    img_array_free(size->waste);
}
