/* page/nights.h: the nightlies by date, and what each made of each image. */
#pragma once

#include "service/service.h"

/* What a job did to an image. */
typedef enum {
    IMG_DEED_BUILT,
    IMG_DEED_UNCHANGED,
    IMG_DEED_CANDIDATE,
    IMG_DEED_HELD,
    IMG_DEED_FAILED,
    IMG_DEED_STOPPED,
    IMG_DEED_CANCELLED,
    IMG_DEEDS,
} ImgDeed;

/* For a SELECT from outcomes: what img_deed_read() needs. */
#define IMG_DEED_COLUMNS                                                                           \
    "outcomes.status, action, verdict, iif(action != 'none' OR verdict IS NULL, "                  \
    "json_extract(detail_json, '$.held', '$.candidate', '$.promoted'), NULL) AS marks_json"
ImgDeed img_deed_read(const json_t *row);

typedef struct {
    ImgDeed deed;
    gint64 job;
} ImgCell;

/* All the nightlies of one date. A retry belongs to its night, also after midnight. */
typedef struct {
    gint64 time;   /* When the first was submitted. */
    json_t *job;   /* The last that was not cancelled, if any; as service/history.h gives one. */
    ImgMap *cells; /* name -> ImgCell */
} ImgNightRecord;

/* Of ImgNightRecord: the last @count, newest first, by the dates of @zone. The caller owns it. */
GPtrArray *img_nights_list(ImgService *service, GTimeZone *zone, guint count, GError **error);
