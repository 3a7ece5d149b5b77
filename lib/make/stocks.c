#include "make/stocks.h"

#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "make/supplied.h"
#include "plan/decide.h"
#include "published/signer.h"
#include "sync/blob.h"
#include "sync/holders.h"
#include "task/mutex.h"

#define RECORD_LABEL "imgctl.stock"
#define SIGNATURE_LABEL "imgctl.signature"

struct ImgStocks {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgTarget *target;
    gboolean may_pull;
    ImgLeaks *secrets;
    ImgStockSource source;

    ImgMutex mutex;
    GPtrArray *all; /* Of ImgStock. */
    ImgMap *in_use; /* key -> one of those. */
    ImgMap *lost;   /* A set of keys. */
    ImgMap *made;   /* A set of diff ids. */
    gboolean has_loss;
    char *voucher; /* NULL until something that has one is used. */
};

static ImgPublished *find_shared(const ImgStocks *stocks, GError **error)
{
    return img_published_find(stocks->hosts, stocks->task, IMG_PARTS_NAME, error);
}

static void disown(const char *key, const ImgDescriptor *blob, void *data)
{
    ImgStocks *stocks = data;
    img_shelf_remove(stocks->hosts->shelf, blob->digest);
    IMG_LOCKED(&stocks->mutex);
    stocks->has_loss |= img_map_remove(stocks->in_use, key) && !img_map_get(stocks->lost, key);
    img_map_set(stocks->lost, key, "");
}

static ImgSpool *open_or_download(const ImgStocks *stocks, const ImgDescriptor *blob,
                                  GError **error)
{
    ImgHosts *hosts = stocks->hosts;
    ImgSpool *spool =
        img_shelf_open(hosts->shelf, stocks->task, blob->digest, stocks->may_pull ? NULL : error);
    if (spool || !stocks->may_pull)
        return spool;
    g_autoptr(ImgPublished) shared = find_shared(stocks, error);
    if (!shared)
        return NULL;
    g_autoptr(ImgBlob) download = img_blob_download(hosts->registry, stocks->task,
                                                    shared->destination->repository, blob, error);
    if (!download || !img_shelf_add(hosts->shelf, blob->digest, img_blob_stream(download), error))
        return NULL;
    return img_shelf_open(hosts->shelf, stocks->task, blob->digest, error);
}

