/* recipe/cut.h: a Dockerfile as far as the step that failed, and that step as a script. Pure. */
#pragma once

#include "core/list.h"
#include "engine/place.h"

typedef struct {
    /* What makes the state that the step started from. Its ARGs are variables there, and what it
     * would have bind-mounted is copied in. */
    char *before;
    char *instruction; /* As it is written. */
    char *script;      /* For sh: runs its command. NULL if it is no RUN. */
    ImgList *folders;  /* Where it would have had a cache or a tmpfs. */
    gboolean lacks_secrets;
} ImgCut;

/* NULL if @dockerfile has no such step, or if that is a FROM. */
ImgCut *img_cut_new(const char *dockerfile, const ImgStepPlace *place);
void img_cut_free(ImgCut *cut); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCut, img_cut_free)
