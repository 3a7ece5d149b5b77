/* The verb `audit`. */
#include "commands/audit.h"

#include "advisory/audit.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"
#include "task/mutex.h"

static const char *const STATES[IMG_EXPOSURE_STATES] = {"malicious", "mendable", "unfixed",
                                                        "accepted"};

json_t *img_result_of_inventoried(const ImgInventoried *image)
{
    json_t *result =
        json_pack("{ss ss? ss?}", "name", image->name, "tag", image->tag, "digest", image->digest);
    if (image->digest)
        img_json_setf(result, "ref", "%s@%s", image->repository, image->digest);
    return result;
}

json_t *img_result_of_package(const ImgPackage *package)
{
    return json_pack("{ss ss ss ss ss* ss*}", "package", package->name, "version", package->version,
                     "kind", package->kind, "place", package->place, "source", package->source,
                     "platform", package->platform);
}

void img_result_set_databases(json_t *result, ImgDatabases *databases)
{
    static const char *const states[] = {[IMG_DATABASE_CURRENT] = "current",
                                         [IMG_DATABASE_OLD] = "old",
                                         [IMG_DATABASE_MISSING] = "missing"};
    json_t *rows = img_json_ensure(result, "databases", json_array);
    g_autoptr(GPtrArray) all = img_databases_list(databases);
    img_foreach (const ImgDatabase *, database, all) {
        json_t *row = json_pack("{ss ss}", "ecosystem", database->ecosystem->name, "state",
                                states[database->state]);
        img_result_set_known(row, "detail", database->trouble);
        if (database->index) {
            const ImgIndexFacts *facts = img_index_facts(database->index);
            json_object_set_new(row, "records", json_integer(facts->records));
            img_result_set_time(row, "newest", facts->newest);
        }
        json_array_append_new(rows, row);
    }
}

/* The records of one flaw that are in one state. */
typedef struct {
    json_t *row;
    GHashTable *positions; /* Of the names of the images that it touches. */
} Group;

/* An exposure, of which all images with that package share the JSON. */
typedef struct {
    json_t *row;
    Group *group;
} Known;

typedef struct {
    const ImgCommandCall *call;
    json_t **images; /* For each name; NULL if it is not published. */

    ImgMutex mutex; /* Guards the rest. */
    ImgMap *known;  /* Of Known. */
    ImgMap *groups; /* Of Group, by keys that sort the most urgent first. */
    ImgMap *gaps;   /* Of JSON. */
    GError *error;  /* Of the first database that could not be used. */
} Work;

static void group_free(Group *group)
{
    json_decref(group->row);
    g_hash_table_unref(group->positions);
    g_free(group);
}

static void known_free(Known *known)
{
    json_decref(known->row);
    g_free(known);
}

static void release_json(json_t *value)
{
    json_decref(value);
}

static void set_acceptance(json_t *row, const ImgAcceptance *acceptance)
{
    if (!acceptance)
        return;
    img_json_set(row, "reason", acceptance->reason);
    img_json_set(row, "until", acceptance->until);
}

static void add_once(json_t *row, const char *member, const char *text)
{
    if (!img_json_has(json_object_get(row, member), text))
        img_json_add(img_json_ensure(row, member, json_array), text);
}

/* Packages of one source are told as that. */
static char *describe(const ImgExposure *exposure)
{
    const ImgPackage *package = exposure->package;
    const char *fixed = img_text_or(exposure->hit->fixed, exposure->hit->paid_fix);
    g_autofree char *carrier = img_package_find_carrier(package);
    if (carrier)
        return g_strdup_printf("%s %s, a copy that only a newer %s can replace", package->name,
                               package->version, carrier);
    return g_strdup_printf("%s %s%s%s%s", img_text_or(package->source, package->name),
                           img_text_or(package->source_version, package->version),
                           fixed ? " → " : "", img_text_or(fixed, ""),
                           exposure->hit->paid_fix ? " (with a subscription)" : "");
}

static Group *join_group(const Work *work, const ImgExposure *exposure)
{
    const ImgAdvisory *advisory = exposure->hit->advisory;
    g_autofree char *key = g_strdup_printf("%d %s", exposure->state, img_advisory_title(advisory));
    Group *group = img_map_find(work->groups, key);
    if (!group) {
        group = img_new(Group,
                        json_pack("{ss ss}", "id", img_advisory_title(advisory), "state",
                                  STATES[exposure->state]),
                        g_hash_table_new(NULL, NULL));
        img_map_put(work->groups, key, group);
    }
    g_autofree char *package = describe(exposure);
    add_once(group->row, "records", advisory->id);
    add_once(group->row, "packages", package);
    img_result_set_known(group->row, "summary", img_text_or(advisory->summary, NULL));
    img_result_set_known(group->row, "severity", img_text_or(advisory->severity, NULL));
    set_acceptance(group->row, exposure->acceptance);
    return group;
}

static const Known *get_known(const Work *work, const ImgExposure *exposure)
{
    const ImgPackage *package = exposure->package;
    g_autofree char *key =
        g_strdup_printf("%p %s %s %s %s", (const void *)exposure->hit, package->name,
                        package->version, package->place, img_text_or(package->platform, ""));
    Known *known = img_map_find(work->known, key);
    if (known)
        return known;
    const ImgAdvisory *advisory = exposure->hit->advisory;
    json_t *row =
        json_pack("{ss ss? ss so}", "id", advisory->id, "fixed", exposure->hit->fixed, "state",
                  STATES[exposure->state], "aliases", img_json_from_list(advisory->aliases));
    json_object_update_new(row, img_result_of_package(package));
    set_acceptance(row, exposure->acceptance);
    known = img_new(Known, row, join_group(work, exposure));
    img_map_put(work->known, key, known);
    return known;
}

