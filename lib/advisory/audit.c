#include "advisory/audit.h"

#include "core/clock.h"
#include "core/order.h"
#include "core/text.h"
#include "core/version.h"

#define SYSTEMS_PYTHON "/usr/lib(64)?/python[0-9.]*/(dist|site)-packages(/.*)?"

/* The database for one kind of package on one platform. */
typedef struct {
    ImgIndex *index; /* NULL if none covers them. */
    char *release, *why_not;
} Cover;

typedef struct {
    ImgDatabases *databases;
    ImgTask *task;
    const ImgSettings *settings;
    const GPtrArray *packages;
    char *today;
    ImgMap *covers; /* A kind and a platform -> Cover */
    ImgMap *wheels; /* The folded names of its Python packages. */
    ImgAudit *audit;
} Work;

static void cover_free(Cover *cover)
{
    g_free(cover->release);
    g_free(cover->why_not);
    g_free(cover);
}

static void gap_free(ImgGap *gap)
{
    g_free(gap->kind);
    g_free(gap->reason);
    img_array_free(gap->names);
    g_free(gap);
}

void img_audit_free(ImgAudit *audit)
{
    img_array_free(audit->exposures);
    img_array_free(audit->gaps);
    img_array_free(audit->of_headers);
    g_free(audit);
}

gboolean img_exposure_is_urgent(const ImgExposure *exposure)
{
    return exposure->state <= IMG_EXPOSURE_MENDABLE;
}

char *img_package_find_carrier(const ImgPackage *package)
{
    g_auto(GStrv) parts =
        img_text_is(package->kind, "pypi")
            ? img_text_capture(".*/(?:site|dist)-packages/([^/]+)/.+", package->place)
            : NULL;
    return parts ? g_strdup(parts[0]) : NULL;
}

static void add_gap(const Work *work, const char *kind, const char *reason, const char *name)
{
    ImgGap *gap = NULL;
    img_foreach (ImgGap *, each, work->audit->gaps) {
        if (img_text_is(each->kind, kind) && img_text_is(each->reason, reason))
            gap = each;
    }
    if (!gap) {
        gap = img_new(ImgGap, g_strdup(kind), g_strdup(reason), img_list_new());
        g_ptr_array_add(work->audit->gaps, gap);
    }
    img_list_add_once(gap->names, name);
}

static Cover *find_cover(const Work *work, const ImgPackage *package, GError **error)
{
    const ImgPackage *system = img_packages_find_system(work->packages, package->platform);
    const ImgEcosystem *ecosystem = &IMG_PYPI;
    if (img_package_is_systems(package))
        ecosystem = system ? img_ecosystem_of_system(system->name) : NULL;
    if (!ecosystem || !img_text_is(ecosystem->kind, package->kind))
        return img_new(Cover, .why_not = g_strdup_printf("no database is known for those of %s",
                                                         system ? system->name : "this system"));

    g_autofree char *release = img_version_cut(system ? system->version : "", ecosystem->numbers);
    const ImgDatabase *database =
        img_databases_get(work->databases, work->task, ecosystem, release, error);
    if (!database)
        return NULL;
    if (!database->index)
        return img_new(Cover, .why_not = g_strdup(database->trouble));
    if (!img_index_has_release(database->index, release))
        return img_new(Cover,
                       .why_not = g_strdup_printf("%s has no advisory for %s%s%s",
                                                  img_index_facts(database->index)->place,
                                                  ecosystem->name, *release ? " " : "", release));
    return img_new(Cover, database->index, g_steal_pointer(&release), NULL);
}

static const Cover *get_cover(const Work *work, const ImgPackage *package, GError **error)
{
    g_autofree char *key = g_strconcat(package->kind, " ", package->platform, NULL);
    Cover *cover = img_map_find(work->covers, key);
    if (cover)
        return cover;
    cover = find_cover(work, package, error);
    if (cover)
        img_map_put(work->covers, key, cover);
    return cover;
}

