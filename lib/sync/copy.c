#include "sync/copy.h"

#include "core/digest.h"
#include "core/text.h"
#include "sync/layout.h"
#include "task/mutex.h"
#include "task/parallel.h"

#include <stdatomic.h>

enum {
    BLOB_THREADS = 8,
    CHILD_THREADS = 4,
    DEPTH_LIMIT = 4,
    REFERRER_LIMIT = 10000,
    SMALL_BLOB = 1 << 20
};

struct ImgCopier {
    ImgTask *task;
    const GPtrArray *targets, *left_out;
    ImgOnce *once;
    ImgMutex mutex;
    GHashTable *gates; /* host -> ImgGate */
    json_t *missing;
    _Atomic gint64 bytes_done, bytes_wanted, blobs, mounted;
};

/* One piece of a copy. */
typedef struct {
    ImgCopier *copier;
    ImgStore *from, *to;
    const json_t *descriptor;
    int depth;
    gboolean opened;
    GError *error;
} Piece;

ImgCopier *img_copier_new(ImgTask *task, const GPtrArray *targets, const GPtrArray *left_out)
{
    ImgCopier *copier = g_new0(ImgCopier, 1);
    copier->task = task;
    copier->targets = targets;
    copier->left_out = left_out;
    copier->once = img_once_new();
    copier->gates =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)img_gate_free);
    copier->missing = json_array();
    return copier;
}

void img_copier_free(ImgCopier *copier)
{
    img_once_free(copier->once);
    g_hash_table_unref(copier->gates);
    json_decref(copier->missing);
    g_free(copier);
}

json_t *img_copier_totals(ImgCopier *copier)
{
    return json_pack("{sI sI sI so}", "blobs", (json_int_t)copier->blobs, "mounted",
                     (json_int_t)copier->mounted, "bytes", (json_int_t)copier->bytes_done,
                     "missing", img_json_sorted(copier->missing, strcmp));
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
    return img_gate_enter(gate, copier->task, error) ? gate : NULL;
}

static json_t *once(const Piece *piece, const char *kind, const char *where, ImgOnceWork work,
                    GError **error)
{
    g_autofree char *key =
        g_strjoin(" ", kind, where, img_json_text(piece->descriptor, "digest"), NULL);
    return img_once(piece->copier->once, key, piece->copier->task, work, (void *)piece,
                    (GDestroyNotify)json_decref, error);
}

char *img_copier_digest(ImgCopier *copier, ImgStore *store, const char *version, GError **error)
{
    g_autoptr(Turn) turn = take_turn(copier, store, error);
    return turn ? store->type->digest(store, copier->task, version, error) : NULL;
}

static ImgManifest *fetch_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                   GError **error)
{
    g_autoptr(Turn) turn = take_turn(copier, store, error);
    return turn ? store->type->manifest(store, copier->task, version, error) : NULL;
}

static gpointer fetch_text(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    g_autoptr(ImgManifest) manifest = fetch_manifest(
        piece->copier, piece->from, img_json_text(piece->descriptor, "digest"), error);
    return manifest ? json_stringn_nocheck(g_bytes_get_data(manifest->bytes, NULL),
                                           g_bytes_get_size(manifest->bytes))
                    : NULL;
}

ImgManifest *img_copier_manifest(ImgCopier *copier, ImgStore *store, const char *version,
                                 GError **error)
{
    if (!img_digest_is_valid(version))
        return fetch_manifest(copier, store, version, error);
    g_autoptr(json_t) descriptor = json_pack("{ss}", "digest", version);
    const json_t *text = once(&(Piece){copier, store, .descriptor = descriptor}, "text",
                              store->name, fetch_text, error);
    g_autoptr(GBytes) bytes =
        text ? g_bytes_new(json_string_value(text), json_string_length(text)) : NULL;
    return bytes ? img_manifest_new(bytes, error) : NULL;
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
        if (!img_json_has(copier->missing, img_json_text(piece->descriptor, "digest")))
            img_json_add(copier->missing, img_json_text(piece->descriptor, "digest"));
    }
    return blob;
}