static ImgSpool *fetch(const char *key, const ImgDescriptor *blob, void *data, GError **error)
{
    ImgStocks *stocks = data;
    ImgGate *turn = img_hosts_turn(stocks->hosts, blob->digest);
    if (!img_gate_enter(turn, stocks->task, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    ImgSpool *spool = open_or_download(stocks, blob, &cause);
    img_gate_leave(turn);
    if (spool)
        return spool;
    if (img_task_check(stocks->task, NULL))
        disown(key, blob, stocks);
    img_error_blame_host(cause);
    g_prefix_error(&cause, "a known layer cannot be had: ");
    return img_pass_on_null(error, cause);
}

ImgStocks *img_stocks_new(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                          gboolean may_pull)
{
    ImgStocks *stocks =
        img_new(ImgStocks, hosts, task, target,
                may_pull && img_destination_is_set(hosts->workspace->settings),
                img_supplied_leaks(hosts->workspace, target->spec->entry),
                .all = img_array_new(img_stock_free), .in_use = img_map_new_of(NULL),
                .lost = img_map_new(), .made = img_map_new());
    stocks->source = (ImgStockSource){fetch, disown, stocks};
    return stocks;
}

void img_stocks_free(ImgStocks *stocks)
{
    img_leaks_free(stocks->secrets);
    img_array_free(stocks->all);
    img_map_free(stocks->in_use);
    img_map_free(stocks->lost);
    img_map_free(stocks->made);
    g_free(stocks->voucher);
    g_free(stocks);
}

const ImgLeaks *img_stocks_secrets(const ImgStocks *stocks)
{
    return stocks->secrets;
}

gboolean img_stocks_is_fresh(const ImgStocks *stocks, const char *stamp, ImgStockLife life)
{
    if (!stamp)
        return FALSE;
    if (img_text_is(stamp, stocks->hosts->options.stamp))
        return TRUE;
    if (stocks->target->renews_parts)
        return FALSE;
    return life == IMG_STOCK_LASTS ||
           !img_decide_is_too_old(stocks->hosts->workspace->settings, &stocks->target->run,
                                  img_stamp_time(stamp));
}

/* Takes @stock. */
static const ImgStock *use(ImgStocks *stocks, ImgStock *stock, GError **error)
{
    gboolean is_open = img_stock_open(stock, &stocks->source, error);
    IMG_LOCKED(&stocks->mutex);
    g_ptr_array_add(stocks->all, stock);
    if (!is_open)
        return NULL;
    img_map_put(stocks->in_use, stock->key, stock);
    return stock;
}

static ImgStock *read_fresh(const ImgStocks *stocks, const char *record, const char *key,
                            ImgStockLife life)
{
    g_autoptr(ImgStock) stock = img_stock_read(record, key, stocks->hosts->packing.compression);
    return stock && img_stocks_is_fresh(stocks, stock->stamp, life) ? g_steal_pointer(&stock)
                                                                    : NULL;
}

/* The only voucher that this catalog accepts. NULL if its key cannot be read. */
static char *find_voucher(const ImgStocks *stocks, const ImgKey **signer)
{
    const ImgSettings *settings = stocks->hosts->workspace->settings;
    if (!img_signer_key(stocks->hosts, stocks->task, signer, NULL))
        return NULL;
    g_autoptr(ImgDestination) shared = img_destination_is_set(settings)
                                           ? img_destination_new(settings, IMG_PARTS_NAME, NULL)
                                           : NULL;
    const char *registry = shared ? shared->repository : "";
    return img_canonical_hash(IMG_KEY_LENGTH, "%s", *signer ? img_key_hint(*signer) : registry);
}

const char *img_stocks_voucher(ImgStocks *stocks)
{
    IMG_LOCKED(&stocks->mutex);
    return stocks->voucher;
}

static void note_voucher(ImgStocks *stocks, const char *voucher)
{
    IMG_LOCKED(&stocks->mutex);
    if (!stocks->voucher)
        stocks->voucher = g_strdup(voucher);
}

gboolean img_stocks_admit(ImgStocks *stocks, const char *voucher)
{
    const ImgKey *signer = NULL;
    g_autofree char *ours = voucher ? find_voucher(stocks, &signer) : NULL;
    if (voucher && !img_text_is(ours, voucher))
        return FALSE;
    note_voucher(stocks, voucher);
    return TRUE;
}

/* So a catalog that gets a key does not go on using what it took on trust. */
static char *name_record(const char *key, const char *voucher)
{
    return g_strjoin("-", "stock", key, voucher, NULL);
}

/* Nothing else would show that a record is damaged, so it is followed by its digest. */
static gboolean shelve_record(const ImgStocks *stocks, const char *key, const char *voucher,
                              const char *record, GError **error)
{
    g_autofree char *name = name_record(key, voucher);
    g_autofree char *digest = img_digest_of(record, strlen(record));
    g_autofree char *text = g_strconcat(record, "\n", digest, NULL);
    return img_shelf_write(stocks->hosts->shelf, name, text, error);
}

static char *read_record(ImgShelf *shelf, const char *name)
{
    g_autofree char *text = img_shelf_read(shelf, name);
    char *end = text ? strrchr(text, '\n') : NULL;
    g_autofree char *digest = end ? img_digest_of(text, end - text) : NULL;
    return end && img_text_is(end + 1, digest) ? g_strndup(text, end - text) : NULL;
}

static const ImgStock *find_on_shelf(ImgStocks *stocks, const char *key, const char *voucher,
                                     ImgStockLife life)
{
    g_autofree char *name = name_record(key, voucher);
    g_autofree char *record = read_record(stocks->hosts->shelf, name);
    g_autoptr(ImgStock) stock = read_fresh(stocks, record, key, life);
    gboolean is_whole = stock != NULL;
    img_foreach (const ImgLayer *, layer, stock ? stock->layers : NULL)
        is_whole &= img_shelf_find(stocks->hosts->shelf, layer->blob->digest) == layer->blob->size;
    return is_whole ? use(stocks, g_steal_pointer(&stock), NULL) : NULL;
}

/* The newest build under @key, but one from a clock that was ahead only if there is no other. */
static const ImgBuild *find_stored(const ImgLedger *ledger, const char *key)
{
    gint64 now = img_clock_now();
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->key, key) && !img_stamp_is_past(build->stamp, now))
            return build;
    }
    return img_ledger_newest(ledger, key);
}

static gboolean is_signed(const ImgKey *signer, const char *record, const char *signature)
{
    g_autoptr(GBytes) message = g_bytes_new(record, strlen(record));
    return signature && img_key_verify(signer, message, signature);
}

