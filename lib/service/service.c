#include "service/service.h"

#include "core/clock.h"
#include "core/text.h"
#include "files/disk.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <unistd.h>

char *img_service_default_socket(const char *home)
{
    return g_build_filename(home, ".imgd", "imgd.sock", NULL);
}

char *img_service_path(const ImgService *service, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *inner = g_strdup_vprintf(format, args);
    va_end(args);
    return g_build_filename(service->state, inner, NULL);
}

static ImgService *service_new(const char *home, const char *state)
{
    ImgService *service = img_new(ImgService, .home = g_strdup(home));
    service->state = state ? g_canonicalize_filename(state, NULL)
                           : g_build_filename(home, ".imgd", "state", NULL);
    service->owner = g_strconcat("imgd ", g_get_host_name(), " ", service->state, NULL);
    service->lock_fd = -1;
    service->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    service->builds = img_gate_new(1);
    service->gpu_turns = img_gate_new(1);
    service->syncs = img_gate_new(1);

    service->running = g_hash_table_new(NULL, NULL);
    return service;
}

static gboolean claim_state(ImgService *service, gboolean in_workspace, GError **error)
{
    g_autofree char *lock = img_service_path(service, "lock"),
                    *ignore = g_build_filename(service->home, ".imgd", ".gitignore", NULL);
    if (in_workspace && !g_file_test(ignore, G_FILE_TEST_EXISTS) &&
        !img_disk_write(ignore, "*\n", -1, error))
        return FALSE;
    if (g_mkdir_with_parents(service->state, 0700) != 0 ||
        (service->lock_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return img_disk_fail(error, "make", lock);
    if (flock(service->lock_fd, LOCK_EX | LOCK_NB) != 0)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "another imgd, or a nightly run by hand, is using %s", service->state);
    return TRUE;
}

ImgService *img_service_open(const char *home, const char *state, GError **error)
{
    g_autoptr(ImgService) service = service_new(home, state);
    service->since = img_clock_now();
    if (!claim_state(service, !state, error))
        return NULL;
    g_autofree char *database = img_service_path(service, "jobs.db");
    service->db = img_db_open(database, TRUE, error);
    return service->db ? g_steal_pointer(&service) : NULL;
}

ImgService *img_service_open_history(const char *home, GError **error)
{
    g_autoptr(ImgService) service = home ? service_new(home, NULL) : NULL;
    g_autofree char *database = service ? img_service_path(service, "jobs.db") : NULL;
    if (!database || !g_file_test(database, G_FILE_TEST_EXISTS))
        return img_fail_null(
            error, IMG_ERROR_UNAVAILABLE,
            "no imgd serves this workspace, and it has no history of jobs; start one with 'imgd'");
    service->db = img_db_open(database, FALSE, error);
    return service->db ? g_steal_pointer(&service) : NULL;
}

void img_service_free(ImgService *service)
{
    if (!service)
        return;
    img_db_close(service->db);
    if (service->lock_fd >= 0)
        close(service->lock_fd);
    close(service->wake_fd);
    img_gate_free(service->builds);
    img_gate_free(service->gpu_turns);
    img_gate_free(service->syncs);
    img_settings_unref(service->settings);
    for (ImgTrouble kind = 0; kind < IMG_TROUBLES; kind++)
        g_free(service->troubles[kind]);
    g_hash_table_unref(service->running);
    g_free(service->good_snapshot);
    g_free(service->newest_snapshot);
    g_free(service->home);
    g_free(service->state);
    g_free(service->owner);
    g_free(service);
}

char *img_service_good_copy(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    if (!service->good_snapshot)
        return NULL;
    return img_service_path(service, "snapshots/%s", service->good_snapshot);
}

ImgSettings *img_service_settings(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return img_settings_ref(service->settings);
}

void img_service_set_trouble(ImgService *service, ImgTrouble kind, const GError *trouble)
{
    IMG_LOCKED(&service->mutex);
    img_text_assign(&service->troubles[kind], trouble ? trouble->message : NULL);
}

void img_service_wake(const ImgService *service)
{
    eventfd_write(service->wake_fd, 1);
}
