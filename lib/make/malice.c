#include "make/malice.h"

#include "core/text.h"
#include "verify/packages.h"

GPtrArray *img_malice_list_suspects(const ImgTarget *target)
{
    GPtrArray *packages = img_packages_new();
    img_map_each (target->pins->packages, set) {
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)set->item)->pins) {
            if (pin->digest && img_text_is(img_package_pin_kind(pin), "pip"))
                img_packages_add(packages, "pypi", pin->name, pin->version, "");
        }
    }
    return packages;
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
                    "%s lists %s %s as malicious, so it is not built; run 'imgctl update "
                    "--security', or take it out of the entry",
                    hit->advisory->id, package->name, package->version);
        }
    }
    return TRUE;
}
