/* The verb size. */
#include "published/size.h"
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "oci/ref.h"

static void set_weight(json_t *result, const ImgLayerWeight *weight)
{
    json_t *packages = json_array();
    img_foreach (const ImgPackageWeight *, package, weight->packages) {
        const ImgOwner *owner = package->owner;
        json_array_append_new(packages, json_pack("{ss so so sI}", "kind", owner->kind, "name",
                                                  img_json_string(owner->name), "version",
                                                  img_json_string(owner->version), "bytes",
                                                  (json_int_t)package->bytes));
    }
    json_object_update_new(result,
                           json_pack("{sI sI sI so}", "uncompressed", (json_int_t)weight->bytes,
                                     "unowned", (json_int_t)weight->unowned, "hidden",
                                     (json_int_t)weight->hidden, "packages", packages));
}

static json_t *result_of_layers(const ImgSize *size)
{
    const ImgStack *stack = size->stack;
    json_t *layers = json_array();
    img_foreach (const ImgDescriptor *, blob, stack->manifest->layers) {
        json_t *layer =
            json_pack("{ss ss sI so sb}", "digest", blob->digest, "diff_id",
                      stack->diff_ids->pdata[blob_index], "compressed", (json_int_t)blob->size,
                      "created_by", img_json_string(stack->made_by->pdata[blob_index]), "new",
                      img_stack_is_new(stack, blob_index, size->other));
        if (size->weights)
            set_weight(layer, size->weights->layers->pdata[blob_index]);
        json_array_append_new(layers, layer);
    }
    return layers;
}

static json_t *result_of_waste(const GPtrArray *all)
{
    json_t *found = json_array();
    img_foreach (const ImgWaste *, waste, all)
        json_array_append_new(
            found, json_pack("{ss so sI so ss}", "kind", waste->kind, "what",
                             img_json_string(waste->what), "bytes", (json_int_t)waste->bytes,
                             "paths", img_json_from_list(waste->paths), "advice", waste->advice));
    return found;
}

/* null if only the engine has it. */
static void set_ref(json_t *result, const char *key, const ImgStack *stack)
{
    g_autofree char *ref =
        stack->repository ? img_ref_format(stack->repository, stack->manifest->digest) : NULL;
    img_json_set(result, key, ref);
}

gboolean img_command_size(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_auto(ImgSize) size = {0};
    if (!img_size_measure(call->hosts, call->task, img_command_argument(command, 0),
                          img_command_argument(command, 1), platform, !command->brief, &size,
                          error))
        return FALSE;

    set_ref(call->result, "ref", size.stack);
    if (size.other)
        set_ref(call->result, "other", size.other);
    ImgCost cost = img_stack_cost(size.stack, size.other);
    img_result_set_cost(call->result, &cost);
    json_object_set_new(call->result, "layers", result_of_layers(&size));
    if (size.weights) {
        set_weight(call->result, size.weights->whole);
        json_object_set_new(call->result, "waste", result_of_waste(size.waste));
    }
    return TRUE;
}
