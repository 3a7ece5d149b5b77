/* page/nights.h: the nightlies by date, and what each made of each image. */
#pragma once

#include "service/job.h"
#include "service/jobimage.h"
#include "service/service.h"

typedef struct {
    ImgEffect effect;
    gint64 job;
} ImgCell;

/* All the nightlies of one date. A retry belongs to its night, also after midnight. */
typedef struct {
    gint64 time;       /* When the first was submitted. */
    const ImgJob *job; /* The last that was not cancelled, if any; else the first. */
    GPtrArray *jobs;   /* Of ImgJob, oldest first. */
    ImgMap *cells;     /* name -> ImgCell */
} ImgNightRecord;

/* Of ImgNightRecord: the last @count, newest first, by the dates of @zone. */
GPtrArray *img_nights_list(ImgService *service, GTimeZone *zone, guint count, GError **error);
