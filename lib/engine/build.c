#include "engine/build.h"

#include "core/canonical.h"
#include "core/text.h"
#include "core/version.h"
#include "engine/buildlog.h"
#include "engine/buildsession.h"
#include "engine/container.h"
#include "engine/wire.h"
#include "files/tar.h"
#include "http/url.h"

/* Before this, BuildKit cannot read an uploaded context on the containerd store. */
#define BUILDKIT_ON_CONTAINERD "27.5"

const char *const IMG_BUILDERS[] = {"auto", "buildkit", "classic", NULL};

ImgBuilder img_build_choose_builder(ImgEngine *engine, ImgTask *task, ImgBuilder wanted,
                                    GError **error)
{
    if (img_engine_about(engine)->podman)
        return IMG_BUILDER_CLASSIC; /* It has one builder, whatever is asked for. */
    if (wanted != IMG_BUILDER_AUTO)
        return wanted;
    const ImgEngineInfo *info = img_engine_info(engine, task, error);
    if (!info)
        return IMG_BUILDER_AUTO;
    const char *version = img_text_or(info->version, "0");
    if (info->uses_containerd && img_version_compare(version, BUILDKIT_ON_CONTAINERD) < 0)
        return IMG_BUILDER_CLASSIC;
    return IMG_BUILDER_BUILDKIT;
}

static gboolean may_use(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build,
                        ImgBuilder builder, GError **error)
{
    if (builder == IMG_BUILDER_BUILDKIT)
        return TRUE;
    if (img_map_size(build->secrets) > 0)
        return img_fail(error, IMG_ERROR_INVALID,
                        "`secrets` need BuildKit, since %s could only leave them in the image: use "
                        "Docker with `builder: auto`, from " BUILDKIT_ON_CONTAINERD
                        " if it has the containerd store",
                        img_engine_about(engine)->podman ? "Podman's API" : "the classic builder");
    if (!build->allows_classic)
        return TRUE;
    if (!img_engine_about(engine)->podman)
        return build->allows_classic(NULL, build->data, error);
    const ImgEngineInfo *info = img_engine_info(engine, task, error);
    if (!info)
        return FALSE;
    return build->allows_classic(img_text_or(info->version, "0"), build->data, error);
}

/* Sets *@session, unless the build has no use for one, or can do without the one that it is
 * refused. */
static gboolean open_session(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build,
                             ImgBuildSession **session, GError **error)
{
    gboolean needed = img_map_size(build->secrets) > 0;
    if (!needed && !build->logs_in)
        return TRUE;
    g_autoptr(GError) cause = NULL;
    *session = img_build_session_open(engine, task, build->secrets, &cause);
    if (*session || !needed)
        return TRUE;
    g_prefix_error(&cause, "cannot hand over the `secrets`: ");
    return img_pass_on(error, cause);
}

static GString *make_url(const ImgBuildRequest *build, ImgBuilder builder,
                         const ImgBuildSession *session)
{
    g_autoptr(ImgMap) all = img_map_copy(build->arguments);
    if (builder == IMG_BUILDER_BUILDKIT && build->keeps_cache)
        img_map_set(all, "BUILDKIT_INLINE_CACHE", "1");
    g_autofree char *arguments = img_map_size(all) ? img_canonical("%m", all) : NULL;
    g_autofree char *cache =
        session && build->cache_from ? img_canonical("[%s]", build->cache_from) : NULL;
    g_autofree char *platform = img_platform_format(build->platform);
    GString *url = g_string_new("/build?forcerm=1");
    img_url_add(url, "version", builder == IMG_BUILDER_BUILDKIT ? "2" : "1");
    img_url_add(url, "dockerfile", build->dockerfile);
    img_url_add(url, "t", build->tag);
    img_url_add(url, "platform", platform);
    img_url_add(url, "networkmode", build->network);
    img_url_add(url, "buildargs", arguments);
    img_url_add(url, "nocache", build->no_cache ? "1" : NULL);
    img_url_add(url, "session", session ? img_build_session_id(session) : NULL);
    img_url_add(url, "cachefrom", cache);
    return url;
}

char *img_build_run(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build, GError **error)
{
    ImgBuilder builder = img_build_choose_builder(engine, task, build->builder, error);
    if (builder == IMG_BUILDER_AUTO || !may_use(engine, task, build, builder, error))
        return NULL;
    g_autoptr(ImgBuildSession) session = NULL;
    if (builder == IMG_BUILDER_BUILDKIT && !open_session(engine, task, build, &session, error))
        return NULL;

    g_autoptr(GString) url = make_url(build, builder, session);
    g_autoptr(ImgTar) tar = img_tar_new(build->context);
    img_tar_add_top(tar);
    g_autoptr(ImgBuildLog) log = img_buildlog_new(task, build->secrets);
    g_autoptr(GError) cause = NULL;
    ImgRequest request = img_engine_tar_request("POST", url->str, img_tar_stream(tar));
    img_engine_bear_silence(engine, &request);
    if (!img_engine_follow(engine, task, &request, img_buildlog_take, log, &cause)) {
        /* Hanging up cancels the build, but the engine takes its time over the container. */
        if (img_buildlog_container(log) && !img_task_check(task, NULL))
            img_container_remove(engine, img_buildlog_container(log));
        if (build->failed_step && img_error_is(cause, IMG_ERROR_FAILED))
            *build->failed_step = img_buildlog_failed_step(log);
        img_buildlog_explain(log, &cause);
        return img_pass_on_null(error, cause);
    }
    if (!img_buildlog_image(log))
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "the engine ended the build without naming an image");
    return g_strdup(img_buildlog_image(log));
}
