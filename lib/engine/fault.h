/* engine/fault.h: what an engine's error text means. The engine passes other programs' errors on as
 * text, so text is all there is to go by, and this is the one place that reads it. Pure. */
#pragma once

#include "core/error.h"

typedef enum {
    IMG_FAULT_DISK_FULL,        /* As the engine says it. */
    IMG_FAULT_DISK_FULL_INSIDE, /* As the C library says it in a container. */
    IMG_FAULT_NO_BRIDGE_NETWORK,
    IMG_FAULT_NO_BUILDKIT,         /* It is off, or cannot read an uploaded context. */
    IMG_FAULT_NO_BUILDKIT_SESSION, /* It wanted to log in to a registry through us. */
    IMG_FAULT_STEP_ABANDONED,      /* BuildKit stopped a step because another had failed. */
    IMG_FAULT_CACHE_REMOVED, /* An image went while the classic builder looked through them all. */
    IMG_FAULT_IMAGE_REMOVED, /* An image went just as it got another tag. */
    IMG_FAULT_BROKEN_DOWNLOAD, /* In a step of a build, which may work the next time. */
    IMG_FAULT_MIRROR_SYNCING,  /* As apt says it. */
    IMG_FAULT_COPY_SOURCE_MISSING,
    IMG_FAULT_USER_MISSING,    /* A container's user is not in its image. */
    IMG_FAULT_PROGRAM_MISSING, /* A container got as far as looking for IMG_NO_PROGRAM. */
    IMG_FAULT_FOREIGN_PROGRAM,
    IMG_FAULT_REQUIREMENT_UNMET, /* NVIDIA's hook will not start the image under this driver. */
    IMG_FAULT_BEING_REMOVED,
} ImgFault;

#define IMG_NO_PROGRAM "imgctl-nothing"

/* Whether @text, from the engine or from a program in one of its containers, tells of @fault. */
gboolean img_fault_is(ImgFault fault, const char *text);

/* The exit code with which @text says that a step ended, or NULL. */
char *img_fault_exit_code(const char *text);

/* Sets @error to what the engine @said, with advice where there is some. It has @code, unless the
 * host is to blame. */
void img_fault_report(GError **error, ImgErrorCode code, const char *said);

/* The code for the failure of a pull or a push, in which a registry's refusal is the engine's
 * text. */
ImgErrorCode img_fault_of_transfer(const GError *failure);
