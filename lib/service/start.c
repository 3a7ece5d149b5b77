#include "service/start.h"

#include "core/text.h"
#include "service/schedule.h"
#include "service/snapshot.h"

static gboolean adopt(ImgService *service, const char *snapshot, GError **error)
{
    g_autofree char *folder = img_service_path(service, "snapshots/%s", snapshot);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, folder, error);
    if (!workspace)
        return FALSE;
    const ImgSettings *settings = workspace->settings;
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, error);
    if (!schedules)
        return FALSE;
    img_gate_resize(service->builds, settings->daemon.builds);
    img_gate_resize(service->gpu_turns, settings->daemon.gpu_checks);
    img_gate_resize(service->syncs, settings->daemon.syncs);

    IMG_LOCKED(&service->mutex);
    img_settings_unref(service->settings);
    service->settings = img_settings_ref(settings);
    img_text_assign(&service->good_snapshot, snapshot);
    return TRUE;
}

gboolean img_service_reload(ImgService *service, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSnapshot) snapshot = img_snapshot_take(service, &cause);
    g_autofree char *record = img_service_path(service, "last-good");
    if (snapshot && adopt(service, snapshot->name, &cause))
        img_disk_write(record, snapshot->name, -1, NULL);
    img_service_set_trouble(service, IMG_TROUBLE_CATALOG, cause);
    if (cause)
        return img_pass_on(error, cause);
    return TRUE;
}

static gboolean adopt_last_good(ImgService *service)
{
    g_autofree char *record = img_service_path(service, "last-good"), *snapshot = NULL;
    if (!g_file_get_contents(record, &snapshot, NULL, NULL))
        return FALSE;
    return adopt(service, snapshot, NULL);
}

ImgService *img_service_start(const char *home, const char *state, GError **error)
{
    g_autoptr(ImgService) service = img_service_open(home, state, error);
    if (!service || !img_snapshot_migrate(service, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    if (!img_service_reload(service, &cause) && !adopt_last_good(service))
        return img_pass_on_null(error, cause);
    return g_steal_pointer(&service);
}
