#include "hosts/extract.h"

#include "core/canonical.h"
#include "engine/container.h"
#include "layer/owners.h"
#include "layer/saved.h"
#include "layer/tidy.h"
#include "task/mutex.h"
#include "task/parallel.h"
#include "verify/probe.h"

#define PROBE IMG_CHANGES_FOLDER "/imgprobe"
#define LISTING IMG_CHANGES_FOLDER "/listing"

enum { TREES_KEPT = 16, RPM_LIST_LIMIT = 256 << 20 };
#define BYTES_KEPT ((gint64)4 << 30)

typedef struct {
    ImgGate *turn;
    ImgFileTree *tree; /* NULL unless it is among the recent ones. */
} Slot;

struct ImgExtractor {
    const char *owner;
    ImgMutex mutex;
    ImgMap *slots;
    GQueue recent; /* Of Slot, the newest first. */
};

static void slot_free(Slot *slot)
{
    img_gate_free(slot->turn);
    img_filetree_unref(slot->tree);
    g_free(slot);
}

ImgExtractor *img_extractor_new(const char *owner)
{
    return img_new(ImgExtractor, .owner = owner, .slots = img_map_new_of(slot_free));
}

void img_extractor_free(ImgExtractor *extractor)
{
    g_queue_clear(&extractor->recent);
    img_map_free(extractor->slots);
    g_free(extractor);
}

static Slot *find_slot(ImgExtractor *extractor, const char *key)
{
    IMG_LOCKED(&extractor->mutex);
    if (!img_map_find(extractor->slots, key))
        img_map_put(extractor->slots, key, img_new(Slot, .turn = img_gate_new(1)));
    return img_map_find(extractor->slots, key);
}

static ImgFileTree *recall(ImgExtractor *extractor, const Slot *slot)
{
    IMG_LOCKED(&extractor->mutex);
    return slot->tree ? img_filetree_ref(slot->tree) : NULL;
}

static void remember(ImgExtractor *extractor, Slot *slot, const ImgFileTree *tree)
{
    IMG_LOCKED(&extractor->mutex);
    if (!slot->tree)
        slot->tree = img_filetree_ref(tree);
    g_queue_remove(&extractor->recent, slot);
    g_queue_push_head(&extractor->recent, slot);

    guint kept = 1;
    gint64 bytes = 0;
    for (const GList *link = extractor->recent.head->next; link; link = link->next, kept++) {
        bytes += img_filetree_size(((Slot *)link->data)->tree);
        if (kept == TREES_KEPT || bytes > BYTES_KEPT)
            break;
    }
    while (extractor->recent.length > kept)
        g_clear_pointer(&((Slot *)g_queue_pop_tail(&extractor->recent))->tree, img_filetree_unref);
}

typedef struct {
    ImgExtractor *extractor;
    ImgEngine *engine;
    ImgTask *task;
    const ImgLocalImage *image, *base;
    gboolean has_content;
    ImgMaker maker;
    gint64 parts_since;
    ImgFileTree *tree;
} Extraction;

static gboolean take_report(ImgStream report, void *data, GError **error)
{
    Extraction *extraction = data;
    extraction->tree = img_filetree_read(report, extraction->has_content, error);
    return extraction->tree != NULL;
}

/* Takes the probe's verb from @command, and what it reads from @files. */
static ImgFileTree *run_probe(Extraction *extraction, ImgList *command, ImgFileSet *files,
                              GError **error)
{
    g_autoptr(GBytes) probe = img_probe_for_engine(extraction->engine, extraction->task, error);
    if (!probe)
        return NULL;
    img_fileset_add_program(files, PROBE, probe);
    img_list_extend(command, extraction->image->volumes);
    /* Where NVIDIA's runtime is the default, it would add the host's driver to the files. */
    g_autoptr(ImgMap) environment = img_map_new();
    img_map_set(environment, "NVIDIA_VISIBLE_DEVICES", "void");
    /* An image with no base is a part, and names no user. Given one, Podman adds /etc/passwd. */
    gboolean is_part = extraction->has_content && !extraction->base;
    ImgContainer container = {
        extraction->image->id, extraction->extractor->owner,   command,
        environment,           .user = is_part ? NULL : "0:0", .files = files};
    if (img_container_stream(extraction->engine, extraction->task, &container, take_report,
                             extraction, error))
        return extraction->tree;
    img_filetree_unref(extraction->tree);
    img_error_blame_host(*error);
    g_prefix_error(error, "cannot take the image's files out of the engine: ");
    return NULL;
}

static ImgFileTree *list_files(Extraction *extraction, GError **error)
{
    g_autoptr(ImgList) command = img_list_of("/" PROBE, "list");
    g_autoptr(ImgFileSet) files = img_fileset_new();
    return run_probe(extraction, command, files, error);
}

