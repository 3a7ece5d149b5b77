#include "prove/inventory.h"

#include "core/json.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "prove/examine.h"
#include "spec/platforms.h"
#include "verify/probe.h"
#include "verify/verify.h"

GPtrArray *img_inventory_of_local(ImgHosts *hosts, ImgTask *task, const ImgLocalImage *image,
                                  const ImgPlatform *platform, GError **error)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, platform, error);
    if (!engine || !img_emulation_try(hosts, engine, task, image, error))
        return NULL;
    g_autoptr(ImgSpec) any = img_spec_new_blank(hosts->workspace);
    ImgVerify verify = {
        hosts->workspace,
        any,
        engine,
        image,
        hosts->owner,
        .is_emulated = img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)),
        .containers = hosts->containers};
    return img_verify_inventory(task, &verify, error);
}

GPtrArray *img_inventory_list(ImgHosts *hosts, ImgTask *task, const char *reference,
                              const ImgPlatform *platform, const ImgLocalImage **image,
                              GError **error)
{
    *image = img_reference_pull(hosts, task, IMG_BUILD_ENGINE, reference, platform, error);
    return *image ? img_inventory_of_local(hosts, task, *image, platform, error) : NULL;
}

static GPtrArray *list_with_settings(ImgHosts *hosts, ImgTask *task, const char *reference,
                                     const ImgPlatform *platform, GError **error)
{
    const ImgLocalImage *image = NULL;
    GPtrArray *packages = img_inventory_list(hosts, task, reference, platform, &image, error);
    if (!packages)
        return NULL;
    img_map_each (image->config.env, variable)
        img_packages_add(packages, "env", variable->key, variable->text, NULL);
    img_map_each (image->config.labels, label) {
        if (img_text_matches("imgctl\\.key|org\\.opencontainers\\.image\\.(base\\..*|revision)",
                             label->key))
            img_packages_add(packages, "label", label->key, label->text, NULL);
    }
    g_autoptr(ImgMap) inputs =
        img_json_text_to_map(img_map_get(image->config.labels, IMG_LABEL_INPUTS));
    img_map_each (inputs, input)
        img_packages_add(packages, "recipe", input->key, input->text, NULL);
    return packages;
}

static GPtrArray *diff_on(ImgHosts *hosts, ImgTask *task, const char *first, const char *second,
                          const ImgPlatform *platform, GError **error)
{
    g_autoptr(GPtrArray) before = list_with_settings(hosts, task, first, platform, error);
    if (!before)
        return NULL;
    g_autoptr(GPtrArray) after = list_with_settings(hosts, task, second, platform, error);
    if (!after)
        return NULL;
    return img_packages_diff(before, after);
}

static GPtrArray *list_platforms(const GPtrArray *platforms)
{
    GPtrArray *packages = img_packages_new();
    img_foreach (const ImgPlatform *, platform, platforms) {
        g_autofree char *name = img_platform_format(platform);
        img_packages_add(packages, "platform", name, "yes", NULL);
    }
    return packages;
}

GPtrArray *img_inventory_diff(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const char *one, const char *other, GError **error)
{
    g_autofree char *first = img_examine_source(hosts, task, inputs, IMG_BUILD_ENGINE, one, error);
    if (!first)
        return NULL;
    g_autofree char *second =
        img_examine_source(hosts, task, inputs, IMG_BUILD_ENGINE, other, error);
    if (!second)
        return NULL;
    gboolean is_chosen = inputs->platforms->len > 0;
    g_autoptr(GPtrArray) before = is_chosen ? NULL : img_reference_platforms(hosts, task, first);
    g_autoptr(GPtrArray) after = before ? img_reference_platforms(hosts, task, second) : NULL;
    if (!is_chosen && (!after || MAX(before->len, after->len) < 2))
        return diff_on(hosts, task, first, second, NULL, error);

    g_autoptr(GPtrArray) had = list_platforms(before), has = list_platforms(after);
    g_autoptr(GPtrArray) changes = img_packages_diff(had, has);
    img_foreach (const ImgPlatform *, platform, is_chosen ? inputs->platforms : before) {
        if (!img_platforms_include(after, platform))
            continue;
        GPtrArray *own = diff_on(hosts, task, first, second, platform, error);
        if (!own)
            return NULL;
        img_foreach (ImgPackageChange *, change, own)
            change->platform = platform;
        g_ptr_array_extend_and_steal(changes, own);
    }
    return g_steal_pointer(&changes);
}
