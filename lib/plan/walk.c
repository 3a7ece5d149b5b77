#include "plan/walk.h"

#include "plan/order.h"
#include "plan/target.h"

void img_walk(const ImgPlanInputs *inputs, const ImgList *names, ImgWalkFunc work, void *data)
{
    g_autoptr(ImgLock) lock = img_lock_copy(inputs->lock);
    g_autoptr(ImgMap) parents = img_map_new_of(img_parent_unref);
    ImgPlanInputs next = *inputs;
    next.lock = lock;
    next.parents = parents;

    g_autoptr(GPtrArray) generations = img_order_generations(inputs->workspace, names);
    img_foreach (const ImgList *, generation, generations) {
        g_autoptr(ImgMap) entries = img_map_new_of(NULL), built = img_map_new_of(NULL);
        work(&next, generation, &(ImgHandover){entries, built}, data);
        img_map_each (entries, entry)
            img_map_put(lock, entry->key, entry->item);
        img_map_each (built, parent)
            img_map_put(parents, parent->key, parent->item);
    }
}
