/* probe/asked.h: what someone wanted in the image for its own sake: each package that the entry
 * names, and each that no other requires. */
#pragma once

#include "probe/python.h"

/* A program of a package that was asked for. */
typedef struct {
    const char *path;
    gboolean is_principal; /* It is named after its package, or is one of very few. */
    gboolean is_command;   /* It only calls a function of a Python distribution. */
} ImgPromised;

/* Marks the distributions of @pythons. Returns the programs that were asked for, of ImgPromised. */
GPtrArray *img_asked_find(const ImgTree *tree, const GPtrArray *pythons);

/* Whether @program is named after @package, as jupyter-lab and diffusers-cli are. */
gboolean img_asked_is_named_after(const char *program, const char *package);
