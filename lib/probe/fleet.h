/* probe/fleet.h: the kinds of machine that the image must run on. */
#pragma once

#include "probe/paths.h"

/* One GPU under one driver. A machine that the catalog gives a family of GPUs is one of each. */
typedef struct {
    const char *name;
    guint gpu;          /* 90 for sm_90; 0 if it is not known. */
    const char *driver; /* NULL if it is not known, or is newer than any that is. */
    const char *cuda;   /* The newest release that the driver is for; NULL with it. */
    guint ptx;          /* The newest version that it compiles: 88 for 8.8. */
} ImgFleetMachine;

/* Of ImgFleetMachine. */
GPtrArray *img_fleet_read(void);

/* The first machine of @fleet whose driver is too old for any code of the major version @cuda; or
 * NULL. */
const ImgFleetMachine *img_fleet_too_old(const GPtrArray *fleet, guint cuda);

/* Reports that @what, in @file, is of the major version @cuda, and so does not run on @machine. */
void img_fleet_say_too_old(const ImgFleetMachine *machine, const char *what, guint cuda,
                           const char *file);
