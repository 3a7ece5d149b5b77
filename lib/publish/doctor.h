/* publish/doctor.h: whether this machine can do the work, item by item. */
#pragma once

#include "hosts/hosts.h"
#include "verify/outcome.h"

typedef struct {
    const char *id;
    ImgCheckStatus status;
    char *detail; /* May be NULL. */
} ImgDoctorItem;

/* Of ImgDoctorItem. */
GPtrArray *img_doctor(ImgHosts *hosts, ImgTask *task);
