#include "sync/copy.h"

#include "core/digest.h"
#include "core/text.h"
#include "sync/layout.h"
#include "task/mutex.h"

enum {
    BLOB_THREADS = 8,
    CHILD_THREADS = 4,
    DEPTH_LIMIT = 4,

    SMALL_BLOB = 1 << 20
};

struct ImgCopier {
    ImgTask *task;
    const GPtrArray *targets, *left_out;
    ImgOnce *once;
    ImgMutex mutex;
    GHashTable *gates; /* host -> ImgGate */
    ImgList *missing;
    _Atomic gint64 bytes_done, bytes_wanted, blobs, mounted;
};

/* One piece of a copy. */
typedef struct {
    ImgCopier *copier;
    ImgStore *from, *to;
    const char *digest;
    const ImgDescriptor *descriptor; /* If a manifest names it. */
    int depth;
    gboolean opened;
} Piece;

ImgCopier *img_copier_new(ImgTask *task, const GPtrArray *targets, const GPtrArray *left_out)
{
    ImgCopier *copier = img_new(ImgCopier, .task = task, .targets = targets, .left_out = left_out,
                                .once = img_once_new());
    copier->gates =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)img_gate_free);
    copier->missing = img_list_new();
    return copier;
}

void img_copier_free(ImgCopier *copier)
{
    img_once_free(copier->once);
    g_hash_table_unref(copier->gates);
    img_array_free(copier->missing);
    g_free(copier);
}

ImgCopyTotals img_copier_totals(ImgCopier *copier)
{
    return (ImgCopyTotals){copier->blobs, copier->bytes_done, copier->mounted,
                           img_list_sorted(copier->missing, strcmp)};
}

static ImgGate *gate_of(ImgCopier *copier, const ImgStore *store)
{
    IMG_LOCKED(&copier->mutex);
    if (!g_hash_table_contains(copier->gates, store->host))
        g_hash_table_insert(copier->gates, g_strdup(store->host), img_gate_new(store->connections));
    return g_hash_table_lookup(copier->gates, store->host);
}

/* A place within a host's cap, given back at the end of the scope. Never held while waiting for
 * another thread's work. */
typedef ImgGate Turn;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Turn, img_gate_leave)

static Turn *take_turn(ImgCopier *copier, const ImgStore *store, GError **error)
{
    ImgGate *gate = gate_of(copier, store);
    if (!img_gate_enter(gate, copier->task, error))
        return NULL;
    return gate;
}

gpointer img_copier_once(ImgCopier *copier, const char *key, ImgOnceWork work, void *data,
                         GDestroyNotify result_free, GError **error)
{
    return img_once(copier->once, key, copier->task, work, data, result_free, error);
}

static gpointer once(Piece *piece, const char *kind, const char *where, ImgOnceWork work,
                     GDestroyNotify result_free, GError **error)
{
    g_autofree char *key = g_strjoin(" ", kind, where, piece->digest, NULL);
    return img_copier_once(piece->copier, key, work, piece, result_free, error);
}

char *img_copier_head(ImgCopier *copier, ImgStore *store, const char *version,
                      gboolean *may_be_index, GError **error)
{
    g_autoptr(Turn) turn = take_turn(copier, store, error);
    if (!turn)
        return NULL;
    return store->type->digest(store, copier->task, version, may_be_index, error);
}

char *img_copier_find(ImgCopier *copier, ImgStore *store, const char *version, GError **error)
{
    gboolean may_be_index = FALSE;
    g_autoptr(GError) cause = NULL;
    char *digest = img_copier_head(copier, store, version, &may_be_index, &cause);
    if (digest)
        return digest;
    if (img_error_may_be_absence(cause))
        return g_strdup("");
    return img_pass_on_null(error, cause);
}

static ImgManifest *fetch_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                   GError **error)
{
    g_autoptr(Turn) turn = take_turn(copier, store, error);
    if (!turn)
        return NULL;
    return store->type->manifest(store, copier->task, version, error);
}

static gpointer fetch_by_digest(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    g_autoptr(ImgManifest) manifest =
        fetch_manifest(piece->copier, piece->from, piece->digest, error);
    return manifest ? g_bytes_ref(manifest->bytes) : NULL;
}

