#include "lock/mends.h"

#include "core/order.h"
#include "core/text.h"

enum { RAISES_LIMIT = 16 };
#define GONE "none" /* The version of a tool that is no longer needed. */

static void member_free(ImgMember *member)
{
    g_free(member->step);
    g_free(member->name);
    g_free(member->from);
    g_free(member);
}

static ImgMend *mend_new(const char *name, const char *version)
{
    return img_new(ImgMend, g_strdup(name), g_strdup(version), img_array_new(member_free),
                   img_list_new(), .floors = img_list_new());
}

static ImgMember *add_member(const ImgMend *mend, const char *step, const char *kind,
                             const char *name, const char *from, const ImgPackage *package)
{
    ImgMember *member = img_new(ImgMember, g_strdup(step), g_strdup(name), g_strdup(from), kind,
                                .package = package);
    g_ptr_array_add(mend->members, member);
    return member;
}

ImgMend *img_mend_new_of_pin(const char *step, const ImgPackagePin *pin, const char *from,
                             const char *sign, const char *floor)
{
    ImgMend *mend = mend_new(pin->name, from);
    add_member(mend, step, img_package_pin_kind(pin), pin->name, from, NULL);
    img_list_add(mend->floors, floor);
    mend->sign = sign;
    mend->floor = g_strdup(floor);
    return mend;
}

void img_mend_free(ImgMend *mend)
{
    g_free(mend->name);
    g_free(mend->version);
    img_array_free(mend->members);
    img_array_free(mend->advisories);
    img_array_free(mend->floors);
    g_free(mend->floor);
    g_free(mend->obstacle);
    img_array_free(mend->left);
    g_free(mend);
}

const char *img_member_version(const ImgMember *member, const ImgLockEntry *entry)
{
    const ImgPackageSet *set = img_map_find(entry->packages, member->step);
    img_foreach (const ImgPackagePin *, pin, set ? set->pins : NULL) {
        if (img_text_is(pin->name, member->name) &&
            img_package_pin_is_tool(pin) == member->is_tool &&
            img_text_is(img_package_pin_kind(pin), member->kind))
            return pin->version;
    }
    return member->is_tool ? GONE : member->from;
}

static const char *without_epoch(const char *version)
{
    const char *colon = strchr(version, ':');
    return colon ? colon + 1 : version;
}

static char *with_epoch_of(const char *model, const char *version)
{
    return g_strdup_printf("%.*s%s", (int)(without_epoch(model) - model), model,
                           without_epoch(version));
}

/* Advisories give the versions of the source, which tell nothing of such a package's. */
static gboolean has_own_numbers(const ImgMember *member)
{
    const ImgPackage *package = member->package;
    return package && package->source &&
           !g_str_has_prefix(without_epoch(package->version),
                             without_epoch(package->source_version));
}

void img_mend_add_aims(const ImgMend *mend, GPtrArray *aims)
{
    img_foreach (const ImgMember *, member, mend->members) {
        ImgAim *aim =
            img_new(ImgAim, member->step, member->kind, member->name, member->from,
                    .sign = has_own_numbers(member) ? ">" : mend->sign, .is_tool = member->is_tool);
        const char *floor = has_own_numbers(member) || !mend->floor ? member->from : mend->floor;
        g_autofree char *version =
            member->package ? with_epoch_of(member->from, floor) : g_strdup(floor);
        g_strlcpy(aim->version, version, sizeof aim->version);
        g_ptr_array_add(aims, aim);
    }
}

/* Adds to @titles and @fixes, which may be NULL, those of what would be urgent about @package if it
 * had @version. */
static gboolean audit_as(const ImgAuditor *auditor, const ImgPackage *package, const char *version,
                         ImgList *titles, ImgList *fixes, GError **error)
{
    g_autofree char *of_source = NULL;
    if (package->source && img_text_is(package->kind, "rpm"))
        of_source = g_strdup(without_epoch(version));
    else if (package->source && img_text_is(package->version, package->source_version))
        of_source = g_strdup(version);
    else if (package->source)
        of_source = with_epoch_of(package->source_version, version);
    ImgPackage moved = *package;
    moved.version = (char *)version;
    moved.source_version = of_source;
    g_autoptr(GPtrArray) packages = g_ptr_array_new();
    g_ptr_array_add(packages, &moved);
    const ImgPackage *system = img_packages_find_system(auditor->packages, package->platform);
    if (system)
        g_ptr_array_add(packages, (gpointer)system);

    g_autoptr(ImgAudit) audit = img_audit(auditor->hosts->databases, auditor->task,
                                          auditor->hosts->workspace->settings, packages, error);
    img_foreach (const ImgExposure *, exposure, audit ? audit->exposures : NULL) {
        if (titles && img_exposure_is_urgent(exposure))
            img_list_add_once(titles, img_advisory_title(exposure->hit->advisory));
        if (fixes && img_exposure_is_urgent(exposure))
            img_list_add_once(fixes, exposure->hit->fixed);
    }
    return audit != NULL;
}

