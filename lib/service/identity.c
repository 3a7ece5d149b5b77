#include "service/identity.h"

#include "commands/call.h"
#include "commands/handlers.h"
#include "core/canonical.h"
#include "plan/plan.h"
#include "prove/examine.h"

enum { TIME_LIMIT_S = 20, HASH_LENGTH = 32 };

static char *resolve_build(const ImgCommandCall *call)
{
    g_autoptr(ImgList) names = img_call_names(call, NULL);
    if (!names)
        return NULL;
    g_autoptr(GPtrArray) plans =
        img_plan_many(call->hosts, call->task, &call->inputs, names, IMG_PLAN_RECIPE);
    g_autoptr(ImgList) keys = img_list_new();
    img_foreach (const ImgPlan *, plan, plans) {
        if (plan->error && img_error_status(plan->error) != IMG_STATUS_WRONG)
            return NULL;
        img_list_add(keys, plan->error ? "refused" : plan->run.key);
    }
    return img_list_join(keys, " ");
}

static char *resolve_test(const ImgCommandCall *call)
{
    g_autofree char *source =
        img_examine_source(call->hosts, call->task, &call->inputs, IMG_TEST_ENGINE,
                           img_command_argument(call->command, 0), NULL);
    if (!source || strchr(source, '@'))
        return g_steal_pointer(&source);
    ImgEngine *engine = img_hosts_engine(call->hosts, call->task, IMG_TEST_ENGINE,
                                         img_at(call->inputs.platforms, 0), NULL);
    if (!engine)
        return NULL;
    g_autoptr(ImgLocalImage) image = img_image_inspect(engine, call->task, source, NULL);
    return image ? g_strdup(image->id) : NULL;
}

static char *resolve(const ImgCommandCall *call)
{
    if (call->command->verb == IMG_VERB_BUILD)
        return resolve_build(call);
    if (call->command->verb == IMG_VERB_TEST)
        return resolve_test(call);
    g_autoptr(GError) cause = NULL;
    ImgSyncRequest request = img_command_sync_request(call);
    return img_sync_request_sources(call->hosts, call->task, &request, &cause);
}

char *img_identity_resolve(const char *home, const char *copy, const ImgCommand *command,
                           ImgTask *parent)
{
    if (command->verb == IMG_VERB_NIGHTLY)
        return NULL;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, TIME_LIMIT_S);
    img_task_redirect(task, NULL, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgCommandCall) call =
        img_call_new(command, &(ImgSite){home, .copy = copy}, task, &cause);
    if (!call)
        return NULL;
    g_autofree char *inputs = resolve(call);
    if (!inputs)
        return NULL;
    return img_canonical_hash(HASH_LENGTH, "%s", inputs);
}
