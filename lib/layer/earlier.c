#include "layer/earlier.h"

#include "core/clock.h"
#include "core/text.h"
#include "files/untar.h"

/* Files that are written this close together get one time or two, by chance. */
#define TICK (IMG_SECOND_NS / 50)

/* A layer, and the same files with their earlier times. */
typedef struct {
    ImgLayer **place;
    ImgLayer *layer;
} Twin;

static void twin_free(Twin *twin)
{
    img_layer_free(twin->layer);
    g_free(twin);
}

typedef struct {
    const GPtrArray *nodes;
    GPtrArray *redated; /* As many of those as the blob has matched. */
} Reading;

/* Stops before the last file's content, which is all of a large file's layer. */
static gboolean take_time(const ImgNode *old, G_GNUC_UNUSED ImgStream content, void *data,
                          G_GNUC_UNUSED GError **error)
{
    const Reading *reading = data;
    const ImgNode *node = reading->nodes->pdata[reading->redated->len];
    if (node->size != old->size && !node->inode)
        return FALSE;
    ImgNode *redated = img_node_copy(node);
    if (node->is_recent)
        redated->mtime = old->mtime;
    g_ptr_array_add(reading->redated, redated);
    return reading->redated->len < reading->nodes->len;
}

static gboolean take_times(ImgStream blob, void *reading, GError **error)
{
    return img_untar_nodes(blob, take_time, reading, error);
}

static ImgLayer *find_twin(ImgTask *task, const ImgEarlier *earlier, const ImgLayer *layer,
                           const char *title)
{
    const ImgStack *stack = earlier->stack;
    for (guint i = stack->made_by->len; i-- > 0;) {
        if (!img_text_is(stack->made_by->pdata[i], title))
            continue;
        g_autoptr(GPtrArray) redated = img_array_new(img_node_unref);
        earlier->open(stack->manifest->layers->pdata[i], take_times,
                      &(Reading){layer->nodes, redated}, earlier->data);
        if (redated->len < layer->nodes->len)
            return NULL;
        ImgLayer *twin = img_layer_new(task, redated, NULL);
        if (twin && img_text_is(twin->diff_id, stack->diff_ids->pdata[i]))
            return twin;
        img_layer_free(twin);
        return NULL;
    }
    return NULL;
}

typedef struct {
    guint files, recent_files, recent_folders;
} Census;

static Census take_census(const ImgLayer *layer)
{
    Census census = {0};
    img_foreach (const ImgNode *, node, layer->nodes) {
        census.files += img_node_is_file(node);
        census.recent_files += node->is_recent && img_node_is_file(node);
        census.recent_folders += node->is_recent && !img_node_is_file(node);
    }
    return census;
}

/* A file's time in this build, and the one that it would be given. */
typedef struct {
    gint64 now, then;
} Move;

static int by_time(gconstpointer one, gconstpointer other)
{
    const Move *a = one, *b = other;
    if (a->now != b->now)
        return a->now < b->now ? -1 : 1;
    return (a->then > b->then) - (a->then < b->then);
}

/* Of Move, by time: for every file of @layers, with those in @twins moved. */
static GArray *list_moves(const GPtrArray *layers, const GPtrArray *twins)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(Move));
    img_foreach (const ImgLayer *, layer, layers) {
        const ImgLayer *moved = layer;
        img_foreach (const Twin *, twin, twins) {
            if (*twin->place == layer)
                moved = twin->layer;
        }
        img_foreach (const ImgNode *, node, layer->nodes) {
            const ImgNode *then = moved->nodes->pdata[node_index];
            if (img_node_is_file(node))
                g_array_append_vals(moves, &(Move){node->mtime, then->mtime}, 1);
        }
    }
    g_array_sort(moves, by_time);
    return moves;
}

/* Whether two files that follow each other, and that are both moved, stay as they are to make. */
static gboolean are_alike(const Move *a, const Move *b)
{
    gint64 now = b->now - a->now, then = b->then - a->then;
    if (then < 0)
        return FALSE;
    return (now == 0) == (then == 0) || MAX(now, then) <= TICK;
}

static gboolean keeps_order(const ImgEarlier *earlier, const GPtrArray *layers,
                            const GPtrArray *twins)
{
    g_autoptr(GArray) moves = list_moves(layers, twins);
    gint64 unmoved = earlier->base_time; /* The newest so far that keeps its time. */
    const Move *last = NULL;
    for (guint i = 0; i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        if (move->now == move->then) {
            unmoved = MAX(unmoved, move->now);
            continue;
        }
        if (move->then > move->now || move->then <= unmoved)
            return FALSE;
        if (last && !earlier->has_same_key && !are_alike(last, move))
            return FALSE;
        last = move;
    }
    return TRUE;
}

static void adopt(Twin *twin)
{
    img_layer_free(*twin->place);
    *twin->place = g_steal_pointer(&twin->layer);
}

static int oldest_first(gconstpointer one, gconstpointer other)
{
    const GPtrArray *a = (*(Twin *const *)one)->layer->nodes;
    const GPtrArray *b = (*(Twin *const *)other)->layer->nodes;
    const ImgNode *last_a = a->pdata[a->len - 1], *last_b = b->pdata[b->len - 1];
    return (last_a->mtime > last_b->mtime) - (last_a->mtime < last_b->mtime);
}

/* A file may note the time of another, as bytecode and ninja's log do. So where some of the user's
 * files have changed, only one that is large enough to be alone in its layer is moved. */
static void adopt_large_files(const ImgEarlier *earlier, const GPtrArray *layers, GPtrArray *twins)
{
    g_ptr_array_sort(twins, oldest_first);
    img_foreach (Twin *, twin, twins) {
        g_autoptr(GPtrArray) alone = g_ptr_array_new();
        g_ptr_array_add(alone, twin);
        if (take_census(twin->layer).files == 1 && keeps_order(earlier, layers, alone))
            adopt(twin);
    }
}

void img_earlier_keep(ImgTask *task, const ImgEarlier *earlier, GPtrArray *layers,
                      const ImgList *titles)
{
    g_autoptr(GPtrArray) twins = img_array_new(twin_free);
    gboolean is_whole = TRUE; /* Every recent file is unchanged. */
    for (guint i = layers->len;
         i-- > 0;) { /* The small layers first, which are likelier to differ. */
        const ImgLayer *layer = layers->pdata[i];
        Census census = take_census(layer);
        if (census.recent_files + census.recent_folders == 0 || (!is_whole && census.files > 1) ||
            img_stack_find(earlier->stack, layer->diff_id))
            continue;
        Twin twin = {(ImgLayer **)&layers->pdata[i],
                     find_twin(task, earlier, layer, titles->pdata[i])};
        if (twin.layer)
            g_ptr_array_add(twins, g_memdup2(&twin, sizeof twin));
        is_whole &= twin.layer || census.recent_files == 0;
    }
    if (!is_whole || !keeps_order(earlier, layers, twins)) {
        adopt_large_files(earlier, layers, twins);
        return;
    }
    img_foreach (Twin *, twin, twins)
        adopt(twin);
}
