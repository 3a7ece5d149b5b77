/* verify/probe.h: imgprobe, the program that examines an image from inside. */
#pragma once

#include "engine/engine.h"

/* The probe that runs on @engine's processor: the one compiled into this program, or for another
 * processor the file that $IMGCTL_PROBE names, else the installed imgprobe-<processor>. */
GBytes *img_probe_for_engine(ImgEngine *engine, ImgTask *task, GError **error);

/* The probe for the processor @arch, as img_probe_for_engine() finds it. */
GBytes *img_probe_for_processor(const char *arch, GError **error);

/* The probe for an image of the processor @arch, which may be NULL. Under emulation that is the
 * image's own if there is one, since only it can call the image's libraries; else the engine's. */
GBytes *img_probe_for_image(ImgEngine *engine, ImgTask *task, const char *arch, GError **error);

/* A hash of the probe's sources without their comments, the same wherever it was compiled. */
const char *img_probe_hash(void);

/* The name that uname -m has for a processor that an engine names. Accepts NULL. */
const char *img_probe_arch(const char *name);
