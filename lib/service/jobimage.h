/* service/jobimage.h: one image's result in one job, as read from the table of outcomes. */
#pragma once

#include "service/db.h"
#include "verify/outcome.h"

/* What a job did to an image. */
typedef enum {
    IMG_EFFECT_BUILT,
    IMG_EFFECT_UNCHANGED,
    IMG_EFFECT_CANDIDATE,
    IMG_EFFECT_HELD,
    IMG_EFFECT_FAILED,
    IMG_EFFECT_STOPPED,
    IMG_EFFECT_CANCELLED,
    IMG_EFFECTS,
} ImgEffect;

typedef struct {
    const char *id, *status, *detail;
} ImgJobCheck;

/* A member is zero if the job did not get so far, or if its column was not selected. */
typedef struct {
    gint64 job, submitted, finished; /* The job's id and times. */
    const char *verb;
    gint64 failing_since; /* When the first of its present run of failures ended. */
    double seconds;
    gint64 size;

    const char *name, *platform, *key, *commit;
    ImgStatus status;
    ImgVerdict verdict;
    ImgEffect effect;
    const char *action, *reason, *error, *reproduce, *log;
    const char *engine, *gpu;
    gboolean is_emulated;
    const char *base_ref, *base_digest;
    const char *build, *ref, *digest; /* Of what it published. */
    gboolean is_candidate;
    const char *latest; /* The digest that `latest` had afterwards. */
    const char *held;   /* The build that a rollback held. */
    gint64 promoted_at;
    ImgMap *inputs;       /* What went into its key. */
    GPtrArray *checks;    /* Of ImgJobCheck. */
    GPtrArray *packages;  /* Of ImgPackage. */
    GPtrArray *platforms; /* Of ImgJobImage, if it has several. */
    json_t *stored;       /* The result as it was stored. */
    json_t *row;          /* Owns the texts and JSON above; NULL in one of an image's platforms. */
} ImgJobImage;

/* Columns that give the job, name, status, verdict and effect without reading the whole result. */
#define IMG_JOB_IMAGE_BRIEF                                                                        \
    "job, name, outcomes.status, action, verdict, iif(action != 'none' OR verdict IS NULL, "       \
    "json_extract(detail_json, '$.held', '$.candidate', '$.promoted'), NULL) AS marks_json"

/* Of ImgJobImage: the rows that @sql selects, given @values as for img_db_rows(). */
GPtrArray *img_job_image_select(ImgDb *db, const char *sql, json_t *values, GError **error);

/* The first result that @sql selects; NULL if there is none, or on failure. */
ImgJobImage *img_job_image_first(ImgDb *db, const char *sql, json_t *values);

void img_job_image_free(ImgJobImage *image); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgJobImage, img_job_image_free)
