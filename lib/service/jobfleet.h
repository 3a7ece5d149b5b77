/* service/jobfleet.h: what jobs found of one build and the fleet: what it needs of a machine, and
 * which machines have passed it. An older release's results have none of this. */
#pragma once

#include "service/db.h"

/* From the most urgent. */
typedef enum {
    IMG_JOB_MACHINE_FAILED,
    IMG_JOB_MACHINE_UNFIT,
    IMG_JOB_MACHINE_AWAITED,
    IMG_JOB_MACHINE_UNKNOWN, /* The image is for it, but no job tells of the two. */
    IMG_JOB_MACHINE_PASSED,
    IMG_JOB_MACHINE_EXCUSED,
    IMG_JOB_MACHINE_UNUSED, /* The image is not for it. */
    IMG_JOB_MACHINE_STATES,
} ImgJobMachineState;

typedef struct {
    const char *name;
    ImgJobMachineState state;
    const char *reason; /* Text from other machines, or NULL. */
} ImgJobMachine;

/* A text is NULL if it is not known. */
typedef struct {
    const char *driver;      /* The oldest that runs the build. */
    const char *full_driver; /* The oldest that also compiles its PTX. */
    ImgList *archs;
    ImgList *contents; /* Such as "cuDNN 9.1.0". */
} ImgJobNeeds;

/* Immutable; threads may share it. */
typedef struct {
    const char *platform, *digest;
    ImgList *awaits;      /* The names of the machines that have yet to pass it. */
    GPtrArray *machines;  /* Of ImgJobMachine. */
    ImgJobNeeds *needs;   /* NULL if no job has found them. */
    GPtrArray *platforms; /* Of ImgJobFleet, if it has several. */
    json_t *result;       /* Owns the texts above. */
} ImgJobFleet;

/* A run that finds an image up to date does not check it. Adds to @result, an image's in the job
 * @job, what it lacks of `needs` and `fits`, from the last other job that found them for the same
 * digest. */
void img_job_fleet_complete(ImgDb *db, gint64 job, json_t *result);

/* Reads @result, an image's in the job @job, with what img_job_fleet_complete() adds to it. */
ImgJobFleet *img_job_fleet_read(ImgDb *db, gint64 job, const json_t *result);

/* From the last job that found the needs of the image @name at @digest; NULL if none did. */
ImgJobFleet *img_job_fleet_recall(ImgDb *db, const char *name, const char *digest);

/* Borrowed: the machine called @name; NULL if it has none, or if @fleet is NULL. */
const ImgJobMachine *img_job_fleet_machine(const ImgJobFleet *fleet, const char *name);

void img_job_fleet_free(ImgJobFleet *fleet); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgJobFleet, img_job_fleet_free)
