#include "plan/inputs.h"

#include "core/clock.h"
#include "spec/platforms.h"

ImgRun img_inputs_start_run(gint64 submitted, gboolean is_stale, gint64 stale_since)
{
    ImgRun run = {.started = img_clock_now(), .is_stale = is_stale};
    if (submitted)
        run.started = MIN(run.started, submitted);
    g_autofree char *stamp = img_stamp_new(run.started);
    g_autofree char *of_catalog = img_stamp_new(MIN(run.started, stale_since));
    g_strlcpy(run.stamp, stamp, sizeof run.stamp);
    g_strlcpy(run.rank, is_stale ? of_catalog : stamp, sizeof run.rank);
    return run;
}

const ImgLockEntry *img_inputs_locked(const ImgPlanInputs *inputs, const ImgSpec *spec)
{
    if (img_list_has(inputs->unlocked, spec->name))
        return NULL;
    return img_map_find(inputs->lock, spec->id);
}

gboolean img_inputs_choose(const ImgPlanInputs *inputs, const ImgSpec *spec)
{
    if (img_list_has(inputs->implied, spec->name) && !img_list_has(inputs->needed, spec->id))
        return FALSE;
    return img_platforms_include(inputs->platforms, spec->platform);
}

gboolean img_inputs_one_platform(const ImgPlanInputs *inputs, const ImgPlatform **platform,
                                 GError **error)
{
    *platform = img_at(inputs->platforms, 0);
    if (img_count(inputs->platforms) > 1)
        return img_fail(error, IMG_ERROR_INVALID, "this command takes one --platform");
    return TRUE;
}
