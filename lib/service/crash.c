#include "service/crash.h"

#include "files/disk.h"
#include "service/queue.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static const int FATAL[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};

/* A signal handler has no other way in. Written before any job runs. */
static char witness_path[PATH_MAX];
static struct sigaction former[NSIG];

static void on_fatal_signal(int number)
{
    close(open(witness_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    sigaction(number, &former[number], NULL);
    (void)raise(number);
}

void img_crash_watch(const ImgService *service)
{
    g_autofree char *path = img_service_path(service, "crashed");
    g_strlcpy(witness_path, path, sizeof witness_path);
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    for (gsize i = 0; i < G_N_ELEMENTS(FATAL); i++)
        sigaction(FATAL[i], &action, &former[FATAL[i]]);
}

static char *suspicion_path(const ImgService *service, gint64 id)
{
    return img_service_path(service, "logs/%" G_GINT64_FORMAT "/crashed", id);
}

gboolean img_crash_is_suspect(const ImgService *service, gint64 id)
{
    g_autofree char *path = suspicion_path(service, id);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static gboolean set_aside(ImgService *service, gint64 id, GError **error)
{
    g_autoptr(json_t) result = json_pack("{si}", "status", IMG_STATUS_FAILED);
    img_json_setf(result, "error",
                  "imgd crashed twice while job %" G_GINT64_FORMAT
                  " was running, so it is set aside; "
                  "'imgctl logs %" G_GINT64_FORMAT
                  "' shows how far it came, and 'imgctl retry %" G_GINT64_FORMAT "' runs it again",
                  id, id, id);
    return img_queue_finish(service, id, result, error);
}

gboolean img_crash_judge(ImgService *service, GError **error)
{
    g_autofree char *witness = img_service_path(service, "crashed");
    if (unlink(witness) != 0)
        return TRUE;
    g_autoptr(GPtrArray) jobs =
        img_job_select(service->db, "SELECT id FROM jobs WHERE state = 'running'", NULL, error);
    img_foreach (const ImgJob *, job, jobs) {
        g_autofree char *path = suspicion_path(service, job->id);
        if (!img_crash_is_suspect(service, job->id))
            img_disk_write(path, "", 0, NULL);
        else if (!set_aside(service, job->id, error))
            return FALSE;
    }
    return jobs != NULL;
}
