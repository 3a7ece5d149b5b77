/* probe/tree.h: what one walk over the image finds, of all that its user may see. */
#pragma once

#include "probe/paths.h"

typedef struct {
    GPtrArray *libraries; /* Files named as shared libraries are, sorted. */
    GPtrArray *links;     /* Links named as shared libraries are. */
    GPtrArray *programs;  /* Executable files that may be compiled, by their names and sizes. */
    GPtrArray *kernels;   /* Files named .fatbin, .cubin or .ptx. */
    GPtrArray *sites;     /* Folders named site-packages or dist-packages. */
    GPtrArray *condas;    /* Conda prefixes. */
    GPtrArray *records;   /* Files and folders named .dist-info or .egg-info. */
} ImgTree;

/* Leaves out the kernel's file systems, our own folder, and package managers' caches. */
ImgTree *img_tree_walk(void);
