/* pipeline/session.h: one run of the pipeline over one workspace. It connects to engines when they
 * are first needed, and asks each question once. Threads may share it. */
#pragma once

#include "engine/images.h"
#include "pipeline/extract.h"
#include "pipeline/load.h"
#include "pipeline/published.h"
#include "resolve/resolver.h"
#include "task/parallel.h"
#include "verify/attach.h"
#include "verify/hash.h"

typedef struct ImgWreck ImgWreck; /* See pipeline/builder.h. */

/* What a daemon has in common between its runs. */
typedef struct {
    const char *owner; /* Labels the containers. */
    const char *log_folder;
    ImgGate *builds, *gpu_turns, *syncs;
} ImgShared;

/* What a command may ask of every stage. All may be zero. */
typedef struct {
    gboolean overrides_gpu; /* The catalog's policy, */
    ImgGpuPolicy gpu;       /* with this one. */
    guint jobs;             /* Builds at once. */
    gboolean rebuild;
    const ImgList *platforms; /* The only ones to work on, as they were written. */
    gboolean without_lock;    /* It plans nothing, so the lock file is not read. */
    gboolean dry_run;         /* Nothing is put in the mirror. */
    gboolean at_revision;     /* The workspace is an earlier one, which `latest` need not follow. */
    gboolean inventory;       /* Each test also lists the image's packages. */
    const ImgList *only;      /* The checks to run. */
    gint64 submitted;         /* When the workspace was copied, if the work has waited since. */
    gboolean is_stale;        /* That copy stands in for a broken catalog, */
    gint64 stale_since;       /* and was last true then. */
} ImgSessionOptions;

typedef struct {
    const ImgWorkspace *workspace;
    ImgSessionOptions options;
    ImgGpuPolicy gpu_policy;
    ImgRun run; /* What all its runs start from: a time, a stamp and a rank. */
    ImgLock *lock;
    GPtrArray *platforms; /* Of ImgPlatform: those of its options. */

    /* While images are built, a generation at a time. Each is changed only between two. */
    ImgList *implied; /* The names that are built only for their children's sake. */
    ImgList *needed;  /* The ids of those of their platforms that a child is made for. */
    ImgMap *built;    /* name -> ImgBuildResult, borrowed */

    ImgWreck **wreck; /* Unless NULL, it gets the first step that fails. */

    ImgRegistry *registry;
    ImgResolver *resolver;
    ImgChecksHasher *checks_hasher;
    ImgExtractor *extractor;
    ImgLoads *loads;
    ImgPacking packing;
    ImgOnce *once;
    char *owner, *log_folder;
    ImgGate *builds, *gpu_turns, *syncs, *containers, *uploads, *engine_pushes;
    gboolean shares_gates;
} ImgSession;

typedef enum { IMG_BUILD_ENGINE, IMG_TEST_ENGINE } ImgEngineRole;

/* Borrows @workspace, and what the other two point to. @shared may be NULL. */
ImgSession *img_session_new(const ImgWorkspace *workspace, const ImgSessionOptions *options,
                            const ImgShared *shared, GError **error);
void img_session_free(ImgSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSession, img_session_free)

/* These three return borrowed values. A platform under `engines` has that one in both roles; and
 * without a `test_engine`, so have the others. @platform may be NULL. */
ImgEngine *img_session_engine(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              const ImgPlatform *platform, GError **error);

/* How the engine can give @spec's kind of GPU to a container. */
const ImgGpuAccess *img_session_gpu(ImgSession *session, ImgTask *task, ImgEngineRole role,
                                    const ImgPlatform *platform, const ImgSpec *spec,
                                    GError **error);

/* @image, pulled once however many want it. @platform may be NULL. */
const ImgLocalImage *img_session_pull(ImgSession *session, ImgTask *task, ImgEngineRole role,
                                      const char *image, const ImgPlatform *platform,
                                      GError **error);

/* Borrowed: the layers of the image at @pin, as its registry or the mirror has them. */
const ImgStack *img_session_base(ImgSession *session, ImgTask *task, const ImgPin *pin,
                                 GError **error);

gboolean img_session_tests_elsewhere(const ImgSession *session, const ImgPlatform *platform);

/* The platform that the options name, or NULL. Fails if they name several. */
gboolean img_session_one_platform(const ImgSession *session, const ImgPlatform **platform,
                                  GError **error);

/* Whether @spec is on a platform that is worked on; and whether it is to be built anew. */
gboolean img_session_takes(const ImgSession *session, const ImgSpec *spec);
gboolean img_session_rebuilds(const ImgSession *session, const ImgSpec *spec);

/* Borrowed: the tags that @repository had when this session first listed them, sorted. */
const ImgList *img_session_tags(const ImgSession *session, ImgTask *task, const char *repository,
                                GError **error);

/* What was published of @name when this session first listed its tags. The caller owns it. */
ImgPublished *img_session_published(ImgSession *session, ImgTask *task, const char *name,
                                    GError **error);

/* How many requests the registry that images go to should be given at once; 0 if there is none. */
guint img_session_connections(const ImgSession *session);

/* Whether what was made at the time @made is past the catalog's max_age. */
gboolean img_session_too_old(const ImgSession *session, gint64 made);

/* The bytes free on the build engine's disk, or -1 if that cannot be seen from here. */
gint64 img_session_free_disk(ImgSession *session, ImgTask *task, const ImgPlatform *platform);
gboolean img_session_check_disk(ImgSession *session, ImgTask *task, const ImgPlatform *platform,
                                GError **error);

/* Starts a log for @subject in @task. Returns its path, which the caller frees, or NULL. */
char *img_session_start_log(const ImgSession *session, ImgTask *task, const char *subject);
