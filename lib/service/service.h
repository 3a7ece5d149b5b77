/* service/service.h: the state of one daemon. Threads may share it.
 *
 * Its folder holds jobs.db, logs/<job>/, snapshots/<name>/, checkout/, and the notes of
 * service/crash.h. */
#pragma once

#include "config/settings.h"
#include "service/activity.h"
#include "service/db.h"
#include "task/mutex.h"
#include "task/parallel.h"

/* A job that is running. See service/sharing.h for its inputs. */
typedef struct {
    ImgTask *task;
    gboolean is_open;    /* It has not resolved its inputs yet. */
    gboolean was_joined; /* A request has joined it while it was resolving them. */
    char *inputs;        /* The hash of its resolved inputs; NULL if that is not known. */
    ImgActivity *activity;
} ImgRunning;

/* What can be wrong with a daemon. */
typedef enum {
    IMG_TROUBLE_CATALOG,
    IMG_TROUBLE_CLOCK,
    IMG_TROUBLE_DATABASE,
    IMG_TROUBLE_ENGINE,
    IMG_TROUBLE_SCHEDULE,
    IMG_TROUBLES,
} ImgTrouble;

typedef struct {
    char *home, *state, *owner;
    ImgDb *db;
    int lock_fd;
    int wake_fd; /* Becomes readable when the scheduler has something to do. */
    gint64 since;
    ImgGate *builds, *gpu_turns, *syncs;

    _Atomic guint jobs_ended;

    ImgMutex mutex;        /* Guards the rest, and makes changes to the queue one at a time. */
    ImgSettings *settings; /* The last good catalog's; NULL if it only reads the history. */
    char *good_snapshot;   /* The name of the last good catalog's snapshot. */
    char *troubles[IMG_TROUBLES]; /* A message for each that it has now. */
    GHashTable *running;          /* Job id -> ImgRunning. */
    char *newest_snapshot;        /* The snapshot of the last job that this process accepted. */
    gint64 first_on_snapshot;     /* The first job since newest_snapshot last changed. */
    gboolean stopping;
} ImgService;

/* The default path of the socket of @home's daemon. */
char *img_service_default_socket(const char *home);

/* Claims the folder @state, or the default one if that is NULL, and opens its database. Fails if
 * another process has the folder. */
ImgService *img_service_open(const char *home, const char *state, GError **error);

/* For reading the history while no daemon runs. */
ImgService *img_service_open_history(const char *home, GError **error);

void img_service_free(ImgService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgService, img_service_free)

/* The folder of the last good catalog's snapshot, or NULL. Takes the mutex. */
char *img_service_good_copy(ImgService *service);

/* The last good catalog's settings, or NULL. Takes the mutex. The caller owns a reference. */
ImgSettings *img_service_settings(ImgService *service);

/* A path in the state folder. */
char *img_service_path(const ImgService *service, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Records @trouble as the one of its @kind; NULL clears that. Takes the mutex. */
void img_service_set_trouble(ImgService *service, ImgTrouble kind, const GError *trouble);

/* Has the scheduler look at the queue. */
void img_service_wake(const ImgService *service);
