#include "prove/fits.h"

#include "config/named.h"
#include "core/text.h"
#include "evidence/attestations.h"
#include "evidence/notes.h"
#include "ledger/labels.h"
#include "prove/examine.h"
#include "prove/prove.h"
#include "registry/registry.h"
#include "spec/machines.h"
#include "spec/platforms.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgList *references;
    GPtrArray **found; /* For each reference, of ImgNeeded. */
} Search;

static void needed_free(ImgNeeded *image)
{
    g_free(image->name);
    g_free(image->ref);
    img_array_free(image->needs);
    json_decref(image->gpus);
    g_clear_error(&image->error);
    g_free(image);
}

static ImgNeeded *add_image(GPtrArray *found, const char *name)
{
    ImgNeeded *image = img_new(ImgNeeded, .name = g_strdup(name));
    g_ptr_array_add(found, image);
    return image;
}

static gboolean examine_locally(const Search *search, ImgTask *task, ImgNeeded *image,
                                GError **error)
{
    g_autoptr(GPtrArray) platforms = g_ptr_array_new();
    g_ptr_array_add(platforms, (gpointer)image->platform);
    ImgPlanInputs inputs = *search->inputs;
    inputs.platforms = image->platform ? platforms : inputs.platforms;
    g_auto(ImgExamination) examination = {0};
    if (!img_examine_obtain(search->hosts, task, &inputs, img_text_or(image->ref, image->name),
                            NULL, &examination, error))
        return FALSE;
    img_text_assign(&image->ref, examination.source);
    g_autoptr(ImgOutcome) outcome = img_checks_run(
        search->hosts, task,
        &(ImgChecksRequest){IMG_TEST_ENGINE, img_at(inputs.platforms, 0), examination.spec,
                            examination.image, .leaves_gpu = TRUE, .only_needs = TRUE});
    if (outcome->verdict == IMG_VERDICT_NONE)
        return img_error_pass_copy(outcome->error, error);
    image->is_examined = TRUE;
    image->needs = g_steal_pointer(&outcome->needs);
    return TRUE;
}

/* That may pull gigabytes, so few do it at once. */
static void examine(const Search *search, ImgNeeded *image)
{
    g_autoptr(ImgTask) task = img_task_child(search->task, image->name, 0);
    if (!img_gate_enter(search->hosts->builds, task, &image->error))
        return;
    gboolean done = examine_locally(search, task, image, &image->error);
    img_gate_leave(search->hosts->builds);
    img_task_say(task, IMG_EVENT_DONE, done ? "examined" : "stopped");
}

static void read_evidence(const Search *search, const char *repository, const char *digest,
                          ImgNeeded *image)
{
    ImgSubject subject = {search->hosts->registry, search->task, repository, digest};
    image->ref = img_ref_format(repository, digest);
    g_autoptr(GPtrArray) listed = img_attached_list(&subject, &image->error);
    g_autoptr(json_t) needs = NULL;
    if (!listed || !img_attestations_read_needs(&subject, listed, &needs, &image->error))
        return;
    image->gpus = img_notes_list_gpus(listed);
    image->needs = img_needs_read(needs);
    if (!needs)
        examine(search, image);
}

/* Fails, with nothing added to @found, if the registry does not give @ref. */
static gboolean read_published(const Search *search, const char *name, const ImgRef *ref,
                               const char *version, GPtrArray *found, GError **error)
{
    ImgRegistry *registry = search->hosts->registry;
    gboolean may_be_index = FALSE;
    g_autofree char *digest =
        img_registry_head(registry, search->task, ref->repository, version, &may_be_index, error);
    g_autoptr(ImgManifest) index =
        digest && may_be_index
            ? img_registry_kept_manifest(registry, search->task, ref->repository, digest, error)
            : NULL;
    if (!digest || (may_be_index && !index))
        return FALSE;
    if (!index || !index->children) {
        read_evidence(search, ref->repository, digest, add_image(found, name));
        return TRUE;
    }
    if (!img_map_get(index->annotations, IMG_LABEL_BUILD))
        return img_fail(error, IMG_ERROR_NOT_FOUND, "%s has no evidence", name);
    img_foreach (const ImgDescriptor *, child, index->children) {
        const ImgPlatform *platform = img_platforms_find(child->platform.architecture);
        if (!img_platforms_include(search->inputs->platforms, platform))
            continue;
        ImgNeeded *image = add_image(found, name);
        image->platform = platform;
        read_evidence(search, ref->repository, child->digest, image);
    }
    return TRUE;
}

