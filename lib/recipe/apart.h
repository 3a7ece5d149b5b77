/* recipe/apart.h: keeping imgctl's files out of what a user's Dockerfile copies. Pure.
 *
 * An engine reads the Dockerfile from the context, so `COPY . /app` would take ours along, and with
 * it each build's labels. For such a Dockerfile the user's files go into a folder of the context,
 * and every instruction that reads them is pointed there. */
#pragma once

#include "files/fileset.h"

/* Moves @own, which are among the files of @context, and rewrites @dockerfile, if that copies or
 * mounts more than paths that it names. Every line keeps its number. Returns FALSE, and
 * changes nothing, if ONBUILD instructions may read the context too: those of @dockerfile, or those
 * of a base that @has_triggers. */
gboolean img_apart_set(ImgFileSet *context, const ImgFileSet *own, GString *dockerfile,
                       gboolean has_triggers);