ImgManifest *img_copier_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                 GError **error)
{
    if (!img_digest_is_valid(version))
        return fetch_manifest(copier, store, version, error);
    Piece piece = {copier, store, .digest = version};
    GBytes *bytes =
        once(&piece, "bytes", store->name, fetch_by_digest, (GDestroyNotify)g_bytes_unref, error);
    if (!bytes)
        return NULL;
    return img_manifest_new(bytes, error);
}

static void count_bytes(gint64 bytes, void *data)
{
    ImgCopier *copier = data;
    copier->bytes_done += bytes;
    img_task_progress(copier->task, "copy", copier->bytes_done, copier->bytes_wanted);
}

static ImgBlob *open_blob(void *data, GError **error)
{
    Piece *piece = data;
    ImgCopier *copier = piece->copier;
    piece->opened = TRUE;
    ImgBlob *blob = piece->from->type->blob(piece->from, copier->task, piece->descriptor, error);
    if (blob) {
        img_blob_watch(blob, count_bytes, copier);
    } else if (img_error_is(*error, IMG_ERROR_NOT_FOUND)) {
        IMG_LOCKED(&copier->mutex);
        img_list_add_once(copier->missing, piece->digest);
    }
    return blob;
}

/* Takes the two hosts' turns in one order, so that copies in both directions cannot jam. */
static gboolean put_in_turn(Piece *piece, const char *holder, GError **error)
{
    ImgCopier *copier = piece->copier;
    int order = strcmp(piece->from->host, piece->to->host);
    g_autoptr(Turn) first = take_turn(copier, order < 0 ? piece->from : piece->to, error);
    if (!first)
        return FALSE;
    g_autoptr(Turn) second = NULL;
    if (order != 0) {
        second = take_turn(copier, order < 0 ? piece->to : piece->from, error);
        if (!second)
            return FALSE;
    }
    return piece->to->type->put_blob(piece->to, copier->task, piece->descriptor, holder, open_blob,
                                     piece, error);
}

static gboolean put_blob(Piece *piece, const char *holder, GError **error)
{
    ImgCopier *copier = piece->copier;
    copier->bytes_wanted += piece->descriptor->size;
    gboolean done = put_in_turn(piece, holder, error);
    if (!done || !piece->opened)
        copier->bytes_wanted -= piece->descriptor->size;
    if (done && piece->opened)
        copier->blobs++;
    else if (done)
        copier->mounted++;
    return done;
}

static gpointer name_holder(G_GNUC_UNUSED ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    return ((Piece *)data)->to->name;
}

/* A repository without tags has a blob only if a sync was killed. Asking to mount it from there
 * finds that out and opens the upload in one request. A large blob gets a HEAD all the same, since
 * some registries ignore mounts. */
static gboolean skips_head(const Piece *piece)
{
    return piece->to->untagged && piece->descriptor->size <= SMALL_BLOB;
}

/* An export may have left out a blob that an earlier one carried for another repository. */
static const char *find_sibling(const Piece *piece)
{
    ImgTask *task = piece->copier->task;
    const char *digest = piece->digest;
    if (!img_layout_is_address(piece->from->host) ||
        piece->from->type->has_blob(piece->from, task, digest, NULL))
        return NULL;
    img_foreach (ImgStore *, sibling, piece->copier->targets) {
        g_autoptr(Turn) turn = img_text_is(sibling->host, piece->to->host)
                                   ? take_turn(piece->copier, sibling, NULL)
                                   : NULL;
        if (turn && sibling->type->has_blob(sibling, task, digest, NULL))
            return sibling->name;
    }
    return NULL;
}

static gpointer bring_to_host(ImgTask *task, void *data, GError **error)
{
    Piece *piece = data;
    const char *holder =
        img_text_or(find_sibling(piece), skips_head(piece) ? piece->to->name : NULL);
    if (img_text_is(piece->from->host, piece->to->host))
        holder = piece->from->name;
    if (put_blob(piece, holder, error))
        return name_holder(task, data, error);
    piece->opened = TRUE;
    return NULL;
}

static gboolean target_has(const Piece *piece, GError **error)
{
    g_autoptr(Turn) turn = take_turn(piece->copier, piece->to, error);
    if (!turn)
        return FALSE;
    return piece->to->type->has_blob(piece->to, piece->copier->task, piece->digest, error);
}

