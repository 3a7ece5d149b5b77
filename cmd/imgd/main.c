#include "config/workspace.h"
#include "core/release.h"
#include "core/text.h"
#include "files/fetch.h"
#include "page/page.h"
#include "service/crash.h"
#include "service/scheduler.h"
#include "service/server.h"
#include "service/socket.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

typedef struct {
    char *folder, *state, *socket, *group, *page;
    gboolean version;
} Options;

static void options_clear(Options *options)
{
    g_free(options->folder);
    g_free(options->state);
    g_free(options->socket);
    g_free(options->group);
    g_free(options->page);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static gboolean parse_options(int argc, char **argv, Options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"directory", 'C', 0, G_OPTION_ARG_FILENAME, &options->folder,
         "The workspace; by default the nearest one upwards", "DIR"},
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &options->state,
         "Where jobs and logs are kept; by default .imgd/state in the workspace", "DIR"},
        {"socket", 0, 0, G_OPTION_ARG_FILENAME, &options->socket,
         "Where to listen; by default .imgd/imgd.sock in the workspace", "PATH"},
        {"group", 0, 0, G_OPTION_ARG_FILENAME, &options->group,
         "Let this group use the socket, and so Docker", "NAME"},
        {"page", 0, 0, G_OPTION_ARG_FILENAME, &options->page,
         "Serve the status page, on loopback unless an address is given", "[ADDRESS:]PORT"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Show the version", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context,
        "Runs a workspace's nightly rebuilds and sync jobs, and the work that imgctl hands to it.\n"
        "SIGHUP reloads the catalog. SIGTERM stops it; running jobs resume at the next start.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return FALSE;
    if (argc > 1)
        return img_fail(error, IMG_ERROR_INVALID, "unexpected argument '%s'", argv[1]);
    return TRUE;
}

/* Before any thread starts, so that every one of them inherits the mask. */
static int catch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static void run_until_stopped(ImgService *service, int signal_fd)
{
    for (struct signalfd_siginfo received;;) {
        img_socket_notify("READY=1");
        img_scheduler_run(service, signal_fd);
        if (read(signal_fd, &received, sizeof received) != sizeof received ||
            received.ssi_signo != SIGHUP)
            break;
        g_autoptr(GError) cause = NULL;
        if (img_scheduler_reload(service, &cause))
            (void)fprintf(stderr, "imgd: reloaded\n");
        else
            (void)fprintf(stderr, "imgd: the last good catalog stays in force: %s\n",
                          cause->message);
    }
    img_socket_notify("STOPPING=1");
    img_scheduler_stop(service);
}

static gboolean serve(const Options *options, GError **error)
{
    int signal_fd = catch_signals();
    g_autofree char *home = NULL;
    if (!img_workspace_find(options->folder, &home, error))
        return FALSE;
    if (!home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here; give one with -C, or start one with 'imgctl init'");
    g_autoptr(ImgService) service = img_scheduler_start(home, options->state, error);
    if (!service)
        return FALSE;
    /* With a damaged database it still serves, so that /healthz and `status` can say so. */
    g_autoptr(GError) damage = NULL;
    if (!img_db_examine(service->db, &damage))
        (void)fprintf(stderr, "imgd: %s\n", damage->message);
    else if (!img_scheduler_recover(service, error))
        return FALSE;
    img_crash_watch(service);
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autofree char *path = options->socket ? g_canonicalize_filename(options->socket, NULL)
                                            : img_service_default_socket(home);
    const char *address = img_text_or(options->page, settings->daemon.page);
    g_auto(ImgPages) pages = {.service = service};
    ImgResponder responder = {img_pages_respond, &pages};
    g_autoptr(ImgServer) page = NULL;
    if (address) {
        page = img_server_on_port(service, responder, address, error);
        if (!page)
            return FALSE;
    }
    g_autoptr(ImgServer) api = img_server_on_socket(
        service, responder, path, img_text_or(options->group, settings->daemon.group), error);
    if (!api)
        return FALSE;
    (void)fprintf(stderr, "imgd: serving %s on %s\n", home, path);
    run_until_stopped(service, signal_fd);
    return TRUE;
}

int main(int argc, char **argv)
{
    if (img_fetch_serve(argv))
        return IMG_STATUS_OK;
    mallopt(M_ARENA_MAX,
            1); /* Or each busy moment's threads would leave arenas that never shrink. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20); /* Nor keep the buffers with which it has compressed. */
    g_auto(Options) options = {0};
    g_autoptr(GError) error = NULL;
    if (parse_options(argc, argv, &options, &error) && options.version)
        printf("imgd %s (%s)\n", IMG_RELEASE_VERSION, IMG_RELEASE_COMMIT);
    else if (error || !serve(&options, &error))
        (void)fprintf(stderr, "imgd: %s\n", error->message);
    return (int)img_error_status(error);
}