static json_t *get_gap(const Work *work, const ImgGap *gap)
{
    g_autofree char *names = img_list_join(gap->names, " ");
    g_autofree char *key = g_strjoin("\n", gap->kind, gap->reason, names, NULL);
    if (!img_map_find(work->gaps, key))
        img_map_put(work->gaps, key,
                    json_pack("{ss so so}", "kind", gap->kind, "reason",
                              img_json_string(gap->reason), "packages",
                              img_json_from_list(gap->names)));
    return img_map_find(work->gaps, key);
}

static void add_audit(Work *work, json_t *result, gsize position, const ImgAudit *audit)
{
    IMG_LOCKED(&work->mutex);
    img_foreach (const ImgExposure *, exposure, audit->exposures) {
        const Known *known = get_known(work, exposure);
        json_array_append(json_object_get(result, "advisories"), known->row);
        g_hash_table_add(known->group->positions, GSIZE_TO_POINTER(position));
    }
    img_foreach (const ImgGap *, gap, audit->gaps)
        json_array_append(json_object_get(result, "not_covered"), get_gap(work, gap));
    json_object_set_new(result, "kernel_headers", json_integer(audit->of_headers->len));
    if (audit->exposures->len > 0 && img_exposure_is_urgent(audit->exposures->pdata[0]))
        img_result_add_status(result, IMG_STATUS_FAILED);
}

static void add_unknown(json_t *result, const char *reason, const GError *error)
{
    json_array_append_new(
        json_object_get(result, "not_covered"),
        json_pack("{ss so s[]}", "kind", "image", "reason", img_json_string(reason), "packages"));
    img_result_add_status(result, img_error_status(error));
}

/* A dump that has been refused is not read again for each image. */
static ImgAudit *audit_unless_stopped(Work *work, const GPtrArray *packages, GError **error)
{
    const ImgCommandCall *call = work->call;
    {
        IMG_LOCKED(&work->mutex);
        if (!img_error_pass_copy(work->error, error))
            return NULL;
    }
    ImgAudit *audit = img_audit(call->hosts->databases, call->task,
                                call->inputs.workspace->settings, packages, error);
    IMG_LOCKED(&work->mutex);
    img_error_keep_first(&work->error, img_error_copy(*error));
    return audit;
}

static void audit_image(const ImgInventoried *image, gsize position, void *data)
{
    Work *work = data;
    json_t *result = work->images[position] = img_result_of_inventoried(image);
    json_object_update_new(
        result, json_pack("{si s[] s[]}", "status", IMG_STATUS_OK, "advisories", "not_covered"));
    if (!image->packages) {
        add_unknown(result, img_inventoried_why_unknown(image), image->error);
        return;
    }
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgAudit) audit = audit_unless_stopped(work, image->packages, &cause);
    if (audit)
        add_audit(work, result, position, audit);
    else
        add_unknown(result, cause->message, cause);
}

static void set_groups(json_t *result, const Work *work, gsize count)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(work->groups);
    img_foreach (const ImgPair *, pair, sorted) {
        const Group *group = pair->item;
        json_t *names = img_json_ensure(group->row, "images", json_array);
        for (gsize i = 0; i < count; i++) {
            if (g_hash_table_contains(group->positions, GSIZE_TO_POINTER(i)))
                json_array_append(names, json_object_get(work->images[i], "name"));
        }
        json_array_append(json_object_get(result, "advisories"), group->row);
    }
}

static gboolean require_any_database(const json_t *result, GError **error)
{
    const json_t *databases = json_object_get(result, "databases");
    img_json_each (databases, database) {
        if (!img_json_is(database, "state", "missing"))
            return TRUE;
    }
    return json_array_size(databases) == 0 ||
           img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "nothing was audited, since there is no database: %s",
                    img_json_text(json_array_get(databases, 0), "detail"));
}

gboolean img_command_audit(const ImgCommandCall *call, GError **error)
{
    json_t *result = call->result;
    json_object_update_new(result,
                           json_pack("{s[] s[] s[]}", "images", "advisories", "unpublished"));
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;
    g_autofree json_t **images = g_new0(json_t *, names->len);
    g_autoptr(ImgMap) known = img_map_new_of(known_free), groups = img_map_new_of(group_free),
                      gaps = img_map_new_of(release_json);
    Work work = {call, images, .known = known, .groups = groups, .gaps = gaps};
    gboolean is_done =
        img_inventories_each(call->hosts, call->task, names, FALSE, audit_image, &work, error);
    g_autoptr(GError) cause = work.error;
    set_groups(result, &work, names->len);
    img_list_each (names, name) {
        if (images[name_index])
            json_array_append_new(json_object_get(result, "images"), images[name_index]);
        else if (is_done)
            img_json_add(json_object_get(result, "unpublished"), name);
    }
    if (!is_done || !img_error_pass_copy(cause, error))
        return FALSE;
    img_result_add_statuses(result, json_object_get(result, "images"));
    img_result_set_databases(result, call->hosts->databases);
    return require_any_database(result, error);
}
