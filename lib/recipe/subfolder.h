/* recipe/subfolder.h: keeping imgctl's files out of what a user's Dockerfile copies. Pure.
 *
 * An engine reads the Dockerfile from the context, so `COPY . /app` would take ours along, and with
 * it each build's labels. For such a Dockerfile the user's files go into a folder of the context,
 * and every instruction that reads them is pointed there. */
#pragma once

#include "files/fileset.h"
#include "recipe/step.h"

/* Whether one of @steps is an ONBUILD that reads the context. It cannot be pointed elsewhere. */
gboolean img_subfolder_is_barred(const ImgSteps *steps);

/* Moves @own, which are among @files, into the folder, if @steps copy or mount more than paths that
 * they name. Returns the steps to build, in which every line keeps its number. */
ImgSteps *img_subfolder_move(const ImgSteps *steps, const ImgFileSet *own, ImgFileSet *files);
