#include "lock/bases.h"

#include "core/text.h"
#include "oci/ref.h"
#include "plan/plan.h"
#include "registry/registry.h"

const char *img_upstream_state_name(ImgUpstreamState state)
{
    static const char *const names[] = {[IMG_UPSTREAM_CURRENT] = "current",
                                        [IMG_UPSTREAM_MOVED] = "moved",
                                        [IMG_UPSTREAM_GONE] = "gone",
                                        [IMG_UPSTREAM_UNKNOWN] = "unknown"};
    return names[state];
}

typedef struct {
    ImgRegistry *registry;
    const ImgPin *pin;
} Question;

static void upstream_clear(ImgUpstream *upstream)
{
    g_free(upstream->now);
    g_clear_error(&upstream->error);
}

static void upstream_free(ImgUpstream *upstream)
{
    upstream_clear(upstream);
    g_free(upstream);
}

static gpointer ask_upstream(ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    const Question *question = data;
    g_autoptr(ImgRef) ref = img_ref_parse(question->pin->ref, NULL);
    ImgUpstream *upstream = g_new0(ImgUpstream, 1);
    upstream->now = img_registry_digest(question->registry, task, ref->repository,
                                        img_ref_version(ref), &upstream->error);
    if (upstream->now) {
        upstream->state = img_text_is(question->pin->digest, upstream->now) ? IMG_UPSTREAM_CURRENT
                                                                            : IMG_UPSTREAM_MOVED;
    } else if (img_error_is(upstream->error, IMG_ERROR_NOT_FOUND)) {
        upstream->state = IMG_UPSTREAM_GONE;
        g_clear_error(&upstream->error);
    } else {
        upstream->state = IMG_UPSTREAM_UNKNOWN;
    }
    return upstream;
}

const ImgUpstream *img_upstream_ask(ImgHosts *hosts, ImgTask *task, const ImgPin *pin)
{
    g_autofree char *key = g_strjoin(" ", "upstream", pin->ref, pin->digest, NULL);
    return img_once(hosts->once, key, task, ask_upstream, &(Question){hosts->registry, pin},
                    (GDestroyNotify)upstream_free, NULL);
}

static void use_free(ImgBaseUse *use)
{
    img_pin_unref(use->pin);
    upstream_clear(&use->upstream);
    img_array_free(use->images);
    g_free(use);
}

static ImgBaseUse *use_of_pin(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgPin *pin)
{
    ImgBaseUse *use = img_new(ImgBaseUse, img_pin_ref(pin), target->locked,
                              {.state = IMG_UPSTREAM_UNKNOWN}, img_list_new());
    const ImgUpstream *upstream = img_upstream_ask(hosts, task, pin);
    if (upstream)
        use->upstream = (ImgUpstream){upstream->state, g_strdup(upstream->now),
                                      img_error_copy(upstream->error)};
    return use;
}

static ImgBaseUse *use_of_none(const ImgTarget *target)
{
    ImgUpstreamState state =
        img_error_is(target->error, IMG_ERROR_NOT_FOUND) ? IMG_UPSTREAM_GONE : IMG_UPSTREAM_UNKNOWN;
    return img_new(ImgBaseUse, .upstream = {state, NULL, g_error_copy(target->error)},
                   .images = img_list_of(target->spec->name));
}

GPtrArray *img_bases_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgList *names)
{
    g_autoptr(GPtrArray) plans = img_plan_many(hosts, task, inputs, names, IMG_PLAN_RECIPE);
    GPtrArray *uses = img_array_new(use_free);
    g_autoptr(ImgMap) by_pin = img_map_new_of(NULL);
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    img_foreach (const ImgTarget *, target, targets) {
        if (!target->pins)
            g_ptr_array_add(uses, use_of_none(target));
        g_autoptr(GPtrArray) pins = img_lock_entry_pins(target->pins);
        img_foreach (const ImgPin *, pin, pins) {
            g_autofree char *key = g_strconcat(pin->ref, "@", pin->digest, NULL);
            if (!img_map_find(by_pin, key))
                img_map_put(by_pin, key, use_of_pin(hosts, task, target, pin));
            const ImgBaseUse *use = img_map_find(by_pin, key);
            if (!img_text_is(img_at(use->images, use->images->len - 1), target->spec->name))
                img_list_add(use->images, target->spec->name);
        }
    }
    g_autoptr(GPtrArray) sorted = img_map_sorted(by_pin);
    img_foreach (const ImgPair *, pair, sorted)
        g_ptr_array_add(uses, pair->item);
    return uses;
}