ImgList *img_mend_list_left(const ImgAuditor *auditor, const ImgMend *mend,
                            const ImgLockEntry *entry, GError **error)
{
    g_autoptr(ImgList) left = mend->members->len ? img_list_new() : img_list_copy(mend->advisories);
    img_foreach (const ImgMember *, member, mend->members) {
        const char *version = img_member_version(member, entry);
        gboolean has_moved = !img_text_is(version, member->from);
        if (!member->package || img_text_is(version, GONE) ||
            (has_moved && has_own_numbers(member)))
            continue;
        img_list_each (has_moved ? NULL : mend->advisories, title)
            img_list_add_once(left, title);
        if (has_moved && !audit_as(auditor, member->package, version, left, NULL, error))
            return NULL;
    }
    return g_steal_pointer(&left);
}

static gboolean is_pin_of(const ImgPackagePin *pin, const ImgPackage *package, const char *kind)
{
    if (!img_text_is(img_package_pin_kind(pin), kind) ||
        img_order_compare(package->kind, pin->version, package->version) != 0)
        return FALSE;
    if (img_package_is_systems(package))
        return img_text_is(pin->name, package->name);
    g_autofree char *name = img_text_fold_name(package->name),
                    *pinned = img_text_fold_name(pin->name);
    if (!img_text_is(kind, "conda"))
        return img_text_is(pinned, name);
    /* Such as pytorch, python-graphviz, msgpack-python and matplotlib-base. */
    g_autofree char *bare = img_text_remove("^py(thon-)?|-(python|base|core)$", pinned);
    return img_text_is(pinned, name) || img_text_is(bare, name);
}

/* What a part installs with the system's installer is not in the image. Nor is a tool, but a
 * malicious one has a hand in it. */
static gboolean add_pinned(const ImgMend *mend, const ImgTarget *target,
                           const ImgExposure *exposure, const char *kind)
{
    const ImgPackage *package = exposure->package;
    guint before = mend->members->len;
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        gboolean counts = step->set && !(step->part && img_package_is_systems(package));
        img_foreach (const ImgPackagePin *, pin, counts ? step->set->pins : NULL) {
            gboolean is_tool = img_package_pin_is_tool(pin);
            if (is_pin_of(pin, package, kind) &&
                (!is_tool || exposure->state == IMG_EXPOSURE_MALICIOUS))
                add_member(mend, step->id, kind, pin->name, pin->version, package)->is_tool =
                    is_tool;
        }
    }
    return mend->members->len > before;
}

static void add_members(const ImgMend *mend, const ImgTarget *target, const ImgExposure *exposure)
{
    const ImgPackage *package = exposure->package;
    if (!img_package_is_systems(package)) {
        if (!add_pinned(mend, target, exposure, "pip"))
            add_pinned(mend, target, exposure, "conda");
        return;
    }
    const char *kind = img_text_is(package->kind, "rpm") ? "dnf" : "apt";
    if (add_pinned(mend, target, exposure, kind))
        return;
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        if (step->upgrade)
            add_member(mend, step->id, kind, package->name, package->version, package);
    }
}

static int by_version(gconstpointer a, gconstpointer b, gpointer kind)
{
    return img_order_compare(kind, *(char *const *)a, *(char *const *)b);
}

/* A version that mends one advisory may have others, which the locked one is too old for. */
static gboolean raise_floors(const ImgAuditor *auditor, const ImgMend *mend,
                             const ImgPackage *package, GError **error)
{
    guint known = 0;
    for (int round = 0; round < RAISES_LIMIT && known < mend->floors->len; round++) {
        known = mend->floors->len;
        g_ptr_array_sort_with_data(mend->floors, by_version, package->kind);
        if (!audit_as(auditor, package, mend->floors->pdata[known - 1], NULL, mend->floors, error))
            return FALSE;
    }
    return TRUE;
}

static const char *why_not_locked(const ImgTarget *target, const ImgPackage *package)
{
    if (target->spec->entry->dockerfile)
        return "the packages of an own Dockerfile are not locked";
    if (target->parent)
        return "it is not in this image's lock, and may be in its parent's";
    if (img_package_is_systems(package) && !target->spec->entry->upgrade_base)
        return "it is the base's, and `upgrade_base` is false";
    if (img_package_is_systems(package))
        return "it is the base's, which only a component `base` that has `packages` upgrades";
    return "the lock does not install it: it comes with the base, `run` or another package";
}