/* Of several entries under those names, the one that lasts longest. */
static const ImgAcceptance *find_named(const ImgMap *accept, const ImgAdvisory *advisory)
{
    const ImgAcceptance *found = NULL;
    img_map_each (accept, pair) {
        const ImgAcceptance *entry = pair->item;
        if (img_advisory_is_named(advisory, pair->key) &&
            (!found || strcmp(entry->until, found->until) > 0))
            found = entry;
    }
    return found;
}

/* One that is about several flaws is accepted by its own id, or for as long as all of those are. */
static const ImgAcceptance *find_acceptance(const ImgMap *accept, const ImgAdvisory *advisory)
{
    const ImgAcceptance *named = find_named(accept, advisory), *shortest = NULL;
    if (!named || g_str_has_prefix(img_advisory_title(advisory), "CVE-"))
        return named;
    const ImgAcceptance *own = find_named(accept, &(ImgAdvisory){.id = advisory->id});
    img_foreach (char *, alias, own ? NULL : advisory->aliases) {
        if (!g_str_has_prefix(alias, "CVE-"))
            continue;
        const ImgAcceptance *entry = find_named(accept, &(ImgAdvisory){.id = alias});
        if (!entry)
            return NULL;
        if (!shortest || strcmp(entry->until, shortest->until) < 0)
            shortest = entry;
    }
    return shortest ? shortest : named;
}

static ImgExposure *exposure_new(const Work *work, const ImgPackage *package, const ImgHit *hit)
{
    if (img_advisory_is_malicious(hit->advisory))
        return img_new(ImgExposure, package, hit, IMG_EXPOSURE_MALICIOUS, NULL);
    const ImgAcceptance *acceptance = find_acceptance(work->settings->accept, hit->advisory);
    g_autofree char *carrier = img_package_find_carrier(package);
    ImgExposureState state = hit->fixed && !carrier ? IMG_EXPOSURE_MENDABLE : IMG_EXPOSURE_UNFIXED;
    if (acceptance && strcmp(work->today, acceptance->until) <= 0)
        state = IMG_EXPOSURE_ACCEPTED;
    return img_new(ImgExposure, package, hit, state, acceptance);
}

static gboolean has_advisory(const GPtrArray *hits, const ImgAdvisory *advisory)
{
    img_foreach (const ImgHit *, hit, hits) {
        if (hit->advisory == advisory)
            return TRUE;
    }
    return FALSE;
}

/* A package with a version of its own may have another epoch than its source, too. */
static char *version_as_source(const ImgPackage *package)
{
    const char *colon = strchr(package->version, ':');
    if (img_text_is(colon ? colon + 1 : package->version, package->source_version))
        return g_strdup(package->version);
    return g_strconcat(img_text_is(package->kind, "rpm") ? IMG_ANY_EPOCH : "",
                       package->source_version, NULL);
}

/* Debian's kin list source packages. Red Hat's list those, or what is built from them. */
static gboolean look_up(const Work *work, const Cover *cover, const ImgPackage *package,
                        GError **error)
{
    gboolean is_deb = img_text_is(package->kind, "deb");
    const GPtrArray *own = NULL, *sources = NULL;
    if (!package->source || !is_deb) {
        own =
            img_index_look_up(cover->index, cover->release, package->name, package->version, error);
        if (!own)
            return FALSE;
    }
    if (package->source && (is_deb || !img_text_is(package->source, package->name))) {
        g_autofree char *version = is_deb ? NULL : version_as_source(package);
        sources = img_index_look_up(cover->index, cover->release, package->source,
                                    is_deb ? package->source_version : version, error);
        if (!sources)
            return FALSE;
    }
    gboolean is_headers = img_text_is(package->name, "linux-libc-dev") ||
                          img_text_is(package->name, "kernel-headers");
    GPtrArray *into = is_headers ? work->audit->of_headers : work->audit->exposures;
    img_foreach (const ImgHit *, hit, own)
        g_ptr_array_add(into, exposure_new(work, package, hit));
    img_foreach (const ImgHit *, hit, sources) {
        if (!has_advisory(own, hit->advisory))
            g_ptr_array_add(into, exposure_new(work, package, hit));
    }
    return TRUE;
}

