/* hosts/emulation.h: running an image on an engine of another processor, through QEMU. */
#pragma once

#include "hosts/hosts.h"

/* Whether @engine is known to run on another processor than @arch, which is as uname -m has it, and
 * may be NULL. */
gboolean img_emulation_is_needed(ImgEngine *engine, ImgTask *task, const char *arch);

/* Fails with IMG_ERROR_UNAVAILABLE if @engine would have to emulate the processor of @image, and
 * cannot. Each build step and check would otherwise fail as if the image were at fault. */
gboolean img_emulation_try(ImgHosts *hosts, ImgEngine *engine, ImgTask *task,
                           const ImgLocalImage *image, GError **error);
