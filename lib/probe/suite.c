#include "probe/suite.h"

#include "core/json.h"
#include "core/lines.h"
#include "probe/paths.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULTS, OUTPUT, STREAMS, LINE_LIMIT = 12 << 10, BY_SIGNAL = 128, OPEN_FOLDERS = 16 };

typedef struct {
    const char *token;
    guint sent;
} Framer;

static void send_line(const char *line, void *data)
{
    Framer *framer = data;
    g_autofree char *plain = g_strescape(line, NULL);
    printf("%s:%u:%zu:%s\n", framer->token, ++framer->sent, strlen(plain), plain);
    if (fflush(stdout) != 0)
        _exit(1);
}

static void send_output(const char *line, void *data)
{
    g_autofree char *marked = g_strconcat("@output\t", line, NULL);
    send_line(marked, data);
}

/* Programs are built there and run. NULL if there is no such place. */
static char *make_work_folder(void)
{
    const char *places[] = {img_variable("TMPDIR"), "/tmp", (IMG_PROBE_HOME "/work"), "/var/tmp",
                            "/dev/shm"};
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        struct statvfs system;
        if (!places[i] || statvfs(places[i], &system) != 0 || system.f_flag & ST_NOEXEC)
            continue;
        g_autofree char *folder = g_strconcat(places[i], "/imgctl-XXXXXX", NULL);
        if (g_mkdtemp(folder))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

/* Frameworks keep their compiled kernels there. The new home has links to all else of the old. */
static void lend_home(const char *work)
{
    const char *old = img_text_or(img_variable("HOME"), "/nonexistent");
    if (access(old, W_OK) == 0)
        return;
    const char *home = img_format("%s/home", work);
    if (mkdir(home, S_IRWXU) != 0)
        return;
    g_autoptr(GDir) entries = g_dir_open(old, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!img_text_matches("\\.(cache|cupy|triton|nv)", name) &&
            symlink(img_format("%s/%s", old, name), img_format("%s/%s", home, name)) != 0)
            return;
    }
    g_setenv("HOME", home, TRUE);
}

static void set_variables(const json_t *variables)
{
    img_json_each_member (variables, name, value)
        g_setenv(name, json_string_value(value), TRUE);
}

G_GNUC_NORETURN static void become(const json_t *step, int pipes[STREAMS][2])
{
    g_autoptr(ImgList) words = img_json_to_list(json_object_get(step, "command"));
    g_ptr_array_add(words, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_variables(json_object_get(step, "variables"));
    dup2(pipes[RESULTS][1], STDOUT_FILENO);
    dup2(pipes[OUTPUT][1], STDERR_FILENO);
    execv(words->pdata[0], (char **)words->pdata);
    perror(words->pdata[0]);
    _exit(1);
}

static void relay(struct pollfd *ends, Framer *framer)
{
    ImgLines lines[STREAMS] = {{send_line, framer, .limit = LINE_LIMIT},
                               {send_output, framer, .limit = LINE_LIMIT}};
    while (ends[RESULTS].fd >= 0 || ends[OUTPUT].fd >= 0) {
        poll(ends, STREAMS, -1);
        /* What a script printed belongs before its end. */
        int stream = ends[OUTPUT].revents ? OUTPUT : RESULTS;
        char bytes[BUFSIZ];
        ssize_t count = read(ends[stream].fd, bytes, sizeof bytes);
        if (count > 0) {
            img_lines_feed(&lines[stream], bytes, count);
            continue;
        }
        img_lines_finish(&lines[stream]);
        close(ends[stream].fd);
        ends[stream].fd = -1;
    }
}

static void run_step(const json_t *step, Framer *framer)
{
    int pipes[STREAMS][2], status = 0;
    if (pipe2(pipes[RESULTS], O_CLOEXEC) != 0 || pipe2(pipes[OUTPUT], O_CLOEXEC) != 0)
        g_error("cannot make a pipe: %s", strerror(errno));
    pid_t child = fork();
    if (child < 0)
        g_error("cannot start a process: %s", strerror(errno));
    if (child == 0)
        become(step, pipes);
    close(pipes[RESULTS][1]);
    close(pipes[OUTPUT][1]);
    relay((struct pollfd[]){{pipes[RESULTS][0], POLLIN, 0}, {pipes[OUTPUT][0], POLLIN, 0}}, framer);
    waitpid(child, &status, 0);
    send_line(img_format("@exit\t%d",
                         WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status)),
              framer);
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *about,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    (void)remove(path);
    return 0;
}

static void stop(int signal)
{
    _exit(BY_SIGNAL + signal);
}

int img_suite_run(char **words)
{
    /* A container's first process gets only the signals that it handles. */
    (void)signal(SIGTERM, stop);
    (void)signal(SIGINT, stop);
    (void)signal(SIGHUP, stop);
    Framer framer = {words[0], 0};
    g_autoptr(json_t) suite = json_load_file(IMG_PROBE_HOME "/suite.json", 0, NULL);
    g_autofree char *folder = make_work_folder();
    if (!suite || !folder) {
        puts(suite ? "the checks find no folder in which to write and run programs, such as /tmp"
                   : "cannot read " IMG_PROBE_HOME "/suite.json");
        return 1;
    }
    set_variables(json_object_get(suite, "variables"));
    g_setenv("NONCE", words[1], TRUE);
    g_setenv("IMGCTL_WORK", folder, TRUE);
    lend_home(folder);
    img_json_each (json_object_get(suite, "steps"), step)
        run_step(step, &framer);
    /* Apptainer may lend the machine's own /tmp. */
    return nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
