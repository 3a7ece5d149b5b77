#include "make/malice.h"

#include "core/text.h"
#include "verify/packages.h"

static void add_suspects(GPtrArray *packages, const ImgTarget *target)
{
    img_map_each (target->pins ? target->pins->packages : NULL, set) {
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)set->item)->pins) {
            if (pin->digest && img_text_is(img_package_pin_kind(pin), "pip"))
                img_packages_add(packages, "pypi", pin->name, pin->version, "");
        }
    }
    if (target->parent)
        add_suspects(packages, target->parent->target);
    img_map_each (target->donors, donor)
        add_suspects(packages, ((const ImgParent *)donor->item)->target);
}

GPtrArray *img_malice_list_suspects(const ImgTarget *target)
{
    GPtrArray *packages = img_packages_new();
    add_suspects(packages, target);
    return packages;
}

static gpointer list_bans(ImgTask *task, void *hosts, GError **error)
{
    const ImgDatabase *database =
        img_databases_get(((ImgHosts *)hosts)->databases, task, &IMG_PYPI, "", error);
    if (!database)
        return NULL;
    GString *text = g_string_new(NULL);
    if (database->index)
        img_index_list_bans(database->index, text);
    return g_string_free(text, FALSE);
}

void img_malice_add_orders(ImgHosts *hosts, ImgTask *task, ImgMap *orders)
{
    const char *bans = img_once(hosts->once, "bans", task, list_bans, hosts, g_free, NULL);
    img_map_set(orders, "not-malicious.txt", img_text_or(bans, NULL));
}

gboolean img_malice_check(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, GError **error)
{
    g_autoptr(GPtrArray) packages =
        hosts->workspace->settings->advisories ? img_malice_list_suspects(target) : NULL;
    if (img_count(packages) == 0)
        return TRUE;
    const ImgDatabase *database = img_databases_get(hosts->databases, task, &IMG_PYPI, "", error);
    if (!database) {
        g_prefix_error(error, "it is not known whether a locked package is malicious: ");
        return FALSE;
    }
    if (database->trouble)
        img_task_say(task, IMG_EVENT_NOTE, "warning: a malicious package could go unnoticed: %s",
                     database->trouble);
    img_foreach (const ImgPackage *, package, database->index ? packages : NULL) {
        const GPtrArray *hits =
            img_index_look_up(database->index, "", package->name, package->version, error);
        if (!hits)
            return FALSE;
        img_foreach (const ImgHit *, hit, hits) {
            if (img_advisory_is_malicious(hit->advisory))
                return img_fail(
                    error, IMG_ERROR_FAILED,
                    "%s lists %s %s as malicious, so no image is made with it; run 'imgctl update "
                    "--security', or take it out of its entry",
                    hit->advisory->id, package->name, package->version);
        }
    }
    return TRUE;
}
