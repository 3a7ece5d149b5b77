#include "service/history.h"

/* The outcomes that tell of the image ?1. */
#define TELLING                                                                                    \
    "FROM outcomes JOIN jobs ON job = id WHERE name = ?1 AND outcomes.status != 130 AND finished " \
    "IS NOT NULL AND json_extract(request_json, '$.rev') IS NULL AND (outcomes.status OR "         \
    "json_extract(request_json, '$.no_promote') IS NOT 1)"

ImgJobImage *img_history_newest(ImgService *service, const char *name)
{
    return img_job_image_first(
        service->db,
        "SELECT job, finished, detail_json, iif(outcomes.status, (SELECT min(finished) " TELLING
        " AND job > coalesce((SELECT job " TELLING
        " AND outcomes.status = 0 ORDER BY job DESC LIMIT 1), 0)), NULL) AS since " TELLING
        " ORDER BY job DESC LIMIT 1",
        json_pack("[s]", name));
}

ImgJobImage *img_history_newest_pushed(ImgService *service, const char *name)
{
    return img_job_image_first(
        service->db,
        "SELECT job, finished, detail_json " TELLING
        " AND (verb = 'nightly' OR json_extract(request_json, '$.push')) AND (outcomes.status = 0"
        " OR json_extract(detail_json, '$.digest') IS NOT NULL OR EXISTS (SELECT 1 FROM"
        " json_each(detail_json, '$.machines') WHERE json_extract(value, '$.failed') OR"
        " json_extract(value, '$.fits') = 0)) ORDER BY job DESC LIMIT 1",
        json_pack("[s]", name));
}

gboolean img_history_knows(ImgService *service, const char *name, GError **error)
{
    if (img_db_number(service->db, "SELECT job FROM outcomes WHERE name = ?1 LIMIT 1",
                      json_pack("[o]", img_json_string(name)), NULL) > 0)
        return TRUE;
    if (!error)
        return FALSE;
    g_autoptr(ImgList) names =
        img_db_texts(service->db, "SELECT DISTINCT name FROM outcomes", NULL);
    const char *nearest = img_list_nearest(names, name);
    return img_fail(error, IMG_ERROR_NOT_FOUND, "no job has built '%s'; %s%s", name,
                    nearest ? "the nearest is " : "see 'imgctl list'", nearest ? nearest : "");
}

ImgList *img_history_recent_names(ImgService *service)
{
    return img_db_texts(
        service->db,
        "SELECT DISTINCT name FROM outcomes JOIN jobs ON job = id WHERE job >= coalesce((SELECT "
        "id " IMG_WHOLE_NIGHTS
        " AND EXISTS (SELECT 1 FROM outcomes WHERE job = jobs.id) ORDER BY id DESC LIMIT 1), 0)"
        " AND action != 'refuse' AND json_extract(request_json, '$.rev') IS NULL",
        NULL);
}