static gboolean read_newest(const Search *search, const char *name, const ImgRef *ref,
                            GPtrArray *found, GError **error)
{
    g_autoptr(ImgPublished) published =
        img_published_find(search->hosts, search->task, name, error);
    if (!published)
        return FALSE;
    const ImgBuild *newest = img_at(published->ledger->builds, 0);
    if (!newest)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "it is not built yet");
    g_autofree char *tag = img_published_tag(published, newest->tag);
    return read_published(search, name, ref, tag, found, error);
}

static gboolean is_in_engine(const Search *search, const char *reference)
{
    ImgEngine *engine = img_hosts_engine(search->hosts, search->task, IMG_TEST_ENGINE, NULL, NULL);
    g_autoptr(ImgLocalImage) image =
        engine ? img_image_inspect(engine, search->task, reference, NULL) : NULL;
    return image != NULL;
}

static gboolean read_named(const Search *search, const char *name, GPtrArray *found, GError **error)
{
    const ImgSettings *settings = search->hosts->workspace->settings;
    if (!img_destination_is_set(settings))
        return img_fail(error, IMG_ERROR_NOT_FOUND, "it is not built yet");
    g_autoptr(ImgRef) ref = img_named_parse(settings, name, error);
    if (!ref)
        return FALSE;
    img_registry_note_own(search->hosts->registry, ref->repository);
    g_autoptr(GError) cause = NULL;
    if (read_published(search, name, ref, img_ref_version(ref), found, &cause))
        return TRUE;
    if (!img_error_may_be_absence(cause) || strpbrk(name, ":@"))
        return img_pass_on(error, cause);
    return read_newest(search, name, ref, found, error);
}

/* An engine's tag may name another image than the registry's does. */
static void find_other(const Search *search, const char *reference, GPtrArray *found)
{
    g_autoptr(ImgRef) ref = strchr(reference, '/') ? img_ref_parse(reference, NULL) : NULL;
    if (!ref || (!ref->digest && is_in_engine(search, reference)) ||
        !read_published(search, reference, ref, img_ref_version(ref), found, NULL))
        examine(search, add_image(found, reference));
}

static void find_one(gsize index, void *data)
{
    const Search *search = data;
    const char *reference = search->references->pdata[index];
    GPtrArray *found = search->found[index] = g_ptr_array_new();
    g_autoptr(GError) cause = NULL;
    if (!img_named_is(reference)) {
        find_other(search, reference, found);
    } else if (!read_named(search, reference, found, &cause)) {
        ImgNeeded *image = add_image(found, reference);
        if (img_error_is(cause, IMG_ERROR_NOT_FOUND) && is_in_engine(search, reference))
            examine(search, image);
        else
            image->error = g_steal_pointer(&cause);
    }
}

GPtrArray *img_fits_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *references)
{
    g_autofree GPtrArray **found = g_new(GPtrArray *, references->len);
    img_parallel(references->len, MAX(img_hosts_connections(hosts), 2), find_one,
                 &(Search){hosts, task, inputs, references, found});
    GPtrArray *all = img_array_new(needed_free);
    for (guint i = 0; i < references->len; i++)
        g_ptr_array_extend_and_steal(all, found[i]);
    return all;
}

/* How a GPU is attached changes the result, so a machine with a `test` must have passed it itself.
 */
gboolean img_fits_is_proven(const ImgWorkspace *workspace, const ImgNeeded *image,
                            const ImgMachine *machine)
{
    img_json_each (image->gpus, gpu) {
        ImgSeenGpu seen = {img_json_text(gpu, "arch"), img_json_text(gpu, "driver"),
                           img_json_text(gpu, "cuda")};
        g_autofree char *mismatch = img_machine_mismatch(workspace, machine, &seen);
        if (!mismatch &&
            (machine->test.reach == IMG_REACH_NONE || img_json_is(gpu, "machine", machine->name)))
            return TRUE;
    }
    return FALSE;
}