/* @listing may be NULL. */
static void add_listing(ImgFileSet *files, const ImgFileTree *listing)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) nodes = listing ? img_filetree_nodes(listing) : NULL;
    img_foreach (const ImgNode *, node, nodes) {
        g_autofree char *line = img_node_format(node);
        g_string_append(text, line);
    }
    g_string_append(text, IMG_NODES_END);
    img_fileset_add_text(files, LISTING, text->str);
}

static gboolean take_rpms(ImgStream list, void *tree, GError **error)
{
    g_autofree char *text = img_stream_read_text(list, RPM_LIST_LIMIT, error);
    if (text)
        img_owners_add_rpms(tree, text);
    return text != NULL;
}

/* Without a working rpm, its packages' files are split by their folders. */
static void find_rpms(const Extraction *extraction, ImgFileTree *tree)
{
    if (!extraction->base || !img_owners_need_rpm(tree))
        return;
    g_autoptr(ImgList) command = img_list_of("rpm", "-qa", "--qf", IMG_RPM_FORMAT);
    ImgContainer container = {extraction->image->id, extraction->extractor->owner, command,
                              .user = "0:0"};
    g_autoptr(GError) cause = NULL;
    if (!img_container_stream(extraction->engine, extraction->task, &container, take_rpms, tree,
                              &cause))
        img_task_say(extraction->task, IMG_EVENT_NOTE, "its layers are not split by RPM: %s",
                     cause->message);
}

static ImgFileTree *read_changes(Extraction *extraction, GError **error)
{
    g_autoptr(ImgFileTree) listing = NULL;
    if (extraction->base && extraction->base->layers->len == extraction->image->layers->len)
        return img_filetree_new(error);
    if (extraction->base) {
        listing = img_extract_listing(extraction->extractor, extraction->engine, extraction->task,
                                      extraction->base, error);
        if (!listing)
            return NULL;
    }
    g_autoptr(ImgList) command = img_list_of("/" PROBE, "changes", "/" LISTING);
    g_autoptr(ImgFileSet) files = img_fileset_new();
    add_listing(files, listing);
    g_autoptr(ImgFileTree) tree = run_probe(extraction, command, files, error);
    if (tree)
        find_rpms(extraction, tree);
    /* The owners are found first, since they are told apart by apt's log. */
    if (!tree || !img_owners_find(tree, error))
        return NULL;
    if (extraction->maker == IMG_MAKER_USER)
        img_filetree_set_batch(tree, IMG_BATCH_USERS);
    img_dates_find_recent(tree, listing, extraction->parts_since);
    if (!img_tidy_tree(tree, listing, extraction->maker, error) ||
        !img_dates_settle(tree, listing, extraction->maker, error))
        return NULL;
    return g_steal_pointer(&tree);
}

static ImgFileTree *obtain(Extraction *extraction, GError **error)
{
    g_autofree char *key =
        img_canonical("[%s,%b,%i,%l,%l]", img_engine_about(extraction->engine)->host,
                      extraction->has_content, (gint64)extraction->maker, extraction->image->layers,
                      extraction->base ? extraction->base->layers : NULL);
    Slot *slot = find_slot(extraction->extractor, key);
    if (!img_gate_enter(slot->turn, extraction->task, error))
        return NULL;
    ImgFileTree *tree = recall(extraction->extractor, slot);
    if (!tree && extraction->has_content)
        tree = read_changes(extraction, error);
    else if (!tree)
        tree = list_files(extraction, error);
    if (tree)
        remember(extraction->extractor, slot, tree);
    img_gate_leave(slot->turn);
    return tree;
}

ImgFileTree *img_extract_listing(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgLocalImage *image, GError **error)
{
    return obtain(&(Extraction){extractor, engine, task, .image = image}, error);
}

ImgFileTree *img_extract_changes(ImgExtractor *extractor, ImgEngine *engine, ImgTask *task,
                                 const ImgChanges *changes, GError **error)
{
    Extraction extraction = {
        extractor,     engine, task,           changes->image,
        changes->base, TRUE,   changes->maker, .parts_since = changes->parts_since};
    return obtain(&extraction, error);
}

typedef struct {
    const ImgLocalImage *image;
    const ImgStack *base;
    ImgAssembly *assembly;
} Saving;

static gboolean take_saved(ImgStream archive, void *data, GError **error)
{
    Saving *saving = data;
    saving->assembly = img_saved_read(archive, saving->image->layers, saving->base, error);
    return saving->assembly != NULL;
}

ImgAssembly *img_extract_layers(ImgEngine *engine, ImgTask *task, const ImgLocalImage *image,
                                const ImgStack *base, GError **error)
{
    Saving saving = {image, .base = base};
    img_image_save(engine, task, image->id, take_saved, &saving, error);
    return saving.assembly;
}