/* @signer may be NULL. */
static char *pull_record(const ImgStocks *stocks, const ImgPublished *shared,
                         const ImgBuild *stored, const ImgKey *signer)
{
    g_autofree char *tag = img_published_tag(shared, stored->tag);
    g_autoptr(ImgRemoteImage) image = img_published_image(shared, stocks->task, tag, NULL, NULL);
    const char *record = img_remote_image_label(image, RECORD_LABEL);
    if (!record || !signer ||
        is_signed(signer, record, img_remote_image_label(image, SIGNATURE_LABEL)))
        return g_strdup(record);
    img_task_say(stocks->task, IMG_EVENT_STEP, "%s:%s is not used, since the key has not signed it",
                 shared->destination->repository, tag);
    return NULL;
}

static const ImgStock *find_in_registry(ImgStocks *stocks, const char *key, const ImgKey *signer,
                                        const char *voucher, ImgStockLife life)
{
    g_autoptr(ImgPublished) shared = find_shared(stocks, NULL);
    const ImgBuild *stored = shared ? find_stored(shared->ledger, key) : NULL;
    if (!stored || !img_stocks_is_fresh(stocks, stored->stamp, life))
        return NULL;
    g_autofree char *record = pull_record(stocks, shared, stored, signer);
    ImgStock *stock = read_fresh(stocks, record, key, life);
    if (!stock)
        return NULL;
    shelve_record(stocks, key, voucher, record, NULL);
    img_foreach (const ImgLayer *, layer, stock->layers)
        img_holders_note(shared->destination->repository, layer->blob->digest);
    return use(stocks, stock, NULL);
}

static const ImgStock *find_in_use(ImgStocks *stocks, const char *key, gboolean *is_lost)
{
    IMG_LOCKED(&stocks->mutex);
    *is_lost = img_map_get(stocks->lost, key) != NULL;
    return img_map_find(stocks->in_use, key);
}

const ImgStock *img_stocks_find(ImgStocks *stocks, const char *key, ImgStockLife life)
{
    gboolean is_lost = FALSE;
    const ImgStock *stock = find_in_use(stocks, key, &is_lost);
    if (!stock)
        stock = find_on_shelf(stocks, key, NULL, life);
    const ImgKey *signer = NULL;
    g_autofree char *voucher = stock ? NULL : find_voucher(stocks, &signer);
    if (!voucher)
        return stock;
    if (!is_lost)
        stock = find_on_shelf(stocks, key, voucher, life);
    if (!stock && !is_lost && stocks->may_pull)
        stock = find_in_registry(stocks, key, signer, voucher, life);
    if (stock)
        note_voucher(stocks, voucher);
    return stock;
}

void img_stocks_include(ImgStocks *stocks, const char *key)
{
    gboolean is_lost = FALSE;
    if (!find_in_use(stocks, key, &is_lost))
        find_on_shelf(stocks, key, NULL, IMG_STOCK_LASTS);
}

typedef struct {
    ImgStocks *stocks;
    const ImgAssembly *assembly;
} Shelving;

static void note_made(ImgStocks *stocks, const ImgLayer *layer)
{
    IMG_LOCKED(&stocks->mutex);
    img_map_set(stocks->made, layer->diff_id, "");
}

static gboolean shelve(gsize index, void *data, GError **error)
{
    const Shelving *work = data;
    ImgStocks *stocks = work->stocks;
    ImgLayer *layer = ((const ImgPair *)img_map_pairs(work->assembly->layers)->pdata[index])->item;
    if (layer->is_known)
        return TRUE;
    note_made(stocks, layer);
    ImgGate *turn = img_hosts_turn(stocks->hosts, layer->diff_id);
    if (!img_gate_enter(turn, stocks->task, error))
        return FALSE;
    gboolean is_done = img_shelf_add_layer(stocks->hosts->shelf, stocks->task, layer,
                                           stocks->hosts->packing, error);
    img_gate_leave(turn);
    return is_done;
}

const ImgStock *img_stocks_add(ImgStocks *stocks, const char *key, const char *stamp,
                               const ImgFileTree *tree, const char *settings, GError **error)
{
    ImgHosts *hosts = stocks->hosts;
    ImgAssemblyRequest request = {tree, .settings = img_text_or(settings, "{}"), .created = ""};
    g_autoptr(ImgAssembly) assembly = img_assembly_new(stocks->task, &request, error);
    if (!assembly || !img_leaks_check(stocks->secrets, stocks->task, assembly, error) ||
        !img_stock_add_list(stocks->task, assembly, settings, error))
        return NULL;
    if (!img_parallel_try(img_map_size(assembly->layers), g_get_num_processors(), shelve,
                          &(Shelving){stocks, assembly}, error))
        return NULL;
    g_autofree char *record =
        img_stock_write(assembly, key, img_text_or(stamp, hosts->options.stamp));
    ImgStock *stock = img_stock_read(record, key, hosts->packing.compression);
    if (!stock)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "'%s' is no stamp", stamp);
    const ImgStock *opened = use(stocks, stock, error);
    if (!opened || !shelve_record(stocks, key, img_stocks_voucher(stocks), record, error))
        return NULL;
    return opened;
}

