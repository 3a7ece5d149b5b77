/* The verb `find`. */
#include "advisory/audit.h"
#include "commands/audit.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"
#include "evidence/query.h"
#include "published/inventories.h"

typedef struct {
    const ImgCommandCall *call;
    const char *advisory; /* One of these two is looked for. */
    const ImgPackageQuery *query;
    json_t *parts; /* For each name, an object with some of the result's members. */
} Search;

/* Appends to the array @member of @part an object that names @image, and lends that. */
static json_t *add_row(json_t *part, const char *member, const ImgInventoried *image)
{
    json_t *row = img_result_of_inventoried(image);
    json_array_append_new(img_json_ensure(part, member, json_array), row);
    return row;
}

static json_t *add_match(json_t *part, const ImgInventoried *image, const ImgPackage *package)
{
    json_t *row = add_row(part, "images", image);
    json_object_update_new(row, img_result_of_package(package));
    return row;
}

static void add_unknown(json_t *part, const ImgInventoried *image, const char *reason,
                        const GError *error)
{
    img_json_set(add_row(part, "unknown", image), "reason", reason);
    img_result_add_status(part, img_error_status(error));
}

static void add_exposures(const Search *search, json_t *part, const ImgInventoried *image,
                          const GPtrArray *exposures)
{
    img_foreach (const ImgExposure *, exposure, exposures) {
        if (!img_advisory_is_named(exposure->hit->advisory, search->advisory))
            continue;
        json_t *row = add_match(part, image, exposure->package);
        img_json_set(row, "id", exposure->hit->advisory->id);
        img_json_set(row, "fixed", exposure->hit->fixed);
    }
}

static gboolean look_for_advisory(const Search *search, json_t *part, const ImgInventoried *image)
{
    const ImgCommandCall *call = search->call;
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgAudit) audit =
        img_audit(call->hosts->databases, call->task, call->inputs.workspace->settings,
                  image->packages, &cause);
    if (!audit) {
        add_unknown(part, image, cause->message, cause);
        return FALSE;
    }
    add_exposures(search, part, image, audit->exposures);
    add_exposures(search, part, image, audit->of_headers);
    img_foreach (const ImgGap *, gap, audit->gaps)
        img_json_set(add_row(part, "incomplete", image), "reason", gap->reason);
    return TRUE;
}

static void look_for_package(const Search *search, json_t *part, const ImgInventoried *image)
{
    img_foreach (const ImgPackage *, package, image->packages) {
        if (img_query_matches(search->query, package))
            add_match(part, image, package);
    }
    if (img_packages_lack_sources(image->packages))
        img_json_set(add_row(part, "incomplete", image), "reason",
                     "an earlier release made the inventory, without source packages or NVIDIA's "
                     "libraries; the next `build --push` or nightly makes it anew");
}

static void search_image(const ImgInventoried *image, gsize position, void *data)
{
    const Search *search = data;
    json_t *part = json_array_get(search->parts, position);
    if (!image->packages) {
        add_unknown(part, image, img_inventoried_why_unknown(image), image->error);
        return;
    }
    if (search->query)
        look_for_package(search, part, image);
    else if (!look_for_advisory(search, part, image))
        return;
    json_object_set_new(part, "searched", json_integer(img_json_int(part, "searched") + 1));
}

static void join_parts(json_t *result, const json_t *parts)
{
    static const char *const lists[] = {"images", "unknown", "incomplete"};
    json_int_t searched = 0;
    img_json_each (parts, part) {
        searched += img_json_int(part, "searched");
        for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
            json_array_extend(img_json_ensure(result, lists[i], json_array),
                              json_object_get(part, lists[i]));
    }
    json_object_set_new(result, "searched", json_integer(searched));
    img_result_add_statuses(result, parts);
}

/* Not to find what nobody has heard of would prove nothing. */
static gboolean require_known(const ImgCommandCall *call, const char *advisory, GError **error)
{
    g_autoptr(GPtrArray) databases = img_databases_list(call->hosts->databases);
    img_foreach (const ImgDatabase *, database, databases) {
        if (database->index && img_index_has_advisory(database->index, advisory))
            return TRUE;
    }
    if (img_json_int(call->result, "searched") == 0)
        return TRUE;
    json_object_del(call->result, "searched");
    return img_fail(error, IMG_ERROR_INVALID,
                    "no database for these images' packages has %s, so it is not known whom it "
                    "touches; look for its package by name",
                    advisory);
}

gboolean img_command_find(const ImgCommandCall *call, GError **error)
{
    const char *wanted = img_command_argument(call->command, 0);
    json_object_update_new(call->result, json_pack("{s[] s[]}", "images", "unknown"));
    g_auto(ImgPackageQuery) query = {0};
    gboolean is_advisory = img_query_is_advisory(wanted);
    if (!is_advisory && !img_query_parse(wanted, &query, error))
        return FALSE;
    g_autoptr(ImgList) patterns = img_list_copy(call->command->arguments);
    g_ptr_array_remove_index(patterns, 0);
    g_autoptr(ImgList) names = img_catalog_select(call->inputs.workspace->catalog, patterns, error);
    if (!names)
        return FALSE;
    g_autoptr(json_t) parts = json_array();
    while (json_array_size(parts) < names->len)
        json_array_append_new(parts, json_object());
    Search search = {call, wanted, is_advisory ? NULL : &query, parts};
    if (!img_inventories_each(call->hosts, call->task, names, call->command->every_build,
                              search_image, &search, error))
        return FALSE;
    join_parts(call->result, parts);
    if (!is_advisory)
        return TRUE;
    img_result_set_databases(call->result, call->hosts->databases);
    return require_known(call, wanted, error);
}
