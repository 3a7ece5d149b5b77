#include "commands/changes.h"

#include "resolve/changes.h"

void img_result_add_changes(json_t *list, const GPtrArray *changes, gsize group)
{
    img_foreach (const ImgChange *, change, changes) {
        json_t *item = json_pack("{ss so so so}", "kind", change->kind, "package",
                                 img_json_string(change->package), "from",
                                 img_json_string(change->from), "to", img_json_string(change->to));
        if (group > 0)
            json_object_set_new(item, "group", json_integer((json_int_t)group));
        json_array_append_new(list, item);
    }
}
