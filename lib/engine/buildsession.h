/* engine/buildsession.h: BuildKit's session. The engine turns a connection of ours around, and asks
 * through it for secrets and for registry logins. So neither is in the build's request or context.
 */
#pragma once

#include "core/map.h"
#include "engine/engine.h"

typedef struct ImgBuildSession ImgBuildSession;

/* Serves on a thread of its own until it is freed. Borrows its arguments. @secrets is a map of
 * GBytes, and may be NULL. An engine that has no sessions is IMG_ERROR_UNAVAILABLE. */
ImgBuildSession *img_build_session_open(ImgEngine *engine, ImgTask *task, const ImgMap *secrets,
                                        GError **error);
void img_build_session_free(ImgBuildSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBuildSession, img_build_session_free)

/* Borrowed: what a build calls it. */
const char *img_build_session_id(const ImgBuildSession *session);