/* Takes the two hosts' turns in one order, so that copies in both directions cannot jam. */
static gboolean put_blob(Piece *piece, const char *holder, GError **error)
{
    ImgCopier *copier = piece->copier;
    int order = strcmp(piece->from->host, piece->to->host);
    gint64 size = img_json_int(piece->descriptor, "size");
    copier->bytes_wanted += size;
    g_autoptr(Turn) first = take_turn(copier, order < 0 ? piece->from : piece->to, error);
    g_autoptr(Turn) second =
        first && order != 0 ? take_turn(copier, order < 0 ? piece->to : piece->from, error) : NULL;
    gboolean done = first && (second || order == 0) &&
                    piece->to->type->put_blob(piece->to, copier->task, piece->descriptor, holder,
                                              open_blob, piece, error);
    if (!done || !piece->opened)
        copier->bytes_wanted -= size;
    if (done)
        ++*(piece->opened ? &copier->blobs : &copier->mounted);
    return done;
}

static gpointer name_holder(G_GNUC_UNUSED ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    return json_string(((Piece *)data)->to->name);
}

/* A repository without tags has a blob only if a sync was killed. Asking to mount it from there
 * finds that out and opens the upload in one request. A large blob gets a HEAD all the same, since
 * some registries ignore mounts. */
static gboolean skips_head(const Piece *piece)
{
    return piece->to->untagged && img_json_int(piece->descriptor, "size") <= SMALL_BLOB;
}

/* An export may have left out a blob that an earlier one carried for another repository. */
static const char *find_sibling(const Piece *piece)
{
    ImgTask *task = piece->copier->task;
    const char *digest = img_json_text(piece->descriptor, "digest");
    if (!img_layout_is_address(piece->from->host) ||
        piece->from->type->has_blob(piece->from, task, digest, NULL))
        return NULL;
    for (guint i = 0; i < piece->copier->targets->len; i++) {
        ImgStore *sibling = piece->copier->targets->pdata[i];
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
    return turn && piece->to->type->has_blob(piece->to, piece->copier->task,
                                             img_json_text(piece->descriptor, "digest"), error);
}

/* A blob crosses to a host once. The host's other repositories then mount it. */
static gpointer ensure_blob(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    Piece *piece = data;
    g_autoptr(GError) cause = NULL;
    gboolean present = !skips_head(piece) && target_has(piece, &cause);
    if (cause && !img_error_is(cause, IMG_ERROR_NOT_FOUND) &&
        !img_error_is(cause, IMG_ERROR_DENIED))
        return img_pass_on_null(error, cause);
    g_clear_error(&cause);
    const char *holder = json_string_value(
        once(piece, "host", piece->to->host, present ? name_holder : bring_to_host, &cause));
    if (present || img_text_is(holder, piece->to->name))
        return json_true();
    if (piece->opened)
        return img_pass_on_null(error, cause); /* It was this very attempt that failed. */
    return put_blob(piece, holder, error) ? json_true() : NULL;
}

static void copy_blob(gsize index, void *data)
{
    Piece *piece = (Piece *)data + index;
    /* Windows' base layers stay with their vendor. */
    if (json_object_get(piece->descriptor, "urls") &&
        img_text_matches(".*(foreign|nondistributable).*",
                         img_json_text(piece->descriptor, "mediaType")))
        return;
    for (guint i = 0; piece->copier->left_out && i < piece->copier->left_out->len; i++) {
        ImgStore *earlier = piece->copier->left_out->pdata[i];
        if (earlier->type->has_blob(earlier, piece->copier->task,
                                    img_json_text(piece->descriptor, "digest"), NULL))
            return;
    }
    once(piece, "blob", piece->to->name, ensure_blob, &piece->error);
}

static gboolean copy_manifest(const Piece *parent, const ImgManifest *manifest, const char *version,
                              gboolean *indexed, GError **error);

/* Gives whether the target's referrers API took note of it. */
static gpointer ensure_child(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    const char *digest = img_json_text(piece->descriptor, "digest");
    g_autoptr(ImgManifest) manifest =
        img_copier_manifest(piece->copier, piece->from, digest, error);
    gboolean indexed = FALSE;
    return manifest && copy_manifest(piece, manifest, digest, &indexed, error)
               ? json_boolean(indexed)
               : NULL;
}

static void copy_child(gsize index, void *data)
{
    Piece *piece = (Piece *)data + index;
    if (img_descriptor_is_blob(piece->descriptor))
        return;
    g_autofree char *present = img_copier_digest(piece->copier, piece->to,
                                                 img_json_text(piece->descriptor, "digest"), NULL);
    if (!present)
        once(piece, "manifest", piece->to->name, ensure_child, &piece->error);
}

static gboolean copy_each(const Piece *parent, const json_t *descriptors, guint threads,
                          void (*copy)(gsize, void *), GError **error)
{
    gsize count = json_array_size(descriptors);
    g_autofree Piece *pieces = g_new(Piece, count);
    for (gsize i = 0; i < count; i++)
        pieces[i] = (Piece){parent->copier, parent->from, parent->to,
                            json_array_get(descriptors, i), .depth = parent->depth + 1};
    img_parallel(count, threads, copy, pieces);
    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++)
        img_error_keep_first(&first, pieces[i].error);
    return !first || img_pass_on(error, first);
}

