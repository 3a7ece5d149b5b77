/* service/present.h: the state of each image now, from its newest job and from the registry.
 * `imgctl status` and the page both show this. */
#pragma once

#include "publish/standing.h"
#include "service/jobfleet.h"
#include "service/service.h"

/* From the most urgent. */
typedef enum {
    IMG_STATE_FAILING,
    IMG_STATE_STOPPED, /* By the host. */
    IMG_STATE_HELD,
    IMG_STATE_CANDIDATE,
    IMG_STATE_UNPUBLISHED,
    IMG_STATE_OK,
    IMG_STATES,
} ImgImageState;

/* The word for each ImgImageState. Ends with NULL. */
extern const char *const IMG_IMAGE_STATES[];

/* A pointer is NULL if there is nothing to say. If the registry cannot be asked, what is said of
 * `latest` and of a hold is as the newest job left it. */
typedef struct {
    char *name;
    ImgImageState state;
    gint64 job, time;         /* The newest job that tells of it, and when that ended; or 0. */
    gint64 since;             /* When the first of its present run of failures ended. */
    char *error, *reproduce;  /* Only while it is failing or stopped. */
    char *candidate;          /* The reference of a build that consumers are not given yet. */
    char *tag, *ref, *digest; /* Its `latest` in full, and what that points at. */
    char *held;               /* The build that a rollback holds. */
    gint64 promoted_at;
    gboolean by_rollback;
    gboolean awaits_gpu; /* `latest` was promoted without one, and the catalog asks for one. */
    const char *flaw;    /* What is wrong with `latest` itself. */
    GPtrArray *packages; /* Of ImgPackage, in `latest`; only if one image was asked for. */
    ImgJobFleet *fleet;  /* Of its newest pushed build, unless `latest` has moved on since. */
    ImgList *machines;   /* The names of those that the catalog means it for. */
} ImgImageNow;

/* Immutable; threads may share it. */
typedef struct {
    GPtrArray *images;     /* Of ImgImageNow, in the catalog's order. */
    char *unknown;         /* Why the registry could not be asked, or NULL. */
    ImgSettings *settings; /* Those of the catalog that the nights build. */
} ImgPresent;

/* Of every image of the catalog, and of any other that a job has had since the last whole night; or
 * of @name alone. The registry gets three seconds. */
ImgPresent *img_present_find(ImgService *service, const char *name, GError **error);

void img_present_unref(ImgPresent *present); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPresent, img_present_unref)

/* The images' states as they were last found. Zeroed, it is empty. Threads may share it. */
typedef struct {
    ImgMutex mutex; /* Guards the rest. */
    ImgPresent *present;
    gint64 found, took; /* The monotonic time when they were found, and how long that took. */
    guint jobs_ended;   /* The service's count at that time. */
} ImgPresentCache;

/* Every image's state, from @cache if no job has ended since it was filled and that is less than
 * @max_age microseconds ago. However often it is called, the registry is being asked at most a
 * tenth of the time, and again after each job. */
ImgPresent *img_present_recall(ImgService *service, ImgPresentCache *cache, gint64 max_age,
                               GError **error);

void img_present_cache_clear(ImgPresentCache *cache);

/* {images[], registry_error}. */
json_t *img_present_write(const ImgPresent *present);
