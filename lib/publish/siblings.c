#include "publish/siblings.h"

#include "core/text.h"
#include "registry/registry.h"

#include <stdatomic.h>

enum {
    WORTH_ASKING = 64 << 10, /* A smaller blob is sent sooner than it is found. */
    ALWAYS_ASKED = 16,
    BYTES_PER_QUESTION = 1 << 20,
    LAYERS_AT_ONCE = 8
};

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const char *repository, *digest;
    const ImgList *siblings;
    _Atomic(const char *) holder;
} Search;

static gpointer list_nearest_first(G_GNUC_UNUSED ImgTask *task, void *data,
                                   G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    const ImgWorkspace *workspace = search->hosts->workspace;
    g_autoptr(ImgMap) by_distance = img_map_new_of(img_array_free);
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgDestination) sibling = img_destination_new(workspace->settings, name, NULL);
        if (!sibling || img_text_is(sibling->repository, search->repository))
            continue;
        g_autofree char *distance =
            g_strdup_printf("%04zu", img_text_distance(sibling->repository, search->repository));
        img_list_add(img_map_list(by_distance, distance), sibling->repository);
    }
    ImgList *siblings = img_list_new();
    g_autoptr(GPtrArray) groups = img_map_sorted(by_distance);
    img_foreach (const ImgPair *, group, groups)
        img_list_extend(siblings, group->item);
    return siblings;
}

static void ask_one(gsize index, void *data)
{
    Search *search = data;
    const char *sibling = search->siblings->pdata[index];
    if (!search->holder && img_registry_blob_size(search->hosts->registry, search->task, sibling,
                                                  search->digest, NULL) >= 0)
        search->holder = sibling;
}

char *img_siblings_find_holder(ImgHosts *hosts, ImgTask *task, const char *repository,
                               const ImgDescriptor *blob)
{
    if (blob->size < WORTH_ASKING)
        return NULL;
    Search search = {hosts, task, repository, .digest = blob->digest};
    g_autofree char *key = g_strconcat("siblings ", repository, NULL);
    search.siblings = img_once(hosts->once, key, task, list_nearest_first, &search,
                               (GDestroyNotify)img_array_free, NULL);
    gsize affordable = ALWAYS_ASKED + (gsize)(blob->size / BYTES_PER_QUESTION);
    guint threads = img_registry_connections(hosts->registry, repository) / LAYERS_AT_ONCE;
    img_parallel(MIN(img_count(search.siblings), affordable), MAX(threads, 1), ask_one, &search);
    const char *holder = search.holder;
    return g_strdup(holder);
}