static gboolean copy_manifest(const Piece *parent, const ImgManifest *manifest, const char *version,
                              gboolean *indexed, GError **error)
{
    if (parent->depth > DEPTH_LIMIT)
        return img_fail(error, IMG_ERROR_FAILED, "its indexes nest deeper than the limit of %d",
                        DEPTH_LIMIT);
    g_autoptr(json_t) blobs = img_manifest_blobs(manifest);
    if (!copy_each(parent, blobs, BLOB_THREADS, copy_blob, error) ||
        !copy_each(parent, img_manifest_children(manifest), CHILD_THREADS, copy_child, error))
        return FALSE;
    g_autoptr(Turn) turn = take_turn(parent->copier, parent->to, error);
    return turn && parent->to->type->put_manifest(parent->to, parent->copier->task, version,
                                                  manifest, indexed, error);
}

gboolean img_copier_copy(ImgCopier *copier, ImgStore *from, ImgStore *to,
                         const ImgManifest *manifest, const char *version, GError **error)
{
    return copy_manifest(&(Piece){copier, from, .to = to}, manifest, version, NULL, error);
}

/* null if the store has no referrers API. Harbor and others say so in several ways. */
static gpointer ask_referrers(ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    g_autoptr(GError) cause = NULL;
    g_autoptr(Turn) turn = take_turn(piece->copier, piece->from, &cause);
    json_t *listed =
        turn ? piece->from->type->referrers(piece->from, task,
                                            img_json_text(piece->descriptor, "digest"), &cause)
             : NULL;
    if (listed || img_error_is(cause, IMG_ERROR_NOT_FOUND) ||
        img_error_is(cause, IMG_ERROR_DENIED) || img_error_is(cause, IMG_ERROR_FAILED))
        return listed ? listed : json_null();
    return img_pass_on_null(error, cause);
}

static gpointer probe_referrers(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *piece = data;
    const json_t *listed = once(piece, "referrers", piece->from->name, ask_referrers, error);
    return listed ? json_boolean(json_is_array(listed)) : NULL;
}

static json_t *list_referrers(const Piece *piece, GError **error)
{
    if (!piece->from->type->referrers)
        return json_null();
    const json_t *has_api =
        img_once(piece->copier->once, piece->from->host, piece->copier->task, probe_referrers,
                 (void *)piece, (GDestroyNotify)json_decref, error);
    if (!json_is_true(has_api))
        return has_api ? json_null() : NULL;
    return once(piece, "referrers", piece->from->name, ask_referrers, error);
}

