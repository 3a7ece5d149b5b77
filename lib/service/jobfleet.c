#include "service/jobfleet.h"

#include "core/text.h"

/* The last result of @name at @digest that has needs, in any job but @other_than; or NULL. Looking
 * for the word first spares parsing each of the results that lack it. */
static json_t *find_checked(ImgDb *db, const char *name, const char *digest, gint64 other_than)
{
    if (!digest)
        return NULL;
    g_autoptr(json_t) rows = img_db_rows(
        db,
        "SELECT detail_json FROM outcomes WHERE name = ?1 AND job != ?3 AND instr(detail_json, "
        "'\"needs\"') AND json_type(detail_json, '$.needs') = 'object' AND "
        "json_extract(detail_json, '$.digest') = ?2 ORDER BY job DESC LIMIT 1",
        json_pack("[s?sI]", name, digest, (json_int_t)other_than), NULL);
    return json_incref(json_object_get(json_array_get(rows, 0), "detail"));
}

static void complete_from(json_t *result, const json_t *checked)
{
    if (!json_is_object(json_object_get(result, "needs")))
        json_object_set(result, "needs", json_object_get(checked, "needs"));
    img_json_each (json_object_get(result, "machines"), machine) {
        const json_t *earlier = img_json_find(json_object_get(checked, "machines"), "name",
                                              img_json_text(machine, "name"));
        json_t *fits = json_object_get(earlier, "fits");
        if (json_is_boolean(json_object_get(machine, "fits")) || !json_is_boolean(fits))
            continue;
        json_object_set(machine, "fits", fits);
        if (json_is_false(fits) && !img_json_flag(machine, "failed"))
            json_object_set(machine, "reason", json_object_get(earlier, "reason"));
    }
}

void img_job_fleet_complete(ImgDb *db, gint64 job, json_t *result)
{
    g_autoptr(json_t) checked =
        find_checked(db, img_json_text(result, "name"), img_json_text(result, "digest"), job);
    if (!checked)
        return;
    complete_from(result, checked);
    img_json_each (json_object_get(result, "members"), member)
        complete_from(member, img_json_find(json_object_get(checked, "members"), "platform",
                                            img_json_text(member, "platform")));
}

static ImgJobMachineState state_of(const json_t *machine)
{
    gboolean has_failed = img_json_flag(machine, "failed");
    if (img_json_flag(machine, "proven") && !has_failed)
        return IMG_JOB_MACHINE_PASSED;
    if (json_is_false(json_object_get(machine, "gate")))
        return IMG_JOB_MACHINE_EXCUSED;
    if (has_failed)
        return IMG_JOB_MACHINE_FAILED;
    if (json_is_false(json_object_get(machine, "fits")))
        return IMG_JOB_MACHINE_UNFIT;
    return IMG_JOB_MACHINE_AWAITED;
}

static ImgJobNeeds *read_needs(const json_t *needs)
{
    if (!json_is_object(needs))
        return NULL;
    ImgList *contents = img_list_new();
    img_json_each (json_object_get(needs, "contents"), item) {
        const char *name = img_json_text(item, "name");
        if (name)
            g_ptr_array_add(contents, g_strjoin(" ", name, img_json_text(item, "version"), NULL));
    }
    return img_new(ImgJobNeeds, img_json_text(needs, "driver"), img_json_text(needs, "full_driver"),
                   img_json_to_list(json_object_get(needs, "archs")), contents);
}

static ImgJobFleet *read_result(json_t *result)
{
    ImgJobFleet *fleet = img_new(
        ImgJobFleet, .platform = img_json_text(result, "platform"),
        .digest = img_json_text(result, "digest"),
        .awaits = img_json_to_list(json_object_get(result, "awaits")),
        .machines = img_array_new(g_free), .needs = read_needs(json_object_get(result, "needs")),
        .platforms = img_array_new(img_job_fleet_free), .result = json_incref(result));
    img_json_each (json_object_get(result, "machines"), item) {
        const char *name = img_json_text(item, "name");
        if (name)
            g_ptr_array_add(fleet->machines, img_new(ImgJobMachine, name, state_of(item),
                                                     img_json_text(item, "reason")));
    }
    img_json_each (json_object_get(result, "members"), member)
        g_ptr_array_add(fleet->platforms, read_result(member));
    return fleet;
}

ImgJobFleet *img_job_fleet_read(ImgDb *db, gint64 job, const json_t *result)
{
    g_autoptr(json_t) completed = json_deep_copy(result);
    img_job_fleet_complete(db, job, completed);
    return read_result(completed);
}

ImgJobFleet *img_job_fleet_recall(ImgDb *db, const char *name, const char *digest)
{
    g_autoptr(json_t) checked = find_checked(db, name, digest, 0);
    return checked ? read_result(checked) : NULL;
}

const ImgJobMachine *img_job_fleet_machine(const ImgJobFleet *fleet, const char *name)
{
    img_foreach (const ImgJobMachine *, machine, fleet ? fleet->machines : NULL) {
        if (img_text_is(machine->name, name))
            return machine;
    }
    return NULL;
}

void img_job_fleet_free(ImgJobFleet *fleet)
{
    if (!fleet)
        return;
    if (fleet->needs) {
        img_array_free(fleet->needs->archs);
        img_array_free(fleet->needs->contents);
    }
    g_free(fleet->needs);
    img_array_free(fleet->awaits);
    img_array_free(fleet->machines);
    img_array_free(fleet->platforms);
    json_decref(fleet->result);
    g_free(fleet);
}
