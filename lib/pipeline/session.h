/* pipeline/session.h: one run of the pipeline over one workspace. It connects to engines when they
 * are first needed, and asks each question once. Threads may share it. */
#pragma once

#include "engine/engine.h"
#include "pipeline/shelf.h"
#include "resolve/resolver.h"
#include "task/parallel.h"

/* What a daemon has in common between its runs. */
typedef struct {
    const char *owner; /* Labels the containers. */
    const char *log_folder;
    ImgGate *builds, *gpu_turns, *syncs;
    const ImgWorkspace *workspace; /* If given, it is used, and none is opened. */
} ImgShared;

typedef struct {
    const ImgWorkspace *workspace;
    const json_t *request; /* The command's options: see pipeline/command.h. */
    ImgRegistry *registry;
    ImgResolver *resolver;
    json_t *lock; /* The lock file's images. */
    ImgOnce *once;
    char *owner, *log_folder;
    gint64 started;
    char *stamp;
    char *rank; /* Runs with later stamps outrank it: its own, or that of a stale catalog. */
    const char *gpu_policy; /* auto, required or off */
    ImgGate *builds, *gpu_turns, *syncs, *containers, *pushes;
    gboolean shares_gates;
    ImgEngine *engines[2];
} ImgSession;

typedef enum { IMG_BUILD_ENGINE, IMG_TEST_ENGINE } ImgEngineRole;

/* Borrows all three. @shared may be NULL. */
ImgSession *img_session_new(const ImgWorkspace *workspace, const json_t *request,
                            const ImgShared *shared, GError **error);
void img_session_free(ImgSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSession, img_session_free)

/* The rest return borrowed values. Without a `test_engine`, both roles are one engine. */
ImgEngine *img_session_engine(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              GError **error);
gboolean img_session_tests_elsewhere(const ImgSession *session);

/* How the engine can give @spec's kind of GPU to a container: see verify/attach.h. */
const json_t *img_session_gpu(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              const ImgSpec *spec, GError **error);

/* The engine's description of @image, pulled once however many want it. */
const json_t *img_session_pull(ImgSession *session, ImgTask *task, ImgEngineRole role,
                               const char *image, const char *platform, GError **error);

/* The shelf of @name as it was when this session first listed it. The caller owns it. */
ImgShelf *img_session_shelf(ImgSession *session, ImgTask *task, const char *name, GError **error);

/* The catalog's max_age in seconds, or -1; and whether what was made at the time @made is past it.
 */
gint64 img_session_max_age(const ImgSession *session);
gboolean img_session_too_old(const ImgSession *session, gint64 made);

/* The bytes free on the build engine's disk, or -1 if that cannot be seen from here. */
gint64 img_session_free_disk(ImgSession *session, ImgTask *task);
gboolean img_session_check_disk(ImgSession *session, ImgTask *task, GError **error);

/* Starts a log for @subject in @task, and records its path in @result. */
void img_session_start_log(const ImgSession *session, ImgTask *task, const char *subject,
                           json_t *result);