static gboolean aim_high(const ImgAuditor *auditor, const ImgTarget *target, ImgMend *mend,
                         const ImgPackage *package, GError **error)
{
    if (mend->members->len == 0) {
        mend->obstacle = g_strdup(why_not_locked(target, package));
        return TRUE;
    }
    if (!raise_floors(auditor, mend, package, error))
        return FALSE;
    mend->floor = g_strdup(img_at(mend->floors, mend->floors->len - 1));
    mend->sign = mend->floor ? IMG_AIM_LEAST : IMG_AIM_OTHER;
    return TRUE;
}

static gboolean require_databases(const ImgAuditor *auditor, const ImgAudit *audit, GError **error)
{
    g_autoptr(GPtrArray) databases = img_databases_list(auditor->hosts->databases);
    gboolean has_any = databases->len == 0;
    img_foreach (const ImgDatabase *, database, databases)
        has_any |= database->index != NULL;
    if (has_any || audit->gaps->len == 0)
        return TRUE;
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "there is no database: %s",
                    ((const ImgDatabase *)databases->pdata[0])->trouble);
}

gboolean img_mends_add_fixes(const ImgAuditor *auditor, const ImgTarget *target, GPtrArray *mends,
                             GError **error)
{
    g_autoptr(ImgAudit) audit =
        img_audit(auditor->hosts->databases, auditor->task, auditor->hosts->workspace->settings,
                  auditor->packages, error);
    if (!audit || !require_databases(auditor, audit, error))
        return FALSE;
    g_autoptr(ImgMap) by_cause = img_map_new_of(NULL), packages = img_map_new_of(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    img_foreach (const ImgExposure *, exposure, audit->exposures) {
        if (!img_exposure_is_urgent(exposure))
            continue;
        const ImgPackage *package = exposure->package;
        const char *name = img_text_or(package->source, package->name),
                   *version = img_text_or(package->source_version, package->version);
        g_autofree char *cause = g_strjoin(" ", package->kind, name, version, NULL);
        if (!img_map_find(by_cause, cause)) {
            g_ptr_array_add(mends, mend_new(name, version));
            img_map_put(by_cause, cause, mends->pdata[mends->len - 1]);
            img_map_put(packages, cause, (gpointer)package);
        }
        ImgMend *mend = img_map_find(by_cause, cause);
        img_list_add_once(mend->advisories, img_advisory_title(exposure->hit->advisory));
        img_list_add_once(mend->floors, exposure->hit->fixed);
        if (g_hash_table_add(seen, (gpointer)package))
            add_members(mend, target, exposure);
    }
    img_map_each (by_cause, cause) {
        if (!aim_high(auditor, target, cause->item, img_map_find(packages, cause->key), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean is_called(const ImgPackagePin *pin, const char *name)
{
    g_autofree char *wanted = img_text_fold_name(name), *own = img_text_fold_name(pin->name);
    g_auto(GStrv) source = img_text_capture("pool/.*/([^/]+)/[^/]+\\.deb", pin->file);
    return !img_package_pin_is_tool(pin) &&
           (img_text_is(wanted, own) || (source && img_text_is(source[0], name)));
}

gboolean img_mends_add_named(const ImgLockEntry *earlier, const ImgLockEntry *newest,
                             const char *name, GPtrArray *mends)
{
    gboolean is_found = FALSE;
    img_map_each (newest->packages, step) {
        const ImgPackageSet *before = img_map_find(earlier->packages, step->key);
        img_foreach (const ImgPackagePin *, pin, before ? before->pins : NULL)
            is_found |= is_called(pin, name);
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)step->item)->pins) {
            const ImgPackagePin *was = img_package_set_find_same(before, pin);
            const char *from = was ? was->version : pin->replaces;
            if (!from || !is_called(pin, name) || (was && img_text_is(was->file, pin->file)))
                continue;
            gboolean is_dnf = img_text_is(img_package_pin_kind(pin), "dnf");
            const char *kind = img_text_is(img_package_pin_kind(pin), "apt") ? "deb" : "";
            /* Another build or commit of one version has no number to aim at. */
            gboolean is_newer = img_order_compare(is_dnf ? "rpm" : kind, pin->version, from) > 0;
            g_ptr_array_add(mends, img_mend_new_of_pin(step->key, pin, from,
                                                       is_newer ? IMG_AIM_LEAST : IMG_AIM_FREE,
                                                       is_newer ? pin->version : NULL));
            is_found = TRUE;
        }
    }
    return is_found;
}
