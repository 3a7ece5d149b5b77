#include "lock/cooldown.h"

#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "core/version.h"

static void add_pin(GString *text, const ImgPackagePin *pin)
{
    if (pin->digest && !img_text_is(img_package_pin_kind(pin), "apt"))
        g_string_append_printf(text, "%s\t%s\t%s\t%s\n", img_package_pin_kind(pin), pin->name,
                               pin->version, img_digest_hex(pin->digest));
}

/* Images share their sets. */
static void add_locked(GString *text, const ImgLock *lock)
{
    g_autoptr(ImgMap) sets = img_map_new_of(NULL);
    img_map_each (lock, entry) {
        img_map_each (((const ImgLockEntry *)entry->item)->packages, set)
            img_map_put(sets, ((const ImgPackageSet *)set->item)->hash, set->item);
    }
    img_map_each (sets, set) {
        img_foreach (const ImgPackagePin *, pin, ((const ImgPackageSet *)set->item)->pins)
            add_pin(text, pin);
    }
}

/* A database that cannot be had spares nothing, which is the safe side. */
static void add_fixes(ImgHosts *hosts, ImgTask *task, const ImgEcosystem *ecosystem,
                      const char *release, GString *text)
{
    g_autoptr(GError) cause = NULL;
    const ImgDatabase *database =
        img_databases_get(hosts->databases, task, ecosystem, release, &cause);
    if (!database)
        img_task_say(task, IMG_EVENT_NOTE, "warning: the cooldown spares no fix: %s",
                     cause->message);
    else if (database->index)
        img_index_list_fixes(database->index, release, ecosystem->system ? "dnf" : "pip", text);
}

typedef struct {
    ImgHosts *hosts;
    const ImgLock *lock;
    const ImgSystem *system;
} Sparing;

static gpointer list_spared(ImgTask *task, void *data, GError **error)
{
    const Sparing *sparing = data;
    const ImgSystem *system = sparing->system;
    g_autoptr(GString) text = g_string_new(NULL);
    add_locked(text, sparing->lock);
    if (sparing->hosts->workspace->settings->advisories)
        add_fixes(sparing->hosts, task, &IMG_PYPI, "", text);
    const ImgEcosystem *own = system->rpm ? img_ecosystem_of_system(system->id) : NULL;
    g_autofree char *release = img_version_cut(system->version, 1);
    if (sparing->hosts->workspace->settings->advisories && own)
        add_fixes(sparing->hosts, task, own, release, text);
    return img_task_check(task, error) ? g_string_free(g_steal_pointer(&text), FALSE) : NULL;
}

gboolean img_cooldown_add_orders(ImgHosts *hosts, ImgTask *task, const ImgLock *lock,
                                 const ImgSpec *spec, const GPtrArray *holds, ImgMap *orders,
                                 GError **error)
{
    gint64 cooldown = hosts->workspace->settings->cooldown;
    if (cooldown <= 0)
        return TRUE;
    g_autofree char *key = g_strconcat("spared on ", spec->system->codename, NULL);
    const char *spared = img_once(hosts->once, key, task, list_spared,
                                  &(Sparing){hosts, lock, spec->system}, g_free, error);
    if (!spared)
        return FALSE;
    GString *text = g_string_new(spared);
    img_foreach (const ImgHold *, hold, holds) {
        if (hold->is_held)
            add_pin(text, &hold->pin);
        else if (hold->aim && !img_text_is(hold->aim->sign, IMG_AIM_OTHER))
            g_string_append_printf(text, "%s\t%s\t*\n", hold->aim->kind, hold->aim->name);
    }
    img_map_put(orders, "spared.tsv", g_string_free(text, FALSE));
    img_map_setf(orders, "cooldown", "%" G_GINT64_FORMAT,
                 img_clock_now() / G_USEC_PER_SEC - cooldown);
    return TRUE;
}
