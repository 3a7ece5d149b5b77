#include "service/jobimage.h"

#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"

static ImgVerdict read_verdict(const char *word)
{
    for (ImgVerdict verdict = IMG_VERDICT_PASSED; verdict <= IMG_VERDICT_FAILED; verdict++) {
        if (img_text_is(word, img_verdict_name(verdict)))
            return verdict;
    }
    return IMG_VERDICT_NONE;
}

/* Older results do not say. */
static gboolean is_candidate(const ImgJobImage *image)
{
    if (json_is_boolean(json_object_get(image->stored, "candidate")))
        return img_json_flag(image->stored, "candidate");
    return image->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU &&
           !img_text_is(image->action, "none") && !img_json_flag(image->stored, "promoted");
}

static ImgEffect effect_of(const ImgJobImage *image)
{
    if (image->status == IMG_STATUS_CANCELLED)
        return IMG_EFFECT_CANCELLED;
    if (image->status != IMG_STATUS_OK)
        return image->status == IMG_STATUS_UNAVAILABLE ? IMG_EFFECT_STOPPED : IMG_EFFECT_FAILED;
    if (image->held)
        return IMG_EFFECT_HELD;
    if (img_text_is(image->action, "none"))
        return IMG_EFFECT_UNCHANGED;
    return image->is_candidate ? IMG_EFFECT_CANDIDATE : IMG_EFFECT_BUILT;
}

static ImgJobImage *read_result(json_t *stored)
{
    const json_t *inputs = json_object_get(stored, "inputs");
    ImgJobImage image = {.name = img_json_text(stored, "name"),
                         .platform = img_json_text(stored, "platform"),
                         .key = img_json_text(stored, "key"),
                         .commit = img_json_text(stored, "commit"),
                         .status = (ImgStatus)img_json_int(stored, "status"),
                         .verdict = read_verdict(img_json_text(stored, "verdict")),
                         .action = img_json_text(stored, "action"),
                         .reason = img_json_text(stored, "reason"),
                         .error = img_json_text(stored, "error"),
                         .reproduce = img_json_text(stored, "reproduce"),
                         .log = img_json_text(stored, "log"),
                         .engine = img_json_text(stored, "engine"),
                         .gpu = img_json_text(stored, "gpu", "name"),
                         .is_emulated = img_json_flag(stored, "emulated"),
                         .base_ref = img_json_text(stored, "base", "ref"),
                         .base_digest = img_json_text(stored, "base", "digest"),
                         .build = img_json_text(stored, "build"),
                         .ref = img_json_text(stored, "ref"),
                         .digest = img_json_text(stored, "digest"),
                         .latest = img_json_text(stored, "latest"),
                         .held = img_json_text(stored, "held"),
                         .promoted_at = img_clock_parse(img_json_text(stored, "promoted_at")),
                         .inputs = inputs ? img_json_to_map(inputs) : NULL,
                         .checks = img_array_new(g_free),
                         .platforms = img_array_new(img_job_image_free),
                         .stored = stored};
    image.is_candidate = is_candidate(&image);
    image.effect = effect_of(&image);
    img_json_each (json_object_get(stored, "checks"), item) {
        g_ptr_array_add(image.checks,
                        img_new(ImgJobCheck, img_json_text(item, "id"),
                                img_json_text(item, "status"), img_json_text(item, "detail")));
    }
    img_json_each (json_object_get(stored, "members"), member)
        g_ptr_array_add(image.platforms, read_result(member));
    return g_memdup2(&image, sizeof image);
}

/* A brief row stands in for the result, since its columns are named as that one's members are. */
static ImgJobImage *read_row(json_t *row)
{
    static const char *const marks[] = {"held", "candidate", "promoted"};
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        json_object_set(row, marks[i], json_array_get(json_object_get(row, "marks"), i));
    json_t *detail = json_object_get(row, "detail"), *packages = json_object_get(row, "packages");
    ImgJobImage *image = read_result(detail ? detail : row);
    image->job = img_json_int(row, "job");
    image->submitted = img_json_int(row, "submitted");
    image->finished = img_json_int(row, "finished");
    image->verb = img_json_text(row, "verb");
    image->failing_since = img_json_int(row, "since");
    image->seconds = json_number_value(json_object_get(row, "seconds"));
    image->size = img_json_int(row, "size");
    image->packages = json_is_array(packages) ? img_result_read_packages(packages) : NULL;
    image->row = json_incref(row);
    return image;
}

GPtrArray *img_job_image_select(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = img_db_rows(db, sql, values, error);
    GPtrArray *images = rows ? img_array_new(img_job_image_free) : NULL;
    img_json_each (rows, row)
        g_ptr_array_add(images, read_row(row));
    return images;
}

ImgJobImage *img_job_image_first(ImgDb *db, const char *sql, json_t *values)
{
    g_autoptr(GPtrArray) images = img_job_image_select(db, sql, values, NULL);
    return img_count(images) > 0 ? g_ptr_array_steal_index(images, 0) : NULL;
}

void img_job_image_free(ImgJobImage *image)
{
    if (!image)
        return;
    img_map_free(image->inputs);
    img_array_free(image->checks);
    img_array_free(image->packages);
    img_array_free(image->platforms);
    json_decref(image->row);
    g_free(image);
}
