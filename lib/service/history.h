/* service/history.h: what the job database tells of images. The caller owns every result. */
#pragma once

#include "service/jobimage.h"
#include "service/service.h"

/* The ends of SELECTs: of the nightlies that have ended, of those that took every image, and of the
 * last. */
#define IMG_NIGHTS "FROM jobs WHERE verb = 'nightly' AND finished IS NOT NULL"
#define IMG_WHOLE_NIGHTS IMG_NIGHTS " AND json_array_length(request_json, '$.arguments') = 0"
#define IMG_LAST_NIGHT IMG_NIGHTS " ORDER BY id DESC LIMIT 1"

/* The newest result that tells of the image @name, without its packages; or NULL. One that was
 * cancelled, built another revision or passed under --no-promote does not tell. */
ImgJobImage *img_history_newest(ImgService *service, const char *name);

/* The newest result that tells of the image @name and of a build of it in the registry, or of one
 * that a machine refused; or NULL. A job that did not push, or failed sooner, is passed over. */
ImgJobImage *img_history_newest_pushed(ImgService *service, const char *name);

/* Whether any job has had the image @name. If not, the error names the nearest that one has. */
gboolean img_history_knows(ImgService *service, const char *name, GError **error);

/* The images of the last whole night that came to any, and of the jobs since. */
ImgList *img_history_recent_names(ImgService *service);
