/* probe/tester.h: the GPU and the driver that the checks run on. */
#pragma once

#include "probe/loader.h"

typedef struct {
    const char *arch; /* Such as "90". */
    const char *cuda; /* The newest release that the driver is for. */
} ImgTester;

/* Reports the GPU, or else why there is none to use, and then returns NULL. */
const ImgTester *img_tester_find_gpu(ImgLoader *loader);

/* Reports it if no program can use the GPU now, or if other jobs have filled it. */
void img_tester_measure(ImgLoader *loader);

/* Reports the GPU as img_tester_find_gpu() does, and whether other jobs have filled it. */
void img_tester_describe(ImgLoader *loader);

/* Whether a status of CUDA's run-time or driver is the machine's doing. */
gboolean img_tester_is_host_status(const char *status);

/* Has NCCL use loopback from now on. An image may name its site's network, which a check lacks. */
void img_tester_keep_nccl_local(void);