/* Borrowed: why no database can cover @package, whatever there are; or NULL. */
static const char *why_never_covered(const Work *work, const ImgPackage *package)
{
    if (img_text_is(package->kind, IMG_KIND_NVIDIA))
        return "OSV has no advisories for NVIDIA's libraries";
    if (img_text_is(package->kind, "download"))
        return "OSV has no advisories for what components download";
    if (!img_text_is(package->kind, "conda"))
        return NULL;
    g_autofree char *name = img_text_fold_name(package->name);
    return img_map_get(work->wheels, name) ? NULL
                                           : "OSV has no advisories for conda's native packages";
}

/* The distribution mends its own Python packages and keeps their numbers, so it has the say. */
static gboolean is_distributions(const Work *work, const ImgPackage *package)
{
    if (!g_str_has_prefix(package->place, "/usr/lib") ||
        !img_text_matches(SYSTEMS_PYTHON, package->place))
        return FALSE;
    const ImgPackage *system = img_packages_find_system(work->packages, package->platform);
    return system && img_ecosystem_of_system(system->name);
}

static gboolean examine(const Work *work, const ImgPackage *package, GError **error)
{
    const char *never = why_never_covered(work, package);
    if (never)
        add_gap(work, package->kind, never, package->name);
    gboolean is_pythons = img_text_is(package->kind, "pypi");
    if (is_pythons ? is_distributions(work, package) : !img_package_is_systems(package))
        return TRUE;
    const Cover *cover = get_cover(work, package, error);
    if (!cover)
        return FALSE;
    if (!cover->index) {
        add_gap(work, package->kind, cover->why_not, package->name);
        return TRUE;
    }
    if (!is_pythons && !package->source)
        add_gap(work, package->kind,
                "an earlier release made the inventory, without source packages; the next "
                "`build --push` or nightly makes it anew",
                package->name);
    if (is_pythons && g_str_has_prefix(package->name, "nvidia") &&
        img_text_has("^nvidia[-_](cu|nv|nccl)", package->name))
        add_gap(work, IMG_KIND_NVIDIA, "OSV has no advisories for NVIDIA's libraries",
                package->name);
    return look_up(work, cover, package, error);
}

static int by_urgency(gconstpointer one, gconstpointer other)
{
    const ImgExposure *a = *(ImgExposure *const *)one, *b = *(ImgExposure *const *)other;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    return strcmp(a->hit->advisory->id, b->hit->advisory->id);
}

ImgAudit *img_audit(ImgDatabases *databases, ImgTask *task, const ImgSettings *settings,
                    const GPtrArray *packages, GError **error)
{
    g_autoptr(ImgAudit) audit =
        img_new(ImgAudit, img_array_new(g_free), img_array_new(gap_free), img_array_new(g_free));
    g_autoptr(ImgMap) covers = img_map_new_of(cover_free), wheels = img_map_new();
    g_autofree char *today = img_clock_iso(img_clock_now());
    *strchrnul(today, 'T') = '\0';
    img_foreach (const ImgPackage *, package, packages) {
        g_autofree char *name =
            img_text_is(package->kind, "pypi") ? img_text_fold_name(package->name) : NULL;
        if (name)
            img_map_set(wheels, name, "");
    }
    Work work = {databases, task, settings, packages, today, covers, wheels, audit};
    img_foreach (const ImgPackage *, package, packages) {
        if (!examine(&work, package, error))
            return NULL;
    }
    g_ptr_array_sort(audit->exposures, by_urgency);
    return g_steal_pointer(&audit);
}