const ImgStock *img_stocks_obtain(ImgStocks *stocks, const char *key, ImgStockLife life,
                                  ImgStockMaker make, void *data, GError **error)
{
    ImgGate *turn = img_hosts_turn(stocks->hosts, key);
    if (!img_gate_enter(turn, stocks->task, error))
        return NULL;
    const ImgStock *stock = img_stocks_find(stocks, key, life);
    if (!stock)
        stock = make(data, error);
    img_gate_leave(turn);
    return stock;
}

gboolean img_stocks_take_loss(ImgStocks *stocks)
{
    IMG_LOCKED(&stocks->mutex);
    gboolean had_loss = stocks->has_loss;
    stocks->has_loss = FALSE;
    return had_loss;
}

gboolean img_stocks_knew(ImgStocks *stocks, const ImgLayer *layer)
{
    IMG_LOCKED(&stocks->mutex);
    return layer->is_known && !img_map_get(stocks->made, layer->diff_id);
}

void img_stocks_touch(ImgHosts *hosts, const ImgMap *keys)
{
    g_autoptr(ImgList) names = img_shelf_list(hosts->shelf);
    img_list_each (names, name) {
        g_auto(GStrv) key = img_text_capture("stock-(\\w+).*", name);
        g_autofree char *record =
            key && img_map_get(keys, key[0]) ? read_record(hosts->shelf, name) : NULL;
        g_autoptr(ImgStock) stock =
            record ? img_stock_read(record, key[0], hosts->packing.compression) : NULL;
        img_foreach (const ImgLayer *, layer, stock ? stock->layers : NULL)
            img_shelf_find(hosts->shelf, layer->blob->digest);
    }
}

static gboolean is_as_new(const ImgBuild *stored, const char *stamp)
{
    if (!stored)
        return FALSE;
    int order = strcmp(stored->stamp, stamp);
    return order == 0 || (order > 0 && !img_stamp_is_past(stored->stamp, img_clock_now()));
}

GPtrArray *img_stocks_list_unshared(ImgStocks *stocks, GError **error)
{
    if (img_map_size(stocks->in_use) == 0)
        return g_ptr_array_new();
    g_autoptr(ImgPublished) shared = find_shared(stocks, error);
    if (!shared)
        return NULL;
    GPtrArray *unshared = g_ptr_array_new();
    img_map_each (stocks->in_use, pair) {
        ImgStock *stock = pair->item;
        if (!is_as_new(find_stored(shared->ledger, stock->key), stock->stamp))
            g_ptr_array_add(unshared, stock);
    }
    return unshared;
}

static json_t *write_labels(const ImgStocks *stocks, const ImgStock *stock, GError **error)
{
    const ImgKey *signer = NULL;
    if (!img_signer_key(stocks->hosts, stocks->task, &signer, error))
        return NULL;
    g_autoptr(GBytes) message = g_bytes_new(stock->record, strlen(stock->record));
    g_autofree char *signature = signer ? img_key_sign(signer, message, error) : NULL;
    if (signer && !signature)
        return NULL;
    return json_pack("{ss ss*}", RECORD_LABEL, stock->record, SIGNATURE_LABEL, signature);
}

ImgAssembly *img_stocks_as_image(ImgStocks *stocks, const ImgStock *stock, GError **error)
{
    g_autoptr(json_t) labels = write_labels(stocks, stock, error);
    ImgAssembly *image = labels ? img_assembly_new_empty(error) : NULL;
    if (!image)
        return NULL;
    img_foreach (const ImgLayer *, layer, stock->layers) {
        img_list_add(image->diff_ids, layer->diff_id);
        img_map_put(image->layers, layer->diff_id, img_layer_copy(layer));
    }
    g_autoptr(json_t) config =
        json_pack("{ss ss s{sO} s{ss so}}", "os", "linux", "architecture",
                  stocks->target->spec->platform->architecture, "config", "Labels", labels,
                  "rootfs", "type", "layers", "diff_ids", img_json_from_list(image->diff_ids));
    image->config = img_json_bytes(config);
    return image;
}