/* Where the target has no referrers API, the list is an index under the tag sha256-<hex>. */
static gpointer copy_referrers(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Piece *subject = data;
    g_autofree char *tag =
        g_strconcat("sha256-", img_digest_hex(img_json_text(subject->descriptor, "digest")), NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) old = fetch_manifest(subject->copier, subject->to, tag, &cause);
    if (!old && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    g_autoptr(json_t) entries = json_array();
    json_array_extend(entries, old ? img_manifest_children(old) : NULL);
    gsize before = json_array_size(entries);
    img_json_each (list_referrers(subject, NULL), referrer) {
        Piece piece = {subject->copier, subject->from, subject->to, .descriptor = referrer};
        const json_t *indexed = once(&piece, "manifest", piece.to->name, ensure_child, error);
        if (!indexed)
            return NULL;
        if (json_is_false(indexed) &&
            !img_json_find(entries, "digest", img_json_text(referrer, "digest")))
            json_array_append(entries, referrer);
    }
    if (json_array_size(entries) == before)
        return json_true();
    g_autoptr(json_t) index = json_pack("{si ss sO}", "schemaVersion", 2, "mediaType",
                                        IMG_TYPE_OCI_INDEX, "manifests", entries);
    char *text = img_json_dump(index);
    g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));
    g_autoptr(ImgManifest) manifest = img_manifest_new(bytes, error);
    return manifest && subject->to->type->put_manifest(subject->to, subject->copier->task, tag,
                                                       manifest, NULL, error)
               ? json_true()
               : NULL;
}

/* Copies the @referrers of @subject, and returns how many the target lacked, or -1. */
static int copy_attached(const Piece *subject, const json_t *referrers, gboolean dry_run,
                         GError **error)
{
    int lacking = 0;
    img_json_each (referrers, referrer) {
        const char *own = img_json_text(referrer, "digest");
        if (!img_digest_is_valid(own)) {
            g_set_error(error, IMG_ERROR, IMG_ERROR_FAILED,
                        "%s lists a referrer without a SHA-256 digest", subject->from->name);
            return -1;
        }
        g_autofree char *present = img_copier_digest(subject->copier, subject->to, own, NULL);
        lacking += !present;
    }
    if (lacking > 0 && !dry_run &&
        !once(subject, "attached", subject->to->name, copy_referrers, error))
        return -1;
    return lacking;
}

/* A signature may itself be signed, and nothing keeps a registry from listing a circle. */
int img_copier_copy_referrers(ImgCopier *copier, ImgStore *from, ImgStore *to, const char *digest,
                              gboolean dry_run, GError **error)
{
    g_autoptr(json_t) subjects = json_pack("[{ss}]", "digest", digest);
    g_autoptr(GHashTable) visited = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(visited, (gpointer)digest);
    int lacking = 0;
    img_json_each (subjects, descriptor) {
        Piece subject = {copier, from, to, .descriptor = descriptor};
        const json_t *referrers = list_referrers(&subject, error);
        if (!referrers)
            return -1;
        if (json_array_size(subjects) + json_array_size(referrers) > REFERRER_LIMIT) {
            g_set_error(error, IMG_ERROR, IMG_ERROR_FAILED,
                        "the referrers of %s are past the limit of %d", digest, REFERRER_LIMIT);
            return -1;
        }
        int more = copy_attached(&subject, referrers, dry_run, error);
        if (more < 0)
            return -1;
        lacking += more;
        img_json_each (dry_run ? NULL : referrers, referrer) {
            if (g_hash_table_add(visited, (gpointer)img_json_text(referrer, "digest")))
                json_array_append(subjects, referrer);
        }
    }
    return lacking;
}