/* A blob crosses to a host once. The host's other repositories then mount it. */
static gpointer ensure_blob(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    Piece *piece = data;
    g_autoptr(GError) cause = NULL;
    gboolean present = !skips_head(piece) && target_has(piece, &cause);
    if (cause && !img_error_may_be_absence(cause))
        return img_pass_on_null(error, cause);
    g_clear_error(&cause);
    const char *holder =
        once(piece, "host", piece->to->host, present ? name_holder : bring_to_host, NULL, &cause);
    if (present || img_text_is(holder, piece->to->name))
        return IMG_ONCE_YES;
    if (piece->opened)
        return img_pass_on_null(error, cause); /* It was this very attempt that failed. */
    if (!put_blob(piece, holder, error))
        return NULL;
    return IMG_ONCE_YES;
}

static gboolean copy_blob(gsize index, void *data, GError **error)
{
    Piece *piece = (Piece *)data + index;
    if (piece->descriptor->is_foreign)
        return TRUE;
    img_foreach (ImgStore *, earlier, piece->copier->left_out) {
        if (earlier->type->has_blob(earlier, piece->copier->task, piece->digest, NULL))
            return TRUE;
    }
    return once(piece, "blob", piece->to->name, ensure_blob, NULL, error) != NULL;
}

static gboolean copy_manifest(const Piece *parent, const ImgManifest *manifest, const char *version,
                              gboolean *indexed, GError **error);

/* Gives whether the target's referrers API took note of it. */
static gpointer ensure_child(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    const char *digest = piece->digest;
    g_autoptr(ImgManifest) manifest =
        img_copier_manifest(piece->copier, piece->from, digest, error);
    gboolean indexed = FALSE;
    if (!manifest || !copy_manifest(piece, manifest, digest, &indexed, error))
        return NULL;
    return indexed ? IMG_ONCE_YES : IMG_ONCE_NO;
}

static gboolean copy_child(gsize index, void *data, GError **error)
{
    Piece *piece = (Piece *)data + index;
    if (img_descriptor_is_blob(piece->descriptor))
        return TRUE;
    g_autofree char *present = img_copier_find(piece->copier, piece->to, piece->digest, NULL);
    if (present && *present)
        return TRUE;
    return once(piece, "manifest", piece->to->name, ensure_child, NULL, error) != NULL;
}

static gboolean copy_each(const Piece *parent, const GPtrArray *descriptors, guint threads,
                          gboolean (*copy)(gsize, void *, GError **), GError **error)
{
    gsize count = img_count(descriptors);
    g_autofree Piece *pieces = g_new(Piece, count);
    img_foreach (const ImgDescriptor *, descriptor, descriptors)
        pieces[descriptor_index] =
            (Piece){parent->copier,     parent->from, parent->to,
                    descriptor->digest, descriptor,   .depth = parent->depth + 1};
    return img_parallel_try(count, threads, copy, pieces, error);
}

static gboolean copy_manifest(const Piece *parent, const ImgManifest *manifest, const char *version,
                              gboolean *indexed, GError **error)
{
    if (parent->depth > DEPTH_LIMIT)
        return img_fail(error, IMG_ERROR_FAILED, "its indexes nest deeper than the limit of %d",
                        DEPTH_LIMIT);
    g_autoptr(GPtrArray) blobs = img_manifest_blobs(manifest);
    if (!copy_each(parent, blobs, BLOB_THREADS, copy_blob, error) ||
        !copy_each(parent, manifest->children, CHILD_THREADS, copy_child, error))
        return FALSE;
    g_autoptr(Turn) turn = take_turn(parent->copier, parent->to, error);
    if (!turn)
        return FALSE;
    return parent->to->type->put_manifest(parent->to, parent->copier->task, version, manifest,
                                          indexed, error);
}

gboolean img_copier_copy(ImgCopier *copier, ImgStore *from, ImgStore *to,
                         const ImgManifest *manifest, const char *version, GError **error)
{
    return copy_manifest(&(Piece){copier, from, .to = to}, manifest, version, NULL, error);
}

gboolean img_copier_copy_untagged(ImgCopier *copier, ImgStore *from, ImgStore *to,
                                  const char *digest, gboolean *indexed, GError **error)
{
    Piece piece = {copier, from, to, .digest = digest};
    gpointer answer = once(&piece, "manifest", to->name, ensure_child, NULL, error);
    *indexed = answer == IMG_ONCE_YES;
    return answer != NULL;
}

GPtrArray *img_copier_referrers(ImgCopier *copier, ImgStore *store, const char *digest,
                                GError **error)
{
    g_autoptr(Turn) turn = take_turn(copier, store, error);
    if (!turn)
        return NULL;
    return store->type->referrers(store, copier->task, digest, error);
}
